package elastic

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
)

const fieldLimitSetting = "index.mapping.total_fields.limit"

// mappings decides which fields an index maps. The index itself holds all the state that matters, and
// enforces the limit, so indexers need not know of each other and may restart at any time.
type mappings struct {
	client *esclient.Client
	log    *slog.Logger
	// required are alogd's own and the configured fields.
	required esdoc.Properties
	// An index maps first sights up to the size firstSightLimit, and names that recur up to limit.
	firstSightLimit, limit int

	mu        sync.Mutex // held while a mapping grows, so that workers do not spend the same room twice
	sightings sightings
}

func newMappings(client *esclient.Client, configured esdoc.Properties, maxFields int, log *slog.Logger) *mappings {
	required := esdoc.OwnFields(false).With(configured)
	var schema esdoc.Schema
	schema.Add(required)
	return &mappings{
		client: client, log: log, required: required,
		firstSightLimit: schema.Size() + maxFields/2, limit: schema.Size() + maxFields,
	}
}

// mapped is an index and what it maps.
type mapped struct {
	index string // never an alias
	esdoc.Schema
}

// read returns what an index maps, or nil if there is no such index.
func (m *mappings) read(ctx context.Context, index string) (*mapped, error) {
	var reply map[string]struct {
		Mappings esdoc.Property `json:"mappings"`
	}
	err := m.client.Do(ctx, http.MethodGet, indexPath(index)+"/_mapping", nil, &reply)
	if esclient.AsError(err).Status == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	found := mapped{index: index}
	if len(reply) > 0 {
		// An alias answers for all its indices. Rollover numbers them, and writes to the last.
		found.index = slices.Max(slices.Collect(maps.Keys(reply)))
		found.Add(reply[found.index].Mappings.Properties)
	}
	return &found, nil
}

// create makes an index from whichever template matches it.
func (m *mappings) create(ctx context.Context, index string) (*mapped, error) {
	err := m.client.Do(ctx, http.MethodPut, indexPath(index), nil, nil)
	if err != nil && esclient.AsError(err).Type != "resource_already_exists_exception" {
		return nil, err
	}
	schema, err := m.read(ctx, index)
	if err == nil && schema == nil {
		err = fmt.Errorf("index %s was created, but a node does not know it yet", index)
	}
	return schema, err
}

// require adds the required fields that an index lacks: it is somebody else's, or older than a setting.
func (m *mappings) require(ctx context.Context, schema *mapped) error {
	index, missing := schema.index, esdoc.Properties{}
	for path, property := range m.required {
		if schema.Cost(path) > 0 {
			missing[path] = property
		}
	}
	if len(missing) == 0 {
		return nil
	}
	before := schema.Size()
	schema.Add(missing)
	err := m.put(ctx, index, missing)
	if limit, full := exceededLimit(err); full {
		raised := max(limit, before) + schema.Size() - before
		m.log.Warn("raising the field limit of a full index, to map the fields that alogd needs", "index", index, "limit", raised)
		if err = m.client.Do(ctx, http.MethodPut, indexPath(index)+"/_settings", map[string]int{fieldLimitSetting: raised}, nil); err == nil {
			err = m.put(ctx, index, missing)
		}
	}
	return err
}

// learn maps those of the candidates that there is room for. It returns the index's new schema,
// or nil if the one that the candidates were found with still holds.
func (m *mappings) learn(ctx context.Context, known *mapped, found candidates) (*mapped, error) {
	index := known.index
	maps.DeleteFunc(found, func(path string, _ *candidate) bool { return known.Cost(path) == 0 })
	if len(found) == 0 {
		return nil, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sightings.count(found)
	if known.Size() >= m.limit || (known.Size() >= m.firstSightLimit && !found.anyRecurs()) {
		return nil, nil
	}
	schema, err := m.read(ctx, index)
	if schema == nil {
		return nil, cmp.Or(err, fmt.Errorf("index %s was deleted during a write", index))
	}
	chosen := found.choose(&schema.Schema, m.firstSightLimit, m.limit)
	if len(chosen) == 0 {
		return schema, nil
	}
	err = m.put(ctx, index, chosen)
	if esclient.AsError(err).Status == http.StatusBadRequest {
		// Another indexer took the room or one of the names, or the index has a lower limit than ours.
		m.log.Debug("new fields stay in the overflow", "index", index, "error", err)
		return m.read(ctx, index)
	}
	if err != nil {
		return nil, err
	}
	return schema, nil
}

func (m *mappings) put(ctx context.Context, index string, fields esdoc.Properties) error {
	return m.client.Do(ctx, http.MethodPut, indexPath(index)+"/_mapping", esdoc.Property{Properties: fields}, nil)
}

var limitExceeded = regexp.MustCompile(`Limit of total fields \[(\d+)\]`)

func exceededLimit(err error) (limit int, ok bool) {
	match := limitExceeded.FindStringSubmatch(esclient.AsError(err).Error())
	if match == nil {
		return 0, false
	}
	limit, err = strconv.Atoi(match[1])
	return limit, err == nil
}

func indexPath(index string) string { return "/" + url.PathEscape(index) }
