package bqtable

import (
	"slices"

	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// maxJobPartitions is how many partitions one statement may change.
const maxJobPartitions = 4000

// insert and stream add every row. They need SQL only where a load job or a stream cannot be trusted.
var (
	insertKind = kind{needsRequired: true, onlyAppends: true, shares: true, statements: insertAll}
	streamKind = kind{needsRequired: true, onlyAppends: true, shares: true, statements: insertAll, streams: true}
)

func insertAll(d *dml) []string { return inserts(d, insertConditions(d)) }

// insertConditions has a condition for each statement that it takes to insert the rows. There is at least one.
func insertConditions(d *dml) (conditions []string) {
	if len(d.found.input) <= maxJobPartitions {
		return []string{d.found.newer}
	}
	for partitions := range slices.Chunk(d.found.input, maxJobPartitions) {
		conditions = append(conditions, sqlgen.And(d.found.newer, d.write.InputIn(partitions)))
	}
	return conditions
}

func inserts(d *dml, conditions []string) (statements []string) {
	if d.manifest.Rows() == 0 {
		return nil
	}
	for _, condition := range conditions {
		statements = append(statements, d.write.Insert(condition))
	}
	return statements
}

// swapThenInsert removes some of the table's rows, or all if the condition is empty, and inserts the input's.
func swapThenInsert(d *dml, removed string) []string {
	conditions := insertConditions(d)
	return append([]string{d.write.Swap(removed, conditions[0])}, inserts(d, conditions[1:])...)
}
