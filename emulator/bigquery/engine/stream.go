package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Staged is a file that a columnar.Writer wrote.
type Staged struct {
	Columns schema.Schema
	Path    string
}

// Rows reads the file.
func (f Staged) Rows() translate.Rows {
	return translate.Rows{SQL: "FROM " + duck.ReadParquet([]string{f.Path}), Columns: f.Columns.SpansAsText()}
}

// Batch gathers streamed rows, and checks each as it comes.
type Batch struct {
	table            *catalog.Table
	earliest, latest time.Time
	groups           []group
}

// group is the rows that give the same columns.
type group struct {
	columns schema.Schema
	rows    [][]any
}

// NewBatch starts a batch for a table.
func (s *Session) NewBatch(table *catalog.Table) *Batch {
	return &Batch{table: table, earliest: s.State.Now.AddDate(-10, 0, 0), latest: s.State.Now.AddDate(1, 0, 0)}
}

// Add adds a row that has some of the table's columns, or returns why the table refuses it.
func (b *Batch) Add(columns schema.Schema, row []any) error {
	if _, err := value.Fit(row, schema.Field{Type: schema.Struct, Fields: columns}); err != nil {
		return err
	}
	if by := b.table.Meta.TimePartitioning; by != nil && columns.Index(by.Field) >= 0 {
		if at, ok := row[columns.Index(by.Field)].(time.Time); ok && (at.Before(b.earliest) || at.After(b.latest)) {
			return failure.Worded("Value %s for field %s of the destination table %s is outside the allowed bounds. "+
				"You can only stream to a date range within 10 years in the past and 1 year in the future.",
				at.Format(time.DateOnly), by.Field, b.table.Name)
		}
	}
	i := slices.IndexFunc(b.groups, func(g group) bool {
		return slices.EqualFunc(g.columns, columns, func(a, b schema.Field) bool { return a.Name == b.Name })
	})
	if i < 0 {
		i, b.groups = len(b.groups), append(b.groups, group{columns: columns})
	}
	b.groups[i].rows = append(b.groups[i].rows, row)
	return nil
}

// Stage writes the rows to files, at the paths that newPath gives.
func (b *Batch) Stage(newPath func() string) (files []Staged) {
	for _, g := range b.groups {
		if len(g.columns) == 0 { // a file needs a column, and no table has one with this name
			g.columns = schema.Schema{{Name: "$none", Type: schema.Bool}}
			g.rows = slices.Repeat([][]any{{nil}}, len(g.rows))
		}
		files = append(files, Staged{g.columns, newPath()})
		out, err := columnar.Create(files[len(files)-1].Path, g.columns)
		failure.Check(err)
		for i := 0; i < len(g.rows) && err == nil; i++ {
			err = out.Write(g.rows[i])
		}
		failure.Check(errors.Join(err, out.Close()))
	}
	return files
}

// Stream appends staged rows, which no table quota counts. mark notes on their file how they came.
func (s *Session) Stream(decorated catalog.Name, staged []Staged, mark func(*catalog.File)) catalog.Change {
	name, partition := decorated.Undecorated()
	table := must(s.State.Table(name))
	// Files with the same columns are read together, as there may be thousands.
	var sources []translate.Rows
	var paths [][]string
	for _, file := range staged {
		i := slices.IndexFunc(sources, func(rows translate.Rows) bool {
			return Layout(rows.Columns) == Layout(file.Columns.SpansAsText())
		})
		if i < 0 {
			i, sources, paths = len(sources), append(sources, file.Rows()), append(paths, nil)
		}
		paths[i] = append(paths[i], file.Path)
	}
	for i := range sources {
		sources[i].SQL = "FROM " + duck.ReadParquet(paths[i])
	}
	files := s.writeInto(table, partition, sources)
	for i := range files {
		mark(&files[i])
	}
	return Swap(table, nil, files)
}
