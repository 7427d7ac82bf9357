package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/cmd/sluice/internal/trial"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const testHelp = `Runs each YAML file of DIR, by default tests/ beside the config, on an empty local state. For example:

  setup: CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 2 AS id, NUMERIC '7' AS total
  run:
    - {pipeline: orders, files: [fix.csv]}
    - {pipeline: orders, files: [broken.csv], fails: "line 3"}
  want:
    SELECT id, total FROM shop.orders: [{id: 2, total: 7.5}]

Files are found from the test's folder. Nothing leaves this machine, and your own local state is not touched.`

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "test [DIR]",
		Short:   "Run the tests of your pipelines",
		Long:    testHelp,
		Example: "  sluice test\n  sluice test tests/corrections.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if a.target != targetLocal {
				return usage("test works only with --target local")
			}
			cfg, err := config.Load(a.configPath, config.Options{})
			if err != nil {
				return err
			}
			paths, err := trial.Find(append(args, filepath.Join(filepath.Dir(a.configPath), "tests"))[0])
			if err != nil {
				return usageError{err}
			}
			keepAtHome(cfg)
			return a.runTests(command.Context(), cfg, paths)
		},
	}
}

// keepAtHome stops a test from calling a webhook, or delivering files to a partner's server.
func keepAtHome(cfg *config.Config) {
	for name, pipeline := range cfg.Pipelines {
		pipeline.Notify.URL = ""
		if scheme, rest, found := strings.Cut(pipeline.To.Files, "://"); found && scheme != "gs" {
			_, path, _ := strings.Cut(rest, "/")
			pipeline.To.Files = "gs://remote/" + path
		}
		cfg.Pipelines[name] = pipeline
	}
}

func (a *app) runTests(ctx context.Context, cfg *config.Config, paths []string) error {
	failed := 0
	for _, path := range paths {
		err := a.runTest(ctx, cfg, path)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		verdict, problem := "ok  ", ""
		if err != nil {
			verdict, problem = "FAIL", err.Error()
			failed++
		}
		if a.json {
			err := printJSON(a.out, map[string]any{"test": path, "passed": err == nil, "problem": problem})
			if err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(a.out, "%s  %s\n", verdict, show.Text(path))
		for line := range strings.Lines(problem) {
			fmt.Fprintln(a.out, "     ", show.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, english.Plural(len(paths), "test", ""))
	}
	return nil
}

func (a *app) runTest(ctx context.Context, cfg *config.Config, path string) error {
	test, err := trial.Load(path)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sluice-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	quiet := &app{stateDir: dir, target: targetLocal, in: strings.NewReader(""), out: io.Discard, log: io.Discard}
	for _, script := range test.Setup {
		if _, _, err := quiet.rowsOf(ctx, cfg, script); err != nil {
			return fmt.Errorf("setup: %w", err)
		}
	}
	for i, run := range test.Run {
		if err := quiet.tryRun(ctx, cfg, run); err != nil {
			return fmt.Errorf("run %d, of %s: %w", i+1, run.Pipeline, err)
		}
	}
	var problems []error
	for _, want := range test.Want {
		if err := quiet.check(ctx, cfg, want); err != nil {
			problems = append(problems, fmt.Errorf("%s\n  %w", strings.TrimSpace(want.Query), err))
		}
	}
	return errors.Join(problems...)
}

func (a *app) tryRun(ctx context.Context, cfg *config.Config, run trial.Run) error {
	var flags runFlags
	for name, value := range run.Params {
		flags.params = append(flags.params, name+"="+value)
	}
	err := a.execute(ctx, cfg, run.Pipeline, run.Files, flags)
	_, isMistake := errors.AsType[usageError](err)
	switch {
	case run.Fails == nil || isMistake:
		return err
	case err == nil:
		return fmt.Errorf("it was to fail with %q, but succeeded", *run.Fails)
	case !strings.Contains(err.Error(), *run.Fails):
		return fmt.Errorf("it was to fail with %q, but its error is: %w", *run.Fails, err)
	}
	return nil
}

func (a *app) check(ctx context.Context, cfg *config.Config, want trial.Want) error {
	columns, lines, err := a.rowsOf(ctx, cfg, want.Query)
	if err != nil {
		return err
	}
	difference, err := want.Compare(columns, lines)
	if err == nil && len(difference) > 0 {
		err = errors.New(strings.Join(difference, "\n  "))
	}
	return err
}

// rowsOf runs a test's SQL, which no connection's access limits, and gives its rows as JSON Lines.
func (a *app) rowsOf(ctx context.Context, cfg *config.Config, script string) (schema.Schema, []byte, error) {
	var columns schema.Schema
	var lines bytes.Buffer
	connection := cfg.Connections[config.DefaultConnection]
	connection.Access = ""
	err := a.inSession(ctx, cfg, func(ctx context.Context, s *session.Session) error {
		return a.query(ctx, s, connection, script, func(reader rows.Reader, found schema.Schema) error {
			columns = found
			return printRows(&lines, reader, found, "jsonl")
		})
	})
	return columns, lines.Bytes(), err
}
