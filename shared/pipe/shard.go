package pipe

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/stage"
)

// attempt is one attempt at a shard.
type attempt struct {
	Pipe
	task  Assignment
	round Round
	// place starts the URI of whatever it stores.
	place string

	marker  Marker
	flow    *stage.Flow
	writer  sink.Writer
	rejects rejectsFile
	// asked is nil unless only the rows that an earlier run rejected are wanted.
	asked *asked
	held  input.Held
	// read counts the good rows so far, for the plan's limit.
	read int64
}

func (a *attempt) run(ctx context.Context) error {
	if a.Spool != nil {
		a.rejects.open = func() blob.Upload { return a.Spool.Upload(ctx, a.place+"-rejects.jsonl", blob.Absent) }
	}
	if err := a.absorb(a.open(ctx)); err != nil {
		return err
	}
	var evidence []infer.Evidence
	defer func() { _ = a.held.Close() }() // Nothing that was read depends on it.
	ahead := fetcher{task: a.task, left: a.round.Left}
	ahead.from, _ = a.Source.(source.Looker)
	defer ahead.fetching.Wait()
	for i, part := range a.task.Parts {
		ahead.before(ctx, i)
		if i > 0 && part.Input != a.task.Parts[i-1].Input {
			_ = a.held.Close()
		}
		result, err := readPart(ctx, a, a.task.FirstPart+i, part)
		if err != nil {
			return err
		}
		if a.Sharing == AsOne {
			evidence = append(evidence, result.Evidence)
			result.Evidence = infer.Evidence{}
		}
		a.marker.Parts = append(a.marker.Parts, result)
	}
	a.marker.Evidence = infer.Join(evidence...)
	return a.absorb(a.finish())
}

// absorb keeps an error that trying again cannot mend for the judge to weigh.
func (a *attempt) absorb(err error) error {
	if !a.isFinal(err) {
		return err
	}
	a.marker.Void = true
	a.marker.Failure = err.Error()
	return nil
}

func (a *attempt) open(ctx context.Context) (err error) {
	defer failure.Recover(ctx, &err)
	if a.Only != nil {
		a.asked, err = readAsked(ctx, a.Pipe)
	}
	if a.round.Staging == nil || err != nil {
		a.marker.Void = true
		return err
	}
	chain, err := a.Stages.With(a.round.Pins)
	if err != nil {
		return err
	}
	staging := *a.round.Staging
	chain.Stages = append(chain.Stages, a.Sink.Stages(staging)...)
	program, err := chain.Compile(ctx, a.round.Input, &a.marker.Usage)
	if err != nil {
		return err
	}
	a.flow, err = program.Open(ctx, staging.Columns, a.Sink.Checks(staging)...)
	if err != nil {
		return err
	}
	staging.Columns = a.flow.Columns
	a.writer, err = a.Sink.Open(ctx, staging, a.task.Shard, a.place)
	return err
}

func (a *attempt) finish() (err error) {
	if !a.marker.Void {
		a.marker.Staged, err = a.writer.Finish()
	}
	// The rows that took a run past its limit are shown, though nothing is written.
	gaveUp := slices.ContainsFunc(a.marker.Parts, func(part PartResult) bool { return part.PastLimit })
	if err == nil && (!a.marker.Void || gaveUp) {
		a.marker.Rejects, err = a.rejects.finish()
	}
	return err
}

// reachedLimit reports whether the plan wants no more rows.
func (a *attempt) reachedLimit() bool { return a.task.Limit != nil && a.read >= *a.task.Limit }
