package stage

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// maxGroupBytes bounds the rows that wait for a group to fill.
const maxGroupBytes = 16 << 20

// regroup visits a reader's rows in batches of about size rows, or as they come if size is 0.
func regroup(reader rows.Reader, size int, visit func(rows.Batch) error) error {
	if size == 0 {
		return rows.Drain(reader, visit)
	}
	waiting := &group{size: size, visit: visit}
	err := rows.Drain(reader, func(batch rows.Batch) error {
		for begin := 0; begin < batch.Len(); {
			end := min(begin+size-len(waiting.lines), batch.Len())
			if err := waiting.add(slice(batch, begin, end)); err != nil {
				return err
			}
			begin = end
		}
		return nil
	})
	if err != nil {
		return err
	}
	return waiting.flush()
}

func slice(batch rows.Batch, begin, end int) rows.Batch {
	piece := rows.Batch{
		Record: batch.Record.NewSlice(int64(begin), int64(end)),
		Line:   func(row int) int64 { return batch.Line(begin + row) },
	}
	piece.Omitted = batch.Omitted.Slice(begin, end)
	if batch.Raw != nil {
		piece.Raw = func(row int) string { return batch.Raw(begin + row) }
	}
	return piece
}

// group holds copies of batches, with their rows' lines and raw texts, until it is full.
type group struct {
	size  int
	visit func(rows.Batch) error

	layout  *arrow.Schema
	values  *rows.Gathered
	lines   []int64
	raws    []string
	omitted rows.Omissions
}

func (g *group) add(batch rows.Batch) error {
	if batch.Len() == g.size {
		return g.visit(batch)
	}
	if g.layout == nil {
		g.layout = batch.Record.Schema()
		g.values = rows.NewGathered(g.layout)
	}
	g.omitted = g.omitted.Append(len(g.lines), batch.Omitted, batch.Len())
	for row := range batch.Len() {
		g.lines = append(g.lines, batch.Line(row))
		if batch.Raw != nil {
			g.raws = append(g.raws, batch.Raw(row))
		}
	}
	if err := g.values.Add(batch.Record.Columns(), batch.Len()); err != nil {
		return err
	}
	if len(g.lines) < g.size && g.values.Bytes <= maxGroupBytes {
		return nil
	}
	return g.flush()
}

func (g *group) flush() error {
	full := *g
	*g = group{size: g.size, visit: g.visit}
	if len(full.lines) == 0 {
		return nil
	}
	columns, err := full.values.Columns(nil)
	if err != nil {
		return err
	}
	batch := rows.Batch{
		Record: array.NewRecordBatch(full.layout, columns, int64(len(full.lines))),
		Line:   func(row int) int64 { return full.lines[row] },
	}
	batch.Omitted = full.omitted
	if full.raws != nil {
		batch.Raw = func(row int) string { return full.raws[row] }
	}
	return g.visit(batch)
}
