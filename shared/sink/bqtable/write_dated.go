package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// history with as_of dates each version by the data, and puts a late input in its place among the others.
var datedKind = kind{
	ownColumns: sqlgen.HistoryColumns(),
	isDated:    true,
	shares:     true,
	find:       findPoints,
	statements: placeVersions,
	count:      countPoints,
	follow:     recordPoints,
}

// datedOf gives what writes the SQL, as if no earlier input were as late as this one.
func datedOf(d *dml) sqlgen.Dated {
	write := d.write
	write.Moment = d.momentSQL(write)
	return sqlgen.Dated{Write: write, AsOf: d.AsOf, Earliest: write.BindMoment(d.span.first)}
}

func findPoints(ctx context.Context, d *dml) (err error) {
	if d.span.first == "" || len(d.Keys) == 0 {
		return nil
	}
	dated := datedOf(d)
	// A table may have versions from before it had a timeline.
	isLate := d.timeline.Latest >= d.span.first || (d.timeline.Latest == "" && d.hasRows())
	if isLate || dated.NeedsLog() {
		d.found.log, err = pointLog(ctx, d, dated)
	}
	if isLate {
		dated.Log = d.found.log
		dated.Inherited = d.timeline.inherited(dated)
		dated.Snapshots = d.timeline.bearingOn(d.span, len(dated.Inherited) > 0)
	}
	d.found.dated = &dated
	if sql := dated.Partitions(); err == nil && sql != "" {
		err = d.readProbe(ctx, sql)
	}
	if err != nil {
		return err
	}
	// For an input that follows all others, BigQuery's own counts tell the changes, and the values are read once.
	tally, err := d.query(ctx, "tally", dated.Tally(wholePass(d).Table, isLate))
	if err != nil {
		return err
	}
	d.found.keys = integer(tally[0][0])
	d.found.begun = integer(tally[0][1])
	if isLate {
		d.found.changed = new(integer(tally[0][2]))
	}
	d.found.missing = integer(tally[0][4])
	d.found.closed = integer(tally[0][3]) - d.found.missing
	return nil
}

func pointLog(ctx context.Context, d *dml, dated sqlgen.Dated) (*table.Name, error) {
	log := companion{
		step:    "points",
		prefix:  "seen_",
		of:      []any{slices.Sorted(slices.Values(d.Keys))},
		columns: dated.LogColumns(),
		cluster: sqlgen.LogCluster(),
		creates: true,
	}
	return log.find(ctx, d)
}

func placeVersions(d *dml) []string {
	if d.found.dated == nil {
		return nil
	}
	return []string{d.found.dated.Merge(wholePass(d).Table)}
}

// countPoints counts what the input did at its own moments, and not the later versions that moved for it.
func countPoints(d *dml, outcome *sink.Outcome) int64 {
	outcome.Updated = outcome.Inserted - d.found.begun
	if d.found.changed != nil {
		outcome.Updated = *d.found.changed
	}
	outcome.Inserted = d.found.begun
	outcome.Deleted = d.found.closed + d.found.missing
	return countChanges(d, outcome)
}

func recordPoints(ctx context.Context, d *dml) error {
	dated := d.found.dated
	if dated == nil {
		return nil
	}
	d.timeline.add(*dated, d.span)
	if !dated.NeedsLog() {
		return nil
	}
	_, err := d.apply(ctx, "remember points", d.write.Statement(dated.Record(*d.found.log)))
	return err
}
