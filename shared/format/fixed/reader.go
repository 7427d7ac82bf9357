package fixed

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

const (
	chunk = 192 << 10
	// maxLine is four bytes for each character of the longest record.
	maxLine = 4 << 20
)

// Reader reads the rows in a window.
type Reader struct {
	window  *unpack.Window
	table   *cells.Table
	options input.Options
	row     *infer.Plan
	columns []cells.Reader
	places  []int
	arrays  []arrow.Array

	// records are those of the batch, good, bad or empty, and covered the bytes of the window that they take.
	records []span
	covered int
	// step is set if they are even: printable ASCII, all of one length, and this far apart.
	step   int
	cutter cutter
	scaler scaler
}

// span is where a record or a field lies in a text.
type span struct{ begin, end int }

// NewReader reads from the window's start, where a row must start.
func NewReader(window *unpack.Window, table *cells.Table, request *input.Request) *Reader {
	options, row := request.Options, &request.Reading.Row
	header := infer.Named(request.Layout.Text.Header)
	r := &Reader{
		window:  window,
		table:   table,
		options: options,
		row:     row,
		places:  row.Places(header),
		arrays:  make([]arrow.Array, len(row.Members)),
		cutter:  newCutter(table, options, window.Page()),
		scaler:  scaler{table: table, nulls: options.Nulls},
	}
	text := &cells.Syntax{Bare: infer.OtherText, Quoted: infer.OtherText, Nulls: options.Nulls}
	// A scaled number is given a point, whatever the file's other numbers have.
	number := &cells.Syntax{Bare: infer.SheetCell, Quoted: infer.SheetCell}
	for i, column := range header {
		syntax := text
		if options.Fields[i].Scale != nil {
			syntax = number
		}
		r.columns = append(r.columns, table.NewReader(syntax, column, row, r.places[i]))
	}
	return r
}

// Evidence covers every row so far.
func (r *Reader) Evidence() infer.Evidence { return cells.EvidenceOf(r.columns) }

// Next gives the next batch, with no Record if the table is stale.
func (r *Reader) Next() (rows.Batch, error) {
	w := r.window
	w.Advance(r.covered)
	w.Lines += int64(len(r.records))
	if err := r.findRecords(); err != nil {
		return rows.Batch{}, err
	}
	if r.step == 0 {
		if err := w.Check(r.covered); err != nil {
			return rows.Batch{}, err
		}
	}
	c := &r.cutter
	c.cut(w.Bytes()[:r.covered], r.records, r.step)
	clear(r.arrays)
	for i, column := range r.columns {
		found := c.cells(i)
		if field := r.options.Fields[i]; field.Scale != nil && r.places[i] != infer.Omitted {
			found = r.scaler.scale(found, field)
		}
		if values := column.Read(found); r.places[i] >= 0 {
			r.arrays[r.places[i]] = values
		}
	}
	r.table.Complete(r.row, "", r.arrays, len(c.rows), nil)
	return r.table.Batch(cells.Text{
		Data:    c.text,
		Lines:   w.Lines,
		Count:   len(c.rows),
		Span:    func(row int) (begin, end int) { return c.rows[row].begin, c.rows[row].end },
		LinesIn: func(begin, end int) int64 { return int64(r.recordAt(end) - r.recordAt(begin)) },
	}, r.arrays)
}

// recordAt counts the records that start before a place in the cutter's text.
func (r *Reader) recordAt(at int) int {
	place, _ := slices.BinarySearchFunc(r.records, at, func(record span, at int) int { return record.begin - at })
	return place
}

// findRecords lists the next whole records, one at least.
func (r *Reader) findRecords() error {
	w := r.window
	r.records, r.covered, r.step = r.records[:0], 0, 0
	most := max(16, cells.BatchCells/max(len(r.columns), len(r.arrays)))
	for err := w.FillChunk(chunk); ; err = w.Grow() {
		switch length := r.options.RecordLength; {
		case err != nil:
			return err
		case w.Done():
			return io.EOF
		case len(w.Bytes()) > chunk+maxLine && !bytes.ContainsAny(w.Bytes()[:maxLine], lineEnds):
			return w.Fault(
				0,
				"a line is past the limit of 4 MiB; if the records have no line ends, set from.record_length",
			)
		case length == 0:
			if !r.findEqualLines(most) {
				r.findLines(most)
			}
		case len(w.Bytes()) >= length:
			r.findBlocks(length, most)
		case w.Ended && len(bytes.Trim(w.Bytes(), lineEnds+"\x1a")) > 0:
			const cut = "the file is cut off, or from.record_length is wrong: its last record has %d bytes, not %d"
			return w.Fault(0, fmt.Sprintf(cut, len(w.Bytes()), length))
		case w.Ended:
			w.Advance(len(w.Bytes()))
			return io.EOF
		}
		if len(r.records) > 0 {
			return nil
		}
	}
}

func (r *Reader) findBlocks(length, most int) {
	stop := min(r.window.Stop(), len(r.window.Bytes())-length+1)
	for ; r.covered < stop && len(r.records) < most; r.covered += length {
		r.records = append(r.records, span{r.covered, r.covered + length})
	}
	if countOdd(r.window.Bytes()[:r.covered]) == 0 {
		r.step = length
	}
}

// findEqualLines is findLines for the usual lines, which are all as long as the first and end alike.
func (r *Reader) findEqualLines(most int) bool {
	data := r.window.Bytes()
	step := bytes.IndexByte(data, '\n') + 1
	length := len(bytes.TrimSuffix(data[:max(0, step-1)], []byte("\r")))
	if step == 0 {
		return false
	}
	count := min(most, len(data)/step, (r.window.Stop()+step-1)/step)
	text := data[:count*step]
	hasOnlyLineEnds := countOdd(text) == count*(step-length)
	returns := count * (step - 1 - length)
	if !hasOnlyLineEnds && (bytes.Count(text, []byte("\n")) != count || bytes.Count(text, []byte("\r")) != returns) {
		return false
	}
	records := rows.Resize(r.records, count)
	for row := range records {
		at := row * step
		if text[at+step-1] != '\n' || text[at+length] != text[length] {
			return false
		}
		records[row] = span{at, at + length}
	}
	r.records, r.covered = records, len(text)
	if hasOnlyLineEnds {
		r.step = step
	}
	return true
}

func (r *Reader) findLines(most int) {
	data, stop := r.window.Bytes(), r.window.Stop()
	next := func(char byte, from int) int {
		if at := bytes.IndexByte(data[from:], char); at >= 0 {
			return from + at
		}
		return len(data)
	}
	at, feed, carriage := 0, -1, -1
	for at < stop && len(r.records) < most {
		if feed < at {
			feed = next('\n', at)
		}
		if carriage < at {
			carriage = next('\r', at)
		}
		end := min(feed, carriage)
		if end >= len(data)-1 && !r.window.Ended {
			break // The line goes on, or an LF may follow its CR.
		}
		r.records = append(r.records, span{at, end})
		at = min(end+1, len(data))
		if feed == at && carriage == end && at < len(data) {
			at++
		}
	}
	r.covered = at
}
