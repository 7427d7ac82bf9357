package emulatortests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/queue"
)

// storedBytes is the size of a run's records.
func (w *world) storedBytes(id string) (size int64) {
	w.Helper()
	records, err := w.user.Store.List(w.ctx, w.user.Root+"runs/"+id+"/", "", 0)
	w.must(err)
	for _, record := range records {
		if !strings.Contains(record.URI, "/shards/") {
			size += record.Size
		}
	}
	return size
}

func TestARunsRecordDoesNotGrowWithItsFiles(t *testing.T) {
	t.Parallel()
	w := setup{local: true, seed: 1, kills: 0.0005}.world(t, `
		p: {kind: export, sync: incremental, from: {folder: gs://b/lake/}, to: {table: t, partition: {column: dt}}}`)
	const files = 900
	for n := range files {
		w.put(fmt.Sprintf("gs://b/lake/dt=2024-01-0%d/%d.csv", 1+n%3, n), numbered(n, 1))
	}
	var first run.Report
	calls := w.wire.record(func() { first = w.run("p") })
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "900|900")
	if assignments := len(containing(calls, "/assignment-4")); first.Shards != 5 || assignments < 2 {
		t.Errorf("%d shards, and %d calls about the last one's assignment", first.Shards, assignments)
	}
	idle := w.attempt("p", "")
	w.same("the second run", idle.Status, run.Skipped)
	if busy, quiet := w.storedBytes(first.Run), w.storedBytes(idle.Run); busy > 30_000 || quiet > 3_000 {
		t.Errorf("the first run keeps %d bytes, and the idle one %d", busy, quiet)
	}
	w.same("plans", w.objects(w.user.Root+"plans/"), []string{})
	detail, err := w.user.Detail(w.ctx, first.Run)
	w.must(err)
	w.same("what the console has", fmt.Sprint(detail.FileCount, len(detail.Files), len(detail.Shards)), "900 100 5")
}

func TestALargeRunThatFailedKeepsItsFilesForARetry(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, from: {folder: gs://b/in/}, archive: {failed: gs://b/bad/}, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64)")
	for n := range 30 {
		w.put(fmt.Sprintf("gs://b/in/%d.csv", n), numbered(n, 1))
	}
	failed := w.failed(w.attempt("p", ""), "no column v")
	w.same("files left", len(w.objects("gs://b/in/")), 0)
	w.sql("ALTER TABLE t ADD COLUMN v STRING")
	w.same("rows", w.ok(w.retry(failed.Run, false)).Rows.Inserted, 30)
}

func TestALargeBatchSendsItsBadFileAlone(t *testing.T) {
	t.Parallel()
	w := setup{local: true, seed: 2, faults: 0.02, kills: 0.005}.world(t, `
		p: {kind: write, trigger: {files: "gs://b/in/*", batch: {window: 1h}}, to: {table: t},
			archive: {succeeded: gs://b/good/, failed: gs://b/bad/}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	for n := range 40 {
		w.put(fmt.Sprintf("gs://b/in/%02d.csv", n), numbered(n, 1))
	}
	w.put("gs://b/in/39x.csv", "id,v\nnot a number,x\n")
	w.drain()
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "40|40")
	w.same("archived", len(w.objects("gs://b/good/")), 40)
	w.same("set aside", w.objects("gs://b/bad/in/")[0], "39x.csv")
}

func TestAnOrderFromANewerBuildIsLeftToIt(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"a new setting": {`"mode":"merge"`, `"mode":"merge","mask":["v"]`},
		"a new choice":  {`"mode":"merge"`, `"mode":"merge_gently"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLocalWorld(t, `p: {kind: write, to: {table: t, mode: merge, keys: id}}`)
			earlier := w.ok(w.send("p", numbered(0, 1)))
			const id = "0123456789abcdef01234567"
			stored := w.get(w.user.Root + "runs/" + earlier.Run + "/journal/0")
			w.put(w.user.Root+"runs/"+id+"/journal/0", strings.Replace(stored, edit[0], edit[1], 1))
			w.must(w.user.Queue.Wake(w.ctx, id, "start", 0))
			w.pass(time.Minute)
			w.same("its journal", w.objects(w.user.Root+"runs/"+id+"/"), []string{"journal/0"})
			w.same("its status", w.report(id).Status, run.Running)
			err := w.user.Finalize(w.ctx, queue.FinalizeTask{Run: id})
			if err == nil || failure.Final(err) || !strings.Contains(err.Error(), "needs one like") {
				t.Errorf("the finalizer gave %v", err)
			}
		})
	}
}
