package elastic

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/sink"
)

func TestWildcardIsNarrow(t *testing.T) {
	for index, want := range map[string]string{
		"logstash-%{type}-%{+YYYY.MM.dd}": "logstash-web-20*.*.*",
		"logstash-%{+YY.MM.dd}":           "logstash-2*.*.*",
		"%{+dd-MM-YYYY}-%{type}-v2":       "0*-*-*-web-v2",
		"app1-%{+YYYYMMdd}":               "app1-20*",
		"a-%{+xxxx}-w%{+ww}":              "a-20*-w*",
		"beacons-%{type}":                 "beacons-web",
	} {
		s := openSink(t, "http://127.0.0.1", func(o *Options) { o.Index = index })
		e := events(t, "{}")[0]
		assert.Equal(t, want, s.wildcard(string(s.index.Append(nil, e)), e))
	}
}

func TestSingleNodeTurnsGreen(t *testing.T) {
	c := newCluster(t)
	c.write(events(t, "{}")...)
	var health struct{ Status string }
	c.do(http.MethodGet, "/_cluster/health/"+c.indexOf(day())+"?wait_for_status=green&timeout=10s", nil, &health)
	assert.Equal(t, "green", health.Status)
}

func TestTemplateSettings(t *testing.T) {
	c := newCluster(t)
	s := c.sink(func(o *Options) {
		o.Shards, o.Replicas, o.RefreshInterval = 2, new(2), 30*time.Second
		o.TotalShardsPerNode = 2
		o.MergePolicy = MergePolicy{FloorSegment: 4 << 20, MaxMergeAtOnce: 15, MaxMergedSegment: 1 << 30}
		o.IndexSettings = map[string]string{"codec": "default", "index.merge.policy.segments_per_tier": "20"}
	})
	require.NoError(t, s.Write(t.Context(), events(t, "{}")))
	for name, want := range map[string]string{
		"number_of_shards": "2", "number_of_replicas": "2", "refresh_interval": "30000ms",
		"codec": "default", "merge.policy.segments_per_tier": "20", "routing.allocation.total_shards_per_node": "2",
		"merge.policy.floor_segment": "4194304b", "merge.policy.max_merge_at_once": "15", "merge.policy.max_merged_segment": "1073741824b",
	} {
		assert.Equal(t, want, c.setting(c.indexOf(day()), "index."+name), name)
	}
}

func TestTemplateThatLeavesShardsUnassignedIsRefused(t *testing.T) {
	c := newCluster(t)
	for message, change := range map[string]func(*Options){
		"set it to at least 3": func(o *Options) { o.Shards, o.TotalShardsPerNode = 3, 2 },
		"node.attr.tag: hot":   func(o *Options) { o.Tag = "hot" },
		"node.attr.disk: ssd":  func(o *Options) { o.IndexSettings = map[string]string{"routing.allocation.require.disk": "ssd"} },
	} {
		s := c.sink(change)
		assert.ErrorContains(t, s.Check(t.Context()), message)
		err := s.Write(t.Context(), events(t, "{}"))
		assert.ErrorContains(t, err, message)
		assert.NotErrorAs(t, err, new(*sink.BatchError), "the events wait")
	}
	assert.Empty(t, c.indices())
	assert.Empty(t, c.templates())
}

func TestTemplateLivesBesideOthers(t *testing.T) {
	c := newCluster(t)
	c.do(http.MethodPut, "/_index_template/"+c.prefix+"-logstash", object{
		"index_patterns": []string{c.prefix + "-*"}, "priority": logstashPriority,
		"template": object{"settings": object{"refresh_interval": "7s"}},
	}, nil)
	c.write(events(t, "{}", `{"type":"web-app"}`, `{"type":"web-2"}`)...)
	for _, date := range []string{"YYYY.MM", "YYYY-MM-dd", "YYYY_MM_dd", "YYYY.MM.dd.HH"} {
		second := c.sink(func(o *Options) { o.Index = c.prefix + "-%{type}-%{+" + date + "}" })
		require.NoError(t, second.Write(t.Context(), events(t, "{}")), date)
	}
	for _, index := range c.indices() {
		assert.Equal(t, "best_compression", c.setting(index, "index.codec"), index)
	}
	for _, theirs := range []string{"-2025.03.09", "-nginx-2025.03.09", "-web-shop-2025.03.09", "-web-2fa-2025.03.09", "-website-2025.03.09"} {
		c.do(http.MethodPut, "/"+c.prefix+theirs, nil, nil)
		assert.Equal(t, "7s", c.setting(c.prefix+theirs, "index.refresh_interval"), theirs)
	}
}

func TestTemplateReturnsAfterAWipe(t *testing.T) {
	c := newCluster(t)
	s := c.sink()
	require.NoError(t, s.Write(t.Context(), events(t, `{"arg_task":"a b"}`)))
	c.wipe()
	require.NoError(t, s.Write(t.Context(), events(t, `{"arg_task":"a b"}`)))
	assert.Equal(t, "best_compression", c.setting(c.indexOf(day()), "index.codec"))
	assert.Equal(t, map[any]int{"a b": 1}, c.terms("arg_task"))

	c.do(http.MethodDelete, "/_index_template/"+c.templates()[0], nil, nil)
	for wildcard := range s.templates.checked {
		s.templates.checked[wildcard] = time.Now().Add(-recheckAfter)
	}
	require.NoError(t, s.Write(t.Context(), events(t, "{}")))
	assert.Len(t, c.templates(), 1, "it returns even if no new index needs it")
}

func TestTemplateNeedsNoVersion(t *testing.T) {
	c := newCluster(t)
	s := c.sinkThrough(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.URL.Path == "/_nodes" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	})
	require.NoError(t, s.Write(t.Context(), events(t, "{}")))
	assert.Equal(t, esdoc.Keyword(), c.mapping(c.indexOf(day()))["agent"])
	assert.ErrorContains(t, s.Check(t.Context()), "privileges")
}

func TestTemplateOverwrite(t *testing.T) {
	otherSettings := func(found *template) { found.Meta.Digest = "other" }
	for name, test := range map[string]struct {
		edit      func(*template)
		overwrite *bool
		replaced  bool
	}{
		"an edit is kept":              {edit: func(*template) {}},
		"somebody's own is kept":       {edit: func(found *template) { found.Meta = stamp{} }},
		"a newer version is kept":      {edit: func(found *template) { otherSettings(found); found.Version = esdoc.Version + 1 }},
		"changed settings take effect": {edit: otherSettings, replaced: true},
		"false keeps any":              {edit: otherSettings, overwrite: new(false)},
		"true replaces an edit":        {edit: func(*template) {}, overwrite: new(true), replaced: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, batch := newCluster(t), events(t, "{}")
			s := c.sink(func(o *Options) { o.TemplateOverwrite = test.overwrite })
			version, err := c.client.Version(t.Context())
			require.NoError(t, err)
			wildcard := s.wildcard(c.indexOf(day()), batch[0])
			found := s.templates.build(wildcard, version)
			found.Template.Settings["index.refresh_interval"] = "7s"
			test.edit(&found)
			c.do(http.MethodPut, "/_index_template/"+templatePath(wildcard), found, nil)

			require.NoError(t, s.Write(t.Context(), batch))
			assert.Equal(t, test.replaced, c.setting(c.indexOf(day()), "index.refresh_interval") != "7s")
		})
	}
}
