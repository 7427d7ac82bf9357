package latency

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bqsluice/sluice/emulator/clock"
)

// speedUp is how much shorter than a jump of the clock is the real pause before it. Work that takes longer than the
// pause to reach its next call finds that the jump has passed.
const speedUp = 25

// Virtual returns a Model whose waits move a clock. When no call has come for a short real pause, the clock jumps to
// the earliest end of a wait, so that parallel calls overlap as they would in real time.
func Virtual(virtual *clock.Virtual) *Model {
	m := New()
	m.now = virtual.Now
	m.virtual = &timeline{clock: virtual, arrived: make(chan struct{}, 1)}
	return m
}

// StopAt keeps a virtual clock from jumping over deliveries. deliver starts those that are due, and gives the time of
// the next, or the zero time.
func (m *Model) StopAt(deliver func() time.Time) {
	if m != nil && m.virtual != nil {
		m.virtual.deliver = deliver
	}
}

// timeline is the waits on a virtual clock.
type timeline struct {
	clock   *clock.Virtual
	deliver func() time.Time
	// arrived starts the real pause again.
	arrived chan struct{}

	mu sync.Mutex
	// sleepers are in the order of their ends.
	sleepers []sleeper
	driven   bool
}

type sleeper struct {
	end  time.Time
	ctx  context.Context
	wake context.CancelFunc
}

func (t *timeline) sleep(ctx context.Context, span time.Duration) {
	ctx, wake := context.WithCancel(ctx)
	defer wake()
	t.mu.Lock()
	end := t.clock.Now().Add(span)
	at, _ := slices.BinarySearchFunc(t.sleepers, end, func(s sleeper, end time.Time) int { return s.end.Compare(end) })
	t.sleepers = slices.Insert(t.sleepers, at, sleeper{end, ctx, wake})
	if !t.driven {
		t.driven = true
		go t.drive()
	}
	t.mu.Unlock()
	select {
	case t.arrived <- struct{}{}:
	default:
	}
	<-ctx.Done()
}

// drive moves the clock for as long as anything waits.
func (t *timeline) drive() {
	for {
		next := t.wakeDue()
		if next.IsZero() {
			return
		}
		if t.deliver != nil {
			delivery := t.deliver()
			if !delivery.IsZero() && delivery.Before(next) {
				next = delivery
			}
		}
		select {
		case <-t.arrived:
		case <-time.After(next.Sub(t.clock.Now()) / speedUp):
			t.clock.AdvanceTo(next)
		}
	}
}

// wakeDue ends the waits whose time has come, and gives the end of the next, or the zero time.
func (t *timeline) wakeDue() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	for now := t.clock.Now(); len(t.sleepers) > 0; t.sleepers = t.sleepers[1:] {
		first := t.sleepers[0]
		if first.end.After(now) && first.ctx.Err() == nil {
			return first.end
		}
		first.wake()
	}
	t.driven = false
	return time.Time{}
}
