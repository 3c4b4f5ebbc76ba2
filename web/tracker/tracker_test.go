package tracker_test

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/web/tracker"
)

func TestScriptIsAtMost7KBGzipped(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(tracker.Script())
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	t.Log("gzipped bytes:", packed.Len())
	assert.LessOrEqual(t, packed.Len(), 7000)
}
