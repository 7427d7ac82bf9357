package run

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/notify"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

const (
	// handedOnStep follows the last use of a large run's plan and lists, which may then go.
	handedOnStep = "handed on"
	// tidiedStep follows archiving and cleanup where a notification is still owed.
	tidiedStep = "tidied"
	// notifyFor is how long a notification that cannot be delivered is tried.
	notifyFor = 24 * time.Hour
)

// conclusion is what follows the outcome: the result, which frees the turn, then what others are told, then cleanup.
// Nothing here can change the run's status. What can never work is kept as a warning.
type conclusion struct {
	*Run
	result   Result
	parted   parting
	warnings []string
}

func conclude(ctx context.Context, r *Run) error {
	if !r.Journal.Has(ClosedStep) {
		c := &conclusion{Run: r}
		if _, err := r.Journal.Read(OutcomeStep, &c.result); err != nil {
			return err
		}
		if err := c.close(ctx); err != nil {
			return err
		}
	}
	return r.service.Ledger.Remove(ctx, OpenFolder+r.ID)
}

func (c *conclusion) close(ctx context.Context) error {
	isTidied, err := c.Journal.Read(tidiedStep, &c.warnings)
	if err == nil && !isTidied {
		err = c.tidy(ctx)
	}
	if err != nil {
		return err
	}
	undelivered := c.attempt(ctx, c.notify)
	if undelivered == nil {
		return c.steps.Record(ctx, ClosedStep, c.warnings)
	}
	slog.WarnContext(ctx, "a notification was not delivered", "run", c.ID, "error", undelivered)
	if c.service.Now().Sub(c.result.Report.FinishedAt) >= notifyFor {
		return c.steps.Record(ctx, ClosedStep, append(c.warnings, undelivered.Error()))
	}
	// Those who wait for the run may go on. Further tries are left to the watchdog.
	if !isTidied {
		err = c.steps.Record(ctx, tidiedStep, c.warnings)
	}
	return cmp.Or(err, error(&step.Wait{For: "a notification"}))
}

// attempt does some things in order, up to the first error that may pass.
func (c *conclusion) attempt(ctx context.Context, things ...func(context.Context) error) error {
	for _, do := range things {
		err := do(ctx)
		if failure.Final(err) && !c.awaitsRights(err) {
			slog.WarnContext(ctx, "a step after the run's end failed", "run", c.ID, "error", err)
			c.warnings = append(c.warnings, err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *conclusion) tidy(ctx context.Context) error {
	isHandedOn, err := c.Journal.Read(handedOnStep, &c.warnings)
	if err == nil && !isHandedOn {
		err = c.handOn(ctx)
	}
	if err != nil {
		return err
	}
	return c.attempt(ctx, c.clean, c.dropBulk)
}

func (c *conclusion) handOn(ctx context.Context) (err error) {
	c.parted, err = partingOf(ctx, c.Run, c.result.Split)
	if err != nil {
		return err
	}
	if err := c.attempt(ctx, c.beforeResult); err != nil {
		return err
	}
	if err := c.storeResult(ctx); err != nil {
		return err
	}
	if err := c.attempt(ctx, c.startFollowers, c.audit, c.archive); err != nil || !c.Journal.HasBulk() {
		return err
	}
	return c.steps.Record(ctx, handedOnStep, c.warnings)
}

// beforeResult does what the result would make too late: what the source made may then be the next run's, and the
// inbox may remove the bodies of the messages.
func (c *conclusion) beforeResult(ctx context.Context) error {
	parts, unbuilt := c.Build(ctx) // The cleanup reports its error.
	hasSourceTurns := unbuilt == nil && c.Journal.Has(PlanStep) && len(parts.Pipe.Source.Traits().Turns) > 0
	if !hasSourceTurns && !c.Order.Batch {
		return nil
	}
	if isFreed, err := c.service.Ledger.Get(ctx, ledger.ResultName(c.ID), &Result{}); isFreed || err != nil {
		return err
	}
	if hasSourceTurns {
		return parts.Pipe.Source.Release(ctx)
	}
	hasFailed := !c.result.Report.Status.OK()
	if err := c.parted.sendOn(ctx, c.Run, c.result); err != nil || (!hasFailed && c.result.Report.Rejects == "") {
		return err
	}
	isUnshared := func(file source.File) bool { return !c.Archive().IsShared(file) }
	shared := slices.DeleteFunc(slices.Clone(c.parted.decided), isUnshared)
	return c.Archive().Move(ctx, files.Sorted(asObjects(shared)), hasFailed)
}

// asObjects gives the objects that hold some messages, so that each is moved once.
func asObjects(all []source.File) []source.File {
	for i := range all {
		all[i].Messages, all[i].Label = nil, ""
	}
	return all
}

func (c *conclusion) storeResult(ctx context.Context) error {
	// Alerts hang on this line, so it is better logged twice than lost to a crash or a repeated write.
	announce(ctx, c.result.Report)
	isFirst, err := c.service.Ledger.Put(ctx, ledger.ResultName(c.ID), c.result)
	if err != nil {
		return err
	}
	if isFirst {
		count(ctx, c.result.Report)
	}
	inbox, err := c.inbox()
	if err != nil {
		return err
	}
	ended := history.Ended{Digest: c.result.Report.Digest(), Files: namesOf(own(c.parted.decided))}
	ended.Routine = c.result.Report.IsRoutine()
	ended.Repeatable = c.Order.IsRepeatable()
	return blob.Together(ctx,
		func(ctx context.Context) error { return turns{Run: c.Run}.pass(ctx, c.result.Ending) },
		func(ctx context.Context) error { return c.service.History.Add(ctx, ended) },
		func(ctx context.Context) error {
			if inbox == "" || c.result.Report.SharedWith != "" {
				return nil
			}
			return c.service.Queue.Flush(ctx, inbox, time.Time{}, c.ID)
		})
}

func (c *conclusion) startFollowers(ctx context.Context) error {
	if c.result.Report.Status != Succeeded || c.result.Report.SharedWith != "" {
		return nil
	}
	isOwn := func(p sqlgen.Param) bool { return p.Field.Name == params.RunID || p.Field.Name == params.RunTime }
	request := order.Request{
		Identity:   "after " + c.ID,
		At:         c.Order.At,
		Inherited:  slices.DeleteFunc(slices.Clone(c.Order.Values), isOwn),
		Unattended: true,
	}
	settings := c.service.Config()
	var errs []error
	for _, name := range settings.Names() {
		if settings.Pipelines[name].Trigger.After == c.Order.Pipeline {
			request.Pipeline = name
			_, err := c.service.Start(ctx, request)
			errs = append(errs, err)
		}
	}
	return failure.Join(errs...)
}

func (c *conclusion) audit(ctx context.Context) error {
	if c.service.Config().Audit == nil {
		return nil
	}
	account, err := accountOf(ctx, c.Run, c.result.Report, c.parted)
	if err != nil {
		return err
	}
	return c.service.Audit(ctx, account)
}

func (c *conclusion) archive(ctx context.Context) error {
	status := c.result.Report.Status
	if status == Cancelled || c.Order.Filled.FindsOwnInput() {
		return nil
	}
	return c.Archive().Move(ctx, slices.DeleteFunc(own(c.parted.decided), c.Archive().IsShared), status == Failed)
}

func (c *conclusion) clean(ctx context.Context) error {
	return clean(ctx, c.Run, c.mayBeRetried())
}

// mayBeRetried reports whether the run failed, or has rejected rows to be found again in its input.
func (c *conclusion) mayBeRetried() bool {
	report := c.result.Report
	return !report.Status.OK() || (report.Rows.Rejected > 0 && c.Order.Filled.Errors.Policy != config.PolicyDiscard)
}

// dropBulk keeps the list of files, for a retry or a replay.
func (c *conclusion) dropBulk(ctx context.Context) error {
	return c.Journal.DropBulk(ctx, startStep, files.ListStep)
}

// notification is the data of the event that tells of a run's end.
type notification struct {
	Report
	Version int `json:"version"`
	// Query and Offset are a read's: what it read, and how many rows.
	Query  string `json:"query,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
}

func (c *conclusion) notify(ctx context.Context) error {
	report, p := c.result.Report, c.Order.Filled
	if report.Status == Skipped {
		return nil
	}
	data := notification{Report: report, Version: 1}
	if p.ReadsBigQuery() {
		data.Query = cmp.Or(p.From.SQL, p.From.Table)
		data.Offset = &report.Rows.Read
	}
	notice := notify.Notice{Pipeline: report.Pipeline, Outcome: string(Failed), At: report.FinishedAt, Data: data}
	if report.Status == Succeeded {
		notice.Outcome = string(Succeeded)
	}
	settings := config.WithSecrets(p.Notify, c.service.Config().Pipelines[c.Order.Pipeline].Notify)
	return notify.Notifier{Settings: settings, Publisher: c.service.Publisher, Steps: c.steps}.Send(ctx, notice)
}
