package fixed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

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
	// step is set if the rows are even, and each has all the fields.
	step int
	// wide are the rows whose characters are not all one byte, and wideFields has the fields of each, in bytes.
	wide       []int
	wideFields []span

	kept    []span
	widened []byte
	bounds  []uint32
	chars   []int
}

func newCutter(table *cells.Table, options input.Options, page *charset.Page) cutter {
	c := cutter{table: table, options: options, page: page, width: extent(options.Fields)}
	for _, field := range options.Fields {
		c.fields = append(c.fields, span{field.From - 1, field.To})
	}
	return c
}

// cut takes the records of a text. If it has to decode them, it moves them to their places in its own text.
// step is as in the Reader.
func (c *cutter) cut(text []byte, records []span, step int) {
	c.text, c.wide, c.wideFields = text, c.wide[:0], c.wideFields[:0]
	if step > 0 && records[0].end >= c.width && !hasEmpty(text, records) {
		c.rows, c.step = records, step
		return
	}
	c.kept, c.step = c.kept[:0], 0
	isASCII := ascii.Valid(text)
	if !isASCII && c.page != nil {
		c.widen(records)
	}
	for _, record := range records {
		line := c.text[record.begin:record.end]
		length := len(line)
		isWide := !isASCII && !ascii.Valid(line)
		if isWide {
			length = c.countChars(line)
		}
		if (length < c.width || isEmpty(line)) && !c.admits(record, length) {
			continue
		}
		if isWide {
			c.addWide(length)
		}
		c.kept = append(c.kept, record)
	}
	c.rows = c.kept
}

// cells gives a column's, until the next call.
func (c *cutter) cells(column int) cells.Cells {
	c.bounds = rows.Resize(c.bounds, 2*len(c.rows))
	text := c.text[:len(c.text)+scan.Padding]
	if c.step > 0 {
		trimEven(c.bounds, text, c.rows, c.step, c.fields[column])
	} else {
		trimField(c.bounds, text, c.rows, c.fields[column])
	}
	for i, row := range c.wide {
		trimField(c.bounds[2*row:], text, c.rows[row:row+1], c.wideFields[i*len(c.fields)+column])
	}
	return c.table.Pairs(c.text, c.bounds, true)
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

// countChars counts a line's characters up to just past the last field, and notes where each starts.
func (c *cutter) countChars(line []byte) int {
	c.chars = c.chars[:0]
	for at := 0; at < len(line) && len(c.chars) <= c.width; at++ {
		if utf8.RuneStart(line[at]) {
			c.chars = append(c.chars, at)
		}
	}
	c.chars = append(c.chars, len(line))
	return len(c.chars) - 1
}

// addWide notes the fields of the next row, whose characters were just counted.
func (c *cutter) addWide(length int) {
	c.wide = append(c.wide, len(c.kept))
	for _, field := range c.fields {
		c.wideFields = append(c.wideFields, span{c.chars[min(field.begin, length)], c.chars[min(field.end, length)]})
	}
}

// hasEmpty takes even records.
func hasEmpty(text []byte, records []span) bool {
	const eightSpaces = 0x2020202020202020
	unwanted := max(0, 8-records[0].end) * 8 & 63
	for _, record := range records {
		start := binary.LittleEndian.Uint64(text[record.begin : record.begin+8])
		if (start^eightSpaces)<<unwanted == 0 && isEmpty(text[record.begin:record.end]) {
			return true
		}
	}
	return false
}

func isEmpty(line []byte) bool {
	for _, char := range line {
		if char > ' ' {
			return false
		}
	}
	return true
}

// admits passes over an empty record, and refuses a short one. Programs drop the spaces at the end of a line, so
// the last field may be short, unless it could be a number that has lost digits.
func (c *cutter) admits(record span, length int) bool {
	line := c.text[record.begin:record.end]
	if isEmpty(line) {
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
