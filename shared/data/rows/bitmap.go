package rows

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// WordBits is how many bits one load is sure to hold, wherever in a byte they start.
const WordBits = 56

// Bitmap is a bit for each row. The zero Bitmap has every bit set.
type Bitmap struct {
	bits   []byte
	offset int
}

// BitmapOf views bits as a Bitmap. With none, every bit is set.
func BitmapOf(bits []byte) Bitmap { return Bitmap{bits: bits} }

// Valid tells which rows are not NULL.
func Valid(values arrow.Array) Bitmap {
	if values.NullN() == 0 {
		return Bitmap{}
	}
	return Bitmap{values.NullBitmapBytes(), values.Data().Offset()}
}

// Truths are the values of a boolean array.
func Truths(values arrow.Array) Bitmap {
	if values.Len() == 0 {
		return Bitmap{}
	}
	return Bitmap{values.Data().Buffers()[1].Bytes(), values.Data().Offset()}
}

// From gives the bits from a row on.
func (b Bitmap) From(row int) Bitmap { return Bitmap{b.bits, b.offset + row} }

// Full reports that every bit is known to be set.
func (b Bitmap) Full() bool { return b.bits == nil }

// At reports whether the row's bit is set.
func (b Bitmap) At(row int) bool { return b.bits == nil || b.Bit(row) != 0 }

// Bit is At as a number, for loops without branches. The Bitmap must not be Full.
func (b Bitmap) Bit(row int) int {
	at := uint(row + b.offset)
	return int(b.bits[at/8] >> (at % 8) & 1)
}

// Word gives the bits from a row up to end, the first lowest, or the first WordBits of them.
func (b Bitmap) Word(row, end int) uint64 {
	mask := uint64(1)<<(min(end-row, WordBits)&63) - 1
	at := uint(row + b.offset)
	if b.Full() {
		return mask
	}
	rest := b.bits[at/8:]
	if len(rest) < 8 {
		var last [8]byte
		rest = last[:]
		copy(rest, b.bits[at/8:])
	}
	return binary.LittleEndian.Uint64(rest) >> (at % 8) & mask
}

// Places gives the rows from begin to end whose bits are set, in dst's memory if that is enough.
func (b Bitmap) Places(dst []int32, begin, end int) []int32 {
	dst = Resize(dst, end-begin)
	found := 0
	for row := begin; row < end; row += WordBits {
		for word := b.Word(row, end); word != 0; word &= word - 1 {
			dst[found] = int32(row + bits.TrailingZeros64(word))
			found++
		}
	}
	return dst[:found]
}

// Count is how many of the first count bits are set.
func (b Bitmap) Count(count int) int {
	if b.Full() {
		return count
	}
	return bitutil.CountSetBits(b.bits, b.offset, count)
}

// Copy gives the first count bits in new memory, in the form that the constructors take.
func (b Bitmap) Copy(count int) []byte {
	bits := make([]byte, (count+7)/8)
	if b.Full() {
		memory.Set(bits, 0xff)
	} else {
		bitutil.CopyBitmap(b.bits, b.offset, count, bits, 0)
	}
	return bits
}

// Bits is a bitmap that grows, in the form that the array constructors take.
type Bits struct {
	Bytes []byte
	Len   int
}

// Reset empties the bitmap and keeps its memory.
func (b *Bits) Reset() { b.Bytes, b.Len = b.Bytes[:0], 0 }

// Add appends a bit.
func (b *Bits) Add(set bool) {
	if b.Len%8 == 0 {
		b.Bytes = append(b.Bytes, 0)
	}
	var bit byte
	if set {
		bit = 1
	}
	b.Bytes[len(b.Bytes)-1] |= bit << (b.Len & 7)
	b.Len++
}

// AddWord appends a word that has no bit set past its first count, at most WordBits.
func (b *Bits) AddWord(word uint64, count int) {
	whole, used := b.Len/8, b.Len%8
	word <<= used
	if used > 0 {
		word |= uint64(b.Bytes[whole])
	}
	b.Len += count
	b.Bytes = binary.LittleEndian.AppendUint64(b.Bytes[:whole], word)[:(b.Len+7)/8]
}

// AddAll appends the bits of the rows from begin to end.
func (b *Bits) AddAll(from Bitmap, begin, end int) {
	for row := begin; row < end; row += WordBits {
		b.AddWord(from.Word(row, end), min(end-row, WordBits))
	}
}

// AddSpread appends count bits: those of packed, in turn, at the rows that are present, and zeros at the others.
func (b *Bits) AddSpread(packed, present Bitmap, count int) {
	next := 0
	for row := 0; row < count; row += WordBits {
		places, size := present.Word(row, count), min(count-row, WordBits)
		taken := bits.OnesCount64(places)
		word := packed.Word(next, next+taken)
		if taken < size {
			word = deposit(word, places)
		}
		b.AddWord(word, size)
		next += taken
	}
}

// deposit moves a word's lowest bits to the places of the bits that are set in another.
func deposit(word, places uint64) (moved uint64) {
	for ; places != 0; places &= places - 1 {
		moved |= places & -places & -(word & 1)
		word >>= 1
	}
	return moved
}

// AddSame appends one bit count times.
func (b *Bits) AddSame(set bool, count int) {
	if set {
		b.AddAll(Bitmap{}, 0, count)
		return
	}
	b.Len += count
	b.Bytes = append(b.Bytes, make([]byte, (b.Len+7)/8-len(b.Bytes))...)
}
