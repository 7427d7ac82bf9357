package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// merge, update and delete are one MERGE by key. They differ in what they do with a key that is new, or is not.
var (
	mergeKind  = kind{shares: true, find: findLeftOut, statements: merging(true), count: countMerged, loses: lostByKey}
	updateKind = kind{
		needsTable:       true,
		ignoresDeletions: true,
		shares:           true,
		statements:       merging(false),
		count:            countMerged,
	}
	deleteKind = kind{
		needsTable:    true,
		readsOnlyKeys: true,
		shares:        true,
		statements:    merging(false),
		count:         countMerged,
		loses:         lostByKey,
	}
)

// tracksValues reports whether the rows are change events, whose values each count by their own position.
func (c *commit) tracksValues() bool {
	areEvents := slices.Contains(c.To.Bookkeeping, config.PositionColumn) && len(c.OrderBy) > 0
	return areEvents && c.To.Mode == config.ModeMerge && !c.overwrites()
}

// findLeftOut has the table track each column that an event leaves out, from the first such event on.
func findLeftOut(ctx context.Context, d *dml) error {
	if !d.tracksValues() {
		return nil
	}
	if sql := d.write.ToTrack(); sql != "" {
		names, err := d.query(ctx, "left out", sql)
		if err != nil {
			return err
		}
		d.write.Tracked = append(d.write.Tracked, slices.Concat(names...)...)
	}
	target := &d.write.Target
	isThere := func(f schema.Field) bool { return target.Schema.Index(f.Name) >= 0 }
	missing := slices.DeleteFunc(d.write.Positions(), isThere)
	if len(missing) == 0 {
		return nil
	}
	target.Schema = slices.Concat(target.Schema, missing)
	return d.ensure(ctx, "add positions", *target)
}

func merging(insertsNewKeys bool) func(*dml) []string {
	return func(d *dml) []string {
		changes, inserts := passes(d)
		return eachPass(slices.Concat(changes, inserts), func(pass sqlgen.Pass) string {
			pass.Inserts = pass.Inserts && insertsNewKeys
			return d.write.Merge(pass)
		})
	}
}

// countMerged reports a row that gets the flag as deleted.
func countMerged(d *dml, outcome *sink.Outcome) int64 {
	if d.write.Flag != "" {
		outcome.Updated -= d.found.missing
		outcome.Deleted += d.found.missing
	}
	return countChanges(d, outcome)
}

// countChanges leaves out the rows that went for being missing, since no staged row stands for them.
func countChanges(d *dml, outcome *sink.Outcome) int64 {
	return outcome.Inserted + outcome.Updated + outcome.Deleted - d.found.missing
}

func lostByKey(d *dml) string {
	lost := "0"
	if d.write.DeleteWhen != "" {
		lost = d.write.CountDeleted()
	}
	if d.write.Whole {
		lost += " + " + d.write.CountMissing()
	}
	return lost
}
