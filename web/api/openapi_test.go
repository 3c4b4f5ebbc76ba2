package api

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func readOpenAPI(t *testing.T, into any) {
	text, err := os.ReadFile("../../docs/openapi.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, into))
}

type parameter struct {
	Name     string
	Ref      string `yaml:"$ref"`
	Required bool
}

// queryRoutes returns the parameters that the description gives each route of this package.
func queryRoutes(t *testing.T) map[string][]parameter {
	var description struct {
		Paths map[string]struct {
			Get struct{ Parameters []parameter }
		}
	}
	readOpenAPI(t, &description)
	routes := map[string][]parameter{}
	for route, operations := range description.Paths {
		routes[route] = operations.Get.Parameters
	}
	delete(routes, "/status") // served beside this router
	return routes
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	var routes []string
	require.NoError(t, chi.Walk(sampleAPI(t).(chi.Routes), func(_, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, route)
		return nil
	}))
	assert.ElementsMatch(t, routes, slices.Collect(maps.Keys(queryRoutes(t))))
}

// TestAnswersFitOpenAPI asks each route with all its parameters, and with the required ones alone, which finds no events.
func TestAnswersFitOpenAPI(t *testing.T) {
	examples, err := url.ParseQuery(day + "&site=a.example&filter=country:not:DE&q=gif&bots=true&rule=/item/:id&interval=hour" +
		"&limit=5&scope=beacons&by=page&metric=drt&field=page&contains=item&total=true&cursor=1&format=")
	require.NoError(t, err)
	var description any
	readOpenAPI(t, &description)
	compiler, handler := jsonschema.NewCompiler(), sampleAPI(t)
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("openapi", description))
	fits := func(pointer, answer string) {
		schema, err := compiler.Compile("openapi#" + pointer + "/content/application~1json/schema")
		require.NoError(t, err)
		decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(answer))
		require.NoError(t, err)
		assert.NoError(t, schema.Validate(decoded), pointer)
	}
	for route, parameters := range queryRoutes(t) {
		all, required := url.Values{}, url.Values{}
		for _, p := range parameters {
			name := cmp.Or(p.Name, path.Base(p.Ref))
			require.Contains(t, examples, name)
			if all[name] = examples[name]; p.Required {
				required[name] = examples[name]
			}
		}
		for _, values := range []url.Values{all, required} {
			if answer := body(t, handler, route+"?"+values.Encode()); route != "/export" {
				fits("/paths/~1"+route[1:]+"/get/responses/200", answer)
			}
		}
		fits("/components/responses/Error", get(handler, route+"?unknown=1").Body.String())
	}
}
