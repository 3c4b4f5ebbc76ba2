package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/source"
)

// benchmarkRead reads b.N lines from a file, with all commits.
func benchmarkRead(b *testing.B, line func(i int) string, configure ...func(*Options)) {
	s := newShipperIn(b, b.TempDir(), append(configure, once)...)
	var content []byte
	for i := range b.N {
		content = append(append(content, line(i)...), '\n')
	}
	require.NoError(b, os.WriteFile(s.path("app.log"), content, 0o600))
	s.start()
	defer s.stop()
	b.SetBytes(int64(len(content) / b.N))
	b.ReportAllocs()
	b.ResetTimer()
	for {
		batch, err := s.source.Read(b.Context(), source.Want{Events: 5000, Bytes: 1 << 20})
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(b, err)
		require.NoError(b, batch.Commit(b.Context()))
	}
}

func BenchmarkCodecs(b *testing.B) {
	generator, encoder := synth.New(1), synth.NewEncoder(nil)
	lines := make([]string, 20_000)
	for i := range lines {
		line, err := encoder.AppendLine(nil, generator.Next(time.Now()))
		require.NoError(b, err)
		lines[i] = string(line[:len(line)-1])
	}
	for _, codec := range []string{codecPlain, codecJSON, codecNginx} {
		b.Run(codec, func(b *testing.B) {
			benchmarkRead(b, func(i int) string { return lines[i%len(lines)] }, nginxCodec(b), func(o *Options) { o.Codec = codec })
		})
	}
}

func BenchmarkTransactions(b *testing.B) {
	for _, open := range []int{10, 10_000} {
		b.Run(fmt.Sprint(open, " open"), func(b *testing.B) {
			benchmarkRead(b, func(i int) string {
				round := i / open
				return fmt.Sprintf("T%d %s %0100d", round/4*open+i%open, [...]string{"begin", "a", "b", "end"}[round%4], i)
			}, threads)
		})
	}
}

func BenchmarkScanOfAThousandIdleFiles(b *testing.B) {
	s := newShipperIn(b, b.TempDir())
	for i := range 1000 {
		s.writeLines(fmt.Sprint(i, ".log"), "a line")
	}
	s.settle()
	defer s.stop()
	b.ReportAllocs()
	for b.Loop() {
		s.after(time.Second)
	}
}
