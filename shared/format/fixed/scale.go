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

// minus is the bit of lastDigits that makes a number negative.
const minus = 0x80

// lastDigits gives the digit that a number's last character stands for, or 0.
var lastDigits = func() (digits [256]byte) {
	for i := range byte(10) {
		digits['0'+i], digits[overpunched[i]], digits[overpunched[10+i]] = '0'+i, '0'+i, '0'+i|minus
	}
	return digits
}()

// slotLead is the room for a sign before a number's digits, and for the byte that its bounds start at.
const slotLead = 2

// scaling is one column of a batch. Each number is spelled in a slot of the text, and its bounds are moved there.
type scaling struct {
	data, text  []byte
	bounds      [][2]uint32
	scale, slot int
}

// scaler spells numbers with implied decimals as plain ones.
type scaler struct {
	table  *cells.Table
	nulls  []string
	text   []byte
	digits []byte
}

// scale takes cells whose bounds are in pairs, and reuses those.
func (s *scaler) scale(found cells.Cells, field input.Field) cells.Cells {
	job := scaling{data: found.Data, bounds: rows.Reinterpret[[2]uint32](found.Bounds), scale: *field.Scale}
	// Each number has a sign, a zero and a point at most, besides its digits and those that the scale adds.
	job.slot = slotLead + max(field.To-field.From+1, job.scale) + 3
	size := len(job.bounds) * job.slot
	s.text = rows.Resize(s.text, size+scan.Padding)
	job.text = s.text
	isVectored := hasVectors() && !slices.ContainsFunc(s.nulls, mayBeNumber)
	for row := 0; row < len(job.bounds); row++ {
		if isVectored {
			if row = scaleVector(&job, row); row == len(job.bounds) {
				break
			}
		}
		begin := row*job.slot + slotLead
		digits, end := s.takeSign(row, found.At(row), field, begin)
		if len(digits) > 0 {
			end = s.putDigits(end, digits, job.scale)
		}
		job.bounds[row] = [2]uint32{uint32(begin - 1), uint32(end)}
	}
	return s.table.Pairs(s.text[:size], found.Bounds, true)
}

func mayBeNumber(text string) bool { return len(text) == 1 || strings.ContainsAny(text, "0123456789") }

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
	digits = s.digits[:0]
	switch {
	case first == '-' || first == '+':
		digits, negative = append(digits, bytes.TrimLeft(cell[1:], " ")...), first == '-'
	case last == '-' || last == '+':
		digits, negative = append(digits, cell[:len(cell)-1]...), last == '-'
	case lastDigits[last] != 0:
		digits = append(append(digits, cell[:len(cell)-1]...), lastDigits[last]&^minus)
		negative = lastDigits[last]&minus != 0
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
