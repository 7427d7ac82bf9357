package bqtable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// stagingOf stages what is written, in the table's types, and whatever else the commit's SQL reads.
func stagingOf(f *fitting) (_ sink.Staging, err error) {
	change := &f.change
	staging := sink.Staging{Change: change}
	hasDefaults := false
	for _, have := range sink.TypesOnly(f.answer.Columns) {
		i := change.After.Schema.Named(have.Name)
		switch {
		case i >= 0 && f.writes(change.After.Schema[i].Name) && !f.answer.IsDropped(have.Name):
			column := change.After.Schema[i]
			hasDefaults = hasDefaults || column.Default != ""
			column.Description = ""
			column.Default = ""
			column.Required = column.Required && !f.op.isScript
			staging.Columns = append(staging.Columns, column)
		case have.Name == change.Ingestion || sqltext.Names(f.expressions(), have.Name):
			staging.Columns = append(staging.Columns, have)
		}
	}
	if i := staging.Columns.Index(change.Ingestion); i >= 0 {
		staging.Columns[i].Required = true
	}
	// A key that SQL computes is known only in BigQuery.
	isComputed := func(key string) bool { return staging.Columns.Index(key) < 0 }
	if !slices.ContainsFunc(change.Keys, isComputed) {
		staging.Keys = change.Keys
	}
	if !isComputed(change.AsOf) {
		staging.Dated = change.AsOf
	}
	addOmissible(f, &staging)
	judgesRows := addRuled(f, &staging)
	staging.Rescue = f.rescue
	// A default is for the rows whose file lacks the column, so SQL must know which file a row is from.
	needsFile := hasDefaults && len(f.incoming.Files) > 1
	keepsApart := keepsFilesApart(f)
	staging.ByFile = keepsApart || f.op.retracts || (f.Batch && len(f.Rules.Expect.Unique) > 0)
	staging.Ordered = len(change.Keys) > 0 || len(staging.Columns) == 0 || needsFile || keepsApart || judgesRows
	chooseRoute(f, &staging)
	staging.Only, err = onlyPartitions(f, staging.Columns)
	return staging, err
}

// addOmissible has shards note which columns each row leaves out, where that differs from giving NULL.
func addOmissible(f *fitting, staging *sink.Staging) {
	if !f.incoming.Sparse || len(f.change.Keys) == 0 || f.op.readsOnlyKeys {
		return
	}
	for _, column := range staging.Columns {
		have := f.answer.Columns[f.answer.Columns.Named(column.Name)]
		if _, isRead := f.answer.Origin[have.Name]; isRead && !slices.Contains(f.change.Keys, column.Name) {
			staging.Omissible = append(staging.Omissible, column.Name)
		}
	}
	if len(staging.Omissible) > 0 {
		staging.Columns = append(staging.Columns, absentColumn)
	}
}

// keepsFilesApart reports whether a later file of the run may undo, or outdate, the rows of an earlier one.
func keepsFilesApart(f *fitting) bool {
	files := f.incoming.Files
	if !f.op.retracts {
		return f.Batch && len(files) > 1 && (f.op.fileReplaces != sqlgen.ByNothing || len(f.change.OrderBy) > 0)
	}
	ids := map[string]bool{}
	for _, file := range files {
		ids[f.SourceID(file)] = true
	}
	return len(ids) < len(files)
}

// chooseRoute settles whether the rows may be streamed, and whether they must go through SQL.
func chooseRoute(f *fitting, staging *sink.Staging) {
	for _, column := range staging.Columns {
		// Loads and streams take a clockwise polygon for all the rest of the earth, and have been seen to leave
		// a column NULL if its name is not plain.
		hasShapes := sqlgen.Holds(column, schema.Geography)
		staging.Converted = staging.Converted || hasShapes || !sqlgen.HasPlainNames(column)
		if hasShapes && shapesAreBigQuerys(f, column.Name) {
			staging.Oriented = append(staging.Oriented, column.Name)
		}
	}
	needsJob := staging.Converted || staging.Ordered || staging.Ruled ||
		len(f.computed()) > 0 || f.change.AltersSchema()
	if f.op.streams && !needsJob && !f.view.Unstreamed {
		staging.Stream = &table.Info{Name: f.change.Before.Name, Created: f.change.Before.Created}
	}
}

// shapesAreBigQuerys reports whether a column was a GEOGRAPHY in the source or in a lookup.
func shapesAreBigQuerys(f *fitting, name string) bool {
	column := f.answer.Columns[f.answer.Columns.Named(name)]
	origin, isRead := f.answer.Origin[column.Name]
	switch {
	case isRead:
		top, _, _ := strings.Cut(origin, ".")
		column, _ = f.incoming.Source.Find(top)
	case f.answer.IsSettled(column.Name):
		return false
	}
	return sqlgen.Holds(column, schema.Geography)
}

// onlyPartitions reads to.partitions.
func onlyPartitions(f *fitting, staged schema.Schema) (*sink.Partitions, error) {
	partitioning := f.change.After.Partitioning
	if len(f.To.Partitions) == 0 || partitioning == nil {
		return nil, nil
	}
	only := &sink.Partitions{Partitioning: *partitioning, Column: cmp.Or(f.change.Ingestion, partitioning.Column)}
	for _, text := range f.To.Partitions {
		partition, err := partitioning.Parse(text)
		if err != nil {
			return nil, failure.New("to.partitions: %w", err)
		}
		only.List = append(only.List, partition)
	}
	if staged.Index(only.Column) < 0 && len(f.offered) > 0 {
		return nil, failure.New("to.partitions needs the partition column %s in the input itself, not from SQL",
			only.Column)
	}
	return only, nil
}
