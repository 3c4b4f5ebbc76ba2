package elastic

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
)

const (
	// recheckAfter is how soon a deleted template returns if no index needs it before.
	recheckAfter     = time.Minute
	logstashPriority = 200
)

// templates keeps one index template for each series of indices, such as the daily ones of one type.
type templates struct {
	client     *esclient.Client
	options    Options
	configured esdoc.Properties
	fieldLimit int
	log        *slog.Logger

	mu      sync.Mutex
	checked map[string]time.Time // by wildcard
}

func newTemplates(client *esclient.Client, options Options, configured esdoc.Properties, fieldLimit int, log *slog.Logger) *templates {
	return &templates{client: client, options: options, configured: configured, fieldLimit: fieldLimit, log: log, checked: map[string]time.Time{}}
}

type template struct {
	IndexPatterns []string `json:"index_patterns"`
	Priority      int      `json:"priority"`
	Version       int      `json:"version"`
	Meta          stamp    `json:"_meta"`
	Template      struct {
		Settings map[string]string `json:"settings"`
		Mappings map[string]any    `json:"mappings"`
	} `json:"template"`
}

// stamp marks a template as alogd's, and tells which settings it came from.
type stamp struct {
	Digest string `json:"alogd_digest"`
}

// ensure installs the template for a wildcard if it is missing, or due to be replaced.
func (t *templates) ensure(ctx context.Context, wildcard string, creatingIndex bool) error {
	if !t.options.ManageTemplate {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	checked, checkedBefore := t.checked[wildcard]
	if checkedBefore && !creatingIndex && time.Since(checked) < recheckAfter {
		return nil
	}
	if err := t.install(ctx, wildcard, !checkedBefore); err != nil {
		return fmt.Errorf("install the index template: %w", err)
	}
	t.checked[wildcard] = time.Now()
	return nil
}

// install replaces a template only at the first look, so that indexers with different settings do not take turns at it.
func (t *templates) install(ctx context.Context, wildcard string, firstLook bool) error {
	var reply struct {
		Found []struct {
			Template struct {
				Version int   `json:"version"`
				Meta    stamp `json:"_meta"`
			} `json:"index_template"`
		} `json:"index_templates"`
	}
	path := "/_index_template/" + templatePath(wildcard)
	if err := t.client.Do(ctx, http.MethodGet, path, nil, &reply); err != nil && esclient.AsError(err).Status != http.StatusNotFound {
		return err
	}
	if len(reply.Found) > 0 && !firstLook {
		return nil
	}
	version, err := t.client.Version(ctx)
	if status := esclient.AsError(err).Status; status/100 == 4 && status != http.StatusTooManyRequests {
		t.log.Warn("the cluster hides its version, so every field gets an inverted index", "error", err)
	} else if err != nil {
		return err
	}
	wanted := t.build(wildcard, version)
	if len(reply.Found) > 0 {
		found := reply.Found[0].Template
		replace := found.Meta.Digest != "" && found.Meta != wanted.Meta && found.Version <= wanted.Version
		if t.options.TemplateOverwrite != nil {
			replace = *t.options.TemplateOverwrite
		}
		if !replace {
			return nil
		}
	}
	// Only new settings are judged, so that losing a node later does not stop the indexing too.
	if len(reply.Found) == 0 || reply.Found[0].Template.Meta != wanted.Meta {
		if err := t.client.CheckPlacement(ctx, wanted.Template.Settings); err != nil {
			return err
		}
	}
	if err := t.client.Do(ctx, http.MethodPut, path, wanted, nil); err != nil {
		return err
	}
	t.log.Info("installed an index template", "indices", wildcard, "version", wanted.Version)
	return nil
}

func (t *templates) build(wildcard string, version esclient.Version) template {
	// The cluster refuses two templates of one priority that could match one name. The longer wildcard
	// is the more specific and wins; the hash parts those of equal length.
	const spread = 1000
	built := template{
		IndexPatterns: []string{wildcard},
		Priority:      logstashPriority + spread*len(wildcard) + int(xxh3.HashString(wildcard)%spread),
		Version:       esdoc.Version,
	}
	built.Template.Settings = t.settings()
	built.Template.Mappings = map[string]any{
		"properties": esdoc.OwnFields(searchesDocValues(version)).With(t.configured),
		// alogd maps a field before it sends it. These two are for whatever else writes to the index.
		"date_detection": false,
		"dynamic_templates": []any{
			map[string]any{"strings": map[string]any{"match_mapping_type": "string", "mapping": esdoc.Keyword()}},
		},
	}
	encoded, _ := json.Marshal(built) // plain data, with its keys sorted
	built.Meta.Digest = strconv.FormatUint(xxh3.Hash(encoded), 16)
	return built
}

func (t *templates) settings() map[string]string {
	settings := map[string]string{
		"index.number_of_shards":     strconv.Itoa(t.options.Shards),
		"index.auto_expand_replicas": "0-1",
		"index.codec":                "best_compression",
		fieldLimitSetting:            strconv.Itoa(t.fieldLimit),
	}
	if t.options.Replicas != nil {
		settings["index.auto_expand_replicas"] = "false"
		settings["index.number_of_replicas"] = strconv.Itoa(*t.options.Replicas)
	}
	if t.options.Tag != "" {
		settings[esclient.RequireSetting+"tag"] = t.options.Tag
	}
	setUnlessZero := func(name string, value int64, unit string) {
		if value != 0 {
			settings[name] = strconv.FormatInt(value, 10) + unit
		}
	}
	merges := t.options.MergePolicy
	setUnlessZero(esclient.ShardsPerNodeSetting, int64(t.options.TotalShardsPerNode), "")
	setUnlessZero("index.refresh_interval", t.options.RefreshInterval.Milliseconds(), "ms")
	setUnlessZero("index.merge.policy.floor_segment", int64(merges.FloorSegment), "b")
	setUnlessZero("index.merge.policy.max_merge_at_once", int64(merges.MaxMergeAtOnce), "")
	setUnlessZero("index.merge.policy.max_merged_segment", int64(merges.MaxMergedSegment), "b")
	for name, value := range t.options.IndexSettings {
		settings["index."+strings.TrimPrefix(name, "index.")] = value
	}
	return settings
}

// searchesDocValues reports whether a release answers every kind of query on a field that has no inverted index.
func searchesDocValues(version esclient.Version) bool {
	if version.OpenSearch() {
		return version.AtLeast(2, 19)
	}
	return version.AtLeast(8, 1)
}

var digits = regexp.MustCompile(`[0-9]+`)

// narrowWildcard tightens logstash-web-* to logstash-web-20*.*.*, given the name of one index in the
// series. The loose form would also capture somebody's logstash-web-shop-2025.01.31.
func narrowWildcard(index, loose string) string {
	start, last := strings.Index(loose, "*"), strings.LastIndex(loose, "*")
	if start < 0 {
		return index
	}
	end := len(index) - len(loose[last+1:])
	dates := index[start:end]
	first := digits.FindStringIndex(dates)
	kept := first[0] + 1
	if first[1]-first[0] >= len("2025") {
		kept++ // the century
	}
	return index[:start] + dates[:kept] + digits.ReplaceAllString(dates[kept:], "*") + index[end:]
}

func templatePath(wildcard string) string {
	return url.PathEscape("alogd-" + strings.ReplaceAll(wildcard, "*", "x"))
}
