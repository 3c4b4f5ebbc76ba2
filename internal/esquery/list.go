package esquery

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/internal/query"
)

// A page is fetched in parts, since nothing tells the size of events beforehand. The first is small.
const (
	firstPart   = 201
	largestPart = 2000
)

// Events lists events, newest first. The cursor is the time and id of the last event shown.
func (b *Backend) Events(ctx context.Context, listing query.Listing) (page query.Page, err error) {
	after, err := parseCursor(listing.Cursor)
	if err != nil {
		return page, err
	}
	err = b.inquire(ctx, listing.Selection, nil, func(q *inquiry) (err error) {
		page, err = q.list(ctx, listing, after)
		return err
	})
	return page, err
}

func (q *inquiry) list(ctx context.Context, listing query.Listing, after []any) (page query.Page, err error) {
	body := object{"query": q.selected, "track_total_hits": listing.Count, "sort": []object{{event.TimeField: "desc"}, {q.id.name: "desc"}}}
	size, largestEvent := 0, 1
	for part := firstPart; ; part = min(max(query.MaxPageBytes/largestEvent, 2), largestPart) {
		// One event beyond the limit tells whether there are more.
		part = min(part, listing.Limit-len(page.Events)+1)
		if body["size"] = part; after != nil {
			body["search_after"] = after
		}
		reply, err := q.search(ctx, q.indices, body)
		if err != nil {
			return query.Page{}, err
		}
		page.Total, body["track_total_hits"] = max(page.Total, reply.Hits.Total.Value), false
		for _, found := range reply.Hits.Hits {
			if len(page.Events) == listing.Limit || size >= query.MaxPageBytes {
				if len(page.Events) > 0 {
					page.Next = fmt.Sprintf("%d.%s", after...)
				}
				return page, nil
			}
			restored, restoreErr := esdoc.Restore(found.Source)
			if after, err = positionOf(found); err != nil || restoreErr != nil {
				return query.Page{}, errors.Join(err, restoreErr)
			}
			page.Events, size, largestEvent = append(page.Events, restored), size+len(restored), max(largestEvent, len(found.Source))
		}
		if len(reply.Hits.Hits) < part {
			return page, nil
		}
	}
}

func positionOf(found hit) ([]any, error) {
	if len(found.Sort) == 2 {
		if time, ok := found.Sort[0].(float64); ok {
			return []any{int64(time), found.Sort[1]}, nil
		}
	}
	return nil, fmt.Errorf("an event is sorted by %v, which is no time and id", found.Sort)
}

func parseCursor(cursor string) ([]any, error) {
	if cursor == "" {
		return nil, nil
	}
	digits, id, _ := strings.Cut(cursor, ".")
	time, err := strconv.ParseUint(digits, 10, 48)
	if err != nil || id == "" {
		return nil, query.BadCursor(cursor)
	}
	return []any{time, id}, nil
}
