package pipeline

import (
	"encoding/base64"
	"math"
	"time"
	"unicode/utf8"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source"
)

// A dead letter is itself an event, kept in a spool of its own, that wraps what failed.
const (
	letterType  = "dead_letter"
	reasonField = "reason"
	whereField  = "where"
	eventField  = "event"
)

func beginLetter(b *event.Builder, reason error) {
	b.Begin(event.RandomID(time.Now()), letterType)
	b.AddString(reasonField, reason.Error())
}

func appendRefusedLetters(letters, batch event.Batch, refused []sink.Failure) event.Batch {
	var b event.Builder
	for _, failure := range refused {
		letters = append(letters, wrap(&b, batch[failure.Position], failure.Err))
	}
	return letters
}

// wrap makes the letter of an event that can be replayed.
func wrap(b *event.Builder, original event.Event, reason error) event.Event {
	b.MaxDepth = math.MaxInt
	beginLetter(b, reason)
	_ = b.AddJSON(eventField, original.JSON) // an event is valid JSON
	letter := b.Finish()
	letter.Tag, letter.Label = original.Tag, original.Label
	return letter
}

func unreadableLetters(records []source.Unreadable) event.Batch {
	var b event.Builder
	var letters event.Batch
	for _, record := range records {
		beginLetter(&b, record.Err)
		b.AddString(whereField, record.Where)
		if !utf8.Valid(record.Text) {
			b.AddString("base64", base64.StdEncoding.EncodeToString(record.Text))
		} else if record.Text != nil {
			b.Add("text", record.Text)
		}
		letters = append(letters, b.Finish())
	}
	return letters
}

// unwrap turns the letters that wrap made back into their events.
func unwrap(letters event.Batch) {
	for i := range letters {
		letters[i].JSON = letters[i].Get(eventField)
	}
}
