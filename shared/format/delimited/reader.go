// Package delimited reads CSV and its relatives: finding the dialect and the header, where a slice's
// first row starts, and the rows.
package delimited

import (
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// The formats that this package reads. A workbook comes to it as text, from package sheet.
const (
	CSV  = "csv"
	Hive = "hive_text"
	XLSX = "xlsx"
)

// The values of input.Options.Escape.
const (
	EscapeBackslash = "backslash"
	EscapeNone      = "none"
)

// maxFields bounds the index of a row that is still growing.
const maxFields = 1 << 20

// Reader reads the rows in a window.
type Reader struct {
	window  *unpack.Window
	table   *cells.Table
	layout  *input.Text
	options input.Options
	syntax  cells.Syntax
	row     *infer.Plan
	columns []cells.Reader
	places  []int

	keepEmpty bool
	// doubtful has the bytes that an empty row, one of totals or a repeat of the header may start with.
	doubtful [256]bool
	// chunk is how much text a batch takes: enough rows to be worth each column's upkeep, and little
	// enough to stay in the processor's cache.
	chunk, mostRows int

	fields  scan.Fields
	starts  []uint32 // of rows, in fields.Bounds
	pairs   []uint32
	arrays  []arrow.Array
	covered int   // bytes of the window that the last batch took
	lines   int64 // in those
}

func syntaxOf(format string, dialect scan.Dialect, options input.Options) cells.Syntax {
	syntax := cells.Syntax{Quote: dialect.Quote, Bare: infer.OtherText, Quoted: infer.OtherText, Nulls: options.Nulls}
	switch {
	case format == XLSX:
		syntax.Kind, syntax.Bare = cells.Sheet, infer.SheetCell
		return syntax
	case format == Hive:
		syntax.Kind, syntax.Nulls = cells.Hive, append([]string{cells.DumpNull}, options.Nulls...)
	case dialect.Delimiter == ",":
		syntax.Bare, syntax.Quoted = infer.CommaFile, infer.CommaFile
	case dialect.Delimiter == ";":
		syntax.Bare, syntax.Quoted = infer.SemicolonFile, infer.SemicolonFile
	}
	syntax.Backslash, syntax.Escaped, syntax.DoubtsEscapes = dialect.Backslash, dialect.Escaped, options.Escape == ""
	return syntax
}

// NewReader reads from the window's start, where a row must start.
func NewReader(window *unpack.Window, table *cells.Table, request *input.Request) *Reader {
	layout, row := request.Layout.Text, &request.Reading.Row
	header := infer.Named(layout.Header)
	r := &Reader{
		window: window, table: table, layout: layout, options: request.Options, row: row, places: row.Places(header),
		syntax:    syntaxOf(request.Layout.Format, layout.Dialect, request.Options),
		keepEmpty: request.Options.KeepEmptyRows || len(header) == 1,
		chunk:     min(max(192<<10, len(header)*4<<10), 1<<20),
		mostRows:  max(16, cells.BatchCells/max(1, len(header), len(row.Members))),
		arrays:    make([]arrow.Array, len(row.Members)),
	}
	starts := blanks + "\r\n" + totalsStarts + layout.Delimiter[:1] + unpack.Mark[:1]
	if layout.Typed && layout.Header[0] != "" {
		starts += layout.Header[0][:1]
	}
	for _, char := range []byte(starts) {
		r.doubtful[char] = true
	}
	for i, column := range header {
		r.columns = append(r.columns, table.NewReader(&r.syntax, column, row, r.places[i]))
	}
	return r
}

// Evidence covers every row so far.
func (r *Reader) Evidence() infer.Evidence { return cells.EvidenceOf(r.columns) }

// Next gives the next batch, with no Record if the table is stale.
func (r *Reader) Next() (rows.Batch, error) {
	w := r.window
	w.Advance(r.covered)
	w.Lines, r.covered, r.lines = w.Lines+r.lines, 0, 0
	data, err := r.index()
	if err != nil {
		return rows.Batch{}, err
	}
	r.findRows(data)
	r.lines = r.fields.Lines(data, r.covered)
	if err := cmp.Or(w.Check(r.covered), r.checkQuotes(data)); err != nil {
		return rows.Batch{}, err
	}
	clear(r.arrays)
	for i, column := range r.columns {
		if values := column.Read(r.cells(data, i)); r.places[i] >= 0 {
			r.arrays[r.places[i]] = values
		}
	}
	r.table.Complete(r.row, "", r.arrays, len(r.starts), nil)
	return r.table.Batch(cells.Text{
		Data: data, Lines: w.Lines, LoneReturns: r.fields.LoneReturns, Count: len(r.starts),
		Span: func(row int) (begin, end int) { return r.span(data, row) },
	}, r.arrays)
}

// index scans enough of the window for one row at least.
func (r *Reader) index() ([]byte, error) {
	w := r.window
	if w.Done() {
		return nil, io.EOF
	}
	if err := w.FillChunk(r.chunk); err != nil {
		return nil, err
	}
	for size := r.chunk; !w.Done(); size *= 2 {
		data := w.Bytes()[:min(size, len(w.Bytes()))]
		ended := w.Ended && len(data) == len(w.Bytes())
		switch indexRows(&r.fields, data, r.layout.Dialect, ended); {
		case len(r.fields.RowEnds) > 0:
			return data, nil
		case ended:
			return nil, w.Fault(
				0,
				`a quote in this row is never closed; the file is cut off, or needs from.quote set to ""`,
			)
		case len(r.fields.Bounds) > maxFields:
			return nil, w.Fault(0, tooManyColumns)
		case len(data) == len(w.Bytes()):
			if err := w.Grow(); err != nil {
				return nil, err
			}
		}
	}
	return nil, io.EOF
}

// indexRows scans data for its whole rows. At the end of the text, the last needs no line end.
func indexRows(f *scan.Fields, data []byte, dialect scan.Dialect, ended bool) {
	if !ended && len(data) > 0 && data[len(data)-1] == '\r' {
		data = data[:len(data)-1] // An LF may follow.
	}
	f.Scan(data, dialect, false)
	if ended && !f.Open && len(data) > 0 && data[len(data)-1] != '\n' && data[len(data)-1] != '\r' {
		f.RowEnds = append(f.RowEnds, uint32(len(f.Bounds)))
		f.Bounds = append(f.Bounds, uint32(len(data)))
	}
}

func (r *Reader) cells(data []byte, column int) cells.Cells {
	c := cells.Cells{
		Data:   data,
		Bounds: r.fields.Bounds,
		Rows:   r.starts,
		Column: uint32(column),
		Gap:    1,
		Plain:  r.fields.Plain,
	}
	if column == 0 {
		return c
	}
	if c.Gap = uint32(len(r.layout.Delimiter)); !r.layout.Padded {
		return c
	}
	r.pairs = r.pairs[:0]
	for _, row := range r.starts {
		start, end := c.Bounds[row+c.Column]+c.Gap, c.Bounds[row+c.Column+1]
		if int32(end-start) > 0 && data[start] == ' ' {
			start++
		}
		r.pairs = append(r.pairs, start-1, end)
	}
	return r.table.Pairs(data, r.pairs, c.Plain)
}
