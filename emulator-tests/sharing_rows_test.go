package emulatortests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/bqtable"
	"github.com/bqsluice/sluice/shared/source"
)

// sharedWrites are `to` settings under which many files may share a commit.
var sharedWrites = []string{
	"mode: insert",
	"resent: replace",
	"action: truncate",
	"action: truncate, mode: merge, keys: id",
	"strategy: overwrite_partitions",
	"mode: delete_insert, keys: id",
	"mode: delete, keys: id, order_by: n",
	"mode: update, keys: id, order_by: n",
	"mode: merge, keys: id, delete_when: gone",
	"mode: merge, keys: id, delete_when: gone, absent: clear, insert_only: a",
	"mode: merge, keys: id, delete_when: gone, order_by: n, insert_only: b",
	"mode: merge, keys: id, delete_when: gone, as_of: at",
	"mode: history, keys: id, delete_when: gone, as_of: at, order_by: n",
}

// sparseFile has rows that leave columns out, or is CSV that lacks one.
func sparseFile(r *rand.Rand) (name, content string) {
	isCSV := r.IntN(4) == 0
	var text strings.Builder
	for range 1 + r.IntN(5) {
		s := sighting{id: r.IntN(3), day: 1 + r.IntN(3), values: randomValues(r, true), gone: r.IntN(5) == 0}
		s.values["n"] = fmt.Sprint(r.IntN(4))
		if isCSV {
			fmt.Fprintf(&text, "%d,%s,%s,%s,%t\n", s.id, march(s.day), s.values["n"], s.values["a"], s.gone)
		} else {
			text.WriteString(s.json(true))
		}
	}
	if isCSV {
		return ".csv", "id,at,n,a,gone\n" + text.String()
	}
	return ".jsonl", text.String()
}

func TestOneCommitOfManyFilesLeavesTheRowsThatOneForEachWould(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, r *rand.Rand) {
		for _, settings := range sharedWrites {
			own := rand.New(rand.NewPCG(r.Uint64(), 0))
			t.Run(settings, func(t *testing.T) { compareSharing(t, own, settings) })
		}
	})
}

func compareSharing(t *testing.T, r *rand.Rand, settings string) {
	const form = "%s: {kind: write, from: {folder: gs://b/in/}, columns: {drop: gone}, to: {table: %[1]s, %s}}\n"
	w := newWorld(t, fmt.Sprintf(form, "apart", settings)+fmt.Sprintf(form, "shared", settings))
	w.same("shares", bqtable.Sink{To: w.config.Pipelines["shared"].To}.Traits().Shares, true)
	for _, name := range []string{"apart", "shared"} {
		w.sql("CREATE TABLE " + name + " (id INT64, `at` DATE, n INT64, a STRING, b STRING DEFAULT 'usual', " +
			"other STRING) PARTITION BY `at`")
		if !strings.Contains(settings, "history") {
			w.sql("INSERT " + name + " VALUES (0, '2024-03-02', 2, 'old', 'old', 'old'), " +
				"(1, '2024-03-01', 0, '', '', '')")
		}
	}
	var files []source.File
	for n := range 4 {
		ending, content := sparseFile(r)
		w.Logf("%s", content)
		// Copies of one file have one origin.
		file := source.File{Object: w.put(fmt.Sprint("gs://b/in/", n, ending), content)}
		if strings.Contains(settings, "resent") {
			file.Origin = fmt.Sprint("file:///", r.IntN(2))
		}
		files = append(files, file)
		w.ok(w.place(order.Request{Pipeline: "apart", Files: files[n:]}))
	}
	w.ok(w.place(order.Request{Pipeline: "shared", Files: files, Batch: true}))
	w.holds("SELECT * FROM shared", w.rows("SELECT * FROM apart")...)
}

func TestWritesThatJudgeEachInputShareNoCommit(t *testing.T) {
	byKey := config.To{Mode: config.ModeMerge, Keys: []string{"id"}}
	whole := byKey
	whole.Missing.Flag = "gone"
	for name, s := range map[string]bqtable.Sink{
		"history by the clock": {To: config.To{Mode: config.ModeHistory}},
		"a snapshot":           {To: whole},
		"a replace":            {To: config.To{Action: config.ActionReplace}},
		"an emptying":          {To: config.To{Action: config.ActionTruncate, AllowEmpty: true}},
		"append_newer":         {To: config.To{Strategy: config.AppendNewer}},
		"merge_partitions":     {To: config.To{Strategy: config.MergePartitions}},
		"a statement":          {To: config.To{Mode: config.ModeStatement}},
		"an expectation":       {To: byKey, Rules: bqtable.Rules{Expect: config.Expect{MinRows: 1}}},
	} {
		if s.Traits().Shares {
			t.Errorf("%s shares", name)
		}
	}
}
