package control

import (
	"context"
	"fmt"

	"github.com/alogd/alogd/internal/query"
)

// Events implements query.Backend, while the guest holds the store.
func (g *GuestStore) Events(ctx context.Context, listing query.Listing) (query.Page, error) {
	return askHeld(ctx, g, func(backend query.Backend) (query.Page, error) { return backend.Events(ctx, listing) })
}

// Aggregate implements query.Backend, while the guest holds the store.
func (g *GuestStore) Aggregate(ctx context.Context, selection query.Selection, groupings ...query.Grouping) ([]query.Result, error) {
	return askHeld(ctx, g, func(backend query.Backend) ([]query.Result, error) {
		return backend.Aggregate(ctx, selection, groupings...)
	})
}

func askHeld[Answer any](ctx context.Context, g *GuestStore, ask func(query.Backend) (Answer, error)) (none Answer, err error) {
	if err := g.Hold(ctx); err != nil {
		return none, err
	}
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.held != nil {
		if backend, ok := g.held.store.(query.Backend); ok {
			return ask(backend)
		}
	}
	return none, fmt.Errorf("another alogd holds the store in %s: use that one's dashboard", g.path)
}
