package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

func (a *app) sqlCommand() *cobra.Command {
	formats := []string{"table", "jsonl", "csv"}
	var layout, connection string
	command := &cobra.Command{
		Use:   "sql SQL",
		Short: "Run a statement or a script",
		Long:  "Runs GoogleSQL and prints the rows of its last query. With - it reads the SQL from standard input.",
		Example: `  sluice sql 'SELECT * FROM shop.orders LIMIT 10'
  sluice sql - --format csv < report.sql > report.csv`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if a.json && !command.Flags().Changed("format") {
				layout = "jsonl"
			} else if !slices.Contains(formats, layout) {
				return usage("--format: %q is unknown; %s", layout, config.Suggest(layout, formats))
			}
			script, err := a.readScript(command.Context(), args[0])
			if err != nil {
				return err
			}
			cfg, err := a.looseConfig()
			if err != nil {
				return err
			}
			return a.inSession(command.Context(), cfg, func(ctx context.Context, s *session.Session) error {
				return a.runSQL(ctx, s, connection, script, layout)
			})
		},
	}
	command.Flags().StringVar(&layout, "format", "table", "the `FORMAT`: table, jsonl or csv")
	addConnectionFlag(command, &connection)
	complete(command, "format", formats...)
	return command
}

func (a *app) readScript(ctx context.Context, script string) (string, error) {
	if script == "-" {
		text, err := io.ReadAll(a.input(ctx))
		if err != nil {
			return "", err
		}
		script = strings.TrimPrefix(string(text), "\ufeff")
	}
	if sqltext.Trim(script) == "" {
		return "", usage("there is no SQL to run")
	}
	return script, nil
}

func (a *app) runSQL(ctx context.Context, s *session.Session, name, script, layout string) error {
	connection, err := findConnection(s.Config, name)
	if err != nil {
		return err
	}
	if connection.Access == "read_only" && !isQuery(script) {
		return usage("the connection %s is read_only, so it runs only queries", name)
	}
	return a.query(ctx, s, connection, script, func(reader rows.Reader, columns schema.Schema) error {
		return printRows(a.out, reader, columns, layout)
	})
}

// query runs a script, and hands on the rows of its last query if it has one.
func (a *app) query(
	ctx context.Context, s *session.Session, connection config.Connection, script string,
	take func(rows.Reader, schema.Schema) error,
) error {
	client, err := dial(ctx, s, connection)
	if err != nil {
		return err
	}
	defer client.Close()
	result, err := await(ctx, client, bq.QueryJob(sqlgen.Statement{SQL: script}, connection.Location))
	if err != nil {
		return err
	}
	if changed := result.Inserted + result.Updated + result.Deleted; changed > 0 {
		a.note(
			"%s",
			show.Counts(run.Counts{Inserted: result.Inserted, Updated: result.Updated, Deleted: result.Deleted}),
		)
	}
	// The job of a DML or DDL statement names its target, whose rows are no result. Those are in a hidden dataset.
	if result.Table == nil || !strings.HasPrefix(result.Table.Dataset, "_") {
		return nil
	}
	if connection.Access == "write_only" {
		return usage("the connection is write_only, so the query's rows are not read")
	}
	info, err := client.Describe(ctx, *result.Table)
	if err != nil {
		return err
	}
	reader, err := client.ReadAll(ctx, info)
	if err != nil {
		return err
	}
	defer reader.Close()
	return take(reader, info.Schema)
}

// isQuery reports whether a script has no statement that may change anything.
func isQuery(script string) bool {
	return !slices.ContainsFunc(sqltext.Verbs(script), func(verb string) bool {
		return !slices.Contains([]string{"SELECT", "WITH", "FROM", "(", "DECLARE", "SET", "ASSERT"}, verb)
	})
}

// await runs a job to its end, and cancels it if the context ends first.
func await(ctx context.Context, client *bq.Client, job bq.Job) (*bq.Result, error) {
	job.ID = "sluice_sql_" + rand.Text()
	if err := client.Locate(ctx, &job); err != nil {
		return nil, err
	}
	pause := gax.Backoff{Initial: 2 * time.Millisecond, Max: time.Second, Multiplier: 1.2}
	result, err := begin(ctx, func(ctx context.Context) (*bq.Result, error) { return client.Send(ctx, job) })
	for result == nil && err == nil {
		if err = gax.Sleep(ctx, pause.Pause()); err == nil {
			result, err = client.Poll(ctx, job)
		}
	}
	if result == nil && ctx.Err() != nil {
		return patiently(ctx, func(last context.Context) (*bq.Result, error) {
			return nil, errors.Join(ctx.Err(), client.Cancel(last, job))
		})
	}
	if err == nil && result.Reason != "" {
		err = errors.New(result.Message)
	}
	return result, err
}

func printRows(out io.Writer, reader rows.Reader, columns schema.Schema, layout string) (err error) {
	var writer rows.Writer
	if layout == "table" {
		writer = show.NewRows(out, columns)
	} else if writer, err = format.NewWriter(out, columns, output.Options{Format: layout}); err != nil {
		return err
	}
	err = rows.Drain(reader, func(batch rows.Batch) error { return writer.Write(batch.Record) })
	if err != nil {
		return err
	}
	return writer.Close()
}
