package bqtable

import (
	"slices"

	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// delete_insert puts all the input's rows of a key in the place of all the table's.
var deleteInsertKind = kind{
	needsRequired: true,
	keepsRepeats:  true,
	displaces:     true,
	fileReplaces:  sqlgen.ByKey,
	shares:        true,
	statements:    deleteThenInsert,
	loses:         func(d *dml) string { return d.net(d.write.CountMatched()) },
}

func deleteThenInsert(d *dml) []string {
	changes, inserts := passes(d)
	return eachPass(slices.Concat(changes, inserts), d.write.DeleteInsert)
}
