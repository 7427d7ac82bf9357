package emulatortests

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	rest "google.golang.org/api/bigquery/v2"
)

var update = flag.Bool("update", false, "rewrite testdata/sql from the jobs that runs send today")

// goldenRun is a pipeline p and the runs whose jobs are kept in testdata/sql/NAME.sql.
type goldenRun struct {
	name, pipelines string
	play            func(*world)
}

const goldenTable = "CREATE TABLE t " + modelSchema + " PARTITION BY day;" +
	"INSERT t VALUES (1, 'a', '2024-01-01', 2, 'old')"

// goldenInputs are sent in turn. The second meets the tables that the first made.
var goldenInputs = []string{
	"id,shop,day,ver,v,op\n1,a,2024-01-02,3,x,U\n2,,,1,y,U\n2,,,2,z,D\n",
	"id,shop,day,ver,v,op\n1,a,2024-01-02,4,w,U\n3,b,2024-01-03,1,y,U\n",
}

func goldenRuns() (all []goldenRun) {
	write := func(name, before, settings string, inputs ...string) {
		all = append(all, goldenRun{name, settings, func(w *world) {
			w.sql(before)
			for _, input := range inputs {
				w.ok(w.send("p", input))
			}
		}})
	}
	to := func(settings string) string {
		return "p: {kind: write, columns: {drop: [op]}, to: {table: t, " + settings + "}}"
	}
	const (
		nothing = "SELECT 1"
		layout  = "partition: {column: day}, cluster: shop"
		plain   = "CREATE TABLE t " + modelSchema
		narrow  = "CREATE TABLE t (id INT64, ver INT64, v INT64); INSERT t VALUES (1, 2, 3)"
		wider   = "id,ver,v,extra,op\n1,2.5,text,true,U\n"
		merge   = "mode: merge, " + modelKeys
	)
	first := goldenInputs[0]
	for _, name := range modelNames {
		pipeline := "p: " + modelPipeline(name, "kind: write")
		write(name, "CREATE TABLE log (run STRING); "+goldenTable, pipeline, goldenInputs...)
	}
	write("insert_new_table", nothing, to(layout), first)
	write("stream_new_table", nothing, to("mode: stream"), first)
	write("merge_new_table", nothing, to(merge+", "+layout), first)
	write("merge_unpartitioned", plain, to(merge), first)
	write("merge_on_the_partition_column", goldenTable, to("mode: merge, keys: [id, day]"), first)
	write("merge_some_columns", goldenTable, to(merge), "id,shop,v,op\n1,a,x,U\n")
	write("history_of_changes", nothing,
		to(`mode: history, order_by: ver, delete_when: "op = 'D'", `+modelKeys+", "+layout), goldenInputs...)
	write("named_partitions", goldenTable,
		to(`strategy: overwrite_partitions, partitions: ["20240102", "20240103", "20240104"]`), goldenInputs[1])
	write("truncate_to_nothing", goldenTable, to("action: truncate, allow_empty: true"), "id,op\n")
	write("alter", narrow, to("on_mismatch: alter"), wider)
	write("recreate", narrow, to("on_mismatch: recreate"), wider)
	write(
		"json_and_geography",
		"CREATE TABLE t (j JSON, g GEOGRAPHY)",
		to("mode: insert"),
		"j,g,op\n[1],POINT(1 2),U\n",
	)
	for _, action := range []string{"append", "truncate", "replace"} {
		const form = "p: {kind: write, columns: {add: {twice: {sql: ver * 2}}, drop: [op]}, to: {table: t, action: %s}}"
		const table = goldenTable + "; ALTER TABLE t ADD COLUMN twice INT64"
		write(action+"_computed", table, fmt.Sprintf(form, action), first)
	}
	for _, lake := range lakeScenarios() {
		all = append(all, goldenRun{strings.ReplaceAll(lake.name, " ", "_"), lake.pipelines, followGoldenLake})
	}
	const cursor = "p: {kind: read, from: {table: t, cursor: {column: ver, lag: 1}}, to: {table: copy, " + merge + "}}"
	return append(all, goldenRun{"read_into_a_merge", cursor, func(w *world) {
		w.sql(goldenTable)
		w.run("p")
		w.sql("UPDATE t SET ver = 5 WHERE TRUE")
		w.run("p")
	}})
}

func followGoldenLake(w *world) {
	w.put("gs://b/lake/dt=2024-01-01/a.csv", "v\na\n")
	w.put("gs://b/lake/dt=2024-02-01/a.csv", "v\nb\n")
	w.run("p")
	w.put("gs://b/lake/dt=2024-02-01/b.csv", "v\nc\n")
	w.run("p")
}

// TestGoldenSQL compares the jobs of each kind of write, as BigQuery receives them, with testdata/sql. The models
// say that a write is right; these files show a change in how it is done, and so in what it costs.
func TestGoldenSQL(t *testing.T) {
	t.Parallel()
	const folder = "testdata/sql"
	unused, err := filepath.Glob(folder + "/*.sql")
	if err != nil {
		t.Fatal(err)
	}
	for _, golden := range goldenRuns() {
		file := filepath.Join(folder, golden.name+".sql")
		unused = slices.DeleteFunc(unused, func(other string) bool { return other == file })
		t.Run(golden.name, func(t *testing.T) {
			t.Parallel()
			w := newLocalWorld(t, golden.pipelines)
			got := spellJobs(w, w.wire.recordJobs(func() { golden.play(w) }))
			if *update {
				w.must(os.MkdirAll(folder, 0o750))
				w.must(os.WriteFile(file, []byte(got), 0o600))
			}
			want, err := os.ReadFile(file)
			w.must(err)
			if got != string(want) {
				t.Errorf("the jobs differ from %s; see how with -update and git diff. They are now:\n%s", file, got)
			}
		})
	}
	if len(unused) > 0 {
		t.Errorf("no run makes %v", unused)
	}
}

// spellJobs writes jobs out in order. A job that is sent again under its ID is still one job, and a dry
// run is shown once, since it is free and each replay of a journal may repeat it.
func spellJobs(w *world, requests [][]byte) string {
	var spelled []string
	seen := map[string]bool{}
	for _, request := range requests {
		var job rest.Job
		w.must(json.Unmarshal(request, &job))
		text := spellJob(w, job.Configuration)
		identity := job.JobReference.JobId
		if job.Configuration.DryRun {
			identity = text
		}
		if !seen[identity] {
			seen[identity] = true
			spelled = append(spelled, text)
		}
	}
	return mask(strings.Join(spelled, "\n"))
}

// spellJob gives a job's settings as a comment, and then its SQL.
func spellJob(w *world, settings *rest.JobConfiguration) string {
	settings.Labels = nil
	settings.JobTimeoutMs = 0
	var sql string
	if settings.Query != nil {
		sql = settings.Query.Query + "\n"
		settings.Query.Query = ""
	}
	if settings.Load != nil {
		for i, uri := range settings.Load.SourceUris {
			settings.Load.SourceUris[i] = "STAGED" + path.Ext(uri)
		}
	}
	header, err := json.Marshal(settings)
	w.must(err)
	return fmt.Sprintf("-- %s\n%s", header, sql)
}

var (
	// randomName is a run's ID or a digest, with the suffix of a staging table. An INT64 is too short to match.
	randomName = regexp.MustCompile(`[0-9a-f]{20,}(_[0-9a-z]{8}\b)?`)
	// The world's clock starts on this day, and no input names it.
	timeOfRun = regexp.MustCompile(`2024-06-01[ T][\d:.]+`)
)

// mask hides what differs from run to run. Names are numbered, so that it still shows which are the same.
func mask(text string) string {
	numbers := map[string]int{}
	text = randomName.ReplaceAllStringFunc(text, func(name string) string {
		if numbers[name] == 0 {
			numbers[name] = len(numbers) + 1
		}
		return fmt.Sprint("ID", numbers[name])
	})
	return timeOfRun.ReplaceAllString(text, "NOW")
}
