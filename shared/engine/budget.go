package engine

import (
	"context"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/semaphore"

	"github.com/bqsluice/sluice/shared/format/input"
)

// memoryLimit is GOMEMLIMIT, or the greatest int64 if that is not set.
func memoryLimit() int64 { return debug.SetMemoryLimit(-1) }

// readersAtOnce is one more than the cores, for the time spent waiting, unless the memory allows fewer.
func readersAtOnce() int64 { return int64(input.AtOnce(runtime.GOMAXPROCS(0) + 1)) }

// bodies bounds the bytes of requests that are in hand.
type bodies struct {
	budget int64
	inHand *semaphore.Weighted
}

// newBodies gives them half the memory. Each is held about five times on its way to the bucket.
func newBodies() bodies {
	budget := memoryLimit() / 2 / 5
	return bodies{budget: budget, inHand: semaphore.NewWeighted(budget)}
}

// Reserve waits until the instance has the memory for a request of this size.
func (b bodies) Reserve(ctx context.Context, size int64) (release func(), err error) {
	size = min(size, b.budget)
	if size == 0 {
		return func() {}, nil
	}
	if err := b.inHand.Acquire(ctx, size); err != nil {
		return nil, err
	}
	return func() { b.inHand.Release(size) }, nil
}
