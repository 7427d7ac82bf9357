package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/shared/run"
)

const madeUpToken = "made-up-token"

// proxy sends requests on under the next server's name, as Cloud Run's front end and gcloud's proxy do.
func (u *user) proxy(to string, admit func(*http.Request) bool) string {
	target, err := url.Parse(to)
	u.ok(err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(r) {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	u.Cleanup(server.Close)
	return server.URL
}

// guardedConsole deploys a pipeline whose query never ends. Its console wants the token.
func guardedConsole(t *testing.T) (u *user, standIns *emulator.Emulator, address string) {
	u = newUser(t, `
connections: {default: {location: US}}
staging: {bucket: stage}
pipelines: {p: {kind: read, from: {query: '`+endlessQuery+`'}, to: {table: d.t}}}`)
	standIns, at := u.deployAll("shard", "finalize", "console")
	const numbers = "CREATE SCHEMA d; CREATE TABLE d.n AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 100000)) AS n"
	u.sluice("sql", numbers, "--target", at["console"])
	hasToken := func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+madeUpToken }
	return u, standIns, u.proxy(at["console"], hasToken)
}

// jobs gives BigQuery's own list of the jobs in a state.
func (u *user) jobs(standIns *emulator.Emulator, state string) string {
	jobs := standIns.Endpoints.BigQuery + "/bigquery/v2/projects/local/jobs"
	_, listed := u.call(http.MethodGet, jobs+"?stateFilter="+state, "")
	return listed
}

func TestTheCommandLineCancelsARunningJobWithItsToken(t *testing.T) {
	u, standIns, console := guardedConsole(t)
	target := "--target=" + console
	u.env = append(u.env, "SLUICE_ID_TOKEN=wrong")
	u.mentions(u.fails(1, "runs", target), "roles/run.invoker")
	u.env = append(u.env, "SLUICE_ID_TOKEN="+madeUpToken)

	var started run.Report
	_, text := u.call(http.MethodPost, console+"/runs", `{"pipeline": "p"}`, "Authorization", "Bearer "+madeUpToken)
	u.ok(json.Unmarshal([]byte(text), &started))
	u.eventually("its job", func() bool { return strings.Contains(u.jobs(standIns, "running"), started.Run) })
	u.same(u.report(0, "cancel", started.Run[:8], target).Status, run.Cancelled)
	u.eventually("the job's end", func() bool { return !strings.Contains(u.jobs(standIns, "running"), started.Run) })
	u.mentions(u.jobs(standIns, "done"), "User requested cancellation")

	u.sluice("pause", "p", target)
	u.mentions(u.sluice("runs", "--summary", "--since", "1h", target), "cancelled (paused since")
	u.sluice("resume", "p", target)
	u.mentions(u.fails(0, "replay", "p", "--since", "1h", target), "no input")
	u.mentions(u.fails(0, "runs", "--until", "1h", target), "no such runs")
}

func TestABrowserCancelsARunningJobThroughAProxyAndNoOtherSiteCan(t *testing.T) {
	u, standIns, console := guardedConsole(t)
	b := u.browser()
	near := u.proxy(console, func(r *http.Request) bool {
		r.Header.Set("Authorization", "Bearer "+madeUpToken)
		return true
	})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/pipelines/p/pause"><button>Win</button>`, near)
	}))
	defer other.Close()
	b.open(other.URL, "Win")
	b.click("Win", "cross-origin")

	b.open(near+"/pipelines/p", "Pause")
	u.same(strings.Contains(b.text(), "Resume"), false)
	b.click("Run now", "BigQuery jobs", "SUM(MOD")
	u.eventually("its job", func() bool { return strings.Contains(u.jobs(standIns, "running"), "RUNNING") })
	b.click("Cancel", "the run was cancelled")
	u.eventually("the job's end", func() bool { return !strings.Contains(u.jobs(standIns, "running"), "RUNNING") })
}
