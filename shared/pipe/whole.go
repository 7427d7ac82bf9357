package pipe

import (
	"context"
	"errors"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

// runWhole plans a file that the run's plan has not looked at, and reads all its parts as one.
func (r *partRun) runWhole(ctx context.Context, looker source.Looker) (err error) {
	defer failure.Recover(ctx, &err)
	plan, err := looker.Look(ctx, r.input.File, r.shard.round.Reading)
	if bad, isBadRow := errors.AsType[*rows.Bad](err); isBadRow {
		return r.onUnreadable(bad)
	}
	if err != nil {
		return err
	}
	var found findings
	var seen []infer.Evidence
	var whole input.Summary
	defer func() {
		whole.Evidence = infer.Join(seen...)
		r.result.Summary = whole
	}()
	// Only an archive or a workbook has several, and each counts its own lines.
	for _, part := range plan.Parts {
		r.input = plan.Inputs[part.Input]
		before := r.result.Read
		if err := r.run(ctx, part); err != nil {
			return err
		}
		own := &PartResult{Summary: r.result.Summary, Read: r.result.Read - before}
		found.parts = append(found.parts, finding{Part: part, PartResult: own})
		seen = append(seen, own.Evidence)
		whole.Stale = whole.Stale || own.Stale
	}
	for _, in := range plan.Inputs {
		r.result.PassedOver += in.Layout.PassedOver()
		r.result.Notes = input.Notes(*in.Layout)
	}
	if whole.Stale {
		return nil
	}
	_, err = found.miscounted()
	return err
}
