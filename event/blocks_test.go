package event

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEventsOfAnySizeStayWholeUntilReset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{`"`, `"`, `""`, `a`, `name":"value`, `0123456789`, `\`, "\n", "首", "!", "#", "\x7f"}
	var b Builder
	for range 4 {
		b.Reset()
		var events Batch
		var texts []string
		for i := range 600 {
			var text strings.Builder
			for range random.IntN(1 << random.IntN(15)) {
				text.WriteString(pieces[random.IntN(len(pieces)>>(i%2))])
			}
			b.Begin(NewID(time.Unix(1, 0), []byte(strconv.Itoa(i))), "log")
			b.AddString("message", text.String())
			events, texts = append(events, b.Finish()), append(texts, text.String())
		}
		require.Equal(t, events.Bytes(), b.Len())
		for i, e := range events {
			var decoded struct{ Message string }
			require.NoError(t, json.Unmarshal(e.JSON, &decoded))
			require.Equal(t, texts[i], decoded.Message)
		}
	}
}
