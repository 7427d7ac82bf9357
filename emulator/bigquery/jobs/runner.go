// Package jobs accepts jobs, runs them in the background and keeps their records.
package jobs

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/query"
	"github.com/bqsluice/sluice/emulator/latency"
	bq "google.golang.org/api/bigquery/v2"
)

const maxRunTime = 6 * time.Hour

// Runner runs jobs.
type Runner struct {
	engine *engine.Engine

	mu      sync.Mutex
	running map[string]*running // by project and ID
	closed  bool
	wait    sync.WaitGroup
}

type running struct {
	stop context.CancelCauseFunc
	done chan struct{}
}

// Request is a job to start.
type Request struct {
	Job *bq.Job
	// Upload is the path of the file that came with a load job, which the Runner removes.
	Upload string
	// Fault is a reason with which the job is to fail before it does anything.
	Fault string
	// Latency, if set, keeps the job running for a while before it does anything.
	Latency *latency.Model
}

func interrupted() error {
	return failure.JobBackend.New(
		"The job was interrupted because the local BigQuery stopped. Retrying the job may solve the problem.",
	)
}

// Open returns a Runner, once it has failed the jobs that an earlier process left unfinished.
// What such a job had committed stays, and a script's child jobs say what that was.
func Open(e *engine.Engine) (_ *Runner, err error) {
	defer failure.Recover(&err)
	for _, ref := range failure.Must(e.Store.UnfinishedJobs()) {
		job := failure.Must(e.Store.Job(ref.ProjectId, ref.JobId))
		finish := catalog.Finish(job, failure.JobBackend.Of(interrupted()))
		failure.Check(e.Store.Commit(finish, func(d *catalog.Draft) error {
			_ = d.DropDataset(query.TemporaryDataset(ref), true) // most jobs have none
			return nil
		}))
	}
	return &Runner{engine: e, running: map[string]*running{}}, nil
}

// Close interrupts the running jobs, and waits for them to end.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	for _, job := range r.running {
		job.stop(interrupted())
	}
	r.mu.Unlock()
	r.wait.Wait()
}

func key(ref *bq.JobReference) string { return ref.ProjectId + "/" + ref.JobId }

// Start records a job and starts it. A dry run it runs at once, and returns; it is not recorded.
func (r *Runner) Start(ctx context.Context, project string, request Request) (dryRun *bq.Job, err error) {
	job := request.Job
	defer func() {
		if request.Upload != "" && (err != nil || dryRun != nil) {
			_ = os.Remove(request.Upload) // or else the next Open does
		}
	}()
	if err := r.engine.Do(ctx, func(s *engine.Session) { admit(s, project, job) }); err != nil {
		return nil, err
	}
	if job.Configuration.DryRun {
		job.JobReference.JobId, job.Status.State = "", catalog.Done
		if failed := r.run(ctx, request); failed != nil {
			return nil, failed
		}
		return job, nil
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	ref := job.JobReference
	if r.closed {
		return nil, failure.Reason("backendError").New("The local BigQuery is stopping")
	}
	if earlier, err := r.engine.Store.Job(ref.ProjectId, ref.JobId); err != nil || earlier != nil {
		return nil, cmp.Or(
			err,
			failure.Duplicate.New("Already Exists: Job %s:%s.%s", ref.ProjectId, ref.Location, ref.JobId),
		)
	}
	if err := r.engine.Store.Commit(func(d *catalog.Draft) error { d.PutJob(job); return nil }); err != nil {
		return nil, err
	}
	// The job outlives its request, and changes its record as it goes.
	request.Job = catalog.Clone(job)
	ctx, stop := context.WithCancelCause(context.Background())
	r.running[key(ref)] = &running{stop, make(chan struct{})}
	r.wait.Go(func() { defer stop(nil); r.complete(ctx, request) })
	return nil, nil
}

func (r *Runner) complete(ctx context.Context, request Request) {
	job := request.Job
	limit := cmp.Or(time.Duration(job.Configuration.JobTimeoutMs)*time.Millisecond, maxRunTime)
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		limit,
		failure.Stopped.New("Job execution was cancelled: Job timed out after %s", limit),
	)
	defer cancel()
	request.Latency.HoldJob(ctx, cmp.Or(job.Configuration.Query, &bq.JobConfigurationQuery{}).Query)
	if failed := r.run(ctx, request); failed != nil || job.Status.State != catalog.Done {
		// If even this cannot be stored, the next Open fails the job.
		_ = r.engine.Store.Commit(catalog.Finish(job, failed))
	}
	if request.Upload != "" {
		_ = os.Remove(request.Upload) // or else the next Open does
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.running[key(job.JobReference)].done)
	delete(r.running, key(job.JobReference))
}

// Get reads a job's record, having waited up to patience for it to end. Outside the US and the
// EU, BigQuery finds a job only by its location.
func (r *Runner) Get(ctx context.Context, ref *bq.JobReference, patience time.Duration) (*bq.Job, error) {
	if live := r.find(ref); live != nil && patience > 0 {
		select {
		case <-live.done:
		case <-ctx.Done():
		case <-time.After(patience):
		}
	}
	job, err := r.engine.Store.Job(ref.ProjectId, ref.JobId)
	if err != nil {
		return nil, err
	}
	if job != nil {
		at := job.JobReference.Location
		if strings.EqualFold(at, ref.Location) || ref.Location == "" && (at == "US" || at == "EU") {
			return job, nil
		}
	}
	return nil, failure.NotFound.New("Not found: Job %s:%s", ref.ProjectId, ref.JobId)
}

func (r *Runner) find(ref *bq.JobReference) *running {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[key(ref)]
}

// Cancel asks a job to stop. It may still succeed.
func (r *Runner) Cancel(ctx context.Context, ref *bq.JobReference) (*bq.Job, error) {
	job, err := r.Get(ctx, ref, 0)
	if live := r.find(ref); err == nil && live != nil {
		live.stop(failure.Stopped.New("Job execution was cancelled: User requested cancellation"))
	}
	return job, err
}

// List reads the records of a script's child jobs or, with no parent, of the jobs that are not
// children. The newest is first.
func (r *Runner) List(project, parentID string) ([]*bq.Job, error) {
	prefix := ""
	if parentID != "" {
		prefix = query.ChildPrefix(parentID)
	}
	jobs, err := r.engine.Store.Jobs(project, prefix)
	jobs = slices.DeleteFunc(jobs, func(job *bq.Job) bool { return job.Statistics.ParentJobId != parentID })
	slices.SortFunc(jobs, func(a, b *bq.Job) int {
		x, y := a.JobReference.JobId, b.JobReference.JobId
		return -cmp.Or(
			cmp.Compare(a.Statistics.CreationTime, b.Statistics.CreationTime),
			cmp.Compare(len(x), len(y)),
			cmp.Compare(x, y),
		)
	})
	return jobs, err
}
