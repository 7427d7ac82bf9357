package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// SourceColumn says which file a row came from, where files take the place of their earlier versions.
const SourceColumn = "_source_id"

// Insert adds the input's rows that meet a condition. With keys, those are each key's last row unless it is a deletion.
func (w Write) Insert(where string) string {
	columns := w.insertedColumns()
	values := List(columns, w.inserted)
	return fmt.Sprintf("INSERT INTO %s (%s)\nSELECT %s\nFROM (%s) AS S\nWHERE %s",
		Table(w.Target.Name), Names(columns), values, w.surviving(), And(where))
}

// surviving selects the input's rows. With keys it keeps each key's last row, unless that is a deletion.
func (w Write) surviving() string {
	if len(w.Keys) == 0 {
		return w.Rows()
	}
	return fmt.Sprintf("SELECT * FROM (%s) AS S WHERE %s", w.folded(w.Rows(), ""), And(w.unlessDeletion()))
}

// Swap deletes the table's rows that meet one condition and adds the input's that meet another, in one statement.
func (w Write) Swap(remove, add string) string {
	clauses := []string{"WHEN NOT MATCHED BY SOURCE AND " + And(w.anywhere(), remove) + " THEN DELETE"}
	if len(w.Written) > 0 {
		clauses = append(clauses, w.insertClause(add))
	}
	return w.merge(w.surviving(), "FALSE", clauses)
}

// Truncate empties the table and keeps all else about it.
func (w Write) Truncate() string { return "TRUNCATE TABLE " + Table(w.Target.Name) }

// Replacement selects the input as the whole of a table.
func (w Write) Replacement() string {
	values := List(w.Target.Schema, func(f schema.Field) string {
		if slices.Contains(w.Written, f.Name) {
			return named(w.given(f.Name), f.Name)
		}
		return named(null(f), f.Name)
	})
	return fmt.Sprintf("SELECT %s FROM (%s) AS S", values, w.surviving())
}

// ChangedPartitions lists the input's partitions, among those given, whose rows differ from the table's.
// It compares each side's count of rows and sum of row fingerprints, which no order affects.
func (w Write) ChangedPartitions(among []table.Partition) string {
	compared := without(w.Written, w.Volatile)
	summary := func(partition string, valueOf func(string) string, from, where string) string {
		row := "STRUCT(" + selectList(compared, valueOf) + ")"
		fingerprint := "CAST(FARM_FINGERPRINT(TO_JSON_STRING(" + row + ")) AS NUMERIC)"
		return fmt.Sprintf("SELECT %s AS part, COUNT(*) AS n, SUM(%s) AS sum\nFROM %s WHERE %s GROUP BY 1",
			partition, fingerprint, from, where)
	}
	ofInput := summary(w.inputPartition(), w.inserted, "("+w.Rows()+") AS S", "TRUE")
	ofTable := summary(w.tablePartition(), tableColumn, Table(w.Target.Name)+" AS T", w.TableIn(among))
	return fmt.Sprintf("SELECT part FROM (%s\nEXCEPT DISTINCT\n%s) ORDER BY part", ofInput, ofTable)
}

// Newest gives the table's count of rows, and the greatest value of its partition column as text.
func (w Write) Newest() string {
	return fmt.Sprintf("SELECT COUNT(*), CAST(MAX(%s) AS STRING) FROM %s AS T WHERE %s",
		tableColumn(w.Target.Partitioning.Column), Table(w.Target.Name), w.anywhere())
}

// Newer is true of the input's rows whose partition column is above a value, or has any if the value is empty.
func (w Write) Newer(than string) string {
	value := w.inserted(w.Target.Partitioning.Column)
	if than == "" {
		return value + " IS NOT NULL"
	}
	return value + " > " + w.Bind(w.Target.Partitioning.Type, than)
}

// InputPartitions lists the partitions of the input's rows that meet a condition.
func (w Write) InputPartitions(where string) string {
	return fmt.Sprintf("SELECT DISTINCT %s FROM (%s) AS S WHERE %s ORDER BY 1", w.inputPartition(), w.Rows(), where)
}

// TablePartitions lists the partitions of the table's rows that meet a condition.
func (w Write) TablePartitions(where string) string {
	return fmt.Sprintf("SELECT DISTINCT %s FROM %s AS T WHERE %s ORDER BY 1",
		w.tablePartition(), Table(w.Target.Name), And(w.anywhere(), where))
}

// Sources lists the files whose rows a mirrored table holds.
func Sources(mirror table.Info) string {
	return fmt.Sprintf("SELECT DISTINCT %s FROM %s", Name(SourceColumn), everyRow(mirror))
}

// FromSources is true of the table's rows that came from these files.
func (w Write) FromSources(ids []string) string {
	bound := w.BindArray(schema.Field{Type: schema.String}, ids)
	return fmt.Sprintf("%s IN UNNEST(%s)", tableColumn(SourceColumn), bound)
}

// Holding lists the files among some whose rows the table has, each with every partition that has any. Rows from
// no file are listed too.
func (w Write) Holding(ids []string) string {
	partition := "0"
	if w.Target.Partitioning != nil {
		partition = w.tablePartition()
	}
	return fmt.Sprintf("SELECT DISTINCT %s, IF(%s, 0, %s) FROM %s AS T WHERE %s", tableColumn(SourceColumn),
		FromNoSource(), partition, Table(w.Target.Name), And(w.anywhere(), Or(FromNoSource(), w.FromSources(ids))))
}

// FromNoSource is true of the table's rows that came from no file.
func FromNoSource() string { return tableColumn(SourceColumn) + " IS NULL" }

func (w Write) insertClause(when string) string {
	columns := without(w.insertedColumns(), w.Tracked)
	values := List(columns, w.inserted)
	for _, tracked := range w.trackedValues(w.bringsValue, w.noValue) {
		columns = append(columns, tracked.Key)
		values += ", " + tracked.Value
	}
	return fmt.Sprintf("WHEN NOT MATCHED AND %s THEN INSERT (%s) VALUES (%s)", And(when), Names(columns), values)
}

func (w Write) merge(source, on string, clauses []string) string {
	sql := fmt.Sprintf("MERGE %s AS T\nUSING (%s) AS S\nON %s\n", Table(w.Target.Name), source, on)
	return sql + join(clauses, "\n", withoutTrueCondition)
}

// withoutTrueCondition tidies a MERGE clause that turned out to need no condition.
func withoutTrueCondition(clause string) string {
	when, rest, _ := strings.Cut(clause, " AND ")
	if action, isAlways := strings.CutPrefix(rest, "TRUE THEN "); isAlways {
		return when + " THEN " + action
	}
	return clause
}
