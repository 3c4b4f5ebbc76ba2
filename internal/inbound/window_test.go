package inbound_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/units"
)

func TestBuffersGrowNoLargerThanTheWindow(t *testing.T) {
	const limit, oneRead = 4 << 20, 64 << 10
	options := inbound.DefaultOptions()
	options.MaxWindowSize = units.Size(limit)
	endless := make([]byte, 2*limit)

	inflated, err := inbound.NewWindow(options).Inflate(nil, bytes.NewReader(endless), 0)
	require.ErrorContains(t, err, "over max_window_size")
	assert.LessOrEqual(t, cap(inflated), limit+oneRead)

	read, err := inbound.NewWindow(options).Append(make([]byte, 100), bytes.NewReader(endless), limit-100)
	require.NoError(t, err)
	assert.Len(t, read, limit)
	assert.LessOrEqual(t, cap(read), limit+oneRead)
}
