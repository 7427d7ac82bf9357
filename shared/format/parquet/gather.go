package parquet

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// gather copies the live values to the page that is being filled.
func (l *leafWriter) gather(values arrow.Array, in slots) error {
	switch l.physical {
	case format.ByteArray:
		if l.dictionary.kind == closed {
			texts := rows.Texts{Offsets: rows.Offsets(values), Data: rows.Bytes(values)}
			l.plain = appendPrefixed(l.plain, texts, in)
			l.bounds.add(nil, texts, in)
		} else {
			l.gatherTexts(rows.Offsets(values), rows.Bytes(values), in)
		}
		return nil
	case format.FixedLenByteArray:
		l.gatherBigEndian(values, in)
		return nil
	}
	var words []int64
	l.words, words = rows.Extend(l.words, in.count)
	switch l.field.Type {
	case schema.Bool:
		gatherBits(words, rows.Truths(values), in)
	case schema.Date:
		for i, day := range liveValues(&l.pages.codes, rows.Values[int32](values), in) {
			words[i] = int64(day)
		}
	case schema.Numeric:
		if !l.narrower.narrow(words, liveValues(&l.pages.decimals, rows.Values[decimal128.Num](values), in)) {
			return fmt.Errorf(
				"write Parquet: a value of %s has more digits than its column was given",
				strings.Join(l.path, "."),
			)
		}
	default:
		// With places this gathers straight into words, and the copy is of nothing new.
		copy(words, liveValues(&words, rows.Values[int64](values), in))
	}
	return nil
}

func gatherBits(words []int64, truths rows.Bitmap, in slots) {
	if in.places == nil {
		unpackBits(words, truths, in.begin)
	}
	for i, place := range in.places {
		words[i] = int64(truths.Bit(int(place)))
	}
}

// liveValues gives the values of the live slots side by side, in spare if they do not lie so already.
func liveValues[T any](spare *[]T, source []T, in slots) []T {
	if in.places == nil {
		return source[in.begin:][:in.count]
	}
	*spare = rows.Resize(*spare, len(in.places))
	gathered := *spare
	for i, place := range in.places {
		gathered[i] = source[place]
	}
	return gathered
}

func (l *leafWriter) gatherTexts(from []int32, data []byte, in slots) {
	var ends []int32
	l.texts.Offsets, ends = rows.Extend(l.texts.Offsets, in.count)
	l.texts.Data = rows.Reserve(l.texts.Data, int(from[in.place(in.count-1)+1]-from[in.place(0)])+rows.Slack)
	// Values that lie side by side, as they do around NULLs, are copied as one run.
	start := from[in.place(0)]
	end, shift := start, int32(len(l.texts.Data))-start
	if in.places == nil {
		for i, offset := range from[in.begin+1:][:len(ends)] {
			ends[i] = offset + shift
		}
		end = from[in.begin+in.count]
	}
	for i, place := range in.places {
		if from[place] != end {
			l.texts.Data = append(l.texts.Data, data[start:end]...)
			start = from[place]
			shift = int32(len(l.texts.Data)) - start
		}
		end = from[place+1]
		ends[i] = end + shift
	}
	l.texts.Data = append(l.texts.Data, data[start:end]...)
}

func (l *leafWriter) gatherBigEndian(values arrow.Array, in slots) {
	var limbs []uint64
	if l.field.Type == schema.Numeric {
		limbs = rows.Reinterpret[uint64](rows.Values[[2]uint64](values))
	} else {
		limbs = rows.Reinterpret[uint64](rows.Values[[4]uint64](values))
	}
	each := l.width / 8
	for i := range in.count {
		for _, limb := range slices.Backward(limbs[in.place(i)*each:][:each]) {
			l.texts.Data = binary.BigEndian.AppendUint64(l.texts.Data, limb)
		}
		l.texts.End()
	}
}

// narrower takes the trailing zeros off NUMERIC values. Division by 10^n that leaves no remainder is a
// shift by n and a multiplication by the inverse of 5^n.
type narrower struct {
	shift                 uint
	inverse, factor, most uint64
	// fitsWord says that every value of the column, as the engine holds it, fits 64 bits.
	fitsWord bool
}

func newNarrower(precision, scale int) narrower {
	n := narrower{shift: uint(schema.NumericScale - scale), inverse: 1, factor: 1}
	for range n.shift {
		n.inverse *= 0xcccccccccccccccd
		n.factor *= 10
	}
	for range precision {
		n.most = n.most*10 + 9
	}
	n.fitsWord = precision+int(n.shift) <= 18
	return n
}

// narrow reports whether every value kept all its digits.
func (n narrower) narrow(words []int64, source []decimal128.Num) bool {
	var wrong, greatest uint64
	words = words[:len(source)]
	if n.fitsWord { // Then only a multiple of 5^n has a small product with the inverse.
		for i, value := range source {
			low := int64(value.LowBits())
			word := uint64(low>>(n.shift&63)) * n.inverse
			wrong |= uint64(low)&(1<<(n.shift&63)-1) | uint64(value.HighBits()^low>>63)
			words[i], greatest = int64(word), max(greatest, word+n.most)
		}
		return wrong == 0 && greatest <= 2*n.most
	}
	for i, value := range source {
		word := (value.LowBits()>>(n.shift&63) | uint64(value.HighBits())<<1<<(^n.shift&63)) * n.inverse
		high, low := bits.Mul64(word, n.factor)
		wrong |= (low ^ value.LowBits()) | (high - n.factor&uint64(int64(word)>>63) ^ uint64(value.HighBits()))
		words[i], greatest = int64(word), max(greatest, word+n.most)
	}
	return wrong == 0 && greatest <= 2*n.most
}
