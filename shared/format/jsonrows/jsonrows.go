// Package jsonrows reads JSON objects as rows: one on each line, in a top-level array, one after another, or
// inside a document.
package jsonrows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/debezium"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// Format is the name of the format.
const Format = "json"

// The ways in which rows are set out. Only Lines can be split, or read on after a broken row.
const (
	Lines    = "lines"
	Array    = "array"
	Sequence = "sequence"
	Document = "document"
)

const (
	spaces = " \t\r\n"
	chunk  = 256 << 10
)

// Resembles reports whether a text starts as JSON rows do, and as no header would.
func Resembles(text []byte) bool {
	rest, listed := bytes.CutPrefix(bytes.TrimLeft(text, spaces), []byte("["))
	rest, opened := bytes.CutPrefix(bytes.TrimLeft(rest, spaces), []byte("{"))
	rest = bytes.TrimLeft(rest, spaces)
	return opened && (len(rest) == 0 || rest[0] == '"' || rest[0] == '}') ||
		listed && string(bytes.TrimSpace(rest)) == "]"
}

// Detect finds how the rows are set out.
func Detect(w *unpack.Window, options input.Options) (*input.Text, error) {
	if err := w.SkipLines(options.SkipRows, true); err != nil {
		return nil, err
	}
	text := bytes.TrimLeft(w.Bytes(), spaces)
	first, rest, several := bytes.Cut(text, []byte("\n"))
	switch {
	case options.Records != "":
		return &input.Text{JSON: Document}, nil
	case bytes.HasPrefix(text, []byte("[")):
		return &input.Text{JSON: Array}, nil
	case !several && (!w.Ended && !continues(text) || bytes.Contains(bytes.TrimSpace(first), []byte("\r"))):
	case !several, isObject(first):
		return &input.Text{JSON: Lines}, nil
	case !continues(text):
		// The first line is broken. In JSON Lines, others are whole.
		for line := range bytes.Lines(rest) {
			if isObject(line) {
				return &input.Text{JSON: Lines}, nil
			}
		}
	}
	return &input.Text{JSON: Sequence}, nil
}

func isObject(line []byte) bool {
	line = bytes.TrimRight(line, spaces+",")
	return len(line) > 1 && line[0] == '{' && line[len(line)-1] == '}' && !continues(line)
}

// continues reports whether a text starts with a JSON value that its first line does not finish.
func continues(text []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(new(json.RawMessage))
	spansLines := err == nil && bytes.IndexByte(text[:decoder.InputOffset()], '\n') >= 0
	return spansLines || errors.Is(err, io.ErrUnexpectedEOF)
}

// Reader reads the rows in a window.
type Reader struct {
	window *unpack.Window
	table  *cells.Table
	tree   *cells.Tree
	layout string
	// document is set for that layout.
	document *document
	// events is set if each value is an envelope, and takes the rows that are in them.
	events *events

	covered int // bytes of the window that the last batch took
	// inArray says that the top-level array is open, and parted that a row may come next.
	inArray, parted bool
}

// NewReader reads from the window's start, where a row must start.
func NewReader(window *unpack.Window, table *cells.Table, request *input.Request) *Reader {
	layout := request.Layout.Text.JSON
	r := &Reader{
		window: window,
		table:  table,
		layout: layout,
		tree:   table.NewTree(&request.Reading.Row, layout == Lines),
	}
	if request.Options.Envelope == debezium.Name {
		r.events = newEvents(table, request)
	}
	if layout == Document {
		r.document = newDocument(window, r.tree, strings.TrimPrefix(request.Options.Records, "$."))
	}
	return r
}

// Evidence covers every row so far.
func (r *Reader) Evidence() infer.Evidence {
	if r.events != nil {
		return r.events.evidence()
	}
	return r.tree.Evidence()
}

// Next gives the next batch, with no Record if the table is stale.
func (r *Reader) Next() (rows.Batch, error) {
	w := r.window
	if r.events != nil && r.events.relay.Pending() {
		return r.relayed()
	}
	w.Lines += scan.CountLines(w.Bytes()[:r.covered], false)
	w.Advance(r.covered)
	r.covered = 0
	for err := w.FillChunk(chunk); ; err = w.Grow() {
		switch {
		case err != nil:
			return rows.Batch{}, err
		case w.Ended && len(w.Bytes()) == 0 && r.inArray:
			return rows.Batch{}, w.Fault(0, "the file is cut off: its array is never closed")
		case w.Ended && len(w.Bytes()) == 0 && r.document != nil:
			return rows.Batch{}, cmp.Or(r.document.finish(), io.EOF)
		case w.Done():
			return rows.Batch{}, io.EOF
		}
		if err := r.add(w.Bytes()); err != nil {
			return rows.Batch{}, err
		}
		if r.covered > 0 {
			break
		}
	}
	if err := w.Check(r.covered); err != nil {
		return rows.Batch{}, err
	}
	if r.events != nil {
		return r.relayed()
	}
	arrays, text := r.tree.Finish()
	text.Lines = w.Lines
	return r.table.Batch(text, arrays)
}

func (r *Reader) relayed() (rows.Batch, error) {
	return r.events.relay.Batch(cells.Text{Data: r.window.Bytes(), Lines: r.window.Lines})
}

// add takes the window's whole rows.
func (r *Reader) add(data []byte) error {
	stop := r.window.Stop()
	if r.layout == Lines {
		// Slices part at line starts, so only whole lines are taken.
		if !r.window.Ended {
			stop = min(stop, bytes.LastIndexByte(data, '\n')+1)
		}
		if stop > 0 {
			stop += lineLength(data[stop-1:]) - 1
		}
	}
	r.tree.SetText(data)
	if r.document != nil {
		return r.addRecords(data)
	}
	for r.covered < stop && (!r.tree.Full() || r.layout == Lines && data[r.covered-1] != '\n') {
		if r.between(data[r.covered]) {
			r.covered++
			continue
		}
		end, err := r.row(data, r.covered)
		if err != nil || end == r.covered {
			return err
		}
		r.covered, r.parted = end, false
	}
	return nil
}

// addRecords takes the whole rows of a document, and what lies around them.
func (r *Reader) addRecords(data []byte) error {
	for !r.tree.Full() {
		at, isRow, err := r.document.toRow(data, r.covered)
		r.covered = at
		if err != nil || !isRow {
			return err
		}
		r.covered, err = r.row(data, at)
		if err != nil || r.covered == at {
			return err
		}
		r.document.endValue()
	}
	return nil
}

func lineLength(text []byte) int {
	if at := bytes.IndexByte(text, '\n'); at >= 0 {
		return at + 1
	}
	return len(text)
}

// between takes a byte that may stand between rows.
func (r *Reader) between(char byte) bool {
	switch {
	case char == '\n', char == ' ', char == '\r', char == '\t':
	case char == ',' && !r.parted:
		r.parted = true
	case char == '[' && r.layout == Array && !r.inArray, char == ']' && r.inArray:
		r.inArray, r.parted = char == '[', true
	default:
		return false
	}
	return true
}

// row reads or refuses the row at a place, and gives its end, or that place if it needs more text.
func (r *Reader) row(data []byte, at int) (int, error) {
	w, tree := r.window, r.tree
	if r.layout == Array && (!r.inArray || !r.parted) {
		return 0, w.Fault(at, "the JSON has "+excerpt(data, at)+" where a comma or the end should be")
	}
	reason := "the row is not a JSON object"
	if data[at] == '{' && r.events == nil {
		end, ok := tree.Add(at)
		if ok {
			return end, nil
		}
		reason = tree.Reason
	}
	end, whole := tree.Skip(at)
	switch short := whole && end == len(data) || !whole && tree.FailedAt >= len(data); {
	case tree.Limit != "":
		return 0, w.Fault(at, tree.Limit)
	case short && !w.Ended:
		return at, nil
	case short && !whole:
		return 0, w.Fault(at, "the file is cut off: "+tree.Reason)
	case !whole && r.layout != Lines:
		return 0, w.Fault(tree.FailedAt, tree.Reason)
	case r.events != nil && whole && (r.layout != Lines || endsLine(data[end:])):
		return r.events.unwrap(data, at, end), nil
	case r.layout == Lines:
		end = at + len(bytes.TrimRight(data[at:at+lineLength(data[at:])], "\r\n"))
	}
	if r.events != nil {
		reason = "the line is not one JSON value"
	}
	r.table.Refuse(at, end, reason)
	return end, nil
}

func endsLine(rest []byte) bool { return len(bytes.Trim(rest[:lineLength(rest)], spaces+",")) == 0 }
