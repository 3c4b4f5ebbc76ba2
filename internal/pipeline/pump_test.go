package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

var errScripted = errors.New("scripted failure")

// scriptedSource hands out the events numbered from 0 to total, then ends or falls silent.
type scriptedSource struct {
	total   int
	endless bool
	// onRead and onCommit, if set, may fail the call.
	onRead   func() error
	onCommit func(from, to int) error

	mu              sync.Mutex
	read, committed int
}

func (s *scriptedSource) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	if s.onRead != nil {
		if err := s.onRead(); err != nil {
			return source.Batch{}, err
		}
	}
	from, _ := s.positions()
	to := min(from+want.Events, s.total)
	if from == to && !s.endless {
		return source.Batch{}, io.EOF
	} else if from == to {
		ctx, cancel := context.WithTimeout(ctx, want.Wait)
		defer cancel()
		<-ctx.Done()
		return source.Batch{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read = to
	return source.Batch{Events: sinktest.Events(from, to-from), Commit: func(context.Context) error { return s.commit(from, to) }}, nil
}

func (s *scriptedSource) commit(from, to int) error {
	if s.onCommit != nil {
		if err := s.onCommit(from, to); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.committed = to
	return nil
}

func (s *scriptedSource) positions() (read, committed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read, s.committed
}

func (s *scriptedSource) Close() error { return nil }

// scriptedSink holds the number of every event that fate lets through. For a dead letter, that is the event's inside.
type scriptedSink struct {
	fate func(ctx context.Context, numbers []int) error

	mu   sync.Mutex
	held []int
}

func (s *scriptedSink) Write(ctx context.Context, batch event.Batch) (err error) {
	var numbers []int
	for _, e := range batch {
		if inside := e.Get(eventField); inside != nil {
			e.JSON = inside
		}
		number, _ := strconv.Atoi(string(e.Get("arg_n").Text(nil)))
		numbers = append(numbers, number)
	}
	if s.fate != nil {
		err = s.fate(ctx, numbers)
	}
	partial, isPartial := errors.AsType[*sink.BatchError](err)
	if err != nil && !isPartial {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, number := range numbers {
		if !isPartial || !slices.ContainsFunc(slices.Concat(partial.Retry, partial.Refused), func(f sink.Failure) bool { return f.Position == i }) {
			s.held = append(s.held, number)
		}
	}
	return err
}

func (s *scriptedSink) numbers() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.held))
}

func (s *scriptedSink) Close() error { return nil }

func scriptedRange(count int) (numbers []int) {
	for number := range count {
		numbers = append(numbers, number)
	}
	return numbers
}

// scriptedPump moves batches of ten. Its wait returns what run did.
func scriptedPump(ctx context.Context, from *scriptedSource, to, dead *scriptedSink, workers int) (wait func() error) {
	log := slog.New(slog.DiscardHandler)
	p := pump{
		from: from, to: to, refused: dead, reading: &health{log: log}, writing: &health{log: log},
		batching: sink.Batching{Workers: workers, Events: 10, Bytes: 1 << 20, Linger: time.Second},
	}
	result := make(chan error, 1)
	go func() { result <- p.run(phases{read: ctx, retry: ctx, write: context.WithoutCancel(ctx)}) }()
	return func() error { return <-result }
}

// scriptedDice is a seeded source of chance for several goroutines.
func scriptedDice(seed uint64) func(sides int) int {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(sides int) int {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(sides)
	}
}

func TestPumpUnderRandomFailuresSettlesEachEventOnceBeforeItsCommit(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			roll := scriptedDice(seed)
			flaky := func() error {
				time.Sleep(time.Duration(roll(300)) * time.Millisecond)
				return []error{errScripted, nil, nil}[roll(3)]
			}
			dead := &scriptedSink{fate: func(context.Context, []int) error { return flaky() }}
			to := &scriptedSink{fate: func(_ context.Context, numbers []int) error {
				var partial sink.BatchError
				for i, number := range numbers {
					if failure := (sink.Failure{Position: i, Err: errScripted}); roll(4) == 0 {
						partial.Retry = append(partial.Retry, failure)
					} else if number%7 == 0 {
						partial.Refused = append(partial.Refused, failure)
					}
				}
				if err := flaky(); err != nil {
					return err
				}
				return partial.OrNil()
			}}
			settled := func() []int { return slices.Sorted(slices.Values(append(to.numbers(), dead.numbers()...))) }
			from := &scriptedSource{total: 205, onRead: flaky}
			from.onCommit = func(first, end int) error {
				_, committed := from.positions()
				assert.Equal(t, committed, first, "commits come in order")
				assert.Subset(t, settled(), scriptedRange(end))
				return flaky()
			}
			require.NoError(t, scriptedPump(t.Context(), from, to, dead, 1+int(seed%4))())
			assert.Equal(t, scriptedRange(205), settled(), "seed %d", seed)
			assert.Len(t, dead.numbers(), 30)
			assert.Equal(t, 205, from.committed)
		})
	}
}

func TestPumpTakesABrokenConnectionForAFailureAndNotForTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangUp := fmt.Errorf("read from the broker: %w", io.EOF)
		from, to := &scriptedSource{total: 25}, &scriptedSink{}
		from.onRead = func() (err error) { err, hangUp = hangUp, nil; return err }
		require.NoError(t, scriptedPump(t.Context(), from, to, &scriptedSink{}, 1)())
		assert.Equal(t, scriptedRange(25), to.numbers())
	})
}

func TestPumpCommitsOnlyTheFinishedPrefixAndReadsLittleAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 3
		ctx, stop := context.WithCancel(t.Context())
		from := &scriptedSource{total: 1000}
		to := &scriptedSink{fate: func(_ context.Context, numbers []int) error {
			if numbers[0] == 20 {
				return errScripted
			}
			return nil
		}}
		wait := scriptedPump(ctx, from, to, nil, workers)
		time.Sleep(time.Hour)
		read, committed := from.positions()
		assert.Equal(t, 20, committed)
		assert.Contains(t, to.numbers(), 30, "later batches are not held up")
		assert.LessOrEqual(t, read, 20+10*(workers+2))

		stop()
		require.ErrorIs(t, wait(), errScripted)
		assert.Equal(t, 20, from.committed, "giving up must not commit the later batches either")
	})
}

func TestPumpBacksOffAndReturnsSoonAfterALongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts, repaired := 0, time.Now().Add(time.Hour)
		to := &scriptedSink{fate: func(context.Context, []int) error {
			if attempts++; time.Now().Before(repaired) {
				return errScripted
			}
			return nil
		}}
		require.NoError(t, scriptedPump(t.Context(), &scriptedSource{total: 10}, to, nil, 1)())
		assert.LessOrEqual(t, time.Since(repaired), lastPause)
		assert.Less(t, attempts, int(2*time.Hour/lastPause))
	})
}

func TestPumpSendsAFullBatchAtOnceAndTheRestAfterItsLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		to := new(scriptedSink)
		wait := scriptedPump(ctx, &scriptedSource{total: 13, endless: true}, to, nil, 1)
		time.Sleep(time.Second - time.Millisecond)
		assert.Len(t, to.numbers(), 10)
		time.Sleep(2 * time.Millisecond)
		assert.Len(t, to.numbers(), 13)
		stop()
		require.NoError(t, wait())
	})
}

func TestPumpHoldsItsCommitWhileDeadLettersHaveNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		from := &scriptedSource{total: 1000}
		to := &scriptedSink{fate: func(context.Context, []int) error {
			return &sink.BatchError{Refused: []sink.Failure{{Err: errScripted}}}
		}}
		wait := scriptedPump(ctx, from, to, &scriptedSink{fate: func(context.Context, []int) error { return errScripted }}, 1)
		time.Sleep(time.Hour)
		stop()
		require.ErrorIs(t, wait(), errScripted)
		assert.Zero(t, from.committed)
		assert.LessOrEqual(t, from.read, 40)
	})
}
