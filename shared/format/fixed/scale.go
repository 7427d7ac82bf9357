package fixed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// overpunched are the last digits of COBOL's signed numbers: 0 to 9 with a plus, and then with a minus.
const overpunched = "{ABCDEFGHI}JKLMNOPQR"

const eightZeros = 0x3030303030303030

// scaler spells numbers with implied decimals as plain ones.
type scaler struct {
	table  *cells.Table
	nulls  []string
	text   []byte
	bounds []uint32
	digits []byte
}

func (s *scaler) scale(found cells.Cells, field input.Field) cells.Cells {
	scale := *field.Scale
	// Each number has a sign, a zero and a point at most, besides its digits and those that the scale adds.
	room := len(found.Rows)*(field.To-field.From+scale+4) + scan.Padding + 1
	s.text, s.bounds = rows.Resize(s.text, room), rows.Resize(s.bounds, 2*len(found.Rows))
	used := 1
	for row := range found.Rows {
		digits, begin := found.At(row), used
		if len(s.nulls) > 0 || !allDigits(digits) {
			digits, used = s.takeSign(row, digits, field, used)
		}
		if len(digits) > 0 {
			used = s.putDigits(used, digits, scale)
		}
		s.bounds[2*row], s.bounds[2*row+1] = uint32(begin-1), uint32(used)
	}
	return s.table.Pairs(s.text[:used], s.bounds, true)
}

// takeSign puts a cell's minus at a place in the text, and gives its digits and their place. NULL has no digits.
func (s *scaler) takeSign(row int, cell []byte, field input.Field, at int) ([]byte, int) {
	if len(cell) == 0 || slices.Contains(s.nulls, string(cell)) {
		return nil, at
	}
	digits, negative := s.unsigned(cell, *field.Scale)
	digits = slices.Grow(digits, rows.Slack)
	s.digits = digits
	switch {
	case len(digits) == 0 || !allDigits(digits):
		const misfit = "%s is not a number with %d implied decimals; check the field's place in from.fields"
		s.table.Reject(row, field.Name, fmt.Sprintf(misfit, scalar.Quote(string(cell)), *field.Scale))
		return nil, at
	case negative && bytes.Count(digits, []byte("0")) < len(digits):
		s.text[at] = '-'
		at++
	}
	return digits, at
}

// putDigits spells a number at a place in the text, and gives its end. The digits have rows.Slack to spare.
func (s *scaler) putDigits(at int, digits []byte, scale int) int {
	from, size := rows.Pointer(digits), len(digits)
	for size > scale+1 {
		zeros := bits.TrailingZeros64(binary.LittleEndian.Uint64((*[8]byte)(from)[:])^eightZeros) >> 3
		zeros = min(zeros, size-scale-1)
		from, size = unsafe.Add(from, zeros), size-zeros
		if zeros < 8 {
			break
		}
	}
	if size <= scale {
		digits = append(bytes.Repeat([]byte("0"), scale+1-size), digits...)
		from, size = rows.Pointer(slices.Grow(digits, rows.Slack)), scale+1
	}
	whole := size - scale
	rows.Overcopy(unsafe.Pointer(&s.text[at]), from, whole)
	if scale == 0 {
		return at + whole
	}
	s.text[at+whole] = '.'
	rows.Overcopy(unsafe.Pointer(&s.text[at+whole+1]), unsafe.Add(from, whole), scale)
	return at + size + 1
}

// unsigned takes out a sign that is before, after or in the last digit, and a point that is where it is implied.
func (s *scaler) unsigned(cell []byte, scale int) (digits []byte, negative bool) {
	first, last := cell[0], cell[len(cell)-1]
	punched := strings.IndexByte(overpunched, last)
	digits = s.digits[:0]
	switch {
	case first == '-' || first == '+':
		digits, negative = append(digits, bytes.TrimLeft(cell[1:], " ")...), first == '-'
	case last == '-' || last == '+':
		digits, negative = append(digits, cell[:len(cell)-1]...), last == '-'
	case punched >= 0:
		digits, negative = append(append(digits, cell[:len(cell)-1]...), '0'+byte(punched%10)), punched >= 10
	default:
		digits = append(digits, cell...)
	}
	if point := len(digits) - scale - 1; point >= 0 && digits[point] == '.' {
		digits = slices.Delete(digits, point, point+1)
	}
	return digits, negative
}

// allDigits reads up to seven bytes past the text's end.
func allDigits(text []byte) bool {
	const pastNine, topBits = 0x7676767676767676, 0x8080808080808080
	for at := 0; at < len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:at+8]) ^ eightZeros
		word <<= max(0, at+8-len(text)) * 8 & 63
		if (word+pastNine|word)&topBits != 0 {
			return false
		}
	}
	return true
}
