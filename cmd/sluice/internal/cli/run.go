package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
)

// runFlags are those that run and load share.
type runFlags struct {
	settings, params []string
	force, dryRun    bool
	outDir           string
	// adHoc says that the pipeline is load's, which serves many folders and tables.
	adHoc bool
}

func (f *runFlags) addTo(command *cobra.Command) {
	addSetFlag(command, &f.settings)
	flags := command.Flags()
	flags.StringArrayVar(&f.params, "param", nil, "give a parameter, as `name=value`")
	flags.BoolVar(&f.force, "force", false, "pass over what earlier runs left: loaded files, cursors and caches")
	flags.BoolVar(
		&f.dryRun,
		"dry-run",
		false,
		"print the schema changes, SQL and bytes to be billed, and change nothing",
	)
	flags.StringVar(&f.outDir, "out", "", "download the output files, and rejected rows as rejects.jsonl, into `DIR`")
}

func addSetFlag(command *cobra.Command, settings *[]string) {
	command.Flags().StringArrayVar(settings, "set", nil, "set a pipeline's `key=value`, as in from.delimiter=';'")
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run PIPELINE [PATH...]",
		Short: "Run a pipeline to its end",
		Long: "Runs a pipeline, and returns once it has notified and cleaned up. A PATH is a gs:// URI or glob, " +
			"a local file,\n" +
			"or - for standard input. One folder stands for from.folder. " +
			"A read or lookup with no destination prints its rows.",
		Example: `  sluice run orders january.csv february.csv
  sluice run orders 'gs://drop/orders/eu/*.csv' --dry-run
  sluice run daily_report --param day=2024-01-31 --out reports`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := a.configFor(args[0], flags.settings)
			if err != nil {
				return err
			}
			return a.execute(command.Context(), cfg, args[0], args[1:], flags)
		},
	}
	flags.addTo(command)
	return command
}

// configFor reads the config for running one of its pipelines.
func (a *app) configFor(pipeline string, settings []string) (*config.Config, error) {
	if a.isRemote() && len(settings) > 0 {
		return nil, usage("a deployed Sluice runs its own config, so --set works only with --target local or cloud")
	} else if a.isRemote() {
		return nil, nil
	}
	// A mistyped name comes first, since --set would make a pipeline of it.
	if cfg, err := config.Load(a.configPath, config.Options{}); err == nil {
		if _, err := findPipeline(cfg, pipeline); err != nil {
			return nil, err
		}
	} else if len(settings) == 0 {
		return nil, err
	}
	return config.Load(a.configPath, config.Options{Pipeline: pipeline, Set: settings})
}

func findPipeline(cfg *config.Config, name string) (config.Pipeline, error) {
	pipeline, found := cfg.Pipelines[name]
	if !found {
		return pipeline, usage("there is no pipeline %q; %s", name, config.Suggest(name, cfg.Names()))
	}
	return pipeline, nil
}

// pairs reads the values of a flag that takes name=value.
func pairs(flag string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, usage("%s takes name=value, not %q", flag, pair)
		}
		values[name] = value
	}
	return values, nil
}

// useEveryCore makes a pipeline's shards small and many enough for this machine's cores, unless its settings say
// otherwise. Those that write files keep their size, since it decides how many files there are.
func useEveryCore(cfg *config.Config, name string) {
	const shardSize = 32 << 20
	p, exists := cfg.Pipelines[name]
	if !exists {
		return
	}
	if p.To.Files == "" {
		p.ShardSize = cmp.Or(p.ShardSize, shardSize)
	}
	p.Parallelism = cmp.Or(p.Parallelism, max(pipe.DefaultLanes, runtime.GOMAXPROCS(0)))
	cfg.Pipelines[name] = p
}

func (a *app) execute(ctx context.Context, cfg *config.Config, name string, paths []string, flags runFlags) error {
	params, err := pairs("--param", flags.params)
	if err != nil {
		return err
	}
	if !a.isRemote() {
		useEveryCore(cfg, name)
	}
	request := order.Request{Pipeline: name, Force: flags.force, Manual: true, Params: params}
	paths, err = expand(paths)
	if err != nil {
		return err
	}
	if flags.outDir != "" && !flags.dryRun {
		if err := os.MkdirAll(flags.outDir, 0o777); err != nil {
			return usage("--out: %w", err)
		}
	}
	return a.withRuns(ctx, cfg, func(ctx context.Context, o operator) error {
		pipeline, err := findPipeline(o.session.Config, name)
		if err != nil {
			return err
		}
		if !flags.dryRun {
			o.session.Drive() // The stand-ins open while the files upload.
		}
		if len(paths) == 1 && isFolder(paths[0]) && !isURI(paths[0]) {
			release, err := o.claimFolder(ctx, paths[0], flags.adHoc, &request)
			if err != nil {
				return err
			}
			defer release() //nolint:errcheck // The lock ends with the process anyway.
		}
		uploads, err := o.gather(ctx, pipeline, paths, &request)
		if err != nil {
			return err
		}
		if flags.dryRun {
			return o.dryRun(ctx, request)
		}
		return o.carryOut(ctx, pipeline, request, uploads, flags.outDir)
	})
}

func (o operator) dryRun(ctx context.Context, request order.Request) error {
	if !o.json {
		return asUsage(o.runs.DryRun(ctx, request, o.out))
	}
	var plan strings.Builder
	if err := o.runs.DryRun(ctx, request, &plan); err != nil {
		return asUsage(err)
	}
	return printJSON(o.out, map[string]any{"pipeline": request.Pipeline, "dry_run": true, "plan": plan.String()})
}

func (o operator) carryOut(
	ctx context.Context,
	pipeline config.Pipeline,
	request order.Request,
	uploads []blob.Object,
	outDir string,
) error {
	report, err := begin(ctx, func(ctx context.Context) (run.Report, error) { return o.runs.Start(ctx, request) })
	if err != nil {
		return asUsage(err)
	}
	var rows io.Writer
	reports := o.out
	if pipeline.ToCaller() {
		rows, reports = o.out, o.log
	}
	if report, err = o.await(ctx, report.Run, rows); err != nil {
		return err
	}
	if outDir != "" {
		err = o.download(ctx, report, outDir)
	}
	if err := errors.Join(o.conclude(reports, report), err); err != nil {
		return err
	}
	if report.Rejects != "" && outDir == "" && !o.json {
		o.note("See the rejected rows with: sluice runs %s", report.Run)
	}
	o.warn(ctx, pipeline, report)
	if report.Rejects == "" { // Otherwise retry --rejected needs them.
		o.session.Dispose(uploads...)
	}
	return o.awaitFollowers(ctx, report)
}

// warn tells what failed after a run's result was settled.
func (o operator) warn(ctx context.Context, pipeline config.Pipeline, report run.Report) {
	if pipeline.Notify.Topic+pipeline.Notify.URL.String() == "" && pipeline.Archive == (config.Archive{}) {
		return
	}
	detail, _ := o.runs.Detail(ctx, report.Run) // The run itself has succeeded.
	for _, warning := range detail.Warnings {
		o.note("warning: %s", warning)
	}
}
