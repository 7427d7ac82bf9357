package bqtable

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// span is the first and the last moment of an input, or is empty if it has none. Here a moment is spelled by
// sqlgen.Timestamp, so that the texts sort as the moments do.
type span struct{ first, last string }

// timeline is what a table remembers of its inputs' moments. It is void for a later table of the same name.
type timeline struct {
	Created time.Time `json:"created"`
	Latest  string    `json:"latest,omitempty"`

	// The rest is for a dated history.

	// Snapshots are in order.
	Snapshots []sqlgen.Snapshot `json:"snapshots,omitempty"`
	// Given names the columns that some input has given, and Omitted those that some row has left out.
	Given   []string `json:"given,omitempty"`
	Omitted []string `json:"omitted,omitempty"`
}

// inherited leaves out the columns that no input has given, since their values are someone else's.
func (t *timeline) inherited(dated sqlgen.Dated) []string {
	return dated.Inheritable(common(t.Omitted, slices.Concat(t.Given, dated.Written)))
}

// bearingOn gives the snapshots at which an input may change something. Its effect ends at the first that follows it,
// unless that one takes values from it.
func (t *timeline) bearingOn(input span, inherits bool) (snapshots []sqlgen.Snapshot) {
	for _, snapshot := range t.Snapshots {
		if snapshot.Moment >= input.first {
			snapshots = append(snapshots, snapshot)
		}
		if snapshot.Moment > input.last && !inherits {
			break
		}
	}
	return snapshots
}

// add notes an input of a dated history.
func (t *timeline) add(dated sqlgen.Dated, input span) {
	t.Given = union(t.Given, dated.Written)
	t.Omitted = union(t.Omitted, dated.LeftOut())
	if !dated.Whole {
		return
	}
	byMoment := func(s sqlgen.Snapshot, moment string) int { return strings.Compare(s.Moment, moment) }
	i, isCorrection := slices.BinarySearchFunc(t.Snapshots, input.first, byMoment)
	if isCorrection {
		t.Snapshots[i].Omitted = common(t.Snapshots[i].Omitted, dated.LeftOutByAll())
		return
	}
	t.Snapshots = slices.Insert(t.Snapshots, i, sqlgen.Snapshot{Moment: input.first, Omitted: dated.LeftOutByAll()})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
}

func (s Sink) timelines() ledger.Series { return s.Ledger.Series("timelines/" + ledger.Key(s.Name)) }

// hasOneMoment reports whether to.as_of dates the input as a whole.
func (c *commit) hasOneMoment() bool {
	standsForTable := c.To.Missing.Matters() || c.op.truncates || c.op.replaces
	return c.To.Moment != "" || (c.AsOf != "" && standsForTable)
}

// asksMoments reports whether only the staged rows can tell a span that the commit needs.
func (c *commit) asksMoments() bool { return c.AsOf != "" && (c.op.isDated || c.hasOneMoment()) }

// momentSQL is when a staged row held.
func (c *commit) momentSQL(write sqlgen.Write) string {
	if c.AsOf != "" {
		return sqlgen.MomentOf(c.AsOf)
	}
	return write.BindMoment(c.span.first)
}

// date finds the input's span and the table's timeline. An input that is too old gives a sink.Outdated.
func (c *commit) date(ctx context.Context) (err error) {
	c.span = span{c.To.Moment, c.To.Moment}
	if c.asksMoments() {
		c.span, err = c.askSpan(ctx)
	}
	if err != nil || c.span.first == "" {
		return err
	}
	if c.hasOneMoment() && c.span.first != c.span.last {
		return failure.New("to.as_of: the input stands for the whole table, so it needs one moment, but column %s "+
			"runs from %s to %s: date it by a placeholder such as \"{run_time}\", and put the column in to.order_by",
			c.AsOf, c.span.first, c.span.last)
	}
	c.timeline, err = step.Do(ctx, c.steps, "timeline", func() (known timeline, err error) {
		_, err = c.timelines().Latest(ctx, &known)
		if c.Before == nil || !known.Created.Equal(c.Before.Created) {
			known = timeline{}
		}
		return known, err
	})
	if err == nil && !c.op.isDated && !c.Force && c.span.first < c.timeline.Latest {
		const note = "the input is as of %s, and the table already as of %s"
		return &sink.Outdated{Note: fmt.Sprintf(note, c.span.first, c.timeline.Latest)}
	}
	return err
}

func (c *commit) askSpan(ctx context.Context) (span, error) {
	write, err := c.stagedSQL(ctx)
	if err != nil {
		return span{}, err
	}
	answer, err := c.fetch(ctx, "moments", write.Statement(write.Span(sqlgen.MomentOf(c.AsOf))))
	if err != nil || answer[0][0] == "" {
		return span{}, err
	}
	spell := func(micros string) string { return sqlgen.Timestamp(time.UnixMicro(integer(micros))) }
	return span{spell(answer[0][0]), spell(answer[0][1])}, nil
}

// rememberMoment follows the commit to a table.
func (c *commit) rememberMoment(ctx context.Context, into *table.Info) error {
	if c.span.last == "" || into == nil {
		return nil
	}
	next := c.timeline
	next.Created = into.Created
	next.Latest = c.span.last
	if c.op.isDated {
		next.Latest = max(next.Latest, c.timeline.Latest)
	}
	return step.Once(ctx, c.steps, "moment", func() error { return c.timelines().Supersede(ctx, c.serial(), next) })
}
