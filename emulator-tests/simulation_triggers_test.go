package emulatortests

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// triggerScenarios start runs in each way but a plain call. The reads to a topic try that trigger.
func triggerScenarios() []scenario {
	const (
		files    = `files: "gs://b/in/*.csv"`
		names    = "lookup: {table: names, match: {id: id}, return: [name]}"
		arrivals = "name: {kind: lookup, " + names + "}\n" +
			"p: {%s, shard_size: 128, trigger: {%s}, archive: {failed: gs://b/bad/}, to: {table: t}}"
		write = "kind: write, lookups: [name]"
	)
	return []scenario{
		{"files start writes", fmt.Sprintf(arrivals, write, files), dropFiles},
		{"files start batches", fmt.Sprintf(arrivals, write, files+", batch: {window: 10s, max_files: 3}"), dropFiles},
		{"files start lookups", fmt.Sprintf(arrivals, "kind: lookup, "+names, files), dropFiles},
		{"a marker starts a write, and that a read", `
			p: {kind: write, trigger: {files: "gs://b/{set}/*.csv", marker: "gs://b/{set}/_DONE"}, to: {table: t}}
			count: {kind: read, trigger: {after: p}, from: {query: SELECT COUNT(*) AS n FROM t}, to: {table: counts}}`,
			dropMarkedFiles},
		{"a file is due", `
			p: {kind: write, trigger: {files: "gs://b/in/*", due: "0 6 * * *"}, to: {table: t}}`, missDays},
		{"a schedule starts reads", `
			p: {kind: read, trigger: {schedule: "0 * * * *", timezone: UTC}, ` +
			`from: {query: SELECT @run_time AS moment}, to: {table: t}}`,
			fireSchedule},
	}
}

// dropFiles drops some files twice, and one that is bad.
func dropFiles(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, v STRING, name STRING);" +
		"CREATE TABLE names AS SELECT n AS id, CAST(n AS STRING) AS name FROM UNNEST(GENERATE_ARRAY(0, 200)) n")
	total := 0
	for file := range 3 {
		count := 1 + r.IntN(25)
		for range oneOf(r, 1, 1, 2) {
			w.put(fmt.Sprintf("gs://b/in/%d.csv", file), numbered(total, count))
		}
		total += count
	}
	w.put("gs://b/in/bad.csv", numbered(100, 20)+"oops,x\n")
	w.drain()
	const counts = "SELECT COUNT(*), COUNT(DISTINCT id), COUNTIF(name = CAST(id AS STRING)) FROM t"
	w.holds(counts, fmt.Sprintf("%[1]d|%[1]d|%[1]d", total))
	w.same("failed files", w.objects("gs://b/bad/"), []string{"in/bad.csv"})
}

func dropMarkedFiles(w *world, r *rand.Rand) {
	count := 1 + r.IntN(25)
	w.put("gs://b/marked/a.csv", numbered(0, count))
	w.put("gs://b/marked/b.csv", numbered(count, 1))
	w.put("gs://b/unmarked/a.csv", numbered(100, 1))
	w.put("gs://b/marked/_DONE", "")
	w.drain()
	w.holds("SELECT COUNT(DISTINCT id), MAX(id) FROM t", fmt.Sprint(count+1, "|", count))
	w.holds("SELECT n FROM counts", fmt.Sprint(count+1))
}

// missDays sends a file on some days. Each other day is one failed run, however many sweeps see it.
func missDays(w *world, r *rand.Rand) {
	w.must(w.user.Sweep(w.ctx))
	var want []string
	for day := range 3 {
		status := oneOf(r, "succeeded", "failed")
		if status == "succeeded" {
			w.put(fmt.Sprintf("gs://b/in/%d.csv", day), numbered(day, 1))
		}
		w.drain()
		w.clock.AdvanceTo(time.Date(2024, 6, 2+day, 6, 5, 0, 0, time.UTC))
		for range 10 {
			w.post("/finalize?sweep=1", "")
		}
		w.drain()
		want = append(want, status)
	}
	w.same("statuses", w.statuses(), want)
}

// fireSchedule calls as Cloud Scheduler does, which may deliver one firing more than once.
func fireSchedule(w *world, r *rand.Rand) {
	var want []string
	for range 2 {
		due := w.clock.Now().Add(time.Hour).Truncate(time.Hour)
		w.clock.AdvanceTo(due)
		for accepted, calls := 1+r.IntN(2), 0; accepted > 0; calls++ {
			answer := w.post("/read?pipeline=p", "", "X-CloudScheduler-ScheduleTime", due.Format(time.RFC3339))
			if answer.status == http.StatusAccepted {
				accepted--
			} else if calls > 200 {
				w.Fatalf("the schedule never got through: %d %s", answer.status, answer.body)
			}
		}
		w.drain()
		want = append(want, fmt.Sprint(due.Unix()))
	}
	w.holds("SELECT UNIX_SECONDS(moment) FROM t", want...)
}
