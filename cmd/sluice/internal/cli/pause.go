package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
)

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause PIPELINE",
		Short: "Hold a pipeline back",
		Long: "What arrives for a paused pipeline waits, and nothing is lost. Runs that are under way go on, and\n" +
			"sluice run, retry and replay still work.",
		Example: "  sluice pause orders",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completePipeline,
		RunE: a.withPipeline(func(ctx context.Context, o operator, name string) error {
			if err := o.runs.Pause(ctx, name); err != nil {
				return asUsage(err)
			}
			return o.printPaused(name, true, "is paused. What arrives waits for: sluice resume "+shellWord(name))
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "resume PIPELINE",
		Short:   "Let a paused pipeline go on, with all that has waited",
		Example: "  sluice resume orders",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completePipeline,
		RunE: a.operate(func(ctx context.Context, o operator, args []string) error {
			if err := o.runs.Resume(ctx, args[0]); err != nil {
				return asUsage(err)
			}
			if o.target == targetLocal && o.session.Hosts {
				return o.printPaused(args[0], false, "is not paused. What has waited goes on under sluice dev.")
			}
			return o.printPaused(args[0], false, "is not paused, and takes what has waited.")
		}),
	}
}

func (a *app) printPaused(pipeline string, isPaused bool, words string) error {
	if a.json {
		return printJSON(a.out, map[string]any{"pipeline": pipeline, "paused": isPaused})
	}
	_, err := fmt.Fprintln(a.out, show.Text(pipeline+" "+words))
	return err
}

// withPipeline makes the body of a command whose argument is one of the config's pipelines.
func (a *app) withPipeline(work func(context.Context, operator, string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cfg, err := a.configFor(args[0], nil)
		if err != nil {
			return err
		}
		return a.withRuns(command.Context(), cfg, func(ctx context.Context, o operator) error {
			return work(ctx, o, args[0])
		})
	}
}
