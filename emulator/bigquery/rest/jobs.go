package rest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/jobs"
	"github.com/bqsluice/sluice/emulator/latency"
)

const (
	defaultWaitMs = 10_000
	maxWaitMs     = 200_000
)

// linger lets a quick job come back done, which saves its client a pause before polling. Under the latency model
// no job is quick.
func (r *request) linger() time.Duration {
	if latency.Of(r.Context()) != nil {
		return 0
	}
	return 80 * time.Millisecond
}

func (r *request) job() *bq.JobReference {
	return &bq.JobReference{ProjectId: r.PathValue("project"), JobId: r.PathValue("job"), Location: r.param("location")}
}

// start starts a job, and returns its record after waiting up to patience for its end.
func (a *api) start(r *request, request jobs.Request, patience time.Duration) *bq.Job {
	if c := request.Job.Configuration; c != nil && !c.DryRun {
		request.Fault, request.Latency = a.fault(r.Context()), latency.Of(r.Context())
	}
	if dryRun := must(a.jobs.Start(r.Context(), r.PathValue("project"), request)); dryRun != nil {
		return dryRun
	}
	return must(a.jobs.Get(r.Context(), request.Job.JobReference, patience))
}

func (a *api) insertJob(r *request) any {
	job, patience := decode[bq.Job](parse(r.body())), r.linger()
	// A client that names no location must find its job again, which it cannot outside the US and EU.
	if job.JobReference == nil || job.JobReference.Location == "" {
		patience = 0
	}
	return a.start(r, jobs.Request{Job: job}, patience)
}

func (a *api) getJob(r *request) any { return must(a.jobs.Get(r.Context(), r.job(), r.linger())) }

func (a *api) cancelJob(r *request) any {
	return &bq.JobCancelResponse{Kind: "bigquery#jobCancelResponse", Job: must(a.jobs.Cancel(r.Context(), r.job()))}
}

func (a *api) listJobs(r *request) any {
	states := r.URL.Query()["stateFilter"]
	earliest := r.number("minCreationTime", 0)
	latest := r.number("maxCreationTime", math.MaxInt64)
	all := slices.DeleteFunc(must(a.jobs.List(r.PathValue("project"), r.param("parentJobId"))), func(job *bq.Job) bool {
		created := job.Statistics.CreationTime
		return created < earliest || created > latest ||
			len(states) > 0 && !slices.Contains(states, strings.ToLower(job.Status.State))
	})
	found, next := page(r, all, func(job *bq.Job) string { return job.JobReference.JobId })
	list := &bq.JobList{Kind: "bigquery#jobList", NextPageToken: next}
	for _, job := range found {
		item := &bq.JobListJobs{Kind: job.Kind, Id: job.Id, JobReference: job.JobReference, State: job.Status.State,
			Status: job.Status, ErrorResult: job.Status.ErrorResult, Statistics: job.Statistics}
		if list.Jobs = append(list.Jobs, item); strings.EqualFold(r.param("projection"), "full") {
			item.Configuration = job.Configuration
		}
	}
	return list
}

func patience(milliseconds int64) time.Duration {
	return time.Duration(min(milliseconds, maxWaitMs)) * time.Millisecond
}

func (a *api) query(r *request) any {
	body := r.body()
	q := decode[bq.QueryRequest](parse(body))
	ref := &bq.JobReference{ProjectId: r.PathValue("project"), Location: q.Location}
	if q.RequestId != "" { // so that a repeated request finds its job
		ref.JobId = fmt.Sprintf("job_%.16x", sha256.Sum256([]byte(q.RequestId+" "+q.Query)))
	}
	job := &bq.Job{
		JobReference: ref,
		Configuration: &bq.JobConfiguration{DryRun: q.DryRun, Labels: q.Labels, JobTimeoutMs: q.JobTimeoutMs,
			Query: &bq.JobConfigurationQuery{
				Query:                q.Query,
				DefaultDataset:       q.DefaultDataset,
				UseLegacySql:         q.UseLegacySql,
				UseQueryCache:        q.UseQueryCache,
				ParameterMode:        q.ParameterMode,
				QueryParameters:      q.QueryParameters,
				MaximumBytesBilled:   q.MaximumBytesBilled,
				CreateSession:        q.CreateSession,
				ConnectionProperties: q.ConnectionProperties,
			}},
	}
	wait := patience(cmp.Or(q.TimeoutMs, defaultWaitMs))
	if err := failure.Catch(func() { job = a.start(r, jobs.Request{Job: job}, wait) }); failure.Duplicate.Is(err) {
		job = must(a.jobs.Get(r.Context(), ref, wait))
	} else {
		failure.Check(err)
	}
	return a.results(r, job, "bigquery#queryResponse", paging{
		0,
		cmp.Or(q.MaxResults, math.MaxInt32),
		q.FormatOptions != nil && q.FormatOptions.UseInt64Timestamp,
	})
}

func (a *api) getQueryResults(r *request) any {
	job := must(a.jobs.Get(r.Context(), r.job(), patience(r.number("timeoutMs", defaultWaitMs))))
	if job.Configuration.Query == nil {
		refuse("Job %s is not a query", job.Id)
	}
	return a.results(r, job, "bigquery#getQueryResultsResponse", r.paging())
}

// results answers jobs.query and jobs.getQueryResults, whose replies have the same members.
func (a *api) results(r *request, job *bq.Job, kind string, p paging) []byte {
	if failed := job.Status.ErrorResult; failed != nil {
		failure.Check(failure.Reason(failed.Reason).New("%s", failed.Message))
	}
	reply := &bq.QueryResponse{Kind: kind, JobReference: job.JobReference, Location: job.JobReference.Location,
		JobComplete: job.Status.State == catalog.Done, ForceSendFields: []string{"JobComplete"}}
	reply.SessionInfo = job.Statistics.SessionInfo
	if !reply.JobComplete {
		return withRows(reply, nil)
	}
	statistics := job.Statistics.Query
	reply.Schema = statistics.Schema
	reply.CacheHit = statistics.CacheHit
	reply.DmlStats = statistics.DmlStats
	reply.NumDmlAffectedRows = statistics.NumDmlAffectedRows
	reply.TotalBytesProcessed, reply.TotalBytesBilled = statistics.TotalBytesProcessed, statistics.TotalBytesBilled
	reply.ForceSendFields = append(reply.ForceSendFields, "TotalRows", "TotalBytesProcessed", "CacheHit")
	if reply.DmlStats != nil {
		reply.ForceSendFields = append(reply.ForceSendFields, "NumDmlAffectedRows")
	}
	var encoded []byte
	if table := job.Configuration.Query.DestinationTable; table != nil && !job.Configuration.DryRun {
		a.do(r, func(s *engine.Session) {
			rows := s.Snapshot(catalog.NameOf(table), nil, "")
			reply.Schema, reply.TotalRows = catalog.Schema(rows.Columns), uint64(rows.Count())
			encoded, reply.PageToken = p.read(s, rows)
		})
	}
	return withRows(reply, encoded)
}
