package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run/operate"
)

func (a *app) replayCommand() *cobra.Command {
	var asked operate.Replay
	var within period
	command := &cobra.Command{
		Use:   "replay PIPELINE --since TIME",
		Short: "Run a period's inputs again under today's config",
		Long: "Runs the inputs of a period again, in order and from the archive too, and waits for them.\n" +
			"It checks them all first, and starts nothing if that would double rows. What arrives meanwhile waits.",
		Example: "  sluice replay orders --since 7d --dry-run\n" +
			"  sluice replay orders --since 2024-03-01 --until 2024-03-05",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePipeline,
		RunE: a.withPipeline(func(ctx context.Context, o operator, name string) (err error) {
			asked.Pipeline = name
			if asked.Since, asked.Until, err = within.parse(); err != nil {
				return err
			}
			if asked.DryRun {
				return o.replay(ctx, asked)
			}
			o.session.Drive()
			return o.whilePaused(ctx, name, func() error { return o.replay(ctx, asked) })
		}),
	}
	within.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&asked.Force, "force", false, "go on though inputs are gone, or later rows may be overwritten")
	flags.BoolVar(&asked.DryRun, "dry-run", false, "list the inputs, and run nothing")
	return command
}

// whilePaused keeps what arrives during some work from being overwritten by it. A pause that was there stays, and so
// does its own if the command is interrupted, since the work's runs go on.
func (o operator) whilePaused(ctx context.Context, pipeline string, work func() error) error {
	summaries, err := o.runs.Summaries(ctx, operate.Filter{Pipeline: pipeline, Since: time.Now()})
	if err != nil {
		return err
	}
	if len(summaries) > 0 && !summaries[0].PausedSince.IsZero() {
		return work()
	}
	if err := o.runs.Pause(ctx, pipeline); err != nil {
		return asUsage(err)
	}
	err = work()
	if ctx.Err() == nil {
		unresumed := o.runs.Resume(ctx, pipeline)
		if unresumed == nil {
			return err
		}
		err = errors.Join(err, unresumed)
	}
	o.note("%s stays paused. Once the replay's runs have ended: sluice resume %s", pipeline, shellWord(pipeline))
	return err
}

// replay cancels nothing when it is interrupted, since half a replay may leave old rows over newer ones.
func (o operator) replay(ctx context.Context, asked operate.Replay) error {
	replayed, err := begin(ctx, func(ctx context.Context) (operate.Replayed, error) {
		return o.runs.Replay(ctx, asked)
	})
	switch {
	case err != nil:
		return asUsage(err)
	case len(replayed.Runs) == 0:
		o.note("That period has no input to run again.")
		return nil
	case asked.DryRun:
		return o.listInputs(replayed)
	}
	ids := make([]string, len(replayed.Runs))
	for i, started := range replayed.Runs {
		ids[i] = started.Run
	}
	return o.awaitAll(ctx, ids)
}

func (o operator) listInputs(replayed operate.Replayed) error {
	if o.json {
		return printEach(o.app, replayed.Runs)
	}
	table := show.NewTable(o.out, "FIRST RUN", "INPUT")
	for _, planned := range replayed.Runs {
		table.Add(planned.Of, console.Inputs(planned.Files))
	}
	return table.Close()
}
