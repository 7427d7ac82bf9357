package engine

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/poll"
)

func (e *Engine) poller() poll.Poller { return poll.Poller{Runs: e.Service, Intake: e.TakeAll} }

// Poll takes in the new files of a pipeline's remote. Call it on a schedule.
func (e *Engine) Poll(ctx context.Context, pipeline string) error {
	return e.poller().Scheduled(ctx, pipeline)
}

// Backfill takes in the files that a pipeline's trigger has missed, which for a remote is one poll. It gives the
// pipeline's runs meanwhile, oldest first. Some may not have ended.
func (e *Engine) Backfill(ctx context.Context, pipeline string) (runs []string, err error) {
	began := e.Now()
	isPaused, err := e.Intake.Inboxes.IsPaused(ctx, pipeline)
	switch {
	case err != nil:
	case isPaused:
		err = failure.Conflict("pipeline %s is paused: resume it first", pipeline)
	case config.IsRemote(e.Config().Pipelines[pipeline].Trigger.Files):
		err = e.poller().Once(ctx, pipeline)
	default:
		err = e.CatchUp(ctx, pipeline)
	}
	if err == nil {
		err = e.AwaitTaken(ctx, pipeline)
	}
	if err != nil {
		return nil, err
	}
	err = e.Digests(ctx, operate.Filter{Pipeline: pipeline, Since: began}, func(digest history.Digest) bool {
		runs = append(runs, digest.Run)
		return true
	})
	slices.Reverse(runs)
	return runs, err
}
