package main

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPipelinesAreTestedOnAStateOfTheirOwn(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it notified") }))
	defer hook.Close()
	u := newUser(t, `pipelines: {p: {kind: write, to: {table: d.t, mode: merge, keys: id},
  notify: {url: "`+hook.URL+`"}}}`)
	u.mentions(u.fails(2, "test"), "no YAML file in tests")
	u.file("tests/fix.csv", "id,total\n2,7.50\n")
	u.file("tests/bad.csv", "id,total\n3,much\n")
	const setup = "setup: CREATE SCHEMA d; CREATE TABLE d.t (id INT64, total NUMERIC); INSERT d.t VALUES (2, 7)\n"
	u.file("tests/a.yaml", setup+`
run: [{pipeline: p, files: fix.csv}, {pipeline: p, files: [bad.csv], fails: much}]
want: {SELECT * FROM d.t: [{id: 2, total: 7.50}]}`)
	u.file("tests/b.yaml", setup+"want: {SELECT * FROM d.t: [{id: 2, total: 8}]}")
	u.file("tests/c.yaml", setup+"run: [{pipeline: p, files: missing.csv, fails: ''}]")
	out, log := u.exits(1, "test")
	u.mentions(out, "ok    tests/a.yaml", "FAIL  tests/b.yaml", "want {id: 2, total: 8}", "got  {id: 2, total: 7}",
		"no file tests/missing.csv")
	u.mentions(log, "2 of 3 tests failed")
	_, err := os.Stat(filepath.Join(u.dir, ".sluice"))
	u.same(errors.Is(err, fs.ErrNotExist), true)
}

func TestALocalFilesNameFillsCapturesAndItsTableIsListed(t *testing.T) {
	u := newUser(t, `pipelines: {p: {kind: write, trigger: {files: "gs://drop/in/sales_{shop}.csv"},
  to: {table: "d.sales_{shop}", mode: merge, keys: id}}}`)
	done := u.report(0, "run", "p", u.file("sales_north.csv", "id\n1\n2\n"))
	u.sluice("run", "p", "sales_north.csv", "--param", "shop=east")
	u.mentions(u.fails(2, "run", "p", "sales_north.csv", u.file("sales_south.csv", "id\n1\n")), "run them apart")
	listed := strings.Split(strings.TrimSpace(u.sluice("tables")), "\n")[2:]
	u.same(len(listed), 2)
	u.same(strings.Fields(listed[1])[:2], []string{"d.sales_north", "2"})
	u.mentions(u.sluice("tables", "d.sales_east"), "id", "INT64")

	out, log := u.exits(0, "retry", done.Run)
	u.same(out, "")
	u.mentions(log, "Nothing was run")
}

func TestConvertSparesItsInputAndKeepsPermissions(t *testing.T) {
	u := newUser(t, "")
	rejecting := []string{"--set", "to.schema={id: INT64}", "--set", "errors=reject"}
	u.file("out.csv", "private")
	u.sluice(append([]string{"convert", u.file("bad.csv", "id\n1\ntwo\n"), "out.csv"}, rejecting...)...)
	for _, name := range []string{"out.csv", "out.csv.rejects.jsonl"} {
		info, err := os.Stat(filepath.Join(u.dir, name))
		u.ok(err)
		u.same(info.Mode().Perm(), fs.FileMode(0o600))
	}
	ofRejects := []string{"convert", "out.csv.rejects.jsonl", "out.csv"}
	u.mentions(u.fails(2, append(ofRejects, rejecting...)...), "the input")
	u.sluice(ofRejects...)
	u.mentions(u.read("out.csv.rejects.jsonl"), "two")
	u.sluice("convert", u.file("good.csv", "id\n1\n"), "out.csv")
	_, err := os.Stat(filepath.Join(u.dir, "out.csv.rejects.jsonl"))
	u.same(errors.Is(err, fs.ErrNotExist), true)
}

func TestLoadSaysSoWhenTheStateCannotGrow(t *testing.T) {
	u := newUser(t, "")
	u.sluice("load", u.file("a.csv", "id\n1\n"), "d.t")
	shell, err := exec.LookPath("sh")
	u.ok(err)
	// Each load adds to the state, until a limit on the size of files stops one.
	load := u.command()
	script := `ulimit -f 400; for n in $(seq 200); do printf "id\n$n" | "$0" load - d.t || exit; done`
	load.Path, load.Args = shell, []string{"sh", "-c", script, load.Path}
	output, _ := load.CombinedOutput()
	u.same(load.ProcessState.ExitCode(), 1)
	u.mentions(string(output), "file too large")
}

func TestReplayLeavesAPauseAsItFoundIt(t *testing.T) {
	d := newUser(t, twoPipelines).dev()
	d.drop("a.csv", "id\n1\n", 1)
	isPaused := func() bool { return strings.Contains(d.sluice("runs", "--summary"), "paused") }
	d.mentions(d.sluice("replay", "orders", "--since", "1h", "--dry-run"), "a.csv")
	d.mentions(d.sluice("replay", "orders", "--since", "1h"), "succeeded", "a.csv")
	d.mentions(d.fails(2, "replay", "orders"), "give since")
	d.same(isPaused(), false)
	d.sluice("pause", "orders")
	d.sluice("replay", "orders", "--since", "1h")
	d.same(isPaused(), true)
	d.same(len(d.ended(d.Console, 3)), 3)
}
