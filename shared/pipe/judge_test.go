package pipe

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// twoFiles is one of 200 bytes in two slices, then one of 50. Each part is a shard.
func twoFiles(results ...PartResult) Case {
	fit := Fit{Staging: &sink.Staging{}}
	c := Case{
		Hearing: Hearing{Rounds: []Round{{Number: 1, Shards: []int{0, 1, 2}, Latest: []int{1, 1, 1}, Fit: fit}}},
		Fit:     func(infer.Evidence, *billing.Usage) (Fit, error) { return fit, nil },
		IsFinal: failure.Final,
	}
	c.Work.Shards = []int{0, 1, 2, 3}
	c.Work.Inputs = make([]source.Input, 2)
	c.Work.Parts = []source.Part{
		{Input: 0, Slice: input.Slice{Begin: 0, End: 100, Exact: true}},
		{Input: 0, Slice: input.Slice{Begin: 100, End: 200}},
		{Input: 1, Slice: input.Slice{Begin: 0, End: 50, Exact: true}},
	}
	for _, result := range results {
		c.Markers = append(c.Markers, Marker{Parts: []PartResult{result}, Staged: sink.Staged{Rows: result.Read}})
	}
	return c
}

// read is the result of ten rows between two offsets.
func read(begin, end int64) PartResult {
	return PartResult{Summary: input.Summary{Begin: begin, End: end, Lines: 10}, Read: 10}
}

func faulty(result PartResult) PartResult {
	result.Fault = &rows.Unreadable{File: "a", Line: 3, Reason: "torn"}
	return result
}

func judged(t *testing.T, c Case) Verdict {
	t.Helper()
	verdict, err := Judge(c)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func TestTheJudgeProvesThatEveryByteWasRead(t *testing.T) {
	for name, c := range map[string]struct {
		results []PartResult
		again   []int
	}{
		"all was read":                  {[]PartResult{read(0, 104), read(104, 200), read(0, 50)}, nil},
		"a gap between parts":           {[]PartResult{read(0, 104), read(110, 200), read(0, 50)}, []int{1}},
		"parts overlap":                 {[]PartResult{read(0, 104), read(101, 200), read(0, 50)}, []int{1}},
		"a first part stopped short":    {[]PartResult{read(0, 60), read(104, 200), read(0, 50)}, []int{0}},
		"a last part stopped short":     {[]PartResult{read(0, 104), read(104, 190), read(0, 50)}, []int{1}},
		"an only part was never read":   {[]PartResult{read(0, 104), read(104, 200), read(0, 0)}, []int{2}},
		"a fault after a wrong opening": {[]PartResult{read(0, 104), faulty(read(101, 0)), read(0, 50)}, []int{1}},
	} {
		verdict := judged(t, twoFiles(c.results...))
		if !slices.Equal(verdict.Shards, c.again) || (verdict.Seal == nil) != (c.again != nil) {
			t.Errorf("%s: shards %v run again, want %v; the seal is %v", name, verdict.Shards, c.again, verdict.Seal)
		}
	}
}

func TestAFaultHasItsLineInTheWholeFile(t *testing.T) {
	seal := judged(t, twoFiles(read(0, 104), faulty(read(104, 0)), read(0, 50))).Seal
	if !strings.Contains(seal.Failure, "a, line 13") || seal.Manifest != nil {
		t.Errorf("got %+v", seal)
	}
}

func TestABatchGoesOnWithoutItsFaultyFile(t *testing.T) {
	c := twoFiles(read(0, 104), faulty(read(104, 0)), read(0, 50))
	c.Sharing = AsBatch
	verdict := judged(t, c)
	// The shards that staged some of the file must stage again without it.
	if got := fmt.Sprint(verdict.Left, verdict.Shards, verdict.Latest); got != "map[0:alone] [0 1] [2 2 1]" {
		t.Errorf("got %s", got)
	}
}

func TestLoadedFilesMakeARunIdle(t *testing.T) {
	c := twoFiles(read(0, 104), read(104, 200), read(0, 50))
	c.Priors = []source.Prior{{Run: "a"}, {Run: "b"}}
	if seal := judged(t, c).Seal; seal == nil || !seal.Idle {
		t.Errorf("got %+v", seal)
	}
}

func TestAnErrorThatMayPassDecidesNothing(t *testing.T) {
	c := twoFiles(read(0, 104), read(104, 200), read(0, 50))
	c.Fit = func(infer.Evidence, *billing.Usage) (Fit, error) { return Fit{}, io.ErrUnexpectedEOF }
	if verdict, err := Judge(c); err == nil {
		t.Errorf("got %+v", verdict)
	}
}

func TestARunOfWideFilesTakesOnlyAsManyAsTheJudgeCanHold(t *testing.T) {
	var work Work
	work.Inputs = make([]source.Input, 50_000)
	if left := beyondTheJudge(work); len(left) != 0 {
		t.Errorf("%d narrow files go back", len(left))
	}
	work.Sample.Columns = make([]infer.Column, 3000)
	if left := beyondTheJudge(work); len(left) < 40_000 || left[0] != "" || left[49_999] != leftBack {
		t.Errorf("%d wide files go back", len(left))
	}
}
