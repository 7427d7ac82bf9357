// Package engine puts an instance together: its clients, and all that the functions, the console and the command
// line can ask of it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/gcp/gcs"
	"github.com/bqsluice/sluice/shared/gcp/tasks"
	"github.com/bqsluice/sluice/shared/gcp/topics"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/audit"
	"github.com/bqsluice/sluice/shared/run/build"
	"github.com/bqsluice/sluice/shared/run/direct"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/intake"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/run/queue"
	"github.com/bqsluice/sluice/shared/stage/lookup"
)

// Options say where an Engine's services and functions are.
type Options struct {
	Config *config.Config
	// Project is that of topics, and of connections that name none.
	Project string
	// Location is where datasets are made, and jobs run, if nothing else says where. It is US unless set.
	Location  string
	Endpoints gcp.Endpoints
	// Queue is projects/P/locations/L/queues/Q. Its calls to ShardURL and FinalizeURL act as TaskAccount.
	Queue, TaskAccount    string
	ShardURL, FinalizeURL string
	// ConsoleURL leads the Location of a run.
	ConsoleURL string
	// Now is time.Now unless set.
	Now func() time.Time
	// TaskBudget is how long a task may work. It is a little under the queue's deadline unless set.
	TaskBudget time.Duration
}

// Engine is one instance's clients and caches. It holds no state that a run depends on.
type Engine struct {
	*run.Service
	intake.Intake
	operate.Operator
	direct.Runner
	bodies
	Trail audit.Trail

	options Options
	config  atomic.Pointer[config.Config]
}

// StagingOf fills in the defaults of a config's staging settings.
func StagingOf(c *config.Config, project string) config.Staging {
	return config.Staging{
		Bucket:  cmp.Or(c.Staging.Bucket, project+"-sluice"),
		Prefix:  cmp.Or(c.Staging.Prefix, "sluice/"),
		Dataset: cmp.Or(c.Staging.Dataset, "sluice_staging"),

		KeepRuns: c.Staging.KeepRuns,
	}
}

// New makes an Engine. It calls no service.
func New(ctx context.Context, options Options) (*Engine, error) {
	store, err := gcs.Dial(ctx, options.Endpoints)
	if err != nil {
		return nil, err
	}
	taskQueue, err := tasks.Dial(ctx, options.Endpoints, options.Queue, options.TaskAccount)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	now := options.Now
	if now == nil {
		now = time.Now
	}
	calls := queue.Queue{Tasks: taskQueue, ShardURL: options.ShardURL, FinalizeURL: options.FinalizeURL, Now: now}
	e := &Engine{options: options, bodies: newBodies()}
	e.config.Store(options.Config)
	e.Service = &run.Service{
		Builder:    newBuilder(options, store, e.config.Load, now),
		Queue:      calls,
		Config:     e.config.Load,
		Now:        now,
		TaskBudget: cmp.Or(options.TaskBudget, tasks.Deadline-2*time.Minute),
		Readers:    semaphore.NewWeighted(readersAtOnce()),
	}
	e.Intake = intake.New(e.Service)
	e.Service.Inboxes = e.Intake.Inboxes
	e.Trail = audit.Trail{Runs: e.Service, Intake: e.Intake}
	e.Audit = e.Trail.Tell
	e.Operator = operate.New(e.Service, e.Paused)
	e.Runner = direct.New(e.Service)
	return e, nil
}

func newBuilder(options Options, store *blob.Store, current func() *config.Config, now func() time.Time) build.Builder {
	staging := StagingOf(options.Config, options.Project)
	root := blob.Folder("gs://" + staging.Bucket + "/" + staging.Prefix)
	records := ledger.New(store, root)
	records.Now = now
	lookups := lookup.Options{Store: store, Ledger: records, Root: root, StagingDataset: staging.Dataset, Now: now}
	return build.Builder{
		Store:          store,
		Ledger:         records,
		History:        &history.Book{Ledger: records},
		Publisher:      topics.New(options.Endpoints, options.Project),
		Lookups:        lookup.NewService(lookups),
		Root:           root,
		StagingDataset: staging.Dataset,
		Connections: &build.Connections{
			Endpoints: options.Endpoints,
			Project:   options.Project,
			Location:  options.Location,
			Config:    current,
		},
	}
}

// Close frees the connections.
func (e *Engine) Close() error {
	return errors.Join(e.Store.Close(), e.Queue.Tasks.Close(), e.Publisher.Close(), e.Connections.Close())
}

// Options are those with which the Engine was made.
func (e *Engine) Options() Options { return e.options }

// Reload changes the config for new runs. Staging stays where it is.
func (e *Engine) Reload(c *config.Config) { e.config.Store(c) }

// Location is the address of a run's report.
func (e *Engine) Location(id string) string { return e.options.ConsoleURL + "/runs/" + id }

// Pipeline finds a pipeline of a kind, or of any kind if that is empty.
func (e *Engine) Pipeline(name string, kind config.Kind) (config.Pipeline, error) {
	return order.Find(e.Config(), name, kind)
}

// Client gives the client of one of the config's connections.
func (e *Engine) Client(ctx context.Context, name string) (*bq.Client, error) {
	return e.Connections.Client(ctx, name, e.Config().Connections[name])
}

// Finalize answers a call to the function finalize. An error asks the queue to call again.
func (e *Engine) Finalize(ctx context.Context, task queue.FinalizeTask) error {
	switch {
	case task.Inbox != "":
		return e.Intake.Inboxes.Flush(ctx, task.Inbox)
	case isPing(task.Run):
		return ping{e.Service, task.Run}.relay(ctx)
	}
	return e.Service.Finalize(ctx, task)
}

// Shard answers a call to the function shard. An error asks the queue to call again.
func (e *Engine) Shard(ctx context.Context, task queue.ShardTask) error {
	if isPing(task.Run) {
		return ping{e.Service, task.Run}.answer(ctx)
	}
	return e.Service.Shard(ctx, task)
}

// Ping sends a task along a run's way: to the finalizer, and from there to a shard. It waits for it until
// the context ends, and then says how far it came.
func (e *Engine) Ping(ctx context.Context) error { return newPing(e.Service).send(ctx) }

// Sweep does all that is to be done on a schedule: Revive, Tidy, and the search for files whose events were lost.
func (e *Engine) Sweep(ctx context.Context) error {
	return errors.Join(e.Revive(ctx), e.FindLost(ctx), e.CheckDue(ctx), e.Tidy(ctx))
}

// Revive wakes the runs and inboxes whose tasks are all lost, and logs the runs that have stalled. It does not depend
// on the config, so any process may call it.
func (e *Engine) Revive(ctx context.Context) error {
	return cmp.Or(operate.Sweep(ctx, e.Service), e.Intake.Inboxes.Sweep(ctx))
}

// Tidy compacts the ledger, and lets old runs expire.
func (e *Engine) Tidy(ctx context.Context) error { return operate.Tidy(ctx, e.Service) }
