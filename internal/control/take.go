package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alogd/alogd/internal/datadir"
)

const (
	// maxUnanswered gives a holder time to open or close its socket, as it starts or ends.
	// It counts requests, so that a stall of the asker is not taken for the holder's silence.
	maxUnanswered = 40
	// releaseLimit is how long one that has agreed to let go may take to do so.
	releaseLimit = time.Minute
	pollGap      = 50 * time.Millisecond
)

// Take locks a folder. A process that has it only in passing is asked to let go, and is waited for.
func Take(ctx context.Context, path string) (*datadir.Folder, error) {
	ctx, cancel := context.WithTimeout(ctx, releaseLimit)
	defer cancel()
	for unanswered := 0; ; time.Sleep(pollGap) {
		folder, err := lock(path)
		if !errors.Is(err, datadir.ErrHeld) || unanswered == maxUnanswered || ctx.Err() != nil {
			return folder, err
		}
		switch asked := NewClient(path).call(ctx, "/release", nil, io.Discard); {
		case errors.Is(asked, errNotOffered):
			return nil, err
		case asked == nil:
			unanswered = 0
		default:
			unanswered++
		}
	}
}

// lock keeps root out of a folder that another user's alogd works in: that one could not open the files made here.
func lock(path string) (*datadir.Folder, error) {
	owner, known := ownerOfLock(path)
	folder, err := datadir.Lock(path)
	if err != nil || !known || os.Geteuid() != 0 || owner == 0 {
		return folder, err
	}
	return nil, errors.Join(folder.Close(),
		fmt.Errorf("the data folder %s is used by user %d, who could not open files made by root: run alogd as that user, with sudo -u '#%[2]d'", path, owner))
}
