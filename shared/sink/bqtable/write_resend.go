package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// An append with resent: replace removes the rows of its files' earlier versions.
var resendKind = kind{
	needsRequired: true,
	displaces:     true,
	addedColumn:   sqlgen.SourceColumn,
	retracts:      true,
	shares:        true,
	statements:    swapVersions,
	loses:         func(d *dml) string { return d.net(d.write.CountWhere(d.write.FromSources(d.sourceIDs()))) },
}

// namesSources reports whether a table says which file each row is from.
func namesSources(t *table.Info) bool { return t != nil && t.Schema.Index(sqlgen.SourceColumn) >= 0 }

func (c *commit) sourceIDs() (ids []string) {
	for _, file := range c.manifest.Files {
		ids = append(ids, c.SourceID(file.File))
	}
	return ids
}

// findEarlier finds the partitions that hold earlier versions of the files. With none, the write is a plain append.
func (c *commit) findEarlier(ctx context.Context) error {
	if !c.op.retracts {
		return nil
	}
	isDoubtful := func(file sink.File) bool { return !file.IsFresh || !c.Followed }
	held := map[string]bool{"": c.hasRows() && !namesSources(c.Before)}
	if c.hasRows() && namesSources(c.Before) && slices.ContainsFunc(c.manifest.Files, isDoubtful) {
		write := c.sql()
		found, err := c.fetch(ctx, "earlier versions", write.Statement(write.Holding(c.sourceIDs())))
		if err != nil {
			return err
		}
		for _, row := range found {
			held[row[0]] = true
			if row[0] != "" {
				c.earlier = append(c.earlier, table.Partition(integer(row[1])))
			}
		}
	}
	for _, file := range c.manifest.Files {
		if file.Corrects && held[""] && !held[c.SourceID(file.File)] {
			return failure.New("%s was loaded before to.resent was replace, so its rows have no %s by which to "+
				"take them back: delete them yourself, and load it with --force", file.Name(), sqlgen.SourceColumn)
		}
	}
	c.earlier = distinct(c.earlier)
	if len(c.earlier) == 0 {
		c.op.onlyAppends, c.op.statements, c.op.loses = true, insertAll, nil
	}
	return nil
}

func swapVersions(d *dml) []string {
	gone := d.write.FromSources(d.sourceIDs())
	switch {
	case d.After.Partitioning == nil:
		return swapThenInsert(d, gone)
	case len(d.earlier)+len(d.found.input) <= maxJobPartitions:
		return swapThenInsert(d, sqlgen.And(gone, d.write.TableIn(d.earlier)))
	}
	return removeThenInsert(d, gone, d.earlier)
}

// withdrawn numbers the files, from 1, that have a later version in the same run.
func (c *commit) withdrawn() (numbers []int) {
	latest := map[string]int{}
	for i, id := range c.sourceIDs() {
		if earlier := latest[id]; earlier > 0 {
			numbers = append(numbers, earlier)
		}
		latest[id] = i + 1
	}
	return numbers
}
