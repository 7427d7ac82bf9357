package typed

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Leaf turns the scalars of one column, as a file stores them, into the engine's layout. A decoder
// appends the values that are not NULL to Words, Texts or Truths, and calls Take for each batch.
type Leaf struct {
	Words  []int64 // integers, and the bits of float64s
	Texts  rows.Texts
	Truths rows.Bits
	// LegacyCalendar says that its early dates and timestamps are Julian. The dates are rebased. The timestamps
	// are refused, since their days depend on the zone that the writer was in.
	LegacyCalendar bool

	natural schema.Field // the column's type
	decoded schema.Field // that of its arrays, where another holds the file's values better
	convert func(l *Leaf, count int, valid []byte) arrow.Array

	misfits []rows.Misfit // by place among the values that are not NULL
	spare   rows.Texts
	limbs   []uint64
	spread  rows.Bits
	numbers numbers
}

func newLeaf(t schema.Type, convert func(*Leaf, int, []byte) arrow.Array) *Leaf {
	l := &Leaf{natural: schema.Field{Type: t}, decoded: schema.Field{Type: t}, convert: convert}
	l.Texts.Reset()
	return l
}

// As makes t the column's type, to which the values that are decoded convert.
func (l *Leaf) As(t schema.Type) *Leaf {
	l.natural = schema.Field{Type: t}
	return l
}

// Take gives count rows, whose values are those appended since the last call and whose NULLs are as
// valid says. The array shares the leaf's memory, so it lasts until the next value is appended.
func (l *Leaf) Take(count int, valid []byte) rows.Checked {
	present := rows.BitmapOf(valid).Count(count)
	if max(len(l.Words), l.Texts.Len(), l.Truths.Len) != present {
		Corrupt("a column has too few or too many values")
	}
	if present == count {
		valid = nil
	}
	column := rows.Checked{Values: l.convert(l, count, valid), Misfits: l.misfits}
	if valid != nil {
		place, misfits := 0, column.Misfits
		for row := 0; len(misfits) > 0; row++ {
			if rows.BitmapOf(valid).At(row) {
				if misfits[0].Row == place {
					misfits[0].Row, misfits = row, misfits[1:]
				}
				place++
			}
		}
	}
	l.Words, l.misfits = l.Words[:0], nil
	l.Texts.Reset()
	l.Truths.Reset()
	return column
}

// Memory is about what the leaf holds once it has taken count rows, of which some may not be appended yet.
func (l *Leaf) Memory(count int) int {
	stored := 8*cap(l.Words) + 4*cap(l.Texts.Offsets)
	limbs := 0
	switch l.decoded.Type {
	case schema.Numeric:
		limbs = 2 * count
	case schema.BigNumeric:
		limbs = 4 * count
	}
	return max(stored, 8*count) + 8*max(limbs, cap(l.limbs)) + cap(l.Texts.Data) + l.spare.Memory()
}

// AddKnown appends the texts of a dictionary that the codes stand for. The dictionary must have rows.Slack.
func (l *Leaf) AddKnown(known rows.Texts, codes []int32) {
	var ends []int32
	l.Texts.Offsets, ends = rows.Extend(l.Texts.Offsets, len(codes))
	at, end := len(l.Texts.Data), len(l.Texts.Data)
	for i, code := range codes {
		if uint(code) >= uint(known.Len()) {
			Corrupt("a code is not in its column's dictionary")
		}
		end += int(known.Offsets[code+1] - known.Offsets[code])
		ends[i] = int32(end)
	}
	CheckSize(0, end)
	l.Texts.Data = slices.Grow(l.Texts.Data, end-at+rows.Slack)[:end]
	dst, src := rows.Pointer(l.Texts.Data), rows.Pointer(known.Data)
	for i, code := range codes {
		rows.Overcopy(unsafe.Add(dst, at), unsafe.Add(src, known.Offsets[code]), int(ends[i])-at)
		at = int(ends[i])
	}
}

// AddFloat32 appends a little-endian float of four bytes.
func (l *Leaf) AddFloat32(stored []byte) {
	l.Words = append(
		l.Words,
		int64(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))))),
	)
}

// Misfit notes, in order, that the value at a place among those appended cannot be held.
func (l *Leaf) Misfit(place int, format string, args ...any) {
	if last := len(l.misfits) - 1; last >= 0 && l.misfits[last].Row >= place {
		return
	}
	l.misfits = append(l.misfits, rows.Misfit{Row: place, Reason: fmt.Sprintf(format, args...)})
}

// spread moves values apart, in their own memory if it suffices, so that each lies at its row.
func spread[T any](values []T, count int, valid []byte) []T {
	if valid == nil {
		return values
	}
	next := len(values)
	values = slices.Grow(values, count-next)[:count]
	for end := count; end > next; end -= rows.WordBits {
		begin := max(end-rows.WordBits, 0)
		for word := rows.BitmapOf(valid).Word(begin, end); word != 0; {
			place := bits.Len64(word) - 1
			next, word = next-1, word&^(1<<(place&63))
			values[begin+place] = values[next]
		}
	}
	return values
}

// Plain is a leaf of a type that files store as the engine does.
func Plain(t schema.Type) *Leaf {
	switch t {
	case schema.Bool:
		return newLeaf(t, (*Leaf).bools)
	case schema.Int64, schema.Float64:
		return newLeaf(t, (*Leaf).words)
	}
	return newLeaf(t, func(l *Leaf, count int, valid []byte) arrow.Array {
		l.checkTexts()
		return l.texts(&l.Texts, count, valid)
	})
}

// Null is a leaf that holds only NULLs, and so has no type of its own.
func Null() *Leaf { return Plain(schema.String).As("") }

// Unsigned is a leaf of 64-bit integers without a sign. Those past INT64 fit only a wider target.
func Unsigned() *Leaf {
	return newLeaf(schema.Numeric, func(l *Leaf, count int, valid []byte) arrow.Array {
		values := l.numerics(count)[:len(l.Words)]
		for i, word := range l.Words {
			high, low := bits.Mul64(uint64(word), 1e9)
			values[i] = decimal128.New(int64(high), low)
		}
		return rows.NewFixed(l.decoded.ArrowType(), spread(values, count, valid), valid)
	}).As(schema.Int64)
}

func (l *Leaf) words(count int, valid []byte) arrow.Array {
	l.Words = spread(l.Words, count, valid)
	return rows.NewFixed(l.decoded.ArrowType(), l.Words, valid)
}

func (l *Leaf) bools(count int, valid []byte) arrow.Array {
	l.spread.Reset()
	l.spread.AddSpread(rows.BitmapOf(l.Truths.Bytes), rows.BitmapOf(valid), count)
	return rows.NewBools(count, l.spread.Bytes, valid)
}

func (l *Leaf) texts(texts *rows.Texts, count int, valid []byte) arrow.Array {
	if valid != nil {
		next := texts.Len()
		offsets := slices.Grow(texts.Offsets, count-next)[:count+1]
		for row, bitmap := count, rows.BitmapOf(valid); row > next; row-- {
			offsets[row] = offsets[next]
			next -= bitmap.Bit(row - 1)
		}
		texts.Offsets = offsets
	}
	texts.Data = slices.Grow(texts.Data, rows.Slack)
	return rows.NewBytes(l.decoded.ArrowType(), texts.Offsets, texts.Data, valid)
}

func (l *Leaf) checkTexts() {
	if l.decoded.Type == schema.Bytes || l.decoded.Type != schema.JSON && l.Texts.ValidUTF8() {
		return
	}
	for i := range l.Texts.Len() {
		if text := l.Texts.At(i); !utf8.Valid(text) {
			l.Misfit(i, "%s is not UTF-8", scalar.Quote(string(text)))
		} else if l.decoded.Type == schema.JSON && !json.Valid(text) {
			l.Misfit(i, "%s is not a valid JSON", scalar.Quote(string(text)))
		} else if l.decoded.Type == schema.JSON {
			if err := scalar.CheckNesting(text); err != nil {
				l.Misfit(i, "%s %v", scalar.Quote(string(text)), err)
			}
		}
	}
}
