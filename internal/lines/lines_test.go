package lines

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, content, encoding string, from Position, limit int) *Reader {
	charset, err := LookupCharset(encoding)
	require.NoError(t, err)
	r := new(Reader)
	require.NoError(t, r.Reset(strings.NewReader(content), from, charset, limit))
	return r
}

// readTo returns the lines before end, with … after those that were cut.
func readTo(t *testing.T, r *Reader, end int) (lines []string) {
	for {
		line, err := r.Next(int64(end))
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return lines
		}
		if lines = append(lines, string(line.Text)); line.Cut {
			lines[len(lines)-1] += "…"
		}
	}
}

// readByteByByte reads a file as it grows, with a new Reader each time.
func readByteByByte(t *testing.T, content, encoding string, limit int) (lines []string) {
	var at Position
	for end := range len(content) + 1 {
		r := open(t, content[:end], encoding, at, limit)
		lines = append(lines, readTo(t, r, end)...)
		at = r.Position
	}
	return lines
}

func TestLines(t *testing.T) {
	for _, c := range []struct{ encoding, content, want string }{
		{"utf-8", "\xef\xbb\xbfa\r\n\nb\rc\nhalf", "a||b\rc"},
		{"UTF8", "12345678\r\n123456789\n1234567上 and more\nok\n", "12345678|12345678…|1234567…|ok"},
		{"plain", "\xff\xfe\x0a\x4e\x00\x4e\x0a\x00", "上一"},
		{"utf-16le", "\x0a\x4e\x00\x4e\r\x00\n\x00a\x00b\x00c\x00\x3d\xd8\x00\xde\n\x00", "上一|abc…"},
		{"UTF-16", "\x4e\x00\x0a\x05\x00\n", "一ਅ"},
		{"utf-16", "\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00", "a"},
		{"GB2312", "\xc9\xcf\xd2\xbb\n1234567\xc9\xcf\n", "上一|1234567…"},
		{"gb18030", "\x94\x39\xfc\x36\n", "😀"},
		{"Big5", "\xb3\x5c\n", "許"},
		{"Shift-JIS", "\x95\x5c\xb1\xb1\xb1\xb1\xb1\xb1\n", "表ｱｱｱｱｱｱ"},
		{"ISO-8859-1", "caf\xe9\n", "café"},
		{"IBM037", "\xc8\x89\x25", "Hi"},
		{"gbk", "\xef\xbb\xbf上\n", "上"},
	} {
		want := strings.Split(c.want, "|")
		assert.Equal(t, want, readTo(t, open(t, c.content, c.encoding, Position{}, 8), len(c.content)), c.encoding)
		assert.Equal(t, want, readByteByByte(t, c.content, c.encoding, 8), c.encoding)
	}
}

func TestHolesAndEndlessLinesTakeNoMemory(t *testing.T) {
	content := strings.Repeat("\x00", 8<<20) + "ok\n" + strings.Repeat("x", 8<<20) + "\nnext\n"
	r := open(t, content, "utf-8", Position{}, 4)
	assert.Equal(t, []string{"ok", "xxxx…", "next"}, readTo(t, r, len(content)))
	assert.Less(t, cap(r.buffer), 2*chunkSize)
}

func TestLastLine(t *testing.T) {
	for content, want := range map[string]Position{
		"":                                 {},
		"half":                             {},
		"a\n":                              {Offset: 2},
		"a\n" + strings.Repeat("x", 5000):  {Offset: 2},
		"a\n" + strings.Repeat("x", 20000): {Offset: 20002, Overlong: true},
		"\xff\xfe\n\x00\x05\x0a\x00\x4e\n": {Offset: 4},
	} {
		got, err := open(t, content, "utf-8", Position{}, 10_000).LastLine(int64(len(content)))
		require.NoError(t, err)
		assert.Equal(t, want, got, "%.20q", content)
	}
}

func FuzzWritesMayEndAnywhere(f *testing.F) {
	f.Add("a\r\n\x00\x00上一上一\n", uint8(0))
	f.Add("\x00\x4e\n\x00\r\x00\n", uint8(1))
	f.Fuzz(func(t *testing.T, content string, pick uint8) {
		encoding := []string{"utf-8", "utf-16le", "gb18030", "utf-32be", "iso-2022-jp"}[pick%5]
		content = "text" + content // what a byte order mark means is known only once it is whole
		require.Equal(t, readTo(t, open(t, content, encoding, Position{}, 8), len(content)), readByteByByte(t, content, encoding, 8))
	})
}
