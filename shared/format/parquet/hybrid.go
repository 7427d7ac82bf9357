package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// appendHybrid encodes levels or dictionary codes as runs and bit-packed groups. It looks for a run only
// at every 32nd value, which costs next to nothing where there is none.
func appendHybrid(dst []byte, values []int32, width int) []byte {
	const step = 32
	packed := 0
	for at := 0; at+step <= len(values); {
		value := values[at]
		early := (values[at+1] ^ value) | (values[at+7] ^ value) | (values[at+13] ^ value)
		late := (values[at+19] ^ value) | (values[at+25] ^ value) | (values[at+step-1] ^ value)
		if early|late != 0 {
			at += step
			continue
		}
		end := at + 1
		for end < len(values) && values[end] == value {
			end++
		}
		if end-at < step {
			at += step
			continue
		}
		dst = appendRun(appendPacked(dst, values[packed:at], width), value, end-at, width)
		at, packed = end, end
	}
	return appendPacked(dst, values[packed:], width)
}

// appendHybridBits is appendHybrid for values of one bit that are packed already.
func appendHybridBits(dst []byte, values rows.Bits) []byte {
	const shortestRun = 4 // bytes
	appendGroups := func(groups []byte) {
		if len(groups) > 0 {
			dst = append(binary.AppendUvarint(dst, uint64(len(groups))<<1|1), groups...)
		}
	}
	whole, packed := values.Bytes[:values.Len/8], 0
	for at := 0; at+shortestRun <= len(whole); at++ {
		if word := binary.LittleEndian.Uint32(whole[at:]); word != 0 && word != math.MaxUint32 {
			continue
		}
		end := at + shortestRun
		for end < len(whole) && whole[end] == whole[at] {
			end++
		}
		appendGroups(whole[packed:at])
		dst = appendRun(dst, int32(whole[at]&1), 8*(end-at), 1)
		at, packed = end-1, end
	}
	appendGroups(values.Bytes[packed:])
	return dst
}

func appendRun(dst []byte, value int32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(value))[:len(dst)+(width+7)/8]
}

func appendPacked(dst []byte, values []int32, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst, packed := rows.Extend(binary.AppendUvarint(dst, uint64(groups)<<1|1), groups*width)
	clear(packed[len(packed)-width:])
	bitpack.Pack(packed, values, uint(width))
	return dst
}

// runs decodes what appendHybrid encodes. Its bytes must have codec.Slack.
type runs struct {
	data  []byte
	width int

	left   int // values in the current run or groups
	value  int32
	packed []byte // nil in a run
	group  [8]int32
	ahead  []int32 // the rest of a group that was partly read
}

func (r *runs) start(data []byte, width int) {
	if width > 32 {
		typed.Corrupt("a page has codes of %d bits", width)
	}
	*r = runs{data: data, width: width}
}

func (r *runs) advance() {
	for r.left == 0 {
		var header uint64
		header, r.data = cutUvarint(r.data)
		count := int(min(header>>1, 1<<40))
		r.packed, r.ahead, r.value = nil, nil, 0
		switch {
		case header&1 == 0:
			var stored []byte
			stored, r.data = cut(r.data, (r.width+7)/8)
			for i, b := range stored {
				r.value |= int32(b) << (8 * i)
			}
			if r.left = count; r.value < 0 {
				typed.Corrupt("a page has a negative code")
			}
		case r.width == 0:
			r.left = 8 * count
		default:
			// Some writers leave out the padding of the last group.
			r.packed, r.data = cut(r.data, min(count*r.width, len(r.data)))
			r.left = len(r.packed) * 8 / r.width
		}
	}
}

// skip passes over count values if they are one run of this value.
func (r *runs) skip(value int32, count int) bool {
	r.advance()
	if r.packed != nil || r.value != value || r.left < count {
		return false
	}
	r.left -= count
	return true
}

func (r *runs) read(dst []int32) {
	for len(dst) > 0 {
		r.advance()
		count := min(len(dst), r.left)
		switch {
		case r.packed == nil:
			for i := range dst[:count] {
				dst[i] = r.value
			}
		case len(r.ahead) > 0:
			count = copy(dst[:count], r.ahead)
			r.ahead = r.ahead[count:]
		case count < 8:
			r.unpack(r.group[:])
			r.ahead = r.group[copy(dst[:count], r.group[:]):]
		default:
			count &^= 7
			r.unpack(dst[:count])
		}
		dst, r.left = dst[count:], r.left-count
	}
}

// readBits is read for values of one bit. It may not take turns with read.
func (r *runs) readBits(dst *rows.Bits, count int) {
	for count > 0 {
		r.advance()
		taken := min(count, r.left)
		if r.packed != nil {
			done := 8*len(r.packed) - r.left
			dst.AddAll(rows.BitmapOf(r.packed), done, done+taken)
		} else if r.value > 1 {
			typed.Corrupt("a column nests deeper than its schema")
		} else {
			dst.AddSame(r.value == 1, taken)
		}
		count, r.left = count-taken, r.left-taken
	}
}

func (r *runs) unpack(dst []int32) {
	bitpack.Unpack(dst, r.packed, uint(r.width))
	r.packed = r.packed[min(len(dst)/8*r.width, len(r.packed)):]
}

// fromBitPacked rewrites levels of the obsolete BIT_PACKED encoding, which puts the highest bit first.
func fromBitPacked(data []byte, count, width int) []byte {
	typed.CheckSize(count, 0)
	levels := make([]int32, count)
	for bit := range count * width {
		levels[bit/width] = levels[bit/width]<<1 | int32(data[bit/8]>>(7-bit%8)&1)
	}
	return slices.Grow(appendPacked(nil, levels, width), codec.Slack)
}

// unpackBits gives each word one bit, from a place on.
func unpackBits(words []int64, bits rows.Bitmap, begin int) {
	for at := 0; at < len(words); at += rows.WordBits {
		word, some := bits.Word(begin+at, begin+len(words)), words[at:min(at+rows.WordBits, len(words))]
		for i := range some {
			some[i], word = int64(word&1), word>>1
		}
	}
}
