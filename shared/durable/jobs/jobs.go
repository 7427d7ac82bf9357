// Package jobs runs BigQuery jobs as steps of a run, so that each takes effect once.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
)

const (
	defaultAttempts = 10
	defaultInterval = time.Second
	maxInterval     = time.Minute
)

// Effect says what a job does, and so how it may be repeated.
type Effect int

const (
	// Harmless jobs read, or write only to staging. A run may end while one goes on.
	Harmless Effect = iota
	// Atomic jobs take effect wholly or not at all. A run awaits their end.
	Atomic
	// Script is a user's SQL, which is sent again only if none of it took effect.
	Script
)

// Error is a job's definite failure.
type Error struct {
	Step string
	bq.Result
	// Blame, if set, names the setting whose SQL is at fault, and gives the position in that.
	Blame string
}

func (e *Error) Error() string {
	message := cmp.Or(e.Blame, e.Step+": "+e.Message)
	switch {
	case e.Reason == "bytesBilledLimitExceeded":
		message += " (raise max_bytes_billed, or read less)"
	case e.Applied:
		message += " (earlier statements of the script took effect, so it is not sent again)"
	}
	if e.Statement != "" {
		message += "; the statement was: " + e.Statement
	}
	return message
}

// Refusal gives how a job failed, or an empty result if the error is not a job's definite failure.
func Refusal(err error) bq.Result {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Result
	}
	return bq.Result{}
}

// Runner sends the jobs of one run through one connection.
type Runner struct {
	Steps  *step.Runner
	Client *bq.Client
}

// Run runs a job to its end. Its ID is the run, the name and the attempt, and a new attempt follows only a
// definite failure.
func (r Runner) Run(ctx context.Context, name string, effect Effect, job bq.Job) (bq.Result, error) {
	policy := r.Steps.Pipeline.Retry
	failures := 0
	for number := 1; ; number++ {
		this := r.attempt(name, number, effect)
		result, err := this.run(ctx, job)
		succeeded := result.Reason == "" || (result.Applied && effect == Atomic)
		if err != nil || succeeded {
			return result, err
		}
		failedAt := this.endedAt()
		awaitsRights := result.Reason == "accessDenied" && failedAt.Before(r.Steps.RightsDue)
		// Being throttled is waiting, not failing. The run's timeout bounds it.
		throttled := result.Throttled() && r.Steps.MayStop()
		if !throttled && !awaitsRights {
			failures++
		}
		worthRetrying := result.Passing() || awaitsRights || slices.Contains(policy.On, result.Reason)
		if !worthRetrying || result.Applied || failures >= cmp.Or(policy.Attempts, defaultAttempts) {
			return result, r.giveUp(ctx, name, job, result)
		}
		interval := cmp.Or(policy.Interval, defaultInterval)
		pause := min(interval<<min(number-1, 10), max(interval, maxInterval))
		left := failedAt.Add(pause).Sub(r.Steps.Now())
		if left > 0 && !r.attempt(name, number+1, effect).isDecided() {
			wait := &step.Wait{For: "the next attempt at " + name, Delay: left}
			return result, cmp.Or(r.Steps.Halted(ctx), error(wait))
		}
	}
}

// giveUp blames a job's failure on the run's own stop, if that is what ended it.
func (r Runner) giveUp(ctx context.Context, name string, job bq.Job, result bq.Result) error {
	runWasStopped := r.Steps.Journal.Has(step.StopSignal) && r.Steps.MayStop()
	if runWasStopped && result.Reason == "stopped" && !result.Applied {
		return r.Steps.Halted(ctx)
	}
	refusal := &Error{Step: name, Result: result}
	if job.Query != nil {
		if key, message := r.Steps.Pipeline.Snippets().Blame(result.Message, job.Query.SQL); key != "" {
			refusal.Blame = key + ": " + message
		}
	}
	return failure.New("%w", refusal)
}

// Fetch runs a query that only reads, and gives its few rows.
func (r Runner) Fetch(ctx context.Context, name string, job bq.Job) ([][]string, error) {
	job.Query.Fetch = true
	result, err := r.Run(ctx, name, Harmless, job)
	return result.Rows, err
}

// Begin sends a Harmless job without awaiting it, so that several can run side by side. Run must follow.
func (r Runner) Begin(ctx context.Context, name string, job bq.Job) error {
	first := r.attempt(name, 1, Harmless)
	if first.isDecided() {
		return nil
	}
	job, err := first.decide(ctx, job)
	if err != nil {
		return err
	}
	_, err = r.Client.Send(ctx, job)
	return err
}

func (r Runner) attempt(name string, number int, effect Effect) attempt {
	return attempt{Runner: r, name: fmt.Sprintf("%s#%d", name, number), effect: effect}
}
