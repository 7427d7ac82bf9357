package emulatortests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
)

func exporting(settings string) string {
	return "p: {kind: export, from: {folder: gs://b/lake/}, " + settings + "}"
}

func TestFolderNamesBecomeColumns(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		exporting(
			"columns: {rename: {ds: day}, cast: {day: DATE}}, to: {table: t, partition: {column: day}, cluster: q}",
		),
	)
	w.put("gs://b/lake/ds=20240101/q=a%3Db=c 100%/zip=007/000000_0", "v\n1\n")
	w.put("gs://b/lake/ds=__HIVE_DEFAULT_PARTITION__/q=x/000000_0", "v,later\n2,y\n")
	w.put("gs://b/lake/ds=20240101/_temporary/0", "v\n3\n")
	w.put("gs://b/lake/ds=20240101/.hidden", "v\n4\n")
	w.same("partitions", w.run("p").Partitions, []string{"__NULL__", "20240101"})
	w.holds("SELECT v, later, day, q, zip FROM t", "1|-|2024-01-01|a=b=c 100%|007", "2|y|-|x|-")
}

func TestAFailedExportLeavesTableAndState(t *testing.T) {
	t.Parallel()
	w := newWorld(t, exporting("sync: incremental, to: {table: t, partition: {column: dt}}"))
	w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\n1\n")
	w.run("p")
	w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\n2\n")
	for name, words := range map[string]string{
		"dt=soon/a.csv": "dt=soon", "dt=2024-01-02/a.parquet": "a.parquet", "metadata/v1.metadata.json": "Iceberg",
		".hoodie/hoodie.properties": "Hudi",
	} {
		w.put("gs://b/lake/"+name, "PAR1\n3\n")
		w.failed(w.attempt("p", ""), words)
		w.remove("gs://b/lake/" + name)
	}
	w.holds("SELECT v FROM t", "1")
	w.run("p")
	w.holds("SELECT v FROM t", "2")
}

func TestAnIncrementalAppendRefusesToDoubleRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, exporting("sync: incremental, to: {table: t, disposition: append}"))
	w.put("gs://b/lake/k=1/a.csv", "v\na\n")
	w.put("gs://b/lake/k=2/a.csv", "v\nb\n")
	w.run("p")
	w.remove("gs://b/lake/k=2/a.csv")
	w.put("gs://b/lake/k=1/a.csv", "v\na\n")
	w.put("gs://b/lake/k=1/late.csv", "v\nc\n")
	w.same("only the new file", w.run("p").Rows.Read, 1)
	w.put("gs://b/lake/k=1/a.csv", "v\na\nd\n")
	w.failed(w.attempt("p", ""), "k=1/a.csv", "rewritten")
	w.remove("gs://b/lake/k=1/a.csv")
	w.put("gs://b/lake/k=1/compacted.csv", "v\na\nd\n")
	w.failed(w.attempt("p", ""), "compacted")
	w.holds("SELECT v FROM t", "a", "b", "c")
}

func TestRecreateNeverKeepsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, exporting("sync: incremental, to: {table: t, on_mismatch: recreate, partition: {column: dt}}"))
	w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\na\n")
	w.run("p")
	w.put("gs://b/lake/dt=2024-01-02/a.csv", "v,w\nb,1\n")
	w.failed(w.attempt("p", ""), "--force")
	w.run("p&force=true")
	w.holds("SELECT v, w FROM t", "a|-", "b|1")
}

func TestAPartitionColumnInsideTheFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, exporting("sync: incremental, to: {table: t, partition: {column: day}}"))
	w.put("gs://b/lake/a.csv", "day,v\n2024-01-01,a\n2024-01-02,b\n")
	w.run("p")
	w.put("gs://b/lake/b.csv", "day,v\n2024-01-02,c\n")
	w.same("partitions", w.run("p").Partitions, []string{"20240102"})
	w.holds("SELECT v FROM t", "a", "b", "c")
}

func TestIngestionTimeTakesTheFoldersDay(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		exporting("sync: incremental, to: {table: t, view: v, partition: {column: dt, ingestion_time: true}}"),
	)
	w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\na\n")
	w.put("gs://b/lake/dt=2024-01-02/a.csv", "v\nb\n")
	w.run("p")
	w.put("gs://b/lake/dt=2024-01-02/a.csv", "v\nB\n")
	w.run("p")
	w.same("columns", w.columns("t"), "v STRING")
	w.holds("SELECT dt, shown.v FROM v AS shown", "2024-01-01|a", "2024-01-02|B")
}

func TestAnIncrementalExportReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	measureLake(newLocalWorld(t, ""), 5, 2, func(float64, string) {})
}

// BenchmarkLargeLake times exports of 10,000 files in 1,000 partitions.
func BenchmarkLargeLake(b *testing.B) {
	for b.Loop() {
		measureLake(newLocalWorld(b, ""), 1000, 10, b.ReportMetric)
	}
}

func measureLake(w *world, partitions, each int, metric func(float64, string)) {
	w.configure(exporting("sync: incremental, to: {table: t, partition: {column: dt}}"))
	for n := range partitions * each {
		w.put(
			fmt.Sprintf(
				"gs://b/lake/dt=%s/%d.csv",
				time.Date(2020, 1, 1+n/each, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
				n%each,
			),
			numbered(n, 1),
		)
	}
	export := func(name string) (report run.Report, opened []string) {
		began := time.Now()
		calls := w.wire.record(func() { report = w.run("p") })
		metric(time.Since(began).Seconds(), name+"-s")
		return report, containing(calls, "GET /drop/lake/")
	}
	report, _ := export("first")
	w.same("rows at first", report.Rows.Inserted, partitions*each)

	w.put("gs://b/lake/dt=2020-01-03/late.csv", numbered(-1, 1))
	report, opened := export("one-changed")
	w.same(
		"rows of one partition",
		report.Rows,
		run.Counts{Read: int64(each + 1), Inserted: int64(each + 1), Deleted: int64(each)},
	)
	w.same(
		"files of other partitions",
		len(opened) > 0 && strings.Count(strings.Join(opened, " "), "2020-01-03") == len(opened),
		true,
	)

	report, opened = export("unchanged")
	w.same(
		"with nothing changed",
		[]any{report.Status, report.Jobs, opened},
		[]any{run.Skipped, []string{}, []string{}},
	)
}

func TestAFileUnderTheNullFolderCannotReachAnotherPartition(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"dt=__HIVE_DEFAULT_PARTITION__", "dt="} {
		w := newWorld(t, exporting("sync: incremental, to: {table: t, partition: {column: dt}}"))
		w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\na\nb\n")
		w.run("p")
		w.put("gs://b/lake/"+folder+"/a.csv", "v,dt\nc,\nd,2024-01-01\n")
		w.failed(w.attempt("p", ""), folder+"/a.csv", "line 3", "folder")
		w.put("gs://b/lake/"+folder+"/a.csv", "v,dt\nc,\n")
		w.run("p")
		w.holds("SELECT v, dt FROM t", "a|2024-01-01", "b|2024-01-01", "c|-")
	}
}
