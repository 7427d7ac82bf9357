// Package cells turns the cells of text formats into Arrow columns, a column at a time, and gathers
// the evidence of their types on the way.
//
// Common spellings are read by tight loops that stop at the first cell that they do not know.
// Package scalar reads that one, and so defines what every text means.
package cells

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// BatchCells is about the most cells that a batch has.
const BatchCells = 1 << 19

// Cells are the places of one column's values in a text.
type Cells struct {
	// Data has scan.Padding bytes of spare capacity.
	Data []byte
	// The cell of row r starts Gap bytes after Bounds[Rows[r]+Column], and ends at the next bound.
	// It is empty if it would end before it starts.
	Bounds, Rows []uint32
	Column, Gap  uint32
	// Plain says that each quoted cell is just its text between two quotes.
	Plain bool
}

// At gives a row's cell, or nil if the row lacks it.
func (c *Cells) At(row int) []byte {
	i := c.Rows[row] + c.Column
	if start, end := c.Bounds[i]+c.Gap, c.Bounds[i+1]; int32(end-start) >= 0 && int(end) <= len(c.Data) {
		return c.Data[start:end]
	}
	return nil
}

// Table is what the columns of one slice share. It makes batches of their arrays, without the bad rows.
type Table struct {
	// Stale is as in input.Summary.
	Stale bool

	// omissions says that batches are to tell which keys their rows leave out.
	omissions bool

	file    string
	onBad   rows.OnBad
	final   bool
	rules   scalar.Rules
	schema  *arrow.Schema
	misfits []misfit
	faults  []fault
	// doubt is the first value of the batch that fails the file.
	doubt *misfit
	err   error

	absences map[*infer.Plan]*absence
	room     []byte
	scratch  []uint64
	evens    []uint32
	lines    []int64
}

// misfit is a value that makes its row bad.
type misfit struct {
	row            int
	column, reason string
}

// fault is a bad row, by its place in the text.
type fault struct {
	begin, end     int
	column, reason string
}

// NewTable starts on a slice. With no OnBad, it is stale from the start, and only gathers evidence.
func NewTable(request *input.Request) (*Table, error) {
	rules, err := request.Reading.Locale.Rules()
	return &Table{
		Stale: request.OnBad == nil, file: request.File.Name, onBad: request.OnBad,
		final: request.Reading.Final, rules: rules, schema: request.Reading.Schema().Arrow(),
		absences:  map[*infer.Plan]*absence{},
		omissions: request.Options.Omissions,
	}, err
}

// Refuse reports text that is not a row. It takes effect with the next Batch.
func (t *Table) Refuse(begin, end int, reason string) {
	if !t.Stale {
		t.faults = append(t.faults, fault{begin: begin, end: end, reason: reason})
	}
}

// Reject reports a value that makes a row of the next Batch bad.
func (t *Table) Reject(row int, column, reason string) {
	if !t.Stale {
		t.misfits = append(t.misfits, misfit{row, column, reason})
	}
}

// fail reports a value that no policy may pass over. It takes effect with the next Batch.
func (t *Table) fail(row int, column, reason string) {
	if !t.Stale && (t.doubt == nil || row < t.doubt.row) {
		t.doubt = &misfit{row, column, reason}
	}
}

// contradict reports a value that does not suit the Reading: a bad row if that is sure, or else stale.
func (t *Table) contradict(sure bool, row int, column, reason string) {
	if sure || t.final {
		t.Reject(row, column, reason)
	} else {
		t.Stale = true
	}
}

// Text is where a batch's rows lie.
type Text struct {
	Data []byte
	// Lines is how many lines of the slice precede Data. LoneReturns is as in scan.CountLines.
	Lines       int64
	LoneReturns bool
	Count       int
	Span        func(row int) (begin, end int)
	Omitted     rows.Omissions
	// LinesIn, if set, counts the lines between two rows' starts, in place of their line ends.
	LinesIn func(begin, end int) int64
}

func (t Text) linesIn(begin, end int) int64 {
	if t.LinesIn != nil {
		return t.LinesIn(begin, end)
	}
	return scan.CountLines(t.Data[begin:end], t.LoneReturns)
}

// Batch reports the bad rows, and gives the others. It gives no Record once the table is stale.
func (t *Table) Batch(text Text, arrays []arrow.Array) (rows.Batch, error) {
	defer func() { t.misfits, t.faults, t.lines = t.misfits[:0], t.faults[:0], t.lines[:0] }()
	if t.Stale || t.err != nil {
		return rows.Batch{}, t.err
	}
	if d := t.doubt; d != nil {
		line := t.line(text, d.row)
		return rows.Batch{}, &rows.Unreadable{File: t.file, Line: line, Column: d.column, Reason: d.reason}
	}
	batch := rows.Batch{
		Record: array.NewRecordBatch(t.schema, arrays, int64(text.Count)),
		Line:   func(row int) int64 { return t.line(text, row) },
		Raw: func(row int) string {
			begin, end := text.Span(row)
			return string(text.Data[begin:end])
		},
	}
	batch.Omitted = text.Omitted
	if len(t.misfits) > 0 {
		batch = batch.Take(t.sortOut(text))
	}
	slices.SortFunc(t.faults, func(a, b fault) int { return cmp.Compare(a.begin, b.begin) })
	line, counted := text.Lines+1, 0
	for _, f := range t.faults {
		line, counted = line+text.linesIn(counted, f.begin), f.begin
		raw := strings.TrimSuffix(string(text.Data[f.begin:f.end]), "\r")
		if err := t.onBad(
			&rows.Bad{File: t.file, Line: line, Column: f.column, Reason: f.reason, Raw: raw},
		); err != nil {
			return rows.Batch{}, err
		}
	}
	return batch, nil
}

// sortOut makes a fault of each row's first misfit, and gives the rows that have none.
func (t *Table) sortOut(text Text) []int32 {
	slices.SortStableFunc(t.misfits, func(a, b misfit) int { return cmp.Compare(a.row, b.row) })
	good, rest := make([]int32, 0, text.Count), t.misfits
	for row := range text.Count {
		if len(rest) == 0 || rest[0].row != row {
			good = append(good, int32(row))
			continue
		}
		begin, end := text.Span(row)
		t.faults = append(t.faults, fault{begin, end, rest[0].column, rest[0].reason})
		for len(rest) > 0 && rest[0].row == row {
			rest = rest[1:]
		}
	}
	return good
}

// line counts the lines of a batch's rows when first asked, since most batches never are.
func (t *Table) line(text Text, row int) int64 {
	if len(t.lines) == 0 {
		line, counted := text.Lines+1, 0
		for r := range text.Count {
			begin, _ := text.Span(r)
			line, counted = line+text.linesIn(counted, begin), begin
			t.lines = append(t.lines, line)
		}
	}
	return t.lines[row]
}

// Pairs gives the cells whose bounds come in pairs: the byte before each, and its end.
func (t *Table) Pairs(data []byte, bounds []uint32, plain bool) Cells {
	count := len(bounds) / 2
	for len(t.evens) < count {
		t.evens = append(t.evens, uint32(2*len(t.evens)))
	}
	return Cells{Data: data, Bounds: bounds, Rows: t.evens[:count], Gap: 1, Plain: plain}
}

// Reader reads the cells of one column.
type Reader interface {
	// Read gives the cells as an array, valid until the next call. It gives nil with no plan, and
	// may do so once the table is stale.
	Read(Cells) arrow.Array
	Evidence() infer.Column
}

// EvidenceOf gives the evidence of columns that stand side by side.
func EvidenceOf(columns []Reader) infer.Evidence {
	seen := make([]infer.Column, len(columns))
	for i, column := range columns {
		seen[i] = column.Evidence()
	}
	return infer.Evidence{Columns: seen}
}

// NewReader starts on a column of the input that feeds a member of the row, as an infer.Finder says.
func (t *Table) NewReader(syntax *Syntax, seen infer.Column, row *infer.Plan, place int) Reader {
	c := t.newColumn(syntax, seen, row, place, "")
	if c.plan != nil && (c.field.Repeated || c.field.Type == schema.Struct) {
		return newEmbedded(c)
	}
	return c
}
