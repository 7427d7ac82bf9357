package cells

import (
	"bytes"
	"cmp"
	"math"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// copyStrings copies the cells that are their own text, or that between two quotes.
func (c *column) copyStrings(r *run, row int) int {
	longest := cmp.Or(c.field.MaxLength, math.MaxInt)
	careful, emptyIsText := c.syntax.careful(), c.syntax.Kind == Hive || c.syntax.Escaped
	out, offsets := rows.Pointer(c.data), rows.Pointer(c.offsets[1:])
	used, room := len(c.data), cap(c.data)-max(rows.Slack, escapeSlack)
	for ; row < r.count; row++ {
		at, size := r.cell(row)
		if size <= 0 {
			if emptyIsText {
				break
			}
			r.null(row)
			*element[int32](offsets, row) = int32(used)
			continue
		}
		if first := byteAt(at, 0); uint32(first) == r.quote {
			at, size = unsafe.Add(at, 1), size-2
			if !r.plain {
				if size < 0 || byteAt(at, size) != first || used+size > room || size > longest {
					break
				}
				if size = c.copyQuoted(c.data[used:room], unsafe.Slice((*byte)(at), size)); size < 0 {
					break
				}
				used += size
				*element[int32](offsets, row) = int32(used)
				continue
			}
		} else if careful[first] && c.syntax.isSpecial(unsafe.Slice((*byte)(at), size), r.plain) {
			break
		}
		if used+size > room || size > longest {
			break
		}
		rows.CopyText(unsafe.Add(out, used), at, size)
		used += size
		*element[int32](offsets, row) = int32(used)
	}
	c.data = c.data[:used]
	return row
}

// copyQuoted copies the inside of quotes and gives its size, or -1 if that needs Syntax.Decode.
func (c *column) copyQuoted(to, text []byte) int {
	if c.escapes == nil {
		if c.escapes = &jsonEscapes; c.syntax.Kind != JSON {
			c.escapes = doubled(c.syntax.Quote)
		}
	}
	switch {
	case (c.syntax.Backslash || c.syntax.Escaped) && bytes.IndexByte(text, '\\') >= 0:
		return -1
	case c.portable || !hasVectors():
		return unescapePortable(c.escapes, to, text)
	}
	return unescapeVector(c.escapes, to, text)
}
