package console

import (
	"cmp"
	"fmt"
	"html/template"
	"path"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/run/operate"
)

// dollarsPerTiB is BigQuery's list price for queries on demand, in the US.
const dollarsPerTiB = 6.25

func formatters(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"count":       count,
		"plural":      func(n int, word string) string { return english.Plural(n, word, "") },
		"bytes":       size,
		"dollars":     dollars,
		"clock":       func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"exactly":     func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
		"ago":         func(t time.Time) string { return humanize.RelTime(t, now(), "ago", "from now") },
		"took":        Took,
		"percent":     func(n float64) string { return fmt.Sprintf("%.2f%%", n) },
		"above":       func(height float64) string { return fmt.Sprintf("%.2f%%", 100-height) },
		"short":       ShortID,
		"gist":        Gist,
		"inputs":      Inputs,
		"linked":      linked,
		"clip":        clip,
		"stored":      isStored,
		"starts":      starts,
		"destination": destination,
		"job":         operate.JobTitle,
		"choice":      func(pipeline, period string) periodChoice { return periodChoice{pipeline, period} },
		"periods":     func() []string { return []string{"1h", "1d", "7d", "30d", "90d"} },
	}
}

// periodChoice is the period that a page shows, and the pipeline that another choice must keep.
type periodChoice struct{ Pipeline, Period string }

func count(n int64) string { return humanize.Comma(n) }
func size(n int64) string  { return humanize.IBytes(uint64(n)) }

func dollars(billed int64) string {
	cost := float64(billed) / (1 << 40) * dollarsPerTiB
	if billed > 0 && cost < 0.005 {
		return "under $0.01"
	}
	return "$" + humanize.FormatFloat("#,###.##", cost)
}

// ShortID is enough of a run's ID to find it by.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Took words the time between two moments, or nothing if there is no end yet.
func Took(begin, end time.Time) string {
	switch length := end.Sub(begin); {
	case end.IsZero():
		return ""
	case length < time.Second:
		return fmt.Sprintf("%d ms", max(length.Milliseconds(), 0))
	case length < time.Minute:
		return fmt.Sprintf("%.1f s", length.Seconds())
	default:
		return length.Round(time.Second).String()
	}
}

var leadingFolders = regexp.MustCompile(`^[a-z0-9]+://\S*/`)

// Gist shortens an error for a list. An error starts with where it is and ends with what to do, so the folders of its
// file go first, and then its middle.
func Gist(message string, most int) string {
	text := []rune(leadingFolders.ReplaceAllString(strings.Join(strings.Fields(message), " "), ""))
	if len(text) <= most {
		return string(text)
	}
	return string(text[:most/2]) + " … " + string(text[len(text)-most/2:])
}

// Inputs names the first of a report's files, without its folders.
func Inputs(files []string) string {
	const maxReported = 100
	switch {
	case len(files) == 0:
		return ""
	case len(files) == 1:
		return path.Base(files[0])
	case len(files) < maxReported:
		return fmt.Sprintf("%s and %d more", path.Base(files[0]), len(files)-1)
	}
	return path.Base(files[0]) + " and many more"
}

// piece is some text, and then the ID of a run if the text leads up to one.
type piece struct{ Text, Run string }

var runMention = regexp.MustCompile(`\b[Rr]un ([0-9a-f]{24})\b`)

// linked cuts a text at each run that it names.
func linked(text string) (pieces []piece) {
	done := 0
	for _, at := range runMention.FindAllStringSubmatchIndex(text, -1) {
		pieces = append(pieces, piece{text[done:at[2]], text[at[2]:at[3]]})
		done = at[3]
	}
	return append(pieces, piece{Text: text[done:]})
}

// clipped is the start of a text, and how many characters are left out.
type clipped struct {
	Text string
	Rest int64
}

func clip(text string, most int) clipped {
	kept := fmt.Sprintf("%.*s", most, text)
	return clipped{kept, int64(utf8.RuneCountInString(text[len(kept):]))}
}

func starts(p config.Pipeline) (ways []string) {
	t := p.Trigger
	if t.Files != "" {
		ways = append(ways, cmp.Or(t.Marker, t.Files))
	}
	if t.Topic != "" {
		ways = append(ways, "topic "+t.Topic)
	}
	if t.Schedule != "" {
		ways = append(ways, "cron "+t.Schedule+" "+cmp.Or(t.Timezone, "UTC"))
	}
	if t.After != "" {
		ways = append(ways, "after "+t.After)
	}
	return ways
}

func destination(p config.Pipeline) string {
	to, usual := p.To, "insert"
	if p.Kind == config.KindExport {
		usual = "truncate"
	}
	switch {
	case to.Topic != "":
		return "topic " + to.Topic
	case to.Table != "":
		how := cmp.Or(string(to.Strategy), string(to.Mode), to.Action, to.Disposition, usual)
		return fmt.Sprintf("%s (%s)", to.Table, how)
	}
	return cmp.Or(to.Files, string(to.Mode), "the caller")
}
