package pipeline

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
)

// Owner names the input or the output that dead letters belong to. The zero Owner stands for them all.
type Owner struct {
	Input  string `json:"input,omitempty"`
	Output string `json:"output,omitempty"`
}

func (o Owner) String() string {
	if o.Input != "" {
		return "input " + o.Input
	}
	return "output " + o.Output
}

// Has reports whether the ledger lists that input or output.
func (l Ledger) Has(owner Owner) bool {
	return owner == Owner{} ||
		slices.ContainsFunc(l.Inputs, func(in InputLedger) bool { return in.Name == owner.Input }) ||
		slices.ContainsFunc(l.Outputs, func(out OutputLedger) bool { return out.Name == owner.Output })
}

// eachLetter stops at visit's first error. A letter is valid until the next.
func (p *Pipeline) eachLetter(wanted Owner, visit func(Owner, event.Event) error) (err error) {
	peek := func(owner Owner, spools ...*spool.Spool) {
		for _, letters := range spools {
			if err == nil && (wanted == Owner{} || wanted == owner) {
				peekErr := letters.Peek(func(letter event.Event) bool {
					err = visit(owner, letter)
					return err == nil
				})
				err = errors.Join(err, peekErr)
			}
		}
	}
	for _, in := range p.inputs {
		peek(Owner{Input: in.Name}, in.unreadable, in.unmatched)
	}
	for _, out := range p.outputs {
		peek(Owner{Output: out.Name}, out.refused, out.damaged)
	}
	return err
}

// ListDeadLetters writes the owner's dead letters as JSON lines, each with the input or output that it belongs to.
func (p *Pipeline) ListDeadLetters(wanted Owner, w io.Writer) error {
	var line []byte
	return p.eachLetter(wanted, func(owner Owner, letter event.Event) error {
		opening := `{"output":"`
		if owner.Input != "" {
			opening = `{"input":"`
		}
		line = event.AppendEscaped(append(line[:0], opening...), []byte(owner.Input+owner.Output))
		line = append(append(append(line, `",`...), letter.JSON[1:]...), '\n')
		_, err := w.Write(line)
		return err
	})
}

// Reason counts one owner's dead letters whose reasons differ only in quoted values and numbers.
type Reason struct {
	Owner
	Count int64 `json:"count"`
	// Example is the oldest such reason.
	Example string `json:"example"`
}

// maxReasons bounds the list, since visitors choose the field names that reasons mention.
const maxReasons = 100

var particulars = regexp.MustCompile(`'[^']*'|"[^"]*"|\d+`)

// Reasons returns the reasons of the dead letters, the commonest first.
func (p *Pipeline) Reasons(wanted Owner) (reasons []Reason, err error) {
	positions := map[Reason]int{}
	err = p.eachLetter(wanted, func(owner Owner, letter event.Event) error {
		text := letter.Get(reasonField).Text(nil)
		kind, example := Reason{Owner: owner, Example: string(particulars.ReplaceAllLiteral(text, nil))}, string(text)
		if _, known := positions[kind]; !known && len(reasons) >= maxReasons {
			kind.Example, example = "", "other reasons"
		}
		if _, known := positions[kind]; !known {
			positions[kind], reasons = len(reasons), append(reasons, Reason{Owner: owner, Example: example})
		}
		reasons[positions[kind]].Count++
		return nil
	})
	slices.SortStableFunc(reasons, func(a, b Reason) int { return cmp.Compare(b.Count, a.Count) })
	return reasons, err
}
