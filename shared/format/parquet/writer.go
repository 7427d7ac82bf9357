// Package parquet reads and writes Apache Parquet. A library encodes footers and page headers; pages
// are encoded and decoded here, straight from and to the engine's layout.
package parquet

import (
	"bufio"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

const magic = "PAR1"

// mostSlots bounds the rows that a column takes at once.
const mostSlots = 8192

// mostGroupRows ends a row group that takes next to no room, so that every count fits its 32 bits.
const mostGroupRows = 1 << 26

// Writer holds one row group in memory. It writes only what BigQuery's loader is known to read:
// version 1 pages, plain and dictionary encodings, and three-level lists.
type Writer struct {
	out     *bufio.Writer
	offset  int64
	footer  format.FileMetaData
	columns []*shredder
	leaves  []*leafWriter
	pages   *pageWriter

	groupSize int
	groupRows int64
	// reached has how many of the group's rows each flat column has taken, and -1 for the others. A flat column
	// passes over a batch of NULLs, so that sparse rows cost by the columns that are filled.
	reached []int64
	filled  []int
	// isPiece leaves the footer to WriteFooter.
	isPiece bool
}

// NewWriter writes rows with these columns.
func NewWriter(out io.Writer, columns schema.Schema, options output.Options) (*Writer, error) {
	pages, err := newPageWriter(options.Compression)
	if err != nil {
		return nil, err
	}
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), pages: pages, isPiece: options.InPieces}
	w.describe(columns, options.Staging)
	w.prepareMemory()
	w.reached = make([]int64, len(w.columns))
	for i, column := range w.columns {
		if column.leaf == nil {
			w.reached[i] = -1
		}
	}
	// BigQuery asks for row groups of 16 MiB or more. Wide tables get larger ones, so that each column's
	// part is worth its dictionary and its entry in the footer.
	count := max(1, len(w.leaves))
	w.groupSize = max(16<<20, min(count*160<<10, 32<<20), count*8<<10)
	pages.pageSize = max(2<<10, min(4<<20/count, 512<<10))
	pages.limits = limitsFor(w.groupSize, count)
	if !options.Continues {
		w.write([]byte(magic))
	}
	return w, nil
}

// leftMemory has that of the leaves of closed writers. The next writer mostly has the same columns.
var leftMemory sync.Pool

// prepareMemory empties what it inherits, since a writer that failed leaves values behind.
func (w *Writer) prepareMemory() {
	left, found := leftMemory.Get().(*[]leafMemory)
	for i, leaf := range w.leaves {
		if found && len(*left) == len(w.leaves) {
			leaf.leafMemory = (*left)[i]
		}
		leaf.emptyPage()
		leaf.dictionary.reset()
	}
}

func (w *Writer) leaveMemory() {
	left := make([]leafMemory, len(w.leaves))
	for i, leaf := range w.leaves {
		left[i], leaf.leafMemory = leaf.leafMemory, left[i]
	}
	leftMemory.Put(&left)
}

// Write encodes a batch.
func (w *Writer) Write(record arrow.RecordBatch) error {
	count, size := int(record.NumRows()), 1
	w.filled = w.filled[:0]
	for i, values := range record.Columns() {
		if values.NullN() < count || w.reached[i] < 0 {
			w.filled = append(w.filled, i)
			size += rows.Size(values, 0, count)
		}
	}
	stride := min(max(1, count*(4<<20)/size), mostSlots)
	for begin := 0; begin < count; begin += stride {
		in := slots{begin: begin, count: min(stride, count-begin)}
		for _, i := range w.filled {
			w.catchUp(i, in.count)
			if err := w.columns[i].shred(record.Column(i), in); err != nil {
				return err
			}
		}
		w.groupRows += int64(in.count)
		if w.pages.held >= w.groupSize || w.groupRows >= mostGroupRows {
			if err := w.endGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

// catchUp gives a flat column the NULLs that it is owed, before so many more rows.
func (w *Writer) catchUp(column, more int) {
	if reached := w.reached[column]; reached >= 0 {
		w.columns[column].leaf.addNulls(int(w.groupRows - reached))
		w.reached[column] = w.groupRows + int64(more)
	}
}

// write leaves errors to the buffer, which keeps the first for Flush.
func (w *Writer) write(data []byte) {
	n, _ := w.out.Write(data)
	w.offset += int64(n)
}

func (w *Writer) endGroup() error {
	for i := range w.columns {
		w.catchUp(i, 0)
		w.reached[i] = min(w.reached[i], 0)
	}
	group := format.RowGroup{
		NumRows: w.groupRows, FileOffset: w.offset,
		Columns: make([]format.ColumnChunk, len(w.leaves)),
	}
	for i, leaf := range w.leaves {
		meta, parts := leaf.endChunk(w.offset)
		for _, part := range parts {
			w.write(part)
		}
		group.Columns[i].MetaData = meta
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.groupRows = 0
	w.pages.release()
	if w.pages.err != nil {
		return w.pages.err
	}
	return w.out.Flush()
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	if w.groupRows > 0 {
		if err := w.endGroup(); err != nil {
			return err
		}
	}
	w.leaveMemory()
	if !w.isPiece {
		if err := WriteFooter(w.out, w.Index()); err != nil {
			return err
		}
	}
	return w.out.Flush()
}
