package emulatortests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// ladders are values of each key type in rising order, as SQL and as JSON.
var ladders = map[string][][2]string{
	"INT64": {{"-9223372036854775807", `"-9223372036854775807"`}, {"7", `"7"`},
		{"9007199254740993", `"9007199254740993"`}},
	"FLOAT64": {{"'-inf'", `"-Infinity"`}, {"0", `"-0.0"`}, {"0.1", `"0.1"`}},
	"NUMERIC": {{"'-1.5'", "-1.50"}, {"'0.000000001'", "0.000000001"}, {"2", "2.0"}},
	"BIGNUMERIC": {{"'-1e30'", `"-1000000000000000000000000000000"`},
		{"'1e-38'", `"0.00000000000000000000000000000000000001"`}, {"1", `"1"`}},
	"STRING": {{"''", `""`}, {"'007'", `"007"`}, {`'é\'--'`, `"é'--"`}},
	"BYTES":  {{`b'\x00'`, `"AA=="`}, {`b'\x00\xff'`, `"AP8="`}, {`b'\xff'`, `"/w=="`}},
	"BOOL":   {{"FALSE", "false"}, {"TRUE", "true"}},
	"DATE": {{"'0001-01-01'", `"0001-01-01"`}, {"'2300-01-01'", `"2300-01-01"`},
		{"'9999-12-31'", `"9999-12-31"`}},
	"TIME": {{"'00:00:00'", `"00:00:00"`}, {"'00:00:00.000001'", `"00:00:00.000001"`},
		{"'23:59:59'", `"23:59:59"`}},
	"DATETIME": {{"'0001-01-01'", `"0001-01-01T00:00:00"`},
		{"'9999-12-31 23:59:59.999999'", `"9999-12-31 23:59:59.999999"`}},
	"TIMESTAMP": {{"'1969-12-31 23:59:59.999999'", `"1969-12-31T23:59:59.999999Z"`},
		{"'2024-01-01'", `"2024-01-01T01:00:00+01:00"`}},
}

func TestEveryCacheAgreesWithANestedLoop(t *testing.T) {
	types := []string{"INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC", "STRING", "BYTES", "BOOL", "DATE", "TIME",
		"DATETIME", "TIMESTAMP"}
	ops := map[string]func(int) bool{
		"=":  func(c int) bool { return c == 0 },
		"!=": func(c int) bool { return c != 0 },
		"<":  func(c int) bool { return c < 0 },
		"<=": func(c int) bool { return c <= 0 },
		">":  func(c int) bool { return c > 0 },
		">=": func(c int) bool { return c >= 0 },
	}
	t.Parallel()
	w := newWorld(t, "")
	for seed := range 2 * len(types) {
		r := rand.New(rand.NewPCG(uint64(seed), 7))
		kinds := []string{types[seed%len(types)], types[r.IntN(len(types))]}
		chosen := []string{
			[]string{"=", "!=", "<", "<=", ">", ">="}[r.IntN(6)],
			[]string{"=", "=", "<=", "!="}[r.IntN(4)],
		}
		multiple, missing := []string{"first", "last", "all"}[r.IntN(3)], []string{"keep", "drop", "reject"}[r.IntN(3)]
		// A rung is a place on a ladder, and -1 is NULL.
		draw := func(spelling int, null string) (rungs [2]int, texts [2]string) {
			for c, kind := range kinds {
				if rungs[c], texts[c] = r.IntN(len(ladders[kind])+1)-1, null; rungs[c] >= 0 {
					texts[c] = ladders[kind][rungs[c]][spelling]
				}
			}
			return rungs, texts
		}
		var source [][2]int
		var selects, inputs, want []string
		for n := range 12 {
			rungs, texts := draw(0, "NULL")
			source, selects = append(source, rungs), append(selects, fmt.Sprintf("SELECT CAST(%s AS %s) AS a, "+
				"CAST(%s AS %s) AS b, %d AS n", texts[0], kinds[0], texts[1], kinds[1], n))
		}
		w.sql(fmt.Sprintf("CREATE TABLE s%d AS %s", seed, strings.Join(selects, " UNION ALL ")))
		for i := range 10 {
			rungs, texts := draw(1, "null")
			inputs = append(inputs, fmt.Sprintf(`{"i": %d, "x": %s, "y": %s}`, i, texts[0], texts[1]))
			var found []int
			for n, row := range source {
				if min(row[0], row[1], rungs[0], rungs[1]) >= 0 && ops[chosen[0]](cmp.Compare(row[0], rungs[0])) &&
					ops[chosen[1]](cmp.Compare(row[1], rungs[1])) {
					found = append(found, n)
				}
			}
			switch {
			case len(found) == 0 && missing == "keep":
				found = []int{-1}
			case len(found) > 0 && multiple == "first":
				found = found[:1]
			case len(found) > 0 && multiple == "last":
				found = found[len(found)-1:]
			}
			for _, n := range found {
				want = append(want, fmt.Sprint(i, n))
			}
		}
		for _, cache := range []string{"memory", "persistent", "none", "auto, max_bytes: 1"} {
			settings := fmt.Sprintf(
				`table: s%d, match: {a: {op: "%s", input: x}, b: {op: "%s", input: y}}, `+
					`return: [n], defaults: {n: -1}, order_by: n, multiple: %s, missing: %s, cache: %s`,
				seed,
				chosen[0],
				chosen[1],
				multiple,
				missing,
				cache,
			)
			w.configure("p: {kind: lookup, lookup: {" + settings + "}}")
			var got []string
			for _, row := range w.lookUp("p", strings.Join(inputs, ",")) {
				got = append(got, fmt.Sprint(row["i"], row["n"]))
			}
			w.same(fmt.Sprint(kinds, settings), got, want)
		}
	}
}

func (w *world) lookUp(pipeline, rows string) []map[string]any {
	w.Helper()
	answer := w.post("/lookup?pipeline="+pipeline, `{"rows": [`+rows+`]}`)
	var body struct{ Rows []map[string]any }
	if answer.status != http.StatusOK || json.Unmarshal([]byte(answer.body), &body) != nil {
		w.Fatalf("lookup %s: %d %s", pipeline, answer.status, answer.body)
	}
	return body.Rows
}

const customers = "CREATE TABLE c AS SELECT n AS id, CONCAT('name ', " +
	"CAST(n AS STRING)) AS name FROM UNNEST(GENERATE_ARRAY(0, 99999)) n"

func TestACacheIsUsedOnlyWhileItsSourceIsUnchanged(t *testing.T) {
	t.Parallel()
	w := setup{instances: 2, local: true}.world(t, `
		table: {kind: lookup, lookup: {table: c, match: {id: id}, return: [name], cache: persistent}}
		view: {kind: lookup, lookup: {table: v, match: {id: id}, return: [name]}}
		aged: {kind: lookup,
		  lookup: {query: "SELECT * FROM c", match: {id: id}, return: [name], cache: persistent, max_age: 1h}}`)
	w.sql("CREATE TABLE c AS SELECT 1 AS id, 'old' AS name; CREATE VIEW v AS SELECT * FROM d.c")
	names := func() (names []any) {
		for _, pipeline := range []string{"table", "view", "aged"} {
			names = append(names, w.lookUp(pipeline, `{"id": 1}`)[0]["name"])
		}
		return names
	}
	names()
	calls := w.wire.record(func() {
		for range 6 {
			w.lookUp("table", `{"id": 1}`)
		}
	})
	w.same("jobs for an unchanged table", containing(calls, "/jobs"), []string{})
	w.sql("UPDATE c SET name = 'new' WHERE TRUE")
	w.same("after a change", names(), []any{"new", "new", "old"})
	w.clock.Advance(time.Hour)
	w.same("after max_age", names(), []any{"new", "new", "new"})
}

func TestABurstOfLookupsRunsOneQuery(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: lookup, lookup: {table: c, match: {id: id}, return: [name]}}`)
	w.sql(customers)
	calls := w.wire.record(func() {
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { w.lookUp("p", `{"id": 1}`) })
		}
		callers.Wait()
	})
	w.same("jobs", len(containing(calls, "POST /bigquery")), 1)
}

func TestEveryShardSeesOneSnapshot(t *testing.T) {
	for _, cache := range []string{"memory", "none"} {
		t.Run(cache, func(t *testing.T) {
			t.Parallel()
			w := setup{
				instances: 3,
			}.world(
				t,
				`p: {kind: lookup, shard_size: 1KiB, parallelism: 1, `+
					`lookup: {table: c, match: {id: id}, return: [name], cache: `+cache+`}, to: {table: t}}`,
			)
			w.sql("CREATE TABLE c AS SELECT n AS id, 'old' AS name FROM UNNEST(GENERATE_ARRAY(0, 299)) n")
			w.wire.once("shards/1/1", func() { w.sql("UPDATE c SET name = 'new' WHERE TRUE") })
			w.ok(w.load("p", "a.csv", numbered(0, 300)))
			w.holds("SELECT t.name, c.name AS now, COUNT(*) FROM t JOIN c USING (id) GROUP BY 1, 2", "old|new|300")
		})
	}
}

func TestAnUncachedLookupAsksForManyKeysAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: lookup, lookup: {table: c, match: {id: id}, return: [name], cache: none}, to: {table: t}}`,
	)
	w.sql(customers)
	w.same("five queries and a load", len(w.ok(w.load("p", "a.csv", numbered(0, 100000))).Jobs), 6)
	w.holds("SELECT COUNT(*) FROM t JOIN c USING (id, name)", "100000")
}

func TestLookupsSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		p: {kind: lookup, lookup: {table: c, match: {id: key}, return: [name]}}
		small: {kind: lookup, lookup: {table: c, match: {id: key}, return: [name], cache: memory, max_bytes: 10}}`)
	w.sql("CREATE TABLE c AS SELECT * FROM UNNEST([STRUCT(1 AS id, 'a' AS name), (2, 'b'), (2, 'c')])")
	w.mentions(w.post("/lookup?pipeline=p", `{"rows": [{"key": "one"}]}`).body, "column key", "one")
	w.mentions(w.post("/lookup?pipeline=p", `{"rows": [{"key": 1}, {"key": 2}]}`).body, "key = 2", "multiple")
	w.mentions(w.post("/lookup?pipeline=p", `{"rows": [{"key": 1, "name": "x"}]}`).body, "already have a column name")
	w.mentions(w.post("/lookup?pipeline=small", `{"rows": [{"key": 1}]}`).body, "max_bytes")
	w.same("no rows", w.post("/lookup?pipeline=p", `{"rows": []}`).body, "{\"rows\":[]}\n")
}

func TestATextKeyKeepsItsSpelling(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: lookup, lookup: {match: {k: k}, return: [n], `+
			`query: "SELECT * FROM UNNEST([STRUCT('2024-01-31 10:00' AS k, 1 AS n), ('7', 2)])"}}`,
	)
	w.same("a time", w.lookUp("p", `{"k": "2024-01-31 10:00"}`), []map[string]any{{"k": "2024-01-31 10:00", "n": 1}})
	w.same("a number", w.post("/lookup?pipeline=p", `{"rows": [{"k": 7}]}`).body, `{"rows":[{"k":7,"n":2}]}`+"\n")
}

func TestBoundDynamicAndValueLookups(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		bound: {kind: lookup, lookup: {query: "SELECT COUNT(*) AS below FROM c WHERE id < @id", return: [below]}}
		name: {kind: lookup, lookup: {table: c, match: {code: code}, return: [name], missing: drop}}
		dynamic: {kind: lookup, shard_size: 16,
		  lookup: {table: c, match: {id: id}, return: [name], cache: dynamic}, to: {files: gs://b/out/}}
		w: {kind: write, lookups: [bound], columns: {add: {who: {lookup: name, args: [seller]}}}, to: {table: t}}`)
	w.sql("CREATE TABLE c AS SELECT * FROM UNNEST([STRUCT(1 AS id, '1.50' AS code, 'a' AS name), (2, '1.5', 'b')])")
	report := w.ok(w.send("w", "id,seller\n2,1.50\n2,1.5\n3,1.50\n4,9\n"))
	w.holds("SELECT id, below, who FROM t", "2|1|a", "2|1|b", "3|2|a")
	w.same("dropped", report.Rows.Ignored, 1)
	report = w.ok(w.load("dynamic", "a.csv", "id,name\n1,a\n1,z\n5,e\n", "b.csv", "id,name\n1,z\n5,f\n"))
	w.same(
		"actions",
		w.get(report.Outputs[0]),
		"id,name,_lookup_action\n1,a,unchanged\n1,z,update\n5,e,insert\n1,z,unchanged\n5,f,update\n",
	)
}

// BenchmarkWarmLookup times POST /lookup of one row over loopback, with and without a look at the table's metadata.
func BenchmarkWarmLookup(b *testing.B) {
	w := newLocalWorld(b, `
		checked: {kind: lookup, lookup: {table: c, match: {id: id}, return: [name]}}
		max_age: {kind: lookup, lookup: {table: c, match: {id: id}, return: [name], max_age: 1h}}`)
	w.sql(customers)
	for _, pipeline := range []string{"checked", "max_age"} {
		b.Run(pipeline, func(b *testing.B) {
			w.lookUp(pipeline, `{"id": 0}`)
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				w.lookUp(pipeline, fmt.Sprintf(`{"id": %d}`, len(times)))
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
		})
	}
}
