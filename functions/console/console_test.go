package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/operate"
)

func at(minute int) time.Time { return time.Date(2024, 1, 1, 12, minute, 0, 0, time.UTC) }

func TestChartSumsEachStep(t *testing.T) {
	c := newChart(at(0), at(49))
	c.add(history.Digest{Status: "succeeded", Started: at(30), Rows: 5, BytesBilled: 2048})
	c.add(history.Digest{Status: "failed", Started: at(0), Rows: 999})
	c.add(history.Digest{Status: "succeeded", Started: at(0), Rows: 12})
	c.add(history.Digest{Status: "succeeded", Started: at(0), Rows: 8})
	lines := c.Series()
	want := []bar{{At: at(0), Value: "20", X: 0, Height: 100}, {At: at(30), Value: "5", X: 60, Height: 25}}
	if c.Step != "minute" || c.amounts != (amounts{4, 1, 25, 2048}) || !slices.Equal(lines[0].Bars, want) {
		t.Errorf("got step %s, %+v and %+v", c.Step, c.amounts, lines[0])
	}
	if lines[1].Highest != "2.0 KiB" || len(lines[2].Bars) != 1 {
		t.Errorf("got %+v", lines[1:])
	}
}

func TestGistKeepsTheEndOfAnError(t *testing.T) {
	got := Gist("gs://drop/in/a.csv, line 2: "+strings.Repeat("é", 99)+"; set from.delimiter", 36)
	if want := "a.csv, line 2: ééé … set from.delimiter"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSettingsAreListedAsTheyAreWrittenAndWithNoSecret(t *testing.T) {
	cfg, err := config.Parse("sluice.yaml", []byte(`pipelines: {p: {kind: write, timeout: 1h, shard_size: 2MiB,
  params: {day: {}}, from: {header: false}, columns: {rename: {a: b}, add: {c: {value: 1}}},
  errors: {policy: reject, limit: 1.5%}, notify: {url: "https://example.test/secret"},
  to: {table: d.t, mode: merge, keys: [k, b]}}}`), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	listed, err := listSettings(cfg.Pipelines["p"])
	want := "[{kind write} {params.day } {from.header false} {columns.rename.a b} {columns.add.c.value 1} " +
		"{to.table d.t} {to.mode merge} {to.keys k, b} {errors.policy reject} {errors.limit 1.5%} " +
		"{shard_size 2.0 MiB} {timeout 1h0m0s}]"
	if got := fmt.Sprint(listed); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTimelineOrdersAndScales(t *testing.T) {
	lanes := timelineOf(operate.Detail{
		Report: run.Report{StartedAt: at(0)},
		Steps: []operate.Span{
			{Name: "plan", Begin: at(0), End: at(1)},
			{Name: "commit", Begin: at(6), End: at(7)},
			{Name: "commit", Begin: at(7), End: at(10)},
		},
		Shards: []operate.Span{{Name: "shard 0", Begin: at(1), End: at(6)}},
	})
	shard := lanes[1]
	if shard.Kind != "shard" || shard.X != 10 || shard.Width != 50 || lanes[2].X+lanes[2].Width != 100 {
		t.Errorf("got %+v", lanes)
	}
}
