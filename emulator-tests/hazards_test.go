package emulatortests

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
)

// hazards each tempt a run to break one promise. They are tested on their own, and in the simulation.
var hazards = []struct {
	name string
	meet func(*world)
}{
	{"a script fails after it took effect", func(w *world) {
		w.configure(
			`p: {kind: write, retry: {on: [invalidQuery]}, post_sql: "INSERT log VALUES (1); SELECT 1 / 0", ` +
				`to: {table: t}}`,
		)
		w.sql("CREATE TABLE log (n INT64)")
		w.same("committed", w.failed(w.send("p", numbered(0, 1)), "post_sql", "SELECT 1 / 0").Committed, true)
		w.holds("SELECT n FROM log", "1")
	}},
	{"a file is replaced while it is read", func(w *world) {
		w.configure(
			`p: {kind: write, shard_size: 512KiB, parallelism: 1, trigger: {files: "gs://b/in/*"}, ` +
				`archive: {succeeded: gs://b/done/, failed: gs://b/failed/}, to: {table: t}}`,
		)
		w.wire.once("shards/1/1", func() { w.put("gs://b/in/a.csv", numbered(200, 50)) })
		w.put("gs://b/in/a.csv", "id,v\n"+strings.Repeat("100,"+strings.Repeat("x", 1000)+"\n", 1500))
		w.drain()
		w.same("statuses", w.statuses(), []string{"failed", "succeeded"})
		w.holds("SELECT MIN(id), COUNT(*) FROM t", "200|50")
		w.same("the bucket", w.objects("gs://b/"), []string{"done/in/a.csv"})
	}},
	{"a file is replaced while it is archived", func(w *world) {
		w.configure(`p: {kind: write, from: {folder: gs://b/in/}, archive: {succeeded: gs://b/done/}, to: {table: t}}`)
		w.wire.once("DELETE /storage/v1/b/drop/o/in/", func() { w.put("gs://b/in/a.csv", "the next delivery") })
		w.put("gs://b/in/a.csv", numbered(0, 1))
		w.run("p")
		w.same(
			"both files",
			[]string{w.get("gs://b/done/in/a.csv"), w.get("gs://b/in/a.csv")},
			[]string{numbered(0, 1), "the next delivery"},
		)
	}},
	{"the last row changes every type", func(w *world) {
		w.configure(`p: {kind: write, shard_size: 512KiB, to: {table: t}}`)
		w.ok(w.load("p", "a.csv", "n,code,day\n"+strings.Repeat("1,2.50,03/04/2024\n", 90000)+"0.5,X,14/03/2024\n"))
		w.same("columns", w.columns("t"), "n NUMERIC, code STRING, day DATE")
		w.holds(
			"SELECT n, code, day, COUNT(*) FROM t GROUP BY 1, 2, 3",
			"1|2.50|2024-04-03|90000",
			"0.5|X|2024-03-14|1",
		)
	}},
	{"a quoted text looks like rows for several shards", func(w *world) {
		w.configure(`p: {kind: write, shard_size: 64KiB, to: {table: t, mode: stream}}`)
		w.sql("CREATE TABLE t (id INT64, v STRING)")
		w.ok(w.load("p", "a.csv", "id,v\n1,\""+strings.Repeat("7,decoy\n", 200000)+"\"\n2,b\n"))
		w.holds("SELECT id, LENGTH(v) FROM t", "1|1600000", "2|1")
	}},
	{"a reader looks while a table is truncated", func(w *world) {
		w.configure(`p: {kind: write, to: {table: t, action: truncate}}`)
		w.sql("CREATE TABLE t AS SELECT JSON '1' AS j")
		var sawEmpty atomic.Bool
		w.wire.each("/jobs", func() { sawEmpty.CompareAndSwap(false, w.table("t").Rows == 0) })
		w.ok(w.send("p", "j\n2\n"))
		w.same("a reader saw it empty", sawEmpty.Load(), false)
		w.holds("SELECT j FROM t", "2")
	}},
}

func TestHazards(t *testing.T) {
	for _, hazard := range hazards {
		t.Run(hazard.name, func(t *testing.T) {
			t.Parallel()
			hazard.meet(newLocalWorld(t, ""))
		})
	}
}

func hazardScenarios() (all []scenario) {
	for _, hazard := range hazards {
		all = append(all, scenario{name: hazard.name, play: func(w *world, _ *rand.Rand) { hazard.meet(w) }})
	}
	return all
}
