package emulatortests

import (
	"archive/zip"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
)

var storeSample = flag.String("store-sample", "", "write a sample of today's local state to testdata/state-NAME.zip")

const storedPipelines = `
	append: {kind: write, trigger: {files: "gs://b/append/*"}, to: {table: t}}
	batched: {kind: write, trigger: {files: "gs://b/batched/*", batch: {window: 1m}}, to: {table: t}}
	changes: {kind: write, timeout: 3d, shard_size: 32, columns: {drop: op},
	  to: {table: c, mode: merge, keys: id, order_by: ver, delete_when: "op = 'D'"}}
	new: {kind: read, from: {table: t, cursor: id}, to: {table: copy}}
	lake: {kind: export, sync: incremental, from: {folder: gs://b/lake/}, to: {table: l, partition: {column: dt}}}
	cached: {kind: lookup, lookup: {table: t, match: {id: id}, return: [v], cache: persistent, max_age: 1000h}}`

// leaveState does one of everything that is stored, and stops with a run half done and a file in an inbox.
func leaveState(w *world) {
	w.put("gs://b/append/a.csv", numbered(0, 2))
	w.put("gs://b/batched/a.csv", numbered(2, 1))
	w.put("gs://b/lake/dt=2024-01-01/a.csv", numbered(0, 1))
	w.drain()
	w.ok(w.send("changes", "id,ver,op\n1,5,D\n"))
	w.run("new")
	w.run("lake")
	w.lookUp("cached", `{"id": 1}`)
	w.put("gs://b/batched/b.csv", numbered(3, 1))
	halted := make(chan struct{})
	w.wire.once("shards/1/2", func() {
		w.must(w.emulator.Route(""))
		close(halted)
	})
	w.start("changes", "id,ver,op\n1,4,U\n"+strings.Repeat("2,1,U\n", 20), "Content-Type", "text/csv")
	<-halted
}

// TestStoredStateOpensWhole goes on from the state that each release left: ledger, caches, queue and tables.
// A sample is never changed. A release that changes a stored format adds one with -store-sample.
func TestStoredStateOpensWhole(t *testing.T) {
	if *storeSample != "" {
		dir := t.TempDir()
		t.Run("store", func(t *testing.T) { leaveState(setup{local: true, dir: dir}.world(t, storedPipelines)) })
		zipFolder(t, dir, "testdata/state-"+*storeSample+".zip")
	}
	samples, err := filepath.Glob("testdata/state-*.zip")
	if err != nil || len(samples) == 0 {
		t.Fatal("there is no sample", err)
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			w := setup{local: true, dir: unzipFolder(t, sample), days: 1}.world(t, storedPipelines)
			w.drain()
			w.same("statuses", w.statuses(), slices.Repeat([]string{"succeeded"}, 7))
			w.holds("SELECT id, ver FROM c", "2|1")
			w.holds("SELECT id FROM t", "0", "1", "2", "3")
			w.same("the cursor", w.run("new").Rows.Inserted, 1)
			w.same("the export's state", w.run("lake").Status, run.Skipped)
			w.same("a loaded file", w.attempt("append", `{"files": ["gs://b/append/a.csv"]}`).Status, run.Skipped)
			w.failed(w.send("append", "id\n007\n"), "007")
			w.sql("UPDATE t SET v = 'changed' WHERE TRUE")
			w.same("the persistent cache", w.lookUp("cached", `{"id": 1}`)[0]["v"], "value-1")
			for _, report := range w.reports() {
				_, err := w.user.Detail(w.ctx, report.Run)
				w.must(err)
			}
			w.same("a run by its file", len(w.decided("batched/a.csv")), 1)
			w.tidyAfter(100 * 24 * time.Hour)
			for _, pipeline := range []string{"append", "batched"} {
				missed, err := w.user.Backfill(w.ctx, pipeline)
				w.must(err)
				w.same("missed once the history has expired", missed, []string{})
			}
			w.configure(strings.Replace(storedPipelines, "append: {", "renamed: {", 1))
			_, err := w.user.Backfill(w.ctx, "renamed")
			w.must(err)
			w.holds("SELECT id FROM t", "0", "1", "2", "3")
		})
	}
}

func TestARecordOfAnUnknownVersionIsNeverTakenForAbsent(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: read, from: {query: "SELECT 1 AS n", cursor: n}, to: {table: t}}`)
	w.run("p")
	const cursors = "gs://local-sluice/sluice-d/cursors/"
	name := cursors + w.objects(cursors)[0]
	record := w.get(name)
	w.put(name, strings.Replace(record, `"version":`, `"version":99`, 1))
	id := w.start("p", "")
	w.must(w.emulator.Advance(w.ctx, w.clock, 60e9))
	w.same("meanwhile", w.report(id).Status, run.Running)
	w.put(name, record)
	w.drain()
	w.same("rows read again", w.ok(w.report(id)).Rows.Read, 0)
}

func zipFolder(t *testing.T, dir, path string) {
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(file)
	for _, err := range []error{archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func unzipFolder(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}
