package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run"
)

// TestMain lets the test binary stand for the program, and for a deployed function.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv("FUNCTION_TARGET") != "":
		serveFunction()
	case os.Getenv("SLUICE_TEST_MAIN") != "":
		main()
	}
	os.Exit(m.Run())
}

// user is an empty folder with the program in it.
type user struct {
	*testing.T
	dir string
	env []string
}

func newUser(t *testing.T, config string) *user {
	if t.Parallel(); !emulator.HasBigQuery {
		t.Skip("the BigQuery stand-in needs cgo")
	}
	u := &user{T: t, dir: t.TempDir()}
	if config != "" {
		u.file("sluice.yaml", config)
	}
	return u
}

func (u *user) ok(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) same(got, want any) {
	u.Helper()
	if !reflect.DeepEqual(got, want) {
		u.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func (u *user) mentions(text string, words ...string) {
	u.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			u.Errorf("no %q in:\n%s", word, text)
		}
	}
}

// eventually waits for something to hold. Its limit is there only to end a test that hangs.
func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for patience := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(patience) {
			u.Fatalf("still waiting for %s", what)
		}
	}
}

func (u *user) file(name, content string) string {
	path := filepath.Join(u.dir, name)
	u.ok(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return name
}

func (u *user) read(name string) string {
	u.Helper()
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	u.ok(err)
	return string(content)
}

func (u *user) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	u.ok(err)
	command := exec.CommandContext(u.Context(), self, args...)
	command.Dir, command.Env = u.dir, append(append(os.Environ(), "SLUICE_TEST_MAIN=1"), u.env...)
	return command
}

// exits runs a command that must end with a status, and gives its two streams.
func (u *user) exits(status int, args ...string) (stdout, stderr string) {
	u.Helper()
	var out, log bytes.Buffer
	command := u.command(args...)
	command.Stdout, command.Stderr = &out, &log
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		u.Errorf("sluice %q: %v, want status %d\n%s%s", args, err, status, &out, &log)
	}
	return out.String(), log.String()
}

func (u *user) sluice(args ...string) string {
	u.Helper()
	out, _ := u.exits(0, args...)
	return out
}

func (u *user) fails(status int, args ...string) string {
	u.Helper()
	_, log := u.exits(status, args...)
	return log
}

func (u *user) report(status int, args ...string) (report run.Report) {
	u.Helper()
	out, _ := u.exits(status, append(args, "--json")...)
	u.ok(json.Unmarshal([]byte(out), &report))
	return report
}

// rows gives a query's rows as CSV, with a space between rows.
func (u *user) rows(query string) string {
	u.Helper()
	return strings.Join(strings.Fields(u.sluice("sql", "--format", "csv", query))[1:], " ")
}

type dev struct {
	*user
	session.Addresses
	process *exec.Cmd
}

func (u *user) dev(flags ...string) *dev {
	d := &dev{user: u, process: u.command(append([]string{"dev", "--json", "--port", "0"}, flags...)...)}
	d.process.Cancel = func() error { return d.process.Process.Signal(syscall.SIGTERM) }
	d.process.Stderr, d.process.WaitDelay = u.Output(), 20*time.Second
	out, err := d.process.StdoutPipe()
	u.ok(errors.Join(err, d.process.Start()))
	u.Cleanup(func() { _ = d.process.Wait() })
	line, err := bufio.NewReader(out).ReadBytes('\n')
	u.ok(errors.Join(err, json.Unmarshal(line, &d.Addresses)))
	return d
}

func (u *user) call(method, url, body string, header ...string) (int, string) {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), method, url, strings.NewReader(body))
	u.ok(err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	u.ok(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	u.ok(err)
	return reply.StatusCode, string(text)
}

func (u *user) upload(storage, bucket, name, content string) {
	u.Helper()
	status, _ := u.call(
		http.MethodPost,
		storage+"/upload/storage/v1/b/"+bucket+"/o?uploadType=media&name="+name,
		content,
	)
	u.same(status, http.StatusOK)
}

// ended waits until a console has this many runs and all have ended, and gives them newest first.
func (u *user) ended(address string, count int) []run.Report {
	u.Helper()
	var listing console.Listing
	u.eventually(fmt.Sprint(count, " runs"), func() bool {
		_, text := u.call(http.MethodGet, address+"/runs", "")
		u.ok(json.Unmarshal([]byte(text), &listing))
		return len(listing.Runs) >= count
	})
	for i := range listing.Runs {
		_, text := u.call(http.MethodGet, address+"/runs/"+listing.Runs[i].Run+"?wait=30s", "")
		u.ok(json.Unmarshal([]byte(text), &listing.Runs[i]))
	}
	return listing.Runs
}
