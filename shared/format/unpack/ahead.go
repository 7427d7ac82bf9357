package unpack

import (
	"context"
	"io"

	"github.com/bqsluice/sluice/shared/failure"
)

const (
	aheadBlock  = 256 << 10
	aheadBlocks = 4
)

// ahead reads a stream on another core, so that a file is unpacked while its rows are read.
type ahead struct {
	filled chan block
	free   chan []byte
	stop   chan struct{}

	block
	unread []byte
}

// block is some of a stream, and the error that follows it, if any.
type block struct {
	bytes []byte
	err   error
}

func readAhead(ctx context.Context, source io.Reader) *ahead {
	a := &ahead{filled: make(chan block, aheadBlocks), free: make(chan []byte, aheadBlocks), stop: make(chan struct{})}
	for range aheadBlocks {
		a.free <- make([]byte, aheadBlock)
	}
	go func() {
		defer close(a.filled)
		for next := (block{}); next.err == nil; a.filled <- next {
			select {
			case buffer := <-a.free:
				next.bytes, next.err = fill(ctx, source, buffer)
			case <-a.stop:
				return
			}
		}
	}()
	return a
}

func fill(ctx context.Context, source io.Reader, buffer []byte) (_ []byte, err error) {
	defer failure.Recover(ctx, &err)
	size, err := readAtMost(source, buffer[:aheadBlock])
	return buffer[:size], err
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.unread) == 0 {
		if a.err != nil {
			return 0, a.err
		}
		if a.bytes != nil {
			a.free <- a.bytes
		}
		a.block = <-a.filled
		a.unread = a.bytes
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

// Close waits until the stream is no longer in use.
func (a *ahead) Close() error {
	close(a.stop)
	for range a.filled { //nolint:revive // It is drained to its end.
	}
	return nil
}
