package bigquery

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	// maxPrints is how many fingerprints a Position holds itself.
	maxPrints = 1000
	// printsLife is how long a table of them outlasts a run that does not commit.
	printsLife = 7 * 24 * time.Hour

	skipAdvice = "from.cursor.ties: skip passes over such rows"
)

// Ties tell the rows that were read at a cursor's value from those that come later with the same.
type Ties struct {
	// Count is how many the source had.
	Count int64 `json:"count"`
	// Columns are those of which the fingerprints are made. There are none if the fingerprints could not be kept.
	Columns []string `json:"columns,omitempty"`
	// The fingerprints are in Prints or, if they are many, in a Table of the staging dataset.
	Prints []int64     `json:"prints,omitempty"`
	Table  *table.Name `json:"table,omitempty"`
}

// tying follows the ties through one run.
type tying struct {
	cursorColumn
	cursor    *Cursor
	relations []Relation
	start     Position

	// queried are the columns of a source that is a query.
	queried schema.Schema
	// tied counts the source's rows at the start, and isExamined says that the unread ones among them are read.
	tied       int64
	isExamined bool
}

// columnsOf gives those of a relation's columns that are named, or all if none is.
func (t *tying) columnsOf(r Relation, names []string) schema.Schema {
	columns := t.queried
	if r.Table != nil {
		columns = r.Table.Schema
	}
	isUnnamed := func(f schema.Field) bool { return len(names) > 0 && !schema.Among(names, f.Name) }
	return slices.DeleteFunc(slices.Clone(columns), isUnnamed)
}

// available names the columns that the run reads from any relation.
func (t *tying) available() (names []string) {
	for _, r := range t.relations {
		names = append(names, t.columnsOf(r, t.Columns).Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// addUnread adds to each relation those of its rows at the start that no run has read.
func (t *tying) addUnread(ctx context.Context, relations []Relation, tied int64) (err error) {
	if t.relations[0].Table == nil {
		t.queried, err = step.Do(ctx, t.Steps, "cursor columns", func() (schema.Schema, error) {
			return t.Schema(ctx, t.relations[0])
		})
	}
	known := t.start.Ties
	t.tied = tied
	if known == nil || tied == 0 || err != nil {
		return err
	}
	if !t.canTell(known) {
		return t.checkNoneCame(known)
	}
	// Days tie as a rule, and rows leave one as they change. Other values tie by chance, which their count shows.
	t.isExamined = t.field.Type == schema.Date || tied != known.Count
	for i := 0; t.isExamined && i < len(relations); i++ {
		relations[i] = t.withUnread(relations[i], t.relations[i])
	}
	return nil
}

func (t *tying) canTell(known *Ties) bool {
	available := t.available()
	isGone := func(name string) bool { return !slices.Contains(available, name) }
	return len(known.Columns) > 0 && !slices.ContainsFunc(known.Columns, isGone)
}

func (t *tying) checkNoneCame(known *Ties) error {
	if t.tied <= known.Count {
		return nil
	}
	why := "a column has gone since the others were read"
	if len(known.Columns) == 0 {
		why = fmt.Sprintf("remembering over %d takes the right to write to the staging dataset", maxPrints)
	}
	return failure.New("more rows have %s = %s, where the cursor stands, and it cannot tell which are new, as %s: %s",
		t.field.Name, *t.start.Greatest, why, skipAdvice)
}

// withUnread gives one query of a relation's later rows, and of the unread ones at the start among all its rows.
func (t *tying) withUnread(later, all Relation) Relation {
	known := t.start.Ties
	selected := "*"
	if all.Table != nil {
		selected = sqlgen.Names(t.columnsOf(all, t.Columns).Names())
	}
	tied := narrowed([]Relation{all}, t.equals(t.start.Greatest))[0].Select(selected)
	if !t.cursor.Regroups {
		tied = sqlgen.Unread(tied, t.columnsOf(all, known.Columns), t.SQL.Prints(known.Table, known.Prints))
	}
	query := later.Select(selected) + "\nUNION ALL\n" + tied
	if order := sqltext.OrderBy(all.Query); order != "" {
		query += "\nORDER BY " + order
	}
	return Relation{Query: query}
}

// after gives the Ties at the end. It asks the tables that hold the run's rows, so that it knows of just those.
func (t *tying) after(ctx context.Context, results []stored, end Position) (*Ties, error) {
	known := t.start.Ties
	if err := t.checkRecognised(ctx, results); err != nil || end.Greatest == nil {
		return nil, err
	}
	stays := t.start.Greatest != nil && *t.start.Greatest == *end.Greatest
	if stays && !t.isExamined {
		return known, nil
	}
	next := &Ties{Columns: t.available()}
	var queries []string
	if stays {
		next.Columns = known.Columns
	}
	if stays && !t.cursor.Regroups {
		queries = append(queries, t.SQL.Prints(known.Table, known.Prints))
	}
	for i, result := range results {
		fingerprint := sqlgen.Print(t.columnsOf(t.relations[i], next.Columns))
		queries = append(queries, result.relation(t.equals(end.Greatest)).Select(fingerprint))
	}
	err := t.keep(ctx, next, strings.Join(queries, "\nUNION ALL\n"))
	if stays {
		next.Count = t.tied
	}
	return next, err
}

// checkRecognised refuses a source whose rows all seem new, since they may differ each time that they are read.
func (t *tying) checkRecognised(ctx context.Context, results []stored) error {
	isComputed := func(r Relation) bool { return r.Table == nil || r.Table.Derived }
	if !t.isExamined || t.cursor.Idempotent || !slices.ContainsFunc(t.relations, isComputed) {
		return nil
	}
	var counts []string
	for _, result := range results {
		counts = append(counts, "("+result.relation(t.equals(t.start.Greatest)).Select("COUNT(*)")+")")
	}
	unread, err := t.fetch(ctx, "unread ties", "SELECT "+strings.Join(counts, " + "))
	if err != nil || integer(unread[0][0]) < t.tied {
		return err
	}
	return failure.New("none of the rows with %s = %s, where the cursor stands, is as it was when it was read, so "+
		"they would all land again: move what reads a clock or chance to columns.add, or write by key; %s",
		t.field.Name, *t.start.Greatest, skipAdvice)
}

func (t *tying) fetch(ctx context.Context, name, sql string) ([][]string, error) {
	return t.jobs().Fetch(ctx, name, t.Job(t.relations[0], sql))
}

// keep puts a query's fingerprints in the Ties.
func (t *tying) keep(ctx context.Context, ties *Ties, query string) error {
	const first = "SELECT *, (SELECT COUNT(*) FROM (%[1]s)) FROM (%[1]s) LIMIT %d"
	found, err := t.fetch(ctx, "ties", fmt.Sprintf(first, query, maxPrints))
	if err != nil || len(found) == 0 {
		return err
	}
	ties.Count = integer(found[0][1])
	if ties.Count <= maxPrints {
		for _, row := range found {
			ties.Prints = append(ties.Prints, integer(row[0]))
		}
		return nil
	}
	job := t.Job(t.relations[0], query)
	ties.Table, err = step.Do(
		ctx,
		t.Steps,
		"table of ties",
		func() (*table.Name, error) { return t.newTable(ctx, job) },
	)
	if ties.Table == nil || err != nil {
		ties.Columns = nil
		return err
	}
	job.Query.Into = ties.Table
	_, err = t.Run(ctx, "store ties", job)
	return err
}

// newTable makes a table for the result of a job, or gives nil if it may not.
func (t *tying) newTable(ctx context.Context, job bq.Job) (*table.Name, error) {
	if t.cursor.StagingDataset == "" {
		return nil, nil
	}
	if err := t.Client.Locate(ctx, &job); err != nil {
		return nil, err
	}
	journal := t.Steps.Journal
	own := fmt.Sprintf("ties_%s_%x", journal.Run, journal.Entries[0].At.UnixMilli())
	name, err := t.Client.StagingName(ctx, t.cursor.StagingDataset, job.Location, own)
	if err == nil {
		columns := schema.Schema{{Name: sqlgen.PrintColumn, Type: schema.Int64}}
		err = t.Client.Create(ctx, table.Info{Name: name, Schema: columns, Expires: t.Steps.Now().Add(printsLife)})
	}
	if gcp.Denied(err) {
		return nil, nil
	}
	return &name, err
}

func (p Position) prints() *table.Name {
	if p.Ties == nil {
		return nil
	}
	return p.Ties.Table
}
