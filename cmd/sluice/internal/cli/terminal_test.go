//go:build cgo

package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/cli"
)

var (
	// pageStep is a file to save, with its name and content, or a block of commands.
	pageStep = regexp.MustCompile("(?s)Save this as `([^`]+)`[^`\n]*:\n\n```\\w*\n(.*?)```|```console\n(.*?)```")
	word     = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)
	runID    = regexp.MustCompile(`\b[0-9a-f]{24}\b`)
	// varying is what differs from one run to the next: its ID and its time.
	varying = regexp.MustCompile(runID.String() + `| in [0-9.]+ ?m?s\b`)
)

// follow does what a page tells its reader to. Where it shows output, that must be what the command prints.
func follow(t *testing.T, page string) {
	steps := pageStep.FindAllStringSubmatch(page, -1)
	if len(steps) == 0 {
		t.Fatal("the page has no steps")
	}
	reader := &terminal{t: t}
	// ownIDs has, for each run whose ID the page shows, the one that its reader got.
	ownIDs := map[string]string{}
	for _, step := range steps {
		if step[1] != "" {
			save(t, step[1], step[2])
		}
		for _, exchange := range strings.Split("\n"+step[3], "\n$ ")[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			command = runID.ReplaceAllStringFunc(command, func(shown string) string { return ownIDs[shown] })
			got := reader.enter(command, strings.Contains("\n"+want, "\nsluice: "))
			ownIDs[runID.FindString(want)] = runID.FindString(got)
			if want != "" && !agrees(got, want) {
				t.Errorf("%s printed\n%s\nand not\n%s", command, got, want)
			}
		}
	}
}

// agrees compares output with what a page shows, which may break off with an ellipsis.
func agrees(got, shown string) bool {
	start, breaksOff := strings.CutSuffix(steady(shown), "…")
	if breaksOff {
		return strings.HasPrefix(steady(got), start)
	}
	return steady(got) == start
}

func steady(output string) string { return varying.ReplaceAllString(strings.TrimSpace(output), "") }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func save(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// terminal knows the few commands that the manual uses.
type terminal struct {
	t       *testing.T
	dev     struct{ Console, Storage string }
	stopDev func()
}

func (r *terminal) enter(command string, fails bool) string {
	var words []string
	for _, found := range word.FindAllStringSubmatch(command, -1) {
		words = append(words, found[1]+found[2]+found[3])
	}
	switch {
	case words[0] == "cat":
		return read(r.t, words[1])
	case words[0] == "cp":
		save(r.t, words[2], read(r.t, words[1]))
	case words[0] == "mkdir":
		must(r.t, os.Mkdir(words[1], 0o750))
	case words[0] == "rm":
		must(r.t, os.Remove(words[1]))
	case words[0] == "curl" && words[1] == "--data-binary":
		r.drop(strings.TrimPrefix(words[2], "@"), words[3])
	case command == "sluice dev" || command == "sluice dev &":
		r.startDev()
	case command == "kill %1":
		r.stopDev()
	case words[0] == "sluice":
		return r.sluice(words[1:], fails)
	default:
		r.t.Fatalf("the test cannot type %s", command)
	}
	return ""
}

// sluice gives standard output, and after a failure standard error too.
func (r *terminal) sluice(args []string, fails bool) string {
	var out, log strings.Builder
	status := cli.Run(r.t.Context(), args, strings.NewReader(""), &out, &log)
	if (status != 0) != fails {
		r.t.Fatalf("%q exited with %d:\n%s%s", args, status, out.String(), log.String())
	}
	if fails {
		return out.String() + log.String()
	}
	return out.String()
}

// startDev serves on free ports, since the manual's may be taken.
func (r *terminal) startDev() {
	ctx, cancel := context.WithCancel(r.t.Context())
	printed, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		cli.Run(ctx, []string{"dev", "--json", "--port", "0"}, strings.NewReader(""), out, io.Discard)
		_ = out.Close()
	}()
	r.stopDev = func() {
		cancel()
		<-ended
	}
	r.t.Cleanup(r.stopDev)
	err := json.NewDecoder(printed).Decode(&r.dev)
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	must(r.t, err)
}

// drop uploads a file, and waits for its run as a reader would.
func (r *terminal) drop(file, address string) {
	path, isLocal := strings.CutPrefix(address, "http://127.0.0.1:8481")
	if !isLocal {
		r.t.Fatalf("%s is not the local Cloud Storage", address)
	}
	before := len(r.statuses())
	r.call(http.MethodPost, r.dev.Storage+path, read(r.t, file), new(any))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		statuses := r.statuses()
		if len(statuses) > before && !slices.Contains(statuses, "running") {
			return
		}
	}
	r.t.Fatalf("no run of %s ended", file)
}

func (r *terminal) statuses() (statuses []string) {
	var list struct{ Runs []struct{ Status string } }
	r.call(http.MethodGet, r.dev.Console+"/runs", "", &list)
	for _, listed := range list.Runs {
		statuses = append(statuses, listed.Status)
	}
	return statuses
}

func (r *terminal) call(method, address, body string, into any) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(body))
	must(r.t, err)
	answer, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode != http.StatusOK {
		r.t.Fatalf("%s %s answered %s", method, address, answer.Status)
	}
	must(r.t, json.NewDecoder(answer.Body).Decode(into))
}
