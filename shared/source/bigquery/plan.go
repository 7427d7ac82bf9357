package bigquery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// byQueryStep records that the Read API has refused a table.
const byQueryStep = "read by query"

// errUnserved marks a refusal by the Read API that a query may not meet.
var errUnserved = errors.New("the Storage Read API cannot serve the table")

// Planner gets the rows of relations into tables, and cuts those into parts.
type Planner struct {
	Query
	Store *blob.Store
	// Work is the gs:// folder for extracted files.
	Work string
	// StreamBytes is about how much one stream should hold.
	StreamBytes int64
}

// stored is a table that holds a relation's rows, among others that a filter leaves out.
type stored struct {
	name    table.Name
	filter  string
	ordered bool
	// extract is set once the rows are in files.
	extract *extract
}

// relation is those of the rows that meet a condition.
func (s stored) relation(condition string) Relation {
	return narrowed([]Relation{{Table: &table.Info{Name: s.name}, Where: []string{condition}}}, s.filter)[0]
}

// Plan runs the queries that the relations need, and cuts their rows into parts. A table that the Read API
// refuses, as it does one whose captured changes are not applied yet, is queried.
func (p Planner) Plan(ctx context.Context, relations []Relation) (source.Plan, error) {
	tables, err := p.store(ctx, relations)
	if err != nil {
		return source.Plan{}, err
	}
	plan, err := p.planTables(ctx, tables)
	if !errors.Is(err, errUnserved) || !slices.ContainsFunc(relations, p.needsNoQuery) {
		return plan, err
	}
	if err := step.Mark(ctx, p.Steps, byQueryStep); err != nil {
		return source.Plan{}, err
	}
	return p.Plan(ctx, relations)
}

// PlanResult cuts the result of a query that has run into parts.
func (p Planner) PlanResult(ctx context.Context, result table.Name, ordered bool) (source.Plan, error) {
	return p.planTables(ctx, []stored{{name: result, ordered: ordered}})
}

// needsNoQuery reports whether the Read API or an extract can give a relation's rows as they stand.
func (p Planner) needsNoQuery(r Relation) bool {
	if r.Table == nil || r.Table.Derived || p.From.ResultsTable != "" || p.Steps.Journal.Has(byQueryStep) {
		return false
	}
	if p.From.Via != viaStaging {
		return sqltext.SelfContained(sqlgen.And(r.Where...))
	}
	// An extract takes a whole table, and leaves out what was streamed or captured lately without a word.
	isWhole := len(r.Where) == 0 && len(p.Columns) == 0 && p.From.Limit == nil
	return isWhole && !r.Table.Streaming && !r.Table.Keyed
}

// store gives a table for each relation. Its queries run side by side.
func (p Planner) store(ctx context.Context, relations []Relation) ([]stored, error) {
	queries, err := p.queries(relations)
	if err != nil {
		return nil, err
	}
	for i, query := range queries {
		if query == nil || len(queries) == 1 {
			continue
		}
		if err := p.jobs().Begin(ctx, numbered("query", i, len(queries)), *query); err != nil {
			return nil, err
		}
	}
	tables := make([]stored, len(relations))
	for i, r := range relations {
		tables[i], err = p.storeOne(ctx, r, numbered("query", i, len(queries)), queries[i])
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// queries gives a job for each relation that needs one, and nil for the others.
func (p Planner) queries(relations []Relation) ([]*bq.Job, error) {
	var results *table.Name
	if p.From.ResultsTable != "" {
		name, err := p.Client.Name(p.From.ResultsTable)
		if err != nil {
			return nil, err
		}
		if len(relations) > 1 {
			return nil, failure.New("results_table holds one result, and from.tables matches %d tables", len(relations))
		}
		results = &name
	}
	queries := make([]*bq.Job, len(relations))
	for i, r := range relations {
		if !p.needsNoQuery(r) {
			queries[i] = new(p.Job(r, p.statement(r, p.Columns)))
			queries[i].Query.Into = results
		}
	}
	return queries, nil
}

func (p Planner) storeOne(ctx context.Context, r Relation, name string, query *bq.Job) (stored, error) {
	if query == nil && len(r.Where) == 0 {
		return stored{name: r.Table.Name}, nil
	}
	if query == nil {
		return stored{name: r.Table.Name, filter: sqlgen.And(r.Where...)}, nil
	}
	result, err := p.Run(ctx, name, *query)
	ordered := sqltext.OrderBy(r.Query) != ""
	if ordered && len(r.Where) > 0 && strings.Contains(result.Message, "Unrecognized name") {
		return stored{}, failure.New("with a cursor, ORDER BY may name only the query's own output columns, "+
			"with no table before them (%w)", err)
	}
	if err != nil {
		return stored{}, err
	}
	return stored{name: *result.Table, ordered: ordered}, nil
}

// numbered names the step for one of so many tables.
func numbered(name string, i, count int) string {
	if count == 1 {
		return name
	}
	return fmt.Sprintf("%s %d", name, i)
}

func (p Planner) planTables(ctx context.Context, tables []stored) (_ source.Plan, err error) {
	for i, t := range tables {
		if p.From.Via != viaStaging || t.ordered { // An extract keeps no order.
			continue
		}
		tables[i].extract, err = extract{planner: p, number: i, count: len(tables)}.run(ctx, t.name)
		if err != nil {
			return source.Plan{}, err
		}
	}
	return step.Do(ctx, p.Steps, "snapshots", func() (source.Plan, error) {
		plans := make([]source.Plan, len(tables))
		err := blob.Each(ctx, tables, func(ctx context.Context, i int, t stored) (err error) {
			plans[i], err = p.planTable(ctx, t)
			return err
		})
		whole := source.Plan{Apart: p.From.Nodes > 1, Limit: p.From.Limit}
		for _, plan := range plans {
			whole.Append(plan)
		}
		return whole, err
	})
}

func (p Planner) planTable(ctx context.Context, t stored) (source.Plan, error) {
	info, err := p.Client.Describe(ctx, t.name)
	if err != nil {
		return source.Plan{}, err
	}
	if t.extract != nil {
		return t.extract.plan(ctx, info)
	}
	streams := int(min((info.Bytes+p.StreamBytes-1)/p.StreamBytes, bq.MaxStreams))
	if t.ordered || p.From.Limit != nil {
		streams = 1
	}
	session, err := p.Client.Snapshot(ctx, info, p.Columns, t.filter, streams)
	if failure.Final(err) && !gcp.Denied(err) {
		return source.Plan{}, fmt.Errorf("%w: %w", errUnserved, err)
	}
	if err != nil {
		return source.Plan{}, err
	}
	plan := source.Plan{Sample: infer.Typed(session.Schema), Apart: len(session.Streams) > 1}
	for _, stream := range session.Streams {
		part := source.Part{Stream: stream, Bytes: info.Bytes / int64(len(session.Streams))}
		if t.filter != "" || len(p.Columns) > 0 {
			part.Bytes = min(part.Bytes, p.StreamBytes) // The table's size is only an upper bound.
		}
		plan.Parts = append(plan.Parts, part)
	}
	session.Streams = nil // Each is in its part.
	plan.Inputs = []source.Input{{Session: &session}}
	return plan, nil
}
