// Package rows is the pipe that every verb shares: readers give batches, writers take them.
//
// Arrow memory is left to the garbage collector, so nothing calls Retain or Release.
package rows

import "github.com/apache/arrow-go/v18/arrow"

// Batch is some consecutive rows, laid out as schema.Field.ArrowType says. Its memory is the
// reader's, and is valid only until the next call of Next.
type Batch struct {
	Record arrow.RecordBatch
	// Line gives the line on which a row starts, or its number where the format has no lines. It
	// counts from 1 at the start of the slice that is being read.
	Line func(row int) int64
	// Raw gives a row as the file spells it. It is nil where the format is not text.
	Raw func(row int) string
	// Omitted is set only on request, and only by a format whose rows name their own columns.
	Omitted Omissions
}

// Len is the number of rows.
func (b Batch) Len() int { return int(b.Record.NumRows()) }

// Reader gives batches in order, then io.EOF. A batch may be empty.
type Reader interface {
	Next() (Batch, error)
	Close() error
}

// Writer takes batches in order and keeps no reference to them. Its output is whole only once
// Close has succeeded.
type Writer interface {
	Write(arrow.RecordBatch) error
	Close() error
}
