package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

func TestDemoShowsEachVerbAndLeavesNothing(t *testing.T) {
	u := newUser(t, "")
	u.mentions(u.sluice("demo"), "01067", "1234.5", "24.99", "twelve", `"name":"Ada Okafor"`, "7,1234.6", "2024-03-02")
	left, err := os.ReadDir(u.dir)
	u.ok(err)
	u.same(len(left), 0)
}

func TestMistakesExitWithTwoAndNameTheFix(t *testing.T) {
	u := newUser(t, "pipelines:\n  orders: {kind: write, to: {table: d.t}}\n")
	u.file("a.csv", "id\n1\n")
	unused := httptest.NewServer(
		http.HandlerFunc(
			func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a refused command called %s", r.URL) },
		),
	)
	defer unused.Close()
	u.env = []string{
		fmt.Sprintf(
			`SLUICE_ENDPOINTS={"storage": %q, "bigquery": %[1]q, "bigquery_grpc": %q, "pubsub": %[2]q}`,
			unused.URL,
			unused.Listener.Addr(),
		),
	}
	for line, want := range map[string]string{
		"lod":                                 "load",
		"run":                                 "PIPELINE",
		"run ordres a.csv":                    "did you mean orders?",
		"run orders missing.csv":              "no file missing.csv",
		"run orders":                          "no input",
		"run orders a.csv --param day":        "name=value",
		"run orders a.csv --set to.mdoe=x":    "did you mean mode?",
		"load a.csv a.csv":                    "last argument is the table",
		"load a.csv d.t --mode merge":         "keys",
		"convert a.csv a.doc":                 ".parquet",
		"convert a.csv ./a.csv":               "its own input",
		"init a.csv":                          "already exists",
		"runs 123":                            "no run",
		"runs --status fine":                  "succeeded",
		"sql ; --format json":                 "did you mean jsonl?",
		"validate --config other.yaml":        "other.yaml",
		"runs --target prod":                  "local, cloud",
		"runs --target cloud --project local": "--staging-bucket",
		"dev --faults 2":                      "--faults",
	} {
		u.mentions(u.fails(2, strings.Fields(line)...), want)
	}
}

func TestInitWritesAConfigThatRuns(t *testing.T) {
	u := newUser(t, "")
	u.sluice("init", u.file("2024 sales.v2.csv", "no;zip;day\n1;01067;03/04/2024\n"), "--set", "from.date_order=dmy")
	u.mentions(u.sluice("validate"), "1 pipeline")
	u.sluice("run", "2024_sales", u.file("later.csv", "no;zip;day\n2;80331;04/05/2024\n"))
	u.same(
		u.sluice("sql", "--json", "SELECT * FROM data.`2024_sales`"),
		`{"no":2,"zip":"80331","day":"2024-05-04"}`+"\n",
	)
}

func TestConvertFollowsItsSettings(t *testing.T) {
	u := newUser(t, "")
	convert := []string{
		"convert",
		u.file("a.csv", "id,zip,secret\n1,12345,x\ntwo,1,y\n"),
		"out/a.tsv",
		"--set",
		"to.schema={id: INT64}",
		"--set",
		"columns={rename: {zip: code}, drop: [secret], add: {line: {meta: line}}}",
		"--set",
		"errors=reject",
	}
	u.mentions(u.fails(1, append(convert, "--set", "errors={policy: reject, limit: 0}")...), "errors.limit")
	if _, err := os.Stat(filepath.Join(u.dir, "out/a.tsv")); err == nil {
		t.Error("a failed conversion left its output")
	}
	u.sluice(convert...)
	u.same(u.read("out/a.tsv"), "id\tcode\tline\n1\t12345\t2\n")
	u.mentions(u.read("out/a.tsv.rejects.jsonl"), `"line":3`, "two")
}

func TestAFileIsKnownByItsPathAndContent(t *testing.T) {
	u := newUser(t, "")
	january, february := u.file("jan/a.csv", "id\n1\n"), u.file("feb/a.csv", "id\n1\n")
	u.same(u.report(0, "load", january, february, "d.t").Rows.Inserted, int64(2))
	u.same(u.report(0, "load", "./"+january, "local.d.t").Status, run.Skipped)
	u.mentions(u.fails(1, "load", u.file(january, "id\n2\n"), "d.t"), "to.resent")
	u.same(u.report(0, "load", january, "d.t", "--set", "to.resent=append").Rows.Inserted, int64(1))
	piped := u.command("load", "-", "d.t")
	piped.Stdin = strings.NewReader("id\n3\n")
	u.ok(piped.Run())
	u.same(u.sluice("sql", "SELECT id, IF(id = 3, 'a\\x1b\\nb', NULL) AS text FROM d.t WHERE id > 1 ORDER BY id"),
		"id  text\n--  --------\n 2  NULL\n 3  a\\x1b\\nb\n")
	u.same(u.sluice("sql", "-- prints nothing\nINSERT d.t VALUES (4)"), "")
}

func TestCommandsShareOneState(t *testing.T) {
	u := newUser(t, "pipelines: {p: {kind: write, to: {table: d.folders, resent: append}}}")
	var commands sync.WaitGroup
	for i := range 4 {
		name := u.file(fmt.Sprint(i/2, ".csv"), fmt.Sprint("id\n", i/2, "\n"))
		commands.Go(func() { u.sluice("load", name, "d.t") })
		commands.Go(func() { u.sluice("sql", "SELECT 1") })
		folder := filepath.Dir(u.file(fmt.Sprint("in", i, "/a.csv"), fmt.Sprint("id\n", i, "\n")))
		commands.Go(func() { u.sluice("run", "p", folder) })
	}
	commands.Wait()
	u.same(u.rows("SELECT id FROM d.t ORDER BY id"), "0 1")
	u.same(u.rows("SELECT id FROM d.folders ORDER BY id"), "0 1 2 3")
}

func TestRunFollowsFoldersChainsAndDownloads(t *testing.T) {
	u := newUser(t, `
pipelines:
  mirror: {kind: write, from: {folder: gs://lake/in/}, errors: reject,
    to: {table: d.t, strategy: mirror, schema: {n: INT64}}}
  total: {kind: read, trigger: {after: mirror}, from: {query: SELECT SUM(n) AS n FROM d.t}, to: {table: d.total}}
  report: {kind: read, from: {query: SELECT n FROM d.total ORDER BY n},
    to: {files: gs://out/, name: totals.csv, single_file: true}}
`)
	u.file("in/a.csv", "n\n1\nx\n")
	u.file("in/deep/b.csv", "n\n10\n")
	u.file("in/.git/c.csv", "n\n1000\n")
	u.sluice("run", "mirror", "in", "--out", "out")
	u.mentions(u.read("out/rejects.jsonl"), `"raw":"x"`)
	u.ok(os.Remove(filepath.Join(u.dir, "in/a.csv")))
	u.file("in/c.csv", "n\n100\n")
	u.same(u.report(0, "run", "mirror", "in").Rows, run.Counts{Read: 1, Inserted: 1, Deleted: 1})
	u.sluice("run", "report", "--out", "out")
	u.same(u.read("out/totals.csv"), "n\n11\n110\n")
	u.same(strings.Count(u.sluice("runs", "--json", "--pipeline", "total"), `"succeeded"`), 2)
}

func TestSQLKeepsToAConnectionsAccess(t *testing.T) {
	u := newUser(t, "connections: {default: {access: read_only}}\npipelines: {broken: {}}\n")
	u.same(u.rows("WITH a AS (SELECT 'DROP' AS n) SELECT n FROM a;"), "DROP")
	u.mentions(u.fails(2, "sql", "SELECT 1; CREATE SCHEMA d"), "read_only")
}
