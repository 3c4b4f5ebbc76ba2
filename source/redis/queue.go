package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/redisconn"
	"github.com/alogd/alogd/source"
)

// queue is the list and the batches in flight from it. Each batch is a list of its own, and a sorted set holds
// the time at which each one's lease ends, by Redis's clock. A batch keeps its name and its order whoever takes
// it over, which gives elements without an id a lasting identity.
//
// At maxmemory Redis refuses RPUSH and ZADD in a script unless the script has written already. So each script
// that needs them opens with a write that changes nothing: the consumers are what frees the memory.
type queue struct {
	client      *redisconn.Client
	leases      string
	batchPrefix string
	lease       time.Duration

	takeScript, renewScript, finishScript, lengthScript *redis.Script
}

func newQueue(client *redisconn.Client, lease time.Duration) *queue {
	// The key in front lets one ACL pattern cover everything. The key in braces selects the list's cluster slot.
	prefix := client.Key + ":{" + client.Key + "}:v1:"
	return &queue{
		client: client, leases: prefix + "leases", batchPrefix: prefix + "batch:", lease: lease,
		takeScript: redis.NewScript(takeLua), renewScript: redis.NewScript(renewLua),
		finishScript: redis.NewScript(finishLua), lengthScript: redis.NewScript(lengthLua),
	}
}

const nowLua = `
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
`

// Scripts do not roll back, so takeLua records the lease, then copies, and only then trims.
// It moves few elements a step, which bounds both the overshoot in bytes and the arguments to unpack.
const takeLua = nowLua + `
local list, leases = KEYS[1], KEYS[2]
local prefix, name, lease, count, room = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
redis.call('LTRIM', list, 0, -1)

local abandoned = redis.call('ZRANGEBYSCORE', leases, '-inf', now, 'LIMIT', 0, 1)[1]
if abandoned then
  redis.call('ZADD', leases, now + lease, abandoned)
  local reply = redis.call('LRANGE', prefix .. abandoned, 0, -1)
  reply[#reply + 1] = abandoned
  return reply
end

count = math.min(count, redis.call('LLEN', list))
if count == 0 then return false end
redis.call('ZADD', leases, now + lease, name)
local reply, taken = {}, 0
while taken < count and room > 0 do
  local step, used = redis.call('LRANGE', list, taken, math.min(taken + 64, count) - 1), 0
  while used < #step and room > 0 do
    used = used + 1
    reply[taken + used] = step[used]
    room = room - #step[used]
  end
  redis.call('RPUSH', prefix .. name, unpack(step, 1, used))
  taken = taken + used
end
redis.call('LTRIM', list, taken, -1)
reply[taken + 1] = name
return reply
`

// take leases an abandoned batch, or else makes one from the head of the list. It returns no batch if both are lacking.
func (q *queue) take(ctx context.Context, want source.Want) (*leased, error) {
	reply, err := q.takeScript.Run(ctx, q.client, []string{q.client.Key, q.leases},
		q.batchPrefix, event.RandomID(time.Now()).String(), q.lease.Milliseconds(), max(want.Events, 1), max(want.Bytes, 1),
	).StringSlice()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	name, elements := reply[len(reply)-1], reply[:len(reply)-1]
	id, ok := event.ParseID([]byte(name))
	if !ok {
		return nil, fmt.Errorf("%s holds %.64q, which alogd did not write: remove it with ZREM", q.leases, name)
	}
	return &leased{name: id, elements: elements}, nil
}

// leased is a batch in flight. Its name holds the time at which it first left the list.
type leased struct {
	name     event.ID
	elements []string
}

const renewLua = nowLua + `
redis.call('ZREM', KEYS[1], '')
for i = 2, #ARGV do redis.call('ZADD', KEYS[1], 'XX', now + ARGV[1], ARGV[i]) end
return 0
`

// renew makes the leases of the batches that are still in flight end after the given time.
func (q *queue) renew(ctx context.Context, names []event.ID, after time.Duration) error {
	if len(names) == 0 {
		return nil
	}
	args := []any{after.Milliseconds()}
	for _, name := range names {
		args = append(args, name.String())
	}
	return q.renewScript.Run(ctx, q.client, []string{q.leases}, args...).Err()
}

const finishLua = `
redis.call('DEL', KEYS[2])
return redis.call('ZREM', KEYS[1], ARGV[1])
`

// finish deletes a delivered batch. That is right even if another consumer has taken it over meanwhile.
func (q *queue) finish(ctx context.Context, name event.ID) error {
	return q.finishScript.Run(ctx, q.client, []string{q.leases, q.batchPrefix + name.String()}, name.String()).Err()
}

const lengthLua = `
local length = redis.call('LLEN', KEYS[1])
for _, name in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', '+inf')) do
  length = length + redis.call('LLEN', ARGV[1] .. name)
end
return length
`

// length counts the elements that are waiting or in flight.
func (q *queue) length(ctx context.Context) (int64, error) {
	return q.lengthScript.Run(ctx, q.client, []string{q.client.Key, q.leases}, q.batchPrefix).Int64()
}
