package route

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// line is a line of a routes file that is more than a comment.
type line struct {
	place
	// directive is set for a line in angle brackets, which its words leave out.
	directive bool
	name      string
	values    []string
}

func (l line) closes(opening line) bool { return l.directive && l.name == "/"+opening.name }

// String shows a directive.
func (l line) String() string {
	return "<" + strings.Join(append([]string{l.name}, l.values...), " ") + ">"
}

func splitLines(file string, content []byte) (lines []line, err error) {
	// Bytes that are not UTF-8 become U+FFFD here, so that they are harmless in comments.
	if content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	at := place{file: file}
	for text := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))) {
		at.line++
		text = strings.TrimSpace(text)
		var words []string
		directive := strings.HasPrefix(text, "<")
		switch {
		case directive:
			words, err = directiveWords(text[1:])
		default:
			words, err = settingWords(text)
		}
		if strings.ContainsRune(strings.Join(words, " "), utf8.RuneError) {
			err = errors.New("the line is not UTF-8: save the file in that encoding")
		}
		if err != nil {
			return nil, at.errorf("%w", err)
		}
		if len(words) > 0 {
			lines = append(lines, line{at, directive, keyword(words[0]), words[1:]})
		}
	}
	return lines, nil
}

// keyword puts a line's first word in lower case, unless it is a label.
func keyword(word string) string {
	if lower := strings.ToLower(word); !strings.Contains(word, "@") || lower == "@type" || lower == "@include" {
		return lower
	}
	return word
}

// directiveWords reads what follows "<". Patterns take no quotes.
func directiveWords(text string) ([]string, error) {
	if end := strings.Index(text, ">#"); end >= 0 {
		text = text[:end+1]
	}
	words := strings.Fields(text)
	for i, word := range words {
		if word[0] == '#' {
			words = words[:i]
			break
		}
	}
	inside, closed := strings.CutSuffix(strings.Join(words, " "), ">")
	if words = strings.Fields(inside); !closed || len(words) == 0 || strings.Contains(inside, "</") || strings.Contains(inside, "> ") {
		return nil, errors.New("a directive stands alone on its line, between < and >")
	}
	return words, nil
}

// settingWords splits at white space, up to a word that begins with #.
func settingWords(text string) (words []string, err error) {
	for text != "" && text[0] != '#' {
		word := text
		if text[0] == '"' || text[0] == '\'' {
			if word, text, err = cutQuoted(text); err != nil {
				return nil, err
			}
		} else if end := strings.IndexAny(text, " \t"); end >= 0 {
			word, text = text[:end], text[end:]
		} else {
			text = ""
		}
		words, text = append(words, word), strings.TrimLeft(text, " \t")
	}
	return words, nil
}

// cutQuoted takes single quotes as they stand. In double quotes it reads \" \\ \t and \n,
// and keeps any other backslash, so that a regular expression needs no doubling.
func cutQuoted(text string) (word, rest string, err error) {
	var unquoted strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return unquoted.String(), text[i+1:], nil
		}
		if c == '\\' && text[0] == '"' && i+1 < len(text) {
			if escape := strings.IndexByte(`"\tn`, text[i+1]); escape >= 0 {
				c = "\"\\\t\n"[escape]
				i++
			}
		}
		unquoted.WriteByte(c)
	}
	return "", "", errors.New("a quote is not closed")
}
