package bqtable

import (
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

// sql gives what writes the commit's SQL, once it is told the staging table.
func (c *commit) sql() sqlgen.Write {
	staging := c.manifest.Staging
	write := sqlgen.Write{
		Builder:    sqlgen.New(c.Params),
		Target:     staging.Change.After,
		Staged:     stagedColumns(staging),
		Stored:     sqlgen.Stageable(storedColumns(staging)),
		Verdicts:   c.manifest.Verdicts,
		Oriented:   staging.Oriented,
		Written:    c.Written,
		Ingestion:  c.Ingestion,
		Volatile:   c.volatile(),
		Omitted:    c.omitted(),
		Clears:     c.To.Absent == config.AbsentClear,
		InsertOnly: c.InsertOnly,
		Keys:       c.Keys,
		OrderBy:    c.OrderBy,
		Whole:      c.isWhole() && len(c.Keys) > 0,
		Flag:       c.To.Missing.Flag,
		Versioned:  len(c.op.ownColumns) > 0,
	}
	if len(staging.Columns) > 0 {
		write.Computed = c.computed()
		write.DeleteWhen = c.To.DeleteWhen
	} else {
		write.Computed = sqlgen.NoValues(c.After.Schema, c.Keys)
	}
	if c.op.readsOnlyKeys {
		write.Written = write.Keys
		write.DeleteWhen = sqlgen.EveryRow
	}
	if c.tracksValues() {
		write.Tracked = write.TrackedByTable()
	}
	if staging.Ordered {
		c.tellOfFiles(&write)
	}
	return write
}

// tellOfFiles adds what SQL can know only of rows that have their place in the input.
func (c *commit) tellOfFiles(write *sqlgen.Write) {
	write.Lacking = c.manifest.Lacking
	write.Replaces = c.op.fileReplaces
	for _, file := range c.manifest.Files {
		write.Files = append(write.Files, file.Part)
	}
	if c.op.retracts {
		write.Withdrawn = c.withdrawn()
	}
}

// omitted gives the place in sqlgen.AbsentColumn of each column that some row leaves out.
func (c *commit) omitted() map[string]int {
	places := map[string]int{}
	for _, staged := range c.manifest.Staged {
		for _, name := range staged.Omitted {
			places[name] = slices.Index(c.manifest.Staging.Omissible, name) + 1
		}
	}
	return places
}

// volatile names the columns that differ from run to run.
func (s Sink) volatile() (names []string) {
	for _, addition := range s.Additions {
		if addition.Meta != "" || sqltext.Volatile(addition.SQL+" @"+addition.Param) {
			names = append(names, addition.Name)
		}
	}
	return append(names, s.To.Bookkeeping...)
}

// computed are the columns that SQL adds. A row of the input is never missing, so its flag is one.
func (s Sink) computed() (computed config.Pairs) {
	for _, addition := range s.Additions {
		if addition.SQL != "" {
			computed = append(computed, config.Pair{Key: addition.Name, Value: addition.SQL})
		}
	}
	if flag := s.To.Missing.Flag; flag != "" {
		computed = append(computed, config.Pair{Key: flag, Value: "FALSE"})
	}
	return computed
}
