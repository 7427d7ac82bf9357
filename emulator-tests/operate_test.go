package emulatortests

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sql/table"
)

func (w *world) retry(id string, force bool) run.Report {
	w.Helper()
	report, err := w.user.Retry(w.ctx, id, force)
	w.must(err)
	w.drain()
	return w.report(report.Run)
}

func TestRetryFindsAnArchivedFileAndSparesLaterRows(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, trigger: {files: "gs://b/in/*"}, `+
			`archive: {succeeded: gs://b/done/, failed: gs://b/failed/}, to: {table: t, mode: merge, keys: id}}`,
	)
	w.sql("CREATE TABLE t (id INT64)")
	w.put("gs://b/in/a.csv", "id,v\n1,first\n")
	w.drain()
	first := w.failed(w.reports()[0], "no column v")
	w.sql("ALTER TABLE t ADD COLUMN v STRING")
	w.ok(w.send("p", "id,v\n1,second\n"))
	_, err := w.user.Retry(w.ctx, first.Run, false)
	w.mentions(err.Error(), "--force")
	again := w.ok(w.retry(first.Run, true))
	w.same("a second retry", w.retry(first.Run, true).Run, again.Run)
	w.holds("SELECT v FROM t", "first")
	w.same("the bucket", w.objects("gs://b/"), []string{"done/in/a.csv"})
}

func TestRetryAfterTheCommitOnlyRunsPostSQL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, post_sql: INSERT log VALUES (1), to: {table: t}}`)
	failed := w.failed(w.send("p", numbered(0, 1)), "post_sql")
	w.sql("CREATE TABLE log (n INT64)")
	w.same("counts", w.ok(w.retry(failed.Run, false)).Rows, failed.Rows)
	w.holds("SELECT (SELECT COUNT(*) FROM t), (SELECT COUNT(*) FROM log)", "1|1")
}

func TestCancelComesBeforeTheCommitOrNotAtAll(t *testing.T) {
	t.Parallel()
	for call, want := range map[string]run.Status{"work/": run.Cancelled,
		"POST /bigquery/v2/projects/local/jobs": run.Succeeded} {
		w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
		w.sql("CREATE TABLE t (id INT64, v STRING)")
		w.must(w.emulator.Route(""))
		id := w.start("p", numbered(0, 1), "Content-Type", "text/csv")
		w.wire.once(call, func() { _, _ = w.user.Cancel(w.ctx, id) })
		w.must(w.emulator.Route(w.server.URL))
		w.drain()
		w.same(
			call,
			[]any{w.report(id).Status, len(w.rows("SELECT * FROM t")) == 1},
			[]any{want, want == run.Succeeded},
		)
	}
}

func TestTimeoutFreesTheTurnAndSparesThoseWhoWaited(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		slow: {kind: write, timeout: 1h, retry: {attempts: 1000, interval: 10m, on: [notFound]},
		  pre_sql: SELECT * FROM missing, to: {table: t}}
		quick: {kind: write, timeout: 10m, to: {table: t}}`)
	slow, quick := w.start("slow", `{"rows": [{"id": 1}]}`), w.start("quick", `{"rows": [{"id": 2}]}`)
	w.drain()
	w.failed(w.report(slow), "timeout of 1h")
	w.same(
		"it waited past its own timeout",
		w.ok(w.report(quick)).FinishedAt.Sub(w.report(quick).StartedAt) > time.Hour,
		true,
	)
	w.holds("SELECT id FROM t", "2")
}

func TestNotificationsAreTriedAgainAndFollowersInherit(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	heard := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			heard <- r.Header.Get("ce-type") + " " + r.Header.Get("ce-id") + " " + string(body)
		}
	}))
	defer receiver.Close()
	w := newLocalWorld(t, `
		p: {kind: read, params: {day: {type: DATE}}, from: {query: "SELECT 1 AS n"},
		  notify: {url: "`+receiver.URL+`/secret-path"}, to: {table: t}}
		next: {kind: read, trigger: {after: p}, from: {query: "SELECT @day AS day, n FROM t"},
		  to: {table: "u_{day:%Y%m%d}"}}`)
	report := w.run("p&param.day=2024-01-31")
	w.mentions(<-heard, "sluice.run.succeeded "+report.Run, `"query":"SELECT 1 AS n"`, `"offset":1`, `"version":1`)
	w.holds("SELECT * FROM u_20240131", "2024-01-31|1")
	for _, name := range w.objects("gs://local-sluice/") {
		w.same("the ledger holds the address", strings.Contains(w.get("gs://local-sluice/"+name), "secret-path"), false)
	}
}

func TestATopicHearsOfAFailure(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, notify: {topic: failures, on: [failed]}, to: {table: t}}
		alarm: {kind: read, trigger: {topic: failures}, from: {query: SELECT 1 AS n}, post_sql: INSERT log VALUES (1)}`)
	w.sql("CREATE TABLE t (id INT64); CREATE TABLE log (n INT64)")
	w.ok(w.send("p", "id\n1\n"))
	w.failed(w.send("p", "id\nx\n"))
	w.same("statuses", w.statuses(), []string{"succeeded", "failed", "succeeded"})
	w.holds("SELECT n FROM log", "1")
}

func TestJobsFollowTheirDataToItsRegion(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, labels: {team: data}, post_sql: "INSERT north.log VALUES (1)",
		  to: {table: north.t, mode: merge, keys: id}}
		out: {kind: read, from: {query: "SELECT id FROM north.t", via: staging}, to: {table: copy}}`)
	w.sql("CREATE SCHEMA sluice_staging")
	north, err := w.bigQuery().Name("north.log")
	w.must(err)
	_, err = w.bigQuery().EnsureDataset(w.ctx, north, "europe-north1")
	w.must(err)
	w.must(w.bigQuery().Create(w.ctx, table.Info{Name: north, Schema: schema.Schema{{Name: "n", Type: schema.Int64}}}))
	detail, err := w.user.Detail(w.ctx, w.ok(w.send("p", numbered(0, 2))).Run)
	w.must(err)
	for _, sent := range detail.SentJobs {
		w.same(sent.Step, []string{sent.Job.Location, sent.Job.Labels["team"]}, []string{"europe-north1", "data"})
	}
	w.run("out")
	w.holds("SELECT id FROM copy", "0", "1")
}

func TestDryRunChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		`p: {kind: write, from: {folder: gs://b/in/}, pre_sql: DELETE t WHERE TRUE, `+
			`to: {table: t, mode: merge, keys: id, on_mismatch: alter}}`,
	)
	w.sql("CREATE TABLE t AS SELECT 1 AS id")
	w.put("gs://b/in/a.csv", "id,colour\n1.5,red\n")
	var told strings.Builder
	w.must(w.user.DryRun(w.ctx, order.Request{Pipeline: "p"}, &told))
	w.mentions(
		told.String(),
		"add column colour STRING",
		"from INT64 to NUMERIC",
		"DELETE t WHERE TRUE",
		"MERGE",
		"1 good",
		"Bytes to be billed",
	)
	w.holds("SELECT * FROM t", "1")
	w.same("runs", w.statuses(), []string{})
}

func TestBackfillTakesOnlyWhatWasMissed(t *testing.T) {
	t.Parallel()
	for _, batch := range []string{"", ", batch: {window: 1s}"} {
		w := newLocalWorld(
			t,
			`p: {kind: write, trigger: {files: "gs://b/new-*"`+batch+`}, to: {table: t, mode: merge, keys: id}}`,
		)
		w.put("gs://b/old.csv", "id,v\n1,old\n")
		w.put("gs://b/new-1.csv", "id,v\n2,stale\n")
		w.drain()
		w.sql("UPDATE t SET v = 'corrected' WHERE TRUE")
		w.configure(
			`p: {kind: write, trigger: {files: "gs://b/*"` + batch + `}, to: {table: t, mode: merge, keys: id}}`,
		)
		for _, want := range []int{1, 0} {
			started, err := w.user.Backfill(w.ctx, "p")
			w.must(err)
			w.drain()
			w.same("runs started", len(started), want)
		}
		w.holds("SELECT v FROM t", "old", "corrected")
	}
}

func TestCallersReachOnlyWhatTheirPipelineNames(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `
		p: {kind: write, params: {shop: {default: a}, n: {type: INT64, default: 1}},
		  trigger: {files: "gs://b/in/*.txt"}, to: {table: "t_{shop}"}}
		folder: {kind: write, params: {team: {default: a}}, from: {folder: "gs://b/teams/{team}/"}, to: {table: t}}
		out: {kind: read, params: {name: {}}, from: {query: SELECT 1}, to: {files: "gs://b/out/{name}/"}}`)
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"/write?pipeline=nothing", `{}`, 404},
		{"/read?pipeline=p", `{}`, 404},
		{"/write?pipeline=p", `{}`, 400},
		{"/write?pipeline=p", `{"rows": [], "table": "other"}`, 400},
		{"/write?pipeline=p", `{"files": ["gs://b/private/a.txt"]}`, 403},
		{"/write?pipeline=p", `{"files": ["gs://b/in/../a.txt"]}`, 403},
		{"/write?pipeline=p", `{"files": ["gs://local-sluice/sluice-d/uploads/folder/a.txt"]}`, 403},
		{"/write?pipeline=p", `{"files": ["/etc/hostname"]}`, 400},
		{"/write?pipeline=p", `{"files": ["gs://b/in/missing.txt"]}`, 400},
		{"/write?pipeline=p", `{"rows": [], "params": {"shop": "a.b"}}`, 400},
		{"/write?pipeline=p", `{"rows": [], "params": {"shop": "a$2024"}}`, 400},
		{"/write?pipeline=p", `{"rows": [], "params": {"n": "1; DROP"}}`, 400},
		{"/write?pipeline=p", `{"rows": [], "params": {"other": 1}}`, 400},
		{"/write?pipeline=p", `{"rows": ["` + strings.Repeat("x", 32<<20) + `"]}`, 413},
		{"/write?pipeline=folder", `{"params": {"team": ".."}}`, 400},
		{"/read?pipeline=out", `{"params": {"name": "../../x"}}`, 400},
	} {
		answer := w.post(c.path, c.body)
		var problem struct{ Status int }
		if answer.broken == nil || c.status != 413 {
			w.must(json.Unmarshal([]byte(answer.body), &problem))
			w.same(
				c.path+" "+c.body[:min(len(c.body), 80)],
				[]any{answer.status, problem.Status, answer.header.Get("Content-Type")},
				[]any{c.status, c.status, "application/problem+json"},
			)
		}
	}
	w.same("runs", w.statuses(), []string{})
}

func TestOneTriggerIsOneRun(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		`p: {kind: write, trigger: {topic: in, files: "gs://b/{shop}/*"}, columns: {add: {at: {meta: run_time}}}, `+
			`to: {table: "t{shop}"}}`,
	)
	const row = `{"rows": [{"id": 1}], "params": {"shop": "s"}}`
	message := func(id, data string) {
		body, err := json.Marshal(map[string]any{"message": map[string]any{"messageId": id, "data": []byte(data)}})
		w.must(err)
		w.post("/write-event", string(body), "ce-specversion", "1.0", "ce-id", id, "Content-Type", "application/json",
			"ce-source", "//pubsub.googleapis.com/projects/local/topics/in", "ce-type",
			"google.cloud.pubsub.topic.v1.messagePublished")
	}
	for range 2 {
		w.same("status", w.post("/write?pipeline=p&wait=1m", row, "Idempotency-Key", "k").status, 200)
		w.post(
			"/write?pipeline=p",
			row,
			"X-CloudScheduler-JobName",
			"j",
			"X-CloudScheduler-ScheduleTime",
			"2024-01-01T06:00:00-08:00",
		)
		message("1", row)
		message("2", "not JSON")
	}
	w.same(
		"another body",
		w.post("/write?pipeline=p", `{"rows": [], "params": {"shop": "s"}}`, "Idempotency-Key", "k").status,
		409,
	)
	w.put("gs://b/no.table/a.csv", "id\n1\n")
	w.drain()
	w.same("statuses", w.statuses(), []string{"succeeded", "succeeded", "succeeded", "failed", "failed"})
	w.holds("SELECT COUNT(*), COUNTIF(`at` = '2024-01-01 14:00:00') FROM ts", "3|1")
}

func TestACallerWhoLeavesWithNoKeyAndNoIDLeavesNoRows(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, to: {table: t}}`)
	ctx, leave := context.WithCancel(w.ctx)
	defer leave()
	w.wire.once("CreateTask", leave)
	request := httptest.NewRequestWithContext(
		ctx,
		http.MethodPost,
		"/write?pipeline=p",
		strings.NewReader(`{"rows": [{"id": 1}]}`),
	)
	w.serve(httptest.NewRecorder(), request)
	w.ok(w.attempt("p", `{"rows": [{"id": 1}]}`))
	w.same("statuses", w.statuses(), []string{"cancelled", "succeeded"})
	w.holds("SELECT id FROM t", "1")
}
