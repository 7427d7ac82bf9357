package emulatortests

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"
)

// destination is a place for the rows of a read or a lookup, which have the columns n and name.
type destination struct {
	name, to string
	// others are the pipelines that it needs.
	others string
	// rows gives what has arrived, each as n|name.
	rows func(*world) []string
	// replaces says that a run with no cursor takes the place of the one before.
	replaces bool
}

var (
	toTable = destination{name: "a table", to: "{table: copy}", rows: copiedRows}
	toMerge = destination{name: "a merge", to: "{table: copy, mode: merge, keys: n}", rows: copiedRows, replaces: true}
	toFiles = destination{
		name: "files", to: `{files: gs://b/out/, header: false, delimiter: "|"}`, rows: folderRows, replaces: true,
	}
	toSplitFiles = destination{
		name: "a file for each value", rows: folderRows, replaces: true,
		to: `{files: gs://b/out/, split_by: name, name: "part-{name}", header: false, delimiter: "|"}`,
	}
	toTopic = destination{
		name: "a topic", to: "{topic: rows, batch_size: 6}", rows: copiedRows,
		others: "\nlistener: {kind: write, trigger: {topic: rows}, to: {table: copy}}",
	}
)

func copiedRows(w *world) []string { return w.rows("SELECT n, name FROM copy") }

func folderRows(w *world) (rows []string) {
	const parts = "gs://b/out/part-"
	for _, name := range w.objects(parts) {
		rows = append(rows, strings.Fields(w.get(parts+name))...)
	}
	return rows
}

// readScenarios take a growing table to each destination, both with a cursor and whole.
func readScenarios() (all []scenario) {
	const (
		direct  = "table: source, via: direct"
		staging = "table: source, via: staging"
		nodes   = `query: "SELECT * FROM source WHERE MOD(n, [[node-count]]) = [[node-number]]", nodes: 2`
	)
	for _, c := range []struct {
		to            destination
		cursor, whole string
	}{
		{toTable, direct, staging},
		{toMerge, staging, nodes},
		{toFiles, nodes, staging},
		{toSplitFiles, direct, nodes},
		{toTopic, direct, direct},
	} {
		const form = "p: {kind: read, from: {%s}, to: %s}%s"
		all = append(all, scenario{
			"read with a cursor to " + c.to.name,
			fmt.Sprintf(form, c.cursor+", cursor: n", c.to.to, c.to.others),
			func(w *world, r *mathrand.Rand) { followWithCursor(w, r, c.to) },
		}, scenario{
			"read to " + c.to.name,
			fmt.Sprintf(form, c.whole, c.to.to, c.to.others),
			func(w *world, r *mathrand.Rand) { readTwice(w, r, c.to) },
		})
	}
	const cursorToCaller = "p: {kind: read, from: {table: source, cursor: n}}"
	return append(all,
		scenario{"read with a cursor to the caller", cursorToCaller, callWithCursor},
		scenario{"read to the caller", "p: {kind: read, from: {" + nodes + "}}", callOnce},
	)
}

// grow adds a few rows to the table source, and gives all that it then has.
func grow(w *world, r *mathrand.Rand, rows []string) []string {
	var values []string
	for range 2 + r.IntN(7) {
		n := len(rows)
		values = append(values, fmt.Sprintf("(%d, 'row%[1]d')", n))
		rows = append(rows, fmt.Sprintf("%d|row%[1]d", n))
	}
	w.sql(
		"CREATE TABLE IF NOT EXISTS source (n INT64, name STRING); INSERT source VALUES " + strings.Join(values, ", "),
	)
	return rows
}

// delivered checks that every run succeeded, and counts the rows that those of p say they delivered.
func delivered(w *world) (count int64) {
	for _, report := range w.reports() {
		w.ok(report)
		if report.Pipeline == "p" {
			count += report.Rows.Written + report.Rows.Inserted
		}
	}
	return count
}

// followWithCursor starts runs while the table grows and earlier runs are still at work.
func followWithCursor(w *world, r *mathrand.Rand, to destination) {
	var source []string
	for range 2 {
		source = grow(w, r, source)
		for range 1 + r.IntN(2) {
			w.start("p", "")
		}
	}
	w.drain()
	w.same("rows reported", delivered(w), len(source))
	w.sameSet("rows delivered", to.rows(w), source)
}

func readTwice(w *world, r *mathrand.Rand, to destination) {
	var source, want []string
	for range 2 {
		source = grow(w, r, source)
		w.same("rows read", w.run("p").Rows.Read, len(source))
		if to.replaces {
			want = nil
		}
		want = append(want, source...)
		w.sameSet("rows delivered", to.rows(w), want)
	}
}

func callOnce(w *world, r *mathrand.Rand) {
	source := grow(w, r, nil)
	rows, _ := takeRows(w, "")
	w.drain()
	w.sameSet("rows taken", rows, source)
}

func callWithCursor(w *world, r *mathrand.Rand) {
	var source, taken []string
	last := "none"
	for range 3 {
		source = grow(w, r, source)
		rows, id := takeRows(w, "&after="+last)
		taken = append(taken, rows...)
		last = id
	}
	w.drain()
	w.sameSet("rows taken", taken, source)
}

// takeRows reads p as an HTTP caller, and gives the rows and their run.
func takeRows(w *world, query string) (rows []string, id string) {
	answer := w.insist("/read?pipeline=p"+query, "", "Accept", "text/csv")
	lines := strings.Fields(strings.ReplaceAll(answer.body, ",", "|"))
	return lines[1:], answer.header.Get("Sluice-Run")
}

// insist makes a call that waits for its answer, again and again until one comes whole. Time goes by
// meanwhile, since the call may be waiting for a delivery that is late, or lost until the next sweep.
func (w *world) insist(path, body string, headers ...string) reply {
	w.Helper()
	for range 200 {
		answers := make(chan reply, 1)
		keyed := append(slices.Clone(headers), "Idempotency-Key", rand.Text())
		go func() { answers <- w.post(path, body, keyed...) }()
		answer := w.await(answers)
		if answer.broken != nil || answer.status >= http.StatusInternalServerError {
			continue
		}
		if answer.status != http.StatusOK {
			w.Fatalf("POST %s: %d %s", path, answer.status, answer.body)
		}
		return answer
	}
	w.Fatalf("POST %s never got through", path)
	return reply{}
}

func (w *world) await(answers <-chan reply) reply {
	for {
		select {
		case answer := <-answers:
			return answer
		case <-time.After(100 * time.Millisecond):
			w.pass(10 * time.Second)
			w.must(w.user.Sweep(w.ctx))
		}
	}
}
