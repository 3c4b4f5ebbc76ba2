// Package estest lets tests share a search server.
package estest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient"
)

// IndexPrefix returns a new beginning for a test's indices on a shared search server.
// Those indices, and alogd's templates for them, are deleted when the test ends.
func IndexPrefix(t testing.TB, server string) string {
	t.Helper()
	address, err := url.Parse(server)
	require.NoError(t, err)
	client, err := esclient.New(address, esclient.DefaultOptions())
	require.NoError(t, err)
	prefix := fmt.Sprintf("t%08x", rand.Uint32())
	t.Cleanup(func() {
		defer client.Close()
		ctx := context.WithoutCancel(t.Context())
		var indices []struct{ Index string }
		require.NoError(t, client.Do(ctx, http.MethodGet, "/_cat/indices/"+prefix+"*?format=json&h=index&expand_wildcards=all", nil, &indices))
		for _, row := range indices {
			require.NoError(t, client.Do(ctx, http.MethodDelete, "/"+url.PathEscape(row.Index), nil, nil))
		}
		if err := client.Do(ctx, http.MethodDelete, "/_index_template/alogd-"+prefix+"*", nil, nil); esclient.AsError(err).Status != http.StatusNotFound {
			require.NoError(t, err)
		}
	})
	return prefix
}
