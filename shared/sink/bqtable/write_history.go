package bqtable

import (
	"context"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// history closes the current version of a key that has changed, and opens another.
var historyKind = kind{
	ownColumns: sqlgen.HistoryColumns(),
	find:       findVersions,
	statements: addVersions,
	count:      countVersions,
	loses:      lostByKey,
}

func findVersions(ctx context.Context, d *dml) (err error) {
	if len(d.Keys) == 0 {
		return nil
	}
	d.found.at, err = step.Do(ctx, d.steps, "valid from", func() (time.Time, error) { return d.steps.Now(), nil })
	if err != nil || (d.write.DeleteWhen == "" && !d.write.MovesOrder()) {
		return err
	}
	counted, err := d.query(ctx, "deleted versions", d.write.CountUnopened(wholePass(d)))
	if err == nil {
		d.found.closed = integer(counted[0][0])
		d.found.moved = integer(counted[0][1])
	}
	return err
}

// addVersions inserts first, since a new version takes values from the old while that is still current.
func addVersions(d *dml) []string {
	changes, inserts := passes(d)
	return eachPass(slices.Concat(inserts, changes), func(pass sqlgen.Pass) string {
		return d.write.History(pass, d.found.at)
	})
}

// countVersions allows for a change closing one version and opening another, and a deletion only closing one.
func countVersions(d *dml, outcome *sink.Outcome) int64 {
	outcome.Deleted = d.found.closed + d.found.missing
	outcome.Updated -= outcome.Deleted + d.found.moved
	outcome.Inserted -= outcome.Updated
	return countChanges(d, outcome)
}
