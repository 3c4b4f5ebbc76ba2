package api

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	text, err := os.ReadFile("../../docs/openapi.yaml")
	require.NoError(t, err)
	var description struct{ Paths map[string]any }
	require.NoError(t, yaml.Unmarshal(text, &description))

	var routes []string
	require.NoError(t, chi.Walk(sampleAPI(t).(chi.Routes), func(_, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, route)
		return nil
	}))
	delete(description.Paths, "/status") // served beside this router
	assert.ElementsMatch(t, routes, slices.Collect(maps.Keys(description.Paths)))
}
