// Package session connects a command to its target: the stand-ins, Google Cloud, or a deployed Sluice.
package session

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/remote"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/doctor"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/selftest"
	"github.com/bqsluice/sluice/shared/sink/caller"
)

const sweepInterval = 3 * time.Second

// Runs is what an engine in this process and a deployed one both offer.
type Runs interface {
	Start(ctx context.Context, request order.Request) (run.Report, error)
	DryRun(ctx context.Context, request order.Request, w io.Writer) error
	Wait(ctx context.Context, id string) (run.Report, error)
	Stream(ctx context.Context, id string, begin func(caller.Offer) io.Writer) (run.Report, error)
	Progress(ctx context.Context, id string) (done, total int, stage string, err error)
	Report(ctx context.Context, id string) (run.Report, error)
	Detail(ctx context.Context, id string) (operate.Detail, error)
	List(ctx context.Context, filter operate.Filter) (reports []run.Report, page string, err error)
	Summaries(ctx context.Context, filter operate.Filter) ([]operate.Summary, error)
	CompleteID(ctx context.Context, start string) (string, error)
	Pause(ctx context.Context, pipeline string) error
	Resume(ctx context.Context, pipeline string) error
	Replay(ctx context.Context, asked operate.Replay) (operate.Replayed, error)
	Retry(ctx context.Context, id string, force bool) (run.Report, error)
	RetryRejected(ctx context.Context, id string, force bool) (run.Report, error)
	Cancel(ctx context.Context, id string) (run.Report, error)
	Backfill(ctx context.Context, pipeline string) ([]string, error)
}

// Session is a command's way to its target.
type Session struct {
	// Config has its staging settings filled in.
	Config    *config.Config
	Project   string
	Endpoints gcp.Endpoints
	// location is where new datasets go, if not in the US.
	location string
	// Hosts says that runs stop when this process does.
	Hosts bool
	// UnderDev says that the session has joined sluice dev, so triggers fire.
	UnderDev bool

	// connect makes the clients on first use, so that a command needs rights only for what it does.
	connect func() (Runs, error)
	store   func() (*blob.Store, error)
	// drive starts whatever must go on in this process for runs to end.
	drive   func()
	examine func(context.Context) ([]doctor.Finding, error)
	// disposable are objects that no later command needs. Guests may, so they go once those have left.
	disposable []blob.Object

	mu      sync.Mutex
	closers []func() error
}

// Runs gives the engine.
func (s *Session) Runs() (Runs, error) { return s.connect() }

// Store gives Cloud Storage.
func (s *Session) Store() (*blob.Store, error) { return s.store() }

// Drive keeps runs going until the session closes. A command calls it before it waits for one.
func (s *Session) Drive() { s.drive() }

// Examine runs the doctor's checks.
func (s *Session) Examine(ctx context.Context) ([]doctor.Finding, error) { return s.examine(ctx) }

// Selftest runs where the engine is.
func (s *Session) Selftest(ctx context.Context, emit func(selftest.Line)) error {
	runs, err := s.Runs()
	if err != nil {
		return err
	}
	if deployed, isRemote := runs.(*remote.Client); isRemote {
		return deployed.Selftest(ctx, emit)
	}
	s.Drive()
	selftest.Run(ctx, runs.(*engine.Engine), emit)
	return nil
}

// Staging is the gs:// folder of Sluice's own objects.
func (s *Session) Staging() string {
	return "gs://" + s.Config.Staging.Bucket + "/" + s.Config.Staging.Prefix
}

// Dispose notes uploads that have served. Where the session cannot safely delete them, they expire.
func (s *Session) Dispose(objects ...blob.Object) { s.disposable = append(s.disposable, objects...) }

func (s *Session) atClose(closer func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// Close ends the session.
func (s *Session) Close() (err error) {
	s.mu.Lock()
	closers := s.closers
	s.closers = nil
	s.mu.Unlock()
	for _, closer := range slices.Backward(closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func withStaging(cfg *config.Config, staging config.Staging) *config.Config {
	filled := *cfg
	filled.Staging = staging
	return &filled
}

// useEngine makes an engine in this process the session's.
func (s *Session) useEngine(engine *engine.Engine) {
	s.connect = func() (Runs, error) { return engine, nil }
	s.store = func() (*blob.Store, error) { return engine.Store, nil }
}

// examineHere runs the doctor's checks from this process.
func (s *Session) examineHere(queue string) {
	s.examine = func(ctx context.Context) ([]doctor.Finding, error) {
		return doctor.Examine(ctx, doctor.Subject{Config: s.Config, Project: s.Project, Endpoints: s.Endpoints,
			Queue: queue}), nil
	}
}

// awaitAudit keeps the session open until the audit's tables have its runs. If it is cut short, the next finishes that.
func (s *Session) awaitAudit(ctx context.Context, engine *engine.Engine) {
	s.atClose(func() error {
		if err := engine.Trail.Await(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the audit's tables do not have this run yet", "error", err)
		}
		return nil
	})
}

// sweep does some chores now and from time to time, as Cloud Scheduler does for a deployment.
func (s *Session) sweep(chores ...func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	var sweeping sync.WaitGroup
	sweeping.Go(func() {
		for ticks := time.Tick(sweepInterval); ; {
			for _, chore := range chores {
				if err := chore(ctx); err != nil && ctx.Err() == nil {
					slog.Warn("the sweep met an error", "error", err)
				}
			}
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	})
	s.atClose(func() error {
		stop()
		sweeping.Wait()
		return nil
	})
}

var (
	_ Runs = (*engine.Engine)(nil)
	_ Runs = (*remote.Client)(nil)
)
