package delimited

import (
	"bytes"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// record is a row that is not empty, as the dialect and the header are judged by.
type record struct {
	begin, end int // with its line end
	fields     [][]byte
	filled     int
	// classes are those of the fields, once classify has seen it.
	classes []class
	// quoted says that the first field is, and unsaved that one is a formula with no result.
	quoted, unsaved bool
	// broken says that a field has text after its closing quote, and bare that one has a quote inside it.
	broken, bare bool
	// spaced says that a field after the first starts with a space, and padded that each does, or with a quote.
	spaced, padded bool
	// afterGap says that an empty row precedes it.
	afterGap bool
}

// maxWidth is the most fields, with names or without, that a header may have.
const maxWidth = 1 << 15

// records reads the first rows of an index.
func records(f *scan.Fields, data []byte, format string, dialect scan.Dialect, most int) []record {
	var found []record
	var room []byte
	syntax, first, begin, gap := syntaxOf(format, dialect, input.Options{}), uint32(0), 0, false
	for _, last := range f.RowEnds {
		end := int(f.Bounds[last])
		if end == begin {
			begin, gap = scan.AfterLineEnd(data, end), true
			first = last + uint32(begin-end)/2
			continue
		}
		r := record{begin: begin, end: scan.AfterLineEnd(data, end), afterGap: gap}
		tight := false
		for i, start := first, begin; i < last && len(r.fields) <= maxWidth; i++ {
			raw := data[start:f.Bounds[i+1]]
			text, form := syntax.Decode(raw, &room)
			if form == cells.Quoted || dialect.Escaped {
				text = bytes.Clone(text)
			}
			if r.fields = append(r.fields, text); isFilled(text) {
				r.filled++
			}
			r.quoted = r.quoted || i == first && form == cells.Quoted
			r.unsaved = r.unsaved || format == XLSX && form == cells.Doubtful
			r.broken = r.broken || form == cells.Broken
			r.bare = r.bare || form == cells.Bare && dialect.Quote != 0 && bytes.IndexByte(raw, dialect.Quote) >= 0
			if i > first && format != XLSX {
				space := len(raw) > 0 && raw[0] == ' '
				r.spaced, tight = r.spaced ||
					space, tight ||
					!space && form != cells.Quoted && (len(raw) > 0 || i < last-1)
			}
			start = int(f.Bounds[i+1]) + len(dialect.Delimiter)
		}
		r.padded = !tight && (r.spaced || len(found) > 0)
		if gap = r.filled == 0; !gap {
			if found = append(found, r); len(found) == most {
				break
			}
		}
		begin = r.end
		first = last + uint32(begin-end)/2
	}
	return found
}

func isFilled(field []byte) bool { return len(scalar.Trim(field)) > 0 }

func (r *record) has(column int) bool { return column < len(r.fields) && isFilled(r.fields[column]) }

// extent is its width without the empty fields at its end.
func (r *record) extent() int {
	width := len(r.fields)
	for width > 0 && !r.has(width-1) {
		width--
	}
	return width
}
