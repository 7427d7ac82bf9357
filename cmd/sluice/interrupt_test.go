package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/bqsluice/sluice/cmd/sluice/internal/cli"
	"github.com/bqsluice/sluice/shared/run"
)

// endlessQuery takes days on the table that newSlowUser makes.
const endlessQuery = "SELECT SUM(MOD(a.n + b.n + c.n, 7)) AS n FROM d.n a, d.n b, d.n c"

func newSlowUser(t *testing.T) *user {
	u := newUser(
		t,
		"connections: {default: {location: US}}\npipelines: {p: {kind: read, from: {query: '"+endlessQuery+"'}, to: "+
			"{table: d.t}}}",
	)
	u.sluice("sql", "CREATE SCHEMA d; CREATE TABLE d.n AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 100000)) AS n")
	return u
}

// interrupt signals a command as soon as a run is listed, and gives its standard error.
func (u *user) interrupt(args ...string) string {
	var log bytes.Buffer
	command := u.command(args...)
	command.Stderr = &log
	u.ok(command.Start())
	// A look that came first would host the state, and wait for the endless command to leave.
	u.eventually("a host", func() bool {
		probe := flock.New(filepath.Join(u.dir, ".sluice", "ready.lock"))
		defer probe.Close()
		free, err := probe.TryRLock()
		return !free && err == nil
	})
	u.eventually("a run", func() bool { return u.sluice("runs", "--json") != "" })
	u.ok(command.Process.Signal(os.Interrupt))
	_ = command.Wait()
	u.same(command.ProcessState.ExitCode(), 1)
	return log.String()
}

func TestAnInterruptCancelsTheRun(t *testing.T) {
	u := newSlowUser(t)
	u.mentions(u.interrupt("run", "p"), "Cancelling run")
	u.mentions(u.sluice("runs", "--json"), `"cancelled"`)
}

// interruptAt runs a command against the dev server, and interrupts it when a POST to a path with this ending has
// taken effect and is not yet answered. It gives that answer.
func (d *dev) interruptAt(ending string, args ...string) (answer []byte) {
	ctx, interrupt := context.WithCancel(d.Context())
	defer interrupt()
	answers := make(chan []byte, 1)
	relay := func(address string, rewrite *strings.Replacer) *httptest.Server {
		target, err := url.Parse(address)
		d.ok(err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ModifyResponse = func(reply *http.Response) error {
			body, err := io.ReadAll(reply.Body)
			if reply.Request.Method == http.MethodPost && strings.HasSuffix(reply.Request.URL.Path, ending) {
				answers <- body
				interrupt()
			}
			reply.Header.Del("Content-Length")
			reply.Body = io.NopCloser(strings.NewReader(rewrite.Replace(string(body))))
			return err
		}
		return httptest.NewServer(proxy)
	}
	bigQuery := relay(d.BigQuery, strings.NewReplacer())
	defer bigQuery.Close()
	console := relay(d.Console, strings.NewReplacer(`"`+d.BigQuery+`"`, `"`+bigQuery.URL+`"`))
	defer console.Close()
	d.same(cli.Run(ctx, append(args, "--target", console.URL), nil, io.Discard, io.Discard), 1)
	select {
	case answer = <-answers:
	default:
		d.Fatalf("sluice %q sent nothing to %s", args, ending)
	}
	return answer
}

func TestAnInterruptCancelsWhatIsStillStarting(t *testing.T) {
	d := newSlowUser(t).dev()
	var started run.Report
	d.ok(json.Unmarshal(d.interruptAt("/runs", "run", "p"), &started))
	d.same(d.report(0, "runs", started.Run).Status, run.Cancelled)

	d.ok(json.Unmarshal(d.interruptAt("/retry", "retry", started.Run), &started))
	d.same(d.report(0, "runs", started.Run).Status, run.Cancelled)

	var job struct{ JobReference struct{ JobID string } }
	d.ok(json.Unmarshal(d.interruptAt("/jobs", "sql", endlessQuery), &job))
	_, result := d.call(
		http.MethodGet,
		d.BigQuery+"/bigquery/v2/projects/local/queries/"+job.JobReference.JobID+"?timeoutMs=60000",
		"",
	)
	d.mentions(result, "cancel")
}

func TestAnInterruptedBackfillSaysThatItsRunsGoOn(t *testing.T) {
	u := newSlowUser(t)
	d := u.dev()
	u.call(http.MethodPost, d.Storage+"/storage/v1/b?project=local", `{"name": "drop"}`)
	u.upload(d.Storage, "drop", "a.csv", "n\n1\n")
	u.file(
		"sluice.yaml",
		"pipelines: {p: {kind: read, trigger: {files: 'gs://drop/*'}, from: {query: '"+endlessQuery+"'}, to: "+
			"{table: d.t}}}",
	)
	u.mentions(u.interrupt("backfill", "p"), "go on", "sluice backfill p")
	u.mentions(u.sluice("runs", "--json"), `"running"`)
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	u := newUser(t, "")
	for _, args := range [][]string{{"load", "-", "d.t"}, {"sql", "-"}} {
		command := u.command(args...)
		in, err := command.StdinPipe()
		u.ok(errors.Join(err, command.Start()))
		// This is more than a pipe holds, so the command is reading by the time it is written.
		_, err = io.WriteString(in, strings.Repeat("1\n", 1<<20))
		u.ok(errors.Join(err, command.Process.Signal(os.Interrupt)))
		_ = command.Wait()
		u.same(command.ProcessState.ExitCode(), 1)
	}
	u.same(u.sluice("runs", "--json"), "")
}

func TestAReadWhoseReaderLeavesIsCancelled(t *testing.T) {
	u := newUser(
		t,
		"pipelines: {p: {kind: read, from: {query: 'SELECT n FROM UNNEST(GENERATE_ARRAY(1, 200000)) AS n'}}}",
	)
	var log bytes.Buffer
	command := u.command("run", "p")
	command.Stderr = &log
	out, err := command.StdoutPipe()
	u.ok(errors.Join(err, command.Start()))
	_, err = out.Read(make([]byte, 1))
	u.ok(errors.Join(err, out.Close()))
	_ = command.Wait()
	u.mentions(log.String(), "broken pipe", "was cancelled")
	u.mentions(u.sluice("runs", "--json"), `"cancelled"`)
}
