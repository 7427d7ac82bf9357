// Package queue is the calls that a run makes to itself through Cloud Tasks. Each task's ID says why it is there,
// so that twins add it once.
package queue

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/gcp/tasks"
)

// ShardTask is the body of a call to the function shard.
type ShardTask struct {
	Run   string `json:"run"`
	Round int    `json:"round"`
	Shard int    `json:"shard"`
}

// FinalizeTask is the body of a call to the function finalize. It names a run, or an inbox to flush.
type FinalizeTask struct {
	Run string `json:"run,omitempty"`
	// Watch marks the watchdog, which also looks for work that the queue has lost.
	Watch bool   `json:"watch,omitempty"`
	Inbox string `json:"inbox,omitempty"`
}

// Queue adds tasks.
type Queue struct {
	Tasks                 *tasks.Queue
	ShardURL, FinalizeURL string
	Now                   func() time.Time
}

// add reports false if a task with this ID has been added before.
func (q Queue) add(ctx context.Context, id, url string, body any, at time.Time) (bool, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return false, err
	}
	return q.Tasks.Add(ctx, tasks.Task{ID: id, URL: url, Body: encoded, At: at})
}

// Finalize calls the finalizer at a time, or now if that is zero, once for each cause.
func (q Queue) Finalize(ctx context.Context, task FinalizeTask, at time.Time, cause ...any) error {
	_, err := q.add(ctx, ledger.Key(cause...), q.FinalizeURL, task, at)
	return err
}

// Flush calls the finalizer for an inbox at a time, or now if that is zero, once for each cause.
func (q Queue) Flush(ctx context.Context, inbox string, at time.Time, cause string) error {
	return q.Finalize(ctx, FinalizeTask{Inbox: inbox}, at, inbox, cause, at.UnixNano())
}

// Wake calls a run's finalizer, once for each cause. A task's ID stays taken for a day, so a delayed
// call is named for a slot of time that has not come yet, where the calls of twins fall together.
func (q Queue) Wake(ctx context.Context, run, cause string, delay time.Duration) error {
	var at time.Time
	if delay > 0 {
		powerOfTwo := time.Duration(1) << int(math.Log2(float64(delay)))
		slot := max(powerOfTwo/4, time.Millisecond)
		at = q.Now().Add(delay + slot).Truncate(slot)
	}
	return q.Finalize(ctx, FinalizeTask{Run: run}, at, run, cause, at.UnixNano())
}

// watchTimes gives the age of a run at the watchdog's last look, and at the next. Looks grow further apart, up to a
// few minutes.
func watchTimes(age time.Duration) (last, next time.Duration) {
	const first, longest = 2 * time.Second, 5 * time.Minute
	for next = first; next <= age && next < 2*longest; next += next / 2 {
		last = next
	}
	if next <= age {
		last = next + (age - next).Truncate(longest)
		next = last + longest
	}
	return last, next
}

// Watch arranges the watchdog's next look. Cloud Tasks drops a task without a word, so no run relies on one alone.
func (q Queue) Watch(ctx context.Context, run string, started time.Time) error {
	_, next := watchTimes(q.Now().Sub(started))
	return q.Finalize(ctx, FinalizeTask{Run: run, Watch: true}, started.Add(next), run, "watch", next)
}

// Revive has the watchdog look at a run now, but for one cause no more often than it would at a run begun at since.
func (q Queue) Revive(ctx context.Context, run, cause string, since time.Time) error {
	last, _ := watchTimes(q.Now().Sub(since))
	if last == 0 {
		return nil
	}
	return q.Finalize(ctx, FinalizeTask{Run: run, Watch: true}, time.Time{}, run, cause, last)
}

// Shard adds a shard's task. With revive, it adds it under a new ID if the queue no longer holds it.
func (q Queue) Shard(ctx context.Context, task ShardTask, revive bool) error {
	for revival := 0; ; revival++ {
		id := ledger.Key(task, revival)
		added, err := q.add(ctx, id, q.ShardURL, task, time.Time{})
		if added || err != nil || !revive {
			return err
		}
		if held, err := q.Tasks.Holds(ctx, id); held || err != nil {
			return err
		}
	}
}
