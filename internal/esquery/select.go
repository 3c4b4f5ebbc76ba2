package esquery

import (
	"context"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

// maxSearchClauses is well below the 1,024 clauses that a node allows a query.
const maxSearchClauses = 400

// fieldsOf returns the fields that a selection reads.
func fieldsOf(s query.Selection) []string {
	fields := []string{event.TypeField, query.URLField, query.HitField, query.TagsField, query.DeviceField}
	for _, filter := range s.Filters {
		fields = append(fields, filter.Field)
	}
	if len(s.Search) > 0 {
		fields = append(fields, everyField)
	}
	return fields
}

// choose sets the query for the selected events.
func (q *inquiry) choose(ctx context.Context, s query.Selection) error {
	conditions := []object{
		within(event.TimeField, object{"gte": milliseconds(s.From), "lt": milliseconds(s.To), "format": timeFormat}),
		exists(q.id.name), q.inScope(s.Scope),
	}
	if !s.Bots {
		conditions = append(conditions, not(q.is(query.DeviceField, query.BotDevice)))
	}
	for _, filter := range s.Filters {
		conditions = append(conditions, q.passes(filter))
	}
	q.selected = all(conditions...)
	for _, word := range s.Search {
		mentions, err := q.mentions(ctx, word, maxSearchClauses/len(s.Search))
		if err != nil {
			return err
		}
		conditions = append(conditions, mentions)
	}
	q.selected = all(conditions...)
	return nil
}

func (q *inquiry) inScope(scope query.Scope) object {
	if scope == query.Everything {
		return nil
	}
	hit := q.has(query.HitField)
	if scope.Hit() != "" {
		hit = q.is(query.HitField, scope.Hit())
	}
	return all(hit, q.is(event.TypeField, query.BeaconType), not(q.is(query.TagsField, query.PrefetchTag)),
		q.matching(query.URLField, ".*"+literal(query.BeaconURLSuffix)))
}

func (q *inquiry) has(field string) object { return anywhere(q.places(field), place.present) }

func (q *inquiry) matching(field, expression string) object {
	return anywhere(q.places(field), func(p place) object { return p.matching(expression) })
}

// is takes an empty value for a missing field.
func (q *inquiry) is(field string, values ...string) object {
	equal := anywhere(q.places(field), func(p place) object { return p.equal(values) })
	if slices.Contains(values, "") {
		return anyOf(equal, not(q.has(field)))
	}
	return equal
}

func (q *inquiry) passes(filter query.Filter) object {
	if filter.Operator == query.Contains {
		return anywhere(q.places(filter.Field), func(p place) object { return p.holding(filter.Values[0]) })
	}
	alternatives := []object{q.is(filter.Field, filter.Values...)}
	for _, value := range filter.Values {
		alternatives = append(alternatives, q.gathered(filter.Field, value))
	}
	if filter.Operator == query.IsNot {
		return not(anyOf(alternatives...))
	}
	return anyOf(alternatives...)
}

// rulesOf returns the rules that rename a field's values.
func (q *inquiry) rulesOf(field string) query.PageRules {
	if field == query.PageField {
		return q.pages
	}
	return nil
}

// gathered returns the condition for the pages that get a rule's name, or nil if it is no such name.
func (q *inquiry) gathered(field, name string) object {
	rules := q.rulesOf(field)
	at := slices.IndexFunc(rules, func(rule query.PageRule) bool { return rule.String() == name })
	if at < 0 {
		return nil
	}
	return all(q.fits(rules[at:at+1]), not(q.fits(rules[:at])))
}

func (q *inquiry) fits(rules query.PageRules) object {
	conditions := make([]object, len(rules))
	for i, rule := range rules {
		conditions[i] = q.matching(query.PageField, rule.Regexp())
	}
	return anyOf(conditions...)
}

// mentions returns the condition that some value holds a word. It takes a clause for each
// field, so if there are more than room, it first finds the fields that hold the word at all.
func (q *inquiry) mentions(ctx context.Context, word string, room int) (object, error) {
	var clauses []object
	for _, p := range q.searchable() {
		if clause := p.holding(word); clause != nil {
			clauses = append(clauses, clause)
		}
	}
	for _, p := range q.overflow("") {
		clauses = append(clauses, p.matching("[^=]*="+holding(word)))
	}
	if len(clauses) <= room {
		return anyOf(clauses...), nil
	}
	var found []object
	var questions []question
	for part := range slices.Chunk(clauses, maxRows) {
		questions = append(questions, question{indices: q.indices, rows: len(part), aggregation: eachOf(part), answer: func(a bucket) {
			for i, b := range a.Buckets {
				if b.Count > 0 {
					found = append(found, part[i])
				}
			}
		}})
	}
	err := q.ask(ctx, questions...)
	return anyOf(found...), err
}
