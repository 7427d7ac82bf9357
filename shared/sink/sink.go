// Package sink says what a run asks of the place that its rows go to. Shards only stage rows, and nothing shows at
// the destination until Publish. Each kind of sink is a package below this one.
package sink

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
)

// Stager is the part of a sink that shards use.
type Stager interface {
	Traits() Traits
	// Look gives the destination's present state.
	Look(ctx context.Context) (View, error)
	// Fit settles how shards stage their rows. It may ask several times what the rows can be.
	Fit(ctx context.Context, view View, incoming Incoming) (Staging, error)
	// Stages follow the pipeline's own, and add the staged columns that only the commit reads.
	Stages(staging Staging) []stage.Stage
	// Checks are the destination's rules for single rows.
	Checks(staging Staging) []stage.Check
	// Open starts one attempt at a shard. What it stores has a URI that starts with place.
	Open(ctx context.Context, staging Staging, shard int, place string) (Writer, error)
}

// Sink is a destination. Prepare and Publish are made of steps, so each is safe to run again, and at the same time.
type Sink interface {
	Stager
	// Prepare does what it can of the commit without changing the destination. If that puts the rows in a table
	// that SQL can query, it gives that table.
	Prepare(ctx context.Context, steps *step.Runner, manifest Manifest) (*table.Info, error)
	// Publish makes the rows show, all at once. It first does whatever Prepare has not.
	Publish(ctx context.Context, steps *step.Runner, manifest Manifest) (Outcome, error)
	// Clean removes what Prepare made.
	Clean(ctx context.Context, journal *ledger.Journal) error
	// Explain describes the commit without making it.
	Explain(manifest Manifest, now time.Time) Explanation
}

// Traits are what a run must know of its sink.
type Traits struct {
	// Turn names what only one run may change at a time, or is empty.
	Turn string
	// InBigQuery says that pre_sql may change the destination, so it waits until the input has proved good.
	InBigQuery bool
	// Appends says that taking a file again would double its rows.
	Appends bool
	// Shares says that many files may share a run: the rows that it leaves are those of loading them one by one,
	// in the order of the run's inputs.
	Shares bool
	// Overwrites says that the rows take the place of a table's, so that an input whose rows are all bad must fail.
	Overwrites bool
	// SparesEmpty says that an input with no rows leaves the destination as it is.
	SparesEmpty bool
	// Script says that the commit is a user's SQL. It needs no input, and may take effect in part.
	Script bool
	// InOrder says that one shard must write everything.
	InOrder bool
}

// View is what a destination holds.
type View struct {
	Table *table.Info `json:"table,omitempty"`
	// Inferred names the table's columns whose types Sluice chose.
	Inferred []string `json:"inferred,omitempty"`
	Feed     Feed     `json:"feed,omitzero"`
	// Retracts says that a file takes back the rows of its earlier version, even if it has none itself.
	Retracts bool `json:"-"`
	// Unstreamed says that some shard's rows are not in a stream, so that none will be.
	Unstreamed bool `json:"-"`
}

// Feed is what a table remembers of the files that it was loaded from.
type Feed struct {
	infer.Memory
	// Whole says that the memory is as old as the table.
	Whole bool `json:"whole,omitempty"`
}

// Incoming is what a sink may learn of the rows.
type Incoming struct {
	// Ask says how near the rows can come to what is wanted. The last answer is the one that shards follow.
	Ask func(stage.Wanted) (Answer, error)
	// Files has an entry for each file or snapshot that they come from.
	Files []source.File
	// Text says that the rows come with their text.
	Text bool
	// Sparse says that a row may leave out some of the columns.
	Sparse bool
	// Source has the columns of rows that come from BigQuery.
	Source schema.Schema
	// Incremental says that the destination holds rows of the source which are not among these.
	Incremental bool
}

// Answer is the program that makes the rows, and what the destination is to remember of their files.
type Answer struct {
	*stage.Program
	Memory infer.Memory
	// Reading is how the files' columns are read.
	Reading infer.Reading
}

// Writer takes one attempt at a shard's rows. Cancelling its context abandons it.
type Writer interface {
	// Write takes rows of one part of the input.
	Write(part int, record arrow.RecordBatch) error
	Finish() (Staged, error)
}

// Outcome is what a commit did. With an error it says how far the commit got.
type Outcome struct {
	Committed bool
	// Superseded and Ignored rows changed nothing.
	Superseded, Ignored int64
	// Inserted, Updated and Deleted count a table's rows, and Written those that went anywhere else.
	Inserted, Updated, Deleted, Written int64
	Outputs, Partitions                 []string
	// Notes say what the commit decided.
	Notes []string
	// Table is the table after the commit.
	Table *table.Info
}

// Outdated is what Prepare gives for an input that is older than what the destination holds. The run is skipped.
type Outdated struct{ Note string }

func (o *Outdated) Error() string { return o.Note }

// Explanation is what a commit would do.
type Explanation struct {
	// Text tells of it in words, and SQL is its statements if it has any.
	Text, SQL string
	// Bytes is the most that it would bill.
	Bytes int64
}
