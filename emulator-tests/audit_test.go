package emulatortests

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const audited = `p: {` + dropped + `, errors: reject, checks: {known: {sql: id > 0, warn: true}}, to: {table: t}}`

// audit configures the pipelines with an audit in the world's own dataset.
func (w *world) audit(pipelines string) {
	w.top = "audit: {dataset: " + w.dataset + "}\n"
	w.configure(pipelines)
}

// auditABurst has a file that fails, two rejected rows, and a file that comes again.
func auditABurst(w *world, r *rand.Rand) {
	w.audit(audited)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	count := 3 + r.IntN(15)
	contents := oneRowEach(count)
	contents[0], contents[2] = contents[0]+"oops,\"<a>\"\n007x,b\n", "PAR1 and no more"
	uris := w.burst(contents...)
	w.put(uris[1], contents[1])
	w.drain()
	w.holds("SELECT status, COUNT(*) FROM files GROUP BY 1", fmt.Sprint("succeeded|", count-1), "failed|1", "skipped|1")
	w.holds("SELECT pipeline, file, line, `column`, raw FROM rejects",
		"p|"+uris[0]+`|3|id|oops,"<a>"`, "p|"+uris[0]+"|4|id|007x,b")
	w.holds("SELECT name, SUM(failed) FROM runs, UNNEST(checks) GROUP BY 1", "known|1")
	w.holds("SELECT COUNT(*), COUNT(DISTINCT run), SUM(rows_inserted), SUM(rows_rejected), COUNT(error) FROM runs",
		fmt.Sprintf("%d|%[1]d|%d|2|1", len(w.reports()), count-1))
}

func TestTheAuditHasEachRunFileAndRejectedRowOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		auditABurst(newLocalWorld(t, ""), rand.New(rand.NewPCG(seed, 0)))
	}
}

func TestAnAuditThatFailsTouchesNoLoadAndCanBeRetried(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "")
	w.audit(audited)
	w.wire.deny("/tables/runs")
	w.put("gs://b/in/a.csv", numbered(0, 1))
	w.pass(time.Minute)
	w.holds("SELECT status FROM files", "succeeded")
	w.same("runs in the list", w.statuses(), []string{"succeeded"})
	w.drain()
	w.wire.deny("")
	failed, _, err := w.user.List(w.ctx, operate.Filter{Pipeline: config.AuditRuns})
	w.must(err)
	_, err = w.user.Retry(w.ctx, w.failed(failed[0], "Denied").Run, false)
	w.must(err)
	w.drain()
	w.holds("SELECT (SELECT COUNT(*) FROM t), pipeline, rows_inserted FROM runs", "1|p|1")
}
