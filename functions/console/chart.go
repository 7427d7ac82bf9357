package console

import (
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
)

const (
	maxBars = 100
	// maxCharted keeps a page to about two seconds, however busy its period.
	maxCharted = 100_000
)

// chart sums runs over a period, by their start.
type chart struct {
	Begin, End time.Time
	// Step words the span of one bar.
	Step string
	amounts
	// CutAt, if set, is the start of the oldest run that was counted, in a period that may have more.
	CutAt time.Time

	step time.Duration
	bars []amounts
}

type amounts struct{ Runs, Failures, Rows, BytesBilled int64 }

func (a *amounts) add(digest history.Digest) {
	a.Runs++
	a.BytesBilled += digest.BytesBilled
	switch run.Status(digest.Status) {
	case run.Failed:
		a.Failures++
	case run.Succeeded:
		a.Rows += digest.Rows
	}
}

func newChart(begin, end time.Time) *chart {
	c := &chart{Begin: begin, End: end}
	c.step, c.Step = stepFor(end.Sub(begin))
	c.bars = make([]amounts, max(end.Sub(begin.Truncate(c.step))/c.step, 0)+1)
	return c
}

func stepFor(span time.Duration) (time.Duration, string) {
	const day = 24 * time.Hour
	for _, step := range []struct {
		length time.Duration
		name   string
	}{
		{time.Minute, "minute"},
		{5 * time.Minute, "5 minutes"},
		{30 * time.Minute, "30 minutes"},
		{2 * time.Hour, "2 hours"},
		{day, "day"},
		{7 * day, "week"},
		{30 * day, "30 days"},
	} {
		if span < step.length*maxBars {
			return step.length, step.name
		}
	}
	return 365 * day, "year"
}

// add takes runs newest first, and reports whether it has room for more.
func (c *chart) add(digest history.Digest) bool {
	place := int(digest.Started.Sub(c.Begin.Truncate(c.step)) / c.step)
	c.bars[min(max(place, 0), len(c.bars)-1)].add(digest)
	c.amounts.add(digest)
	if c.Runs == maxCharted {
		c.CutAt = digest.Started
	}
	return c.CutAt.IsZero()
}

// series is one amount over time. Lengths are percentages.
type series struct {
	Title, Class, Highest string
	Width                 float64
	Bars                  []bar
}

type bar struct {
	At        time.Time
	Value     string
	X, Height float64
}

// Series gives the chart's three lines of bars.
func (c *chart) Series() []series {
	return []series{
		c.series("Rows", "rows", count, func(a amounts) int64 { return a.Rows }),
		c.series("Bytes billed", "billed", size, func(a amounts) int64 { return a.BytesBilled }),
		c.series("Failed runs", "failures", count, func(a amounts) int64 { return a.Failures }),
	}
}

func (c *chart) series(title, class string, spell func(int64) string, pick func(amounts) int64) series {
	const filled, lowest = 0.8, 4
	var highest int64
	for _, sums := range c.bars {
		highest = max(highest, pick(sums))
	}
	slot := 100 / float64(len(c.bars))
	drawn := series{Title: title, Class: class, Highest: spell(highest), Width: slot * filled}
	for i, sums := range c.bars {
		if value := pick(sums); value > 0 {
			drawn.Bars = append(drawn.Bars, bar{
				At:     c.Begin.Truncate(c.step).Add(time.Duration(i) * c.step),
				Value:  spell(value),
				X:      slot * float64(i),
				Height: max(100*float64(value)/float64(highest), lowest),
			})
		}
	}
	return drawn
}
