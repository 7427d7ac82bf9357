package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/source/files"
)

// Detail is all that the console shows of a run.
type Detail struct {
	run.Report
	Params map[string]string
	// FileCount is how many files the run was given, or found.
	FileCount int
	// Steps each lead up to an entry of the journal. Shards are the first of the last round that each ran in.
	Steps, Shards []Span
	SentJobs      []jobs.Sent
	// Rejected are the first of the rejected rows.
	Rejected []rows.Bad
	// Warnings tell what failed after the run's end: a notification, archiving, cleanup.
	Warnings []string
	// ApartRuns are the reports of Apart.
	ApartRuns []run.Report
	CanRetry  bool
	// Stopping says that the run was asked to cancel before it ended.
	Stopping bool
	// The rest tell how far a run has come that has not ended.
	Stage                     string
	ShardsDone, ShardsInRound int
	RowsSoFar                 int64
}

// Span is a piece of a run's time.
type Span struct {
	Name       string
	Begin, End time.Time
	Rows       int64
}

// Detail describes a run.
func (h History) Detail(ctx context.Context, id string) (Detail, error) {
	r, err := h.runs.Open(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	d, err := journalDetail(r)
	if err != nil {
		return d, err
	}
	report := d.Report
	err = blob.Together(ctx,
		func(ctx context.Context) error { return h.followRetries(ctx, &d.Report) },
		func(ctx context.Context) error { return d.addShards(ctx, r) },
		func(ctx context.Context) (err error) {
			d.ApartRuns, err = h.apartRuns(ctx, report.Apart)
			return err
		},
		func(ctx context.Context) (err error) {
			d.Rejected, err = h.firstRejected(ctx, report)
			return err
		})
	return d, err
}

// Jobs gives the BigQuery jobs that a run has sent.
func (h History) Jobs(ctx context.Context, id string) ([]jobs.Sent, error) {
	r, err := h.runs.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	return jobs.List(r.Journal)
}

// journalDetail gives what takes no further call.
func journalDetail(r *run.Run) (Detail, error) {
	d := Detail{Params: r.Order.Params, Steps: stepSpans(r.Journal), CanRetry: refuseRetry(r) == nil}
	d.Stage = stepTitle(r.Journal.Entries[len(r.Journal.Entries)-1].Step)
	var stop step.Stop
	var errs [5]error
	d.Report, errs[0] = r.Report()
	d.SentJobs, errs[1] = jobs.List(r.Journal)
	d.FileCount, errs[2] = countFiles(r)
	_, errs[3] = r.Journal.Read(run.ClosedStep, &d.Warnings)
	_, errs[4] = r.Journal.Read(step.StopSignal, &stop)
	d.Stopping = stop.Cancelled
	return d, errors.Join(errs[:]...)
}

// apartRuns leaves out those that have yet to start.
func (h History) apartRuns(ctx context.Context, ids []string) ([]run.Report, error) {
	reports := make([]run.Report, len(ids))
	err := blob.Each(ctx, ids, func(ctx context.Context, i int, id string) (err error) {
		reports[i], err = h.Report(ctx, id)
		if failure.KindOf(err) == failure.KindNotFound {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(reports, func(report run.Report) bool { return report.Run == "" }), err
}

func stepSpans(journal *ledger.Journal) (spans []Span) {
	for i, entry := range journal.Entries[1:] {
		spans = append(spans, Span{Name: stepTitle(entry.Step), Begin: journal.Entries[i].At, End: entry.At})
	}
	return spans
}

// countFiles counts those that a run was given or found, or else those that it chose from a folder.
func countFiles(r *run.Run) (int, error) {
	listing := files.Listing{Files: r.Order.Files, Count: r.Order.FileCount}
	isListed, err := r.Journal.Read(files.ListStep, &listing)
	if !isListed && err == nil && r.Order.Filled.FollowsFolder() {
		var work pipe.Work
		_, err = r.Journal.Read(run.PlanStep, &work)
		listing = files.Listing{Files: work.Files(), Count: work.InputCount}
	}
	return max(listing.Count, len(listing.Files)), err
}

// lastRound may give only the brief.
func lastRound(r *run.Run) (last pipe.Round, err error) {
	_, err = r.Journal.Read(run.LastRoundStep(r.Journal), &last)
	return last, err
}

func (d *Detail) addShards(ctx context.Context, r *run.Run) error {
	last, err := lastRound(r)
	if err == nil {
		d.Shards, err = shardSpans(ctx, r, last)
	}
	if err != nil || r.Ended() {
		return err
	}
	for _, shard := range d.Shards {
		d.RowsSoFar += shard.Rows
	}
	d.ShardsDone, d.ShardsInRound, err = run.CountEnded(ctx, r, last)
	return err
}

func shardSpans(ctx context.Context, r *run.Run, last pipe.Round) ([]Span, error) {
	const maxShards = 200
	latest := last.Latest[:min(len(last.Latest), maxShards)]
	spans := make([]Span, len(latest))
	err := blob.Each(ctx, latest, func(ctx context.Context, shard, round int) error {
		marker, _, err := run.ReadMarker(ctx, r, round, shard)
		name := fmt.Sprint("shard ", shard+1)
		if round > 1 {
			name += ", read again"
		}
		spans[shard] = Span{Name: name, Begin: marker.Began, End: marker.Ended, Rows: marker.Staged.Rows}
		return err
	})
	return slices.DeleteFunc(spans, func(span Span) bool { return span.End.IsZero() }), err
}

func (h History) firstRejected(ctx context.Context, report run.Report) ([]rows.Bad, error) {
	const maxRejected = 10
	page, err := h.RejectsOf(report).Page(ctx, nil, 0, maxRejected)
	if failure.KindOf(err) == failure.KindNotFound {
		return nil, nil
	}
	return page.Rows, err
}
