package redisconn

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Check succeeds if the list can be reached and Redis will not evict it.
func (c *Client) Check(ctx context.Context) error {
	err := c.LLen(ctx, c.Key).Err()
	if err == nil {
		c.inspected.Store(true)
		err = c.inspect(ctx)
	}
	return c.Explain("check", err)
}

// WarnOnce logs the server's settings that can lose events. Call it after a command has succeeded.
func (c *Client) WarnOnce(ctx context.Context) {
	if c.inspected.Swap(true) {
		return
	}
	if err := c.inspect(ctx); err != nil {
		c.log.Warn(c.Explain("check", err).Error())
	}
}

// inspect fails if Redis may evict, and only warns of weak persistence, which is how Redis comes.
// It reads INFO, because hosted services turn CONFIG off.
func (c *Client) inspect(ctx context.Context) error {
	log := c.log.With("redis", c.Options().Addr)
	info := c.InfoMap(ctx)
	if IsForbidden(info.Err()) {
		log.Warn("cannot tell whether Redis may lose events: allow INFO, or check maxmemory-policy and appendonly yourself", "error", info.Err())
		return nil
	}
	if info.Err() != nil {
		return info.Err()
	}
	if info.Item("Persistence", "aof_enabled") == "0" {
		log.Warn("a crash of Redis loses the events queued since its last snapshot: set appendonly yes")
	}
	// The volatile policies take only keys that expire, and ours never do.
	if policy := info.Item("Memory", "maxmemory_policy"); strings.HasPrefix(policy, "allkeys") && info.Item("Memory", "maxmemory") != "0" {
		return fmt.Errorf("maxmemory-policy %s lets Redis evict the whole list when it is full: set maxmemory-policy noeviction", policy)
	}
	return nil
}

// IsForbidden reports whether an ACL, a renamed command or a proxy keeps a command from ever running.
func IsForbidden(err error) bool {
	return err != nil && (redis.IsPermissionError(err) || strings.HasPrefix(err.Error(), "ERR "))
}
