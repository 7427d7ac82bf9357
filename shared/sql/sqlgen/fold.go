package sqlgen

import (
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
)

// This file makes one row of the input's several rows for a key, which has the effect that they would have in turn.

const (
	// staleColumn marks a row that would have come too late to have an effect.
	staleColumn = "_sluice_stale"
	// countsColumn marks one that is not stale, and follows its key's last deletion.
	countsColumn = "_sluice_counts"
	// rebornColumn says that the input deletes the key, so that nothing of the table's row is kept.
	rebornColumn = "_sluice_reborn"
	rankColumn   = "_sluice_rank"
)

// Grouping says which rows take the place of which.
type Grouping int

// The groupings.
const (
	ByNothing Grouping = iota
	ByKey
	ByPartition
	ByTable
)

// file numbers a row's file, from 1.
func (w Write) file(alias string) string {
	return fmt.Sprintf("RANGE_BUCKET(%s, %s)", partOf(alias), bindIntegers(w.Builder, w.Files))
}

// withoutReplaced keeps, of each group, the rows of the last file that has any.
func (w Write) withoutReplaced(rows string) string {
	if len(w.Withdrawn) > 0 {
		return fmt.Sprintf("SELECT * FROM (%s) WHERE %s NOT IN UNNEST(%s)",
			rows, w.file(""), bindIntegers(w.Builder, w.Withdrawn))
	}
	if len(w.Files) < 2 || w.Replaces == ByNothing {
		return rows
	}
	group := ""
	switch w.Replaces {
	case ByKey:
		group = w.perKey()
	case ByPartition:
		group = "PARTITION BY " + w.inputPartition()
	}
	file := w.file("S")
	return fmt.Sprintf("SELECT * FROM (%s) AS S WHERE TRUE QUALIFY %s = MAX(%[2]s) OVER (%s)", rows, file, group)
}

// perKey starts a window over each key's rows.
func (w Write) perKey() string {
	return "PARTITION BY " + List(w.Keys, func(key string) string {
		if w.isFloat(key) {
			return floatKey(Name(key))
		}
		return Name(key)
	})
}

// newestFirst is a window over each key's rows, from the one that wins.
func (w Write) newestFirst() string {
	ranking := append(slices.Clone(w.OrderBy), OrderColumn)
	return w.perKey() + " ORDER BY " + List(ranking, func(name string) string { return Name(name) + " DESC" })
}

func firstOf(window string) string {
	return "WHERE TRUE QUALIFY ROW_NUMBER() OVER (" + window + ") = 1"
}

// latest keeps the row that wins for each key.
func (w Write) latest(rows string) string {
	return fmt.Sprintf("SELECT * FROM (%s) %s", rows, firstOf(w.newestFirst()))
}

// AllowForRepeats says that the input has several rows with one key. It must follow the other settings.
func (w *Write) AllowForRepeats() {
	resets := w.DeleteWhen != "" && w.DeleteWhen != EveryRow && len(w.Unwritten()) > 0
	w.folds = resets || len(w.gathered()) > 0
}

// gathered names the columns whose value need not be that of the row that wins.
func (w Write) gathered() []string {
	first := without(w.InsertOnly, w.Unwritten())
	if w.Clears {
		return first
	}
	return slices.Concat(first, w.untracked())
}

// folded gives one row for each key. outdated, if set, is a query that names the rows that are too old to count.
func (w Write) folded(rows, outdated string) string {
	if !w.folds {
		return w.latest(rows)
	}
	rows = w.marked(rows, outdated)
	counts := "NOT " + Name(staleColumn)
	if w.DeleteWhen != "" {
		deletes := And(Name(deleteColumn), counts)
		rows = withColumn(rows, fmt.Sprintf("LOGICAL_OR(%s) OVER (%s)", deletes, w.perKey()), rebornColumn)
		counts += fmt.Sprintf(" AND COUNTIF(%s) OVER (%s ROWS UNBOUNDED PRECEDING) = 0", deletes, w.newestFirst())
	}
	var gathered config.Pairs
	for _, name := range w.gathered() {
		gathered = append(gathered, w.gather(name)...)
	}
	return withValues(withColumn(rows, counts, countsColumn), gathered) + " " + firstOf(w.newestFirst())
}

// withValues gives some of a query's columns new values. SELECT * REPLACE would take no window.
func withValues(query string, values config.Pairs) string {
	if len(values) == 0 {
		return "SELECT * FROM (" + query + ")"
	}
	names := List(values, func(p config.Pair) string { return Name(p.Key) })
	selected := List(values, func(p config.Pair) string { return named(p.Value, p.Key) })
	return fmt.Sprintf("SELECT * EXCEPT (%s), %s FROM (%s)", names, selected, query)
}

const everyRowOfWindow = " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"

// gather selects a column from the newest row that gives it or, if it is only inserted, from the oldest.
func (w Write) gather(name string) config.Pairs {
	window := w.newestFirst() + everyRowOfWindow
	lacks := w.lacksColumn(name)
	pick, among := "FIRST_VALUE", And(Name(countsColumn), "NOT "+Name(lacks))
	if slices.Contains(w.InsertOnly, name) {
		pick, among = "LAST_VALUE", Name(countsColumn)
	}
	values := config.Pairs{{Key: name, Value: picked(pick, Name(name), among, window) + ".v"}}
	if w.isPartial(name) {
		isLacking := "IFNULL(" + picked(pick, Name(lacks), among, window) + ".v, TRUE)"
		values = append(values, config.Pair{Key: lacks, Value: isLacking})
	}
	return values
}

// picked is a STRUCT whose v is the first or last value among some of a window's rows, even if that is NULL.
func picked(pick, value, among, window string) string {
	return pickedStruct(pick, value+" AS v", among, window)
}

// pickedStruct is picked for a STRUCT of any members. It is NULL if no row is among those.
func pickedStruct(pick, members, among, window string) string {
	return fmt.Sprintf("(%s(IF(%s, STRUCT(%s), NULL) IGNORE NULLS) OVER (%s))", pick, among, members, window)
}

// marked adds staleColumn, which is true of the rows that a query names, and of those that are older than a row of
// an earlier file.
func (w Write) marked(rows, outdated string) string {
	ways := []string{"FALSE"}
	if outdated != "" {
		ways = append(ways, fmt.Sprintf("%s IN (%s)", Name(OrderColumn), outdated))
	}
	if len(w.Files) > 1 && len(w.OrderBy) > 0 {
		rank := fmt.Sprintf("DENSE_RANK() OVER (%s ORDER BY %s)", w.perKey(), Names(w.OrderBy))
		rows = withColumn(rows, rank, rankColumn)
		earlier := w.perKey() + " ORDER BY " + w.file("") + " RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
		ways = append(ways, fmt.Sprintf("%s < IFNULL(MAX(%[1]s) OVER (%s), 0)", Name(rankColumn), earlier))
	}
	return withColumn(rows, Or(ways...), staleColumn)
}

// olderThan names the input's rows that are older than their key's row, called T, in a table.
func (w Write) olderThan(table, where string) string {
	return fmt.Sprintf("SELECT %s FROM (%s) AS S JOIN %s AS T ON %s WHERE %s",
		inputColumn(OrderColumn), w.Rows(), table, w.sameKey("T", "S"), And(where, older("S", "T", w.OrderBy)))
}

// current gives a row for each key, unless that is older than the key's deletion.
func (w Write) current(pass Pass) string {
	behindTable := ""
	if len(w.OrderBy) > 0 && w.folds {
		behindTable = w.olderThan(w.table(), And(pass.Table, w.currentOnly()))
	}
	rows := w.Rows()
	if w.Deleted != nil {
		behindDeletion := w.olderThan(Table(*w.Deleted), "")
		rows = fmt.Sprintf("SELECT * FROM (%s) WHERE %s NOT IN (%s)", rows, Name(OrderColumn), behindDeletion)
	}
	return w.folded(w.withNewestValues(rows), behindTable)
}
