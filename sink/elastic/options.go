package elastic

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink"
)

// Options are the settings of an Elasticsearch output.
type Options struct {
	esclient.Options `yaml:",inline"`

	// Index names an event's index.
	Index string `yaml:"index"`
	// Zone is the time zone of the dates in Index. Nil means UTC.
	Zone *time.Location `yaml:"-"`
	// Expired, if set, reports an index that retention deletes. Its events are refused, so that it is not made again.
	Expired func(index string) bool `yaml:"-"`

	// Fields and NumericFields are mapped whatever else arrives.
	Fields        []string `yaml:"fields"`
	NumericFields []string `yaml:"numeric_fields"`
	// MaxFields is how many other fields an index maps.
	MaxFields int `yaml:"max_fields"`

	ManageTemplate bool `yaml:"manage_template"`
	// TemplateOverwrite says whether to replace a template that is there already.
	// Nil replaces one that alogd wrote from other settings, or in an older version.
	TemplateOverwrite *bool `yaml:"template_overwrite"`
	// RefreshInterval of zero leaves the cluster's default, which skips refreshes while nobody searches.
	RefreshInterval time.Duration `yaml:"refresh_interval"`
	Shards          int           `yaml:"shards"`
	// Replicas of nil means one, or none while the cluster has a single node.
	Replicas *int `yaml:"replicas"`
	// TotalShardsPerNode is the most shards of one index that a node takes. Zero is no limit.
	TotalShardsPerNode int `yaml:"total_shards_per_node"`
	// Tag keeps new indices on the nodes that have it as node.attr.tag.
	Tag         string      `yaml:"tag"`
	MergePolicy MergePolicy `yaml:"merge_policy"`
	// IndexSettings go into the template as they are, and win over alogd's own.
	IndexSettings map[string]string `yaml:"index_settings"`
}

// MergePolicy tunes the merging of segments. Zero leaves the cluster's default.
type MergePolicy struct {
	FloorSegment     units.Size `yaml:"floor_segment"`
	MaxMergeAtOnce   int        `yaml:"max_merge_at_once"`
	MaxMergedSegment units.Size `yaml:"max_merged_segment"`
}

// DefaultOptions returns the settings for daily indices by type.
func DefaultOptions() Options {
	return Options{
		Options:        esclient.DefaultOptions(),
		Index:          "logstash-%{type}-%{+YYYY.MM.dd}",
		MaxFields:      500,
		ManageTemplate: true,
		Shards:         1,
	}
}

// Batching returns the size of bulk request that suits a cluster.
func Batching() sink.Batching {
	return sink.Batching{Workers: 2, Events: 5000, Bytes: 10 << 20, Linger: time.Second}
}

func (o Options) validate() error {
	switch {
	case o.MaxFields < 0:
		return fmt.Errorf("max_fields is %d: it cannot be negative", o.MaxFields)
	case o.Shards < 1:
		return fmt.Errorf("shards is %d: it must be at least 1", o.Shards)
	case o.Replicas != nil && *o.Replicas < 0:
		return fmt.Errorf("replicas is %d: it cannot be negative", *o.Replicas)
	case o.MergePolicy.MaxMergeAtOnce == 1:
		return errors.New("merge_policy.max_merge_at_once is 1: a merge takes at least 2 segments")
	case !o.ManageTemplate && (o.TotalShardsPerNode != 0 || o.Tag != "" || o.MergePolicy != MergePolicy{}):
		return errors.New("tag, total_shards_per_node and merge_policy go into alogd's template, but manage_template is false: put them in yours")
	case o.RefreshInterval != 0 && o.RefreshInterval < time.Millisecond:
		return fmt.Errorf("refresh_interval is %v: write it like 30s, or leave it out", o.RefreshInterval)
	}
	return nil
}

// configuredFields returns the mappings that Fields and NumericFields ask for.
func (o Options) configuredFields() (esdoc.Properties, error) {
	own, configured := esdoc.OwnFields(false), esdoc.Properties{}
	var schema esdoc.Schema
	schema.Add(own)
	add := func(setting string, names []string, property esdoc.Property) error {
		for _, name := range names {
			if own[name].Type != property.Type && configured[name].Type != property.Type && schema.Cost(name) == 0 {
				return fmt.Errorf("%s: %q cannot be mapped as %s: it clashes with another field, "+
					"begins with _, or holds a * or an empty part", setting, name, property.Type)
			}
			configured[name] = property
			schema.Add(esdoc.Properties{name: property})
		}
		return nil
	}
	return configured, errors.Join(add("fields", o.Fields, esdoc.Keyword()), add("numeric_fields", o.NumericFields, esdoc.Number()))
}

// checkIndexName refuses a name that the cluster would, before it makes a dead letter of every event.
func checkIndexName(name string) error {
	const forbidden = `\/*?"<>| ,#:`
	if name != strings.ToLower(name) || strings.ContainsAny(name, forbidden) || strings.ContainsAny(name[:1], "-_+.") || len(name) > 255 {
		return fmt.Errorf("it gives names like %q, but an index name is lower case, at most 255 bytes long, "+
			"holds none of %s and does not begin with - _ + or a dot", name, forbidden)
	}
	return nil
}
