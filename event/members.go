package event

import "bytes"

// Key is a field's name, prepared once for use in many events.
type Key struct {
	text string // ,"name":
	hash uint64
}

// NewKey prepares a name.
func NewKey(name string) Key {
	text := appendKey(nil, "", unreserved(bytesOf(name)))
	return Key{string(text), hashKey(text)}
}

// hashName also reports whether the name needs no escaping. Names are short, so one plain loop for both is fastest.
func hashName(name []byte) (hash uint64, plain bool) {
	plain = true
	for _, c := range name {
		if hash = hash*257 + uint64(c); c-' ' >= 0x80-' ' || c == '"' || c == '\\' {
			plain = false
		}
	}
	hash *= 0x9e3779b97f4a7c15 // spreads it over all bits
	return hash ^ hash>>32, plain
}

// hashKey hashes the name in what appendKey wrote.
func hashKey(key []byte) uint64 {
	hash, _ := hashName(key[len(`,"`) : len(key)-len(`":`)])
	return hash
}

func appendKey(dst []byte, prefix string, name []byte) []byte {
	dst = append(dst, ',', '"')
	if prefix != "" {
		dst = AppendEscaped(dst, bytesOf(prefix))
	}
	return append(AppendEscaped(dst, name), '"', ':')
}

// nameSet notices that a name may have come twice. It errs only towards yes, so senders gain nothing by
// choosing names that collide.
type nameSet struct {
	marks     [512]uint16 // open addressing
	count     int
	mayRepeat bool
}

func (s *nameSet) add(hash uint64) {
	if s.count++; s.count > len(s.marks)/2 {
		s.mayRepeat = true
		return
	}
	mark := uint16(hash>>48) | 1
	for ; ; hash++ {
		switch slot := &s.marks[hash%uint64(len(s.marks))]; *slot {
		case 0:
			*slot = mark
			return
		case mark:
			s.mayRepeat = true
			return
		}
	}
}

// mergeRepeats rewrites the object being finished with the values of each repeated name as one flat list.
func (b *Builder) mergeRepeats() {
	fields, _ := AppendFields(nil, b.buf[b.start:]) // the builder wrote it
	// next chains the fields of one name. The chain ends with 0.
	next, isRepeat := make([]int, len(fields)), make([]bool, len(fields))
	last := make(map[string]int, len(fields))
	for i, field := range fields {
		if previous, seen := last[string(field.Name)]; seen {
			next[previous], isRepeat[i] = i, true
		}
		last[string(field.Name)] = i
	}
	merged := b.scratch[:0]
	for i, field := range fields {
		if isRepeat[i] {
			continue
		}
		if merged = appendKey(merged, "", field.Name); next[i] == 0 {
			merged = append(merged, field.Value...)
			continue
		}
		merged = append(merged, '[')
		for at, more := i, true; more; at, more = next[at], next[at] != 0 {
			for item := range fields[at].Value.Items() {
				merged = append(append(merged, item...), ',')
			}
		}
		merged = append(bytes.TrimSuffix(merged, []byte(",")), ']')
	}
	b.buf, b.scratch = append(append(b.buf[:b.start+1], merged[1:]...), '}'), merged
}
