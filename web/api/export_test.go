package api

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/query/querytest"
	"github.com/alogd/alogd/sink/sinktest"
)

func readCSV(t *testing.T, handler http.Handler, target string) [][]string {
	t.Helper()
	text, found := strings.CutPrefix(body(t, handler, target), byteOrderMark)
	require.True(t, found)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	return rows
}

func TestExportGoesThroughEveryPage(t *testing.T) {
	handler := New(querytest.NewNaive(sinktest.Events(0, exportPage+5)), Options{})
	assert.Equal(t, exportPage+5, strings.Count(body(t, handler, "/export"), "\n"))
	assert.Equal(t, exportPage+1, strings.Count(body(t, handler, "/export?limit=10001"), "\n"))
}

func TestExportAsCSV(t *testing.T) {
	handler := sampleAPI(t)
	assert.Equal(t, [][]string{{"message", "fields.env", "absent"}, {"disk <full>", "prod", ""}},
		readCSV(t, handler, "/export?format=csv&field=message&field=fields.env&field=absent&limit=1&"+day))

	rows := readCSV(t, handler, "/export?format=csv&filter=arg_title:not:&"+day)
	require.Len(t, rows, 2)
	assert.Subset(t, rows[1], []string{"2025-03-30T01:20:00.000Z", "/item/2", "'=cmd()", `{"url":"/t.gif","arg_drt":"14400000"}`})

	assert.Equal(t, [][]string{{"arg_title", "count", "visitors"}, {"'=cmd()", "1", "1"}, {"", "3", "2"}},
		readCSV(t, handler, "/breakdown?format=csv&by=arg_title&"+day))
}

func TestCellsAreInert(t *testing.T) {
	assert.Equal(t, "'=1,'+1,'-1,'@a,' =1,\"'\t=1\",\"a;=1\",\"\"\"\",a=1,\r\n", string(appendCSV(nil, "=1", "+1", "-1", "@a", " =1", "\t=1", "a;=1", `"`, "a=1", "")))
}

func TestFailedExportDoesNotLookComplete(t *testing.T) {
	backend := failing{querytest.NewNaive(sample(t)), func(context.Context) error { return errors.New("down") }}
	server := httptest.NewServer(New(backend, Options{}))
	defer server.Close()
	response, err := http.Get(server.URL + "/export?" + day)
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	assert.Error(t, err)
}
