package emulatortests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
)

// place runs a request to its end, however that is.
func (w *world) place(request order.Request) run.Report {
	w.Helper()
	started, err := w.user.Start(w.ctx, request)
	w.must(err)
	w.drain()
	return w.report(started.Run)
}

func deliveryScenarios() []scenario {
	const snapshots = `p: {kind: write, params: {day: DATE}, expect: {max_shrink: 100%%}, ` +
		`to: {table: t, mode: merge, keys: id, as_of: "{day}", missing: %s, insert_only: first, absent: clear}}`
	return append(slices.Concat(datedScenarios(), tieScenarios()),
		scenario{"corrected files", "p: {kind: write, to: {table: t, resent: replace, missing: keep}}",
			playCorrections},
		scenario{"an export that drops partitions", droppingExport, playVanishing},
		scenario{"snapshots that delete", fmt.Sprintf(snapshots, "delete"), mergeSnapshots("TRUE")},
		scenario{"snapshots that flag", fmt.Sprintf(snapshots, "{flag: gone}"), mergeSnapshots("NOT gone")},
	)
}

const droppingExport = "p: {kind: export, sync: incremental, from: {folder: gs://b/lake/}, " +
	"to: {table: t, partition: dt, missing: delete}}"

// playVanishing adds and removes the files of a few days. One always stays, since an empty folder changes nothing.
func playVanishing(w *world, r *rand.Rand) {
	held := map[int]bool{}
	name := func(day int) string { return "gs://b/lake/dt=" + march(day) + "/a.csv" }
	w.put(name(9), "n\n9\n")
	for range 4 {
		for _, day := range r.Perm(3)[:1+r.IntN(2)] {
			held[day] = !held[day]
			if held[day] {
				w.put(name(day+1), fmt.Sprintf("n\n%d\n", day))
			} else {
				w.remove(name(day + 1))
			}
		}
		w.run("p")
		want := []string{"9"}
		for day, isHeld := range held {
			if isHeld {
				want = append(want, fmt.Sprint(day))
			}
		}
		w.holds("SELECT n FROM t", want...)
	}
}

// playCorrections sends new versions of two files, some of which have no rows.
func playCorrections(w *world, r *rand.Rand) {
	held := map[string][]string{}
	for n := range 4 {
		name, count := oneOf(r, "a.csv", "b.csv"), oneOf(r, 0, 2, 3)
		if n == 0 {
			count = 1
		}
		report := w.ok(w.load("p", name, numbered(10*n, count)))
		w.same("counts", []int64{report.Rows.Inserted, report.Rows.Deleted}, []int{count, len(held[name])})
		held[name] = nil
		for id := range count {
			held[name] = append(held[name], fmt.Sprint(10*n+id))
		}
	}
	w.holds("SELECT id FROM t", slices.Concat(slices.Collect(maps.Values(held))...)...)
}

// mergeSnapshots sends snapshots of random days. The rows that meet a condition must be those of the latest.
func mergeSnapshots(live string) func(*world, *rand.Rand) {
	return func(w *world, r *rand.Rand) {
		latest, first := 0, map[int]int{}
		var want []string
		for n := range 4 {
			day, ids := 1+r.IntN(4), r.Perm(5)[:1+r.IntN(4)]
			text := "id,first,v\n"
			for _, id := range ids {
				text += fmt.Sprintf("%d,%d,%[2]d\n", id, n)
			}
			report := w.ok(w.send("p&param.day="+march(day), text))
			w.same("skipped", report.Status == run.Skipped, day < latest)
			if day < latest {
				continue
			}
			addsUp(w, report, report.Rows.Deleted)
			latest, want = day, nil
			maps.DeleteFunc(first, func(id, _ int) bool { return live == "TRUE" && !slices.Contains(ids, id) })
			for _, id := range ids {
				if _, isHeld := first[id]; !isHeld {
					first[id] = n
				}
				want = append(want, fmt.Sprintf("%d|%d|%d", id, first[id], n))
			}
		}
		w.holds("SELECT id, first, v FROM t WHERE "+live, want...)
	}
}

func TestAFileWithNoColumnsTakesBackItsRowsAndMakesNoTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, to: {table: t, resent: replace, schema: {id: {type: INT64, required: true}}}}")
	w.ok(w.load("p", "a.json", "[]"))
	w.same("there is a table", w.table("t") != nil, false)
	w.same("bytes billed for a new table", w.ok(w.load("p", "a.json", `[{"id": 1}]`)).BytesBilled, 0)
	w.ok(w.load("p", "b.json", `[{"id": 2}]`))
	w.ok(w.load("p", "a.json", "[ ]"))
	w.holds("SELECT id FROM t", "2")
}

func TestWhatARowLeavesOutDoesNotDependOnTheOtherRows(t *testing.T) {
	t.Parallel()
	const form = `%s: {kind: write, columns: {select: [id, name, more.bio], add: {loud: {sql: UPPER(name)}}}, ` +
		"to: {table: %[1]s, mode: %s, keys: id, absent: %s}}\n"
	w := newWorld(t, fmt.Sprintf(form, "kept", "merge", "keep")+fmt.Sprintf(form, "cleared", "merge", "clear")+
		fmt.Sprintf(form, "versions", "history", "keep"))
	const first = `{"id":1,"name":"a","more":{"bio":"x"}} {"id":2,"name":"b","more":{"bio":"x"}}
		{"id":3,"name":"c","more":{"bio":"x"}}`
	const second = `{"id":1,"name":"d","more":{}} {"id":2,"more":null} {"id":3,"name":"e"} {"id":3,"more":{"bio":"y"}}`
	for pipeline, want := range map[string][]string{
		"kept":     {"1|d|x|D", "2|b|-|B", "3|e|y|E"},
		"versions": {"1|a|x|A", "2|b|x|B", "3|c|x|C", "1|d|x|D", "2|b|-|B", "3|e|y|E"},
		"cleared":  {"1|d|-|D", "2|-|-|-", "3|-|y|-"},
	} {
		w.ok(w.load(pipeline, "1.jsonl", first))
		w.ok(w.load(pipeline, "2.jsonl", second))
		w.holds("SELECT id, name, bio, loud FROM "+pipeline, want...)
	}
}

func TestADeletionAndAStaleUpdateEndRightInAnyOrder(t *testing.T) {
	t.Parallel()
	changes := []string{`{"id":1,"n":1,"op":"U","v":"a"}`, `{"id":1,"n":2,"op":"U","v":"b"}`, `{"id":1,"n":3,"op":"D"}`}
	const form = `%s: {kind: write, columns: {drop: op}, ` +
		"to: {table: %[1]s, mode: %[1]s, keys: id, order_by: n, delete_when: op = 'D', schema: {v: STRING}}}\n"
	w := newWorld(t, fmt.Sprintf(form, "merge")+fmt.Sprintf(form, "history"))
	for mode, live := range map[string]string{"merge": "TRUE", "history": "_is_current"} {
		for _, arrival := range [][]int{{2, 1}, {0, 2, 1}} {
			w.sql("DROP TABLE IF EXISTS `" + mode + "`")
			for _, n := range arrival {
				w.ok(w.load(mode, "a.jsonl", changes[n]))
			}
			w.holds("SELECT id FROM `" + mode + "` WHERE " + live)
		}
	}
}

func TestAnUnchangedRowMovesAHistorysOrderOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, columns: {add: {src: {meta: file}}}, `+
		`to: {table: t, mode: history, keys: id, order_by: src}}`)
	w.ok(w.load("p", "1.csv", "id,tier\n1,gold\n"))
	w.same("the same again", w.ok(w.load("p", "3.csv", "id,tier\n1,gold\n")).Rows, run.Counts{Read: 1, Ignored: 1})
	w.same("a late one", w.ok(w.load("p", "2.csv", "id,tier\n1,tin\n")).Rows, run.Counts{Read: 1, Ignored: 1})
	w.holds("SELECT tier FROM t", "gold")
}

func TestAShortInputRemovesNoMoreThanIsExpected(t *testing.T) {
	t.Parallel()
	const strict = "expect: {max_shrink: 10%}, "
	for _, c := range []struct{ expect, to string }{
		{"", "mode: merge, keys: id, missing: delete"},
		{"", "mode: merge, keys: id, missing: {flag: gone}"},
		{"", "mode: history, keys: id, missing: delete"},
		{"", `mode: history, keys: id, missing: delete, as_of: "{run_time}"`},
		{strict, "action: truncate"},
		{strict, "action: replace, mode: merge, keys: id"},
		{strict, "resent: replace"},
		{strict + "columns: {add: {day: {sql: \"DATE '2024-01-01'\"}}}, ",
			"strategy: overwrite_partitions, partition: day"},
		{strict + "columns: {add: {k: {value: 1}}}, ", "mode: delete_insert, keys: k"},
	} {
		t.Run(c.to, func(t *testing.T) {
			const form = "p: {kind: write, pre_sql: INSERT log VALUES (1), %sto: {table: t, on_mismatch: alter, %s}}"
			w := newWorld(t, fmt.Sprintf(form, c.expect, c.to))
			w.sql("CREATE TABLE log (n INT64)")
			w.ok(w.load("p", "a.csv", numbered(0, 200)))
			before := w.columns("t")
			w.failed(w.load("p", "a.csv", "id,v,more\n1,x,y\n"), "199 of the 200", "max_shrink")
			w.same("columns", w.columns("t"), before)
			w.holds("SELECT COUNT(*) FROM t UNION ALL SELECT COUNT(*) FROM log", "200", "1")
			w.ok(w.load("p", "a.csv", numbered(0, 180)))
		})
	}
}

func TestAnInputWithOnlyBadRowsOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, to := range []string{
		"action: truncate",
		"action: replace, allow_empty: true",
		"resent: replace",
		"strategy: overwrite_partitions, partition: day",
		"strategy: merge_partitions, partition: day",
		"mode: delete_insert, keys: day",
	} {
		t.Run(to, func(t *testing.T) {
			const form = "p: {kind: write, errors: reject, checks: {plus: n > 0}, " +
				"to: {table: t, schema: {n: INT64}, %s}}"
			w := newWorld(t, fmt.Sprintf(form, to))
			w.ok(w.load("p", "a.csv", "n,day\n1,2024-03-01\n"))
			w.failed(w.load("p", "a.csv", "n,day\n1.5,2024-03-01\n"), "no row is good", "line 2")
			w.failed(w.load("p", "a.csv", "n,day\n-1,2024-03-01\n"), "no row is good", "checks.plus")
			w.holds("SELECT n FROM t", "1")
			w.ok(w.load("p", "a.csv", "n,day\n-1,2024-03-01\n2,2024-03-01\n"))
			w.holds("SELECT n FROM t", "2")
		})
	}
}

func TestAMirrorKeepsTheRowsOfAFileThatTurnsWhollyBad(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, errors: reject, from: {folder: gs://b/in/}, to: {table: t, strategy: mirror}}")
	w.put("gs://b/in/a.csv", "n\n1\n")
	w.put("gs://b/in/b.csv", "n\n2\n")
	w.run("p")
	w.put("gs://b/in/a.csv", "n\n1.5\n")
	w.failed(w.attempt("p", ""), "no row is good")
	w.holds("SELECT n FROM t", "1", "2")
}

func TestOnlyAWholeSnapshotShowsAKeyToBeMissing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneLine(`p: {kind: write, errors: reject, allow_empty: true,
		to: {table: t, mode: merge, keys: id, missing: delete, as_of: day}}`))
	w.ok(w.send("p", "id,day\n1,2024-03-02\n2,2024-03-02\n"))
	report := w.ok(w.send("p", "id,day\n1,2024-03-03\n2,2024-03-03,broken\n"))
	w.mentions(fmt.Sprint(report.Notes), "to.missing was not applied")
	w.same("an older one", w.send("p", "id,day\n1,2024-03-01\n").Status, run.Skipped)
	w.failed(w.send("p", "id,day\n1,2024-03-04\n3,2024-03-05\n"), "needs one moment")
	w.holds("SELECT id FROM t", "1", "2")
	w.ok(w.send("p&force=true", "id,day\n1,2024-03-01\n"))
	w.holds("SELECT id FROM t", "1")
	w.same("an empty one", w.ok(w.load("p", "none.json", "[]")).Rows, run.Counts{Deleted: 1})
}

func TestAnOlderDumpDoesNotOverwriteANewerOne(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"truncate", "replace"} {
		w := newWorld(t, `p: {kind: write, params: {day: DATE}, to: {table: t, as_of: "{day}", action: `+action+`}}`)
		for _, day := range []int{1, 3, 2} {
			w.ok(w.send("p&param.day="+march(day), fmt.Sprintf("id\n%d\n", day)))
		}
		w.holds("SELECT id FROM t", "3")
	}
}

func TestAnExportThatReadsEverythingDropsWhatItDidNotFind(t *testing.T) {
	t.Parallel()
	for _, sync := range []string{"full", "incremental"} {
		w := newWorld(t, strings.Replace(droppingExport, "incremental", sync, 1))
		w.put("gs://b/lake/a.csv", "n,dt\n1,2024-03-01\n")
		w.put("gs://b/lake/b.csv", "n,dt\n2,2024-03-02\n")
		w.run("p")
		w.remove("gs://b/lake/a.csv")
		w.run("p")
		w.holds("SELECT n FROM t", "2")
	}
}

func TestAMirrorReadsTheKeysOfFoldersThatItsTableHas(t *testing.T) {
	t.Parallel()
	const form = "%s: {kind: write, from: {folder: gs://b/in/}, to: {table: %[1]s, strategy: mirror}}\n"
	w := newWorld(t, fmt.Sprintf(form, "fresh")+fmt.Sprintf(form, "older"))
	w.sql("CREATE TABLE older (n INT64)")
	for n := range 2 {
		w.put(fmt.Sprintf("gs://b/in/dt=%s/a.csv", march(n+1)), fmt.Sprintf("n\n%d\n", n))
		w.run("fresh")
		w.run("older")
	}
	w.holds("SELECT n, dt FROM fresh", "0|2024-03-01", "1|2024-03-02")
	w.same("columns", w.columns("older"), "n INT64, _source_id STRING")
}

func TestARangeLookupReadsAHistoryTable(t *testing.T) {
	t.Parallel()
	const form = `%s: {kind: lookup, to: {table: by_%[1]s}, lookup: {table: h, cache: %[1]s, return: tier, match: ` +
		`{id: id, _valid_from: {op: "<=", input: day, open: true}, _valid_to: {op: ">", input: day}}}}` + "\n"
	w := newWorld(t, "h: {kind: write, to: {table: h, mode: history, keys: id, as_of: day}}\n"+
		fmt.Sprintf(form, "memory")+fmt.Sprintf(form, "none"))
	versions := "id,day,tier\n"
	for n := range 60 { // enough for the index to search its tree
		versions += fmt.Sprintf("1,%d-01-01,t%[1]d\n", 1960+n)
	}
	w.ok(w.send("h", versions))
	w.sql("UPDATE h SET _valid_from = NULL WHERE tier = 't1960'")
	for _, cache := range []string{"memory", "none"} {
		w.ok(w.load(cache, "a.csv", "id,day\n1,1900-01-01\n1,1990-06-01\n1,2024-01-01\n1,\n"))
		w.holds("SELECT tier FROM by_"+cache, "t1960", "t1990", "t2019", "-")
	}
}

func TestOnlyAFileThatHasRowsInTheTableIsBilled(t *testing.T) {
	t.Parallel()
	const form = "p: {kind: write, to: {table: t, partition: day, resent: %s}}"
	w := newWorld(t, fmt.Sprintf(form, "fail"))
	w.ok(w.load("p", "old.csv", "id,day\n1,2024-03-01\n"))
	w.configure(fmt.Sprintf(form, "replace"))
	for n, name := range []string{"a.csv", "b.csv"} {
		w.same("bytes billed", w.ok(w.load("p", name, fmt.Sprintf("id,day\n%d,2024-03-02\n", n+2))).BytesBilled, 0)
	}
	w.ok(w.load("p", "a.csv", "id,day\n4,2024-03-03\n"))
	w.failed(w.load("p", "old.csv", "id,day\n5,2024-03-01\n"), "old.csv", "_source_id")
	w.holds("SELECT id FROM t", "1", "3", "4")
}
