package emulatortests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

// feed is a pipeline that marks each row with the version of its config.
func feed(version, to, more string) string {
	const format = `p: {kind: write, trigger: {files: "gs://b/in/*.csv"},
		 columns: {add: {by: {value: %s}}}, to: {%s}, %s}`
	return fmt.Sprintf(format, version, "table: t, "+to, more)
}

const archived = "archive: {succeeded: gs://b/done/, failed: gs://b/bad/}"

// arrive drops files one after another, names and contents in turn.
func (w *world) arrive(files ...string) {
	w.Helper()
	for i := 0; i < len(files); i += 2 {
		w.put("gs://b/in/"+files[i], files[i+1])
		w.drain()
		w.clock.Advance(time.Minute)
	}
}

// replay takes all of p's history unless it is told otherwise, and waits for the runs.
func (w *world) replay(asked operate.Replay) (operate.Replayed, error) {
	w.Helper()
	asked.Pipeline = "p"
	if asked.Since.IsZero() {
		asked.Since = w.clock.Now().AddDate(0, 0, -30)
	}
	replayed, err := w.user.Replay(w.ctx, asked)
	w.drain()
	return replayed, err
}

func (w *world) replays(asked operate.Replay, runs int) {
	w.Helper()
	replayed, err := w.replay(asked)
	w.must(err)
	w.same("the replay's runs", len(replayed.Runs), runs)
}

func (w *world) refusesReplay(asked operate.Replay, words ...string) {
	w.Helper()
	before := len(w.reports())
	_, err := w.replay(asked)
	w.mentions(fmt.Sprint(err), words...)
	w.same("runs after a refusal", len(w.reports()), before)
}

func TestAReplayTakesEachInputOnceInItsFirstOrder(t *testing.T) {
	t.Parallel()
	const merge = "mode: merge, keys: id"
	w := setup{seed: 3, faults: 0.03, kills: 0.01}.world(t, feed("old", merge, archived))
	w.arrive("z.csv", "id,v\n1,a\n2,a\n", "wide.csv", "id,v,w\n2,b,x\n3,b,x\n")
	w.arrive("z.csv", "id,v\n1,c\n", "a.csv", "id,v\n3,d\n")
	w.configure(feed("new", merge+", on_mismatch: alter", archived))
	for _, key := range []string{"one", "one", "two"} {
		w.replays(operate.Replay{Key: key}, 4)
		w.holds("SELECT id, v, `by` FROM t", "1|c|new", "2|b|new", "3|d|new")
	}
	w.same("runs", len(w.reports()), 12)
	w.same("the failed archive", len(w.objects("gs://drop/bad/")), 0)
}

func TestAReplayPassesWhatAPauseHolds(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, feed("old", "mode: merge, keys: id", ""))
	w.arrive("a.csv", "id,v\n1,a\n", "b.csv", "id,v\n1,b\n")
	w.configure(feed("new", "mode: merge, keys: id", ""))
	w.must(w.user.Pause(w.ctx, "p"))
	w.put("gs://b/in/c.csv", "id,v\n1,c\n")
	w.pass(time.Minute)
	_, err := w.user.Replay(w.ctx, operate.Replay{Pipeline: "p", Since: w.clock.Now().Add(-time.Hour)})
	w.must(err)
	w.pass(time.Minute)
	w.holds("SELECT v, `by` FROM t", "b|new")
	w.must(w.user.Resume(w.ctx, "p"))
	w.drain()
	w.holds("SELECT v, `by` FROM t", "c|new")
}

func TestAReplayAsksBeforeItLosesRows(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, feed("old", "mode: merge, keys: id", ""))
	w.arrive("a.csv", "id,v\n1,a\n")
	between := w.clock.Now()
	w.arrive("b.csv", "id,v\n1,b\n")
	w.refusesReplay(operate.Replay{Until: between}, "came later", "--force")
	w.remove("gs://b/in/b.csv")
	w.refusesReplay(operate.Replay{}, "in/b.csv", "left out", "--force")
	w.replays(operate.Replay{Force: true, DryRun: true}, 1)
	w.holds("SELECT v FROM t", "b")
	w.replays(operate.Replay{Force: true}, 1)
	w.holds("SELECT v FROM t", "a")
}

func TestAReplayNeverDoublesAnAppend(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, feed("old", "", archived))
	w.arrive("a.csv", "id\n1\n")
	w.refusesReplay(operate.Replay{Force: true}, "would double", "resent")
	w.configure(feed("new", "resent: replace", archived))
	w.refusesReplay(operate.Replay{Force: true}, "without to.resent")
	w.configure(feed("new", "", archived))
	w.sql("DROP TABLE t")
	w.replays(operate.Replay{}, 1)
	w.refusesReplay(operate.Replay{}, "would double")
	w.holds("SELECT id, `by` FROM t", "1|new")
}

func TestAReplayOfReplacedFilesKeepsTheNewestOfEach(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, feed("old", "resent: replace", archived))
	w.arrive("a.csv", "id\n1\n", "b.csv", "id\n2\n")
	between := w.clock.Now()
	w.arrive("a.csv", "id\n3\n")
	w.configure(feed("new", "resent: replace", archived))
	w.replays(operate.Replay{Until: between}, 1)
	w.holds("SELECT id, `by` FROM t", "2|new", "3|old")
}

func TestABatchLeadsToItsBadFileAndIsReplayedFileByFile(t *testing.T) {
	t.Parallel()
	batched := func(version string) string {
		merging := feed(version, "mode: merge, keys: id", archived)
		return strings.Replace(merging, `.csv"`, `.csv", batch: {window: 1h}`, 1)
	}
	w := newLocalWorld(t, batched("old"))
	w.sql("CREATE TABLE t (id INT64, `by` STRING)")
	const files = 25
	for n := range files {
		w.put(fmt.Sprintf("gs://b/in/%d.csv", n), strings.Replace(fmt.Sprintf("id\n%d\n", n), "17", "bad", 1))
	}
	w.drain()
	reports := w.reports()
	w.same("runs", len(reports), 2)
	batch, bad := reports[0], reports[1]
	if batch.Status == run.Failed {
		batch, bad = bad, batch
	}
	detail, err := w.user.Detail(w.ctx, batch.Run)
	w.must(err)
	w.same("the batch's files", len(detail.Files), files-1)
	w.same("what left it", detail.Apart, []string{bad.Run})
	w.failed(detail.ApartRuns[0], "17.csv")
	w.same("what the bad file left", bad.Left, batch.Run)

	w.configure(batched("new"))
	w.replays(operate.Replay{}, files)
	w.holds("SELECT `by`, COUNT(*) FROM t GROUP BY 1", fmt.Sprint("new|", files-1))
}

func TestAReplayOfAReadHasItsFirstTime(t *testing.T) {
	t.Parallel()
	const format = `p: {kind: read, from: {query: "SELECT DATE(@run_time) AS day, '%s' AS v"},
		 to: {table: t, mode: merge, keys: day}}`
	w := newLocalWorld(t, fmt.Sprintf(format, "old"))
	for range 2 {
		w.run("p")
		w.clock.Advance(24 * time.Hour)
	}
	w.configure(fmt.Sprintf(format, "new"))
	w.replays(operate.Replay{}, 2)
	w.holds("SELECT * FROM t", "2024-06-01|new", "2024-06-02|new")
}
