package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

const twoPipelines = `
pipelines:
  orders:
    kind: write
    description: Orders from the shops
    trigger: {files: "gs://drop/in/*.csv"}
    errors: {policy: reject, limit: 1}
    to: {table: d.t, mode: merge, keys: id, schema: {id: INT64}}
  count: {kind: read, params: {least: INT64}, from: {query: SELECT COUNT(*) AS n FROM d.t WHERE id >= @least}}
`

func TestDevReloadsAndOutlivesAKill(t *testing.T) {
	u := newUser(t, "pipelines: {}\n")
	d := u.dev()
	u.mentions(u.fails(1, "dev", "--port", "0"), "already running", d.Console)
	u.file("sluice.yaml", twoPipelines)
	u.upload(d.Storage, "drop", "in/first.csv", "id\n1\n")
	u.same(u.ended(d.Console, 1)[0].Status, run.Succeeded)

	u.file("sluice.yaml", "pipelines: [")
	_, described := u.call(http.MethodGet, d.Console, "")
	u.mentions(described, "Orders from the shops")

	u.upload(d.Storage, "drop", "in/a.csv", "id\n2\n")
	u.ok(d.process.Process.Kill())
	_ = d.process.Wait()
	u.file("sluice.yaml", twoPipelines)
	u.ended(u.dev().Console, 2)
	u.same(u.rows("SELECT id FROM d.t ORDER BY id"), "1 2")
}

func TestAURLIsOperatedThroughItsConsole(t *testing.T) {
	server := newUser(t, twoPipelines)
	d := server.dev()
	u := &user{T: t, dir: t.TempDir()}
	target := "--target=" + d.Console
	u.mentions(u.sluice("run", "orders", u.file("a.csv", "id\n1\n2\nx\n"), "--dry-run", target), "Nothing is changed")
	u.same(u.report(0, "run", "orders", "a.csv", "--out", "out", target).Rows.Inserted, int64(2))
	u.mentions(u.read("out/rejects.jsonl"), `"file":"a.csv"`)
	u.same(u.sluice("run", "count", "--param", "least=2", target), `{"n":1}`+"\n")

	failed := u.report(1, "run", "orders", u.file("b.csv", "id,v\n3,a\n"), target)
	u.mentions(u.sluice("runs", "--status", "failed", target), failed.Run)
	u.mentions(u.sluice("runs", failed.Run, target), "b.csv", "on_mismatch")
	u.sluice("sql", "ALTER TABLE d.t ADD COLUMN v STRING", target)
	retried := u.report(0, "retry", failed.Run, target)
	u.mentions(u.fails(1, "cancel", retried.Run, target), "too late")
	u.sluice("backfill", "orders", target)
	u.mentions(u.sluice("doctor", target), "ok    queue", "ok    a task reaches", "ok    orders writes d.t")
	for _, outside := range []string{"gs://drop/private.csv", "gs://drop/in/", "gs://local-sluice/sluice/"} {
		u.mentions(u.fails(2, "run", "orders", outside, target), "not among the files")
	}
	u.same(server.rows("SELECT COUNT(*) FROM d.t"), "3")
}

func TestCloudRunsTheFunctionsInItsOwnProcess(t *testing.T) {
	server := newUser(
		t,
		"staging: {bucket: elsewhere}\npipelines: {p: {kind: read, from: {table: d.t}, to: {files: gs://mine/}}}",
	)
	at := server.dev().Endpoints
	endpoints, err := json.Marshal(at)
	server.ok(err)
	u := &user{T: t, dir: t.TempDir(), env: []string{"SLUICE_ENDPOINTS=" + string(endpoints)}}
	cloud := []string{"--target=cloud", "--project=local", "--staging-bucket=mine"}
	u.same(u.report(0, append(cloud, "load", u.file("a.csv", "id\n7\n"), "d.t")...).Status, run.Succeeded)
	u.same(server.rows("SELECT id FROM d.t"), "7")
	u.same(server.sluice("runs", "--json"), "")
	const european = `{"name": "european", "location": "EUROPE-WEST1"}`
	u.call(http.MethodPost, at.Storage+"/storage/v1/b?project=local", european)
	u.report(0, "load", "a.csv", "near.t", "--target=cloud", "--project=local", "--staging-bucket=european")
	_, dataset := u.call(http.MethodGet, at.BigQuery+"/bigquery/v2/projects/local/datasets/near", "")
	u.mentions(dataset, "europe-west1")
	out, _ := u.exits(1, "doctor", "--target=cloud", "--project=local", "--staging-bucket=absent")
	u.mentions(out, "fix: gcloud storage buckets create gs://absent")
}

// TestGooglesPythonClients runs the example in docs/local.md.
func TestGooglesPythonClients(t *testing.T) {
	python := os.Getenv("SLUICE_TEST_PYTHON")
	if python == "" {
		t.Skip("set SLUICE_TEST_PYTHON to a Python that has google-cloud-bigquery and google-cloud-storage")
	}
	page, err := os.ReadFile("../../docs/local.md")
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	u := newUser(t, block("yaml"))
	self, selfErr := os.Executable()
	u.ok(errors.Join(err, selfErr, os.Symlink(self, u.dir+"/sluice")))
	script := exec.CommandContext(t.Context(), python, u.file("example.py", block("python")))
	script.Dir, script.Env = u.dir, append(os.Environ(), "SLUICE_TEST_MAIN=1", "PATH="+u.dir)
	if out, err := script.CombinedOutput(); err != nil || !strings.Contains(string(out), "passed") {
		t.Errorf("%v\n%s", err, out)
	}
}
