package query

import (
	"maps"
	"slices"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const (
	mebibyte       = 1 << 20
	minimumByTable = 10 * mebibyte
)

// cell is a column of a partition, which a statement pays for once however often it reads it.
type cell struct {
	table     catalog.Name
	partition string
	column    int
}

// bill works out what the statement reads, and refuses it if that is more than is allowed.
func (s *statement) bill() {
	cells, tables := map[cell]int64{}, map[catalog.Name]bool{}
	s.statistics.ReferencedTables = nil
	for _, read := range s.translator.Reads(s.resolved) {
		name := read.Table.Name
		for id, part := range s.partitionsRead(read) {
			for _, column := range read.Columns {
				cells[cell{name, id, column}] = part.Bytes[column]
			}
		}
		if !tables[name] {
			tables[name], s.statistics.ReferencedTables = true, append(s.statistics.ReferencedTables, name.Reference())
		}
	}
	var processed, billed int64
	clear(tables)
	for c, bytes := range cells {
		processed, tables[c.table] = processed+bytes, true
	}
	if processed > 0 && !s.isDryRun() {
		billed = max((processed+mebibyte-1)/mebibyte*mebibyte, int64(len(tables))*minimumByTable)
	}
	if limit := s.config.MaximumBytesBilled; limit > 0 && billed > limit {
		failure.Check(failure.BillingLimit.New("Query exceeded limit for bytes billed: %d. %d or higher required.",
			limit, billed))
	}
	s.statistics.TotalBytesProcessed = processed
	s.statistics.TotalBytesBilled = billed
	s.own.Statistics.TotalBytesProcessed = processed
}

func (s *statement) partitionsRead(read translate.Read) map[string]catalog.Part {
	table := read.Table
	if table.Meta.RequirePartitionFilter && !read.Filtered {
		refuse("Cannot query over table '%s' without a filter over column(s) '%s' that can be used for partition "+
			"elimination",
			table.Name, table.Stored()[table.PartitionColumn()].Name)
	}
	parts := table.Live(s.State.Now)
	if read.Partitions == "" || len(read.Columns) == 0 || len(parts) == 0 {
		return parts
	}
	var left []any
	// A filter may fail on rows that others would have removed first. It then prunes nothing.
	if failure.Catch(func() { left = slices.Concat(s.Fetch(read.Partitions, value.Of(schema.String))...) }) == nil {
		maps.DeleteFunc(parts, func(id string, _ catalog.Part) bool { return !slices.Contains(left, any(id)) })
	}
	return parts
}
