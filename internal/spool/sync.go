package spool

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/alogd/alogd/internal/durable"
)

// syncDelay leaves the rest of the promised 100 ms to the disk.
const syncDelay = 50 * time.Millisecond

// Mark stands for one Append.
type Mark struct{ end, failures int64 }

// syncer syncs in the background. One sync serves all who wait for it.
type syncer struct {
	turn     sync.Mutex // held for the length of a sync
	syncFile func(*os.File) error
	wake     chan struct{}
	quit     chan struct{}
	done     sync.WaitGroup

	// Under Spool.mu:
	end       int64 // the number after the last synced record
	scheduled bool
	failure   error // of the last sync
	failures  int64
}

func (y *syncer) start(s *Spool) {
	y.syncFile, y.end = (*os.File).Sync, s.next
	y.wake, y.quit = make(chan struct{}, 1), make(chan struct{})
	y.done.Go(func() {
		for {
			select {
			case <-y.wake:
			case <-y.quit:
				return
			}
			select {
			case <-time.After(syncDelay):
			case <-y.quit:
				return
			}
			y.turn.Lock()
			_ = s.syncAll() // Room reports a failure
			y.turn.Unlock()
		}
	})
}

func (y *syncer) stop() {
	close(y.quit)
	y.done.Wait()
}

func (y *syncer) noteAppend(end int64) Mark {
	y.schedule()
	return Mark{end, y.failures}
}

func (y *syncer) schedule() {
	if y.scheduled {
		return
	}
	y.scheduled = true
	select {
	case y.wake <- struct{}{}:
	default:
	}
}

// Sync returns once the marked Append is on disk.
func (s *Spool) Sync(mark Mark) error {
	y := &s.syncer
	y.turn.Lock()
	defer y.turn.Unlock()
	s.mu.Lock()
	synced, failed := y.end >= mark.end, mark.end > 0 && y.failures > mark.failures
	s.mu.Unlock()
	switch {
	case failed: // the system reports a failed write-back once, so a second sync would prove nothing
		return fmt.Errorf("sync spool %s: the disk reported an error", s.dir)
	case synced:
		return nil
	}
	runtime.Gosched() // senders that are ready to append then share this sync
	return s.syncAll()
}

// Seal ends appending. Once the reader has had everything, it gets io.EOF.
func (s *Spool) Seal() error {
	s.syncer.turn.Lock()
	defer s.syncer.turn.Unlock()
	s.mu.Lock()
	s.sealed = true
	for _, segment := range s.segments {
		segment.closed = true
	}
	s.mu.Unlock()
	return s.syncAll()
}

// syncAll syncs the open segments while appends go on. The caller holds the turn.
func (s *Spool) syncAll() error {
	y := &s.syncer
	open := map[*segment]segment{}
	s.mu.Lock()
	for _, segment := range s.segments {
		if segment.file != nil {
			open[segment] = *segment
		}
	}
	end, syncDir := s.next, y.failure != nil
	y.scheduled = false
	s.mu.Unlock()

	var err error
	for _, seen := range open {
		err = errors.Join(err, y.syncFile(seen.file))
		syncDir = syncDir || seen.synced == 0
	}
	if syncDir {
		err = errors.Join(err, durable.SyncDir(s.dir))
	}
	s.cursor.Set(syncedEnd, end)

	s.mu.Lock()
	defer s.mu.Unlock()
	// After a failure the reader gets the bytes too: they are still in memory, and safest delivered.
	for segment, seen := range open {
		if segment.synced = seen.size; seen.closed {
			err, segment.file = errors.Join(err, segment.file.Close()), nil
		}
	}
	y.end, y.failure = end, nil
	if err != nil {
		y.failure = fmt.Errorf("sync spool %s: %w", s.dir, err)
		y.failures++
		y.schedule()
	}
	s.reader.notify()
	return y.failure
}
