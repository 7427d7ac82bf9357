package bigquery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const defaultQueryTimeout = 5 * time.Minute

// Relation is a table or a query, and which of its rows are wanted.
type Relation struct {
	Table *table.Info
	Query string
	Where []string
}

// Select is the SQL for the relation's rows.
func (r Relation) Select(columns string) string {
	from := sqlgen.Enclose(r.Query)
	if r.Table != nil {
		from = sqlgen.Table(r.Table.Name)
	}
	sql := "SELECT " + columns + " FROM " + from
	if len(r.Where) > 0 {
		sql += " WHERE " + sqlgen.And(r.Where...)
	}
	return sql
}

// narrowed adds a condition, unless it is empty.
func narrowed(relations []Relation, condition string) []Relation {
	relations = slices.Clone(relations)
	for i := range relations {
		if condition != "" {
			relations[i].Where = append(slices.Clip(relations[i].Where), condition)
		}
	}
	return relations
}

// Query finds the relations that some settings name, and runs SQL over them as steps.
type Query struct {
	Client *bq.Client
	Steps  *step.Runner
	From   config.Query
	// SQL binds the values of the relations, and knows the user's parameters.
	SQL *sqlgen.Builder
	// Columns are all that is needed of a table, or empty for all.
	Columns []string
}

func (q Query) jobs() jobs.Runner { return jobs.Runner{Steps: q.Steps, Client: q.Client} }

// Relations gives a query, a table or some sharded tables, once for each node.
func (q Query) Relations(ctx context.Context) ([]Relation, error) {
	sources, err := q.sources(ctx)
	if err != nil {
		return nil, err
	}
	nodes := max(q.From.Nodes, 1)
	var relations []Relation
	for node := range nodes {
		number, count := strconv.Itoa(node), strconv.Itoa(nodes)
		fill := strings.NewReplacer("[[node-number]]", number, "[[node-count]]", count).Replace
		for _, r := range narrowed(sources, sqlgen.Enclose(fill(q.From.Filter))) {
			r.Query = fill(q.From.SQL)
			relations = append(relations, r)
		}
	}
	return relations, nil
}

func (q Query) sources(ctx context.Context) ([]Relation, error) {
	if q.From.SQL != "" {
		return []Relation{{}}, nil
	}
	tables, err := step.Do(ctx, q.Steps, "tables", func() ([]table.Info, error) { return chosenTables(ctx, q) })
	if err != nil {
		return nil, err
	}
	sources := make([]Relation, len(tables))
	for i := range tables {
		sources[i].Table = &tables[i]
	}
	if q.From.Partitions == nil {
		return sources, nil
	}
	condition, err := chosenPartitions(ctx, q, tables[0])
	return narrowed(sources, condition), err
}

// Schema gives a relation's columns.
func (q Query) Schema(ctx context.Context, r Relation) (schema.Schema, error) {
	if r.Table != nil {
		return r.Table.Schema, nil
	}
	estimate, err := q.Client.DryRun(ctx, *q.Job(r, r.Query).Query, "")
	return estimate.Schema, q.Steps.Pipeline.Blame(err, r.Query)
}

// statement is the SQL that reads some columns of a relation, or all if none are named.
func (q Query) statement(r Relation, columns []string) string {
	if r.Table == nil && len(r.Where) == 0 {
		return r.Query
	}
	selected := "*"
	if r.Table != nil {
		isLacking := func(name string) bool { return r.Table.Schema.Index(name) < 0 }
		selected = cmp.Or(sqlgen.Names(slices.DeleteFunc(slices.Clone(columns), isLacking)), selected)
	}
	sql := r.Select(selected)
	if order := sqltext.OrderBy(r.Query); order != "" {
		sql += "\nORDER BY " + order // A subquery's order is not kept.
	}
	if q.From.Limit != nil {
		sql += fmt.Sprintf("\nLIMIT %d", *q.From.Limit)
	}
	return sql
}

// Job is the job that runs SQL over the relation, under the settings' timeout.
func (q Query) Job(r Relation, sql string) bq.Job {
	job := bq.QueryJob(q.SQL.Statement(sql), "")
	job.Timeout = cmp.Or(q.From.Timeout, q.Steps.Pipeline.Timeout, defaultQueryTimeout)
	job.Query.Legacy = q.From.LegacySQL && sql == r.Query
	job.Query.NoCache = q.From.UseCache != nil && !*q.From.UseCache
	if r.Table != nil {
		job.Location = r.Table.Location
	}
	return job
}

// Run runs a query to its end, and says so if its timeout ended it.
func (q Query) Run(ctx context.Context, name string, job bq.Job) (bq.Result, error) {
	result, err := q.jobs().Run(ctx, name, jobs.Harmless, job)
	refusal := jobs.Refusal(err)
	if refusal.Reason == "timeout" || strings.Contains(refusal.Message, "timed out") {
		return result, failure.New("%w (the timeout is %s)", err, job.Timeout)
	}
	if err == nil && result.Table == nil {
		return result, failure.New("%s: the SQL gives no rows: it must end in a SELECT", name)
	}
	return result, err
}

// Nestable gives a relation that can stand inside other SQL. Legacy SQL cannot, so it is run first.
func (q Query) Nestable(ctx context.Context, r Relation, number int) (Relation, error) {
	if !q.From.LegacySQL {
		return r, nil
	}
	name := fmt.Sprintf("legacy query %d", number)
	result, err := q.Run(ctx, name, q.Job(r, r.Query))
	if err != nil {
		return r, err
	}
	info, err := step.Do(ctx, q.Steps, "result of "+name, func() (table.Info, error) {
		return q.Client.Describe(ctx, *result.Table)
	})
	return Relation{Table: &info, Where: r.Where}, err
}
