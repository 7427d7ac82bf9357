package emulatortests

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
)

var (
	burstSize = flag.Int("burst", 10_000, "how many files or messages a benchmark of bursts sends")
	burstTime = flag.Duration("burst-time", time.Minute, "how long it takes to send them")
)

// slowWorld has Google's latencies in real time, so that the time on the CPU counts too.
func slowWorld(b *testing.B, pipeline string) *world {
	w := setup{latency: true, realTime: true}.world(b, "p: {"+pipeline+"}")
	// A connection for each message would use up the machine's ports.
	const inFlight = 4000
	senders := w.server.Client().Transport.(*http.Transport)
	senders.MaxConnsPerHost, senders.MaxIdleConnsPerHost = inFlight, inFlight
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	return w
}

func (w *world) dropNumbered(n int) error {
	uri := w.expand(fmt.Sprintf("gs://b/in/%09d.csv", n))
	_, err := w.user.Store.Write(w.ctx, uri, blob.Absent, []byte(numbered(n, 1)))
	return err
}

// paced sends the burst evenly over its time, and gives when each was due.
func (w *world) paced(send func(n int)) []time.Time {
	began, due := time.Now(), make([]time.Time, *burstSize)
	var senders sync.WaitGroup
	for n := range due {
		due[n] = began.Add(*burstTime * time.Duration(n) / time.Duration(len(due)))
		time.Sleep(time.Until(due[n]))
		senders.Go(func() { send(n) })
	}
	senders.Wait()
	return due
}

// measureBurst sends rows 0 and up, and asks twice a second how far they can be queried without a gap.
func measureBurst(b *testing.B, w *world, send func(n int)) {
	queryable := make([]time.Time, 0, *burstSize)
	var due []time.Time
	calls := w.wire.record(func() {
		var sending sync.WaitGroup
		sending.Go(func() { due = w.paced(send) })
		for deadline := time.Now().Add(*burstTime + 90*time.Second); len(queryable) < *burstSize; {
			if b.Failed() || time.Now().After(deadline) {
				waiting := len(w.objects(w.user.Root + "parcels/"))
				b.Fatalf("%d rows have landed, and %d parcels wait; runs: %v", len(queryable), waiting, w.statuses())
			}
			time.Sleep(500 * time.Millisecond)
			for count := w.table("t").Rows; int64(len(queryable)) < count; {
				queryable = append(queryable, time.Now())
			}
		}
		sending.Wait()
		w.drain()
	})
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", *burstSize))
	var longest time.Duration
	for n := range due {
		longest = max(longest, queryable[n].Sub(due[n]))
	}
	last, each := len(due)-1, func(calls []string) float64 { return float64(len(calls)) / float64(len(due)) }
	b.ReportMetric(queryable[last].Sub(due[last]).Seconds(), "s-after-last")
	b.ReportMetric(longest.Seconds(), "s-longest-wait")
	b.ReportMetric(each(calls), "calls/each")
	b.ReportMetric(each(containing(calls, "POST /upload/")), "writes/each")
	b.ReportMetric(float64(w.commits()), "commits")
}

func BenchmarkBurstOfFiles(b *testing.B) {
	for name, to := range map[string]string{"append": "", "merge": ", mode: merge, keys: id"} {
		b.Run(name, func(b *testing.B) {
			w := slowWorld(b, dropped+", to: {table: t"+to+"}")
			measureBurst(b, w, func(n int) {
				if err := w.dropNumbered(n); err != nil {
					b.Error(err)
				}
			})
		})
	}
}

func BenchmarkBurstOfMessages(b *testing.B) {
	w := slowWorld(b, ofData+", to: {table: t}")
	measureBurst(b, w, func(n int) { w.message(n, fmt.Sprintf(`{"id": %d, "v": "value"}`, n)) })
}

// BenchmarkBackfill times one that loads all the files, and then one that finds them loaded.
func BenchmarkBackfill(b *testing.B) {
	w := slowWorld(b, dropped+", to: {table: t}")
	w.emulator.SetTriggers(nil)
	for n := range *burstSize {
		w.must(w.dropNumbered(n))
	}
	for _, unit := range []string{"s-to-load", "s-when-loaded"} {
		began := time.Now()
		_, err := w.instances[0].engine.Backfill(w.ctx, "p")
		w.must(err)
		b.ReportMetric(time.Since(began).Seconds(), unit)
		w.drain()
	}
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", *burstSize))
}

// BenchmarkOneFile counts the calls that one small file waits for, one after another, before its job is sent.
func BenchmarkOneFile(b *testing.B) {
	w := slowWorld(b, dropped+", to: {table: t}")
	for n := range 3 { // The last finds what the first two have stored, as most files do.
		var spans []span
		w.wire.watch(&spans)
		began := time.Now()
		w.put(fmt.Sprintf("gs://b/in/%d.csv", n), numbered(n, 1))
		for w.table("t").Rows <= int64(n) {
			time.Sleep(50 * time.Millisecond)
		}
		b.ReportMetric(time.Since(began).Seconds(), "s-to-query")
		w.drain()
		w.wire.watch(nil)
		chain := longestChainTo(spans, "/jobs")
		b.ReportMetric(float64(len(chain)), "serial-calls")
		b.ReportMetric(float64(len(spans)), "calls")
		if n == 2 {
			b.Log(strings.Join(chain, "\n"))
		}
	}
}

// longestChainTo gives the most calls of which each ended before the next began, and the last before some call.
func longestChainTo(spans []span, words string) (chain []string) {
	var end time.Time
	for _, s := range spans { // They are in the order in which they ended.
		switch {
		case strings.HasSuffix(s.name, words):
			return chain
		case !s.began.Before(end):
			chain, end = append(chain, s.name), s.ended
		}
	}
	return chain
}

// BenchmarkLedgerSize gives the objects that a run leaves while it is in the history, and for ever.
func BenchmarkLedgerSize(b *testing.B) {
	w := newLocalWorld(b, "p: {"+dropped+", to: {table: t}}")
	const filesADay = 5000
	for n := range *burstSize {
		w.put(fmt.Sprintf("gs://b/in/%09d.csv", n), numbered(n, 1))
		w.pass(24 * time.Hour / filesADay)
		if n%17 == 0 {
			w.must(w.user.Tidy(w.ctx))
		}
	}
	w.drain()
	for _, stage := range []struct {
		unit string
		wait time.Duration
	}{{"objects/file-in-history", time.Hour}, {"objects/file-for-ever", 90 * 24 * time.Hour}} {
		w.tidyAfter(stage.wait)
		b.ReportMetric(float64(len(w.objects(w.user.Root)))/float64(*burstSize), stage.unit)
	}
}

// BenchmarkIdleSweep counts what a deployment with one file trigger calls every five minutes while nothing happens.
func BenchmarkIdleSweep(b *testing.B) {
	w := newLocalWorld(b, "p: {"+dropped+", to: {table: t}}")
	w.burst(oneRowEach(2)...)
	for range 3 {
		w.pass(5 * time.Minute)
		calls := w.wire.record(func() { w.must(w.instances[0].engine.Sweep(w.ctx)) })
		b.ReportMetric(float64(len(calls)), "calls")
	}
}
