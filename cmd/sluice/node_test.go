package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestGooglesNodeClients runs the example in docs/local.md.
func TestGooglesNodeClients(t *testing.T) {
	modules := os.Getenv("SLUICE_TEST_NODE_MODULES")
	if modules == "" {
		t.Skip("set SLUICE_TEST_NODE_MODULES to a folder that has @google-cloud/bigquery and @google-cloud/storage")
	}
	u := newUser(t, `pipelines: {orders: {kind: write, trigger: {files: "gs://drop/orders/*.csv"}, `+
		`to: {table: shop.orders, mode: merge, keys: [id]}}}`)
	page, err := os.ReadFile("../../docs/local.md")
	u.ok(err)
	_, example, _ := strings.Cut(string(page), "```js\n")
	example, _, _ = strings.Cut(example, "```")
	d := u.dev()
	addresses := strings.NewReplacer(
		"http://127.0.0.1:8480", d.Console, "http://127.0.0.1:8481", d.Storage, "http://127.0.0.1:8482", d.BigQuery,
	)
	u.ok(os.Symlink(modules, u.dir+"/node_modules"))
	script := exec.CommandContext(t.Context(), "node", u.file("example.mjs", addresses.Replace(example)))
	script.Dir = u.dir
	if out, err := script.CombinedOutput(); err != nil || !strings.Contains(string(out), "passed") {
		t.Errorf("%v\n%s", err, out)
	}
}
