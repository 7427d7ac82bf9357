package emulatortests

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/run"
)

const someRules = `where: n != 0, checks: {positive: n > 0, small: {sql: n < 3, warn: true}}, `

func ruleScenarios() []scenario {
	const (
		form = "p: {kind: write, shard_size: 64, errors: reject, " + someRules + "to: {table: t, %s}}"
		all  = `expect: {min_rows: 2, max_shrink: 50%, unique: id, ` +
			`sql: {balanced: SELECT SUM(n) = 0 FROM TEMP_EXTERNAL_TABLE}}`
	)
	return []scenario{
		{"rules of an append", fmt.Sprintf(form, "mode: insert"), playRules},
		{"rules of a merge", fmt.Sprintf(form, "mode: merge, keys: id"), playRules},
		{"rules in a batch", "p: {kind: write, trigger: {files: gs://b/in/*, batch: {window: 1m}}, " + someRules +
			"expect: {unique: id, min_rows: 1}, to: {table: t, on_mismatch: alter}}", playBatchRules},
		{"expectations", "p: {kind: write, " + all + ", to: {table: t, action: truncate}}", playExpectations},
		{"rescue", "p: {kind: write, shard_size: 64, to: {table: t, on_mismatch: rescue}}", playRescue},
		{"rejected rows again", knownIDs, playRejected},
	}
}

// rejected gives a run's rejected rows, in the file's order.
func (w *world) rejected(report run.Report) (bad []rows.Bad) {
	w.Helper()
	if report.Rejects == "" {
		return nil
	}
	for line := range strings.Lines(w.get(report.Rejects)) {
		bad = append(bad, rows.Bad{})
		w.must(json.Unmarshal([]byte(line), &bad[len(bad)-1]))
	}
	return bad
}

// playRules sends rows of which the reader refuses some, and the rules others.
func playRules(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, n INT64)")
	text, want, checks := "id,n\n", run.Counts{Read: 30}, map[string]int64{"positive": 0, "small": 0}
	var good, bad []string
	for id := range 30 {
		n := oneOf(r, "-1", "0", "1", "5", "", "oops")
		text += fmt.Sprintf("%d,%s\n", id, n)
		checks["positive"] += int64(strings.Count(n, "-"))
		checks["small"] += int64(strings.Count(n, "5"))
		switch n {
		case "0", "":
			want.Ignored++
		case "-1", "oops":
			want.Rejected++
			bad = append(bad, fmt.Sprintf("a.csv:%d %d,%s", id+2, id, n))
		default:
			want.Inserted++
			good = append(good, fmt.Sprint(id))
		}
	}
	report := w.ok(w.load("p", "a.csv", text))
	w.same("counts", []any{report.Rows, report.Checks}, []any{want, checks})
	w.holds("SELECT id FROM t", good...)
	var got []string
	for _, row := range w.rejected(report) {
		got = append(got, fmt.Sprintf("%s:%d %s", row.File[strings.LastIndex(row.File, "/")+1:], row.Line, row.Raw))
	}
	w.same("rejected rows", got, bad)
}

// playBatchRules has files that break a rule, each with a column of its own, among files that do not.
func playBatchRules(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, n INT64)")
	var good []string
	failures := 0
	for number := range 5 {
		content := oneOf(r, "", "", "1,-1,x\n", "1,1,x\n1,2,x\n", "1,0,x\n")
		if content == "" {
			w.put(fmt.Sprintf("gs://b/in/%d.csv", number), "id,n\n1,1\n2,0\n")
			good = append(good, "1")
		} else {
			w.put(fmt.Sprintf("gs://b/in/%d.csv", number), "id,n,trace\n"+content)
			failures++
		}
	}
	w.pass(2 * time.Minute)
	w.drain()
	w.same("failed runs", strings.Count(fmt.Sprint(w.statuses()), "failed"), failures)
	w.same("columns", w.columns("t"), "id INT64, n INT64")
	w.holds("SELECT id FROM t", good...)
}

func playExpectations(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t AS SELECT id, 0 AS n FROM UNNEST(GENERATE_ARRAY(1, 6)) AS id")
	unmet := oneOf(r,
		[2]string{"1,0\n", "min_rows"}, [2]string{"", "min_rows"}, [2]string{"1,1\n2,-1\n", "max_shrink"},
		[2]string{"1,0\n2,0\n1,0\n", "line 4: expect.unique"}, [2]string{"1,1\n2,1\n3,1\n", "expect.sql.balanced"})
	w.failed(w.send("p", "id,n\n"+unmet[0]), unmet[1])
	w.holds("SELECT COUNT(*) FROM t", "6")
	w.ok(w.send("p", "id,n\n1,2\n2,-1\n3,-1\n"))
	w.holds("SELECT n FROM t", "2", "-1", "-1")
}

func playRescue(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, n INT64)")
	text := "id,n,more\n"
	var want []string
	for id := range 20 {
		row := oneOf(r, [2]string{"7,", "7|-|-"}, [2]string{"7,1.50", "7|-|1.50"}, [2]string{"2.50,", "-|2.50|-"})
		text += fmt.Sprintf("%d,%s\n", id, row[0])
		want = append(want, fmt.Sprint(id, "|", row[1]))
	}
	w.ok(w.send("p", text))
	w.holds("SELECT id, n, JSON_VALUE(_rescued.n), JSON_VALUE(_rescued.more) FROM t", want...)
}

const knownIDs = `p: {kind: write, errors: reject, checks: {known: "id IN (SELECT id FROM known)"}, to: {table: t}}`

// retryRejected gives the report of the run that it starts, or of the last one.
func (w *world) retryRejected(id string, force bool) run.Report {
	w.Helper()
	report, err := w.user.RetryRejected(w.ctx, id, force)
	w.must(err)
	w.drain()
	return w.report(report.Run)
}

// playRejected has rows that are alike, on lines of their own or all on one.
func playRejected(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE known AS SELECT 1 AS id")
	file := oneOf(r,
		[]string{"a.csv", "id\n2\n1\n3\n2\n"}, []string{"a.json", `[{"id":2},{"id":1},{"id":3},{"id":2}]`})
	first := w.ok(w.load("p", file...))
	w.sql("INSERT known VALUES (2)")
	w.same("counts", w.retryRejected(first.Run, false).Rows, run.Counts{Read: 3, Inserted: 2, Rejected: 1})
	w.sql("INSERT known VALUES (3)")
	for range 2 {
		w.ok(w.retryRejected(first.Run, false))
	}
	w.holds("SELECT id FROM t", "1", "2", "2", "3")
}

func TestRejectedRowsJoinTheirInputAndUndoNothing(t *testing.T) {
	t.Parallel()
	for _, to := range []string{
		"action: truncate", "resent: replace", "mode: merge, keys: id, missing: delete", "mode: delete_insert, keys: k",
	} {
		t.Run(to, func(t *testing.T) {
			const form = "p: {kind: write, errors: reject, pre_sql: DELETE t WHERE TRUE, archive: " +
				"{succeeded: gs://b/done/}, from: {pad_rows: %t, folder: gs://b/in/}, to: {table: t, %s}}"
			w := newWorld(t, fmt.Sprintf(form, false, to))
			w.sql("CREATE TABLE t (k INT64, id INT64, v STRING)")
			w.put("gs://b/in/a.csv", "k,id,v\n1,1,a\n1,2\n1,3,c\n")
			first := w.run("p")
			w.same("the archive", len(w.objects("gs://b/done/")), 1)
			w.configure(fmt.Sprintf(form, true, to))
			force := strings.Contains(to, "delete_insert")
			w.same("counts", w.ok(w.retryRejected(first.Run, force)).Rows, run.Counts{Read: 1, Inserted: 1})
			w.holds("SELECT id FROM t", "1", "2", "3")
		})
	}
}

func TestRejectedRowsDoNotJoinThoseThatTheyWereToReplace(t *testing.T) {
	t.Parallel()
	for _, to := range []string{
		"mode: delete_insert, keys: day",
		"strategy: overwrite_partitions, partition: day",
		"strategy: merge_partitions, partition: day",
	} {
		const form = "p: {kind: write, errors: reject, from: {pad_rows: %t}, to: {table: t, %s}}"
		const correction = "day,v\n2024-03-01,new\n2024-03-02\n"
		w := newWorld(t, fmt.Sprintf(form, false, to))
		w.ok(w.load("p", "a.csv", "day,v\n2024-03-01,old\n2024-03-02,old\n"))
		second := w.ok(w.load("p", "b.csv", correction))
		w.configure(fmt.Sprintf(form, true, to))
		_, err := w.user.RetryRejected(w.ctx, second.Run, false)
		w.mentions(fmt.Sprint(err), "whole file")
		w.ok(w.load("p", "b.csv", correction))
		w.holds("SELECT IFNULL(v, 'none') FROM t", "new", "none")
	}
}

func TestARejectedRowDoesNotOverwriteALaterRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, strings.Replace(knownIDs, "table: t", "table: t, mode: merge, keys: id", 1))
	w.sql("CREATE TABLE known AS SELECT 1 AS id")
	first := w.ok(w.send("p", "id,v\n1,old\n2,old\n"))
	w.sql("INSERT known VALUES (2)")
	w.ok(w.send("p", "id,v\n2,new\n"))
	_, err := w.user.RetryRejected(w.ctx, first.Run, false)
	w.mentions(fmt.Sprint(err), "--force")
	w.ok(w.retryRejected(first.Run, true))
	w.holds("SELECT v FROM t", "old", "old")
}

func TestRejectedRowsAreNotAddedToATableThatWasLoadedAnew(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, knownIDs)
	w.sql("CREATE TABLE known AS SELECT 1 AS id")
	first := w.ok(w.load("p", "a.csv", "id\n1\n2\n"))
	w.sql("INSERT known VALUES (2); DROP TABLE t")
	w.ok(w.load("p", "a.csv", "id\n1\n2\n"))
	_, err := w.user.RetryRejected(w.ctx, first.Run, false)
	w.mentions(fmt.Sprint(err), "made anew", "--force")
}

func TestRulesHoldInEveryMode(t *testing.T) {
	t.Parallel()
	for _, name := range modelNames {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rules = `kind: write, where: "op != 'skip'", checks: {named: "v != 'bad'"}`
			writes := newWrites(newWorld(t, "p: "+modelPipeline(name, rules)))
			w, good := writes.w, record{id: "1", shop: "a", day: "2024-01-02", version: 3, value: "good"}
			report := w.ok(w.send("p", csvOf([]record{good})+"1,a,2024-01-03,4,bad,U\n2,,,4,x,skip\n"))
			m := newModel()
			m.rows = []record{
				{id: "1", shop: "a", day: "2024-01-01", version: 2, value: "old"}, {id: "2", version: 2, value: "old"},
			}
			want, _ := m.write(name, []record{good})
			want.Read, want.Rejected, want.Ignored = 3, 1, want.Ignored+1
			w.same("counts", report.Rows, want)
			w.holds("SELECT "+modelColumns+" FROM t", spelled(m.rows)...)
		})
	}
}

func TestRulesJudgeAReadIntoATable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: read, errors: reject, from: {query: "SELECT n FROM UNNEST([1, 0, -2]) AS n"}, `+
		someRules+"to: {table: t}}")
	report := w.run("p")
	w.holds("SELECT n FROM t", "1")
	w.same("the row", w.rejected(report)[0].Raw, `{"n":-2}`)
}

func TestARuleFindsNullInAColumnThatTheFileLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, checks: {fair: discount >= 0}, to: {table: t}}")
	w.sql("CREATE TABLE t (id INT64, discount INT64)")
	w.ok(w.send("p", "id\n1\n"))
	w.failed(w.send("p", "id,discount\n1,-3\n"), "line 2", `checks.fair is false for {"discount":-3}`)
}

func TestExpectationsOfTheWholeInputKeepTheLoadJob(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, expect: {sql: {some: SELECT COUNT(*) > 0 FROM TEMP_EXTERNAL_TABLE}}, "+
		"to: {table: t}}")
	for name, content := range map[string]string{"a.csv": "id\n", "a.json": "[]"} {
		w.failed(w.load("p", name, content), "expect.sql")
	}
	jobs := w.ok(w.send("p", "id\n1\n")).Jobs
	w.mentions(jobs[len(jobs)-1], "_load_1")
}

func TestAComputedKeyThatIsNullIsABadRow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, errors: reject, columns: {add: {id: {sql: "CONCAT(c, n)"}}}, `+
		"to: {table: t, mode: merge, keys: id}}")
	bad := w.rejected(w.ok(w.send("p", "c,n\nNO,1\nNO,\nSE,\n")))
	w.same("the bad rows", []any{len(bad), bad[0].Line, bad[0].Column, bad[1].Raw}, []any{2, 3, "id", "SE,"})
	w.holds("SELECT id FROM t", "NO1")
}

func TestPreSQLWaitsForAllThatCanBeCheckedAndIsOwnedUpTo(t *testing.T) {
	t.Parallel()
	const script = "pre_sql: DELETE t WHERE TRUE, "
	w := newWorld(t, `
		p: {kind: write, `+script+`columns: {add: {x: {sql: 1 / (id - 2)}}}, to: {table: t}}
		q: {kind: read, `+script+`from: {query: "SELECT 'text' AS id"}, columns: {cast: {id: INT64}}, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64, x FLOAT64); INSERT t VALUES (1, 1)")
	w.same("pre_sql ran", w.failed(w.send("p", "id\n2\n"), "division by zero").RanPreSQL, false)
	w.holds("SELECT id FROM t", "1")
	report := w.failed(w.attempt("q", ""), "pre_sql had run")
	w.same("it denies it", strings.Contains(report.Error.Message, "nothing was written"), false)
}

func TestAMistakeInSQLIsPlacedInItsOwnSetting(t *testing.T) {
	t.Parallel()
	const (
		write = "kind: write, to: {table: t}, "
		read  = "kind: read, to: {table: copy}, "
	)
	w := newWorld(t, "")
	w.sql("CREATE TABLE t (id INT64)")
	for _, c := range [][3]string{
		{write + `where: "id > 0 AND\n  typo"`, "where: ", "[2:3]"},
		{write + "checks: {a: id > 0, b: id > typo}", "checks.b: ", "[1:6]"},
		{write + "checks: {a: id + 1}", "checks.a: ", "[1:1]"},
		{write + "expect: {sql: {a: SELECT typo FROM TEMP_EXTERNAL_TABLE}}", "expect.sql.a: ", "[1:8]"},
		{write + "columns: {add: {a: {sql: id}, b: {sql: id + typo}}}", "columns.add.b.sql: ", "[1:6]"},
		{"kind: write, to: {table: t, mode: merge, keys: id, delete_when: id = typo}", "to.delete_when: ", "[1:6]"},
		{"kind: write, to: {mode: statement, sql: INSERT t SELECT id FROM TEMP_EXTERNAL_TABLE WHERE typo}",
			"to.sql: ", "[1:51]"},
		{read + "from: {table: t, cursor: id, filter: id > typo}", "from.filter: ", "[1:6]"},
		{read + "from: {query: SELECT typo FROM t, cursor: id}", "from.query: ", "[1:8]"},
	} {
		w.configure("p: {" + c[0] + "}")
		if strings.HasPrefix(c[0], read) {
			w.failed(w.attempt("p", ""), c[1], c[2])
		} else {
			w.failed(w.send("p", "id\n1\n"), c[1], c[2])
		}
	}
}

func TestRescueKeepsWhatFitsAndLosesNothingElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, errors: reject, to: {table: t, mode: merge, keys: id, on_mismatch: rescue}}")
	w.sql("CREATE TABLE t (id INT64, day DATE, price NUMERIC, code STRING(2), place STRUCT<city STRING>)")
	w.ok(w.load("p", "a.csv", "id;day;price;code;when\n1;13/03/2024;1,5;ab;03/04/2024\n2;soon;n/a;abc;\n"+
		"3;02/03/2024;2,25;;\n"))
	report := w.ok(w.load("p", "b.jsonl", `{"id":4,"place":{"city":"Oslo","zip":150},"tags":[1]}
		{"id":5,"place":{"city":"Rome"},"price":true}
		{"id":"six"}`))
	w.same("rows whose key does not fit", report.Rows.Rejected, 1)
	w.holds("SELECT id, day, price, code, place.city, _rescued FROM t",
		`1|2024-03-13|1.5|ab|-|{"when":"03/04/2024"}`,
		`2|-|-|-|-|{"code":"abc","day":"soon","price":"n/a"}`,
		`3|2024-03-02|2.25|-|-|-`,
		`4|-|-|-|Oslo|{"place":"{\"city\":\"Oslo\",\"zip\":150}","tags":"[1]"}`,
		`5|-|-|-|Rome|{"price":"true"}`)
}

func TestEveryJobNamesItsPipeline(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "Orders: {kind: write, where: id > 0, to: {table: t}}")
	for _, job := range w.wire.recordJobs(func() { w.ok(w.send("Orders", "id\n1\n")) }) {
		if !strings.Contains(string(job), `"dryRun":true`) {
			w.mentions(string(job), `"sluice_pipeline":"orders"`)
		}
	}
}

// BenchmarkRules loads a million rows, of which one in a hundred fails a check, with each kind of rule.
func BenchmarkRules(b *testing.B) {
	var text strings.Builder
	text.WriteString("id,amount,name,day\n")
	for id := range 1_000_000 {
		fmt.Fprintf(&text, "%d,%d,customer-%d,%s\n", id, id%100-1, id%5000, march(1+id%28))
	}
	const checks = "checks: {a: amount >= 0, b: id >= 0, c: LENGTH(name) > 3, d: day > '2020-01-01'}, "
	for _, c := range [][3]string{
		{"none", "", ""},
		{"where", "where: amount != 1, ", ""},
		{"four checks, discarding", checks + "errors: discard, ", ""},
		{"four checks, rejecting", checks + "errors: reject, ", ""},
		{"expect", "expect: {min_rows: 1, unique: id, sql: {a: SELECT SUM(amount) > 0 FROM TEMP_EXTERNAL_TABLE}}, ",
			""},
		{"rescue", "", ", on_mismatch: rescue, schema: {amount: 'NUMERIC(1)'}"},
	} {
		b.Run(c[0], func(b *testing.B) {
			w := newLocalWorld(b, "p: {kind: write, "+c[1]+"to: {table: t"+c[2]+"}}")
			body := w.upload("p", "a.csv", text.String())
			var report run.Report
			for b.Loop() {
				report = w.ok(w.attempt("p&force=true", body))
			}
			b.ReportMetric(float64(report.BytesBilled)/(1<<20), "billed-MiB")
		})
	}
}
