package emulatortests

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/functions/console"
)

const (
	maskKey = "a-long-test-key"
	masksV  = "columns: {mask: {v: {hash: " + maskKey + "}}}"
)

func hashOf(text string) string {
	mac := hmac.New(sha256.New, []byte(maskKey))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func maskScenarios() []scenario {
	return []scenario{{
		"a merge on a masked key",
		`p: {kind: write, trigger: {files: "gs://b/in/*"}, shard_size: 128, keep_staging: true, errors: reject, ` +
			masksV + `, to: {table: t, mode: merge, keys: v}}`,
		mergeMasked,
	}}
}

// mergeMasked drops files whose rows overlap, each with a broken row.
func mergeMasked(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE t (id INT64, v STRING)")
	most := 0
	for file := range 2 {
		count := 1 + r.IntN(25)
		most = max(most, count)
		w.put(fmt.Sprintf("gs://b/in/%d.csv", file), numbered(0, count)+"value-0,0\n")
	}
	w.drain()
	var want []string
	for n := range most {
		want = append(want, fmt.Sprint(n, "|", hashOf(fmt.Sprint("value-", n))))
	}
	w.holds("SELECT id, v FROM t", want...)
	w.lacks("the staging bucket", w.stored(), "value-", maskKey)
}

func (w *world) lacks(where, text string, secrets ...string) {
	w.Helper()
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			w.Errorf("%s shows %s: %q", where, secret, text[max(at-200, 0):min(at+100, len(text))])
		}
	}
}

// shown joins the console's pages and answers.
func (w *world) shown() string {
	paths := []string{"/", "/runs"}
	for _, report := range w.reports() {
		paths = append(paths, "/runs/"+report.Run, "/runs/"+report.Run+"/detail")
	}
	var all strings.Builder
	for _, path := range paths {
		for _, accept := range []string{"text/html", "application/json"} {
			request := httptest.NewRequestWithContext(w.ctx, http.MethodGet, path, nil)
			request.Header.Set("Accept", accept)
			page := httptest.NewRecorder()
			console.New(w.user).ServeHTTP(page, request)
			all.WriteString(page.Body.String())
		}
	}
	return all.String()
}

// It takes over the log, so it runs beside no other test.
func TestAMaskedValueIsNeitherStoredNorLoggedNorShown(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	const common = "keep_staging: true, " + masksV
	w := newLocalWorld(t, `
		names: {kind: lookup, lookup: {table: names, match: {v: v}, return: [name], missing: reject}}
		stops: {kind: write, trigger: {files: "gs://b/in/*"}, `+common+`, to: {table: t}}
		rejects: {kind: write, trigger: {files: "gs://b/in/*"}, errors: reject, lookups: [names], `+common+
		`, to: {table: u, mode: merge, keys: [v]}}
		batches: {kind: write, trigger: {files: "gs://b/in/*", batch: {}}, errors: {policy: reject, limit: 1}, `+common+
		`, to: {table: fresh}}
		reads: {kind: read, from: {table: clear}, `+common+`, to: {files: gs://b/out/, split_by: v}}`)
	w.sql("CREATE TABLE t (id INT64, v STRING); CREATE TABLE u (id INT64, v STRING, name STRING);" +
		"CREATE TABLE clear AS SELECT 1 AS id, 'SECRET' AS v;" +
		"CREATE TABLE names AS SELECT '" + hashOf("SECRET") + "' AS v, 'Ann' AS name")
	for name, content := range map[string]string{
		"good.csv":     "id,v\n1,SECRET\n",
		"bad.csv":      "id,v\n2,SECRET2\n3,x,SECRET\n\"4\"x,SECRET\n5,\"SECRET\"x\n",
		"open.csv":     "id,v\n6,\"SECRET\n",
		"headless.csv": "ann,SECRET\nbo,SECRET\n",
		"bad.jsonl":    `{"id":7,"v":"SECRET7"}` + "\n" + `{"id":8,"v":SECRET}` + "\n",
		"strange.json": `{"SECRET":1,"SECRET":}`,
	} {
		w.put("gs://b/in/"+name, content)
	}
	w.drain()
	w.run("reads")
	w.holds("SELECT id, v, name FROM u", "1|"+hashOf("SECRET")+"|Ann")
	w.same("the read's file", w.get("gs://b/out/"+hashOf("SECRET")+".csv"), "id,v\n1,"+hashOf("SECRET")+"\n")
	logged, err := os.ReadFile(log.Name())
	w.must(err)
	places := map[string]string{"the bucket": w.stored(), "the console": w.shown(), "the log": string(logged)}
	for where, text := range places {
		w.mentions(text, "failed")
		w.lacks(where, text, "SECRET", maskKey)
	}
}
