package emulatortests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
)

// days gives rows that each lie in a partition of their own.
func days(first, count int, value string) string {
	var text strings.Builder
	for n := first; n < first+count; n++ {
		fmt.Fprintf(
			&text,
			"%d,%s,%s\n",
			n,
			time.Date(1990, 1, 1+2*n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
			value,
		)
	}
	return "id,day,v\n" + text.String()
}

func TestAWritePastOneJobsPartitionsIsOneCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		insert: {kind: write, to: {table: t, partition: {column: day}}}
		merge: {kind: write, to: {table: t, mode: merge, keys: id}}
		dayless: {kind: write, columns: {drop: day}, to: {table: t, mode: merge, keys: id}}
		overwrite: {kind: write, to: {table: t, strategy: overwrite_partitions}}
		replace: {kind: write, to: {table: t, action: replace}}`)
	w.ok(w.send("insert", days(0, 4100, "a")))
	w.same(
		"counts",
		w.ok(w.send("merge", days(50, 4100, "b"))).Rows,
		run.Counts{Read: 4100, Inserted: 50, Updated: 4050},
	)
	w.holds("SELECT v, COUNT(*) FROM t GROUP BY v", "a|50", "b|4100")
	w.ok(w.send("overwrite", days(10, 4100, "c")))
	w.holds("SELECT v, COUNT(*) FROM t GROUP BY v", "a|10", "c|4100", "b|40")
	w.same("counts", w.ok(w.send("dayless", days(60, 4100, "d"))).Rows,
		run.Counts{Read: 4100, Inserted: 10, Updated: 4090})
	w.same("counts", w.ok(w.send("replace", days(5, 4100, "e"))).Rows,
		run.Counts{Read: 4100, Inserted: 4100, Deleted: 4160})
	w.failed(w.send("replace", strings.Replace(days(0, 4100, "f"), ",v", ",other", 1)), "4000 partitions",
		"action: truncate")
	w.holds("SELECT v, COUNT(*) FROM t GROUP BY v", "e|4100")
}

func TestHistoryPastOneJobsPartitionsIsOneCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, to: {table: t, mode: history, keys: id, delete_when: "v = 'gone'", `+
			`partition: {column: day}}}`,
	)
	w.ok(w.send("p", days(0, 4100, "a")))
	changes := days(20, 4100, "b") + "0,1990-01-01,a\n1,1990-01-03,gone\n2,2020-01-01,moved\n"
	w.same("counts", w.ok(w.send("p", changes)).Rows,
		run.Counts{Read: 4103, Inserted: 20, Updated: 4081, Deleted: 1, Ignored: 1})
	w.holds("SELECT v, _is_current, COUNT(*) FROM t GROUP BY 1, 2", "a|true|18", "a|false|4082", "b|true|4100",
		"moved|true|1")
}

func TestAMirrorPastOneJobsPartitionsIsOneCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, from: {folder: "gs://b/in/"}, to: {table: t, strategy: mirror, partition: {column: day}}}`,
	)
	w.put("gs://b/in/kept.csv", days(0, 10, "kept"))
	w.put("gs://b/in/swapped.csv", days(0, 4100, "a"))
	w.run("p")
	w.put("gs://b/in/swapped.csv", days(4000, 200, "b"))
	w.same("counts", w.run("p").Rows, run.Counts{Read: 200, Inserted: 200, Deleted: 4100})
	w.holds("SELECT v, COUNT(*) FROM t GROUP BY v", "kept|10", "b|200")
}
