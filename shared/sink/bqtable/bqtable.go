// Package bqtable is the sink that writes to a BigQuery table, or runs a user's SQL over the rows. Each kind of
// write has a file named write_*.go.
package bqtable

import (
	"cmp"
	"context"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
	"github.com/bqsluice/sluice/shared/stage/rescue"
)

// Sink writes to to.table.
type Sink struct {
	Client *bq.Client
	Store  *blob.Store
	Ledger *ledger.Ledger
	// Name is empty for a statement or procedure that names no table.
	Name           table.Name
	To             config.To
	Additions      config.Additions
	Rules          Rules
	Params         params.Set
	StagingDataset string
	// SourceID names a file as sqlgen.SourceColumn does, for to.resent: replace.
	SourceID func(source.File) string
	// Batch says that each file must take effect as it would in a run of its own.
	Batch bool
	// FollowsPreSQL says that pre_sql runs between Prepare and Publish.
	FollowsPreSQL bool
	// Supplements says that the rows complete an earlier input, and so are never the whole truth.
	Supplements bool
	// Force takes a snapshot that is older than the table's.
	Force bool
	// SparesLoads says that the table is near its quota of load jobs, if it has one.
	SparesLoads bool
}

// Traits have runs take turns at the table.
func (s Sink) Traits() sink.Traits {
	op := operationOf(s.To)
	turn := "table " + s.Name.String()
	if s.Name.Table == "" {
		turn = "sql " + s.To.SQL
	}
	appends := op.retracts || (op.onlyAppends && !op.truncates && !op.replaces)
	return sink.Traits{
		Turn:        turn,
		InBigQuery:  true,
		Appends:     appends,
		Shares:      s.shares(op),
		Overwrites:  (op.displaces || op.truncates || op.replaces) && !s.Supplements,
		SparesEmpty: !s.To.AllowEmpty,
		Script:      op.isScript,
	}
}

// shares reports whether one commit of many files leaves the rows that one for each would.
func (s Sink) shares(op operation) bool {
	to := s.To
	judgesEachInput := to.Missing.Matters() || s.Rules.Expect.IsSet() || (op.truncates && to.AsOfColumn() != "")
	remakesTable := op.replaces || op.onMismatch == config.MismatchRecreate
	emptyFileCounts := to.AllowEmpty && op.fileReplaces == sqlgen.ByTable
	keepsFirstToCome := op.isDated && len(to.InsertOnly) > 0
	return op.shares && !judgesEachInput && !remakesTable && !emptyFileCounts && !keepsFirstToCome
}

// memory is which columns of a table Sluice chose the types of, and how its files were read.
// It is void for a later table of the same name.
type memory struct {
	Created  time.Time `json:"created"`
	Inferred []string  `json:"columns"`
	Feed     sink.Feed `json:"feed,omitzero"`
}

func (s Sink) memories() ledger.Series { return s.Ledger.Series("inferred/" + ledger.Key(s.Name)) }

// Look reads the table's metadata.
func (s Sink) Look(ctx context.Context) (sink.View, error) {
	if s.Name.Table == "" {
		return sink.View{}, nil
	}
	var info *table.Info
	var remembered memory
	err := blob.Together(ctx,
		func(ctx context.Context) (err error) { info, err = s.Client.Find(ctx, s.Name); return err },
		func(ctx context.Context) (err error) { _, err = s.memories().Latest(ctx, &remembered); return err })
	if info == nil || err != nil {
		return sink.View{}, err
	}
	if info.Derived {
		return sink.View{}, failure.New("%s is a view or an external table, which cannot be written", s.Name)
	}
	if !remembered.Created.Equal(info.Created) {
		remembered = memory{}
	}
	retracts := operationOf(s.To).retracts && namesSources(info)
	return sink.View{Table: info, Inferred: remembered.Inferred, Feed: remembered.Feed, Retracts: retracts}, nil
}

// Fit compares the input with the table, and settles what becomes of each column.
func (s Sink) Fit(ctx context.Context, view sink.View, incoming sink.Incoming) (sink.Staging, error) {
	declared, err := sink.Declared(s.To)
	if err != nil {
		return sink.Staging{}, err
	}
	f := &fitting{Sink: s, op: operationOf(s.To), view: view, incoming: incoming, declared: declared}
	return f.fit(ctx)
}

// Stages add the columns that only the commit's SQL reads.
func (Sink) Stages(staging sink.Staging) (stages []stage.Stage) {
	if staging.Rescue != nil {
		stages = append(stages, rescue.Stage(*staging.Rescue))
	}
	if staging.Columns.Index(sqlgen.LineColumn) >= 0 {
		stages = append(stages, places{raw: staging.Columns.Index(sqlgen.RawColumn) >= 0})
	}
	if len(staging.Omissible) > 0 {
		stages = append(stages, absences{staging.Omissible})
	}
	return stages
}

// Checks are the table's rules for single rows.
func (Sink) Checks(staging sink.Staging) []stage.Check { return checksOf(staging) }

// Open stages Parquet, or a pending stream.
func (s Sink) Open(ctx context.Context, staging sink.Staging, _ int, place string) (sink.Writer, error) {
	if staging.Stream != nil {
		return openStream(ctx, s.Client, staging)
	}
	return openParquet(s.Store.Upload(ctx, place+".parquet", blob.Absent), staging)
}

// Prepare loads the rows into a staging table, if the commit needs SQL.
func (s Sink) Prepare(ctx context.Context, steps *step.Runner, m sink.Manifest) (*table.Info, error) {
	return s.commitOf(m, steps).prepare(ctx)
}

// Publish changes the table's rows in one step: a load, a commit of streams, a statement or a transaction.
func (s Sink) Publish(ctx context.Context, steps *step.Runner, m sink.Manifest) (sink.Outcome, error) {
	c := s.commitOf(m, steps)
	err := c.publish(ctx)
	return c.outcome, err
}

// Clean drops the staging tables that a run's journal names, if any.
func (s Sink) Clean(ctx context.Context, journal *ledger.Journal) error {
	return dropStages(ctx, s.Client, journal)
}

// Explain gives the changes to the schema, and the SQL. Partition filters depend on the rows, and are placeholders.
func (s Sink) Explain(m sink.Manifest, now time.Time) sink.Explanation {
	return explain(s.commitOf(m, nil), now)
}

func (s Sink) commitOf(m sink.Manifest, steps *step.Runner) *commit {
	to := s.To
	to.Strategy = cmp.Or(m.Scope.Strategy, to.Strategy)
	return &commit{
		Sink:     s,
		Change:   *m.Staging.Change,
		op:       operationOf(to),
		manifest: m,
		steps:    steps,
		jobs:     jobs.Runner{Steps: steps, Client: s.Client},
	}
}
