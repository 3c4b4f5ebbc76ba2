package api

import (
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

const (
	csvType = "text/csv; charset=utf-8"
	// byteOrderMark makes Excel read a file as UTF-8.
	byteOrderMark = "\uFEFF"
	// otherFields is the last of the default columns.
	otherFields = "other_fields"
)

// appendCSV appends a row whose cells no spreadsheet takes for a formula. It also quotes a cell with a semicolon
// or a tab, at which some spreadsheets would split it; encoding/csv would not.
func appendCSV(dst []byte, cells ...string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if start := strings.TrimLeft(cell, " "); start != "" && strings.IndexByte("=+-@\t\r\n", start[0]) >= 0 {
			cell = "'" + cell
		}
		if strings.ContainsAny(cell, "\",;\t\r\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		dst = append(dst, cell...)
	}
	return append(dst, '\r', '\n')
}

// eventColumns writes events as CSV rows.
type eventColumns struct {
	names []string
	// withOthers says that the last column holds the members that have no column, as a JSON object.
	withOthers bool
}

func newEventColumns(fields []string) (*eventColumns, error) {
	for _, field := range fields {
		if query.Hidden(field) {
			return nil, badRequest{query.CheckField(field)}
		}
	}
	if len(fields) > 0 {
		return &eventColumns{names: fields}, nil
	}
	names := slices.Concat(
		[]string{event.TimeField, event.IDField, event.TypeField, query.SiteField, query.HitField}, query.Dimensions(),
		[]string{query.VisitorField, "arg_title", query.CategoryField, query.ActionField, query.LabelField, query.ErrorField, "message", otherFields},
	)
	return &eventColumns{names: names, withOthers: true}, nil
}

func (c *eventColumns) header() []byte { return appendCSV([]byte(byteOrderMark), c.names...) }

func (c *eventColumns) appendRow(dst, object []byte) []byte {
	members, _ := event.AppendFields(nil, object) // the backend returns JSON objects
	cells := make([]string, len(c.names))
	if !c.withOthers {
		for i, name := range c.names {
			cells[i] = string(lookUp(members, name).Text(nil))
		}
		return appendCSV(dst, cells...)
	}
	last, others := len(cells)-1, []byte{}
	for _, member := range members {
		if i := slices.Index(c.names[:last], string(member.Name)); i >= 0 {
			cells[i] = string(member.Value.Text(nil))
		} else {
			others = query.AppendMember(append(others, ','), member)
		}
	}
	if len(others) > 0 {
		cells[last] = "{" + string(others[1:]) + "}"
	}
	return appendCSV(dst, cells...)
}

// lookUp finds a member by its name, or by its dotted path through nested objects.
func lookUp(members []event.Field, path string) event.Value {
	for _, member := range members {
		if string(member.Name) == path {
			return member.Value
		}
		if !member.Value.IsObject() {
			continue
		}
		if rest, ok := strings.CutPrefix(path, string(member.Name)+"."); ok {
			nested, _ := event.AppendFields(nil, member.Value)
			if value := lookUp(nested, rest); value != nil {
				return value
			}
		}
	}
	return nil
}
