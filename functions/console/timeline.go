package console

import (
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/run/operate"
)

// lane is one line of a run's timeline.
type lane struct {
	operate.Span
	Kind     string
	X, Width float64
}

func timelineOf(detail operate.Detail) []lane {
	var lanes []lane
	end := detail.StartedAt.Add(time.Millisecond)
	for i, span := range slices.Concat(detail.Steps, detail.Shards) {
		kind := "step"
		if i >= len(detail.Steps) {
			kind = "shard"
		}
		// A job has two entries, for its sending and for its result.
		if last := len(lanes) - 1; last >= 0 && lanes[last].Name == span.Name {
			lanes[last].End = span.End
		} else {
			lanes = append(lanes, lane{Span: span, Kind: kind})
		}
		if span.End.After(end) {
			end = span.End
		}
	}
	slices.SortStableFunc(lanes, func(a, b lane) int { return a.Begin.Compare(b.Begin) })
	whole := float64(end.Sub(detail.StartedAt))
	for i := range lanes {
		l := &lanes[i]
		const thinnest = 0.3
		l.X = min(100*float64(max(l.Begin.Sub(detail.StartedAt), 0))/whole, 100-thinnest)
		l.Width = max(100*float64(l.End.Sub(l.Begin))/whole, thinnest)
	}
	return lanes
}
