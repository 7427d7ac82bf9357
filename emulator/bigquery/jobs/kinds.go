package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/extract"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/load"
	"github.com/bqsluice/sluice/emulator/bigquery/query"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	bq "google.golang.org/api/bigquery/v2"
)

const (
	maxQueryBytes  = 1 << 20
	maxCopySources = 1200
)

var idSyntax = regexp.MustCompile(`^[\w-]+$`)

func refuse(format string, args ...any) { failure.Check(failure.Invalid.New(format, args...)) }

// admit checks a new job, and fills in its ID, type, location and state.
func admit(s *engine.Session, project string, job *bq.Job) {
	job.JobReference = cmp.Or(job.JobReference, &bq.JobReference{})
	ref, c := job.JobReference, cmp.Or(job.Configuration, &bq.JobConfiguration{})
	ref.ProjectId, ref.JobId = project, cmp.Or(ref.JobId, "job_"+rand.Text())
	if !idSyntax.MatchString(ref.JobId) || len(ref.JobId) > 1024 {
		refuse(
			"Invalid job ID %q. Job IDs must be alphanumeric (plus underscores and dashes) and must be at most 1024 "+
				"characters long.",
			ref.JobId,
		)
	}
	failure.Check(catalog.CheckLabels(c.Labels))
	var table *bq.TableReference
	switch {
	case c.Query != nil:
		if c.JobType, table = "QUERY", c.Query.DestinationTable; len(c.Query.Query) > maxQueryBytes {
			refuse("The query is too large. The maximum standard SQL query length is 1024.00K characters.")
		}
	case c.Load != nil:
		c.JobType, table = "LOAD", c.Load.DestinationTable
	case c.Extract != nil:
		c.JobType, table = "EXTRACT", c.Extract.SourceTable
	case c.Copy != nil:
		c.JobType, table = "COPY", c.Copy.DestinationTable
	}
	if c.Query == nil && (table == nil || c.DryRun) {
		refuse("A job needs a query, or else a table to load, extract or copy to; only a query may be a dry run")
	}
	if table != nil {
		table.ProjectId = cmp.Or(table.ProjectId, project)
		if dataset, err := s.State.Dataset(catalog.NameOf(table)); err == nil {
			ref.Location = cmp.Or(ref.Location, dataset.Location)
		}
	}
	if ref.Location == "" && c.Query != nil {
		ref.Location = query.Locate(s, job)
	}
	ref.Location = catalog.Location(ref.Location)
	now := s.State.Now.UnixMilli()
	job.Status, job.Statistics = &bq.JobStatus{State: "RUNNING"}, &bq.JobStatistics{CreationTime: now, StartTime: now}
}

// run does a job's work, and returns why it failed.
func (r *Runner) run(ctx context.Context, request Request) *failure.Error {
	job, c := request.Job, request.Job.Configuration
	err := r.engine.Do(ctx, func(s *engine.Session) {
		if s.Location = job.JobReference.Location; c.Query == nil {
			failure.Check(s.Limits.Job(job.JobReference.ProjectId, c.JobType, s.State.Now))
		}
		switch {
		case request.Fault != "":
			failure.Check(
				failure.Reason(request.Fault).New(
					"The job encountered an error during execution. Retrying the job may solve the problem.",
				),
			)
		case c.Query != nil:
			query.Run(s, job)
		case c.Load != nil:
			load.Run(s, job, request.Upload)
		case c.Extract != nil:
			runExtract(s, job)
		default:
			runCopy(s, job)
		}
	})
	switch {
	case err == nil:
		return nil
	case c.Query != nil:
		return failure.InvalidQuery.OfJob(err)
	}
	return failure.Invalid.OfJob(err)
}

func runExtract(s *engine.Session, job *bq.Job) {
	c := job.Configuration.Extract
	if c.DestinationUri != "" && len(c.DestinationUris) == 0 {
		c.DestinationUris = []string{c.DestinationUri}
	}
	s.CheckLocation(catalog.NameOf(c.SourceTable))
	counts := failure.Must(extract.Write(
		s.Context,
		s.Storage,
		s.Snapshot(catalog.NameOf(c.SourceTable), nil, ""),
		c,
		true,
	))
	job.Statistics.Extract = &bq.JobStatistics4{DestinationUriFileCounts: counts}
}

func runCopy(s *engine.Session, job *bq.Job) {
	c := job.Configuration.Copy
	sources := slices.DeleteFunc(
		append(slices.Clone(c.SourceTables), c.SourceTable),
		func(ref *bq.TableReference) bool { return ref == nil },
	)
	if len(sources) == 0 || len(sources) > maxCopySources {
		refuse("A copy needs from 1 to %d source tables", maxCopySources)
	}
	s.Retry(func(bool) {
		var rows []translate.Rows
		var first *catalog.Table
		for _, ref := range sources {
			name, partition := catalog.NameOf(ref).Undecorated()
			s.CheckLocation(name)
			table := failure.Must(s.State.Table(name))
			first = cmp.Or(first, table)
			if table.IsView() || !strings.EqualFold(engine.Layout(table.Columns()), engine.Layout(first.Columns())) {
				refuse("The sources of a copy must be tables with one schema, which %s is not", name)
			}
			rows = append(rows, translate.InPartition(s.Translator().Scan(table), table, partition))
		}
		change, file := s.Deliver(engine.Delivery{
			To:         catalog.NameOf(c.DestinationTable),
			Create:     c.CreateDisposition,
			Write:      cmp.Or(c.WriteDisposition, engine.WriteEmpty),
			Definition: copyDefinition(s, c, first),
		}, func() []translate.Rows { return rows })
		job.Statistics.Copy = &bq.JobStatistics5{CopiedRows: file.Rows()}
		s.Commit(change, catalog.Finish(job, nil))
	})
}

// copyDefinition is what a table that a copy job creates is to be.
func copyDefinition(s *engine.Session, c *bq.JobConfigurationTableCopy, source *catalog.Table) *bq.Table {
	from := source.Meta
	meta := &bq.Table{
		Schema: from.Schema, Description: from.Description, Clustering: from.Clustering,
		TimePartitioning: from.TimePartitioning, RangePartitioning: from.RangePartitioning,
	}
	if expiry, err := time.Parse(time.RFC3339, c.DestinationExpirationTime); err == nil {
		meta.ExpirationTime = expiry.UnixMilli()
	}
	switch c.OperationType {
	case "", "COPY":
	case "CLONE":
		meta.CloneDefinition = source.AsClone(s.State.Now)
	case "SNAPSHOT":
		if _, err := s.State.Table(catalog.NameOf(c.DestinationTable)); err == nil {
			failure.Check(failure.Duplicate.New("Already Exists: Table %s", catalog.NameOf(c.DestinationTable)))
		}
		meta.SnapshotDefinition = source.AsSnapshot(s.State.Now)
	case "RESTORE":
		if from.Type != catalog.Snapshot {
			failure.Check(source.WrongType())
		}
	default:
		refuse("Invalid value for operation type: %s", c.OperationType)
	}
	return meta
}
