package emulatortests

import (
	"fmt"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

func TestAFileThatIsDueAndDoesNotComeIsOneFailedRun(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, trigger: {files: "gs://b/in/*.csv", due: "0 6 * * *", timezone: Europe/Berlin},
		    archive: {succeeded: gs://b/done/}, to: {table: t}}`)
	// sweepAt goes to five minutes after the time, on a day of June.
	sweepAt := func(day int) []run.Report {
		w.clock.AdvanceTo(time.Date(2024, 6, day, 4, 5, 0, 0, time.UTC))
		for range 2 {
			w.must(w.user.Sweep(w.ctx))
			w.pass(time.Second)
		}
		failed, _, err := w.user.List(w.ctx, operate.Filter{Status: run.Failed})
		w.must(err)
		return failed
	}
	w.same("alarms before the pipeline's first time", len(sweepAt(1)), 0)
	w.arrive("a.csv", "id\n1\n")
	w.same("alarms after a file that was archived", len(sweepAt(2)), 0)
	w.same("alarms after a day with none", len(sweepAt(3)), 1)

	w.must(w.user.Pause(w.ctx, "p"))
	w.put("gs://b/in/b.csv", "id\n2\n")
	w.same("alarms after a file that waits", len(sweepAt(4)), 1)
	alarms := sweepAt(9)
	w.same("alarms after days with no sweep", len(alarms), 2)
	w.failed(alarms[0], "gs://drop/in/*.csv", "due by 2024-06-09 06:00 CEST", "since 2024-06-08 06:00 CEST")
	_, err := w.user.Retry(w.ctx, alarms[0].Run, true)
	w.mentions(fmt.Sprint(err), "did not come")
}

func TestSummariesKnowOldFailuresAndThoseThatARetryFixed(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, to: {table: t}}
		quiet: {kind: write, to: {table: t}}
		unused: {kind: write, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64)")
	old := w.send("quiet", "id\nx\n")
	w.clock.Advance(48 * time.Hour)
	failed := w.failed(w.send("p", numbered(0, 3)), "no column v")
	for _, isMended := range []bool{false, true} {
		if isMended {
			w.sql("ALTER TABLE t ADD COLUMN v STRING")
		}
		retry, err := w.user.Retry(w.ctx, failed.Run, false)
		w.must(err)
		w.drain()
		linked := w.report(failed.Run)
		w.same("the latest try", fmt.Sprint(linked.RetriedBy, linked.RetryStatus.OK()), fmt.Sprint(retry.Run, isMended))
	}
	summaries, err := w.user.Summaries(w.ctx, operate.Filter{Since: w.clock.Now().Add(-24 * time.Hour)})
	w.must(err)
	var lines []string
	for _, s := range summaries {
		lines = append(lines, fmt.Sprintln(s.Pipeline, s.Runs, s.Failures, s.Fixed, s.Rows, s.LastStatus))
	}
	w.same("summaries", lines, []string{"p 3 2 2 3 succeeded\n", "quiet 0 0 0 0 failed\n", "unused 0 0 0 0 \n"})
	w.same("the old failure", summaries[1].LastRun, old.Run)
}
