package emulatortests

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/operate"
)

// tidyAfter lets time pass, and then as many sweeps as it takes to do all that is due.
func (w *world) tidyAfter(span time.Duration) {
	w.Helper()
	w.must(w.user.Tidy(w.ctx))
	w.pass(span)
	for range 2 {
		w.must(w.user.Tidy(w.ctx))
		w.pass(ledger.Grace + time.Minute)
	}
	w.must(w.user.Tidy(w.ctx))
}

func TestHistoryExpiresButNothingLandsTwiceOrIsBlocked(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, errors: reject, post_sql: INSERT log VALUES (1), `+
		`to: {table: t, mode: merge, keys: id}}`)
	w.sql("CREATE TABLE log (n INT64); CREATE TABLE t (id INT64, v STRING)")
	call := func() reply {
		return w.post("/write?pipeline=p&wait=1m", `{"rows": [{"id": 9}]}`, "Idempotency-Key", "k")
	}
	w.burst(numbered(0, 1), numbered(1, 1)+"oops,x\n")
	w.same("the call", call().status, http.StatusOK)
	ids := w.reports()

	w.tidyAfter(time.Hour)
	w.same("records of three runs", len(w.objects(w.user.Root+"runs/")), 6)
	w.same("tickets", len(w.objects(w.user.Root+"turns/")), 1)
	detail, err := w.user.Detail(w.ctx, ids[1].Run)
	w.must(err)
	w.same("a packed run", []int{len(detail.Rejected), len(detail.SentJobs)}, []int{1, len(ids[1].Jobs)})

	w.tidyAfter(90 * 24 * time.Hour)
	for _, folder := range []string{"runs/", "rejects/", "ended/", "plans/"} {
		w.same(folder, w.objects(w.user.Root+folder), []string{})
	}
	w.same("runs", w.statuses(), []string{})
	w.mentions(call().body, "succeeded", "keep_runs")
	missed, err := w.user.Backfill(w.ctx, "p")
	w.must(err)
	w.same("missed", missed, []string{})
	w.put("gs://b/in/new.csv", numbered(2, 1))
	w.drain()
	w.holds("SELECT COUNT(*) FROM log", "4")
}

func TestAFilterFindsItsRunsBehindAnyNumberOfOthers(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
	w.ok(w.send("p", "id\n1\n"))
	failed := w.failed(w.send("p", "id\nx\n"))
	for n := range 1500 {
		report := run.Report{Run: fmt.Sprintf("%024x", n), Pipeline: "q", Status: run.Succeeded}
		report.StartedAt = w.clock.Now()
		w.must(w.user.Service.History.Add(w.ctx, history.Ended{Digest: report.Digest()}))
	}
	for _, filter := range []operate.Filter{{Status: run.Failed}, {Pipeline: "p", Since: failed.StartedAt}} {
		reports, page, err := w.user.List(w.ctx, filter)
		w.must(err)
		w.same("found", []any{len(reports), reports[0].Run, page}, []any{1, failed.Run, ""})
	}
}
