package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// boundBytes is the most of a text that statistics keep.
const boundBytes = 64

// bounds are the least and the greatest value of a chunk, by which readers pass over it.
type bounds struct {
	physical format.Type
	met      bool
	// least and greatest are of words. Those of a float sort as the floats do.
	least, greatest int64
	// first and last are of texts, with a byte past boundBytes to tell a longer one. A decimal has its sign flipped.
	first, last []byte
}

// sortable turns a float's bits into a number that sorts as the float does, and back.
func sortable(word int64) int64 { return word ^ word>>63&math.MaxInt64 }

// add takes values of the bounds' physical type. Nil bounds take no notice.
func (b *bounds) add(words []int64, texts rows.Texts, in slots) {
	switch {
	case b == nil:
	case b.physical == format.ByteArray:
		b.addTexts(texts, in)
	case b.physical == format.FixedLenByteArray:
		b.addDecimals(texts)
	default:
		b.addWords(words)
	}
}

func (b *bounds) addWords(words []int64) {
	if len(words) == 0 {
		return
	}
	if !b.met {
		first := words[0]
		if b.physical == format.Double {
			first = sortable(first)
		}
		b.least, b.greatest, b.met = first, first, true
	}
	if b.physical != format.Double {
		b.least, b.greatest = extremes(words, b.least, b.greatest)
		return
	}
	least, greatest := b.least, b.greatest
	for _, word := range words {
		least, greatest = min(least, sortable(word)), max(greatest, sortable(word))
	}
	b.least, b.greatest = least, greatest
}

// extremes widens a range to hold these words.
func extremes(words []int64, least, greatest int64) (int64, int64) {
	span := uint64(greatest - least)
	for _, word := range words {
		// Few values pass a bound, so a branch is quicker than a chain of moves.
		if uint64(word-least) > span {
			least, greatest = min(least, word), max(greatest, word)
			span = uint64(greatest - least)
		}
	}
	return least, greatest
}

// addDecimals takes numbers of FIXED_LEN_BYTE_ARRAY.
func (b *bounds) addDecimals(decimals rows.Texts) {
	var flipped []byte
	for i := range decimals.Len() {
		flipped = flipSign(append(flipped[:0], decimals.At(i)...))
		b.addText(flipped)
	}
}

// addTexts takes the live texts, whose first eight bytes mostly show that they lie within the bounds.
func (b *bounds) addTexts(texts rows.Texts, in slots) {
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := range in.count {
		text := texts.At(in.place(i))
		if start := startOf(text); start <= low || start >= high {
			b.addText(text)
			low, high = startOf(b.first), startOf(b.last)
		}
	}
}

// startOf gives a text's first eight bytes, with zeros for those that it lacks.
func startOf(text []byte) uint64 {
	if cap(text) < 8 {
		text = slices.Grow(slices.Clip(text), 8)
	}
	return binary.BigEndian.Uint64(text[:8]) &^ (math.MaxUint64 >> (8 * min(len(text), 8)))
}

func (b *bounds) addText(text []byte) {
	text = text[:min(len(text), boundBytes+1)]
	if !b.met || bytes.Compare(text, b.first) < 0 {
		b.first = append(b.first[:0], text...)
	}
	if !b.met || bytes.Compare(text, b.last) > 0 {
		b.last = append(b.last[:0], text...)
	}
	b.met = true
}

func flipSign(decimal []byte) []byte {
	decimal[0] ^= 0x80
	return decimal
}

// take gives the bounds as a footer has them, or none, and starts afresh.
func (b *bounds) take(isText bool) (least, greatest []byte) {
	taken := *b
	*b = bounds{physical: b.physical}
	word := func(value int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(value)) }
	switch {
	case !taken.met:
		return nil, nil
	case b.physical == format.Boolean:
		return word(taken.least)[:1], word(taken.greatest)[:1]
	case b.physical == format.Int32:
		return word(taken.least)[:4], word(taken.greatest)[:4]
	case b.physical == format.Int64:
		return word(taken.least), word(taken.greatest)
	case b.physical == format.Double:
		return floatBounds(taken.least, taken.greatest)
	case b.physical == format.FixedLenByteArray:
		return flipSign(taken.first), flipSign(taken.last)
	}
	greatest = above(taken.last, isText)
	if greatest == nil {
		return nil, nil
	}
	return append([]byte{}, shortened(taken.first, isText)...), greatest
}

// floatBounds gives none for a chunk with a NaN, which readers sort in different places. A zero covers both signs.
func floatBounds(leastWord, greatestWord int64) (least, greatest []byte) {
	low, high := math.Float64frombits(uint64(sortable(leastWord))), math.Float64frombits(uint64(sortable(greatestWord)))
	if math.IsNaN(low) || math.IsNaN(high) {
		return nil, nil
	}
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = math.Abs(high)
	}
	encode := func(value float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(value)) }
	return encode(low), encode(high)
}

// shortened cuts a value to boundBytes, and a text between characters.
func shortened(value []byte, isText bool) []byte {
	end := min(len(value), boundBytes)
	for isText && end > 0 && end < len(value) && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// above gives a short value that no value with this start exceeds, or nil if there is none.
func above(start []byte, isText bool) []byte {
	if len(start) <= boundBytes {
		return append([]byte{}, start...)
	}
	for rest := shortened(start, isText); len(rest) > 0; {
		last, size := rune(rest[len(rest)-1]), 1
		if isText {
			last, size = utf8.DecodeLastRune(rest)
		}
		rest = rest[:len(rest)-size]
		switch {
		case isText && utf8.ValidRune(last+1):
			return utf8.AppendRune(rest, last+1)
		case !isText && last < math.MaxUint8:
			return append(rest, byte(last+1))
		}
	}
	return nil
}
