package emulatortests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

func TestColumnsThatAFileLacksKeepTheirValueOrTakeTheirDefault(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		merge: {kind: write, to: {table: t, mode: merge, keys: id}}
		insert: {kind: write, to: {table: t}}
		stream: {kind: write, to: {table: t, mode: stream}}
		history: {kind: write, to: {table: h, mode: history, keys: id}}`)
	w.sql(
		"CREATE TABLE t (id INT64, t STRING, s STRING DEFAULT 'default'); INSERT t VALUES (1, 'a', 'kept'), (2, 'b', " +
			"'cleared')",
	)
	w.ok(w.load("merge", "a.csv", "id,t\n1,A\n3,c\n", "b.csv", "s,id\n,2\n"))
	w.ok(w.load("insert", "c.csv", "id\n4\n", "d.csv", "id,s\n5,\n"))
	w.ok(w.load("stream", "e.csv", "id\n6\n"))
	w.holds("SELECT * FROM t", "1|A|kept", "2|b|-", "3|c|default", "4|-|default", "5|-|-", "6|-|default")

	w.ok(w.send("history", "id,a,b\n1,x,y\n"))
	w.same("counts", w.ok(w.send("history", "id,a\n1,X\n2,z\n")).Rows, run.Counts{Read: 2, Inserted: 1, Updated: 1})
	w.holds("SELECT id, a, b, _is_current FROM h", "1|x|y|false", "1|X|y|true", "2|z|-|true")
}

func TestKeysOfAwkwardTypes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t, mode: merge, keys: [f, n]}}`)
	w.sql(
		"CREATE TABLE t (f FLOAT64, n NUMERIC, v STRING); INSERT t VALUES (CAST('NaN' AS FLOAT64), 1.5, 'old'), (0, " +
			"NULL, 'old')",
	)
	w.same(
		"counts",
		w.ok(w.send("p", "f,n,v\nNaN,1.50,new\n0,,lost\n-0.0,,new\n")).Rows,
		run.Counts{Read: 3, Superseded: 1, Updated: 2},
	)
	w.holds("SELECT v FROM t", "new", "new")
}

func TestChangeFilesApplyInAnyOrder(t *testing.T) {
	t.Parallel()
	files := []string{"1,1,1,U,first\n2,1,1,U,first", "1,1,2,D,\n2,2,0,U,second", "1,1,1,U,late\n3,1,1,D,"}
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}} {
		w := newWorld(
			t,
			`p: {kind: write, columns: {drop: op}, to: {table: t, mode: merge, keys: id, order_by: [log, place], `+
				`delete_when: "op = 'D'", schema: {v: STRING}}}`,
		)
		for _, i := range order {
			w.ok(w.send("p", "id,log,place,op,v\n"+files[i]+"\n"))
		}
		w.holds("SELECT id, v FROM t", "2|second")
	}
}

func TestHistoryClosesADeletedRow(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, columns: {drop: gone, add: {run: {meta: run_id}}}, `+
			`to: {table: t, mode: history, keys: id, delete_when: gone}}`,
	)
	w.ok(w.send("p", "id,v,gone\n1,a,false\n2,b,false\n"))
	w.same(
		"counts",
		w.ok(w.send("p", "id,v,gone\n1,a,true\n2,b,false\n3,c,true\n")).Rows,
		run.Counts{Read: 3, Ignored: 2, Deleted: 1},
	)
	w.holds("SELECT id, _is_current, _valid_to > _valid_from FROM t", "1|false|true", "2|true|-")
}

func TestHistorySeesAChangeInAComputedColumn(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, params: {rate: {type: INT64, default: 2}}, to: {table: t, mode: history, keys: id},
		  columns: {drop: price, add: {total: {sql: price * @rate}, seen: {sql: CURRENT_TIMESTAMP()}}}}`,
	)
	w.ok(w.send("p", "id,price\n1,1\n2,1\n"))
	w.ok(w.send("p", "id,price\n1,1\n2,5\n"))
	w.holds("SELECT id, total FROM t", "1|2", "2|2", "2|10")
}

func TestOnMismatch(t *testing.T) {
	t.Parallel()
	const before = "id INT64, s STRING(3), r STRUCT<a INT64>"
	for _, c := range []struct{ policy, rows, columns, holds, fails string }{
		{policy: "fail", rows: `{"id": 2, "x": 1, "r": {"b": 1}}`, fails: "no column x; the table has no field r.b"},
		{policy: "fail", rows: `{"id": 2.5}`, fails: "2.5"},
		{policy: "skip", rows: `{"id": 2, "x": 1, "r": {"a": 3, "b": 1}}`, columns: before, holds: `2|-|{"a":3}`},
		{policy: "alter", rows: `{"id": 2.5, "s": "longer", "x": true, "r": {"b": "y"}}`, columns: "id NUMERIC, " +
			"s STRING, r STRUCT<a INT64, b STRING>, x BOOL", holds: `2.5|longer|{"a":null,"b":"y"}|true`},
		{policy: "alter", rows: `{"id": "A7"}`, fails: "A7"},
		{policy: "alter", rows: `{"id": 1e300}`, fails: "FLOAT64, which would change 1"},
		{policy: "recreate", rows: `{"id": 2}`, columns: before, holds: "2|-|-"},
		{policy: "recreate", rows: `{"id": 2, "x": "y"}`, columns: "id INT64, x STRING", holds: "2|y"},
	} {
		t.Run(c.policy, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `p: {kind: write, to: {table: t, on_mismatch: `+c.policy+`}}`)
			w.sql("CREATE TABLE t (" + before + "); INSERT t (id) VALUES (9007199254740993)")
			report := w.attempt("p", `{"rows": [`+c.rows+`]}`)
			if c.fails != "" {
				w.failed(report, c.fails)
				w.holds("SELECT id FROM t", "9007199254740993")
				return
			}
			w.ok(report)
			w.same("columns", w.columns("t"), c.columns)
			w.holds("SELECT * FROM t WHERE CAST(id AS STRING) != '9007199254740993'", c.holds)
		})
	}
}

func TestAlterRewritesAPlainTableToHoldText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t, on_mismatch: alter}}`)
	w.sql(
		"CREATE TABLE t (zip INT64 OPTIONS (description = 'kept'), seen DATE, day DATE) PARTITION BY day; " +
			"INSERT t VALUES (12345, '2024-01-01', NULL)",
	)
	w.ok(w.send("p", "zip,seen\nA1 2BC,2024-01-02 10:00:00\n"))
	w.holds("SELECT zip, seen FROM t", "12345|2024-01-01T00:00:00", "A1 2BC|2024-01-02T10:00:00")
	w.same(
		"what else it had",
		[]any{w.table("t").Schema[0].Description, w.table("t").Partitioning.Column},
		[]any{"kept", "day"},
	)
	w.failed(w.send("p", "day\nsoon\n"), "column day", "soon")
}

func TestAlterWidensWithinArraysAndStructs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t, on_mismatch: alter}}`)
	w.ok(w.attempt("p", `{"rows": [{"id": 1, "l": [3, 1, 2], "items": [{"price": 2, "tags": [7]}], `+
		`"o": {"day": "2024-01-31"}}, {"id": 2}]}`))
	w.ok(w.attempt("p", `{"rows": [{"id": 3, "l": [0.5], "items": [{"price": 2.5, "sku": "a"}], `+
		`"o": {"day": "soon"}}]}`))
	w.same("columns", w.columns("t"), "id INT64, l ARRAY<NUMERIC>, items ARRAY<STRUCT<price NUMERIC, "+
		"tags ARRAY<INT64>, sku STRING>>, o STRUCT<day STRING>")
	w.holds("SELECT * FROM t", `1|["3","1","2"]|[{"price":"2","tags":[7],"sku":null}]|{"day":"2024-01-31"}`,
		"2|[]|[]|-",
		`3|["0.5"]|[{"price":"2.5","tags":[],"sku":"a"}]|{"day":"soon"}`)
	w.failed(w.attempt("p", `{"rows": [{"l": [1e-300]}]}`), "column l", "1e-300")
}

func TestAnInferredNumberColumnRefusesALeadingZero(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, to: {table: t, schema: {declared: INT64}}}`)
	w.ok(w.send("p", "zip,declared\n12345,1\n"))
	w.ok(w.send("p", "zip,declared\n12345,007\n"))
	w.failed(w.send("p", "zip,declared\n01234,1\n"), "zip", "01234")
}

func TestTruncateKeepsTheTableAndReplaceKeepsItsPartitions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		truncate: {kind: write, to: {table: t, action: truncate, allow_empty: true}}
		replace: {kind: write, columns: {add: {twice: {sql: "n * 2"}}}, to: {table: t, action: replace}}
		monthly: {kind: write, to: {table: t, action: replace, partition: {column: day, by: month}}}`)
	w.sql(
		"CREATE TABLE t (day DATE OPTIONS (description = 'kept'), n INT64, j JSON) PARTITION BY day CLUSTER BY n; " +
			"INSERT t (n) VALUES (1)",
	)
	w.same(
		"counts",
		w.ok(w.send("truncate", "day,j\n2024-01-01,[1]\n")).Rows,
		run.Counts{Read: 1, Inserted: 1, Deleted: 1},
	)
	w.same("description", w.table("t").Schema[0].Description, "kept")
	w.ok(w.send("truncate", ""))
	w.holds("SELECT n FROM t")
	w.ok(w.send("replace", "day,n\n2024-01-02,4\n"))
	w.failed(w.send("monthly", "day,n\n2024-01-02,5\n"), "partitioned by day", "month")
	w.same(
		"the table",
		[]any{w.columns("t"), w.table("t").Partitioning.Column, w.table("t").Cluster},
		[]any{"day DATE, n INT64, twice INT64", "day", []string{"n"}},
	)
	w.holds("SELECT * FROM t", "2024-01-02|4|8")
}

func TestNamedPartitionsAreTheOnlyOnesOverwritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, params: {day: {type: DATE}}, errors: {policy: reject}, `+
		`to: {table: t, strategy: overwrite_partitions, partitions: ["{day}"]}}`)
	w.sql("CREATE TABLE t (seen TIMESTAMP, v STRING) PARTITION BY DATE(seen) OPTIONS " +
		"(require_partition_filter = TRUE);" +
		"INSERT t VALUES ('2024-01-01 23:59:59.999999', 'old'), ('2024-01-02', 'kept')")
	report := w.ok(w.send("p&param.day=2024-01-01",
		"seen,v\n2024-01-02T00:30:00+01:00,new\n2024-01-02T00:00:00Z,stray\n"))
	w.same("report", []any{report.Rows, report.Partitions},
		[]any{run.Counts{Read: 2, Rejected: 1, Inserted: 1, Deleted: 1}, []string{"20240101"}})
	w.holds("SELECT v FROM t WHERE seen > '2000-01-01'", "new", "kept")
}

func TestColumnsAreReshapedInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		p:
		  kind: write
		  params: {rate: {type: NUMERIC, default: 2}}
		  columns:
		    select: [after.id, after.price, op, Order No]
		    rename: {Order No: number}
		    cast: {price: INT64, number: STRING}
		    add: {source: {value: web}, total: {sql: "IF(op = 'D', 0, price * @rate)"}}
		    drop: op
		  to: {table: t}
		typo: {kind: write, columns: {drop: pasword}, to: {table: u}}`)
	w.ok(
		w.attempt(
			"p",
			`{"rows": [{"after": {"id": 1, "price": 2.5, "secret": 1}, "op": "U", "Order No": 7}, `+
				`{"after": null, "op": "D"}]}`,
		),
	)
	w.same("columns", w.columns("t"), "id INT64, price INT64, number STRING, source STRING, total NUMERIC")
	w.holds("SELECT * FROM t", "1|3|7|web|6", "-|-|-|web|0")
	w.failed(w.send("typo", "id,password\n1,x\n"), "pasword", "password")
}

// BenchmarkMergeBytes merges a day's rows into a year's, and reports how many times more bytes a plain MERGE is billed.
func BenchmarkMergeBytes(b *testing.B) {
	// A day is about 10 MiB, below which BigQuery's least charge for a table would hide what is read.
	const perDay = 65000
	w := newLocalWorld(b, "")
	var values, names, sets []string
	for i := range 18 {
		values, names = append(values, fmt.Sprintf("n + %d AS c%[1]d", i)), append(names, fmt.Sprint("c", i))
		sets = append(sets, fmt.Sprintf("c%d = s.c%[1]d", i))
	}
	w.sql(
		fmt.Sprintf(
			"CREATE TABLE t PARTITION BY day AS SELECT d * %d + n AS id, DATE_ADD('2023-01-01', "+
				"INTERVAL d DAY) AS day, %s "+
				"FROM UNNEST(GENERATE_ARRAY(0, 364)) d, UNNEST(GENERATE_ARRAY(0, %d)) n; "+
				"CREATE TABLE s AS SELECT * FROM t WHERE day = '2023-01-01'",
			perDay,
			strings.Join(values, ", "),
			perDay-1,
		),
	)
	input := "id|day|" + strings.Join(names, "|") + "\n" + strings.Join(w.rows("SELECT * FROM s"), "\n")
	for keys, on := range map[string]string{"id": "t.id = s.id", "id,day": "t.id = s.id AND t.day = s.day"} {
		b.Run(keys, func(b *testing.B) {
			w.configure(`p: {kind: write, to: {table: t, mode: merge, keys: [` + keys + `]}}`)
			plain := w.sql("MERGE t USING s ON " + on + " WHEN MATCHED THEN UPDATE SET " + strings.Join(sets, ", ") +
				" WHEN NOT MATCHED THEN INSERT ROW")
			var report run.Report
			for b.Loop() {
				report = w.ok(w.send("p", input))
			}
			w.same("updated", report.Rows.Updated, perDay)
			b.ReportMetric(float64(plain.BytesBilled)/(1<<20), "plain-MiB")
			b.ReportMetric(float64(report.BytesBilled)/(1<<20), "sluice-MiB")
			b.ReportMetric(float64(plain.BytesBilled)/float64(report.BytesBilled), "times-fewer")
		})
	}
}
