package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// mirror removes the rows of the files that have left a folder, and inserts those of its new files.
var mirrorKind = kind{
	needsRequired: true,
	displaces:     true,
	addedColumn:   sqlgen.SourceColumn,
	statements:    swapFiles,
	split:         findOldPartitions,
	loses:         lostWithFiles,
}

// fromOldFiles is true of the table's rows that go.
func fromOldFiles(d *dml) string {
	return sqlgen.Or(sqlgen.FromNoSource(), d.write.FromSources(d.manifest.Scope.Gone))
}

func lostWithFiles(d *dml) string {
	if namesSources(d.Before) {
		return d.net(d.write.CountWhere(fromOldFiles(d)))
	}
	return d.net(d.write.CountLive())
}

func swapFiles(d *dml) []string {
	if len(d.found.removed) == 0 {
		return swapThenInsert(d, fromOldFiles(d))
	}
	return removeThenInsert(d, fromOldFiles(d), d.found.removed)
}

// removeThenInsert is swapThenInsert for rows in more partitions than one statement may change.
func removeThenInsert(d *dml, gone string, from []table.Partition) (statements []string) {
	for partitions := range slices.Chunk(from, maxJobPartitions) {
		statements = append(statements, d.write.Swap(sqlgen.And(gone, d.write.TableIn(partitions)), "FALSE"))
	}
	return append(statements, insertAll(d)...)
}

// findOldPartitions costs a query, which most runs are spared.
func findOldPartitions(ctx context.Context, d *dml) (err error) {
	d.found.removed, err = d.queryPartitions(ctx, "old partitions", d.write.TablePartitions(fromOldFiles(d)))
	return err
}
