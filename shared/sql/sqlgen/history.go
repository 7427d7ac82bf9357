package sqlgen

import (
	"fmt"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	validFrom = "_valid_from"
	// ValidTo is when a version ended, and is NULL for the current one.
	ValidTo   = "_valid_to"
	isCurrent = "_is_current"
)

// HistoryColumns say when each version of a row held.
func HistoryColumns() schema.Schema {
	return schema.Schema{
		{Name: validFrom, Type: schema.Timestamp},
		{Name: ValidTo, Type: schema.Timestamp},
		{Name: isCurrent, Type: schema.Bool},
	}
}

// Timestamp spells a moment as a parameter's value.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.999999-07:00") }

// History closes the current version of each row that changed, and opens a new one.
func (w Write) History(pass Pass, at time.Time) string {
	now := w.Bind(schema.Timestamp, Timestamp(at))
	closing := fmt.Sprintf("UPDATE SET %s = %s, %s = FALSE", Name(ValidTo), now, Name(isCurrent))
	var clauses []string
	if pass.Changes {
		clauses = append(clauses, "WHEN MATCHED AND "+w.ends()+" THEN "+closing)
	}
	if pass.Changes && w.MovesOrder() {
		moved := List(w.OrderBy, func(name string) string { return Name(name) + " = " + inputColumn(name) })
		clauses = append(clauses, "WHEN MATCHED AND "+older("T", "S", w.OrderBy)+" THEN UPDATE SET "+moved)
	}
	if pass.Changes && w.Whole {
		clauses = append(clauses, w.missingClause(pass, closing))
	}
	if pass.Inserts {
		clauses = append(clauses, w.openVersion(pass.Input, now))
	}
	return w.merge(w.versions(pass), And(w.matchesCurrent(pass), "NOT "+inputColumn(insertColumn)), clauses)
}

// MovesOrder reports whether a row can be newer than the current version, and yet no change. The version then takes
// its place in the order, so that a row from between the two is known to be old.
func (w Write) MovesOrder() bool { return len(without(w.OrderBy, w.Volatile)) < len(w.OrderBy) }

// matchesCurrent pairs an input row with the current version of its key.
func (w Write) matchesCurrent(pass Pass) string {
	return And(w.sameKey("T", "S"), tableColumn(isCurrent), pass.Table)
}

// versions is the source of History's MERGE. A MERGE does one thing with a source row, so a changed row stands in it
// twice: once to match and close the old version, and once, marked so that it cannot match, to be the new one.
func (w Write) versions(pass Pass) string {
	carried := []string{OrderColumn}
	if w.DeleteWhen != "" {
		carried = append(carried, deleteColumn)
	}
	if w.DeleteWhen != "" && w.folds {
		carried = append(carried, rebornColumn)
	}
	if w.Ingestion != "" {
		carried = append(carried, ingestionColumn)
	}
	for _, name := range w.partial() {
		carried = append(carried, w.lacksColumn(name))
	}
	selection := func(valueOf func(string) string, mustInsert string) string {
		return fmt.Sprintf("SELECT %s, %s, %s",
			selectList(w.contents(), valueOf), List(carried, inputColumn), named(mustInsert, insertColumn))
	}
	input := w.current(pass)
	everyKey := fmt.Sprintf("%s FROM (%s) AS S", selection(w.inserted, "FALSE"), input)
	needsVersion := And(w.unlessOlder(), w.unlessDeletion(), w.differs())
	changedKeys := fmt.Sprintf("%s FROM (%s) AS S JOIN %s AS T ON %s WHERE %s",
		selection(w.nextVersion, "TRUE"), input, Table(w.Target.Name), w.matchesCurrent(pass), needsVersion)
	return everyKey + "\nUNION ALL\n" + changedKeys
}

// ends is true where an input row changes or deletes the current version.
func (w Write) ends() string {
	if w.DeleteWhen == "" {
		return And(w.unlessOlder(), w.differs())
	}
	return And(w.unlessOlder(), Or(inputColumn(deleteColumn), w.differs()))
}

// openVersion is the clause that inserts a row's new current version.
func (w Write) openVersion(when, now string) string {
	columns := w.contents()
	if w.Ingestion != "" {
		columns = append([]string{table.IngestionTime}, columns...)
	}
	return fmt.Sprintf("WHEN NOT MATCHED AND %s THEN INSERT (%s, %s) VALUES (%s, %s, NULL, TRUE)",
		And(w.unlessDeletion(), when), Names(columns), Names(HistoryColumns().Names()), List(columns, w.given), now)
}

// nextVersion is a column's value for a key that changed.
func (w Write) nextVersion(name string) string {
	if slices.Contains(w.Keys, name) {
		return w.inserted(name)
	}
	return w.updated(name)
}

// compared keeps the columns whose values make one version differ from another.
func (w Write) compared(columns []string) []string {
	return without(columns, slices.Concat(w.Keys, w.Volatile, w.InsertOnly, w.stamped()))
}

// stamped names the columns that the input does not write, and whose default reads a clock or chance.
func (w Write) stamped() []string {
	isSteady := func(name string) bool { return !sqltext.Volatile(w.field(name).Default) }
	return slices.DeleteFunc(without(w.Unwritten(), w.InsertOnly), isSteady)
}

// differs is true where the input would change the table's row.
func (w Write) differs() string {
	compared := w.compared(w.assigned())
	if len(compared) == 0 {
		return "FALSE"
	}
	return "(" + join(compared, " OR ", w.columnDiffers) + ")"
}

func (w Write) columnDiffers(name string) string {
	next := w.updated(name)
	previous := tableColumn(name)
	if !Sortable(w.field(name)) {
		next = "TO_JSON_STRING(" + next + ")"
		previous = "TO_JSON_STRING(" + previous + ")"
	}
	return next + " IS DISTINCT FROM " + previous
}

// CountUnopened counts the current versions that History updates without opening another: those that the input
// deletes, and those whose order it moves on.
func (w Write) CountUnopened(pass Pass) string {
	deleted, moved := "FALSE", "FALSE"
	if w.DeleteWhen != "" {
		deleted = And(w.unlessOlder(), inputColumn(deleteColumn))
	}
	if w.MovesOrder() {
		moved = And(older("T", "S", w.OrderBy), "NOT ("+w.ends()+")")
	}
	return fmt.Sprintf("SELECT COUNTIF(%s), COUNTIF(%s) FROM (%s) AS S JOIN %s AS T ON %s",
		deleted, moved, w.current(pass), Table(w.Target.Name), w.matchesCurrent(pass))
}

// Sortable reports whether BigQuery can compare, group and sort a field's values.
func Sortable(f schema.Field) bool {
	return !f.Repeated && f.Type != schema.Struct && f.Type != schema.JSON && f.Type != schema.Geography
}
