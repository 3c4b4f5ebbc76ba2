//go:build !cgo

package store

import (
	"context"
	"errors"

	"github.com/alogd/alogd/internal/query"
)

// Expire is never reached in a build without cgo, where New makes no Store.
func Expire(s *Store, _ Retention) *Store { return s }

// Oldest is never reached either.
func (*Store) Oldest(context.Context, query.History) (query.Page, error) {
	return query.Page{}, errors.ErrUnsupported
}
