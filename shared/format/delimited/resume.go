package delimited

import (
	"bytes"
	"math"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// Reach is how far before a slice's start Resume wants to look.
func Reach(layout *input.Text) int64 {
	if layout.Quote == 0 && !layout.Escaped {
		return 1
	}
	return int64(min(max(32<<10, 2*layout.Longest), 4<<20))
}

// Resume moves the window on to the first row that starts at or after begin, as far as the text around
// there shows it. The window starts at the file's first row, or Reach before begin.
//
// That start is inside quotes or it is not. Mostly both readings fall into step before begin, and the
// answer is then certain. Otherwise the one that makes better rows wins.
func Resume(w *unpack.Window, format string, layout *input.Text, begin int64) error {
	at, certain := int(begin-w.Offset), w.Offset == layout.Start || layout.Quote == 0
	if at <= 0 {
		return nil
	}
	if err := w.Fill(at + int(Reach(layout))); err != nil {
		return err
	}
	for {
		data := w.Bytes()
		start := firstRow(data, at, certain, w.Ended, format, layout)
		if start < 0 && (w.Ended || len(data) > unpack.MaxRow) {
			start = len(data)
		}
		if start >= 0 {
			w.Advance(start)
			return nil
		}
		if err := w.Grow(); err != nil {
			return err
		}
	}
}

// firstRow gives the start of the first row from a place in data, or -1 if it needs more text to tell.
func firstRow(data []byte, at int, certain, ended bool, format string, layout *input.Text) int {
	const patience = 8 << 20
	outside, inside := hypothesis{data: data}, hypothesis{data: data}
	outside.find(layout.Dialect, false, at, ended)
	last := ended || len(data) > patience
	switch {
	case certain:
		return outside.start
	case bytes.IndexByte(data, layout.Quote) < 0:
		// This may all be one long field, if it does not look like rows.
		if !last && outside.mostlyWrong(layout) {
			return -1
		}
		return outside.start
	case !closesWell(data, layout.Dialect):
		return outside.start
	}
	if inside.find(layout.Dialect, true, at, ended); inside.start == outside.start {
		return outside.start
	}
	wrong, bare := outside.faults(format, layout)
	wrongInside, bareInside := inside.faults(format, layout)
	better := wrongInside < wrong || wrongInside == wrong && bareInside < bare && layout.Multiline
	if better && (inside.start >= 0 || !last) || outside.start < 0 && (last || wrongInside == 0 && len(data) > 4*at) {
		return inside.start
	}
	return outside.start
}

// closesWell reports whether the first quotes that could close a field are followed by its end.
func closesWell(data []byte, dialect scan.Dialect) bool {
	for first := true; ; first = false {
		at := bytes.IndexByte(data, dialect.Quote)
		if at < 0 {
			return false
		}
		escaped := dialect.Backslash || first && at == 0 // The text may start in the middle of an escape.
		rest := bytes.TrimLeft(data[at:], string(dialect.Quote))
		if odd := (len(data)-at-len(rest))%2 == 1; odd || escaped {
			rest = bytes.TrimLeft(rest, " ")
			return escaped || len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r' || rest[0] == dialect.Delimiter[0]
		}
		data = rest
	}
}

// hypothesis is a reading of some text from a place inside or outside quotes.
type hypothesis struct {
	data   []byte
	fields scan.Fields
	start  int // of the first row from the place asked for, or -1
}

func (h *hypothesis) find(dialect scan.Dialect, inQuotes bool, at int, ended bool) {
	h.fields.Scan(h.data, dialect, inQuotes)
	for _, last := range h.fields.RowEnds {
		h.start = scan.AfterLineEnd(h.data, int(h.fields.Bounds[last]))
		if h.start >= at && (ended || h.start < len(h.data) || h.data[h.start-1] == '\n') {
			return
		}
	}
	if h.start = -1; ended && !h.fields.Open {
		h.start = len(h.data)
	}
}

func (h *hypothesis) mostlyWrong(layout *input.Text) bool {
	wrong, first := 0, uint32(0)
	for _, last := range h.fields.RowEnds {
		if count := int(last - first); !fits(layout, count) {
			wrong++
		}
		end := int(h.fields.Bounds[last])
		first = last + uint32(scan.AfterLineEnd(h.data, end)-end)/2
	}
	return 4*wrong > 3*len(h.fields.RowEnds)
}

// faults counts the whole rows that are wrong, and those with a quote inside an unquoted field.
func (h *hypothesis) faults(format string, layout *input.Text) (wrong, bare int) {
	for _, r := range records(&h.fields, h.data, format, layout.Dialect, math.MaxInt) {
		switch {
		case r.begin == 0:
		case r.broken || !fits(layout, len(r.fields)):
			wrong++
		case r.bare:
			bare++
		}
	}
	return wrong, bare
}
