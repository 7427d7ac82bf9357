package sqlgen

import (
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	// OrderColumn places a staged row in the input: its part times RowsPerPart, plus its row there.
	OrderColumn = "_sluice_order"
	// RowsPerPart is more rows than a part can have.
	RowsPerPart = 1 << 40
	// AbsentColumn has a character for each column that a row may leave out, which is 1 if it does.
	AbsentColumn = "_sluice_absent"

	// EveryRow is the DeleteWhen of a write that only deletes.
	EveryRow = "TRUE"

	deleteColumn    = "_sluice_delete"
	insertColumn    = "_sluice_insert"
	ingestionColumn = "_sluice_partition"
	momentColumn    = "_sluice_moment"
)

// Write builds the statements that take staged rows into a table. In them S is the input and T the table.
type Write struct {
	*Builder
	Target table.Info
	// Unaltered, if set, is the table as it still is. Queries read it as if it had the columns of Target.
	Unaltered *table.Info
	// Stage holds the rows. With none they are an empty set of the same types, which a dry run can check.
	Stage *table.Name
	// Verdicts, if set, is the table that says which of them are not to be written.
	Verdicts *table.Name
	// Staged are the input's columns, and Stored the same as the stage has them.
	Staged, Stored schema.Schema
	// Oriented names the columns whose polygons lie left of their rings. Others are the smaller of the two sides.
	Oriented []string
	// Computed are further columns, each an expression over those before it.
	Computed config.Pairs
	// Written names the table's columns that the input gives.
	Written []string
	// Ingestion names the column that gives _PARTITIONTIME, if one does.
	Ingestion string
	// Volatile names the written columns that differ from run to run, and so show no change.
	Volatile []string

	// Lacking lists, by written column, the parts whose file does not have it.
	Lacking map[string][]int
	// Omitted gives the place in AbsentColumn, from 1, of each written column that single rows leave out.
	Omitted map[string]int
	// Clears says that an update resets the columns that its row does not give.
	Clears bool
	// Tracked names the columns whose values have a position of their own, besides the row's.
	Tracked []string
	// InsertOnly names the columns that no update changes.
	InsertOnly []string

	// Files has the first part of each file, if they must take effect as they would one by one.
	Files []int
	// Replaces says which rows of earlier files a file takes the place of.
	Replaces Grouping
	// Withdrawn numbers the files, from 1, that have a later version among Files.
	Withdrawn []int

	Keys, OrderBy []string
	// folds says that a row which loses to another of its key may still leave its mark.
	folds      bool
	DeleteWhen string
	// Deleted remembers the keys that were deleted, and their OrderBy values.
	Deleted *table.Name
	// Whole says that a key which the input lacks is gone. Its row gets the Flag, or without one is deleted.
	Whole bool
	Flag  string
	// Versioned says that the table has HistoryColumns, and a row for each version of a key.
	Versioned bool
	// Moment is the SQL for when an input row held, if versions are dated by that.
	Moment string
}

// table is what a query reads the table's rows from.
func (w Write) table() string {
	before := w.Unaltered
	if before == nil {
		return Table(w.Target.Name)
	}
	values := List(w.Target.Schema, func(f schema.Field) string {
		had, _ := before.Schema.Find(f.Name)
		return named(convert(Name(f.Name), had, f, 0, cast), f.Name)
	})
	return "(SELECT " + values + " FROM " + everyRow(*before) + ")"
}

// currentOnly leaves out the versions that are closed.
func (w Write) currentOnly() string {
	if w.Versioned {
		return tableColumn(isCurrent)
	}
	return ""
}

// live is true of the table's rows that stand for their key now.
func (w Write) live() string {
	if w.Flag != "" {
		return tableColumn(w.Flag) + " IS NOT TRUE"
	}
	return w.currentOnly()
}

// contents are the table's columns apart from those that say when a version held.
func (w Write) contents() []string {
	isHistory := func(name string) bool { return HistoryColumns().Index(name) >= 0 }
	return slices.DeleteFunc(w.Target.Schema.Names(), isHistory)
}

func (w Write) field(name string) schema.Field {
	f, _ := w.Target.Schema.Find(name)
	return f
}
