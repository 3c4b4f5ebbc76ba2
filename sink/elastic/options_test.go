package elastic

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadSettingsAreRefusedAtOnce(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"visitors choose":            func(o *Options) { o.Index = "a-%{arg_site}" },
		`names like "Web-`:           func(o *Options) { o.Index = "Web-%{+YYYY}" },
		`names like "a/web"`:         func(o *Options) { o.Index = "a/%{type}" },
		`names like ".kibana"`:       func(o *Options) { o.Index = ".kibana" },
		"shards is 0":                func(o *Options) { o.Shards = 0 },
		"replicas is -1":             func(o *Options) { o.Replicas = new(-1) },
		"max_fields is -1":           func(o *Options) { o.MaxFields = -1 },
		"refresh_interval is 30ns":   func(o *Options) { o.RefreshInterval = 30 },
		`fields: "a..b"`:             func(o *Options) { o.Fields = []string{"a..b"} },
		`fields: "host.name"`:        func(o *Options) { o.Fields = []string{"host.name"} },
		`fields: "first_arg_t"`:      func(o *Options) { o.NumericFields = []string{"first_arg_t"} },
		`numeric_fields: "arg_both"`: func(o *Options) { o.Fields, o.NumericFields = []string{"arg_both"}, []string{"arg_both"} },
	} {
		options := DefaultOptions()
		change(&options)
		_, err := New(parseURL(t, "http://127.0.0.1"), options, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want)
	}
}
