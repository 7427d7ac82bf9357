package show

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

// maxListed bounds a list in a report. The JSON has all of it.
const maxListed = 10

// Counts words the counts that are not zero.
func Counts(c run.Counts) string {
	var parts []string
	names := []string{"read", "inserted", "updated", "deleted", "written", "rejected", "superseded", "ignored"}
	for i, count := range []int64{c.Read, c.Inserted, c.Updated, c.Deleted, c.Written, c.Rejected, c.Superseded,
		c.Ignored} {
		if count > 0 {
			parts = append(parts, humanize.Comma(count)+" "+names[i])
		}
	}
	counts := cmp.Or(strings.Join(parts, ", "), "none")
	if c.PassedOver > 0 {
		counts += "; " + english.Plural(int(c.PassedOver), "line", "") + " passed over"
	}
	return counts
}

// Notes prints what was decided about the input.
func Notes(w io.Writer, notes []string) { fact(w, "notes", notes...) }

func fact(w io.Writer, label string, values ...string) {
	if extra := len(values) - maxListed; extra > 0 {
		values = append(values[:maxListed:maxListed], fmt.Sprintf("and %d more", extra))
	}
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(w, "  %-11s %s\n", label, Text(value))
			label = ""
		}
	}
}

// Report prints a run's report, but not its error.
func Report(w io.Writer, r run.Report) {
	heading := r.Pipeline + " " + string(r.Status)
	if took := console.Took(r.StartedAt, r.FinishedAt); took != "" {
		heading += " in " + took
	}
	fmt.Fprintf(w, "%s (run %s)\n", Text(heading), r.Run)
	if r.Status == run.Skipped {
		fact(w, "why", cmp.Or(strings.Join(r.Notes, "; "), "there was nothing new")+"; --force runs it all the same")
		return
	}
	if !r.Status.OK() && r.Status != run.Running {
		fact(w, "committed", map[bool]string{true: "yes, before it stopped", false: "no"}[r.Committed])
	}
	if r.RanPreSQL && !r.Status.OK() {
		fact(w, "pre_sql", "ran, and what it did stands")
	}
	if r.Rows != (run.Counts{}) || r.Committed {
		fact(w, "rows", Counts(r.Rows))
	} else if r.Status.OK() {
		fact(w, "rows", "none, so nothing changed")
	}
	var failed []string
	for _, name := range slices.Sorted(maps.Keys(r.Checks)) {
		if count := r.Checks[name]; count > 0 {
			failed = append(failed, name+" is false for "+english.Plural(int(count), "row", ""))
		}
	}
	fact(w, "checks", failed...)
	Notes(w, r.Notes)
	fact(w, "partitions", r.Partitions...)
	fact(w, "output", r.Outputs...)
	fact(w, "rejects", r.Rejects)
	if r.BytesBilled > 0 {
		fact(w, "billed", humanize.IBytes(uint64(r.BytesBilled)))
	}
}

// Detail prints all that is known of a run.
func Detail(w io.Writer, d operate.Detail) {
	Report(w, d.Report)
	fact(w, "started", d.StartedAt.Local().Format(time.RFC3339))
	fact(w, "input", d.Files...)
	fact(w, "retry of", d.RetryOf)
	fact(w, "replay of", d.ReplayOf)
	fact(w, "shared with", d.SharedWith)
	fact(w, "came with", d.Left)
	if d.RetriedBy != "" {
		fact(w, "retried by", d.RetriedBy+" ("+string(d.RetryStatus)+")")
	}
	var apart []string
	for _, other := range d.ApartRuns {
		apart = append(apart, fmt.Sprintf("%s in run %s (%s)", console.Inputs(other.Files), other.Run, other.Status))
	}
	fact(w, "went apart", apart...)
	if d.Status == run.Running {
		fact(w, "last step", Stage(d.ShardsDone, d.ShardsInRound, d.Stage))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Params)) {
		fact(w, "parameter", name+"="+d.Params[name])
	}
	fact(w, "jobs", d.Jobs...)
	var rejected []string
	for _, bad := range d.Rejected {
		rejected = append(rejected, bad.Error())
	}
	fact(w, "rejected", rejected[:min(len(rejected), maxListed)]...)
	fact(w, "warning", d.Warnings...)
	if d.Error != nil {
		fact(w, "error", strings.Split(d.Error.Message, "\n")...)
	}
}
