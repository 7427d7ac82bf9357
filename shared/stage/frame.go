package stage

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Frame is a batch on its way through the steps.
type Frame struct {
	Context context.Context
	Part    *Part
	Columns []arrow.Array
	Count   int
	// Line gives a row's line, counted from the start of the part.
	Line func(row int) int64
	// Omitted is by the paths that Program.Origin gives.
	Omitted rows.Omissions

	raw func(row int) string
	// refused holds the first thing wrong with each row that this step refused.
	refused map[int]*rows.Bad
	// pieces, if set, go on in its place.
	pieces iter.Seq[*Frame]
}

func newFrame(ctx context.Context, part *Part, batch rows.Batch) *Frame {
	return &Frame{
		Context: ctx,
		Part:    part,
		Columns: slices.Clone(batch.Record.Columns()),
		Count:   batch.Len(),
		Line:    batch.Line,
		Omitted: batch.Omitted,
		raw:     batch.Raw,
	}
}

// Raw gives a row as its file spells it, or nothing if the file is not text.
func (f *Frame) Raw(row int) string {
	if f.raw == nil {
		return ""
	}
	return f.raw(row)
}

// Describe says where a row is, and what is wrong with it.
func (f *Frame) Describe(row int, column, reason string) *rows.Bad {
	bad := &rows.Bad{File: cmp.Or(f.Part.Name, f.Part.File.Name()), Line: f.Line(row), Column: column, Reason: reason}
	if f.raw != nil {
		bad.Raw = f.raw(row)
	}
	return bad
}

// Refuse marks a row as bad. It leaves the frame after this step.
func (f *Frame) Refuse(row int, column, reason string) {
	if f.refused == nil {
		f.refused = map[int]*rows.Bad{}
	}
	if f.refused[row] == nil {
		f.refused[row] = f.Describe(row, column, reason)
	}
}

// Misfit is Refuse for one column.
func (f *Frame) Misfit(column string) func(row int, reason string) {
	return func(row int, reason string) { f.Refuse(row, column, reason) }
}

// DropRefused reports the rows that were refused, and takes them out.
func (f *Frame) DropRefused() {
	if len(f.refused) == 0 {
		return
	}
	for _, row := range slices.Sorted(maps.Keys(f.refused)) {
		f.Part.OnBad(f.refused[row])
	}
	kept := make([]int32, 0, f.Count)
	for row := range f.Count {
		if f.refused[row] == nil {
			kept = append(kept, int32(row))
		}
	}
	f.refused = nil
	f.Take(kept)
}

// Spread has other frames go through the later steps in this one's place, one at a time. It is for a step that
// could make more rows than fit in memory.
func (f *Frame) Spread(pieces iter.Seq[*Frame]) { f.pieces = pieces }

// Take keeps the rows at these places, in this order. A place may be given more than once.
func (f *Frame) Take(places []int32) {
	if len(places) == f.Count && countsUp(places) {
		return
	}
	for i, column := range f.Columns {
		f.Columns[i] = rows.Take(column, places)
	}
	line, raw := f.Line, f.raw
	f.Count = len(places)
	f.Omitted = f.Omitted.Take(places)
	f.Line = func(row int) int64 { return line(int(places[row])) }
	if raw != nil {
		f.raw = func(row int) string { return raw(int(places[row])) }
	}
}

func countsUp(places []int32) bool {
	for i, place := range places {
		if int(place) != i {
			return false
		}
	}
	return true
}
