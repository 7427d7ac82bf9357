package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// WatchRoom gives a context that ends when the state folder can take no more. The stand-ins could then record
// nothing, not even a run's failure, and whoever waited for that run would wait for ever.
func WatchRoom(ctx context.Context, dir string) (watched context.Context, stop func()) {
	watched, end := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-watched.Done():
				return
			case <-ticks:
			}
			if cause, ok := errors.AsType[*fs.PathError](tryWriting(dir)); ok && isFull(cause) {
				const format = "the local state in %s cannot be written: %w; make room, and run the command again"
				end(fmt.Errorf(format, dir, cause.Err))
			}
		}
	}()
	return watched, func() {
		end(nil)
		<-ended
	}
}

// tryWriting writes more than any one record takes.
func tryWriting(dir string) error {
	const size = 256 << 10
	file, err := os.CreateTemp(dir, "room-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, size))
	return errors.Join(err, file.Close())
}

// isFull passes over errors in opening that soon go away, such as too many open files.
func isFull(err *fs.PathError) bool { return err.Op == "write" || errors.Is(err, syscall.ENOSPC) }
