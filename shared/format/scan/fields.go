package scan

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Dialect is how delimited text marks its fields.
type Dialect struct {
	Delimiter string `json:"delimiter,omitempty"`
	// Quote is 0 for none. It opens a field only at its start, or after spaces alone.
	Quote byte `json:"quote,omitempty"`
	// Backslash says that \" is a quote inside quotes, as Spark writes it.
	Backslash bool `json:"backslash,omitempty"`
	// Escaped says that a backslash makes text of any byte after it, as in the dumps of MySQL and Postgres.
	Escaped bool `json:"escaped,omitempty"`
}

// Fields is an index of delimited text. Rows end with LF, CR or CRLF.
type Fields struct {
	// Bounds has -1, and then the place of each delimiter, CR and LF outside quotes.
	Bounds []uint32
	// RowEnds are the places in Bounds of the first bytes of line ends.
	RowEnds []uint32
	// Plain says that each quoted field is just its text between two quotes.
	Plain bool
	// LoneReturns says that there may be a CR with no LF after it.
	LoneReturns bool
	// Open says that the text ends inside quotes.
	Open bool

	portable bool
	carry    carry
	blocks   []block
}

// Scan indexes data, which starts at a row's start or, with inQuotes, within a quoted field.
func (f *Fields) Scan(data []byte, dialect Dialect, inQuotes bool) {
	const piece = 128 * blockSize // whose masks stay in the nearest cache
	classify := classifyVector
	if f.portable || !hasVectors() {
		classify = classifyPortable
	}
	f.Bounds, f.RowEnds = append(f.Bounds[:0], ^uint32(0)), f.RowEnds[:0]
	c, free := &f.carry, 0
	if *c = (carry{mayOpen: 1, bounds: 1}); inQuotes {
		c.inside = ^uint64(0)
	}
	for base := 0; base < len(data); base += piece {
		size := min(piece, len(data)-base)
		count := (size + blockSize - 1) / blockSize
		f.blocks = slices.Grow(f.blocks[:0], count)[:count]
		classify(f.blocks, data[base:base+count*blockSize], dialect.Delimiter[0], dialect.Quote)
		if last, within := &f.blocks[count-1], uint64(1)<<(size%blockSize)-1; within != 0 {
			*last = block{last.delimiters & within, last.quotes & within, last.feeds & within, last.returns & within}
		}
		if len(dialect.Delimiter) > 1 || dialect.Backslash || dialect.Escaped || dialect.Quote == 0 {
			free = f.sift(data, base, dialect, free)
		}
		f.Bounds, f.RowEnds = rows.Reserve(f.Bounds, size+overrun), rows.Reserve(f.RowEnds, size+overrun)
		f.index(data, dialect.Delimiter)
		f.Bounds, f.RowEnds = f.Bounds[:c.bounds], f.RowEnds[:c.rowEnds]
	}
	f.Plain, f.Open = !dialect.Backslash && !dialect.Escaped && c.untidy == 0, c.inside != 0
	f.LoneReturns = c.lone|c.returned != 0 || dialect.Escaped // The scan does not see an escaped line end.
}

// index lists the separators of the blocks, and judges each quote that the kernel stops at: after spaces
// alone it opens a field, and in the middle of one it is text.
func (f *Fields) index(data []byte, delimiter string) {
	index, c := indexVector, &f.carry
	if f.portable || !hasVectors() {
		index = indexPortable
	}
	for blocks := f.blocks; ; {
		if blocks = blocks[index(c, blocks, f.Bounds[:cap(f.Bounds)], f.RowEnds[:cap(f.RowEnds)]):]; len(blocks) == 0 {
			return
		}
		if first := c.odd & -c.odd; startsField(data[:c.base+bits.TrailingZeros64(first)], delimiter) {
			c.mayOpen, c.untidy = c.mayOpen|first, 1
		} else {
			blocks[0].quotes &^= first
		}
	}
}

// sift drops the bits that are not delimiters or quotes after all. It takes and gives the place where
// the next delimiter of several bytes may start.
func (f *Fields) sift(data []byte, base int, dialect Dialect, free int) int {
	for i := range f.blocks {
		b, start := &f.blocks[i], base+i*blockSize
		if dialect.Escaped {
			text := escaped(data, start, b.delimiters|b.quotes|b.feeds|b.returns)
			*b = block{b.delimiters &^ text, b.quotes &^ text, b.feeds &^ text, b.returns &^ text}
		}
		for rest := b.delimiters; rest != 0 && len(dialect.Delimiter) > 1; rest &= rest - 1 {
			at := start + bits.TrailingZeros64(rest)
			end := at + len(dialect.Delimiter)
			if at >= free && end <= len(data) && string(data[at:end]) == dialect.Delimiter {
				free = end
			} else {
				b.delimiters &^= rest & -rest
			}
		}
		if dialect.Quote == 0 {
			b.quotes = 0
		}
		if dialect.Backslash {
			b.quotes &^= escaped(data, start, b.quotes)
		}
	}
	return free
}

// escaped gives those of a block's marks that follow an odd number of backslashes.
func escaped(data []byte, start int, marks uint64) (found uint64) {
	for ; marks != 0; marks &= marks - 1 {
		before := data[:start+bits.TrailingZeros64(marks)]
		if (len(before)-len(bytes.TrimRight(before, `\`)))%2 == 1 {
			found |= marks & -marks
		}
	}
	return found
}

// MaySpanLines reports whether a row of the text that was scanned may hold a line end.
func (f *Fields) MaySpanLines() bool { return f.LoneReturns || f.carry.feeds > len(f.RowEnds) }

// Lines is CountLines of the first bytes of the text that was scanned, from what the scan has counted.
func (f *Fields) Lines(scanned []byte, size int) int64 {
	if f.LoneReturns {
		return CountLines(scanned[:size], true)
	}
	return int64(f.carry.feeds) - CountLines(scanned[size:], false)
}

// startsField reports whether the text ends where a field starts, or with spaces alone after that.
func startsField(before []byte, delimiter string) bool {
	for end := len(before); end > 0; end-- {
		last := before[end-1]
		if last == '\n' || last == '\r' ||
			end >= len(delimiter) && string(before[end-len(delimiter):end]) == delimiter {
			return true
		}
		if last != ' ' {
			return false
		}
	}
	return true
}

// CountLines counts line ends. With loneReturns, a CR that no LF follows is one too.
func CountLines(text []byte, loneReturns bool) int64 {
	count := bytes.Count(text, []byte{'\n'})
	if loneReturns {
		count += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte{'\r', '\n'})
	}
	return int64(count)
}

// AfterLineEnd gives the place after the line end at a place, which may be the end of the text.
func AfterLineEnd(text []byte, at int) int {
	if at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n' {
		return at + 2
	}
	return min(at+1, len(text))
}
