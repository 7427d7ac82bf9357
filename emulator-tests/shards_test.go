package emulatortests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

func TestADroppedFileLandsOnceAndIsCleanedUp(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, shard_size: 4KiB, trigger: {files: "gs://b/in/{shop}/*.csv"}, `+
			`to: {table: "t_{shop}", mode: merge, keys: id}}`,
	)
	w.put("gs://b/elsewhere/a.csv", numbered(0, 5))
	object := w.put("gs://b/in/north/a.csv", numbered(0, 2000))
	w.drain()
	for _, id := range []string{"one", "two"} {
		event := fmt.Sprintf(`{"bucket": "drop", "name": "in/north/a.csv", "generation": "%d"}`, object.Generation)
		answer := w.post("/write-event", event, "ce-specversion", "1.0", "ce-id", id, "ce-source", "//storage",
			"ce-type", "google.cloud.storage.object.v1.finalized", "Content-Type", "application/json")
		w.same("a repeated event", answer.status, 200)
	}
	w.drain()
	w.same("statuses", w.statuses(), []string{"succeeded"})
	w.same("several shards", w.reports()[0].Shards > 5, true)
	w.holds("SELECT COUNT(*), SUM(id) FROM t_north", "2000|1999000")
	w.same("staged objects", w.objects("gs://local-sluice/sluice-d/work/"), []string{})
	w.holds("SELECT table_name FROM sluice_staging.INFORMATION_SCHEMA.TABLES")
}

func TestRowsThatSpanShardsAreReadOnceWithTheirLines(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, shard_size: 1KiB, errors: {policy: reject}, columns: {add: {line: {meta: line}}}, `+
			`to: {table: t, schema: {id: INT64}}}`,
	)
	decoy := strings.Repeat("7,decoy\n", 400)
	report := w.ok(w.load("p", "a.csv", "id,v\n1,a\n2,\""+decoy+"\"\nbad,b\n3,\""+decoy+"\"\n4,c\n"))
	w.holds("SELECT id, line, LENGTH(v) FROM t", "1|2|1", "2|3|3200", "3|405|3200", "4|806|1")
	w.mentions(w.get(report.Rejects), `"line":404`, `"raw":"bad,b"`, `"column":"id"`)
	w.same("counts", report.Rows, run.Counts{Read: 5, Rejected: 1, Inserted: 4})
}

func TestBadInputNamesItsPlaceAndWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		stop: {kind: write, shard_size: 4KiB, pre_sql: DELETE t WHERE TRUE, to: {table: t}}
		few: {kind: write, errors: {policy: reject, limit: 1%}, to: {table: t}}
		drop: {kind: write, shard_size: 4KiB, errors: {policy: discard}, to: {table: t}}`)
	w.sql("CREATE TABLE t AS SELECT -1 AS id, 'kept' AS v")
	w.failed(w.load("stop", "a.csv", numbered(0, 3000)+"many,x\n"), "a.csv", "line 3002", "column id", "many")
	report := w.failed(w.load("few", "a.csv", numbered(0, 50)+"many,x\n"), "1 of 51", "errors.limit", "line 52")
	w.mentions(w.get(report.Rejects), "many")
	w.failed(w.load("drop", "a.csv", numbered(0, 3000)+"1,\"never closed\n"), "a.csv", "line 3002")
	w.holds("SELECT * FROM t", "-1|kept")
}

func TestAnInputWhoseOnlyRowUpsetsTheGuessIsNotEmpty(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t}}`)
	w.sql("CREATE TABLE t (n NUMERIC(5, 2))")
	w.failed(w.send("p", "n\n1.005\n"), "column n", "1.005")
}

func TestAFileIsAppendedOnceUntilItsTableIsDropped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t}}`)
	body := w.upload("p", "a.csv", numbered(0, 2))
	w.start("p", body)
	w.start("p", body)
	w.drain()
	w.same("statuses", w.statuses(), []string{"succeeded", "skipped"})
	w.same(
		"rows of a run with a new file",
		w.ok(w.load("p", "a.csv", numbered(0, 2), "b.csv", numbered(2, 1))).Rows.Inserted,
		1,
	)
	w.mentions(w.reports()[1].Notes[0], "a.csv", w.reports()[0].Run)
	w.failed(w.load("p", "a.csv", numbered(3, 1)), "a.csv", "to.resent")
	w.same("rows when forced", w.ok(w.load("p&force=true", "b.csv", numbered(2, 1))).Rows.Inserted, 1)
	w.holds("SELECT id FROM t", "0", "1", "2", "2")
	w.sql("DROP TABLE t")
	w.same("rows into a new table", w.ok(w.load("p", "b.csv", numbered(2, 1))).Rows.Inserted, 1)
}

func TestABadFileOfABatchFailsAlone(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, trigger: {files: "gs://b/in/*", batch: {window: 1h}}, `+
			`archive: {succeeded: gs://b/done/, failed: gs://b/failed/}, to: {table: t}}`,
	)
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	for name, content := range map[string]string{
		"1.csv": numbered(0, 2), "2.jsonl": `{"id": 2}`, "value.csv": numbered(10, 2) + "x,y\n",
		"column.csv": "id,extra\n20,z\n", "cut.csv": "id,v\n30,\"open", "corrupt.parquet": "PAR1 and no more",
	} {
		w.put("gs://b/in/"+name, content)
	}
	w.drain()
	w.holds("SELECT id FROM t", "0", "1", "2")
	w.same("statuses", w.statuses(), []string{"succeeded", "failed", "failed", "failed", "failed"})
	w.same("the bucket", w.objects("gs://b/"), []string{"done/in/1.csv", "done/in/2.jsonl", "failed/in/column.csv",
		"failed/in/corrupt.parquet", "failed/in/cut.csv", "failed/in/value.csv"})
}

func TestAMarkerMakesOneRunOfADelivery(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, trigger: {files: "gs://b/{day}/*", marker: "gs://b/{day}/_DONE"}, `+
			`columns: {add: {day: {param: day}}}, to: {table: t}}`,
	)
	w.put("gs://b/mon/a.csv", numbered(0, 1))
	w.put("gs://b/mon/b.csv", numbered(1, 1))
	w.put("gs://b/monday/a.csv", numbered(2, 1))
	w.put("gs://b/mon/_DONE", "written at noon")
	w.drain()
	w.holds("SELECT id, day FROM t", "0|mon", "1|mon")
}
