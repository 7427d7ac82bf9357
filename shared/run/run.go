package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/build"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// The steps that others than the run itself read. The rest are named where they are taken.
const (
	startStep = "start"
	PlanStep  = "plan"
	// OutcomeStep holds the Result.
	OutcomeStep = "outcome"
	// ClosedStep follows everything, and holds the warnings.
	ClosedStep = "closed"
)

const (
	defaultTimeout = 6 * time.Hour
	// grantDelay is how long a new grant may take to hold everywhere. A run that has no caller to tell waits it out.
	grantDelay = 10 * time.Minute
)

// Run is one process's hold on a run.
type Run struct {
	ID      string
	Journal *ledger.Journal
	// Order may be only the brief.
	Order order.Order

	service *Service
	steps   *step.Runner
	// parts are set by Build.
	parts build.Parts
	// plan and lastRound are what the run's end has decoded.
	plan      decoded[pipe.Work]
	lastRound decoded[pipe.Round]
}

// decoded is the whole value of a step, which may be large and never changes.
type decoded[T any] struct {
	step  string
	value T
}

// read gives the zero value if the journal lacks the step.
func (d *decoded[T]) read(ctx context.Context, journal *ledger.Journal, step string) (value T, err error) {
	if d.step == step {
		return d.value, nil
	}
	found, err := journal.ReadWhole(ctx, step, &value)
	if found && err == nil {
		d.step, d.value = step, value
	}
	return value, err
}

func hold(service *Service, journal *ledger.Journal) (*Run, error) {
	r := &Run{ID: journal.Run, Journal: journal, service: service}
	_, err := journal.Read(startStep, &r.Order)
	r.steps = &step.Runner{Journal: journal, Now: service.Now, Pipeline: r.Order.Filled, Expired: r.expired}
	if r.Order.Unattended {
		r.steps.RightsDue = r.Started().Add(grantDelay)
	}
	return r, err
}

// CheckOrder gives an error that may pass if the run needs a newer build than this.
func (r *Run) CheckOrder() error { return order.Check(r.Journal.Entries[0].Value) }

// Build makes the run's source, stages and sink. It calls no service.
func (r *Run) Build(ctx context.Context) (_ build.Parts, err error) {
	r.parts, err = r.service.Build(ctx, r.ID, r.Order)
	r.parts.Pipe.Awaits = r.awaitsRights
	return r.parts, err
}

// Started is when the order was stored.
func (r *Run) Started() time.Time { return r.Journal.Entries[0].At }

// Ended reports whether the run has its outcome.
func (r *Run) Ended() bool { return r.Journal.Has(OutcomeStep) }

// Settled reports whether the run has ended and cleaned up. It may still owe a notification.
func (r *Run) Settled() bool { return r.Journal.Has(ClosedStep) || r.Journal.Has(tidiedStep) }

// awaitsRights reports whether an error is for want of a right that may still be on its way.
func (r *Run) awaitsRights(err error) bool {
	return gcp.Denied(err) && r.service.Now().Before(r.steps.RightsDue)
}

// expired leaves out the time spent waiting for a turn.
func (r *Run) expired() string {
	now := r.service.Now()
	spent := now.Sub(r.Started())
	for _, entry := range r.Journal.Entries {
		if key, waited := strings.CutPrefix(entry.Step, ledger.WaitingStep); waited {
			turn, _ := r.Journal.Find(ledger.TurnStep + key)
			spent -= cmp.Or(turn.At, now).Sub(entry.At)
		}
	}
	timeout := cmp.Or(r.Order.Filled.Timeout, defaultTimeout)
	if spent <= timeout {
		return ""
	}
	return fmt.Sprintf("the run passed its timeout of %s", timeout)
}

// stop asks the run, from outside, to end before its commit.
func (r *Run) stop(ctx context.Context, stop step.Stop) error {
	err := step.Signal(ctx, r.Journal, step.StopSignal, r.service.Now(), stop, OutcomeStep)
	if err != nil || r.Ended() {
		return err
	}
	return r.service.Queue.Wake(ctx, r.ID, "cancel", 0)
}

// Files gives all the files that the run was given, or found by listing.
func (r *Run) Files(ctx context.Context) ([]source.File, error) {
	if r.Journal.Has(files.ListStep) {
		var listing files.Listing
		_, err := r.Journal.ReadWhole(ctx, files.ListStep, &listing)
		return listing.Files, err
	}
	var whole order.Order
	_, err := r.Journal.ReadWhole(ctx, startStep, &whole)
	return whole.Files, err
}

// OwnFiles leaves out those that came with other runs, which only shared this one's commit.
func (r *Run) OwnFiles(ctx context.Context) ([]source.File, error) {
	var ended Result
	if _, err := r.Journal.Read(OutcomeStep, &ended); err != nil {
		return nil, err
	}
	all, err := r.Files(ctx)
	hasGoneBack := func(file source.File) bool { return ended.Back > 0 && file.Place >= ended.Back }
	return slices.DeleteFunc(own(all), hasGoneBack), err
}

// Archive is where the run's files go afterwards.
func (r *Run) Archive() files.Archive {
	return files.Archive{Store: r.service.Store, Root: r.service.Root, Run: r.ID, Folders: r.Order.Filled.Archive}
}

// Report gives the run's report as its journal stands.
func (r *Run) Report() (Report, error) {
	var ended Result
	if found, err := r.Journal.Read(OutcomeStep, &ended); found || err != nil {
		return ended.Report, err
	}
	report := Report{Status: Running}
	report.setFiles(r.Order.Files)
	return r.completed(report)
}

// completed adds to a report what the journal shows of the run.
func (r *Run) completed(report Report) (Report, error) {
	var work pipe.Work
	if _, err := r.Journal.Read(PlanStep, &work); err != nil {
		return report, err
	}
	usage, err := jobs.UsageOf(r.Journal)
	usage.Add(work.Usage)
	usage.Add(billing.Usage{Jobs: report.Jobs, BytesBilled: report.BytesBilled})
	report.Run = r.ID
	report.Pipeline = r.Order.Pipeline
	report.StartedAt = r.Started()
	report.Left = r.Order.Left
	if retried, isRetry := strings.CutPrefix(r.Order.Identity, order.RetryIdentity); isRetry {
		report.RetryOf = retried
	}
	if replayed, isReplay := strings.CutPrefix(r.Order.Identity, order.ReplayIdentity); isReplay {
		report.ReplayOf, _, _ = strings.Cut(replayed, " ")
	}
	report.Shards = max(report.Shards, work.ShardCount())
	report.Jobs = usage.Jobs
	report.BytesBilled = usage.BytesBilled
	return report.withEmptyLists(), err
}
