package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// slot is room for any scalar. A put function fills it from its start, may scribble past the
// text's end, and returns the text's length. It must bear any bit pattern.
type slot = [96]byte

func (c *Column) scalars(values arrow.Array, begin, end int, quoted bool) {
	if c.days == nil && end-begin >= 128 && c.field.Type.IsInstant() {
		c.days = new(calendar)
	}
	valid := rows.Valid(values).From(begin)
	switch c.field.Type {
	case schema.Bool:
		c.bools(values, begin, end)
	case schema.Int64:
		integers := rows.Values[int64](values)[begin:end]
		if valid.Full() {
			c.cells.Data = putInts(c.room(20), c.cells.Offsets[1:], integers)
		} else {
			renderEach(c, integers, valid, 20, false, putInt)
		}
	case schema.Float64:
		put := putFloat
		if c.json {
			put = putJSONFloat
		}
		c.floats = shorten(c.floats, rows.Values[float64](values)[begin:end])
		renderEach(c, c.floats, valid, 26, false, put)
	case schema.Numeric:
		numerics := rows.Values[decimal128.Num](values)[begin:end]
		if valid.Full() && !quoted {
			c.cells.Data = putNumerics(c.room(41), c.cells.Offsets[1:], numerics)
		} else {
			renderEach(c, numerics, valid, 41, quoted, putNumeric)
		}
	case schema.BigNumeric:
		renderEach(c, rows.Values[[4]uint64](values)[begin:end], valid, 80, quoted, putBigNumeric)
	case schema.Date:
		renderEach(c, rows.Values[int32](values)[begin:end], valid, 10, quoted, c.days.putDate)
	case schema.Time:
		renderEach(c, rows.Values[int64](values)[begin:end], valid, 15, quoted, putTime)
	case schema.DateTime:
		renderEach(c, rows.Values[int64](values)[begin:end], valid, 26, quoted, c.days.putMoment)
	default:
		putWithZ := func(dst *slot, micros int64) int { return c.days.putMoment(dst, micros) + len("Z") }
		renderEach(c, rows.Values[int64](values)[begin:end], valid, 27, quoted, putWithZ)
	}
}

// room gives memory for the cells' texts, if none is longer than this.
func (c *Column) room(longest int) []byte {
	return staggered(c.cells.Data, c.cells.Len()*longest+len(slot{})+1)
}

func renderEach[T any](c *Column, values []T, valid rows.Bitmap, longest int, quoted bool, put func(*slot, T) int) {
	data := c.room(longest + 2)
	offsets := c.cells.Offsets[1:]
	at := 0
	for i, value := range values {
		switch {
		case !valid.At(i):
			copy(data[at:at+4], "null")
			at += len(c.null)
		case quoted:
			data[at] = '"'
			at += put((*slot)(data[at+1:]), value) + 2
			data[at-1] = '"'
		default:
			at += put((*slot)(data[at:]), value)
		}
		offsets[i] = int32(at)
	}
	c.cells.Data = data[:at]
}

func (c *Column) bools(values arrow.Array, begin, end int) {
	// The texts are for NULL, false and true.
	texts := [4][8]byte{{'n', 'u', 'l', 'l'}, {'f', 'a', 'l', 's', 'e'}, {'t', 'r', 'u', 'e'}}
	sizes := [4]int{len(c.null), 5, 4}
	data := c.room(5)
	at := 0
	for row := begin; row < end; row += rows.WordBits {
		valid := rows.Valid(values).Word(row, end)
		truths := rows.Truths(values).Word(row, end)
		ends := c.cells.Offsets[1+row-begin:][:min(end-row, rows.WordBits)]
		for i := range ends {
			which := valid&1 + valid&truths&1
			*(*[8]byte)(data[at : at+8]) = texts[which&3]
			at += sizes[which&3]
			valid >>= 1
			truths >>= 1
			ends[i] = int32(at)
		}
	}
	c.cells.Data = data[:at]
}
