package emulatortests

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const dropped = `kind: write, trigger: {files: "gs://b/in/*"}`

// atOnce has all that some work delivers wait in its inbox before any run starts.
func (w *world) atOnce(deliver func()) {
	w.Helper()
	w.must(w.emulator.RouteTasks(""))
	deliver()
	for range 20 { // With faults, an event may be late or need several tries.
		next, err := w.emulator.Settle(w.ctx)
		w.must(err)
		if next.IsZero() {
			break
		}
		w.clock.AdvanceTo(next)
	}
	w.must(w.emulator.RouteTasks(w.server.URL))
	w.drain()
}

// burst drops files, whose names fall as time goes on, and lets their runs end.
func (w *world) burst(contents ...string) (uris []string) {
	w.Helper()
	w.atOnce(func() {
		for i, content := range contents {
			uris = append(uris, w.put(fmt.Sprintf("gs://b/in/%d.csv", 999-i), content).URI)
		}
	})
	return uris
}

func oneRowEach(count int) (contents []string) {
	for n := range count {
		contents = append(contents, numbered(n, 1))
	}
	return contents
}

// decided gives the runs that decided a file, oldest first.
func (w *world) decided(file string) []run.Report {
	w.Helper()
	reports, _, err := w.user.List(w.ctx, operate.Filter{File: w.expand(file)})
	w.must(err)
	slices.Reverse(reports)
	return reports
}

func (w *world) commits() (count int) {
	for _, report := range w.reports() {
		if report.Committed && report.SharedWith == "" {
			count++
		}
	}
	return count
}

func TestUpToTenFilesKeepARunEach(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, to: {table: t}}`)
	w.burst(oneRowEach(10)...)
	w.same("statuses", w.statuses(), slices.Repeat([]string{"succeeded"}, 10))
	w.same("commits", w.commits(), 10)
}

func TestABurstSharesItsCommitsAndABadFileFailsAlone(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, archive: {failed: gs://b/bad/}, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	contents := oneRowEach(450)
	contents[7], contents[300], contents[301] = "id,v\noops,x\n", "id,v,more\n1,x,y\n", "PAR1 and no more"
	uris := w.burst(contents...)
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "447|447")
	w.same("set aside", w.objects("gs://b/bad/"), []string{"in/698.csv", "in/699.csv", "in/992.csv"})
	w.failed(w.decided(uris[7])[0], uris[7], "line 2", "oops")
	shared := w.ok(w.decided(uris[400])[0])
	w.same("its files", []any{len(shared.Files), slices.Contains(shared.Files, uris[7])}, []any{100, false})
	w.same("runs by name and by glob", []int{len(w.decided(uris[300])), len(w.decided("69?.csv"))}, []int{1, 3})
	w.same("commits", w.commits() <= 2, true)
	w.same("what is left waiting", w.objects(w.user.Root+"parcels/"), []string{})
}

func TestEachFileOfABurstMeetsTheTableAsThoseBeforeLeaveIt(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {`+dropped+`, to: {table: strict}}
		q: {`+dropped+`, to: {table: growing, on_mismatch: alter}}`)
	contents := oneRowEach(40)
	contents[20] = "id,v,more\n20,x,y\n"
	w.burst(contents...)
	w.same("the first file's columns", w.columns("strict"), "id INT64, v STRING")
	w.holds("SELECT COUNT(*), COUNTIF(id = 20) FROM strict", "39|0")
	w.holds("SELECT COUNT(*), COUNT(more) FROM growing", "40|1")
	w.same("commits", w.commits() <= 6, true)
}

func TestAFileThatFailsInBigQueryIsFoundAndFailsAlone(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, columns: {add: {share: {sql: "DIV(100, id - 17)"}}}, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING, share INT64)")
	uris := w.burst(oneRowEach(30)...)
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "29|29")
	w.failed(w.decided(uris[17])[0], "zero")
}

func TestFilesThatDifferInACaptureShareOnlyIfItJustFillsAColumn(t *testing.T) {
	t.Parallel()
	const settings = `kind: write, trigger: {files: "gs://b/in/{n}.csv"}, params: {n: INT64}`
	w := newLocalWorld(t, `
		p: {`+settings+`, columns: {add: {n: {param: n}}}, to: {table: plain}}
		q: {`+settings+`, columns: {add: {n: {sql: "@n"}}}, to: {table: computed}}`)
	w.burst(oneRowEach(14)...)
	for _, table := range []string{"plain", "computed"} {
		w.holds("SELECT COUNT(*), COUNTIF(n = 999 - id) FROM "+table, "14|14")
	}
	w.same("commits", w.commits(), 2+14)
}

func TestScriptsAndLookupsOfTheTableSeeEachFileOfABurst(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {`+dropped+`, post_sql: INSERT log SELECT COUNT(*) FROM t, to: {table: t}}
		q: {`+dropped+`, columns: {add: {before: {sql: (SELECT COUNT(*) FROM d.own)}}}, to: {table: own}}`)
	w.sql("CREATE TABLE log (n INT64); CREATE TABLE own (id INT64, v STRING, before INT64)")
	w.burst(oneRowEach(12)...)
	w.holds("SELECT COUNT(DISTINCT n) FROM log", "12")
	w.holds("SELECT COUNTIF(before = id) FROM own", "12")
}

func TestCallsInACrowdShareACommitAndKeepTheirAnswers(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	var ids []string
	w.atOnce(func() {
		for n := range 40 {
			body := numbered(10*n, 1+n%3)
			if n == 30 {
				body = "id,v\noops,x\n"
			}
			ids = append(ids, w.start("p", body, "Content-Type", "text/csv"))
		}
		_, err := w.user.Cancel(w.ctx, ids[25])
		w.must(err)
	})
	total := int64(0)
	for n, id := range ids {
		switch report := w.report(id); n {
		case 25:
			w.same("the cancelled one", report.Status, run.Cancelled)
		case 30:
			w.failed(report, "oops")
		default:
			w.same("rows", []any{w.ok(report).Rows.Inserted, report.SharedWith != ""}, []any{1 + n%3, n >= run.Crowd})
			total += report.Rows.Inserted
		}
	}
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", total))
	w.same("bodies left", len(w.objects(w.user.Uploads("p"))), 1) // That of the cancelled one expires.
}

func TestAFileThatWaitsCanBeSeenAndCancelled(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, to: {table: t}}`)
	w.wire.deny("/jobs")
	w.put("gs://b/in/a.csv", numbered(0, 1))
	w.pass(time.Second)
	w.put("gs://b/in/b.csv", numbered(1, 1))
	w.pass(time.Second)
	_, err := w.user.Cancel(w.ctx, w.decided("b.csv")[0].Run)
	w.must(err)
	w.pass(time.Second)
	w.same("meanwhile", w.statuses(), []string{"running", "cancelled"})
	w.wire.deny("")
	w.drain()
	w.holds("SELECT id FROM t", "0")
}

func TestALargeAppendLetsSmallOnesPass(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	w.wire.deny("/in/large.csv")
	w.put("gs://b/in/large.csv", "id,v\n"+strings.Repeat("1,"+strings.Repeat("x", 4000)+"\n", 4500))
	w.pass(time.Second)
	w.put("gs://b/in/small.csv", numbered(0, 1))
	w.pass(time.Second)
	w.same("meanwhile", w.statuses(), []string{"running", "succeeded"})
	w.wire.deny("")
	w.drain()
	w.holds("SELECT COUNT(*) FROM t", "4501")
}

func TestAFileAfterItsMarkerLandsAloneOrWithItsWholeSet(t *testing.T) {
	t.Parallel()
	const trigger = `kind: write, trigger: {files: "gs://b/{day}/*.csv", marker: "gs://b/{day}/_DONE"}`
	w := newLocalWorld(t, `
		p: {`+trigger+`, to: {table: appended}}
		q: {`+trigger+`, to: {table: replaced, action: truncate}}`)
	w.put("gs://b/mon/a.csv", numbered(0, 1))
	w.put("gs://b/mon/_DONE", "")
	w.drain()
	w.put("gs://b/mon/b.csv", numbered(1, 1))
	w.put("gs://b/tue/a.csv", numbered(2, 1))
	w.drain()
	w.holds("SELECT id FROM appended", "0", "1")
	w.holds("SELECT id FROM replaced", "0", "1")
}

func TestTheSweepFindsALostEventButNoFileOlderThanItsPipeline(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "")
	w.put("gs://b/in/old.csv", numbered(0, 1))
	w.configure(`p: {` + dropped + `, to: {table: t, mode: merge, keys: id}}`)
	sweep := func() {
		w.clock.Advance(5 * time.Minute)
		w.must(w.user.Sweep(w.ctx))
		w.drain()
	}
	sweep()
	w.put("gs://b/in/heard.csv", numbered(1, 1))
	w.emulator.SetTriggers(nil)
	w.put("gs://b/in/lost.csv", numbered(2, 1))
	sweep()
	sweep()
	w.holds("SELECT id FROM t", "1", "2")
	w.same("runs", len(w.reports()), 2)
}

func TestAPausedPipelineKeepsWhatArrives(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+dropped+`, to: {table: t}}`)
	w.must(w.user.Pause(w.ctx, "p"))
	w.put("gs://b/in/a.csv", numbered(0, 1))
	w.same("the call", w.post("/write?pipeline=p", `{"rows": [{"id": 1}]}`).status, http.StatusAccepted)
	for range 3 {
		w.pass(5 * 24 * time.Hour)
		w.must(w.user.Sweep(w.ctx))
	}
	w.same("meanwhile", w.table("t") == nil, true)
	w.must(w.user.Resume(w.ctx, "p"))
	w.drain()
	w.holds("SELECT id FROM t", "0", "1")
}

func TestAFileThatFailsACheckInABurstFailsAlone(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {`+dropped+`, checks: {lucky: id != 13}, to: {table: t}}
		q: {`+dropped+`, checks: {lucky: id != 13}, errors: {policy: reject, limit: 10%}, to: {table: limited}}`)
	contents := oneRowEach(30)
	contents[13] += "100,good\n"
	uris := w.burst(contents...)
	for _, table := range []string{"t", "limited"} {
		w.holds("SELECT COUNT(*), MAX(id) FROM "+table, "29|29")
	}
	for _, report := range w.decided(uris[13]) {
		w.failed(report, uris[13], "line 2", "lucky")
	}
}
