package sqlgen

import (
	"fmt"
	"strconv"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// idFormats spell a moment as the ID of its partition, for FORMAT_TIMESTAMP.
var idFormats = map[string]string{
	table.Hour:  "%Y%m%d%H",
	table.Day:   "%Y%m%d",
	table.Month: "%Y%m",
	table.Year:  "%Y",
}

// PartitionIDs lists the IDs of a table's partitions. Rows that were just streamed are in none yet, so
// a table that has some is asked itself.
func (b *Builder) PartitionIDs(of table.Info) string {
	p := of.Partitioning
	if of.Streaming && p.By != "" {
		id := fmt.Sprintf("FORMAT_TIMESTAMP('%s', CAST(%s AS TIMESTAMP))", idFormats[p.By], Name(p.Column))
		return fmt.Sprintf("SELECT DISTINCT IFNULL(%s, '__NULL__') FROM %s", id, everyRow(of))
	}
	return fmt.Sprintf("SELECT partition_id FROM %s.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = %s",
		Name(of.Name.Project+"."+of.Name.Dataset), b.Bind(schema.String, of.Name.Table))
}

// Unpartitioned is true of the rows that BigQuery keeps in __UNPARTITIONED__.
func Unpartitioned(p table.Partitioning) string {
	if p.By == "" {
		return fmt.Sprintf("(%[1]s < %[2]d OR %[1]s >= %[3]d)", Name(p.Column), p.Start, p.End)
	}
	return fmt.Sprintf("(%[1]s < '1960-01-01' OR %[1]s >= '2160-01-01')", Name(p.Column))
}

// EndOfTime starts the year that databases use for a date that never comes.
const EndOfTime = "9999-01-01"

// Endless is true of a column's values that no later one can pass: NaN, infinity and the end of time.
func Endless(f schema.Field) string {
	switch {
	case f.Type == schema.Float64:
		return fmt.Sprintf("(IS_NAN(%[1]s) OR %[1]s = CAST('inf' AS FLOAT64))", Name(f.Name))
	case f.Type.IsInstant():
		return fmt.Sprintf("(%s >= '%s')", Name(f.Name), EndOfTime)
	}
	return "FALSE"
}

// Greatest counts a query's values that are not Endless, gives the greatest as text, and counts the others. Last it
// counts the rows that meet a condition.
func Greatest(f schema.Field, query, condition string) string {
	const sql = "SELECT COUNTIF(NOT %[1]s), CAST(MAX(IF(%[1]s, NULL, %[2]s)) AS STRING), COUNTIF(%[1]s), " +
		"COUNTIF(%[4]s) FROM (%[3]s)"
	return fmt.Sprintf(sql, Endless(f), Name(f.Name), query, condition)
}

// Earlier is a date or a time less a span. A date goes back whole days, rounded up.
func (b *Builder) Earlier(value string, kind schema.Type, span time.Duration) string {
	const day = 24 * time.Hour
	amount := span.Microseconds()
	unit := "MICROSECOND"
	if kind == schema.Date {
		amount = int64((span + day - 1) / day)
		unit = "DAY"
	}
	bound := b.Bind(schema.Int64, strconv.FormatInt(amount, 10))
	return fmt.Sprintf("%s_SUB(%s, INTERVAL %s %s)", kind, value, bound, unit)
}
