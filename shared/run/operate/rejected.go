package operate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/source"
)

// RetryRejected starts a run of the rows that a run rejected, under today's settings. Each file of rejected rows gets
// one such run, so a second call goes on with what that one rejected. It gives the last run if no row is left.
func (t Retrier) RetryRejected(ctx context.Context, id string, force bool) (run.Report, error) {
	r, err := t.runs.Open(ctx, id)
	if err != nil {
		return run.Report{}, err
	}
	report, err := r.Report()
	switch {
	case err != nil || !r.Ended():
		return report, err
	case !report.Status.OK() && !report.Committed:
		return t.retryFailed(ctx, r, force)
	case report.SharedWith != "" && report.Rows.Rejected > 0:
		return t.RetryRejected(ctx, report.SharedWith, force)
	case report.Rejects == "" && report.Rows.Rejected > 0:
		return report, failure.Invalid("run %s discarded its bad rows; errors.policy: reject keeps them", id)
	case report.Rejects == "":
		return report, nil
	}
	request := t.requestAgain(r)
	request.Identity = "the rows in " + report.Rejects
	request.Batch = false // A file that left would be loaded whole.
	later, err := t.runs.Ledger.Journal(ctx, request.ID())
	if err == nil && len(later.Entries) > 0 {
		return t.RetryRejected(ctx, later.Run, force)
	}
	if err == nil {
		err = t.checkRejected(ctx, r, force)
	}
	if err == nil {
		request.Only, request.Files, err = t.rejectedOf(ctx, r, report.Rejects)
	}
	if err != nil {
		return run.Report{}, err
	}
	return t.runs.Start(ctx, request)
}

// retryFailed goes on from a run of rejected rows that failed.
func (t Retrier) retryFailed(ctx context.Context, r *run.Run, force bool) (run.Report, error) {
	if r.Order.Only == nil {
		return run.Report{}, failure.Invalid("run %s wrote none of its rows, so retry it without --rejected", r.ID)
	}
	report, err := t.Retry(ctx, r.ID, force)
	if err != nil || !report.Status.OK() {
		return report, err
	}
	return t.RetryRejected(ctx, report.Run, force)
}

// checkRejected refuses where a row could land twice, or, unless forced, where it could undo a later run.
func (t Retrier) checkRejected(ctx context.Context, r *run.Run, force bool) error {
	p := r.Order.Filled
	multiplies := p.Columns.Unnest != "" || p.Lookup.Multiple == "all"
	for _, used := range r.Order.Lookups {
		multiplies = multiplies || used.Lookup.Multiple == "all"
	}
	switch {
	case p.FindsOwnInput():
		return failure.Invalid("run %s found its own input, so there are no delivered files to take rows from: "+
			"mend the source, and run the pipeline again, with --force if need be", r.ID)
	case multiplies:
		return failure.Invalid("run %s made several rows of one, so some of a rejected row may have landed: "+
			"send the missing rows as a new file", r.ID)
	case force:
		return nil
	case p.To.SQL != "":
		return Risk("to.sql would run again with only the rejected rows").refusal()
	case replacesByItsRows(p.To):
		return Risk("a key or partition whose rows were all rejected still has its old rows, " +
			"and these would join them, so run the whole file again instead").refusal()
	}
	parts, err := r.Build(ctx)
	if err != nil {
		return err
	}
	traits := parts.Sink.Traits()
	view, err := parts.Sink.Look(ctx)
	if err != nil {
		return err
	}
	if report, _ := r.Report(); view.Table != nil && view.Table.Created.After(report.FinishedAt) {
		return Risk("the table has been made anew since, and may have been given those rows").refusal()
	}
	isOrdered := len(p.To.Keys) > 0 && (len(p.To.OrderBy) > 0 || p.To.AsOf != "") && !p.To.Missing.Matters()
	if isOrdered || (traits.Appends && p.To.Resent != config.ResentReplace) {
		return nil
	}
	var ended run.Result
	if _, err := r.Journal.Read(run.OutcomeStep, &ended); err != nil {
		return err
	}
	key := ledger.Key(traits.Turn)
	return t.checkLater(ctx, t.runs.Ledger.Turns(key), ended.Tickets[key].Number, ended.Report)
}

// replacesByItsRows reports whether a write removes old rows only where it has good ones to put in their place.
func replacesByItsRows(to config.To) bool {
	byPartition := to.Strategy == config.OverwritePartitions || to.Strategy == config.MergePartitions
	return to.Mode == config.ModeDeleteInsert || (byPartition && len(to.Partitions) == 0)
}

// rejectedOf gives a file of rejected rows, and those of a run's files that it names, wherever they are now.
func (t Retrier) rejectedOf(ctx context.Context, r *run.Run, uri string) (*pipe.Only, []source.File, error) {
	object, err := t.runs.Store.Stat(ctx, uri, 0)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, nil, failure.NotFound("the rejected rows of run %s are no longer in %s", r.ID, uri)
	}
	named := map[string]bool{}
	if err == nil {
		err = pipe.EachRejected(ctx, t.runs.Store, object, func(row pipe.Rejected) error {
			named[row.File] = true
			return nil
		})
	}
	if err != nil {
		return nil, nil, err
	}
	all, err := r.Files(ctx)
	all = slices.DeleteFunc(source.Apart(all), func(file source.File) bool { return !isNamed(file, named) })
	for i := range all {
		all[i].Run, all[i].Place = "", 0
	}
	if err == nil && len(all) == 0 {
		err = failure.NotFound("run %s no longer has the list of its files", r.ID)
	}
	if err == nil {
		err = r.Archive().Find(ctx, all)
	}
	return &pipe.Only{File: object, HidesText: len(r.Order.Filled.Columns.Mask) > 0}, all, err
}

// isNamed allows for the names of members and sheets, which start with their file's.
func isNamed(file source.File, names map[string]bool) bool {
	if len(file.Messages) > 0 {
		return slices.ContainsFunc(file.Messages, func(message source.Message) bool { return names[message.Name()] })
	}
	if names[file.Name()] {
		return true
	}
	for name := range names {
		if strings.HasPrefix(name, file.Name()) {
			return true
		}
	}
	return false
}
