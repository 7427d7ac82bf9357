// Package operate is what people and callers do with runs that have started: look at them, wait for them, take their
// rows, and start them again.
package operate

import (
	"cmp"
	"context"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
)

// Waiter follows runs to their end.
type Waiter struct{ runs *run.Service }

// Operator has all that can be done with runs.
type Operator struct {
	Waiter
	History
	Retrier
	Courier
	Replayer

	// paused gives since when each pipeline that is paused has been.
	paused func(context.Context) (map[string]time.Time, error)
}

// New gives the operator of a service.
func New(runs *run.Service, paused func(context.Context) (map[string]time.Time, error)) Operator {
	return Operator{Waiter{runs}, History{runs}, Retrier{runs}, Courier{runs}, Replayer{runs}, paused}
}

// Wait gives a run's report once it has ended, notified and cleaned up. If ctx ends first, it gives the
// report as it stands, with the context's error.
func (w Waiter) Wait(ctx context.Context, id string) (run.Report, error) {
	r, err := w.until(ctx, id, (*run.Run).Settled)
	if r == nil {
		return run.Report{}, err
	}
	report, unreadable := r.Report()
	return report, cmp.Or(unreadable, err)
}

// until watches a run's journal. It goes on through errors that may pass, since the run does too.
func (w Waiter) until(ctx context.Context, id string, reached func(*run.Run) bool) (*run.Run, error) {
	const maxFailures, shortest, longest = 20, 3 * time.Millisecond, 500 * time.Millisecond
	began := time.Now()
	r, err := w.runs.Open(ctx, id)
	for failures := 0; err != nil || !reached(r); {
		failures++
		if err == nil {
			failures = 0
		}
		if failure.Final(err) || failures > maxFailures {
			return r, err
		}
		pause := max(time.Since(began)/20, shortest) << failures
		if err := gax.Sleep(ctx, min(pause, longest)); err != nil {
			return r, err
		}
		if r == nil {
			r, err = w.runs.Open(ctx, id)
		} else {
			_, err = r.Journal.Refresh(ctx)
		}
	}
	return r, nil
}
