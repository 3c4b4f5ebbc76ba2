package filter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
)

// kv makes a field of each name=value pair in the source field.
type kv struct {
	source, prefix, separators string
	remove                     []string
	syntax                     pairSyntax
}

type pairSyntax int

const (
	textPairs pairSyntax = iota
	queryPairs
	cookiePairs
)

func (f *kv) Set(name string, values []string) (err error) {
	switch name {
	case "source":
		f.source, err = one(name, values)
	case "prefix":
		f.prefix, err = one(name, values)
	case "field_split":
		f.separators, err = one(name, values)
	case "remove_field":
		var fields []string
		fields, err = fieldList(name, values)
		f.remove = append(f.remove, fields...)
	default:
		err = unknownSetting(name, "source", "prefix", "field_split", "remove_field")
	}
	return err
}

// Complete chooses the syntax. Whatever is named like cookies is read as cookies, so that no setting avoids their masking.
func (f *kv) Complete() error {
	switch {
	case strings.ContainsFunc(f.separators, func(r rune) bool { return r >= utf8.RuneSelf || r == '=' }):
		return fmt.Errorf("field_split is %q: use ASCII characters other than =", f.separators)
	case strings.Contains(strings.ToLower(f.source+" "+f.prefix), "cookie"):
		if f.syntax = cookiePairs; strings.Trim(f.separators, "; ") != "" {
			return errors.New(`cookies are split at semicolons only, so that each is masked whole: set field_split "; "`)
		}
	case f.source == "args" || strings.Contains(f.separators, "&"):
		f.syntax = queryPairs
	default:
		f.separators = cmp.Or(f.separators, " ")
	}
	return changeable(f.source)
}

func (f *kv) apply(r *record) error { return f.split(r, true) }

// split masks the secrets in the source field itself, and with expand also adds its pairs.
func (f *kv) split(r *record, expand bool) error {
	if f.source == "args" {
		r.maskReferer()
	}
	at := r.find(f.source)
	if at < 0 {
		return nil
	}
	source, added := r.fields[at].Value, len(r.fields)
	r.values = r.values[:0]
	for item := range source.Items() {
		if item.IsObject() || item.IsList() {
			return fmt.Errorf("kv: %s holds an object or nested list, and no text", f.source)
		}
		text := r.textOf(item)
		pairs, err := f.read(r.pairs, text)
		if err != nil {
			return fmt.Errorf("kv: %s has %w", f.source, err)
		}
		if !bytes.Equal(pairs.Masked, text) {
			item, r.changed = r.quoted(pairs.Masked), true
		}
		r.values = append(r.values, item)
		if expand {
			for name, value := range pairs.All() {
				r.addText(f.prefix, name, value)
			}
		}
	}
	r.fields[at].Value = r.shaped(source, r.values)
	if expand {
		r.removeBefore(added, f.remove)
	}
	return nil
}

// maskReferer is for access lines, whose Referer often repeats the secrets of the query.
func (r *record) maskReferer() {
	if at := r.find("referer"); at >= 0 && r.fields[at].Value.IsString() {
		if url, masked := r.pairs.MaskURL(r.textOf(r.fields[at].Value)); masked {
			r.fields[at].Value, r.changed = r.quoted(url), true
		}
	}
}

func (f *kv) read(encoder *beacon.Encoder, text []byte) (beacon.Pairs, error) {
	switch f.syntax {
	case cookiePairs:
		return encoder.SplitCookies(text), nil
	case queryPairs:
		return encoder.SplitQuery(text, f.separators)
	default:
		return encoder.SplitText(text, f.separators)
	}
}

// shaped returns the items as a list if the original was one, and else the one item.
func (r *record) shaped(original event.Value, items []event.Value) event.Value {
	if !original.IsList() {
		return items[0]
	}
	list := r.beginList()
	for _, item := range items {
		list = append(append(list, item...), ',')
	}
	return r.endList(list)
}
