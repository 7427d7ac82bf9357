package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// mirror removes the rows of the files that have left a folder, and inserts those of its new files. An append with
// resent: replace removes those of its own files' earlier versions.
var (
	mirrorKind = kind{
		needsRequired: true,
		addedColumn:   sqlgen.SourceColumn,
		statements:    swapFiles,
		split:         findOldPartitions,
		loses:         lostWithFiles,
	}
	resendKind = kind{
		needsRequired: true,
		addedColumn:   sqlgen.SourceColumn,
		retracts:      true,
		shares:        true,
		statements:    swapFiles,
		split:         findOldPartitions,
		loses:         lostWithFiles,
	}
)

// fromOldFiles is true of the table's rows that go.
func fromOldFiles(d *dml) string {
	if !d.op.retracts {
		return sqlgen.Or(sqlgen.FromNoSource(), d.write.FromSources(d.manifest.Scope.Gone))
	}
	var ids []string
	for _, file := range d.manifest.Files {
		ids = append(ids, d.SourceID(file.File))
	}
	return d.write.FromSources(ids)
}

// withdrawn numbers the files, from 1, that have a later version in the same run.
func (c *commit) withdrawn() (numbers []int) {
	latest := map[string]int{}
	for i, file := range c.manifest.Files {
		id := c.SourceID(file.File)
		if earlier := latest[id]; earlier > 0 {
			numbers = append(numbers, earlier)
		}
		latest[id] = i + 1
	}
	return numbers
}

// namesSources reports whether a table says which file each row is from.
func namesSources(t *table.Info) bool { return t != nil && t.Schema.Index(sqlgen.SourceColumn) >= 0 }

func lostWithFiles(d *dml) string {
	switch {
	case namesSources(d.Before):
		return d.net(d.write.CountWhere(fromOldFiles(d)))
	case d.op.retracts:
		return "0"
	}
	return d.net(d.write.CountLive())
}

func swapFiles(d *dml) (statements []string) {
	gone := fromOldFiles(d)
	if len(d.found.removed) == 0 {
		return swapThenInsert(d, gone)
	}
	for partitions := range slices.Chunk(d.found.removed, maxJobPartitions) {
		statements = append(statements, d.write.Swap(sqlgen.And(gone, d.write.TableIn(partitions)), "FALSE"))
	}
	return append(statements, insertAll(d)...)
}

// findOldPartitions costs a query, which most runs are spared.
func findOldPartitions(ctx context.Context, d *dml) (err error) {
	d.found.removed, err = d.queryPartitions(ctx, "old partitions", d.write.TablePartitions(fromOldFiles(d)))
	return err
}
