package tally

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, path string, count int) *File {
	t.Helper()
	f, err := Open(path, count)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestNumbersAreSavedWithoutClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counts")
	f := open(t, path, 3)
	var adding sync.WaitGroup
	for range 50 {
		adding.Go(func() { f.Add(1, -2) })
	}
	adding.Wait()
	f.Set(2, 1<<40)
	assert.Equal(t, []int64{50, -100, 1 << 40}, open(t, path, 3).Numbers())
}

func TestAReleaseWithMoreOrFewerNumbersLosesNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counts")
	open(t, path, 2).Add(1, 2)
	open(t, path, 3).Add(0, 0, 3)
	open(t, path, 1).Add(10)
	assert.Equal(t, []int64{11, 2, 3}, open(t, path, 3).Numbers())
}

func TestADamagedFileReadsAsZerosAndWorksAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counts")
	open(t, path, 2).Add(7, 8)
	intact, err := os.ReadFile(path)
	require.NoError(t, err)
	damaged := [][]byte{append(slices.Clone(intact), "more"...)}
	for offset := range intact {
		flipped := slices.Clone(intact)
		flipped[offset] ^= 0x10
		damaged = append(damaged, flipped, intact[:offset])
	}
	for _, content := range damaged {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		open(t, path, 2).Add(1)
		require.Equal(t, []int64{1, 0}, open(t, path, 2).Numbers(), "%x", content)
	}
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counts")
	content := []byte{version + 1, 1, 2, 3}
	content = binary.LittleEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, err := Open(path, 1)
	require.ErrorContains(t, err, "upgrade")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}
