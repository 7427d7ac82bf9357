package run

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/queue"
)

// shards runs a round's shards as tasks, in lanes. Each enqueues the next of its lane, and the last to end
// wakes the finalizer.
type shards struct{ *Run }

func markerFolder(id string, round int) string {
	return fmt.Sprintf("%sshards/%d/", ledger.RunFolder(id), round)
}

// ReadMarker gives a shard's marker of a round, and reports whether it has one.
func ReadMarker(ctx context.Context, r *Run, round, shard int) (marker pipe.Marker, found bool, err error) {
	var inline *pipe.Marker
	if r.Ended() {
		_, err = r.Journal.Read(shardsStep(round), &inline)
	} else {
		_, err = r.Journal.ReadWhole(ctx, shardsStep(round), &inline)
	}
	if err != nil {
		return marker, false, err
	}
	if inline != nil {
		return *inline, true, nil
	}
	found, err = r.service.Ledger.Get(ctx, markerFolder(r.ID, round)+strconv.Itoa(shard), &marker)
	return marker, found, err
}

// CountEnded gives how many of a round's shards have ended, out of how many.
func CountEnded(ctx context.Context, r *Run, round pipe.Round) (ended, total int, err error) {
	if len(round.Shards) == 0 || r.Journal.Has(shardsStep(round.Number)) {
		return len(round.Latest), len(round.Latest), nil
	}
	markers, err := r.service.Ledger.List(ctx, markerFolder(r.ID, round.Number), "", 0)
	return len(markers), len(round.Shards), err
}

func (s shards) lanes() int { return pipe.Of(s.Order.Filled).Lanes }

func (s shards) assignmentName(shard int) string {
	return fmt.Sprintf("work/%s/assignment-%d", s.ID, shard)
}

// isWorthAssigning reports whether reading the whole plan would cost each shard more than storing its share does.
func isWorthAssigning(work pipe.Work) bool {
	const manyParts = 500
	return work.ShardCount() > 1 && work.Shards[work.ShardCount()] > manyParts
}

// assign stores each shard's share of a large plan, so that none need read the whole.
func (s shards) assign(ctx context.Context, work pipe.Work) error {
	if !isWorthAssigning(work) {
		return nil
	}
	if err := s.Journal.Flush(ctx); err != nil {
		return err
	}
	return blob.Each(ctx, work.Shards[1:], func(ctx context.Context, shard, _ int) error {
		_, err := s.service.Ledger.Put(ctx, s.assignmentName(shard), work.Assignment(shard))
		return err
	})
}

func (s shards) assignment(ctx context.Context, shard int) (task pipe.Assignment, err error) {
	var work pipe.Work
	if _, err := s.Journal.Read(PlanStep, &work); err != nil {
		return task, err
	}
	if isWorthAssigning(work) {
		if found, err := s.service.Ledger.Get(ctx, s.assignmentName(shard), &task); found || err != nil {
			return task, err
		}
	}
	var whole pipe.Work
	if _, err := s.Journal.ReadWhole(ctx, PlanStep, &whole); err != nil {
		return task, err
	}
	return whole.Assignment(shard), nil
}

// tendLanes starts the first shard of each lane, and as the watchdog revives the lanes that have stalled.
func (s shards) tendLanes(ctx context.Context, round pipe.Round, watching bool) error {
	if err := s.Journal.Flush(ctx); err != nil {
		return err
	}
	markers, err := s.service.Ledger.List(ctx, markerFolder(s.ID, round.Number), "", 0)
	if err != nil || len(markers) == len(round.Shards) {
		return err
	}
	hasEnded := map[string]bool{}
	for _, record := range markers {
		hasEnded[record.Name] = true
	}
	var tasks []queue.ShardTask
	for lane := range min(s.lanes(), len(round.Shards)) {
		place := lane
		for place < len(round.Shards) && hasEnded[strconv.Itoa(round.Shards[place])] {
			place += s.lanes()
		}
		if place >= len(round.Shards) || (place > lane && !watching) {
			continue
		}
		tasks = append(tasks, queue.ShardTask{Run: s.ID, Round: round.Number, Shard: round.Shards[place]})
	}
	err = blob.Each(ctx, tasks, func(ctx context.Context, _ int, task queue.ShardTask) error {
		return s.service.Queue.Shard(ctx, task, watching)
	})
	return cmp.Or(err, error(&step.Wait{For: "shards"}))
}

// serve answers a shard's task.
func (s shards) serve(ctx context.Context, task queue.ShardTask) error {
	if s.Ended() || s.Journal.Has(step.StopSignal) || s.Journal.Has(shardsStep(task.Round)) {
		return nil
	}
	var round pipe.Round
	_, err := s.Journal.ReadWhole(ctx, roundStep(task.Round), &round)
	place := slices.Index(round.Shards, task.Shard)
	if err != nil || place < 0 {
		return err
	}
	if err := s.ensureMarker(ctx, round, task.Shard); err != nil {
		return err
	}
	next := place + s.lanes()
	if next >= len(round.Shards) {
		return s.wakeIfLast(ctx, round)
	}
	task.Shard = round.Shards[next]
	return s.service.Queue.Shard(ctx, task, false)
}

// wakeIfLast spares the finalizer a replay for each lane. Whoever stores the last marker sees them all.
func (s shards) wakeIfLast(ctx context.Context, round pipe.Round) error {
	markers, err := s.service.Ledger.List(ctx, markerFolder(s.ID, round.Number), "", 0)
	if err != nil || len(markers) < len(round.Shards) {
		return err
	}
	return s.service.Queue.Wake(ctx, s.ID, shardsStep(round.Number), 0)
}

func (s shards) ensureMarker(ctx context.Context, round pipe.Round, shard int) error {
	name := markerFolder(s.ID, round.Number) + strconv.Itoa(shard)
	if found, err := s.service.Ledger.Get(ctx, name, &struct{}{}); found || err != nil {
		return err
	}
	task, err := s.assignment(ctx, shard)
	if err != nil {
		return err
	}
	if _, err := s.Build(ctx); err != nil {
		return err
	}
	own, err := s.readInTime(ctx, task, round)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "shard ended", "run", s.ID, "round", round.Number, "shard", shard, "rows", own.Staged.Rows)
	standing, err := ledger.Settle(ctx, s.service.Ledger, name, own)
	if err != nil || standing.Attempt == own.Attempt {
		return err
	}
	// The run may be cleaned up already, so the loser clears its own things away.
	return s.service.Store.Delete(ctx, own.Objects()...)
}

func (s shards) read(ctx context.Context, task pipe.Assignment, round pipe.Round) (pipe.Marker, error) {
	if err := s.service.Readers.Acquire(ctx, 1); err != nil {
		return pipe.Marker{}, err
	}
	defer s.service.Readers.Release(1)
	return s.parts.Pipe.RunShard(ctx, task, round, s.service.Now)
}

// readInTime keeps to a task's budget. A shard that overruns may have met a stalled connection, and is tried again.
// One that does so twice would do so for ever, and stops its run.
func (s shards) readInTime(ctx context.Context, task pipe.Assignment, round pipe.Round) (pipe.Marker, error) {
	timed, cancel := context.WithTimeout(ctx, s.service.TaskBudget)
	defer cancel()
	marker, err := s.read(timed, task, round)
	if err == nil || timed.Err() == nil || ctx.Err() != nil {
		return marker, err
	}
	overrun := fmt.Errorf("%s: a shard cannot finish in the %s that a task has: "+
		"lower shard_size, or split a file that is compressed", task.Name(), s.service.TaskBudget)
	name := fmt.Sprintf("%soverran/%d-%d", ledger.RunFolder(s.ID), round.Number, task.Shard)
	isFirst, err := s.service.Ledger.Put(ctx, name, true)
	if err == nil && !isFirst {
		err = s.stop(ctx, step.Stop{Reason: overrun.Error()})
	}
	return pipe.Marker{}, cmp.Or(err, overrun)
}
