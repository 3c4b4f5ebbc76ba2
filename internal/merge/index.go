package merge

import (
	"cmp"
	"slices"
)

// index holds the transactions that one rule may serve next. It files each under a value that the
// rule requires, so a text is tried only on those whose value it holds, however many are open.
type index struct {
	rule *rule
	// waiting lists each key's transactions, oldest first. Those with no usable value are under "".
	waiting map[string][]*transaction
	// initials and sizes count the keys by first byte and by length, to spare most look-ups.
	initials [256]int32
	sizes    []sizeCount
	// wholeWords is set when a key counts only where it neither begins nor ends inside a word.
	wholeWords bool
	// oneValue is set when the key is all that the rule knows of a transaction.
	oneValue bool
}

type sizeCount struct{ size, keys int }

func newIndex(r *rule) *index {
	return &index{
		rule:       r,
		waiting:    map[string][]*transaction{},
		wholeWords: !slices.ContainsFunc(r.references, func(s span) bool { return s.joinedLeft || s.joinedRight }),
		oneValue:   !slices.ContainsFunc(r.references, func(s span) bool { return s.name != r.references[0].name }),
	}
}

// add files a transaction under its least shared value, and returns that key.
func (x *index) add(t *transaction) (key string) {
	for _, name := range x.rule.required {
		value := x.rule.value(t.values, name)
		if value != "" && (key == "" || len(x.waiting[value]) < len(x.waiting[key])) {
			key = value
		}
	}
	list := x.waiting[key]
	if len(list) == 0 {
		x.count(key, 1)
	}
	at, _ := slices.BinarySearchFunc(list, t, byAge)
	x.waiting[key] = slices.Insert(list, at, t)
	return key
}

func (x *index) remove(t *transaction, key string) {
	switch list := x.waiting[key]; {
	case len(list) == 1:
		delete(x.waiting, key)
		x.count(key, -1)
	case list[0] == t:
		list[0], x.waiting[key] = nil, list[1:]
	default:
		at, _ := slices.BinarySearchFunc(list, t, byAge)
		x.waiting[key] = slices.Delete(list, at, at+1)
	}
}

func byAge(a, b *transaction) int { return cmp.Compare(a.serial, b.serial) }

func (x *index) count(key string, change int) {
	if key == "" {
		return
	}
	x.initials[key[0]] += int32(change)
	at, found := slices.BinarySearchFunc(x.sizes, len(key), func(c sizeCount, size int) int { return c.size - size })
	if !found {
		x.sizes = slices.Insert(x.sizes, at, sizeCount{size: len(key)})
	}
	if x.sizes[at].keys += change; x.sizes[at].keys == 0 {
		x.sizes = slices.Delete(x.sizes, at, at+1)
	}
}

// claim is the newest transaction found so far that takes a text.
type claim struct {
	transaction *transaction
	rule        *rule
	captures    []string
}

// search improves on best with any newer transaction for which the rule matches text.
// The visit number keeps a value that occurs many times from being tried each time.
func (x *index) search(text []byte, best *claim, visit uint64) {
	if list := x.waiting[""]; list != nil {
		x.try(list, len(x.rule.references) == 0, text, best, visit)
	}
	if len(x.sizes) == 0 {
		return
	}
	for start, c := range text {
		if x.initials[c] == 0 || x.wholeWords && insideWord(text, start) {
			continue
		}
		for _, size := range x.sizes {
			end := start + size.size
			if end > len(text) {
				break
			}
			if x.wholeWords && insideWord(text, end) {
				continue
			}
			if list := x.waiting[string(text[start:end])]; list != nil {
				x.try(list, x.oneValue, text, best, visit)
			}
		}
	}
}

// try tries a list from its newest. If its members are alike to the rule, the newest answers for all.
func (x *index) try(list []*transaction, alike bool, text []byte, best *claim, visit uint64) {
	for _, t := range slices.Backward(list) {
		if t.visit == visit || best.transaction != nil && t.serial <= best.transaction.serial {
			return
		}
		t.visit = visit
		if captures, ok := x.rule.match(text, t.values); ok {
			*best = claim{t, x.rule, captures}
			return
		}
		if alike {
			return
		}
	}
}
