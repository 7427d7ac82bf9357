package bqtable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/stage/rescue"
)

// comparison fits an input to a table that keeps its rows, as on_mismatch says.
type comparison struct{ *fitting }

func (c comparison) alters() bool    { return c.op.onMismatch == config.MismatchAlter }
func (c comparison) recreates() bool { return c.op.onMismatch == config.MismatchRecreate }
func (c comparison) skips() bool     { return c.op.onMismatch == config.MismatchSkip }

func (c comparison) settle(ctx context.Context) error {
	before := c.view.Table
	if err := c.askWithinLimits(ctx); err != nil {
		return err
	}
	if span, isGiven := before.Schema.SpanIn(c.answer.Kept()); isGiven {
		return failure.New("column %s of %s is %s, which Sluice writes only by SQL: rename the input's column, "+
			"and CAST it in columns.add", span.Name, c.Name, span.TypeName())
	}
	c.change = sink.Change{Before: before, After: *before, Followed: c.view.Feed.Whole}
	c.change.After.Schema = slices.Clone(before.Schema)
	c.change.After.Cluster = nil
	var mismatches []string
	for _, offered := range c.offered {
		if mismatch := c.place(offered); mismatch != "" {
			mismatches = append(mismatches, mismatch)
		}
	}
	if c.change.Inferred != nil {
		c.change.Inferred = append(c.change.Inferred, c.view.Inferred...)
	}
	if len(mismatches) > 0 && !c.skips() {
		return c.resolve(ctx, mismatches)
	}
	if len(c.change.Written) == 0 && len(c.offered) > 0 {
		return failure.New("the input shares no column with %s", c.Name)
	}
	return nil
}

func (c comparison) resolve(ctx context.Context, mismatches []string) error {
	const shown = 20
	switch {
	case !c.recreates():
		return failure.New("the input does not match %s: %s. "+
			"Change the table or the input, or set on_mismatch to skip, alter, recreate or rescue",
			c.Name, strings.Join(mismatches[:min(len(mismatches), shown)], "; "))
	case c.incoming.Incremental:
		return failure.New("the input no longer matches %s, and on_mismatch: recreate would leave it with only "+
			"the rows that changed: run once with --force, which reads them all", c.Name)
	}
	return c.startAfresh(ctx)
}

// askWithinLimits lets the input widen the columns that may be. Values that do not fit the others are bad rows.
func (c comparison) askWithinLimits(ctx context.Context) error {
	if err := c.askForTable(ctx, nil); err != nil || !c.alters() {
		return err
	}
	stuck, err := c.unalterable(ctx)
	if err != nil || len(stuck) == 0 {
		return err
	}
	return c.askForTable(ctx, stuck)
}

func (c comparison) askForTable(ctx context.Context, stuck []string) error {
	columns := c.view.Table.Schema.SpansAsText()
	var targets []infer.Target
	for _, column := range columns {
		if c.op.readsOnlyKeys && !schema.Among(slices.Concat(c.To.Keys, c.To.OrderBy), column.Name) {
			continue
		}
		target := infer.TargetOf(column)
		target.Field.Required = column.Required && !c.op.isScript
		widens := (c.alters() || c.recreates()) && !slices.Contains(stuck, column.Name)
		targets = append(targets, marked(target, widens, slices.Contains(c.view.Inferred, column.Name), c.skips()))
	}
	if name := c.ingestionColumn(); name != "" && columns.Named(name) < 0 {
		targets = append(targets, infer.Target{Field: schema.Field{Name: name, Type: schema.Date}})
	}
	return c.ask(ctx, targets, c.skips())
}

// ingestionColumn names the input's column that gives _PARTITIONTIME, if one does.
func (c comparison) ingestionColumn() string {
	if setting := c.To.Partition; setting != nil && setting.IngestionTime {
		return setting.Column
	}
	return ""
}

func marked(target infer.Target, widen, inferred, closed bool) infer.Target {
	target.Widen = widen
	target.Inferred = inferred
	target.Closed = closed
	for i, member := range target.Members {
		target.Members[i] = marked(member, widen, inferred, closed)
	}
	return target
}

// place settles one offered column, and describes the mismatch if it has no place in the table.
func (c comparison) place(offered schema.Field) (mismatch string) {
	change := &c.change
	i := change.Before.Schema.Named(offered.Name)
	if i < 0 {
		return c.placeNew(offered)
	}
	column := change.Before.Schema[i]
	wide, grows := c.growth(column, offered)
	switch {
	case grows && c.op.isScript:
		change.After.Schema[i] = wide
	case grows && c.alters() && c.altersInPlace(column, wide):
		change.After.Schema[i] = wide
		if changesType(column, wide) {
			change.Widened = append(change.Widened, wide)
		}
	case grows && c.alters() && c.retypable(column, wide):
		change.After.Schema[i] = wide
		change.Retyped = append(change.Retyped, wide)
	case grows && c.recreates(), !fits(offered, column, c.answer.IsSettled(offered.Name)):
		return describeMismatch(column.Name, offered, column)
	}
	change.Written = append(change.Written, column.Name)
	return ""
}

func (c comparison) placeNew(offered schema.Field) (mismatch string) {
	switch {
	case c.ingestionColumn() != "" && schema.SameName(offered.Name, c.ingestionColumn()):
	case c.op.isScript:
		c.addWritten(offered)
	case c.alters() || c.isSluices(offered.Name):
		column := c.newColumn(offered)
		column.Required = false
		c.addWritten(column)
	default:
		return "the table has no column " + offered.Name
	}
	return ""
}

// isSluices reports whether a column is one that the table gains, whatever on_mismatch says.
func (c comparison) isSluices(name string) bool {
	isRescued := c.rescue != nil && name == rescue.Column
	return name == c.op.addedColumn || isRescued || slices.Contains(c.To.Bookkeeping, name)
}

// growth gives the type that holds a column's values and the offered ones, and whether it is a new one.
func (c comparison) growth(column, offered schema.Field) (schema.Field, bool) {
	areNumbers := offered.Type.IsNumber() && column.Type.IsNumber()
	if c.answer.IsSettled(offered.Name) && fits(offered, column, true) && !areNumbers {
		return column, false
	}
	wide := keepingModes(schema.Widen(column, offered), column)
	return wide, !schema.SameType(wide, column)
}

// unalterable names the columns that the input would widen in a way that the table does not allow.
func (c comparison) unalterable(ctx context.Context) (stuck []string, err error) {
	var rewritten []string
	for _, offered := range c.offered {
		i := c.view.Table.Schema.Named(offered.Name)
		if i < 0 {
			continue
		}
		column := c.view.Table.Schema[i]
		wide, grows := c.growth(column, offered)
		switch {
		case !grows:
		case c.laysOut(column):
			stuck = append(stuck, column.Name)
		case c.altersInPlace(column, wide):
		case c.retypable(column, wide):
			rewritten = append(rewritten, column.Name)
		default:
			stuck = append(stuck, column.Name)
		}
	}
	if len(rewritten) == 0 {
		return stuck, nil
	}
	// A rewrite would drop the policies, and with them the rows that they hide.
	hasPolicies, err := c.Client.HasRowPolicies(ctx, c.Name)
	if err != nil {
		return nil, fmt.Errorf("column %s needs a wider type, and so a rewrite, "+
			"which takes the right bigquery.rowAccessPolicies.list: %w", rewritten[0], err)
	}
	if !hasPolicies {
		return stuck, nil
	}
	c.view.Table = new(*c.view.Table)
	c.view.Table.Guarded = true
	return append(stuck, rewritten...), nil
}

// laysOut reports whether a column partitions or clusters the table, which fixes its type.
func (c comparison) laysOut(column schema.Field) bool {
	t := c.view.Table
	return slices.Contains(t.Cluster, column.Name) || (t.Partitioning != nil && t.Partitioning.Column == column.Name)
}

// altersInPlace is alterable for this table. BigQuery changes no type for some hours after rows were streamed.
func (c comparison) altersInPlace(from, to schema.Field) bool {
	isStreamed := c.op.streams || c.view.Table.Streaming
	return alterable(from, to) && (!isStreamed || !changesType(from, to))
}

// retypable reports whether rewriting the table can change one type to the other with nothing lost.
func (c comparison) retypable(from, to schema.Field) bool {
	t := c.view.Table
	isByIngestion := t.Partitioning != nil && t.Schema.Index(t.Partitioning.Column) < 0
	isRewritable := !t.Guarded && !t.Streaming && !isByIngestion
	return isRewritable && !c.laysOut(from) && from.Default == "" && convertible(from, to)
}
