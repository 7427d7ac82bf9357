package emulatortests

import (
	"testing"
	"time"

	"github.com/bqsluice/sluice/emulator/latency"
)

func TestUnderTheLatencyModelRowsShowOnlyOnceTheirJobHasRun(t *testing.T) {
	t.Parallel()
	w := setup{latency: true}.world(t, `p: {kind: write, trigger: {files: "gs://b/*.csv"}, to: {table: t}}`)
	w.sql("CREATE TABLE d.t (id INT64)")
	var sent time.Time
	var rowsWhileRunning []string
	w.wire.once("POST /bigquery/v2/projects/local/jobs", func() { sent = w.clock.Now() })
	w.wire.once("GET /bigquery/v2/projects/local/jobs/", func() {
		rows := w.rows("SELECT id FROM d.t")
		// On a busy machine the job may end before the query does.
		if w.clock.Now().Sub(sent) < latency.LoadJob {
			rowsWhileRunning = rows
		}
	})
	dropped := w.clock.Now()
	w.put("gs://b/a.csv", "id\n1\n")
	w.pass(latency.EventDelivery)
	w.drain()
	w.holds("SELECT id FROM d.t", "1")
	w.same("rows while the job ran", len(rowsWhileRunning), 0)
	before, after := sent.Sub(dropped), w.clock.Now().Sub(sent)
	if before < latency.EventDelivery+latency.TaskDispatch || after < latency.JobStart+latency.LoadJob {
		t.Errorf("the job was sent %v after the drop, and the run ended %v later", before, after)
	}
	t.Logf("%v before the job, %v from it to the end", before, after)
}
