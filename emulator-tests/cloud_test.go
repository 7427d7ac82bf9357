package emulatortests

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/run/queue"
)

func TestAQueueThatRefusesLosesNoPipelinesRun(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		a: {kind: write, trigger: {files: "gs://b/in/*"}, to: {table: a}}
		b: {kind: write, trigger: {files: "gs://b/in/*"}, to: {table: b}}`)
	w.wire.deny("CreateTask")
	w.put("gs://b/in/one.csv", "n\n1\n")
	w.pass(3 * time.Minute)
	w.wire.deny("")
	w.drain()
	w.holds("SELECT n FROM a UNION ALL SELECT n FROM b", "1", "1")
}

func TestARunWithNoCallerWaitsForANewGrant(t *testing.T) {
	t.Parallel()
	for _, denied := range []string{"/drop/in/one.csv", "/tables/t", "POST /bigquery/v2/projects/local/jobs"} {
		w := newLocalWorld(t, `p: {kind: write, trigger: {files: "gs://b/in/*"}, to: {table: t}}`)
		w.wire.deny(denied)
		w.put("gs://b/in/one.csv", "n,v\n1,"+strings.Repeat("x", blob.Small)) // An instance would hold less.
		w.pass(7 * time.Minute)
		w.same(denied, w.statuses(), []string{"running"})
		w.wire.deny("")
		w.drain()
		w.holds("SELECT n FROM t", "1")

		w.wire.deny(denied)
		began := w.clock.Now()
		w.failed(w.attempt("p&force=true", `{"files": ["gs://b/in/one.csv"]}`)) // a caller is told at once
		w.same("at once", w.clock.Now().Sub(began) < time.Minute, true)
		w.put("gs://b/in/one.csv.2", "n\n2\n")
		w.drain()
		w.failed(w.reports()[2]) // after ten minutes
	}
}

func TestAForcedScheduleDoesNotUseUpTheNextOne(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: read, from: {query: SELECT 1}, post_sql: INSERT fired VALUES (@run_time)}`)
	w.sql("CREATE TABLE fired (moment TIMESTAMP)")
	next := w.clock.Now().Add(time.Hour).Truncate(time.Hour)
	fire := func() {
		answer := w.post("/read?pipeline=p", "", "X-CloudScheduler-ScheduleTime", next.Format(time.RFC3339))
		w.same("Cloud Scheduler is sent no rows", answer.status, http.StatusAccepted)
		w.drain()
	}
	fire()
	w.clock.AdvanceTo(next)
	fire()
	fire()
	w.holds(fmt.Sprintf("SELECT moment = TIMESTAMP_SECONDS(%d) FROM fired", next.Unix()), "false", "true")
}

func TestAFailedRunsBodyOutlivesTheUploads(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
	w.sql("CREATE TABLE t (n INT64)")
	kept := strings.Replace(w.user.Uploads("p"), "uploads/p/", "kept/", 1)
	report := w.failed(w.send("p", "n,v\n1,a\n"), "no column v")
	for _, mend := range []string{"SELECT 1", "ALTER TABLE t ADD COLUMN v STRING"} {
		w.same("bodies", []int{len(w.objects(w.user.Uploads("p"))), len(w.objects(kept))}, []int{0, 1})
		w.sql(mend)
		_, err := w.user.Retry(w.ctx, report.Run, false)
		w.must(err)
		w.drain()
	}
	w.holds("SELECT n, v FROM t", "1|a")
	w.same("once it has landed", len(w.objects(kept)), 0)
}

func TestAShardThatOverrunsTwiceEndsItsRun(t *testing.T) {
	t.Parallel()
	const budget = 3 * time.Second
	w := setup{local: true, budget: budget}.world(t, `p: {kind: write, shard_size: 1KiB, to: {table: t}}`)
	var stalls atomic.Int32
	w.wire.each("/1-00001-", func() {
		if stalls.Add(-1) >= 0 {
			time.Sleep(budget)
		}
	})
	stalls.Store(1)
	w.same("after one stall", w.ok(w.load("p", "a.csv", numbered(0, 100))).Rows.Inserted, 100)
	stalls.Store(2)
	w.failed(w.load("p", "b.csv", numbered(0, 100)), "b.csv", "shard_size")
}

func TestAPingSaysHowFarItCame(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "")
	w.must(w.user.Ping(w.ctx))
	w.wire.deny("CreateTask")
	w.mentions(fmt.Sprint(w.user.Ping(w.ctx)), "in finalize", "Denied")
	w.must(w.emulator.Route(""))
	ctx, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	w.mentions(fmt.Sprint(w.user.Ping(ctx)), "no task reached finalize")
}

// It takes over the log, so it runs alone.
func TestTheSweepNamesTheRunThatHasStalled(t *testing.T) {
	w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
	w.sql("CREATE TABLE t (n INT64)")
	w.must(w.emulator.Route(""))
	start := func() string {
		body := &order.Body{Format: "csv", Content: []byte("n\n1\n")}
		report, err := w.user.Start(w.ctx, order.Request{Pipeline: "p", Body: body})
		w.must(err)
		return report.Run
	}
	stalled, behind := start(), start()
	w.must(w.user.Finalize(w.ctx, queue.FinalizeTask{Run: behind}))
	sweep := func() string {
		var log bytes.Buffer
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
		w.must(w.user.Sweep(w.ctx))
		return log.String()
	}
	w.clock.Advance(50 * time.Minute)
	w.same("before the hour", sweep(), "")
	w.clock.Advance(11 * time.Minute)
	logged := sweep()
	w.mentions(logged, `level=ERROR msg="run stalled" run=`+stalled+" pipeline=p")
	w.same("the run that only waits", strings.Contains(logged, behind), false)
}
