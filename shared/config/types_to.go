package config

// To describes a pipeline's destination: a table, files or a topic. With none, rows go to the caller.
type To struct {
	// Connection overrides the pipeline's.
	Connection string `json:"connection,omitzero" yaml:"connection"`
	// Table takes the rows.
	Table string `json:"table,omitzero" yaml:"table"`
	// Mode is how rows change the table (insert).
	Mode Mode `json:"mode,omitzero" yaml:"mode" enum:"insert,stream,merge,update,delete,delete_insert,history,statement,procedure"`
	// Keys name the columns that identify a row.
	Keys Names `json:"keys,omitzero" yaml:"keys"`
	// OrderBy names the columns by which the newest of a key's rows is known.
	OrderBy Names `json:"order_by,omitzero" yaml:"order_by"`
	// DeleteWhen is a SQL condition on an input row that makes it a deletion.
	DeleteWhen string `json:"delete_when,omitzero" yaml:"delete_when"`
	// Missing is keep (default) or delete, for the table's rows that the input does not have.
	Missing Missing `json:"missing,omitzero" yaml:"missing"`
	// AsOf is the moment that the data describes: a placeholder such as "{day}", or a column.
	AsOf string `json:"as_of,omitzero" yaml:"as_of"`
	// Moment is AsOf as a TIMESTAMP, once its placeholders are filled.
	Moment string `json:"moment,omitzero" yaml:"-"`
	// Bookkeeping are the columns of from.envelope that the table must have. They are no change of a row.
	Bookkeeping Names `json:"bookkeeping,omitzero" yaml:"-"`
	// InsertOnly names the columns that are written on insert and never updated.
	InsertOnly Names `json:"insert_only,omitzero" yaml:"insert_only"`
	// Absent is keep (default) or clear, for a column that a row of a keyed write leaves out.
	Absent string `json:"absent,omitzero" yaml:"absent" enum:"keep,clear"`
	// SQL is the statement or call of the modes statement and procedure.
	SQL string `json:"sql,omitzero" yaml:"sql"`
	// Action is append (default), truncate or replace.
	Action string `json:"action,omitzero" yaml:"action" enum:"append,truncate,replace"`
	// Schema declares columns of a table that Sluice creates. The rest are inferred.
	Schema Declarations `json:"schema,omitzero" yaml:"schema"`
	// Partition says how a new table is partitioned.
	Partition *Partition `json:"partition,omitzero" yaml:"partition"`
	// Cluster names up to four columns by which a new table is clustered.
	Cluster Names `json:"cluster,omitzero" yaml:"cluster"`
	// Strategy chooses which rows an insert adds and which it replaces.
	Strategy Strategy `json:"strategy,omitzero" yaml:"strategy" enum:"overwrite_partitions,merge_partitions,append_newer,mirror"`
	// Partitions are the only ones that overwrite_partitions writes.
	Partitions []string `json:"partitions,omitzero" yaml:"partitions"`
	// OnMismatch is fail (default), skip, alter, recreate or rescue.
	OnMismatch string `json:"on_mismatch,omitzero" yaml:"on_mismatch" enum:"fail,skip,alter,recreate,rescue"`
	// Resent is fail (default), append or replace, for an append that meets new content under a name it has loaded.
	Resent string `json:"resent,omitzero" yaml:"resent" enum:"fail,append,replace"`
	// AllowEmpty lets an input with no rows take effect.
	AllowEmpty bool `json:"allow_empty,omitzero" yaml:"allow_empty"`
	// Reload is another place for the pipeline's reload.
	Reload bool `json:"-" yaml:"reload"`
	// Disposition is truncate (default) or append, for an export.
	Disposition string `json:"disposition,omitzero" yaml:"disposition" enum:"truncate,append"`
	// View names a view that shows the partition column of a table partitioned by ingestion time.
	View string `json:"view,omitzero" yaml:"view"`

	// Files is a gs:// or sftp:// folder.
	Files string `json:"files,omitzero" yaml:"files" form:"any_folder"`
	// Format is csv (default), jsonl, parquet, avro or xlsx.
	Format string `json:"format,omitzero" yaml:"format" enum:"csv,jsonl,parquet,avro,xlsx" aliases:"json:jsonl,ndjson:jsonl,excel:xlsx"`
	// Compression is gzip or zstd around text, or the codec inside Parquet or Avro.
	Compression string `json:"compression,omitzero" yaml:"compression" enum:"none,gzip,zstd,snappy,deflate" aliases:"gz:gzip,zst:zstd,uncompressed:none"`
	// SingleFile writes one file, however large.
	SingleFile bool `json:"single_file,omitzero" yaml:"single_file"`
	// Name is the file's name.
	Name string `json:"name,omitzero" yaml:"name"`
	// Delimiter separates the fields of CSV (a comma).
	Delimiter string `json:"delimiter,omitzero" yaml:"delimiter" form:"delimiter"`
	// Header starts CSV with the names of the columns (true).
	Header *bool `json:"header,omitzero" yaml:"header"`
	// Quote is CSV's quoting character. If it is empty, a value that would need quotes is an error.
	Quote *string `json:"quote,omitzero" yaml:"quote" form:"quote"`
	// LineEnd is lf (default) or crlf, for CSV.
	LineEnd string `json:"line_end,omitzero" yaml:"line_end" form:"line_end"`
	// Encoding is that of CSV (UTF-8).
	Encoding string `json:"encoding,omitzero" yaml:"encoding" form:"encoding"`
	// Trailer is the last line of each CSV file, in which {rows} is the count of its rows.
	Trailer string `json:"trailer,omitzero" yaml:"trailer"`
	// GuardFormulas puts ' before text in CSV that a spreadsheet would run as a formula.
	GuardFormulas bool `json:"guard_formulas,omitzero" yaml:"guard_formulas"`
	// SplitBy names a column. Each of its values gets files of its own, and fills {COLUMN} in the name.
	SplitBy string `json:"split_by,omitzero" yaml:"split_by"`
	// PGP encrypts each file.
	PGP *Encryption `json:"pgp,omitzero" yaml:"pgp"`

	// Topic gets the rows as Pub/Sub messages.
	Topic string `json:"topic,omitzero" yaml:"topic" form:"topic"`
	// BatchSize bounds the rows of one message (500).
	BatchSize int `json:"batch_size,omitzero" yaml:"batch_size" form:"positive"`
}

// Mode is how rows change a table. The empty mode is ModeInsert.
type Mode string

// The modes.
const (
	ModeInsert       Mode = "insert"
	ModeStream       Mode = "stream"
	ModeMerge        Mode = "merge"
	ModeUpdate       Mode = "update"
	ModeDelete       Mode = "delete"
	ModeDeleteInsert Mode = "delete_insert"
	ModeHistory      Mode = "history"
	ModeStatement    Mode = "statement"
	ModeProcedure    Mode = "procedure"
)

// Strategy chooses which rows an insert adds and which it replaces.
type Strategy string

// The strategies.
const (
	OverwritePartitions Strategy = "overwrite_partitions"
	MergePartitions     Strategy = "merge_partitions"
	AppendNewer         Strategy = "append_newer"
	Mirror              Strategy = "mirror"
)

// The values of Action and Disposition.
const (
	ActionAppend   = "append"
	ActionTruncate = "truncate"
	ActionReplace  = "replace"
)

// The values of OnMismatch.
const (
	MismatchFail     = "fail"
	MismatchSkip     = "skip"
	MismatchAlter    = "alter"
	MismatchRecreate = "recreate"
	MismatchRescue   = "rescue"
)

// The values of Resent.
const (
	ResentFail    = "fail"
	ResentAppend  = "append"
	ResentReplace = "replace"
)

// AbsentClear is the value of Absent by which a row takes the place of the whole of the table's.
const AbsentClear = "clear"

// Missing says what becomes of the table's rows that the input does not have.
type Missing struct {
	Action string `json:"action,omitzero" yaml:"-" enum:"keep,delete" role:"alone"`
	// Flag names a BOOL column that is set in place of deleting the row, and cleared if its key returns.
	Flag string `json:"flag,omitzero" yaml:"flag"`
}

// Matters reports whether the input is the whole truth.
func (m Missing) Matters() bool { return m.Action == "delete" || m.Flag != "" }

// Names is a list of columns. One name alone stands for a list of it.
type Names []string

// Declarations are columns by name, in order.
type Declarations []Declaration

// Declaration declares a column of a table that Sluice creates. A type alone stands for it.
type Declaration struct {
	Name string `json:"name" yaml:"-" role:"key"`
	// Type is a BigQuery type, such as NUMERIC(5, 2) or ARRAY<STRING>.
	Type string `json:"type,omitzero" yaml:"type" form:"type" role:"alone"`
	// Required makes a NULL a bad row.
	Required bool `json:"required,omitzero" yaml:"required"`
	// Description goes into the table's schema.
	Description string `json:"description,omitzero" yaml:"description"`
}

// Partition says how a table is partitioned.
type Partition struct {
	// Column is a DATE, DATETIME or TIMESTAMP.
	Column string `json:"column,omitzero" yaml:"column" role:"alone"`
	// By is hour, day (default), month or year.
	By string `json:"by,omitzero" yaml:"by" enum:"hour,day,month,year"`
	// IngestionTime partitions by _PARTITIONTIME, which takes the column's value.
	IngestionTime bool `json:"ingestion_time,omitzero" yaml:"ingestion_time"`
}
