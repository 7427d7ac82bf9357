package emulatortests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/folder"
)

const hundred = "CREATE TABLE t PARTITION BY day AS SELECT n, DATE_ADD('2024-01-01', " +
	"INTERVAL n DAY) AS day FROM UNNEST(GENERATE_ARRAY(0, 99)) n"

func TestSourcesChooseTheirRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sql(
		hundred + "; CREATE VIEW v AS SELECT n FROM " + w.dataset + ".t; CREATE TABLE ev_1 AS SELECT 1 AS n; " +
			"CREATE TABLE ev_2 AS SELECT 2.5 AS n, 'x' AS v; CREATE TABLE ev_x AS SELECT 3 AS n",
	)
	for from, want := range map[string]string{
		`table: t, filter: "n < 2 -- few"`:                                     "0 1",
		`table: t, filter: "day = @day"`:                                       "31",
		`table: v, filter: "n = (SELECT MAX(n) FROM t)"`:                       "99",
		`table: t, partitions: {match: "{day}"}`:                               "31",
		`table: t, partitions: {regex: '20240[12]0[12]'}, filter: n > 0`:       "1 31 32",
		`tables: {glob: "ev_?"}, filter: n < 3`:                                "1 2.5",
		`query: "SELECT n FROM t ORDER BY n DESC;", limit: 2`:                  "98 99",
		`table: t, limit: 0`:                                                   "",
		`table: t, nodes: 2, filter: "n < 3 AND MOD(n, 2) = [[node-number]]"`:  "0 1 2",
		`query: "DECLARE x INT64 DEFAULT 4; SELECT n FROM t WHERE n = x"`:      "4",
		`table: t, via: staging, staging_format: csv, filter: "n IN (5, 500)"`: "5",
	} {
		w.configure(
			`p: {kind: read, params: {day: {type: DATE, default: 2024-02-01}}, columns: {select: n}, from: {` + from +
				`}}`,
		)
		answer := w.post("/read?pipeline=p", "", "Accept", "text/csv")
		w.sameSet(from, strings.Fields(answer.body), strings.Fields("n "+want))
	}
}

func TestAReadKeepsBigQuerysNames(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sql("CREATE TABLE t AS SELECT 1 AS `Unit Price`, 2 AS `Unit-Price`, STRUCT(3 AS `a b`) AS `2nd`")
	for _, via := range []string{"direct", "staging"} {
		w.configure(`p: {kind: read, from: {table: t, via: ` + via + `}}`)
		w.same(via, w.post("/read?pipeline=p", "").body, `{"Unit Price":1,"Unit-Price":2,"2nd":{"a b":3}}`+"\n")
	}
	w.configure(
		`p: {kind: read, from: {table: t}, columns: {select: [Unit Price, Unit-Price], rename: {Unit-Price: other}}}`,
	)
	w.same("selected", w.post("/read?pipeline=p", "").body, `{"Unit Price":1,"other":2}`+"\n")
}

func TestAReadThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		query: {kind: read, from: {query: "SELECT n,\n  nothing FROM t"}}
		tables: {kind: read, from: {tables: {glob: "ev_*"}}}
		partitions: {kind: read, from: {table: t, partitions: {glob: "1999*"}}}
		late: {kind: read, from: {table: t}, post_sql: SELECT 1 / 0}`)
	w.sql(hundred)
	for pipeline, words := range map[string]string{"query": "[2:3]", "tables": "no table",
		"partitions": "no partition"} {
		answer := w.post("/read?pipeline="+pipeline, "")
		w.same(pipeline, answer.status, http.StatusUnprocessableEntity)
		w.mentions(answer.body, words)
	}
	w.same("a failure after the first row breaks the answer", w.post("/read?pipeline=late", "").broken != nil, true)
}

func TestAFolderHoldsOneRunsFilesAndItsManifest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		many: {kind: read, from: {query: "SELECT n FROM t WHERE MOD(n, 3) = [[node-number]]", nodes: 3},
		  to: {files: gs://b/out/, format: jsonl}}
		fails: {kind: read, from: {query: "SELECT 1 / (n - 50) AS n FROM t"}, to: {files: gs://b/out/}}
		one: {kind: read, from: {query: "SELECT n FROM t WHERE n < 0"}, to: {files: gs://b/out/}}
		named: {kind: read, params: {nodes: {type: INT64}},
		  from: {query: "SELECT [[node-number]] AS n FROM t WHERE n = 0 AND [[node-number]] < @nodes", nodes: 3},
		  to: {files: gs://b/named/, name: "day.csv"}}`)
	w.sql(hundred)
	w.put("gs://b/out/notes.txt", "not Sluice's")
	w.run("many")
	before := w.objects("gs://b/out/")
	w.failed(w.attempt("fails", ""), "zero")
	w.same("after a failure", w.objects("gs://b/out/"), before)
	var listing folder.Manifest
	w.must(json.Unmarshal([]byte(w.get("gs://b/out/_MANIFEST.json")), &listing))
	w.same("the manifest", []any{len(listing.Files), listing.Rows}, []any{3, 100})

	report := w.run("one")
	w.same(
		"after a rerun",
		w.objects("gs://b/out/"),
		[]string{"_MANIFEST.json", "notes.txt", "part-" + report.Run + "-00000.csv"},
	)
	w.same("a file with no rows", w.get(report.Outputs[0]), "n\n")

	w.run("named&param.nodes=3")
	w.same(
		"named files",
		w.objects("gs://b/named/"),
		[]string{"_MANIFEST.json", "day-00000.csv", "day-00001.csv", "day-00002.csv"},
	)
	w.run("named&param.nodes=1")
	w.same("fewer named files", w.objects("gs://b/named/"), []string{"_MANIFEST.json", "day.csv"})
}

func TestACursorMovesOnlyWithACommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		p: {kind: read, from: {table: t, cursor: {column: day, lag: 2d}}, to: {table: copy, mode: merge, keys: n}}
		caller: {kind: read, from: {query: "SELECT n FROM t ORDER BY n DESC", cursor: {column: n, start: 97}}}
		hidden: {kind: read, from: {query: "SELECT n FROM t ORDER BY day", cursor: n}, to: {table: other}}`)
	w.sql(hundred + "; INSERT t VALUES (-1, NULL)")
	w.same("the first run", w.run("p").Rows.Inserted, 101)
	w.sql("INSERT t VALUES (100, '2024-04-08'), (101, '2024-04-01'), (102, '2024-05-01')")
	w.same("a late row and a new one", w.run("p").Rows, run.Counts{Read: 4, Inserted: 2, Updated: 2})
	w.failed(w.attempt("hidden", ""), "ORDER BY may name only", "day")
	w.sql("DROP TABLE copy")
	w.same("after its table is dropped", w.run("p").Rows.Inserted, 104)

	abandoned, err := w.user.Start(w.ctx, order.Request{Pipeline: "caller"})
	w.must(err)
	w.drain()
	w.failed(w.report(abandoned.Run), "did not take")
	taken := w.post("/read?pipeline=caller", "", "Accept", "text/csv")
	w.same("rows that no one took", taken.body, "n\n102\n101\n100\n99\n98\n")
	w.same("rows that were taken", w.post("/read?pipeline=caller&after="+taken.header.Get("Sluice-Run"), "").body, "")
}

func TestRunsThatShareAResultsTableTakeTurns(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: read, params: {n: {type: INT64}}, from: {query: "SELECT @n AS n", results_table: results}, `+
			`to: {table: "t_{n}"}}`,
	)
	for n := range 3 {
		w.start(fmt.Sprint("p&param.n=", n), "")
	}
	w.drain()
	w.holds("SELECT a.n AS x, b.n AS y, c.n AS z FROM t_0 a, t_1 b, t_2 c", "0|1|2")
	w.same("the results table is gone", w.table("results") == nil, true)
}

// BenchmarkRead takes five million rows to files, beside the Go client's iterator over REST on a tenth of them.
func BenchmarkRead(b *testing.B) {
	const count = 5_000_000
	w := newLocalWorld(b, "")
	w.sql(
		fmt.Sprintf(
			"CREATE TABLE t AS SELECT a * 1000 + b AS id, CONCAT('user', CAST(a * 7 + b AS STRING), "+
				"'@example.com') AS email, CAST(b AS NUMERIC) / 100 AS price, "+
				"TIMESTAMP_MICROS(1704067200000000 + a * 1000003 + b) AS seen, MOD(b, "+
				"3) = 0 AS paid FROM UNNEST(GENERATE_ARRAY(0, %d)) a, UNNEST(GENERATE_ARRAY(0, 999)) b",
			count/1000-1,
		),
	)
	for _, kind := range []string{"parquet", "csv", "jsonl"} {
		b.Run(kind, func(b *testing.B) {
			w.configure(`p: {kind: read, from: {table: t}, to: {files: gs://b/out/, format: ` + kind + `}}`)
			for b.Loop() {
				w.same("rows", w.run("p").Rows.Written, count)
			}
			b.ReportMetric(float64(b.N)*count/b.Elapsed().Seconds(), "rows/s")
		})
	}
	b.Run("rest", func(b *testing.B) {
		const some = count / 10
		endpoints := w.emulator.Endpoints
		client, err := bigquery.NewClient(w.ctx, w.project, endpoints.REST(endpoints.BigQuery, "/bigquery/v2/")...)
		w.must(err)
		for b.Loop() {
			found := client.Dataset(w.dataset).Table("t").Read(w.ctx)
			for range some {
				var row []bigquery.Value
				if err := found.Next(&row); err != nil {
					b.Fatal(err)
				}
			}
		}
		b.ReportMetric(float64(b.N)*some/b.Elapsed().Seconds(), "rows/s")
	})
}
