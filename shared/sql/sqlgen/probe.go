package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/sql/table"
)

// The kinds of row that a Probe gives, each with a number.
const (
	ProbedKeys    = "keys"    // how many distinct keys the input has
	ProbedInput   = "input"   // a partition in which input rows belong
	ProbedTable   = "table"   // a partition that holds a row which may change
	ProbedMissing = "missing" // how many of the table's rows have a key that a whole input lacks
)

// Probe learns what a commit must know beforehand. Of the table it reads only the keys and the
// partition column, and nothing if that is itself a key. It is empty if there is nothing to learn.
func (w Write) Probe(matches bool) string {
	var queries []string
	if len(w.Keys) > 0 {
		queries = append(queries, fmt.Sprintf("SELECT '%s', COUNT(*) FROM (%s)", ProbedKeys, w.distinctKeys()))
	}
	if w.GivesPartition() {
		queries = append(queries, fmt.Sprintf("SELECT DISTINCT '%s', %s FROM (%s) AS S",
			ProbedInput, w.inputPartition(), w.Rows()))
	}
	if matches && w.Target.Partitioning != nil && !w.PartitionIsKey() {
		queries = append(queries, w.partitionsTouched(w.currentOnly()))
	}
	if matches && w.Whole {
		queries = append(queries, fmt.Sprintf("SELECT '%s', %s", ProbedMissing, w.CountMissing()))
	}
	return strings.Join(queries, "\nUNION ALL\n")
}

// touched follows FROM in a query of the table's rows whose key the input speaks of.
func (w Write) touched(where string) string {
	if w.Whole {
		return fmt.Sprintf("%s AS T WHERE %s", w.table(), where)
	}
	return fmt.Sprintf("%s AS T JOIN (%s) AS S ON %s WHERE %s", w.table(), w.distinctKeys(), w.sameKey("T", "S"), where)
}

func (w Write) partitionsTouched(where string) string {
	return fmt.Sprintf("SELECT DISTINCT '%s', %s FROM %s",
		ProbedTable, w.tablePartition(), w.touched(And(w.anywhere(), where)))
}

// PartitionIsKey reports whether the rows that may change can be only in the partitions that the input names.
func (w Write) PartitionIsKey() bool {
	return !w.Whole && w.Target.Partitioning != nil && slices.Contains(w.Keys, w.Target.Partitioning.Column)
}

func (w Write) distinctKeys() string {
	return fmt.Sprintf("SELECT DISTINCT %s FROM (%s)", Names(w.Keys), w.Input())
}

// The rest are expressions for the numbers that expect.max_shrink weighs.

func count(from string) string { return "(SELECT COUNT(*) FROM " + from + ")" }

// CountLive counts the table's rows, apart from closed versions and flagged rows.
func (w Write) CountLive() string { return w.CountWhere(w.live()) }

// CountWhere counts the table's rows that meet a condition.
func (w Write) CountWhere(condition string) string {
	return count(fmt.Sprintf("%s AS T WHERE %s", w.table(), And(w.anywhere(), condition)))
}

// CountMissing counts the live rows whose key the input lacks.
func (w Write) CountMissing() string {
	return count(w.missingFrom(w.table(), And(w.anywhere(), w.live())))
}

// missingFrom follows FROM in a query of a relation's rows, called T, whose key the input lacks.
func (w Write) missingFrom(relation, where string) string {
	keys := withColumn(w.distinctKeys(), "TRUE", insertColumn)
	return fmt.Sprintf("%s AS T LEFT JOIN (%s) AS S ON %s WHERE %s",
		relation, keys, w.sameKey("T", "S"), And(where, inputColumn(insertColumn)+" IS NULL"))
}

// CountMatched counts the table's rows whose key the input has.
func (w Write) CountMatched() string { return count(w.touched(And(w.anywhere()))) }

// CountDeleted counts the live rows that the input's deletions remove.
func (w Write) CountDeleted() string {
	deletes := And(w.anywhere(), w.live(), w.unlessOlder(), inputColumn(deleteColumn))
	return count(fmt.Sprintf("(%s) AS S JOIN %s AS T ON %s WHERE %s",
		w.latest(w.Rows()), w.table(), w.sameKey("T", "S"), deletes))
}

// CountSurviving counts the rows that the input would put in an empty table.
func (w Write) CountSurviving() string {
	if len(w.Written) == 0 {
		return "0"
	}
	return count("(" + w.surviving() + ")")
}

// InPartitionsOfInput is true of the table's rows in the partitions that the input has rows for, and in some others.
func (w Write) InPartitionsOfInput(others []table.Partition) string {
	if !w.GivesPartition() {
		return w.TableIn(others)
	}
	return Or(w.TableIn(others), fmt.Sprintf("%s IN (SELECT %s FROM (%s) AS S)",
		w.tablePartition(), w.inputPartition(), w.Rows()))
}
