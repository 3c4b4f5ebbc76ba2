package curate

import (
	"context"
	"log/slog"
	"time"

	"github.com/alogd/alogd/internal/esclient"
)

// retryAfter keeps a long interval from being lost to a cluster that was only starting up.
const retryAfter = 5 * time.Minute

// RunEvery runs the policy at once and then after each interval, until ctx ends. A failed run is logged and tried again.
func (p *Policy) RunEvery(ctx context.Context, client *esclient.Client, interval time.Duration, log *slog.Logger) {
	for {
		wait := interval
		err := p.Run(ctx, client, false, func(step Step) { log.Info("curated an index", "step", step.String()) })
		if err != nil && ctx.Err() == nil {
			wait = min(interval, retryAfter)
			log.Warn("curation failed", "error", err, "retry_in", wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
