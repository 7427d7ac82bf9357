package config

import (
	"strconv"
	"strings"
	"time"
)

// From describes a pipeline's input: files for write, export and lookup, BigQuery for read.
type From struct {
	Files `json:"files,omitzero" yaml:",inline"`
	Query `json:"bigquery,omitzero" yaml:",inline"`
	// Reload is another place for the pipeline's reload.
	Reload bool `json:"-" yaml:"reload"`
	// AllowEmpty is another place for to.allow_empty.
	AllowEmpty bool `json:"-" yaml:"allow_empty"`
}

// Files says how input files are read. Each setting is found from the file unless given.
type Files struct {
	// Format is csv, json, xml, fixed, parquet, avro, orc, xlsx or hive_text.
	Format string `json:"format,omitzero" yaml:"format" enum:"csv,json,xml,fixed,parquet,avro,orc,xlsx,hive_text" aliases:"jsonl:json,ndjson:json,tsv:csv,excel:xlsx"`
	// Delimiter separates fields.
	Delimiter string `json:"delimiter,omitzero" yaml:"delimiter" form:"delimiter"`
	// Quote is the quoting character, or empty for none.
	Quote *string `json:"quote,omitzero" yaml:"quote" form:"quote"`
	// Header is true, false, or the names of the columns of a file that has none.
	Header Header `json:"header,omitzero" yaml:"header"`
	// HeaderRows is how many rows the header has. The first gives the names.
	HeaderRows int `json:"header_rows,omitzero" yaml:"header_rows" form:"positive"`
	// PadRows makes NULLs of the fields that a short row lacks.
	PadRows bool `json:"pad_rows,omitzero" yaml:"pad_rows"`
	// Escape is backslash for the dumps of MySQL and Postgres, or none if a backslash is always text.
	Escape string `json:"escape,omitzero" yaml:"escape" enum:"backslash,none"`
	// SkipRows is how many rows come before the header.
	SkipRows int `json:"skip_rows,omitzero" yaml:"skip_rows"`
	// SkipFooter is how many rows at the end are not data. With 0, a last row of totals is data.
	SkipFooter *int `json:"skip_footer,omitzero" yaml:"skip_footer"`
	// Encoding is that of text which is neither UTF-8 nor UTF-16 with a BOM, such as windows-1252 or ibm037.
	Encoding string `json:"encoding,omitzero" yaml:"encoding" form:"input_encoding"`
	// Nulls are further spellings of NULL. In quotes they stay text, in a column of text.
	Nulls []string `json:"nulls,omitzero" yaml:"nulls"`
	// Decimal is the decimal mark, "." or ",".
	Decimal string `json:"decimal,omitzero" yaml:"decimal" form:"decimal"`
	// DateOrder is dmy or mdy.
	DateOrder string `json:"date_order,omitzero" yaml:"date_order" enum:"dmy,mdy"`
	// Timezone is the zone of timestamps that have no offset (UTC).
	Timezone string `json:"timezone,omitzero" yaml:"timezone" form:"zone"`
	// Sheet names the sheet of a workbook, or several by a glob.
	Sheet string `json:"sheet,omitzero" yaml:"sheet"`
	// Members is a glob of the files to read in a zip or tar archive.
	Members string `json:"members,omitzero" yaml:"members"`
	// Records is the path of the rows in a JSON document, such as result.data, or the name of their element in XML.
	Records string `json:"records,omitzero" yaml:"records"`
	// Envelope is debezium, for rows that come inside its change events.
	Envelope string `json:"envelope,omitzero" yaml:"envelope" enum:"debezium"`
	// Epochs gives columns of events with no schema the unit of their times: days, seconds, millis, micros or nanos.
	Epochs map[string]string `json:"epochs,omitzero" yaml:"epochs" enum:"days,seconds,millis,micros,nanos"`
	// Fields are the columns of fixed-width text, by name.
	Fields Fields `json:"fields,omitzero" yaml:"fields"`
	// RecordLength is how many bytes each row of fixed-width text has, if there are no line ends.
	RecordLength int `json:"record_length,omitzero" yaml:"record_length" form:"positive"`
	// Trailer is a regular expression that the last line must match. Its group, if any, is the count of rows.
	Trailer string `json:"trailer,omitzero" yaml:"trailer" form:"regex"`
	// Control finds the count of rows in a file of the same archive, or among a marker's files.
	Control *Control `json:"control,omitzero" yaml:"control"`
	// KeepEmptyRows reads an empty row as NULLs.
	KeepEmptyRows bool `json:"keep_empty_rows,omitzero" yaml:"keep_empty_rows"`
	// PGP decrypts each file, and checks who signed it.
	PGP *Decryption `json:"pgp,omitzero" yaml:"pgp"`
	// Folder is the gs:// folder that an export or a mirror follows.
	Folder string `json:"folder,omitzero" yaml:"folder" form:"folder"`
}

// Fields are the columns of fixed-width text, in order.
type Fields []Field

// Field is a column of fixed-width text. Its place alone stands for it.
type Field struct {
	Name string `json:"name" yaml:"-" role:"key"`
	// At is its first and last character, counted from 1, as in 11-16.
	At string `json:"at,omitzero" yaml:"at" form:"place" role:"alone"`
	// Scale makes it a number with so many implied decimals.
	Scale *int `json:"scale,omitzero" yaml:"scale"`
}

// Places gives the field's first and last character, or zeros if At is not of that form.
func (f Field) Places() (first, last int) {
	from, to, isRange := strings.Cut(f.At, "-")
	if !isRange {
		to = from
	}
	first, notFirst := strconv.Atoi(strings.TrimSpace(from))
	last, notLast := strconv.Atoi(strings.TrimSpace(to))
	if notFirst != nil || notLast != nil || first < 1 || last < first {
		return 0, 0
	}
	return first, last
}

// Control says where a delivery states how many rows it has.
type Control struct {
	// Name is a glob of the control file's name.
	Name string `json:"name,omitzero" yaml:"name"`
	// Rows is a regular expression whose group is the count.
	Rows string `json:"rows,omitzero" yaml:"rows" form:"regex"`
}

// Header is true, false, or the names of the columns of a file that has no header.
type Header struct {
	// Present and Absent are both false if the setting is left out.
	Present bool     `json:"present,omitzero" yaml:"-"`
	Absent  bool     `json:"absent" yaml:"-"`
	Names   []string `json:"names" yaml:"-"`
}

// Query says what is read from BigQuery.
type Query struct {
	// Connection overrides the pipeline's.
	Connection string `json:"connection,omitzero" yaml:"connection"`
	// SQL is the query to read.
	SQL string `json:"query,omitzero" yaml:"query"`
	// LegacySQL says that the query is in that dialect.
	LegacySQL bool `json:"legacy_sql,omitzero" yaml:"legacy_sql"`
	// UseCache lets BigQuery answer from its cache of results (true).
	UseCache *bool `json:"use_cache,omitzero" yaml:"use_cache"`
	// ResultsTable takes the query's result, and is dropped afterwards unless KeepResults is set.
	ResultsTable string `json:"results_table,omitzero" yaml:"results_table"`
	// KeepResults keeps the results table.
	KeepResults bool `json:"keep_results,omitzero" yaml:"keep_results"`
	// Timeout cancels the query (5m).
	Timeout time.Duration `json:"timeout,omitzero" yaml:"timeout"`
	// Table is the table or view to read.
	Table string `json:"table,omitzero" yaml:"table"`
	// Filter is a SQL condition on the rows.
	Filter string `json:"filter,omitzero" yaml:"filter"`
	// Tables picks sharded tables of a dataset.
	Tables *Tables `json:"tables,omitzero" yaml:"tables"`
	// Partitions picks partition IDs of Table.
	Partitions *Choice `json:"partitions,omitzero" yaml:"partitions"`
	// Limit bounds the rows read.
	Limit *int64 `json:"limit,omitzero" yaml:"limit"`
	// Nodes runs the query this many times, with [[node-number]] and [[node-count]] filled in.
	Nodes int `json:"nodes,omitzero" yaml:"nodes" form:"positive"`
	// Via is direct (default) or staging.
	Via string `json:"via,omitzero" yaml:"via" enum:"direct,staging"`
	// StagingFormat is parquet (default), avro, csv or json.
	StagingFormat string `json:"staging_format,omitzero" yaml:"staging_format" enum:"parquet,avro,csv,json" aliases:"jsonl:json,ndjson:json"`
	// StagingCompression is the codec of the staged files.
	StagingCompression string `json:"staging_compression,omitzero" yaml:"staging_compression" enum:"none,gzip,snappy,zstd,deflate"`
	// StagingName leads the names of the staged files.
	StagingName string `json:"staging_name,omitzero" yaml:"staging_name"`
	// Cursor reads only rows past the last committed run's greatest value.
	Cursor *Cursor `json:"cursor,omitzero" yaml:"cursor"`
}

// Choice picks names by one of a glob, a regular expression over the whole name, or equality.
type Choice struct {
	// Glob matches whole names, with * and ?.
	Glob string `json:"glob,omitzero" yaml:"glob" role:"alone"`
	// Regex matches whole names.
	Regex string `json:"regex,omitzero" yaml:"regex"`
	// Match is one name.
	Match string `json:"match,omitzero" yaml:"match"`
}

// Tables picks sharded tables of a dataset.
type Tables struct {
	// Dataset holds the tables.
	Dataset string `json:"dataset,omitzero" yaml:"dataset"`
	Choice  `yaml:",inline"`
}

// Cursor makes a read incremental. A column's name alone stands for it.
type Cursor struct {
	// Column holds values that grow.
	Column string `json:"column,omitzero" yaml:"column" role:"alone"`
	// Start is the value past which the first run reads.
	Start string `json:"start,omitzero" yaml:"start"`
	// Lag reads late rows again: a duration for a column of times, a number for one of numbers.
	Lag string `json:"lag,omitzero" yaml:"lag"`
	// Ties is read (default) or skip, for rows that come later with the very value at which the cursor stands.
	Ties string `json:"ties,omitzero" yaml:"ties" enum:"read,skip"`
}
