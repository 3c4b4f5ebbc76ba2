package route

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/alogd/alogd/event"
)

func TestEverySpellingOfLabelsGivesTheSameRoutes(t *testing.T) {
	for spelling, text := range map[string]string{
		"colon": `
			# the default label
			<match **>¶ to root ¶</match>
			@foo:
			  <match **>¶ to foo ¶</match>
			@bar:
			  <match **>¶ to bar ¶</match>
			@mylabel:
			  include mylabel.conf
			@archive:
			  include archive.conf`,
		"brackets": `
			<match **>¶ to root ¶</match>
			<@foo>¶ <match **>¶ to foo ¶</match> ¶</@foo>
			<@bar>¶ <match **>¶ to bar ¶</match> ¶</@bar>
			<@mylabel>¶ include mylabel.conf ¶</@mylabel>
			<@archive>¶ include archive.conf ¶</@archive>`,
		"Fluentd v1": `
			<label @foo>¶ <match **>¶ to foo ¶</match> ¶</label>
			<label @bar>¶ <match>¶ to bar ¶</match> ¶</label>
			<label @mylabel>¶ @include mylabel.conf ¶</label>
			<label @archive>¶ @include archive.conf ¶</label>
			<match **>¶ to root ¶</match>`,
		"tag suffix": `
			<match **>¶ to root ¶</match>
			<match **@foo>¶ to foo ¶</match>
			<match **@bar>¶ to bar ¶</match>
			<match **@mylabel>¶ to mine ¶</match>
			<match **@archive>¶ to cold ¶</match>`,
	} {
		table := mustLoad(t, text, "mylabel.conf", "<match **>¶to mine¶</match>", "archive.conf", "<match **>¶to cold¶</match>")
		assert.Empty(t, table.Warnings, spelling)
		for label, want := range map[string]string{
			"": "root", "@ROOT": "root", "@foo": "foo", "@bar": "bar", "@mylabel": "mine", "@archive": "cold",
			"@fo": "unmatched", "@food": "unmatched", "@FOO": "unmatched", "@*": "unmatched",
		} {
			assert.Equal(t, want, fateOf(table, "a.b", label), "%s: the label %s", spelling, label)
			assert.Equal(t, want, fateOf(table, "a.b"+label, ""), "%s: the suffix %s", spelling, label)
		}
	}
}

func TestALabelInTheTagIsMatchedOnlyByName(t *testing.T) {
	const top = "<match system.**>¶to top¶</match>¶"
	assert.Equal(t, "top", fateOf(mustLoad(t, top), "system.error", ""))
	assert.Equal(t, "unmatched", fateOf(mustLoad(t, top), "system.error@count_1h", ""))

	for _, text := range []string{"<match system.**@count_1h>¶to counts¶</match>", "@count_1h:¶<match system.**>¶to counts¶</match>"} {
		table := mustLoad(t, top+text)
		sent := newEvent(t, "system.error@count_1h", `{"n":1}`)
		result := newRouter(t, table).Route(new(event.Builder), sent)
		assert.Equal(t, "counts", fate(table, result.Outputs, result.Unmatched))
		assert.Equal(t, event.Event{JSON: sent.JSON, Tag: "system.error", Label: "@count_1h"}, result.Event, "the label is in neither the tag nor the fields")
		assert.Equal(t, "top", fateOf(table, "system.error", ""))
		assert.Equal(t, "unmatched", fateOf(table, "app.error@count_1h", ""), "a label does not fall through to the top")
	}
}

func TestWhereASectionEnds(t *testing.T) {
	table := mustLoad(t, `
		include colon.conf
		<match after.include>¶ to a ¶</match>
		@first:
		<@second>¶ <match **>¶ to second ¶</match> ¶</@second>
		<match after.brackets>¶ to b ¶</match>
		@first:
		<match **>¶ to first ¶</match>
		@ROOT:
		<match after.root>¶ to c ¶</match>`, "colon.conf", "@inner:¶<match **>¶to inner¶</match>")
	for tag, want := range map[string]string{"after.include": "a", "after.brackets": "b", "after.root": "c", "x@first": "first", "x@inner": "inner"} {
		assert.Equal(t, want, fateOf(table, tag, ""), tag)
	}
}
