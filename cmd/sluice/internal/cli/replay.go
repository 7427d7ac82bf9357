package cli

import (
	"context"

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
			"It checks them all first, and starts nothing if that would double rows.",
		Example: "  sluice replay orders --since 7d --dry-run\n" +
			"  sluice replay orders --since 2024-03-01 --until 2024-03-05",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePipeline,
		RunE: a.withPipeline(func(ctx context.Context, o operator, name string) (err error) {
			asked.Pipeline = name
			if asked.Since, asked.Until, err = within.parse(); err != nil {
				return err
			}
			return o.replay(ctx, asked)
		}),
	}
	within.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&asked.Force, "force", false, "go on though inputs are gone, or later rows may be overwritten")
	flags.BoolVar(&asked.DryRun, "dry-run", false, "list the inputs, and run nothing")
	return command
}

// replay cancels nothing when it is interrupted, since half a replay may leave old rows over newer ones.
func (o operator) replay(ctx context.Context, asked operate.Replay) (err error) {
	if !asked.DryRun {
		o.session.Drive()
	}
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
	err = o.awaitAll(ctx, ids)
	if err != nil && interrupted(ctx) {
		o.note("The replay's runs go on. See them with: sluice runs --pipeline %s", shellWord(asked.Pipeline))
	}
	return err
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
