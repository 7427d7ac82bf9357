package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func (w Write) isFloat(name string) bool {
	return w.field(name).Type == schema.Float64
}

// sameKey matches NULL to NULL and NaN to NaN, in forms by which BigQuery can join with a hash. A row's only key is
// never NULL.
func (w Write) sameKey(a, b string) string {
	return join(w.Keys, " AND ", func(key string) string {
		left, right := column(a, key), column(b, key)
		f, _ := w.Target.Schema.Find(key)
		neverNull := len(w.Keys) == 1 || f.Required
		switch {
		case w.isFloat(key) && neverNull:
			return floatKey(left) + " = " + floatKey(right)
		case w.isFloat(key):
			return fmt.Sprintf("IFNULL(%s, '') = IFNULL(%s, '')", floatKey(left), floatKey(right))
		case neverNull:
			return left + " = " + right
		}
		return fmt.Sprintf("(%[1]s = %[2]s OR (%[1]s IS NULL AND %[2]s IS NULL))", left, right)
	})
}

// floatKey is equal for floats that are one key. Adding zero turns -0 into 0.
func floatKey(value string) string { return "CAST(" + value + " + 0 AS STRING)" }

// older compares column by column, with NULL the least. It is never NULL itself.
func older(a, b string, columns []string) string {
	return precedes(columnsOf(a, columns), columnsOf(b, columns))
}

func columnsOf(alias string, names []string) (columns []string) {
	for _, name := range names {
		columns = append(columns, column(alias, name))
	}
	return columns
}

// precedes is older for any values.
func precedes(a, b []string) string {
	left, right := a[0], b[0]
	less := fmt.Sprintf("IFNULL(%[1]s < %[2]s, %[1]s IS NULL AND %[2]s IS NOT NULL)", left, right)
	if len(a) == 1 {
		return less
	}
	return fmt.Sprintf("(%s OR (%s IS NOT DISTINCT FROM %s AND %s))", less, left, right, precedes(a[1:], b[1:]))
}

func (w Write) unlessOlder() string {
	if len(w.OrderBy) == 0 {
		return ""
	}
	return "NOT " + older("S", "T", w.OrderBy)
}

func (w Write) unlessDeletion() string {
	if w.DeleteWhen == "" {
		return ""
	}
	return "NOT " + inputColumn(deleteColumn)
}

// Pass is the part of a keyed write that one statement does.
type Pass struct {
	// Table is true of the table's rows that may match. It prunes partitions.
	Table string
	// Input is true of the input's rows that may be inserted.
	Input string
	// Changes and Inserts say whether the statement changes matched rows, and inserts others.
	Changes, Inserts bool
}

// Merge updates or deletes the rows whose key matches, and inserts the rest. It is empty if it has nothing to do.
func (w Write) Merge(pass Pass) string {
	var clauses []string
	if pass.Changes {
		clauses = w.changeClauses(pass)
	}
	if pass.Inserts {
		clauses = append(clauses, w.insertClause(And(w.unlessDeletion(), pass.Input)))
	}
	if len(clauses) == 0 {
		return ""
	}
	return w.merge(w.current(pass), And(w.sameKey("T", "S"), pass.Table), clauses)
}

func (w Write) changeClauses(pass Pass) (clauses []string) {
	if w.DeleteWhen != "" {
		deletes := And(w.unlessOlder(), inputColumn(deleteColumn))
		clauses = append(clauses, "WHEN MATCHED AND "+deletes+" THEN DELETE")
	}
	var assignments config.Pairs
	for _, name := range without(w.assigned(), w.trackedColumns()) {
		assignments = append(assignments, config.Pair{Key: name, Value: w.updated(name)})
	}
	tracked := w.trackedValues(w.takesValue, w.heldValue)
	if assignments = append(assignments, tracked...); len(assignments) > 0 {
		clauses = append(clauses, updateClause(And(w.unlessOlder()), assignments))
	}
	if len(tracked) > 0 {
		clauses = append(clauses, updateClause("("+join(w.Tracked, " OR ", w.takesValue)+")", tracked))
	}
	removal := "DELETE"
	if flag := tableColumn(w.Flag); w.Flag != "" {
		removal = "UPDATE SET " + flag + " = TRUE"
		if len(w.OrderBy) > 0 { // A key that returns with an older row is there all the same.
			clauses = append(clauses, "WHEN MATCHED AND "+flag+" THEN UPDATE SET "+flag+" = FALSE")
		}
	}
	if w.Whole {
		clauses = append(clauses, w.missingClause(pass, removal))
	}
	return clauses
}

func updateClause(when string, values config.Pairs) string {
	assignments := List(values, func(p config.Pair) string { return tableColumn(p.Key) + " = " + p.Value })
	return "WHEN MATCHED AND " + when + " THEN UPDATE SET " + assignments
}

// missingClause does something to each row whose key the input lacks.
func (w Write) missingClause(pass Pass, action string) string {
	return "WHEN NOT MATCHED BY SOURCE AND " + And(w.live(), pass.Table) + " THEN " + action
}

// values are the written columns that are not keys.
func (w Write) values() []string { return without(w.Written, w.Keys) }

// DeleteInsert deletes the rows whose key the input has, and inserts every input row. Each key stands
// in the source once to match, and each row once more in a form that cannot.
func (w Write) DeleteInsert(pass Pass) string {
	var sources, clauses []string
	if pass.Changes {
		sources = append(sources, withColumn(w.latest(w.Rows()), "FALSE", insertColumn))
		clauses = append(clauses, "WHEN MATCHED THEN DELETE")
	}
	if pass.Inserts {
		sources = append(sources, withColumn(w.Rows(), "TRUE", insertColumn))
		clauses = append(clauses, w.insertClause(And(inputColumn(insertColumn), pass.Input)))
	}
	match := And(w.sameKey("T", "S"), "NOT "+inputColumn(insertColumn), pass.Table)
	return w.merge(strings.Join(sources, "\nUNION ALL\n"), match, clauses)
}

// RememberDeletions records the input's deletions in Deleted.
func (w Write) RememberDeletions() string {
	w.folds, w.Tracked = false, nil // Only the row that wins is wanted.
	columns := Names(w.Remembered().Names())
	deletions := fmt.Sprintf("SELECT %s FROM (%s) WHERE %s", columns, w.current(Pass{}), Name(deleteColumn))
	return fmt.Sprintf("INSERT INTO %s (%s) %s", Table(*w.Deleted), columns, deletions)
}

// Remembered are the columns of Deleted.
func (w Write) Remembered() schema.Schema {
	var columns schema.Schema
	for _, name := range slices.Concat(w.Keys, w.OrderBy) {
		if columns.Index(name) < 0 {
			f, _ := w.Target.Schema.Find(name)
			columns = append(columns, schema.Field{Name: f.Name, Type: f.Type})
		}
	}
	return columns
}
