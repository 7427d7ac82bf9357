package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run"
)

// operate makes the body of a command that needs the engine, but none of the config's pipelines by name.
func (a *app) operate(
	work func(ctx context.Context, o operator, args []string) error,
) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cfg, err := a.looseConfig()
		if err != nil {
			return err
		}
		return a.withRuns(
			command.Context(),
			cfg,
			func(ctx context.Context, o operator) error { return work(ctx, o, args) },
		)
	}
}

func (a *app) retryCommand() *cobra.Command {
	var force, rejected bool
	command := &cobra.Command{
		Use:   "retry ID",
		Short: "Run a failed or cancelled run again",
		Long: "Runs the same input again under today's config. If the run had committed, " +
			"only what follows the commit is done.\n" +
			"Once a retry has succeeded, another does nothing.\n" +
			"With --rejected it takes only the rows that the run rejected, and never lands one twice.",
		Example: "  sluice retry 9f2c41d07ab3e5608c1d22fa",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			// Without its pipeline, a retry would fall back on the settings that failed.
			if _, err := config.Load(a.configPath, config.Options{}); isFile(a.configPath) && !a.isRemote() {
				return err
			}
			return nil
		},
		RunE: a.operate(func(ctx context.Context, o operator, args []string) error {
			id, err := o.runs.CompleteID(ctx, args[0])
			if err != nil {
				return asUsage(err)
			}
			retry := o.runs.Retry
			if rejected {
				retry = o.runs.RetryRejected
			}
			start := func(ctx context.Context) (run.Report, error) { return retry(ctx, id, force) }
			report, err := begin(ctx, start)
			if err == nil && report.Status.OK() && rejected {
				o.note("No rejected row of run %s is left to try.", id)
				return o.conclude(o.out, report)
			}
			if err == nil && report.Status.OK() {
				return o.leaveAlone(id, report)
			}
			if err == nil {
				report, err = o.await(ctx, report.Run, nil)
			}
			if err != nil {
				return asUsage(err)
			}
			if err := o.conclude(o.out, report); err != nil {
				return err
			}
			return o.awaitFollowers(ctx, report)
		}),
	}
	command.Flags().BoolVar(&rejected, "rejected", false, "run only the rows that it rejected")
	command.Flags().BoolVar(&force, "force", false, "retry though it may overwrite a later run's rows")
	return command
}

// leaveAlone tells why a retry started nothing. done is the run that was asked for, or its retry.
func (o operator) leaveAlone(asked string, done run.Report) error {
	when := done.FinishedAt.Local().Format(time.DateTime)
	if done.Run == asked {
		o.note("Nothing was run: run %s did not fail. It ended as %s at %s.", done.Run, done.Status, when)
	} else {
		o.note("Nothing was run: its retry, run %s, ended as %s at %s.", done.Run, done.Status, when)
	}
	if o.json {
		return printJSON(o.out, done)
	}
	return nil
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a run before it commits",
		Long: "Stops a run, which then has delivered no row. " +
			"A run whose commit is already decided goes on to its end, and the command fails.",
		Example: "  sluice cancel 9f2c41d07ab3e5608c1d22fa",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.operate(func(ctx context.Context, o operator, args []string) error {
			id, err := o.runs.CompleteID(ctx, args[0])
			if err != nil {
				return asUsage(err)
			}
			report, err := o.runs.Cancel(ctx, id)
			if err == nil {
				report, err = o.await(ctx, report.Run, nil)
			}
			if err != nil {
				return asUsage(err)
			}
			hadNoEffect := report.Status == run.Cancelled || report.Status == run.Failed && !report.Committed
			if err := o.conclude(o.out, report); hadNoEffect {
				return nil
			} else if err != nil {
				return err
			}
			return fmt.Errorf("it is too late to cancel run %s: it has %s", report.Run, report.Status)
		}),
	}
}

func (a *app) backfillCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backfill PIPELINE",
		Short: "Run a pipeline on the files that its trigger has missed",
		Long: "Takes in each file that matches trigger.files and has had no run, in name order, " +
			"and waits for them all.",
		Example:           "  sluice backfill orders",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := a.configFor(args[0], nil)
			if err != nil {
				return err
			}
			return a.withRuns(
				command.Context(),
				cfg,
				func(ctx context.Context, o operator) error { return o.backfill(ctx, args[0]) },
			)
		},
	}
}

// backfill cancels nothing when it is interrupted: a cancelled run is its file's run, so the next backfill would pass
// the file over.
func (o operator) backfill(ctx context.Context, pipeline string) (err error) {
	defer func() {
		if err != nil && interrupted(ctx) {
			o.note(
				"The runs that have started go on. To wait for them and start the rest: sluice backfill %s",
				pipeline,
			)
		}
	}()
	o.session.Drive()
	ids, err := o.runs.Backfill(ctx, pipeline)
	if err != nil {
		return asUsage(err)
	} else if len(ids) == 0 {
		o.note("No file was missed.")
		return nil
	}
	return o.awaitAll(ctx, ids)
}

// awaitAll waits for runs and those that follow them, and lists them.
func (o operator) awaitAll(ctx context.Context, ids []string) (err error) {
	bar := show.Bar(o.log, english.Plural(len(ids), "run", ""), int64(len(ids)), false)
	reports, failed := make([]run.Report, len(ids)), 0
	var followers error
	for i, id := range ids {
		if reports[i], err = o.runs.Wait(ctx, id); err != nil {
			return err
		} else if !reports[i].Status.OK() {
			failed++
		}
		followers = errors.Join(followers, o.awaitFollowers(ctx, reports[i]))
		_ = bar.Add(1)
	}
	if err := errors.Join(o.printReports(reports), followers); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d runs did not succeed; see why with sluice runs ID", failed, len(ids))
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check APIs, permissions, locations and the queue",
		Long: "Checks what the config needs of its target, and prints the command that fixes each fault. " +
			"It changes nothing.\n" +
			"With --target cloud it checks your own rights; with a URL, those of the deployed functions.",
		Example: "  sluice doctor --target cloud",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := config.Load(
				a.configPath,
				config.Options{WithoutPipelines: a.isRemote() || !isFile(a.configPath)},
			)
			if err != nil {
				return err
			}
			return a.inSession(command.Context(), cfg, a.examine)
		},
	}
}

func (a *app) examine(ctx context.Context, s *session.Session) error {
	findings, err := s.Examine(ctx)
	if err != nil {
		return err
	}
	faults := 0
	for _, finding := range findings {
		text := "ok    " + finding.Check
		if finding.Problem != "" {
			text = "FAIL  " + finding.Check + ": " + finding.Problem
			faults++
		}
		if finding.Fix != "" {
			text += "\n      fix: " + finding.Fix
		}
		if a.json {
			err = errors.Join(err, printJSON(a.out, finding))
		} else {
			fmt.Fprintln(a.out, show.Lines(text))
		}
	}
	if faults > 0 {
		return fmt.Errorf("%d of %d checks failed", faults, len(findings))
	}
	return err
}
