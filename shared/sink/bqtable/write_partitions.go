package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// overwrite_partitions replaces the partitions that the input has rows for, and merge_partitions only those of
// them whose rows differ.
var (
	overwritePartitionsKind = kind{
		needsPartitions: true,
		needsRequired:   true,
		displaces:       true,
		fileReplaces:    sqlgen.ByPartition,
		shares:          true,
		loses:           lostWithPartitions,
		find:            findInputPartitions,
		statements:      swapPartitions,
	}
	mergePartitionsKind = kind{
		needsPartitions: true,
		needsRequired:   true,
		displaces:       true,
		loses:           lostWithPartitions,
		find:            findChangedPartitions,
		statements:      swapPartitions,
	}
)

func findInputPartitions(ctx context.Context, d *dml) error {
	if err := checkScope(d); err != nil {
		return err
	}
	d.found.overwritten = distinct(slices.Concat(d.found.input, namedPartitions(d)))
	return addMissingPartitions(ctx, d)
}

// namedPartitions are overwritten whether or not the input has rows for them.
func namedPartitions(d *dml) []table.Partition {
	if only := d.manifest.Staging.Only; only != nil {
		return only.List
	}
	return d.manifest.Scope.Partitions
}

// standsForTable reports whether a partition is to go if the input has no rows for it.
func standsForTable(d *dml) bool { return d.isWhole() && !d.manifest.Scope.Partial && d.Before != nil }

func addMissingPartitions(ctx context.Context, d *dml) error {
	if !standsForTable(d) {
		return nil
	}
	held, err := d.queryPartitions(ctx, "held partitions", d.write.TablePartitions(""))
	isGiven := func(partition table.Partition) bool {
		_, found := slices.BinarySearch(d.found.input, partition)
		return found
	}
	d.found.overwritten = distinct(append(d.found.overwritten, slices.DeleteFunc(held, isGiven)...))
	return err
}

func lostWithPartitions(d *dml) string {
	if standsForTable(d) {
		return d.net(d.write.CountLive())
	}
	return d.net(d.write.CountWhere(d.write.InPartitionsOfInput(namedPartitions(d))))
}

// checkScope refuses to overwrite a partition whose own files were not read.
func checkScope(d *dml) error {
	scope := d.manifest.Scope
	if !scope.Partial {
		return nil
	}
	for _, partition := range d.found.input {
		if _, wasRead := slices.BinarySearch(scope.Partitions, partition); !wasRead {
			return failure.New("some rows belong in partition %s, which their folders do not name, "+
				"so overwriting it would lose its other rows: "+
				"make the folders agree with the column, or use sync: full", d.After.Partitioning.ID(partition))
		}
	}
	return nil
}

func findChangedPartitions(ctx context.Context, d *dml) (err error) {
	if len(d.found.input) > 0 {
		sql := d.write.ChangedPartitions(d.found.input)
		d.found.overwritten, err = d.queryPartitions(ctx, "changed partitions", sql)
	}
	if err != nil {
		return err
	}
	return addMissingPartitions(ctx, d)
}

func swapPartitions(d *dml) (statements []string) {
	for partitions := range slices.Chunk(d.found.overwritten, maxJobPartitions) {
		added := ""
		if len(d.write.Written) > 0 {
			added = d.write.InputIn(partitions)
		}
		statements = append(statements, d.write.Swap(d.write.TableIn(partitions), added))
	}
	return statements
}
