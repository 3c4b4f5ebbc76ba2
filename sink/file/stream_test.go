package file_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/file"
	"github.com/alogd/alogd/sink/sinktest"
)

func TestStreamContract(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		var out strings.Builder
		return sinktest.Subject{Sink: file.NewStream(&out), Stored: func() [][]byte { return split(out.String()) }}
	})
}

// crampedWriter fails once it has used its room.
type crampedWriter struct {
	strings.Builder
	room int
}

func (w *crampedWriter) Write(text []byte) (int, error) {
	n, _ := w.Builder.Write(text[:min(len(text), w.room)])
	if w.room -= n; n < len(text) {
		return n, errors.New("no room")
	}
	return n, nil
}

func TestStreamFinishesATornLine(t *testing.T) {
	batch := sinktest.Events(0, 3)
	out := &crampedWriter{room: len(linesOf(batch[0])) + 10}
	s := file.NewStream(out)
	var failed *sink.BatchError
	require.ErrorAs(t, s.Write(t.Context(), batch), &failed)
	require.Len(t, failed.Retry, 2)
	require.Equal(t, 1, failed.Retry[0].Position)

	out.room = 5
	require.ErrorContains(t, s.Write(t.Context(), batch[1:]), "no room")
	out.room = 1 << 20
	require.NoError(t, s.Write(t.Context(), batch[1:]))
	assert.Equal(t, linesOf(batch[0], batch[1], batch[1], batch[2]), out.String())
}

func TestStreamStopsWaitingForAStalledReader(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	batch := sinktest.Events(0, 2)
	want := linesOf(batch...)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel()
	}()
	require.ErrorIs(t, file.NewStream(writer).Write(ctx, batch), context.Canceled)

	clear(batch[1].JSON)
	rest := make([]byte, len(want)-1)
	_, err := io.ReadFull(reader, rest)
	require.NoError(t, err)
	assert.Equal(t, want[1:], string(rest), "the lines that were begun still arrive whole")
}
