package emulatortests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// burstScenarios drop many files at once on each kind of write. The table must end as the model's does, file by file.
func burstScenarios() (all []scenario) {
	for _, name := range modelNames {
		pipeline, _, _ := strings.Cut(modelPipeline(name, dropped), ", post_sql")
		_, to, _ := strings.Cut(modelPipeline(name, ""), "(@run_id)'")
		all = append(all, scenario{"a burst of " + name, "p: " + pipeline + to, dropBurst(name)})
	}
	return append(all,
		scenario{"a burst of messages", `p: {` + ofData + `, to: {table: t, mode: merge, keys: id}}`, sendMessages},
		scenario{"an audit of a burst", audited, auditABurst},
		scenario{"a crowd of calls", `p: {kind: write, to: {table: t, mode: merge, keys: id}}`, callInACrowd})
}

func dropBurst(name string) func(*world, *rand.Rand) {
	return func(w *world, r *rand.Rand) {
		w.sql("CREATE TABLE t " + modelSchema + " PARTITION BY day")
		m := newModel()
		var contents []string
		for range 12 + r.IntN(3) {
			input := randomRecords(r, oneOf(r, 0, 1, 3))
			m.write(name, input)
			contents = append(contents, csvOf(input))
		}
		w.burst(slices.Insert(contents, r.IntN(len(contents)), "PAR1 and no more")...)
		w.holds("SELECT "+modelColumns+" FROM t", spelled(m.rows)...)
		if len(m.versions) > 0 {
			const versions = "SELECT " + modelColumns + " FROM versions"
			w.holds(versions, spelled(m.versions)...)
			w.holds(versions+" WHERE _is_current", spelled(slices.Collect(maps.Values(m.current)))...)
		}
	}
}

// keyedBodies gives rows of JSON for a few keys, one of them bad, and what a merge of the others leaves.
func keyedBodies(r *rand.Rand, count int) (bodies, want []string) {
	last := map[int]string{}
	bad := r.IntN(count)
	for n := range count {
		key, value := r.IntN(8), fmt.Sprint(n)
		if n == bad {
			value = `"oops"`
		} else {
			last[key] = fmt.Sprint(key, "|", n)
		}
		bodies = append(bodies, fmt.Sprintf(`{"id": %d, "n": %s}`, key, value))
	}
	return bodies, slices.Collect(maps.Values(last))
}

func sendMessages(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, n INT64)")
	bodies, want := keyedBodies(r, 40)
	w.atOnce(func() { w.messages(bodies...) })
	w.messages(bodies[:20]...)
	w.drain()
	w.holds("SELECT id, n FROM t", want...)
}

func callInACrowd(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, n INT64)")
	bodies, want := keyedBodies(r, 24)
	w.atOnce(func() {
		for _, body := range bodies {
			w.start("p", `{"rows": [`+body+`]}`)
		}
	})
	w.holds("SELECT id, n FROM t", want...)
}
