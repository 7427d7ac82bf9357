package render

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/bqsluice/sluice/shared/data/schema"
)

const zeros = 0x3030303030303030

// fourDigits has each number below 1e4 spread over four bytes, first digit lowest.
var fourDigits = func() (table [1e4]uint32) {
	for i := range uint32(len(table)) {
		table[i] = table[i/10]>>8 | i%10<<24
	}
	return table
}()

// digits spreads a number below 1e8 over eight bytes.
func digits(value uint64) uint64 {
	high := value * 109951163 >> 40
	return uint64(fourDigits[high]) | uint64(fourDigits[value-high*1e4])<<32
}

// putShort writes a number below 1e8.
func putShort(dst *[8]byte, word uint64) int {
	skip := bits.TrailingZeros64(word|1<<56) &^ 7
	binary.LittleEndian.PutUint64(dst[:], (word|zeros)>>(skip&63))
	return 8 - skip/8
}

func putUint(dst []byte, value uint64) int {
	if value < 1e8 {
		return putShort((*[8]byte)(dst), digits(value))
	}
	n := putUint(dst, value/1e8)
	binary.LittleEndian.PutUint64(dst[n:], digits(value%1e8)|zeros)
	return n + 8
}

// putSign writes a minus if there is one, and returns its length and the value without it.
func putSign(dst *slot, value int64) (int, uint64) {
	dst[0] = '-'
	sign := value >> 63
	return int(sign & 1), uint64((value ^ sign) - sign)
}

func putInt(dst *slot, value int64) int {
	if uint64(value) < 1e8 {
		return putShort((*[8]byte)(dst[:]), digits(uint64(value)))
	}
	n, size := putSign(dst, value)
	return n + putUint(dst[n:], size)
}

// putInts is putInt for values side by side, with the usual case inline. It notes where each text ends.
func putInts(dst []byte, ends []int32, values []int64) []byte {
	at := 0
	for i, value := range values[:len(ends)] {
		if uint64(value) < 1e8 {
			at += putShort((*[8]byte)(dst[at:at+8]), digits(uint64(value)))
		} else {
			at += putInt((*slot)(dst[at:]), value)
		}
		ends[i] = int32(at)
	}
	return dst[:at]
}

// putNumerics is the same for putNumeric, whose usual case is money.
func putNumerics(dst []byte, ends []int32, values []decimal128.Num) []byte {
	at := 0
	for i, value := range values[:len(ends)] {
		out := (*slot)(dst[at : at+len(slot{})])
		low := int64(value.LowBits())
		n, size := putSign(out, low)
		if cents := size / 1e7; cents < 1e8 && cents*1e7 == size && value.HighBits() == low>>63 {
			word := digits(cents)
			n += putShort((*[8]byte)(out[n&1:]), word<<16)
			fraction := uint32(word >> 48)
			binary.LittleEndian.PutUint32(out[n&15:], fraction<<8|'.'|0x303000)
			at += n + int(2*((fraction+0xffff)>>16)+(fraction+0xff00)>>16)
		} else {
			at += putNumeric(out, value)
		}
		ends[i] = int32(at)
	}
	return dst[:at]
}

func putNumeric(dst *slot, value decimal128.Num) int {
	if value.HighBits() != int64(value.LowBits())>>63 {
		sign := uint64(value.HighBits() >> 63)
		return putDecimal(dst, [4]uint64{value.LowBits(), uint64(value.HighBits()), sign, sign}, schema.NumericScale)
	}
	return putBillionths(dst, int64(value.LowBits()))
}

func putBillionths(dst *slot, value int64) int {
	n, size := putSign(dst, value)
	whole := size / 1e9
	fraction := uint32(size - whole*1e9)
	if whole < 1e8 {
		n += putShort((*[8]byte)(dst[n&1:]), digits(whole))
	} else {
		n += putUint(dst[n:], whole)
	}
	tail := (*[10]byte)(dst[n&31:])
	first := fraction / 1e8
	rest := digits(uint64(fraction - first*1e8))
	tail[0], tail[1] = '.', '0'+byte(first)
	binary.LittleEndian.PutUint64(tail[2:], rest|zeros)
	hasFraction := int((uint64(fraction) + math.MaxUint32) >> 32)
	return n + (10-bits.LeadingZeros64(rest)>>3)&-hasFraction
}

func putBigNumeric(dst *slot, value [4]uint64) int {
	return putDecimal(dst, value, schema.BigNumericScale)
}

func putDecimal(dst *slot, value [4]uint64, scale int) int {
	text := dst[:0]
	if int64(value[3]) < 0 {
		text = append(text, '-')
		var borrow uint64
		for i := range value {
			value[i], borrow = bits.Sub64(0, value[i], borrow)
		}
	}
	var all [80]byte
	for at := len(all) - 16; at >= 0; at -= 16 {
		var rest uint64
		for i := range slices.Backward(value[:]) {
			if rest|value[i] != 0 {
				value[i], rest = bits.Div64(rest, value[i], 1e16)
			}
		}
		binary.LittleEndian.PutUint64(all[at:], digits(rest/1e8)|zeros)
		binary.LittleEndian.PutUint64(all[at+8:], digits(rest%1e8)|zeros)
	}
	first := 0
	point := len(all) - scale
	last := len(all)
	for first < point-1 && all[first] == '0' {
		first++
	}
	for last > point && all[last-1] == '0' {
		last--
	}
	text = append(text, all[first:point]...)
	if last > point {
		text = append(append(text, '.'), all[point:last]...)
	}
	return len(text)
}
