package stage

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/conform"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
)

// Check is a destination's rule for rows in its own columns. It names those that break it.
type Check func(columns []arrow.Array, reject func(row int, column, reason string))

// Flow runs a Program for one shard.
type Flow struct {
	// Columns are those of the batches that it gives.
	Columns schema.Schema

	steps  []Step
	layout *arrow.Schema
	// batchRows is how many rows the steps would like at once, or 0 for any number.
	batchRows int
}

// Part is the input that a Flow is reading, and who hears of the rows that leave it.
type Part struct {
	File source.File
	// Name is what messages call it, which may be a member of the file. Sheet is set for a workbook's.
	Name, Sheet string
	// LinesBefore is how many of the file's lines precede the part.
	LinesBefore int64
	// OnBad hears of the rows that cannot go on.
	OnBad func(*rows.Bad)
	// OnRejected hears of the rows that a stage's own settings reject, whatever errors.policy says.
	OnRejected func(*rows.Bad)
	// OnDropped counts the rows that a stage's settings leave out.
	OnDropped func(count int)
}

// Open readies the program to give rows in a destination's columns.
func (p *Program) Open(ctx context.Context, into schema.Schema, checks ...Check) (*Flow, error) {
	flow := &Flow{Columns: slices.Clone(into), layout: into.Arrow()}
	for _, open := range p.openers {
		step, err := open(ctx, flow)
		if err != nil {
			return nil, err
		}
		flow.steps = append(flow.steps, step)
	}
	places := make([]int, len(into))
	for i, want := range into {
		places[i] = i
		// Most columns keep their place, and a search for each would be slow in a wide table.
		if i >= len(p.Columns) || p.Columns[i].Name != want.Name {
			places[i] = p.Columns.Named(want.Name)
		}
		if places[i] < 0 {
			return nil, failure.New("the rows have no column %s", want.Name)
		}
		if have := p.Columns[places[i]]; schema.SameType(have, want) {
			flow.Columns[i] = withBounds(want, have)
		}
	}
	flow.steps = append(flow.steps, delivering(p.Columns, places, into, checks))
	return flow, nil
}

// delivering is the last step. It gives the columns at some places in the destination's types, and checks them.
func delivering(have schema.Schema, places []int, into schema.Schema, checks []Check) Step {
	var unlike []int
	for i, want := range into {
		if own := have[places[i]]; !schema.SameType(own, want) || (want.Required && !own.Required) {
			unlike = append(unlike, i)
		}
	}
	return func(f *Frame) error {
		columns := make([]arrow.Array, len(into))
		for i, place := range places {
			columns[i] = f.Columns[place]
		}
		for _, i := range unlike {
			columns[i] = conform.Column(columns[i], have[places[i]], into[i], false, f.Misfit(into[i].Name))
		}
		f.Columns = columns
		for _, check := range checks {
			check(columns, f.Refuse)
		}
		return nil
	}
}

// withBounds gives a field the promises that its twin makes about decimals.
func withBounds(f, twin schema.Field) schema.Field {
	f.Within = twin.Within
	f.Fields = slices.Clone(f.Fields)
	for i := range f.Fields {
		f.Fields[i] = withBounds(f.Fields[i], twin.Fields[i])
	}
	return f
}

// WantBatchesOf lets a step ask for about so many rows at once. The least wish holds, and 0 is none.
func (flow *Flow) WantBatchesOf(count int) {
	if count > 0 && (flow.batchRows == 0 || count < flow.batchRows) {
		flow.batchRows = count
	}
}

// Run passes a reader's rows through, and closes it. Each record is valid only while emit has it.
func (flow *Flow) Run(ctx context.Context, reader rows.Reader, part Part, emit func(arrow.RecordBatch) error) error {
	return regroup(reader, flow.batchRows, func(batch rows.Batch) error {
		return flow.pass(newFrame(ctx, &part, batch), flow.steps, emit)
	})
}

func (flow *Flow) pass(f *Frame, steps []Step, emit func(arrow.RecordBatch) error) error {
	for i, step := range steps {
		if f.Count == 0 {
			return nil
		}
		if err := step(f); err != nil {
			return err
		}
		f.DropRefused()
		if pieces := f.pieces; pieces != nil {
			f.pieces = nil
			return flow.passEach(pieces, steps[i+1:], emit)
		}
	}
	return emit(array.NewRecordBatch(flow.layout, f.Columns, int64(f.Count)))
}

func (flow *Flow) passEach(pieces iter.Seq[*Frame], steps []Step, emit func(arrow.RecordBatch) error) error {
	for piece := range pieces {
		if err := flow.pass(piece, steps, emit); err != nil {
			return err
		}
	}
	return nil
}

// Constant opens a step that appends a column with one value for all of a part's rows.
func Constant(valueOf func(source.File) (arrow.Array, error)) Opener {
	return OfPart(func(part *Part) (arrow.Array, error) { return valueOf(part.File) })
}

// OfPart is Constant for a value that may differ between the parts of a file.
func OfPart(valueOf func(*Part) (arrow.Array, error)) Opener {
	return func(context.Context, *Flow) (Step, error) {
		var part *Part
		var repeated arrow.Array
		return func(f *Frame) error {
			if f.Part != part || repeated.Len() < f.Count {
				value, err := valueOf(f.Part)
				if err != nil {
					return err
				}
				part = f.Part
				repeated = rows.Take(value, make([]int32, f.Count))
			}
			f.Columns = append(f.Columns, array.NewSlice(repeated, 0, int64(f.Count)))
			return nil
		}, nil
	}
}
