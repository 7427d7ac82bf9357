package bqtable

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const commitStep = "commit"

// dml is a commit by Sluice's own SQL, from a staging table.
type dml struct {
	*commit
	write sqlgen.Write
	found findings
}

// findings are what queries showed before the commit. They are in the journal before it is sent.
type findings struct {
	// keys counts the input's distinct keys.
	keys int64
	// input are the partitions in which the input's rows belong, and matched those that may hold its keys.
	input, matched []table.Partition
	// overwritten are the partitions that a strategy writes.
	overwritten []table.Partition
	// removed are those that hold a mirror's old rows, if one statement proved too little.
	removed []table.Partition
	// newer is true of the rows that append_newer takes.
	newer string
	// at is when a history write's new versions begin, and closed counts those that it deletes.
	at     time.Time
	closed int64
	// moved counts the versions whose place in the order moves on, though they do not change.
	moved int64
	// missing counts the table's rows whose key a whole input lacks.
	missing int64
	// dated writes a dated history's SQL, and log is the table of its points. Of the input's points, begun counts
	// those that begin a key, and changed, if it is known, those that change one.
	dated   *sqlgen.Dated
	log     *table.Name
	begun   int64
	changed *int64
	// barsTruncate says that BigQuery has refused to truncate the table.
	barsTruncate bool
}

// matchesKeys reports whether the input's keys are looked for in the table.
func (d *dml) matchesKeys() bool { return len(d.Keys) > 0 && !d.overwrites() }

func (d *dml) run(ctx context.Context) (err error) {
	if !d.op.isDated {
		err = d.probe(ctx)
	}
	if err == nil && d.op.find != nil {
		err = d.op.find(ctx, d)
	}
	if err != nil {
		return err
	}
	result, err := d.sendOrAdapt(ctx)
	if err != nil {
		return err
	}
	d.committed(result)
	d.account()
	switch {
	case d.Replace:
		err = describeColumns(ctx, d.commit)
	case d.op.follow != nil:
		err = d.op.follow(ctx, d)
	case d.write.Deleted != nil && d.write.DeleteWhen != "":
		_, err = d.apply(ctx, "remember deletions", d.write.Statement(d.write.RememberDeletions()))
	}
	return err
}

// probe counts the input's keys, and finds the partitions that it touches.
func (d *dml) probe(ctx context.Context) (err error) {
	// An input that is the whole truth brings back whatever it has.
	heedsDeletions := len(d.OrderBy) > 0 && !d.op.ignoresDeletions && !d.To.Missing.Matters()
	if d.matchesKeys() && heedsDeletions {
		d.write.Deleted, err = rememberedDeletions(ctx, d)
	}
	if sql := d.write.Probe(d.matchesKeys()); err == nil && sql != "" {
		err = d.readProbe(ctx, sql)
	}
	if d.write.PartitionIsKey() {
		d.found.matched = d.found.input
	}
	if len(d.Keys) > 0 && d.found.keys < d.manifest.Rows() && !d.op.keepsRepeats {
		d.write.AllowForRepeats()
	}
	return err
}

func (d *dml) readProbe(ctx context.Context, sql string) error {
	answers, err := d.query(ctx, "probe", sql)
	for _, answer := range answers {
		what, number := answer[0], integer(answer[1])
		switch what {
		case sqlgen.ProbedKeys:
			d.found.keys = number
		case sqlgen.ProbedMissing:
			d.found.missing = number
		case sqlgen.ProbedInput:
			d.found.input = append(d.found.input, table.Partition(number))
		case sqlgen.ProbedTable:
			d.found.matched = append(d.found.matched, table.Partition(number))
		}
	}
	slices.Sort(d.found.input)
	slices.Sort(d.found.matched)
	return err
}

// sendOrAdapt sends the commit, and sends it in another form if BigQuery refuses the first.
func (d *dml) sendOrAdapt(ctx context.Context) (bq.Result, error) {
	result, refusal := d.send(ctx, commitStep)
	var err error
	switch {
	case tooManyPartitions(refusal) && d.Replace:
		err = truncateInstead(d, refusal)
	case tooManyPartitions(refusal) && d.op.split != nil:
		err = d.op.split(ctx, d)
	case d.overwrites() && !d.Replace && barsTruncate(refusal):
		d.found.barsTruncate = true
		return d.send(ctx, "commit by deleting")
	default:
		return result, refusal
	}
	if err != nil {
		return result, err
	}
	return d.send(ctx, "commit in parts")
}

func tooManyPartitions(err error) bool {
	return strings.Contains(strings.ToLower(jobs.Refusal(err).Message), "too many partitions")
}

func (d *dml) send(ctx context.Context, name string) (bq.Result, error) {
	if d.Replace {
		return replace(ctx, d.withoutNeedlessKeys())
	}
	statements := d.statements()
	if len(statements) == 0 {
		return bq.Result{}, nil
	}
	return d.apply(ctx, name, d.write.Statement(sqlgen.Transaction(statements)))
}

func (d *dml) statements() []string {
	switch {
	case d.Replace:
		return []string{d.withoutNeedlessKeys().write.Replacement()}
	case d.overwrites():
		return truncating(d.withoutNeedlessKeys())
	case len(d.To.Keys) > 0 && len(d.Keys) == 0:
		return nil // An input with no columns has no keys to write by, and no rows.
	}
	return d.op.statements(d)
}

// withoutNeedlessKeys is for an overwrite, which has no keys to match and needs them only to choose among repeats.
func (d *dml) withoutNeedlessKeys() *dml {
	overwrite := *d
	if d.op.keepsRepeats {
		overwrite.write.Keys = nil
	}
	return &overwrite
}

// account says what became of every staged row.
func (d *dml) account() {
	outcome, staged := &d.outcome, d.manifest.Rows()
	if len(d.Keys) > 0 && !d.op.keepsRepeats {
		outcome.Superseded = staged - d.found.keys
	}
	if d.Replace {
		outcome.Inserted = staged - outcome.Superseded
	}
	used := outcome.Inserted
	switch {
	case d.overwrites():
		outcome.Deleted = d.Before.Rows
	case d.op.count != nil:
		used = d.op.count(d, outcome)
	}
	outcome.Ignored = max(staged-outcome.Superseded-used, 0)
	if d.To.Missing.Matters() && d.manifest.Rejected > 0 && len(d.Keys) > 0 {
		outcome.Notes = []string{"to.missing was not applied, since a rejected row may hold any key"}
	}
	for _, partition := range d.found.overwritten {
		outcome.Partitions = append(outcome.Partitions, d.After.Partitioning.ID(partition))
	}
}

func (d *dml) query(ctx context.Context, name, sql string) ([][]string, error) {
	return d.fetch(ctx, name, d.write.Statement(sql))
}

func (d *dml) queryPartitions(ctx context.Context, name, sql string) (partitions []table.Partition, err error) {
	answers, err := d.query(ctx, name, sql)
	for _, answer := range answers {
		partitions = append(partitions, table.Partition(integer(answer[0])))
	}
	return partitions, err
}

// integer reads an INT64 that BigQuery gave.
func integer(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}
