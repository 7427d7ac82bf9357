package bq

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Job is all of a job, so that whoever holds it can send it. BigQuery runs one job per ID.
type Job struct {
	ID       string            `json:"id"`
	Location string            `json:"location,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Timeout  time.Duration     `json:"timeout,omitempty"`
	// Near, if set, is a table in whose location the job runs unless its SQL says otherwise.
	Near *table.Name `json:"-"`

	Query   *Query   `json:"query,omitempty"`
	Load    *Load    `json:"load,omitempty"`
	Extract *Extract `json:"extract,omitempty"`
}

// Query is a statement or a script.
type Query struct {
	sqlgen.Statement
	Legacy   bool  `json:"legacy,omitempty"`
	NoCache  bool  `json:"no_cache,omitempty"`
	MaxBytes int64 `json:"max_bytes,omitempty"`
	// Into takes the result in place of its rows.
	Into *table.Name `json:"into,omitempty"`
	// Layout, if set, has the partitioning, clustering and key that Into keeps.
	Layout *table.Info `json:"layout,omitempty"`
	// Fetch puts the rows, which are few and scalar, in the Result.
	Fetch bool `json:"fetch,omitempty"`
}

// Load loads Parquet files into a table, which it creates as described if it is missing.
type Load struct {
	URIs []string   `json:"uris"`
	Into table.Info `json:"into"`
	// Disposition is Append, Truncate or Replace.
	Disposition string `json:"disposition"`
}

// What a load does with the table's rows and schema.
const (
	Append   = string(bigquery.WriteAppend)
	Truncate = string(bigquery.WriteTruncateData)
	Replace  = string(bigquery.WriteTruncate)
)

// Extract writes a table to files.
type Extract struct {
	From        table.Name `json:"from"`
	URI         string     `json:"uri"`
	Format      string     `json:"format"`
	Compression string     `json:"compression,omitempty"`
}

// QueryJob is the job that runs a statement in a location, which may be unknown.
func QueryJob(statement sqlgen.Statement, location string) Job {
	return Job{Location: location, Query: &Query{Statement: statement}}
}

// OverwriteJob is the job that makes a query's result the columns and rows of a table.
func OverwriteJob(statement sqlgen.Statement, into table.Info) Job {
	job := QueryJob(statement, into.Location)
	job.Query.Into = &into.Name
	job.Query.Layout = &table.Info{
		Name:          into.Name,
		Partitioning:  into.Partitioning,
		Cluster:       into.Cluster,
		EncryptionKey: into.EncryptionKey,
	}
	return job
}

// refusedLabel marks a job that only takes the ID of one that BigQuery refused.
const refusedLabel = "sluice_refused"

// Send starts a job unless it has started, and gives its result if it has ended.
func (c *Client) Send(ctx context.Context, job Job) (*Result, error) {
	started, err := c.insert(ctx, job)
	if message, refused := gcp.Refusal(err); refused {
		return c.fence(ctx, job, &Result{Reason: cmp.Or(gcp.Reason(err), "invalid"), Message: message})
	}
	if gcp.HasStatus(err, http.StatusConflict) {
		started, err = c.rest.JobFromIDLocation(ctx, job.ID, cmp.Or(job.Location, locationIn(err)))
	}
	if err != nil {
		return nil, inDoubt(err, job)
	}
	return c.resultOf(ctx, job, started)
}

// fence makes a refusal definite. A twin of this process may have been luckier, or may be yet, so an
// empty job takes the ID; if the ID is taken, the job that holds it decides.
func (c *Client) fence(ctx context.Context, job Job, refusal *Result) (*Result, error) {
	empty := QueryJob(sqlgen.Statement{SQL: "SELECT 1"}, job.Location)
	empty.ID, empty.Labels = job.ID, map[string]string{refusedLabel: "true"}
	_, err := c.insert(ctx, empty)
	if _, refused := gcp.Refusal(err); err == nil || refused {
		return refusal, nil
	}
	holder, err := c.rest.JobFromIDLocation(ctx, job.ID, job.Location)
	if err != nil {
		return nil, inDoubt(err, job)
	}
	if isFence(holder) {
		return refusal, nil
	}
	return c.resultOf(ctx, job, holder)
}

func isFence(job *bigquery.Job) bool {
	settings, unreadable := job.Config() // which the fence's never is
	query, isQuery := settings.(*bigquery.QueryConfig)
	return unreadable == nil && isQuery && query.Labels[refusedLabel] != ""
}

// Poll gives a job's result if it has ended. It sends a job that BigQuery does not know.
func (c *Client) Poll(ctx context.Context, job Job) (*Result, error) {
	found, err := c.rest.JobFromIDLocation(ctx, job.ID, job.Location)
	if gcp.HasStatus(err, http.StatusNotFound) || (err == nil && isFence(found)) {
		return c.Send(ctx, job)
	}
	if err != nil {
		return nil, inDoubt(err, job)
	}
	return c.resultOf(ctx, job, found)
}

// Cancel asks that a job stop. It may succeed all the same.
func (c *Client) Cancel(ctx context.Context, job Job) error {
	found, err := c.rest.JobFromIDLocation(ctx, job.ID, job.Location)
	if err == nil {
		err = found.Cancel(ctx)
	}
	return gcp.Wrap(err, "cancelling job %s", job.ID)
}

func (c *Client) insert(ctx context.Context, job Job) (*bigquery.Job, error) {
	id := bigquery.JobIDConfig{JobID: job.ID, Location: job.Location}
	switch {
	case job.Load != nil:
		files := bigquery.NewGCSReference(job.Load.URIs...)
		files.SourceFormat, files.Schema = bigquery.Parquet, toREST(job.Load.Into.Schema)
		for _, column := range files.Schema {
			column.Collation = job.Load.Into.Collations[column.Name] // The job's schema must match the table's.
		}
		files.ParquetOptions = &bigquery.ParquetOptions{EnableListInference: true}
		load := c.table(job.Load.Into.Name).LoaderFrom(files)
		load.JobIDConfig, load.Labels = id, job.Labels
		load.WriteDisposition = bigquery.TableWriteDisposition(job.Load.Disposition)
		load.DecimalTargetTypes = []bigquery.DecimalTargetType{
			bigquery.NumericTargetType,
			bigquery.BigNumericTargetType,
		}
		load.TimePartitioning, load.RangePartitioning, load.Clustering = layoutOf(job.Load.Into)
		load.DestinationEncryptionConfig = encryptionOf(job.Load.Into)
		return load.Run(ctx)
	case job.Extract != nil:
		files := bigquery.NewGCSReference(job.Extract.URI)
		files.DestinationFormat = bigquery.DataFormat(job.Extract.Format)
		files.Compression = bigquery.Compression(job.Extract.Compression)
		extract := c.table(job.Extract.From).ExtractorTo(files)
		extract.JobIDConfig, extract.Labels = id, job.Labels
		extract.UseAvroLogicalTypes = files.DestinationFormat == bigquery.Avro
		return extract.Run(ctx)
	}
	query := c.query(*job.Query)
	query.JobIDConfig, query.Labels, query.JobTimeout = id, job.Labels, job.Timeout
	return query.Run(ctx)
}

func (c *Client) query(q Query) *bigquery.Query {
	query := c.rest.Query(q.SQL)
	query.UseLegacySQL, query.DisableQueryCache, query.MaxBytesBilled = q.Legacy, q.NoCache, q.MaxBytes
	if c.dataset != "" {
		query.DefaultProjectID, query.DefaultDatasetID = c.Project, c.dataset
	}
	for _, param := range q.Params {
		query.Parameters = append(query.Parameters, parameterOf(param))
	}
	if q.Into != nil {
		query.Dst, query.WriteDisposition = c.table(*q.Into), bigquery.WriteTruncate
		query.AllowLargeResults, query.DisableFlattenedResults = q.Legacy, q.Legacy
	}
	if q.Layout != nil {
		query.TimePartitioning, query.RangePartitioning, query.Clustering = layoutOf(*q.Layout)
		query.DestinationEncryptionConfig = encryptionOf(*q.Layout)
	}
	return query
}

// Estimate is what a dry run tells of a query.
type Estimate struct {
	Schema   schema.Schema
	Bytes    int64
	Location string
}

// DryRun checks a query without running it.
func (c *Client) DryRun(ctx context.Context, q Query, location string) (Estimate, error) {
	q.Into, q.Layout, q.MaxBytes = nil, nil, 0
	query := c.query(q)
	query.DryRun, query.Location = true, cmp.Or(location, c.location)
	checked, err := query.Run(ctx)
	if err != nil {
		return Estimate{}, gcp.Wrap(err, "checking the query")
	}
	status := checked.LastStatus()
	if err := status.Err(); err != nil {
		return Estimate{}, failure.New("checking the query: %w", err)
	}
	estimate := Estimate{Location: checked.Location()}
	if statistics := queryStatistics(status); statistics != nil {
		estimate.Schema, estimate.Bytes = fromREST(statistics.Schema), statistics.TotalBytesProcessed
	}
	return estimate, nil
}
