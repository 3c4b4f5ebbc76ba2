//go:build cgo

package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query/querytest"
)

func TestQueryContract(t *testing.T) {
	querytest.Run(t, func(t *testing.T, events event.Batch) querytest.Subject {
		s := openIn(t, t.TempDir())
		require.NoError(t, s.Write(t.Context(), events))
		return querytest.Subject{Backend: s}
	})
}
