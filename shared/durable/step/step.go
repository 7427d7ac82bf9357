// Package step lets a run be written as one plain function that any number of processes may run,
// at once or after a crash. Each step's value is kept in the run's journal, so a replay passes quickly
// over what is done. Code between steps must depend on nothing but those values.
package step

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
)

// ErrOvertaken says that another copy of the run is ahead. Replaying catches up with it.
var ErrOvertaken = ledger.ErrOvertaken

// Wait says that the run can go no further for now. With a Delay it asks to be woken then;
// without, whatever it waits for wakes it.
type Wait struct {
	For   string
	Delay time.Duration
	// Unwatched leaves it to the sweep to find out if that is lost.
	Unwatched bool
}

func (w *Wait) Error() string { return "waiting for " + w.For }

// Stop is a request that a run end before its commit.
type Stop struct {
	Cancelled bool   `json:"cancelled,omitempty"`
	Reason    string `json:"reason"`
}

func (s *Stop) Error() string { return s.Reason }

// Prefixes of the names of steps.
const (
	// SignalPrefix marks an entry that anyone may add at any time.
	SignalPrefix = "signal:"
	// BindingPrefix marks a decision that must be carried out, whatever happens later.
	BindingPrefix = "decide:"
)

// StopSignal names the entry that holds a Stop.
const StopSignal = SignalPrefix + "stop"

// Runner takes one copy of a run through its steps.
type Runner struct {
	Journal *ledger.Journal
	Now     func() time.Time
	// Pipeline has the labels, limits and retries of the run's jobs.
	Pipeline config.Pipeline
	// Expired gives a reason if the run is out of time.
	Expired func() string
	// RightsDue is until when a refusal for want of a right is waited out.
	RightsDue time.Time

	unstoppable bool
	lastBinding string
}

// Unstoppable makes the rest of the run pass over cancellation and timeouts. It follows the commit.
func (r *Runner) Unstoppable() { r.unstoppable = true }

// MayStop reports whether a cancellation or a timeout still ends the run.
func (r *Runner) MayStop() bool { return !r.unstoppable }

// Do gives a step's value, calling do if the journal lacks it. Several copies may call do, so its
// effects must be harmless to repeat.
func Do[T any](ctx context.Context, r *Runner, name string, do func() (T, error)) (T, error) {
	return Choose(ctx, r, name, func() (value T, err error) {
		if err := r.Journal.Flush(ctx); err != nil {
			return value, err
		}
		return do()
	})
}

// Choose is Do for a step that has no effect, so that it can be stored together with what is noted before it.
func Choose[T any](ctx context.Context, r *Runner, name string, choose func() (T, error)) (T, error) {
	return take(ctx, r, name, choose, r.Record)
}

// Note is Do for a step that is cheap to repeat, and is stored only with a later one. Whatever it leaves behind must
// be harmless if a twin's step stands in its place.
func Note[T any](ctx context.Context, r *Runner, name string, do func() (T, error)) (T, error) {
	return take(ctx, r, name, do, func(ctx context.Context, name string, value any) error {
		return r.Journal.Note(ctx, name, r.Now(), value)
	})
}

type keeper func(ctx context.Context, name string, value any) error

func take[T any](ctx context.Context, r *Runner, name string, do func() (T, error), keep keeper) (T, error) {
	var value T
	if found, err := r.Journal.ReadWhole(ctx, name, &value); found || err != nil {
		return value, err
	}
	if err := r.Halted(ctx); err != nil {
		return value, err
	}
	proposal, err := do()
	if err == nil {
		err = keep(ctx, name, proposal)
	}
	if err == nil {
		_, err = r.Journal.ReadWhole(ctx, name, &value)
	}
	return value, err
}

// Once is Do for a step that has no value.
func Once(ctx context.Context, r *Runner, name string, do func() error) error {
	_, err := Do(ctx, r, name, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

// Mark notes that the run has come to some point.
func Mark(ctx context.Context, r *Runner, name string) error {
	_, err := Note(ctx, r, name, func() (struct{}, error) { return struct{}{}, nil })
	return err
}

// Decide is Do for a decision to do what cannot be undone. It comes before a stop in the journal or
// not at all, and the caller then carries it out though a stop should follow.
func Decide[T any](ctx context.Context, r *Runner, name string, decide func() (T, error)) (T, error) {
	return Do(ctx, r, r.Bind(name), decide)
}

// Bind gives the name for the step of a decision, which the caller takes next.
func (r *Runner) Bind(name string) string {
	r.lastBinding = BindingPrefix + name
	return r.lastBinding
}

// Record adds an entry, unless another copy is ahead.
func (r *Runner) Record(ctx context.Context, name string, value any) error {
	return r.Journal.Append(ctx, name, r.Now(), value)
}

// Listen reads the signals that have come since the replay began.
func (r *Runner) Listen(ctx context.Context) error {
	added, err := r.Journal.Refresh(ctx)
	for _, entry := range added {
		if !strings.HasPrefix(entry.Step, SignalPrefix) {
			return ErrOvertaken
		}
	}
	return err
}

// Halted gives a final error if the run has been stopped, or is out of time, and may still stop.
func (r *Runner) Halted(ctx context.Context) error {
	if r.unstoppable {
		return nil
	}
	if reason := r.Expired(); reason != "" && !r.Journal.Has(StopSignal) {
		if err := r.Record(ctx, StopSignal, Stop{Reason: reason}); err != nil {
			return err
		}
	}
	stop := &Stop{}
	if found, err := r.Journal.Read(StopSignal, stop); !found {
		return err
	}
	return failure.New("%w", stop)
}

// MayFail reports whether the replay got as far as the journal's last binding decision. If it did
// not, a commit may be under way, and the run cannot be called failed.
func (r *Runner) MayFail() bool {
	reached := true
	for _, entry := range r.Journal.Entries {
		if strings.HasPrefix(entry.Step, BindingPrefix) {
			reached = r.lastBinding == entry.Step || (r.lastBinding != "" && !r.Journal.Has(r.lastBinding))
		}
	}
	return reached
}

// Signal adds an entry from outside the run, unless it is there or the step until is.
func Signal(ctx context.Context, journal *ledger.Journal, name string, at time.Time, value any, until string) error {
	for !journal.Has(name) && !journal.Has(until) {
		err := journal.Append(ctx, name, at, value)
		if err != nil && (!errors.Is(err, ErrOvertaken) || len(journal.Entries) == 0) {
			return err
		}
	}
	return nil
}

// InMemory gives a runner whose steps are recorded in no ledger, for work that changes nothing.
func InMemory(pipeline config.Pipeline) *Runner {
	return &Runner{
		Journal:  &ledger.Journal{Run: strings.ToLower(rand.Text()), Entries: []ledger.Entry{{At: time.Now()}}},
		Now:      time.Now,
		Pipeline: pipeline,
		Expired:  func() string { return "" },
	}
}
