package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const maxPage = 1000

// period is the flags that bound the starts of some runs.
type period struct{ since, until string }

func (p *period) addTo(command *cobra.Command) {
	command.Flags().StringVar(&p.since, "since", "", "start at this `TIME`: 12h, 7d, 2024-03-01 or '2024-03-01 06:00'")
	command.Flags().StringVar(&p.until, "until", "", "end at this `TIME`; a day is included")
}

func (p *period) parse() (since, until time.Time, err error) {
	since, until, err = operate.ParsePeriod(p.since, p.until, time.Now(), time.Local)
	return since, until, asUsage(err)
}

func (a *app) runsCommand() *cobra.Command {
	var filter operate.Filter
	var status string
	var within period
	var summary bool
	command := &cobra.Command{
		Use:   "runs [ID]",
		Short: "List runs, newest first, or show one",
		Long:  "Lists runs, sums them up by pipeline, or shows one. The first six or more characters of an ID will do.",
		Example: `  sluice runs --pipeline orders --status failed
  sluice runs --file acme_0301 --since 7d
  sluice runs --summary --since 30d
  sluice runs 9f2c41d0`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.operate(func(ctx context.Context, o operator, args []string) (err error) {
			if len(args) == 1 {
				return o.showRun(ctx, args[0])
			}
			if filter.Status, err = console.ParseStatus(status); err != nil {
				return usageError{err}
			}
			filter.Since, filter.Until, err = within.parse()
			switch {
			case err != nil:
				return err
			case summary:
				return o.summarize(ctx, filter)
			case filter.Limit < 1:
				return usage("--limit is at least 1")
			}
			return o.listRuns(ctx, filter)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&filter.Pipeline, "pipeline", "", "take only the runs of this `PIPELINE`")
	flags.StringVar(&status, "status", "", "take only this `STATUS`: running, succeeded, skipped, failed or cancelled")
	flags.StringVar(&filter.File, "file", "", "take only the runs of files whose names have or match this `TEXT`")
	within.addTo(command)
	flags.BoolVar(&summary, "summary", false, "give a line for each pipeline, with its runs, failures, rows and cost")
	flags.IntVar(&filter.Limit, "limit", 100, "list at most `N` runs")
	complete(command, "status", "running", "succeeded", "skipped", "failed", "cancelled")
	return command
}

func (o operator) showRun(ctx context.Context, given string) error {
	id, err := o.runs.CompleteID(ctx, given)
	if err != nil {
		return asUsage(err)
	}
	if o.json {
		report, err := o.runs.Report(ctx, id)
		if err != nil {
			return asUsage(err)
		}
		return printJSON(o.out, report)
	}
	detail, err := o.runs.Detail(ctx, id)
	if err == nil {
		show.Detail(o.out, detail)
	}
	return asUsage(err)
}

func (o operator) summarize(ctx context.Context, filter operate.Filter) error {
	filter.Limit = 0
	summaries, err := o.runs.Summaries(ctx, filter)
	switch {
	case err != nil:
		return err
	case len(summaries) == 0:
		o.note("There are no such runs.")
		return nil
	case o.json:
		return printEach(o.app, summaries)
	}
	return show.Summaries(o.out, summaries)
}

func (o operator) listRuns(ctx context.Context, filter operate.Filter) error {
	var reports []run.Report
	for wanted, more := filter.Limit, true; more && len(reports) < wanted; more = filter.Page != "" {
		filter.Limit = min(wanted-len(reports), maxPage)
		found, page, err := o.runs.List(ctx, filter)
		if err != nil {
			return err
		}
		reports, filter.Page = append(reports, found...), page
	}
	if filter.Page != "" {
		defer o.note("These are the newest %d; --limit gives more.", len(reports))
	}
	if len(reports) == 0 {
		o.note("There are no such runs.")
		return nil
	}
	return o.printReports(reports)
}

func (o operator) printReports(reports []run.Report) error {
	if o.json {
		return printEach(o.app, reports)
	}
	return show.Runs(o.out, reports)
}

// printEach prints a line of JSON for each value.
func printEach[T any](a *app, values []T) (err error) {
	for _, value := range values {
		err = cmp.Or(err, printJSON(a.out, value))
	}
	return err
}
