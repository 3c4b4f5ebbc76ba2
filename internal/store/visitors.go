//go:build cgo

package store

import (
	"context"
	"fmt"
	"math/bits"
	"strings"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

const wordBits = 64

// word gives each of up to wordBits rows a bit.
type word struct {
	rows []*query.Row // by bit
	// terms holds, for each of the rows' groups, the SQL for the bit of an event's row.
	terms []string
}

// countVisitors counts the distinct visitors of each row, exactly.
//
// That takes a hash table of all visitors, which is most of a query's cost. So the plain groups share one:
// each visitor gets the bits of the rows that they appear in, and a row's count is how often its bit is set.
func countVisitors(ctx context.Context, conn *duck.Conn, selected string, groups []*group) error {
	var words []*word
	var totals []*query.Row
	for _, g := range groups {
		switch {
		case !g.Visitors || g.empty():
		case g.plain() && g.total():
			totals = append(totals, &g.rows[0])
		case g.plain() && len(g.rows) <= wordBits:
			if len(words) == 0 || len(words[len(words)-1].rows)+len(g.rows) > wordBits {
				words = append(words, new(word))
			}
			words[len(words)-1].add(g)
		default:
			sql := "SELECT place, count(DISTINCT visitor) FROM " + g.placed(selected) + " GROUP BY place"
			if err := conn.Query(ctx, sql, func(row duck.Row) { g.rows[row.Int(0)].Visitors = row.Int(1) }); err != nil {
				return err
			}
		}
	}
	if len(words)+len(totals) == 0 {
		return nil
	}
	return conn.Query(ctx, visitorsByWord(words, selected), func(row duck.Row) {
		visitors := row.Int(0)
		for i, w := range words {
			for set := row.Uint(2 + i); set != 0; set &= set - 1 {
				w.rows[bits.TrailingZeros64(set)].Visitors += visitors
			}
		}
		for _, total := range totals {
			total.Visitors += row.Int(1)
		}
	})
}

// visitorsByWord returns a query with a row for each value of each word, in which the other words are NULL. It has
// the number of visitors, that number again in the rows of the first word only, and then the words.
func visitorsByWord(words []*word, selected string) string {
	if len(words) == 0 {
		return "SELECT 0::BIGINT, count(DISTINCT visitor)" + selected
	}
	names, unions := make([]string, len(words)), make([]string, len(words))
	for i, w := range words {
		names[i] = fmt.Sprint("word", i)
		unions[i] = "bit_or(" + strings.Join(w.terms, " | ") + ") AS " + names[i]
	}
	return fmt.Sprintf("SELECT count(*), if(word0 IS NULL, 0, count(*)), %[1]s FROM (SELECT %s%s AND visitor IS NOT NULL GROUP BY visitor) GROUP BY GROUPING SETS (%[1]s)",
		strings.Join(names, ", "), strings.Join(unions, ", "), selected)
}

func (w *word) add(g *group) {
	first := len(w.rows)
	var keys, rowBits []string
	for i := range g.rows {
		w.rows = append(w.rows, &g.rows[i])
		if len(g.rows[i].Keys) > 0 {
			keys, rowBits = append(keys, duck.Text(g.rows[i].Keys[0])), append(rowBits, bit(first+i))
		}
	}
	if len(g.By) == 0 {
		w.terms = append(w.terms, fmt.Sprintf("(%s << %s::UBIGINT)", bit(first), g.keys[0]))
		return
	}
	// DuckDB looks a key up in a map once for each distinct value, where a CASE would compare for every event.
	known := "0::UBIGINT"
	if len(keys) > 0 {
		known = fmt.Sprintf("coalesce(map([%s], [%s])[%s], %s)", strings.Join(keys, ", "), strings.Join(rowBits, ", "), g.keys[0], known)
	}
	w.terms = append(w.terms, known)
	if g.result().Missing.Count > 0 {
		w.terms = append(w.terms, fmt.Sprintf("if(%s IS NULL, %s, 0::UBIGINT)", g.keys[0], bit(len(w.rows)-1)))
	}
}

func bit(position int) string { return fmt.Sprintf("%d::UBIGINT", uint64(1)<<position) }
