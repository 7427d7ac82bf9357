package render

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
)

// float is a value with what scalar.Shortest makes of it, unless it is brief.
type float struct {
	value    float64
	digits   uint64
	exponent int32
	form     form
}

type form uint8

const (
	unsure form = iota
	sure
	brief // digits counts its billionths
)

// shorten is a pass of its own, since the processor overlaps two short loops better than one long one.
func shorten(floats []float, values []float64) []float {
	floats = rows.Resize(floats, len(values))
	for i, value := range values {
		size := math.Abs(value)
		// Most floats began as short decimals. No two of up to 15 digits give one float, so such a spelling is the
		// shortest if it reads back.
		if scaled := int64(size*1e8 + 0.5); size >= 1e-6 && size < 1e7 && float64(scaled)/1e8 == size {
			floats[i] = float{value: value, digits: 10 * uint64(scaled), form: brief}
			continue
		}
		digits, exponent, isSure := scalar.Shortest(size)
		floats[i] = float{value: value, digits: digits, exponent: int32(exponent)}
		if isSure {
			floats[i].form = sure
		}
	}
	return floats
}

// putFloat writes the shortest spelling. It has an exponent below 1e-6, and from 1e15, where plain
// digits would read back as an integer that is not quite the value.
func putFloat(dst *slot, f float) int {
	value := f.value
	if f.form == brief {
		negative := int64(math.Float64bits(value)) >> 63
		return putBillionths(dst, int64(f.digits)^negative-negative)
	}
	size := math.Abs(f.value)
	scientific := size < 1e-6 || size >= 1e15
	switch {
	case f.form == sure:
	case math.IsInf(value, 1):
		return copy(dst[:], "Infinity")
	case math.IsInf(value, -1):
		return copy(dst[:], "-Infinity")
	case scientific && size != 0:
		return len(strconv.AppendFloat(dst[:0], value, 'e', -1, 64))
	default:
		return len(strconv.AppendFloat(dst[:0], value, 'f', -1, 64))
	}
	sign, _ := putSign(dst, int64(math.Float64bits(value)))
	short := int((f.digits - 1e16) >> 63)
	out := (*[40]byte)(dst[sign&1:])
	all := f.digits * uint64(1+9*short)
	whole := int(f.exponent) + 17 - short
	if !scientific {
		return sign + putPlaces(out, all, whole)
	}
	n := sign + putPlaces(out, all, 1)
	dst[n], dst[n+1] = 'e', '+'
	power := whole - 1
	if power < 0 {
		dst[n+1] = '-'
		power = -power
	}
	width := 2 + min(power/100, 1)
	binary.LittleEndian.PutUint32(dst[n+2:], (fourDigits[power]|zeros>>32)>>(32-8*width))
	return n + 2 + width
}

// putPlaces writes seventeen digits, without the zeros that end the decimals. whole, from -5 to 15, is how many
// come before the point.
func putPlaces(dst *[40]byte, all uint64, whole int) int {
	upper := all / 1e8
	first := byte(upper / 1e8)
	middle := digits(upper % 1e8)
	last := digits(all - upper*1e8)
	count := 17
	tail := last
	if last == 0 {
		count = 9
		tail = middle
	}
	count -= bits.LeadingZeros64(tail) / 8
	at := 0
	if whole <= 0 {
		at = 2 - whole
	}
	copy(dst[:], "0.000000")
	out := (*[17]byte)(dst[at&7:])
	out[0] = '0' + first
	binary.LittleEndian.PutUint64(out[1:], middle|zeros)
	binary.LittleEndian.PutUint64(out[9:], last|zeros)
	if whole <= 0 {
		return at + count
	}
	// The decimals move up by one, from the registers: a load of what was just stored would stall.
	dst[whole&15] = '.'
	if whole <= 8 {
		binary.LittleEndian.PutUint64(dst[whole&15+1:], (middle|zeros)>>(8*(whole-1)&63))
		binary.LittleEndian.PutUint64(dst[10:], last|zeros)
	} else {
		binary.LittleEndian.PutUint64(dst[whole&15+1:], (last|zeros)>>(8*(whole-9)&63))
	}
	if count <= whole {
		return whole
	}
	return count + 1
}

func putJSONFloat(dst *slot, f float) int {
	n := putFloat(dst, f)
	if math.IsNaN(f.value) || math.IsInf(f.value, 0) {
		return copy(dst[:], `"`+string(dst[:n])+`"`)
	}
	return n
}
