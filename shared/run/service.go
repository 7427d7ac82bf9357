// Package run carries a run from its trigger to its result. Every delivery may come twice, late or at
// the same time as its twin, and any process may die between two calls; docs/architecture.md says how
// each row lands once all the same.
package run

import (
	"context"
	"errors"
	"regexp"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"golang.org/x/sync/semaphore"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/build"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/run/queue"
)

// Service is what one instance has for its runs. It holds no state that a run depends on.
type Service struct {
	build.Builder
	Queue   queue.Queue
	Inboxes Inboxes
	// Audit hears of each run that ends, at least once.
	Audit func(context.Context, Account) error
	// Config gives the config from which new runs start.
	Config func() *config.Config
	Now    func() time.Time
	// TaskBudget is how long a task may work.
	TaskBudget time.Duration
	// Readers bounds the shards that read at once, so that they fit in the instance's memory.
	Readers *semaphore.Weighted

	busy queue.Busy
}

var idForm = regexp.MustCompile(`^[0-9a-f]{24}$`)

// IsID reports whether a text could name a run.
func IsID(text string) bool { return idForm.MatchString(text) }

// Uploads is the gs:// folder for files that a user sends to a pipeline from their own machine.
func (s *Service) Uploads(pipeline string) string { return s.Root + "uploads/" + pipeline + "/" }

// Open takes hold of a run as its journal stands.
func (s *Service) Open(ctx context.Context, id string) (*Run, error) {
	if !IsID(id) {
		return nil, failure.NotFound("there is no run %q", id)
	}
	journal, err := s.Ledger.Journal(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(journal.Entries) == 0 {
		return nil, failure.NotFound("there is no run %q", id)
	}
	return hold(s, journal)
}

// openToWork gives nil for a run that does not exist, and an error that may pass for one that needs a newer build.
func (s *Service) openToWork(ctx context.Context, id string) (*Run, error) {
	r, err := s.Open(ctx, id)
	if failure.KindOf(err) == failure.KindNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return r, r.CheckOrder()
}

// Start stores a run's order, takes its ticket and wakes its finalizer. A repeat finishes whatever the
// first left undone.
func (s *Service) Start(ctx context.Context, request order.Request) (report Report, err error) {
	begun := newStart(s, request)
	ctx, end := trace(ctx, "start", begun.journal.Run)
	defer end(&err)
	return begun.run(ctx)
}

// Prepare stores the order of an inbox's run. Nothing wakes it, so Drive must follow.
func (s *Service) Prepare(ctx context.Context, request order.Request) (r *Run, err error) {
	begun := newStart(s, request)
	err = blob.Together(ctx,
		func(ctx context.Context) (err error) { r, err = begun.hold(ctx); return err },
		func(ctx context.Context) error { return s.markOpen(ctx, request.ID()) })
	return r, err
}

func (s *Service) markOpen(ctx context.Context, id string) error {
	_, err := s.Ledger.Put(ctx, OpenFolder+id, id)
	return err
}

// Drive is Finalize for a run that Prepare has just given. It saves the wait for a task.
func (s *Service) Drive(ctx context.Context, r *Run) (err error) {
	ctx, end := trace(ctx, "finalize", r.ID)
	defer end(&err)
	if err := r.CheckOrder(); err != nil {
		return err
	}
	leave, err := s.busy.Enter(ctx, r.ID)
	if err != nil {
		return err
	}
	defer leave()
	for err = s.advance(ctx, r, false); errors.Is(err, step.ErrOvertaken); {
		err = s.openAndAdvance(ctx, queue.FinalizeTask{Run: r.ID})
	}
	return err
}

// Finalize takes a run as far as it can go without waiting. Any number of calls may run at once. An
// error asks the queue to call again.
func (s *Service) Finalize(ctx context.Context, task queue.FinalizeTask) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.TaskBudget) // The next call goes on from the journal.
	defer cancel()
	ctx, end := trace(ctx, "finalize", task.Run)
	defer end(&err)
	leave := s.busy.TryEnter(task.Run)
	if leave == nil && !task.Watch {
		leave, err = s.busy.Enter(ctx, task.Run)
	}
	if leave == nil {
		return err
	}
	defer leave()
	for {
		err = s.openAndAdvance(ctx, task)
		if !errors.Is(err, step.ErrOvertaken) {
			return err
		}
	}
}

func (s *Service) openAndAdvance(ctx context.Context, task queue.FinalizeTask) error {
	r, err := s.openToWork(ctx, task.Run)
	if r == nil || err != nil {
		return err
	}
	return s.advance(ctx, r, task.Watch)
}

// advance replays a run once, and arranges to be called again if it must wait.
func (s *Service) advance(ctx context.Context, r *Run, watching bool) (err error) {
	if !r.Ended() {
		err = replay(ctx, r, watching)
	}
	if err == nil {
		err = conclude(ctx, r)
	}
	wait, isWaiting := errors.AsType[*step.Wait](err)
	if !isWaiting {
		return err
	}
	if err := r.Journal.Flush(ctx); err != nil || wait.Unwatched {
		return err
	}
	var unpolled error
	if wait.Delay > 0 {
		unpolled = s.Queue.Wake(ctx, r.ID, "poll", wait.Delay)
	}
	return errors.Join(unpolled, s.Queue.Watch(ctx, r.ID, r.Started()))
}

// Shard runs one shard unless it has its marker, and then sets the next of its lane going. An error asks
// the queue to call again; what is wrong with the input goes in the marker.
func (s *Service) Shard(ctx context.Context, task queue.ShardTask) (err error) {
	ctx, end := trace(ctx, "shard", task.Run, attribute.Int("round", task.Round), attribute.Int("shard", task.Shard))
	defer end(&err)
	leave, err := s.busy.Enter(ctx, ledger.Key(task))
	if err != nil {
		return err
	}
	defer leave()
	r, err := s.openToWork(ctx, task.Run)
	if r == nil || err != nil {
		return err
	}
	return shards{r}.serve(ctx, task)
}

// Abandon tries to cancel a run whose caller has gone, and gives its report if it could.
func (s *Service) Abandon(ctx context.Context, id string) Report {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	report, _ := s.Cancel(ctx, id)
	return report
}

// Cancel asks a run to stop. One whose commit has been decided goes on to its end.
func (s *Service) Cancel(ctx context.Context, id string) (Report, error) {
	r, err := s.Open(ctx, id)
	if err != nil {
		return Report{}, err
	}
	if err := r.stop(ctx, step.Stop{Cancelled: true, Reason: "the run was cancelled"}); err != nil {
		return Report{}, err
	}
	return r.Report()
}
