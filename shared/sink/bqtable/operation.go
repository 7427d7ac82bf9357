package bqtable

import (
	"cmp"
	"context"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// kinds has each kind of write, by the mode or the strategy that asks for it.
var kinds = map[string]kind{
	string(config.ModeInsert):          insertKind,
	string(config.ModeStream):          streamKind,
	string(config.ModeMerge):           mergeKind,
	string(config.ModeUpdate):          updateKind,
	string(config.ModeDelete):          deleteKind,
	string(config.ModeDeleteInsert):    deleteInsertKind,
	string(config.ModeHistory):         historyKind,
	string(config.ModeStatement):       statementKind,
	string(config.ModeProcedure):       procedureKind,
	string(config.OverwritePartitions): overwritePartitionsKind,
	string(config.MergePartitions):     mergePartitionsKind,
	string(config.AppendNewer):         appendNewerKind,
	string(config.Mirror):              mirrorKind,
}

// kind is one kind of write: what it asks of the table and the input, and how it commits.
type kind struct {
	// needsTable says that it only changes rows that are there.
	needsTable bool
	// needsPartitions says that the table must be partitioned by a column of the input.
	needsPartitions bool
	// needsRequired says that every row is inserted, so the input must have the table's required columns.
	needsRequired bool
	// readsOnlyKeys says that the input's other columns are passed over.
	readsOnlyKeys bool
	// ownColumns are those that its SQL keeps up. The input may not have them.
	ownColumns schema.Schema
	// addedColumn is one that the table gains, whatever on_mismatch says.
	addedColumn string
	// fileReplaces says which rows of an earlier file a later one takes the place of.
	fileReplaces sqlgen.Grouping
	// displaces says that the input's rows take the place of a whole set of the table's, however few they are.
	displaces bool
	// shares says that one commit can have the effect of one for each file.
	shares bool

	// onlyAppends says that a load job, which is free, can do it. With streams, the Storage Write API is tried first.
	onlyAppends, streams bool
	// isScript says that a user's SQL does it. With createsTable, a table that is missing is made first.
	isScript, createsTable bool
	// keepsRepeats says that several rows with one key all land.
	keepsRepeats bool
	// ignoresDeletions says that it cannot bring back a deleted key, so it need not know of any.
	ignoresDeletions bool
	// isDated says that it places each row by its moment, so that no input is too old.
	isDated bool
	// retracts says that a file takes back the rows of its earlier version.
	retracts bool

	// find, if set, runs the queries that its statements depend on.
	find func(context.Context, *dml) error
	// statements are its SQL. There is one, unless more partitions change than one may.
	statements func(*dml) []string
	// split, if set, follows a commit that changed too many partitions, and finds what it takes to change fewer.
	split func(context.Context, *dml) error
	// count, if set, puts BigQuery's counts in the report's terms. It gives how many staged rows had an effect,
	// which is otherwise those that were inserted.
	count func(*dml, *sink.Outcome) int64
	// loses, if set, gives the SQL for how many of the table's rows it would remove.
	loses func(*dml) string
	// follow, if set, comes after the commit.
	follow func(context.Context, *dml) error
}

// operation is a pipeline's mode, strategy and action, resolved.
type operation struct {
	kind
	// name is the mode or the strategy.
	name string
	// truncates and replaces say that the table's rows go first, and with replaces its columns too.
	truncates, replaces bool
	// onMismatch is what is done about an input that differs from the table.
	onMismatch string
}

func operationOf(to config.To) operation {
	name := cmp.Or(string(to.Strategy), string(to.Mode), string(config.ModeInsert))
	op := operation{
		kind:       kinds[name],
		name:       name,
		truncates:  to.Action == config.ActionTruncate,
		replaces:   to.Action == config.ActionReplace,
		onMismatch: cmp.Or(to.OnMismatch, config.MismatchFail),
	}
	switch {
	case to.Resent == config.ResentReplace:
		op.kind = resendKind
	case to.Mode == config.ModeHistory && to.AsOf != "":
		op.kind = datedKind
	case op.truncates || len(to.Partitions) > 0:
		op.fileReplaces = sqlgen.ByTable
	}
	op.addedColumn = cmp.Or(to.Missing.Flag, op.addedColumn)
	if op.readsOnlyKeys {
		op.onMismatch = config.MismatchSkip
	}
	return op
}
