package fixed

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// overpunched are the last digits of COBOL's signed numbers: 0 to 9 with a plus, and then with a minus.
const overpunched = "{ABCDEFGHI}JKLMNOPQR"

// scaler spells numbers with implied decimals as plain ones.
type scaler struct {
	table  *cells.Table
	nulls  []string
	text   []byte
	bounds []uint32
	digits []byte
}

func (s *scaler) scale(found cells.Cells, field input.Field) cells.Cells {
	text, bounds := append(s.text[:0], 0), s.bounds[:0]
	for row := range found.Rows {
		begin, cell := len(text), found.At(row)
		if len(cell) > 0 && (len(s.nulls) == 0 || !slices.Contains(s.nulls, string(cell))) {
			text = s.appendScaled(text, cell, *field.Scale)
			if len(text) == begin {
				const misfit = "%s is not a number with %d implied decimals; check the field's place in from.fields"
				s.table.Reject(row, field.Name, fmt.Sprintf(misfit, scalar.Quote(string(cell)), *field.Scale))
			}
		}
		bounds = append(bounds, uint32(begin-1), uint32(len(text)))
	}
	s.text, s.bounds = slices.Grow(text, scan.Padding), bounds
	return s.table.Pairs(s.text, bounds, true)
}

// appendScaled appends nothing if the cell is no such number.
func (s *scaler) appendScaled(out, cell []byte, scale int) []byte {
	digits, negative := cell, false
	if !allDigits(digits) {
		digits, negative = s.unsigned(cell, scale)
		if len(digits) == 0 || !allDigits(digits) {
			return out
		}
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if negative && len(digits) > 0 {
		out = append(out, '-')
	}
	whole := max(0, len(digits)-scale)
	if whole == 0 {
		out = append(out, '0')
	}
	out = append(out, digits[:whole]...)
	if scale == 0 {
		return out
	}
	out = append(out, '.')
	for range scale - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits[whole:]...)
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
	s.digits = digits
	if point := len(digits) - scale - 1; point >= 0 && digits[point] == '.' {
		digits = slices.Delete(digits, point, point+1)
	}
	return digits, negative
}

func allDigits(text []byte) bool {
	for _, char := range text {
		if char-'0' > 9 {
			return false
		}
	}
	return true
}
