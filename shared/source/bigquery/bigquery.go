// Package bigquery is the source of tables and queries, whole or by a cursor.
package bigquery

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/conform"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Source reads from BigQuery.
type Source struct {
	source.Defaults
	Client *bq.Client
	Store  *blob.Store
	From   config.Query
	Params params.Set
	// Work is the gs:// folder for extracted files.
	Work string
	// Cursor is set if From has one.
	Cursor *Cursor
}

// Traits have runs take turns at a cursor, and at a table of results.
func (s Source) Traits() source.Traits {
	traits := source.Traits{ReadsTables: true}
	if s.Cursor != nil {
		traits.Turns = append(traits.Turns, s.Cursor.Key)
		traits.FollowsSink = true
	}
	if s.From.ResultsTable != "" {
		name, _ := s.Client.Name(s.From.ResultsTable) // Planning reports a bad name.
		traits.Turns = append(traits.Turns, ledger.Key("results", name))
	}
	return traits
}

func (s Source) query(planning source.Planning) Query {
	columns := planning.Columns
	if cursor := s.From.Cursor; cursor != nil && len(columns) > 0 && !schema.Among(columns, cursor.Column) {
		columns = append(slices.Clip(columns), cursor.Column) // It tells which of the rows tie.
	}
	return Query{Client: s.Client, Steps: planning.Steps, From: s.From, SQL: sqlgen.New(s.Params), Columns: columns}
}

// Plan runs the queries that are needed, and cuts their rows into streams or extracted files.
func (s Source) Plan(ctx context.Context, planning source.Planning) (source.Plan, error) {
	query := s.query(planning)
	wanted, err := s.wanted(ctx, query, planning)
	if err != nil {
		return source.Plan{}, err
	}
	planner := Planner{
		Query:       query,
		Store:       s.Store,
		Work:        s.Work,
		StreamBytes: planning.PartSize,
	}
	plan, err := planner.Plan(ctx, wanted.relations)
	if err != nil || s.Cursor == nil {
		return plan, err
	}
	if wanted.ties != nil {
		results, err := planner.store(ctx, wanted.relations)
		if err == nil {
			wanted.to.Ties, err = wanted.ties.after(ctx, results, wanted.to)
		}
		if err != nil {
			return plan, err
		}
	}
	plan.Incremental = wanted.from.Started
	plan.Memory, err = json.Marshal(wanted.to)
	return plan, err
}

func (s Source) wanted(ctx context.Context, query Query, planning source.Planning) (increment, error) {
	relations, err := query.Relations(ctx)
	if err != nil || s.Cursor == nil {
		return increment{relations: relations}, err
	}
	from, err := s.Cursor.position(ctx, planning)
	if err != nil {
		return increment{}, err
	}
	return s.Cursor.advance(ctx, query, relations, from)
}

// Estimate asks BigQuery what the queries would give and bill.
func (s Source) Estimate(ctx context.Context, planning source.Planning) (source.Estimate, error) {
	query := s.query(planning)
	wanted, err := s.wanted(ctx, query, planning)
	if err != nil {
		return source.Estimate{}, err
	}
	var whole source.Estimate
	for _, relation := range wanted.relations {
		sql := query.statement(relation, query.Columns)
		estimate, err := s.Client.DryRun(ctx, *query.Job(relation, sql).Query, "")
		if err != nil {
			return whole, query.Steps.Pipeline.Blame(err, sql)
		}
		columns := estimate.Schema.SpansAsText()
		in := source.Input{Session: &table.Session{Schema: columns}}
		whole.Plan.Append(source.Plan{Inputs: []source.Input{in}, Sample: infer.Typed(columns)})
		whole.SQL = append(whole.SQL, sql)
		whole.Bytes += estimate.Bytes
	}
	return whole, nil
}

// Open reads a stream or an extracted file.
func (s Source) Open(ctx context.Context, request source.Request) (input.Reader, error) {
	typed, err := s.OpenTyped(ctx, request.Input, request.Part)
	if err != nil {
		return nil, err
	}
	columns := request.Input.Session.Schema
	return typedReader{Reader: conform.Reader(typed, columns, request.Reading, request.OnBad), columns: columns}, nil
}

// OpenTyped reads a part in the columns that it had in BigQuery.
func (s Source) OpenTyped(ctx context.Context, in source.Input, part source.Part) (rows.Reader, error) {
	if part.Stream != "" {
		return s.Client.Read(ctx, *in.Session, part.Stream)
	}
	return openExtract(ctx, s.Store, in)
}

type typedReader struct {
	rows.Reader
	columns schema.Schema
}

func (t typedReader) Summary() input.Summary { return input.Summary{Evidence: infer.Typed(t.columns)} }

// Checkpoint moves the cursor.
func (s Source) Checkpoint(ctx context.Context, taken source.Taken) error {
	if s.Cursor == nil {
		return nil
	}
	return taken.Remember(ctx, func() error { return s.Cursor.move(ctx, taken, s.Client) })
}

// Release drops the table of results, which may next be another run's.
func (s Source) Release(ctx context.Context) error {
	if s.From.ResultsTable == "" || s.From.KeepResults {
		return nil
	}
	name, err := s.Client.Name(s.From.ResultsTable)
	if err != nil {
		return err
	}
	return s.Client.Drop(ctx, name)
}
