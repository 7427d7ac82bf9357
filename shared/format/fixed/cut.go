package fixed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/segmentio/asm/ascii"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/charset"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// cutter finds the fields of a batch's records.
type cutter struct {
	table   *cells.Table
	options input.Options
	page    *charset.Page
	// fields count characters from 0, and width is the end of the last.
	fields []span
	width  int

	// text is the batch in UTF-8, and rows are the records that have fields.
	text []byte
	rows []span
	// bounds has a pair for each field of each row, and starts the place of each row's first.
	bounds, starts []uint32

	widened []byte
	// own and chars are for a row whose characters are not all one byte: its fields, and where each one starts.
	own   []span
	chars []int
}

func newCutter(table *cells.Table, options input.Options, page *charset.Page) cutter {
	c := cutter{table: table, options: options, page: page, width: extent(options.Fields)}
	for _, field := range options.Fields {
		c.fields = append(c.fields, span{field.From - 1, field.To})
	}
	return c
}

// cut takes the records of a text. If it has to decode them, it moves them to their places in its own text.
func (c *cutter) cut(text []byte, records []span) {
	c.text, c.rows = text, c.rows[:0]
	isASCII := ascii.Valid(text)
	if !isASCII && c.page != nil {
		c.widen(records)
	}
	pairs := 2 * len(c.fields)
	c.bounds = rows.Resize(c.bounds, len(records)*pairs)
	for _, record := range records {
		fields, length := c.fields, record.end-record.begin
		line := c.text[record.begin:record.end]
		if !isASCII && !ascii.Valid(line) {
			fields, length = c.inBytes(line)
		}
		if length < c.width || line[0] <= ' ' {
			if !c.admits(record, length) {
				continue
			}
		}
		trimFields(c.bounds[len(c.rows)*pairs:][:pairs], c.text[:cap(c.text)], record, fields)
		c.rows = append(c.rows, record)
	}
	for len(c.starts) < len(c.rows) {
		c.starts = append(c.starts, uint32(len(c.starts)*pairs))
	}
}

func (c *cutter) cells(column int) cells.Cells {
	return cells.Cells{
		Data:   c.text,
		Bounds: c.bounds,
		Rows:   c.starts[:len(c.rows)],
		Column: uint32(2 * column),
		Plain:  true,
	}
}

func (c *cutter) widen(records []span) {
	out := c.widened[:0]
	for i, record := range records {
		begin := len(out)
		if line := c.text[record.begin:record.end]; ascii.Valid(line) {
			out = append(out, line...)
		} else {
			out = c.page.AppendUTF8(out, line)
		}
		records[i] = span{begin, len(out)}
		out = append(out, '\n')
	}
	c.widened = slices.Grow(out, scan.Padding)
	c.text = c.widened
}

// inBytes gives a line's fields as places of bytes, and how many characters it has.
func (c *cutter) inBytes(line []byte) ([]span, int) {
	c.chars, c.own = c.chars[:0], c.own[:0]
	for at := 0; at < len(line) && len(c.chars) <= c.width; at++ {
		if line[at]&0xc0 != 0x80 {
			c.chars = append(c.chars, at)
		}
	}
	length := len(c.chars)
	c.chars = append(c.chars, len(line))
	for _, field := range c.fields {
		c.own = append(c.own, span{c.chars[min(field.begin, length)], c.chars[min(field.end, length)]})
	}
	return c.own, length
}

// admits passes over an empty record, and refuses a short one. Programs drop the spaces at the end of a line, so
// the last field may be short, unless it could be a number that has lost digits.
func (c *cutter) admits(record span, length int) bool {
	line := c.text[record.begin:record.end]
	if len(bytes.TrimLeft(line, " \t\x1a\x00")) == 0 {
		return c.options.KeepEmptyRows
	}
	for _, field := range c.options.Fields {
		if field.To <= length {
			continue
		}
		last := bytes.Runes(line)[min(field.From-1, length):]
		isWord := slices.ContainsFunc(last, func(char rune) bool { return char > '9' }) && field.Scale == nil
		if !isWord && !c.options.PadRows {
			const short = "the row has %d characters, where %s ends at %d; " +
				"set from.pad_rows if the spaces at the end of a row may be missing"
			c.table.Refuse(record.begin, record.end, fmt.Sprintf(short, length, field.Name, field.To))
			return false
		}
	}
	return true
}

// trimFields finds each field without the spaces and NULs around it, eight bytes at a time.
func trimFields(bounds []uint32, padded []byte, record span, fields []span) {
	const unlessPadding = 0xdfdfdfdfdfdfdfdf
	for i, field := range fields {
		begin, limit := min(record.begin+field.begin, record.end), min(record.begin+field.end, record.end)
		first, last := limit, limit
		for at := begin; at < limit; at += 8 {
			filled := binary.LittleEndian.Uint64(padded[at:]) & unlessPadding
			if rest := limit - at; rest < 8 {
				filled &= 1<<(8*rest&63) - 1
			}
			if filled != 0 {
				first = min(first, at+bits.TrailingZeros64(filled)>>3)
				last = at + (bits.Len64(filled)+7)>>3
			}
		}
		bounds[2*i], bounds[2*i+1] = uint32(first), uint32(last)
	}
}
