package cells

import (
	"math"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/scalar"
)

// exactWhole bounds the whole parts that, with 8 decimals, make an integer that a float64 holds.
const exactWhole = 1 << 52 / 100_000_000

// printed is a float as programs print it: up to 17 significant digits, and perhaps an exponent.
type printed struct {
	digits int64 // -1 for NULL
	scale  int32 // the value is digits / 10^scale
	// places counts the decimals as written, and suffix the bytes of the exponent.
	places, suffix, minus uint8
}

// floats reads a stretch of cells in two steps, since the processor overlaps two short loops better
// than one long one. It leaves alone numbers of over 15 digits before the mark.
func (r *run) floats(row, end int, rules *numberRules, seen *tally) int {
	var room [stretch]printed
	lexed, count := room[:end-row], 0
	if !r.portable && hasVectors() {
		count = lexFloatsVector(r, rules, row, lexed)
	}
	count += r.lexFloats(byte(rules.mark), row+count, lexed[count:])
	for i := range lexed[:count] {
		p := &lexed[i]
		if p.digits < 0 {
			r.null(row + i)
			continue
		}
		value, sure := scalar.Nearest(uint64(p.digits), -int(p.scale))
		if !sure || value >= 1e15 || p.suffix != 0 && p.places == 0 { // The last may be a code, such as 12E3.
			return row + i
		}
		*element[uint64](r.words, row+i) = math.Float64bits(value) | uint64(p.minus)<<63
		if p.suffix == 0 && isOpen(uint64(p.digits)/1000, int(p.places)) {
			seen.open = 1
			continue
		}
		seen.marked, seen.suffix = seen.marked|uint64(p.places), seen.suffix|p.suffix
		if int(p.scale) > seen.places || int64(value) >= int64(seen.largest) {
			seen.widen(uint64(p.digits), int(p.scale))
		}
	}
	return row + count
}

// widen makes the tally cover digits / 10^scale.
func (t *tally) widen(digits uint64, scale int) {
	t.largest = max(t.largest, digits*scalar.Pow10(min(max(-scale, 0), 19))/scalar.Pow10(min(max(scale, 0), 19))+1)
	for ; scale > t.places && digits%10 == 0; digits /= 10 {
		scale--
	}
	t.places = max(t.places, scale)
}

// lexFloats lexes the cells from a row on, and gives how many it could.
func (r *run) lexFloats(mark byte, row int, lexed []printed) int {
	for i := range lexed {
		at, size := r.cell(row + i)
		if size <= 0 {
			lexed[i].digits = -1
			continue
		}
		if !r.strict {
			at, size = r.inside(at, size)
		}
		minus := one(byteAt(at, 0) == '-')
		at, size = unsafe.Add(at, minus), size-minus
		exponent, suffix := exponentAt(at, size)
		whole, count := wholePart(at, size-suffix)
		places := size - suffix - count - 1 // -1 with no mark
		if count == 0 || places == 0 || places > 24 || places > 0 && byteAt(at, count) != mark ||
			whole != 0 && count+places > 18 {
			return i
		}
		places = max(places, 0)
		first, second := min(places, 8), min(places, 16)
		head := leading(at, count+1, first)
		middle := leading(at, count+9, second-first)
		tail := leading(at, count+17, places-second)
		digits := (whole*scalar.Pow10(first)+eightDigits(head))*scalar.Pow10(second-first) + eightDigits(middle)
		if notDigits(head)|notDigits(middle)|notDigits(tail) != 0 ||
			digits >= scalar.Pow10(scalar.PrintedDigits-places+second) {
			return i
		}
		digits = digits*scalar.Pow10(places-second) + eightDigits(tail)
		lexed[i] = printed{int64(digits), int32(places - exponent), uint8(places), uint8(suffix), uint8(minus)}
	}
	return len(lexed)
}

// leading gives up to eight bytes as the last digits of a word.
func leading(at unsafe.Pointer, offset, count int) uint64 {
	half := (32 - 4*count) & 63
	return (load(at, offset) ^ zeros) << half << half
}

// exponentAt reads an exponent of up to three digits at the end of a number, and gives its size or 0.
func exponentAt(at unsafe.Pointer, size int) (exponent, suffix int) {
	const letters = 0x40 * everyByte
	if load(at, max(size-8, 0))<<((64-8*min(size, 8))&63)&letters == 0 {
		return 0, 0
	}
	count := 0
	for ; count < min(3, size-2) && byteAt(at, size-count-1)-'0' < 10; count++ {
		exponent += int(byteAt(at, size-count-1)-'0') * int(scalar.Pow10(count))
	}
	if count == 0 {
		return 0, 0
	}
	sign := byteAt(at, size-count-1)
	if suffix = count + 1 + one(sign == '-' || sign == '+'); byteAt(at, size-suffix)|0x20 != 'e' {
		return 0, 0
	}
	return exponent * (1 - 2*one(sign == '-')), suffix
}
