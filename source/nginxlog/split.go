package nginxlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/lines"
)

// splitter cuts one log into chunks. It finds lines with the reader that tailing uses, so both give the same ids.
type splitter struct {
	*Source
	name    string
	content *content
	reader  lines.Reader
	number  int64
	place   beacon.Place
	// trial holds the chunks back until one shows that this is an access log. It is nil from then on.
	trial *trial
}

func (s *Source) splitLog(ctx context.Context, path, name string) error {
	raw := s.options.Stdin
	if path != StandardInput {
		file, err := os.Open(path)
		if err != nil {
			return errors.Unwrap(err) // the caller names the file
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return errors.New("it is a folder: name the logs in it, as in FOLDER/*access*")
		}
		raw = file
	}
	content, err := openContent(raw)
	if err != nil {
		return err
	}
	sp := splitter{Source: s, name: name, content: content, trial: &trial{encoder: s.options.Parser.NewEncoder()}}
	return sp.run(ctx)
}

func (sp *splitter) run(ctx context.Context) error {
	utf8, _ := lines.LookupCharset("utf-8") // it is known
	readErr := sp.content.advance()
	if err := checkMark(sp.content.block); err != nil {
		return err
	}
	if err := sp.reader.Reset(sp.content, lines.Position{}, utf8, int(sp.options.MaxLine)); err != nil {
		return err
	}
	for ; readErr == nil; readErr = sp.content.advance() {
		if err := sp.send(ctx, sp.nextChunk(false)); err != nil {
			return err
		}
	}
	// After damage, an unfinished line is a fragment. It must not become an event beside the whole one of a later run.
	ended := errors.Is(readErr, io.EOF)
	if err := sp.send(ctx, sp.nextChunk(ended)); err != nil {
		return err
	}
	if !ended {
		return fmt.Errorf("read only up to line %d: %w", sp.number, explainDamage(readErr))
	}
	return sp.trial.verdict()
}

// nextChunk takes the lines that the content read so far completes.
func (sp *splitter) nextChunk(atEnd bool) *chunk {
	c := sp.spare.Get().(*chunk)
	c.reset(sp.name)
	c.rawBytes = sp.content.takeRawBytes()
	for {
		found, err := sp.reader.Next(sp.content.end())
		if err != nil { // the content is in memory, so this is its end
			break
		}
		sp.add(c, found)
	}
	if atEnd {
		if found, ok := sp.reader.Flush(); ok {
			sp.add(c, found)
		}
	}
	return c
}

func (sp *splitter) add(c *chunk, found lines.Line) {
	if sp.number++; beacon.IsBlank(found.Text) && !found.Cut {
		return
	}
	l := line{start: len(c.text), number: sp.number, place: sp.place, tooLong: found.Cut}
	if !found.Cut {
		c.text = append(c.text, found.Text...)
	}
	l.end = len(c.text)
	c.lines = append(c.lines, l)
	sp.place.Advance(found.Text)
}

func (sp *splitter) send(ctx context.Context, c *chunk) error {
	ready := []*chunk{c}
	if sp.trial != nil {
		passed, err := sp.trial.offer(c)
		if !passed {
			return errors.Join(err, ctx.Err())
		}
		ready, sp.trial = sp.trial.held, nil
	}
	for _, c := range ready {
		for _, queue := range [...]chan *chunk{sp.unparsed, sp.inOrder} {
			select {
			case queue <- c:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}
