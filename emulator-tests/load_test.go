package emulatortests

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run/queue"
)

var busyDay = flag.Int("files", 70, "how many files TestABusyDayLandsWithinTheQuotas drops")

// With -files 5000 it passes the table's 1,500 loads a day. With fewer, they come fast enough to pass its rate limit.
func TestABusyDayLandsWithinTheQuotas(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, trigger: {files: "gs://b/*.csv"}, to: {table: t}}`)
	const burst = 10
	for n := range *busyDay {
		if w.put(fmt.Sprintf("gs://b/%d.csv", n), numbered(n, 1)); n%burst == burst-1 {
			w.must(w.emulator.Advance(w.ctx, w.clock, 20*time.Hour*burst/5000))
		}
	}
	w.drain()
	w.same("statuses", slices.Compact(w.statuses()), []string{"succeeded"})
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", *busyDay))
}

func TestAHundredMergesAtOnceAllLand(t *testing.T) {
	t.Parallel()
	w := setup{instances: 3, local: true}.world(t, `p: {kind: write, to: {table: t, mode: merge, keys: id}}`)
	var callers sync.WaitGroup
	for n := range 100 {
		callers.Go(
			func() { w.start("p", fmt.Sprintf(`{"rows": [{"id": -1, "n": %d}, {"id": %[1]d, "n": %[1]d}]}`, n)) },
		)
	}
	callers.Wait()
	w.drain()
	w.same("statuses", slices.Compact(w.statuses()), []string{"succeeded"})
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "101|101")
}

func TestCallsGrowOnlyWithShards(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, shard_size: 1KiB, parallelism: 2, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	files := 0
	// The watchdog's calls depend on how long a run takes, so the fewest of a few runs count.
	measure := func(rows int) (calls []string, shards int) {
		for range 3 {
			files++
			w.clock.Advance(time.Minute)
			body := w.upload("p", fmt.Sprint(files, ".csv"), numbered(100000, rows))
			made := w.wire.record(func() { shards = w.ok(w.attempt("p", body)).Shards })
			if calls == nil || len(made) < len(calls) {
				calls = made
			}
		}
		return calls, shards
	}
	measure(1) // the first run has no neighbour to look at
	small, _ := measure(50)
	few, fewShards := measure(250)
	many, manyShards := measure(2500)
	for range 8 {
		measure(1)
	}
	later, _ := measure(50)
	perShard := float64(len(many)-len(few)) / float64(manyShards-fewShards)
	untilLoad := slices.Index(small, "POST /bigquery/v2/projects/local/jobs") + 1
	t.Logf(
		"%d calls for one small file, %d of them until its load, and %d after %d runs; %.1f for each further shard",
		len(small),
		untilLoad,
		len(later),
		files,
		perShard,
	)
	if len(later) > len(small) || len(small) > 50 || perShard > 12 {
		t.Fatalf("too many calls: %q", later)
	}
}

func TestTheFirstToStartCommitsFirst(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, shard_size: 1KiB, parallelism: 1, timeout: 1h, to: {table: t, mode: merge, keys: id}}`,
	)
	w.start("p", w.upload("p", "slow.csv", numbered(0, 2000)))
	w.start("p", w.upload("p", "quick.csv", "id,v\n7,later\n"))
	w.drain()
	w.holds("SELECT v FROM t WHERE id = 7", "later")
}

// A start that is cut off and repeated may find the run's finalizer at work, woken by the run before it.
func TestAStartThatItsFinalizerOvertakesKeepsItsPlace(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, shard_size: 1KiB, to: {table: t, mode: merge, keys: id}}`)
	w.must(w.emulator.Route(""))
	w.wire.once("turns/", func() {
		w.must(w.user.Finalize(w.ctx, queue.FinalizeTask{Run: w.reports()[0].Run}))
	})
	w.start("p", w.upload("p", "first.csv", numbered(0, 300)))
	w.start("p", w.upload("p", "second.csv", "id,v\n7,later\n"))
	w.must(w.emulator.Route(w.server.URL))
	w.drain()
	w.holds("SELECT v FROM t WHERE id = 7", "later")
}
