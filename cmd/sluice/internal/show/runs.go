package show

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

func clock(moment time.Time) string { return moment.Local().Format(time.DateTime) }

// Runs prints reports as a table.
func Runs(w io.Writer, reports []run.Report) error {
	table := NewTable(w, "RUN", "PIPELINE", "STATUS", "STARTED", "TOOK", "INPUT", "RESULT")
	for _, r := range reports {
		took := console.Took(r.StartedAt, r.FinishedAt)
		table.Add(r.Run, r.Pipeline, string(r.Status), clock(r.StartedAt), took, console.Inputs(r.Files), resultOf(r))
	}
	return table.Close()
}

func resultOf(r run.Report) string {
	const maxLength = 200
	switch {
	case r.Status == run.Running:
		return ""
	case r.RetryStatus.OK():
		return "fixed by run " + r.RetriedBy
	case r.Error != nil:
		return console.Gist(r.Error.Message, maxLength)
	case r.Status == run.Skipped:
		return console.Gist(strings.Join(r.Notes, "; "), maxLength)
	}
	return Counts(r.Rows)
}

// Summaries prints a line for each pipeline.
func Summaries(w io.Writer, summaries []operate.Summary) error {
	table := NewTable(w, "PIPELINE", "RUNS", "FAILURES", "ROWS", "BILLED", "LAST SUCCESS", "LAST RUN")
	for _, s := range summaries {
		failures, success, last := humanize.Comma(s.Failures), "none", string(s.LastStatus)
		if s.Fixed > 0 {
			failures += fmt.Sprintf(" (%d fixed)", s.Fixed)
		}
		if !s.LastSuccess.IsZero() {
			success = clock(s.LastSuccess)
		}
		if !s.PausedSince.IsZero() {
			last = strings.TrimSpace(last + " (paused since " + clock(s.PausedSince) + ")")
		}
		billed := humanize.IBytes(uint64(s.BytesBilled))
		table.Add(s.Pipeline, humanize.Comma(s.Runs), failures, humanize.Comma(s.Rows), billed, success, last)
	}
	return table.Close()
}
