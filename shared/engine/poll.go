package engine

import (
	"context"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run/poll"
)

func (e *Engine) poller() poll.Poller { return poll.Poller{Runs: e.Service, Intake: e.TakeAll} }

// Poll takes in the new files of a pipeline's remote. Call it on a schedule.
func (e *Engine) Poll(ctx context.Context, pipeline string) error {
	return e.poller().Scheduled(ctx, pipeline)
}

// Backfill starts runs for the files that a pipeline's trigger has missed, and gives them. For a remote it is one poll.
func (e *Engine) Backfill(ctx context.Context, pipeline string) ([]string, error) {
	if config.IsRemote(e.Config().Pipelines[pipeline].Trigger.Files) {
		return e.poller().Once(ctx, pipeline)
	}
	return e.Intake.Backfill(ctx, pipeline)
}
