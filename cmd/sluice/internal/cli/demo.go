package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
)

//go:embed demo
var demoFiles embed.FS

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Take a tour of write, lookup, read and export",
		Long: "Runs all four verbs on the stand-ins, and shows each result. " +
			"It needs no set-up and leaves nothing behind.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if a.target != targetLocal {
				return usage("demo works only with --target local")
			}
			dir, err := os.MkdirTemp("", "sluice-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			tour := &app{
				configPath: filepath.Join(dir, "sluice.yaml"),
				stateDir:   dir,
				target:     targetLocal,
				out:        a.out,
				log:        a.out,
			}
			return tour.demo(command.Context())
		},
	}
}

func demoFile(name string) []byte {
	content, _ := demoFiles.ReadFile("demo/" + name) // The tour names only files that it has.
	return content
}

// demo starts what sluice dev does, so that dropped files fire their triggers, and joins it as any command would.
func (a *app) demo(ctx context.Context) error {
	if err := os.WriteFile(a.configPath, demoFile("sluice.yaml"), 0o600); err != nil {
		return err
	}
	cfg, err := config.Load(a.configPath, config.Options{})
	if err != nil {
		return err
	}
	a.logQuietly()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return session.Dev(
		ctx,
		session.DevOptions{Dir: a.stateDir, ConfigPath: a.configPath},
		func(session.Addresses) error {
			defer stop()
			return a.withRuns(ctx, cfg, func(ctx context.Context, o operator) error {
				t := &tour{operator: o, ctx: ctx}
				t.walk()
				return t.err
			})
		},
	)
}

// tour does nothing more once a step has failed.
type tour struct {
	operator
	ctx context.Context
	err error
}

func (t *tour) walk() {
	t.say("Sluice runs here on stand-ins for BigQuery, Cloud Storage and Cloud Tasks, with this sluice.yaml:")
	t.quote(demoFile("sluice.yaml"))

	t.say(
		"1. write. A file from a German spreadsheet lands in gs://drop/orders/, with a title row, " +
			"semicolons and decimal commas:",
	)
	t.quote(demoFile("monday.csv"))
	t.drop("monday.csv")
	t.query("SELECT * FROM shop.orders ORDER BY Order_ID")

	t.say("A second file has other headers in another order. It changes order 1002, adds 1004, and has a bad row:")
	t.quote(demoFile("tuesday.csv"))
	t.drop("tuesday.csv")
	t.query("SELECT * FROM shop.orders ORDER BY Order_ID")

	t.say("2. lookup. Three tickets get their customer's name and country from this table:")
	t.query(string(demoFile("customers.sql")))
	t.quote(demoFile("questions.jsonl"))
	t.put("gs://drop/questions.jsonl", "questions.jsonl")
	t.run("customer", "gs://drop/questions.jsonl")

	t.say("3. read. A query's result goes to a file in gs://reports/:")
	t.run("revenue")
	t.cat("gs://reports/revenue.csv")

	t.say("4. export. A Hive-style folder becomes a partitioned table. A second run reads only the day that is new:")
	t.put("gs://lake/visits/day=2024-03-01/part-0.jsonl", "visits-1.jsonl")
	t.run("visits")
	t.put("gs://lake/visits/day=2024-03-02/part-0.jsonl", "visits-2.jsonl")
	t.run("visits")
	t.query("SELECT day, page, views FROM web.visits ORDER BY day, page")

	t.say(
		"Next, try a file of your own:\n\n  sluice load FILE data.first\n" +
			"  sluice sql 'SELECT * FROM data.first LIMIT 10'\n  sluice init FILE",
	)
}

func (t *tour) step(do func() error) {
	if t.err == nil {
		t.err = do()
	}
}

func (t *tour) say(text string) {
	t.step(func() error {
		_, err := fmt.Fprintf(t.out, "%s\n\n", text)
		return err
	})
}

func (t *tour) quote(text []byte) {
	for line := range strings.Lines(string(text) + "\n") {
		t.step(func() error {
			_, err := fmt.Fprintln(t.out, strings.TrimRight("    "+line, " \r\n"))
			return err
		})
	}
}

func (t *tour) query(sql string) {
	t.step(func() error {
		defer fmt.Fprintln(t.out)
		return t.runSQL(t.ctx, t.session, config.DefaultConnection, sql, "table")
	})
}

func (t *tour) withStore(use func(*blob.Store) error) {
	t.step(func() error {
		store, err := t.session.Store()
		if err != nil {
			return err
		}
		return use(store)
	})
}

func (t *tour) put(uri, name string) {
	t.withStore(func(store *blob.Store) error {
		_, err := store.Write(t.ctx, uri, blob.Absent, demoFile(name))
		return err
	})
}

func (t *tour) cat(uri string) {
	t.withStore(func(store *blob.Store) error {
		content, err := store.Read(t.ctx, uri)
		t.quote(content)
		return err
	})
}

func (t *tour) run(pipeline string, paths ...string) {
	t.step(func() error {
		request, settings := order.Request{Pipeline: pipeline}, t.session.Config.Pipelines[pipeline]
		if _, err := t.gather(t.ctx, settings, paths, &request); err != nil {
			return err
		}
		defer fmt.Fprintln(t.out)
		return t.carryOut(t.ctx, settings, request, nil, "")
	})
}

// drop uploads a file, and follows the run that its event starts.
func (t *tour) drop(name string) {
	var before []run.Report
	t.step(func() (err error) {
		before, _, err = t.runs.List(t.ctx, operate.Filter{})
		return err
	})
	t.put("gs://drop/orders/"+name, name)
	t.step(func() (err error) {
		reports := before
		for len(reports) == len(before) && err == nil {
			if err = gax.Sleep(t.ctx, 10*time.Millisecond); err == nil {
				reports, _, err = t.runs.List(t.ctx, operate.Filter{})
			}
		}
		if err != nil {
			return err
		}
		report, err := t.await(t.ctx, reports[0].Run, nil)
		if err == nil {
			err = t.conclude(t.out, report)
		}
		if fmt.Fprintln(t.out); err == nil && report.Rejects != "" {
			t.cat(report.Rejects)
		}
		return err
	})
}
