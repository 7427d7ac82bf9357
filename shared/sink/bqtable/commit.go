package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// commit is one replay of a table's commit.
type commit struct {
	Sink
	sink.Change
	op       operation
	manifest sink.Manifest
	steps    *step.Runner
	jobs     jobs.Runner
	outcome  sink.Outcome
	// span and timeline are set once the input is dated.
	span     span
	timeline timeline
	// earlier are the partitions that hold earlier versions of the files.
	earlier []table.Partition
}

// isEmpty reports whether there is nothing to make a table of, as with an empty file.
func (c *commit) isEmpty() bool { return len(c.After.Schema) == 0 && !c.op.isScript }

// overwrites reports whether all the rows that the table has are removed.
func (c *commit) overwrites() bool { return c.Replace || (c.op.truncates && c.Before != nil) }

// needsSQL is false where streams or a load job, which bill no bytes, can do all that is asked.
func (c *commit) needsSQL() bool {
	staging := c.manifest.Staging
	if staging.Stream != nil {
		return false
	}
	changesRows := staging.Converted || staging.Ordered || len(c.computed()) > 0 || c.Ingestion != ""
	return !c.op.onlyAppends || changesRows || c.asksMoments() || c.manifest.Rows() == 0 || !isLoadable(c.After.Schema)
}

// isLoadable reports whether a load of Parquet can name a table with these columns.
func isLoadable(columns schema.Schema) bool {
	hasJSON := slices.ContainsFunc(columns, func(f schema.Field) bool { return sqlgen.Holds(f, schema.JSON) })
	return !hasJSON && !columns.HasSpans()
}

func (c *commit) hasRows() bool { return c.Before != nil && (c.Before.Rows > 0 || c.Before.Streaming) }

// isWhole reports whether what the input lacks is gone. A rejected row may have held any key.
func (c *commit) isWhole() bool {
	return c.To.Missing.Matters() && c.manifest.Rejected == 0 && !c.Supplements
}

func (c *commit) publish(ctx context.Context) error {
	if c.isEmpty() {
		return nil
	}
	for _, next := range []func(context.Context) error{c.findEarlier, c.locate, c.date, c.alter, c.write, c.conclude} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// locate finds where a new table will be, and makes its dataset if need be.
func (c *commit) locate(ctx context.Context) (err error) {
	if c.Before == nil && c.Name.Table != "" {
		c.After.Location, err = step.Do(ctx, c.steps, "dataset", func() (string, error) {
			return c.Client.EnsureDataset(ctx, c.Name, "")
		})
	}
	return err
}

func (c *commit) alter(ctx context.Context) error {
	if c.Before == nil || c.op.isScript {
		return nil
	}
	return alterTable(ctx, c)
}

func (c *commit) write(ctx context.Context) error {
	if c.manifest.Staging.Stream != nil {
		return commitStreams(ctx, c)
	}
	if c.needsSQL() {
		return c.writeBySQL(ctx)
	}
	if c.SparesLoads && c.After.Partitioning == nil {
		return c.writeBySQL(ctx)
	}
	err := c.load(ctx)
	// DML is free of a table's quota of loads, and can be split.
	if jobs.Refusal(err).Reason == "quotaExceeded" || tooManyPartitions(err) {
		return c.writeBySQL(ctx)
	}
	return err
}

func (c *commit) load(ctx context.Context) error {
	load := &bq.Load{URIs: c.uris(), Into: c.After, Disposition: bq.Append}
	counts := bq.Result{Inserted: c.manifest.Rows()}
	if c.overwrites() {
		load.Disposition = bq.Truncate
		counts.Deleted = c.Before.Rows
	}
	if c.Replace {
		load.Disposition = bq.Replace
	}
	if len(load.Into.Cluster) == 0 && c.Before != nil {
		load.Into.Cluster = c.Before.Cluster
	}
	_, err := c.jobs.Run(ctx, "load", jobs.Atomic, bq.Job{Location: c.After.Location, Load: load})
	if err == nil {
		c.committed(counts)
	}
	return err
}

func (c *commit) uris() (uris []string) {
	for _, staged := range c.manifest.Filled() {
		uris = append(uris, staged.Object.URI)
	}
	return uris
}

func (c *commit) writeBySQL(ctx context.Context) error {
	write, err := c.stagedSQL(ctx)
	if err != nil {
		return err
	}
	if c.op.isScript {
		return runScript(ctx, c, write)
	}
	mayBeMissing := c.Before == nil || c.steps.Pipeline.PreSQL != "" // pre_sql may have dropped the table.
	if mayBeMissing && !c.Replace {
		if err := c.ensure(ctx, "create", c.After); err != nil {
			return err
		}
	}
	return (&dml{commit: c, write: write}).run(ctx)
}

// committed notes that the rows have landed, after which nothing stops the run.
func (c *commit) committed(counts bq.Result) {
	c.steps.Unstoppable()
	c.outcome = sink.Outcome{
		Committed: true,
		Inserted:  counts.Inserted,
		Updated:   counts.Updated,
		Deleted:   counts.Deleted,
	}
}

// conclude follows the commit: it remembers how the input was read, and makes the view.
func (c *commit) conclude(ctx context.Context) (err error) {
	c.outcome.Table = c.Before
	if !c.outcome.Committed || c.Name.Table == "" {
		return nil
	}
	if c.Before == nil || c.Inferred != nil {
		c.outcome.Table, err = step.Do(ctx, c.steps, "table", func() (*table.Info, error) { return c.remember(ctx) })
	}
	if err == nil {
		err = c.rememberMoment(ctx, c.outcome.Table)
	}
	if err != nil || c.To.View == "" {
		return err
	}
	view, err := c.Client.Name(c.To.View)
	if err != nil {
		return err
	}
	shown := c.Ingestion
	if c.After.Schema.Index(shown) >= 0 {
		shown = ""
	}
	_, err = c.apply(ctx, "view", sqlgen.Statement{SQL: sqlgen.IngestionView(view, c.Name, shown)})
	return err
}

// remember stores the table's memory, and gives what tells the table from a later one of its name.
func (c *commit) remember(ctx context.Context) (*table.Info, error) {
	info, err := c.Client.Find(ctx, c.Name)
	if info == nil || err != nil {
		return nil, err
	}
	if c.Before != nil || len(c.Inferred)+len(c.Feed.Columns) > 0 {
		err = c.memories().Supersede(ctx, c.serial(), memory{Created: info.Created, Inferred: c.Inferred, Feed: c.Feed})
	}
	return &table.Info{Name: info.Name, Created: info.Created}, err
}

// serial is the time of the last entry, which is the same for every copy of this run, and later than an earlier run's.
func (c *commit) serial() int64 {
	entries := c.steps.Journal.Entries
	return entries[len(entries)-1].At.UnixMicro()
}

// ensure makes a table, or gives it the columns and the clustering that it lacks.
func (c *commit) ensure(ctx context.Context, name string, info table.Info) error {
	return step.Once(ctx, c.steps, name, func() error { return c.Client.Ensure(ctx, info) })
}

// fetch runs a query whose few rows shape the commit.
func (c *commit) fetch(ctx context.Context, name string, statement sqlgen.Statement) ([][]string, error) {
	return c.jobs.Fetch(ctx, name, bq.QueryJob(statement, c.After.Location))
}

// apply runs SQL that takes effect wholly or not at all.
func (c *commit) apply(ctx context.Context, name string, statement sqlgen.Statement) (bq.Result, error) {
	return c.jobs.Run(ctx, name, jobs.Atomic, bq.QueryJob(statement, c.After.Location))
}
