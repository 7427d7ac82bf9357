// Package config reads and checks sluice.yaml.
//
// A run stores its pipeline's settings as JSON, so the JSON form of these types is a stored format.
// The other tags steer reading: enum and aliases list a value's spellings, form names a check in forms.go, and
// role marks the field that takes a mapping's key, or a value written alone.
package config

import "time"

// Config is a whole sluice.yaml.
type Config struct {
	// Connections say where BigQuery is and how to reach it. Pipelines use "default" unless they name another.
	Connections map[string]Connection `json:"connections,omitzero" yaml:"connections"`
	// Staging is where Sluice keeps its ledger and its work in progress.
	Staging Staging `json:"staging,omitzero" yaml:"staging"`
	// Remotes are the SFTP servers and S3 buckets that sftp://NAME/ and s3://NAME/ stand for.
	Remotes map[string]Remote `json:"-" yaml:"remotes"`
	// Audit keeps tables of runs, files and rejected rows.
	Audit *Audit `json:"audit,omitzero" yaml:"audit"`
	// Pipelines are the jobs, by name.
	Pipelines map[string]Pipeline `json:"pipelines,omitzero" yaml:"pipelines"`
}

// DefaultConnection names the connection of a pipeline that names none.
const DefaultConnection = "default"

// Connection is a way to reach BigQuery.
type Connection struct {
	// Project holds the tables whose names give none.
	Project string `json:"project,omitzero" yaml:"project"`
	// Dataset holds the tables whose names give none.
	Dataset string `json:"dataset,omitzero" yaml:"dataset"`
	// Location is where jobs run and new datasets go. By default it is that of the table's dataset, and for a new
	// dataset the deployment's region.
	Location string `json:"location,omitzero" yaml:"location"`
	// BillingProject runs the jobs and pays for them. By default it is Project.
	BillingProject string `json:"billing_project,omitzero" yaml:"billing_project"`
	// Access is read_write (default), read_only or write_only.
	Access string `json:"access,omitzero" yaml:"access" enum:"read_write,read_only,write_only"`
	// Credentials are the application's default ones unless given.
	Credentials Credentials `json:"-" yaml:"credentials"`
}

// Credentials name a key or an account. With none, the application's default credentials apply.
type Credentials struct {
	// File is the path of a service account's key.
	File string `yaml:"file"`
	// JSON is a service account's key.
	JSON Secret `yaml:"json"`
	// Impersonate is the address of a service account to act as.
	Impersonate string `yaml:"impersonate"`
}

// Staging is where Sluice keeps its ledger and its work in progress.
type Staging struct {
	// Bucket holds the ledger and staged rows.
	Bucket string `json:"bucket,omitzero" yaml:"bucket" form:"bucket"`
	// Prefix leads the name of every object that Sluice keeps in the bucket.
	Prefix string `json:"prefix,omitzero" yaml:"prefix" form:"prefix"`
	// Dataset holds staging tables.
	Dataset string `json:"dataset,omitzero" yaml:"dataset"`
	// KeepRuns is how long runs stay in the history, with their rejected rows (90d).
	KeepRuns time.Duration `json:"keep_runs,omitzero" yaml:"keep_runs"`
}

// Kind is a pipeline's verb.
type Kind string

// The verbs.
const (
	KindWrite  Kind = "write"
	KindRead   Kind = "read"
	KindLookup Kind = "lookup"
	KindExport Kind = "export"
)

// Pipeline is one named job.
type Pipeline struct {
	// Kind is the verb.
	Kind Kind `json:"kind,omitzero" yaml:"kind" enum:"write,read,lookup,export"`
	// Description shows in the console.
	Description string `json:"description,omitzero" yaml:"description"`
	// Connection names the way to BigQuery (default).
	Connection string `json:"connection,omitzero" yaml:"connection"`
	// Trigger says what starts the pipeline, besides HTTP.
	Trigger Trigger `json:"trigger,omitzero" yaml:"trigger"`
	// Params are the typed values that callers may give.
	Params map[string]Param `json:"params,omitzero" yaml:"params"`
	// From describes the input.
	From From `json:"from,omitzero" yaml:"from"`
	// Columns reshapes rows.
	Columns Columns `json:"columns,omitzero" yaml:"columns"`
	// Lookups name lookup pipelines whose returned columns are added to each row.
	Lookups []string `json:"lookups,omitzero" yaml:"lookups"`
	// Lookup describes a lookup's source, and how rows match it.
	Lookup Lookup `json:"lookup,omitzero" yaml:"lookup"`
	// To describes the destination.
	To To `json:"to,omitzero" yaml:"to"`
	// Sync is full (default) or incremental, for an export.
	Sync string `json:"sync,omitzero" yaml:"sync" enum:"full,incremental"`
	// Reload appends a file again though this pipeline has appended it before.
	Reload bool `json:"reload,omitzero" yaml:"reload"`
	// AllowEmpty is another place for to.allow_empty.
	AllowEmpty bool `json:"-" yaml:"allow_empty"`

	// Where is a SQL condition on a row. The other rows are ignored.
	Where string `json:"where,omitzero" yaml:"where"`
	// Checks are SQL conditions by name, which each row must meet.
	Checks Checks `json:"checks,omitzero" yaml:"checks"`
	// Expect says what must hold of the whole input before any of it is written.
	Expect Expect `json:"expect,omitzero" yaml:"expect"`

	// PreSQL runs once before reading, or before writing once the input has proved good.
	PreSQL string `json:"pre_sql,omitzero" yaml:"pre_sql"`
	// PostSQL runs once after the commit.
	PostSQL string `json:"post_sql,omitzero" yaml:"post_sql"`
	// Errors says what becomes of bad rows.
	Errors Errors `json:"errors,omitzero" yaml:"errors"`
	// Notify says who hears of a run's end.
	Notify Notify `json:"notify,omitzero" yaml:"notify"`
	// Archive moves input files afterwards.
	Archive Archive `json:"archive,omitzero" yaml:"archive"`

	// Parallelism is how many shards of a run work at once (10).
	Parallelism int `json:"parallelism,omitzero" yaml:"parallelism" form:"positive"`
	// ShardSize is about how much input one shard takes (256MiB). Unless they write files, `sluice load` and
	// `sluice run` take 32MiB when they run the shards themselves, to use every core.
	ShardSize Size `json:"shard_size,omitzero" yaml:"shard_size"`
	// Timeout fails a run that has not committed in this time, waiting for its turn apart (6h).
	Timeout time.Duration `json:"timeout,omitzero" yaml:"timeout"`
	// Retry says when a failed BigQuery job is sent again.
	Retry Retry `json:"retry,omitzero" yaml:"retry"`
	// PollInterval is how often a long BigQuery job is asked for its state.
	PollInterval time.Duration `json:"poll_interval,omitzero" yaml:"poll_interval"`
	// Labels go on every BigQuery job.
	Labels map[string]string `json:"labels,omitzero" yaml:"labels"`
	// MaxBytesBilled fails a query that would bill more.
	MaxBytesBilled Size `json:"max_bytes_billed,omitzero" yaml:"max_bytes_billed"`
	// KeepStaging leaves a run's staged objects and tables until they expire.
	KeepStaging bool `json:"keep_staging,omitzero" yaml:"keep_staging"`
}

// Size is a number of bytes, such as 1000 or 64KiB.
type Size int64

// Trigger says what starts a pipeline. HTTP always does.
type Trigger struct {
	// Files is a gs://, sftp:// or s3:// glob with *, ** and {name} captures.
	Files string `json:"files,omitzero" yaml:"files" form:"glob"`
	// Poll is how often a remote is asked for new files (5m).
	Poll time.Duration `json:"poll,omitzero" yaml:"poll"`
	// Settle is how long a file on an SFTP server must stay unchanged before it is taken (30s, or poll if that is
	// less).
	Settle time.Duration `json:"settle,omitzero" yaml:"settle"`
	// Batch has files wait for each other on purpose, and go in one commit.
	Batch *Batch `json:"batch,omitzero" yaml:"batch"`
	// Marker is a glob whose arrival starts one run over the Files with the same captures.
	Marker string `json:"marker,omitzero" yaml:"marker" form:"glob"`
	// Topic is the Pub/Sub topic whose messages start it.
	Topic string `json:"topic,omitzero" yaml:"topic" form:"topic"`
	// Message is envelope (default), where a message has "files", "rows" or "params", or data, where its body is rows.
	Message string `json:"message,omitzero" yaml:"message" enum:"envelope,data"`
	// Schedule is a cron expression.
	Schedule string `json:"schedule,omitzero" yaml:"schedule" form:"cron"`
	// Due is a cron expression. If no file has come since the last such time, that is a failed run.
	Due string `json:"due,omitzero" yaml:"due" form:"cron"`
	// Timezone is that of the schedule, of due and of {run_time:...} (UTC).
	Timezone string `json:"timezone,omitzero" yaml:"timezone" form:"zone"`
	// After names a pipeline whose success starts this one, with its parameters.
	After string `json:"after,omitzero" yaml:"after"`
}

// MessageData says that the body of each message is rows.
const MessageData = "data"

// Batch has files wait for each other on purpose, and go in one commit.
type Batch struct {
	// Window is how long files gather (1m).
	Window time.Duration `json:"window,omitzero" yaml:"window"`
	// MaxFiles bounds one commit (1000).
	MaxFiles int `json:"max_files,omitzero" yaml:"max_files" form:"positive"`
}

// Param declares a value that callers may give.
type Param struct {
	// Type is a scalar BigQuery type (STRING).
	Type string `json:"type,omitzero" yaml:"type" form:"type" role:"alone"`
	// Default is the value when the caller gives none. Without one the parameter is required.
	Default *string `json:"default,omitzero" yaml:"default"`
}

// Errors says what becomes of bad rows.
type Errors struct {
	// Policy is stop (default), reject or discard.
	Policy string `json:"policy,omitzero" yaml:"policy" enum:"stop,reject,discard" role:"alone"`
	// Limit is how many bad rows a run may have: a count, or a share such as "1%".
	Limit *ErrorLimit `json:"limit,omitzero" yaml:"limit"`
	// To is a gs:// folder for rejected rows.
	To string `json:"to,omitzero" yaml:"to" form:"folder"`
}

// The policies for bad rows.
const (
	PolicyStop    = "stop"
	PolicyReject  = "reject"
	PolicyDiscard = "discard"
)

// ErrorLimit is how many bad rows a run may have: a count, or a share such as "1%".
type ErrorLimit struct {
	Value   float64 `json:"value" yaml:"-"`
	Percent bool    `json:"percent" yaml:"-"`
}

// Exceeded reports whether too many of the rows read were bad. A nil limit allows any number.
func (l *ErrorLimit) Exceeded(bad, read int64) bool {
	if l != nil && l.Percent {
		return float64(bad)*100 > l.Value*float64(read)
	}
	return l != nil && float64(bad) > l.Value
}

// Notify says who hears of a run's end.
type Notify struct {
	// Topic gets the event as a Pub/Sub message.
	Topic string `json:"topic,omitzero" yaml:"topic" form:"topic"`
	// URL gets the event by POST. It is not stored with a run, since such addresses often hold a secret.
	URL Secret `json:"-" yaml:"url" form:"url"`
	// On lists succeeded, failed or both (default).
	On []string `json:"on,omitzero" yaml:"on" enum:"succeeded,failed"`
}

// Archive names the gs:// folders to which input files move afterwards.
type Archive struct {
	// Succeeded is the gs:// folder for the files of a run that succeeded.
	Succeeded string `json:"succeeded,omitzero" yaml:"succeeded" form:"folder"`
	// Failed is the gs:// folder for the files of a run that failed.
	Failed string `json:"failed,omitzero" yaml:"failed" form:"folder"`
}

// Retry says when a failed BigQuery job is sent again.
type Retry struct {
	// Attempts bounds the tries of one job (10).
	Attempts int `json:"attempts,omitzero" yaml:"attempts" form:"positive"`
	// Interval is the first pause, which doubles (1s).
	Interval time.Duration `json:"interval,omitzero" yaml:"interval"`
	// On lists error reasons to retry, beyond those that BigQuery calls temporary.
	On []string `json:"on,omitzero" yaml:"on"`
}
