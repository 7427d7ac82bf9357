package bqtable

import (
	"slices"

	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// merge, update and delete are one MERGE by key. They differ in what they do with a key that is new, or is not.
var (
	mergeKind  = kind{shares: true, statements: merging(true), count: countMerged, loses: lostByKey}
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
