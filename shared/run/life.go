package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// life is one replay of a run, up to its outcome.
type life struct {
	*Run
	turns  turns
	result Result
	late   bool
}

// replay takes a run from its order to its outcome, passing quickly over what its journal has.
func replay(ctx context.Context, r *Run, watching bool) error {
	l := &life{Run: r, turns: turns{Run: r, watching: watching}}
	l.result.Report.Status = Succeeded
	if err := l.end(ctx, l.live(ctx)); err != nil {
		return err
	}
	return r.steps.Record(ctx, OutcomeStep, l.result)
}

// live is the whole of a run. Every call that it makes is a step.
func (l *life) live(ctx context.Context) (err error) {
	defer failure.Recover(ctx, &err)
	call, err := l.awaitCall(ctx, l.turns.watching)
	if err != nil {
		return err
	}
	if call.Result != nil {
		l.result = *call.Result
		return nil
	}
	l.Order.SparesLoads = l.Order.SparesLoads || call.SparesLoads
	if err := l.assemble(ctx); err != nil {
		return err
	}
	isLarge := l.Order.Inbox == "" && RouteOf(l.Order, l.parts).IsLarge(l.inputBytes())
	l.late = l.Order.Late || call.Late || isLarge
	if l.Order.Resume != nil {
		return l.resume(ctx)
	}
	work, err := l.plan(ctx)
	if err != nil || work.Idle {
		l.result.Report.Status = Skipped
		l.result.Report.Notes = work.Notes
		return err
	}
	last, err := rounds{Run: l.Run, turns: l.turns, work: work, late: l.late}.settle(ctx)
	if err != nil {
		return err
	}
	l.result.Report.addRound(last)
	l.result.Report.countChecks(l.Order.Filled.Checks, *last.Seal)
	if !work.Typed() {
		l.result.Report.setFiles(last.Taken(work))
	}
	switch {
	case last.Seal.Failure != "":
		return last.Seal.Err()
	case last.Seal.Idle:
		l.result.Report.Status = Skipped
		return nil
	case last.Seal.Manifest == nil:
		return l.passOverEmpty(ctx, work, last)
	}
	err = l.commit(ctx, work, last)
	if outdated, isOutdated := errors.AsType[*sink.Outdated](err); isOutdated {
		l.result.Report.skipAs(outdated)
		return nil
	}
	if err != nil {
		return err
	}
	return l.postSQL(ctx)
}

func (l *life) assemble(ctx context.Context) (err error) {
	if l.Order.Refusal != "" {
		return failure.New("%s", l.Order.Refusal)
	}
	if l.Order.FileCount > 0 && !l.Journal.Has(PlanStep) {
		l.Order.Files, err = l.Files(ctx)
	}
	if err == nil {
		_, err = l.Build(ctx)
	}
	return err
}

func (l *life) resume(ctx context.Context) error {
	if err := json.Unmarshal(l.Order.Resume, &l.result.Report); err != nil {
		return err
	}
	l.result.Report.Status = Succeeded
	l.result.Report.Error = nil
	return l.postSQL(ctx)
}

// preSQLComesFirst is true unless pre_sql can only be meant for the destination, and so can wait for good input.
func (l *life) preSQLComesFirst() bool {
	isForSink := l.parts.Sink.Traits().InBigQuery && !l.parts.Pipe.Source.Traits().ReadsTables
	return l.Order.Filled.PreSQL != "" && !isForSink
}

func (l *life) plan(ctx context.Context) (pipe.Work, error) {
	traits := l.parts.Pipe.Source.Traits()
	needed := traits.Turns
	// A plan that depends on what earlier runs wrote waits for them, and so does a script that may change it.
	if traits.FollowsSink || l.preSQLComesFirst() {
		needed = l.turns.keys()
	}
	err := l.turns.await(ctx, needed)
	if err == nil && l.preSQLComesFirst() {
		err = l.preSQL(ctx)
	}
	if err != nil {
		return pipe.Work{}, err
	}
	return step.Note(ctx, l.steps, PlanStep, func() (pipe.Work, error) { return l.parts.Pipe.Plan(ctx, l.steps) })
}

// passOverEmpty follows an input with no rows. It changes nothing, but a script that has begun something ends it.
func (l *life) passOverEmpty(ctx context.Context, work pipe.Work, last pipe.Round) error {
	err := l.checkpoint(ctx, work, last, sink.Outcome{Table: work.View.Table})
	if err != nil || !l.preSQLComesFirst() {
		return err
	}
	return l.postSQL(ctx)
}

func (l *life) commit(ctx context.Context, work pipe.Work, last pipe.Round) (err error) {
	destination, manifest := l.parts.Sink, *last.Seal.Manifest
	// Once something further on has been decided, nothing may keep the replay from getting there.
	if l.steps.MayFail() {
		_, err = destination.Prepare(ctx, l.steps, manifest)
	}
	if err == nil && !l.preSQLComesFirst() {
		err = l.preSQL(ctx)
	}
	if err != nil {
		return err
	}
	outcome, err := destination.Publish(ctx, l.steps, manifest)
	if outcome.Partitions == nil && outcome.Committed {
		outcome.Partitions = work.Partitions
	}
	l.result.Report.addOutcome(outcome)
	// What failed after the rows landed must not bring them again. But a script that failed may have taken only some.
	hasLanded := err == nil || (failure.Final(err) && outcome.Committed && !destination.Traits().Script)
	if !hasLanded {
		return err
	}
	return cmp.Or(l.checkpoint(ctx, work, last, outcome), err)
}

func (l *life) checkpoint(ctx context.Context, work pipe.Work, last pipe.Round, outcome sink.Outcome) error {
	ticket, err := l.turns.firstTicket(ctx)
	if err != nil {
		return err
	}
	return l.parts.Pipe.Source.Checkpoint(ctx, source.Taken{
		Steps:     l.steps,
		Ticket:    ticket,
		Memory:    work.Memory,
		Files:     last.Taken(work),
		Committed: outcome.Committed,
		Table:     outcome.Table,
		Written:   outcome.Written,
	})
}

func (l *life) preSQL(ctx context.Context) error {
	tookEffect, err := l.script(ctx, "pre_sql", l.Order.Filled.PreSQL)
	l.result.Report.RanPreSQL = tookEffect
	return err
}

func (l *life) postSQL(ctx context.Context) error {
	l.steps.Unstoppable()
	_, err := l.script(ctx, "post_sql", l.Order.Filled.PostSQL)
	l.result.Resumable = err != nil
	return err
}

func (l *life) script(ctx context.Context, name, sql string) (tookEffect bool, err error) {
	if sql == "" {
		return false, nil
	}
	p, client := l.Order.Filled, l.parts.Scripts
	job := bq.QueryJob(sqlgen.New(l.Order.Values).Statement(sql), "")
	if near, err := client.Name(cmp.Or(p.To.Table, p.From.Table)); err == nil {
		job.Near = &near
	}
	result, err := jobs.Runner{Steps: l.steps, Client: client}.Run(ctx, name, jobs.Script, job)
	return err == nil || result.Applied, err
}

// end completes the result by how the replay ended, or passes on an error that does not end the run.
func (l *life) end(ctx context.Context, cause error) error {
	switch {
	case cause == nil:
	case failure.Final(cause) && l.awaitsRights(cause):
		return &step.Wait{For: "a right", Delay: grantDelay / 30}
	case !failure.Final(cause) || !l.steps.MayFail():
		return cause
	default:
		l.fail(cause)
	}
	parted, err := partingOf(ctx, l.Run, l.result.Split)
	if err != nil {
		return err
	}
	l.result.Back = parted.back
	if len(l.result.Report.Files) == 0 {
		l.result.Report.setFiles(parted.decided)
	}
	l.result.Report.noteParting(l.Order.Pipeline, parted)
	l.result.Report, err = l.completed(l.result.Report)
	if err != nil {
		return err
	}
	l.result.Report.FinishedAt = l.service.Now().UTC()
	l.result.Ending, err = l.Journal.Ending()
	return err
}

func (l *life) fail(cause error) {
	report := &l.result.Report
	isOfMany := l.Order.FileCount > 0 || max(len(l.Order.Files), source.CountMessages(l.Order.Files)) > 1
	if l.Order.OneByOne && isOfMany && l.Journal.Has(PlanStep) && !report.Committed && mayBeOneFiles(cause) {
		l.result.Split = true
		note := "its files try again in smaller runs, after: " + cause.Error()
		*report = Report{Status: Skipped, Notes: []string{note}}
		return
	}
	report.Status = Failed
	report.Error = report.problemOf(cause)
	if stop, isStopped := errors.AsType[*step.Stop](cause); isStopped && stop.Cancelled {
		report.Status = Cancelled
	}
}
