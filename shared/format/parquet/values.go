package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// values decodes the values of a column's pages into its leaf.
type values struct {
	*typed.Leaf
	physical format.Type
	width    int  // of a plain value; 0 for BOOLEAN and BYTE_ARRAY
	unsigned bool // of an INT32
	half     bool // FLOAT16

	hasDictionary bool
	knownWords    []int64
	knownTexts    rows.Texts
	longest       int // of the known texts

	// The page at hand.
	encoding format.Encoding
	data     []byte
	done     int // values, where data does not move on with them
	runs     runs
	numbers  []int64 // delta-encoded values or lengths
	prefixes []int64
	previous []byte
	// pieces is set if data is only the next of the page.
	pieces *pieces

	// codes is shared with the file's other columns.
	codes *[]int32
	plain []byte
}

func (v *values) forgetDictionary() { v.hasDictionary, v.longest = false, 0 }

func (v *values) endPage() {
	v.pieces.finish()
	v.pieces = nil
}

// memory is what a batch of so many slots and a page of deltas take.
func (v *values) memory(slots int) int {
	return v.Memory(slots) + 8*(cap(v.numbers)+cap(v.prefixes)) + cap(v.plain)
}

// readDictionary may run only at a chunk's start, while the leaf is empty.
func (v *values) readDictionary(data []byte, count int) {
	if v.hasDictionary || len(v.Words)+v.Texts.Len() > 0 || count < 0 || count > 8*len(data) {
		typed.Corrupt("a dictionary page is out of place or too short")
	}
	if v.physical == format.Boolean {
		v.hasDictionary, v.knownWords = true, rows.Resize(v.knownWords, count)
		unpackBits(v.knownWords, rows.BitmapOf(data), 0)
		return
	}
	swap := func() { v.Words, v.knownWords, v.Texts, v.knownTexts = v.knownWords, v.Words, v.knownTexts, v.Texts }
	swap()
	v.Words = v.Words[:0]
	v.Texts.Reset()
	if v.physical == format.ByteArray {
		v.Texts.Data = slices.Grow(v.Texts.Data, len(data)+rows.Slack)
	}
	v.start(format.Plain, data, count)
	v.decode(count)
	swap()
	v.hasDictionary, v.knownTexts.Data = true, slices.Grow(v.knownTexts.Data, rows.Slack)
	v.longest = v.knownTexts.Longest()
}

// start begins a page of at most this many values.
func (v *values) start(encoding format.Encoding, data []byte, most int) {
	v.encoding, v.data, v.done, v.numbers, v.prefixes = encoding, data, 0, v.numbers[:0], v.prefixes[:0]
	texts := v.physical == format.ByteArray || v.physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain || len(data) == 0: // a page of NULLs may have no bytes at all
		v.encoding = format.Plain
	case encoding == format.RLEDictionary,
		encoding == format.PlainDictionary: //nolint:staticcheck // many writers still use the older name
		v.encoding = format.RLEDictionary
		v.runs.start(data[1:], int(data[0]))
	case encoding == format.RLE && v.physical == format.Boolean:
		data, _ = cutPrefixed(data)
		v.runs.start(data, 1)
	case encoding == format.DeltaBinaryPacked && (v.physical == format.Int32 || v.physical == format.Int64):
		v.numbers, _ = decodeDeltas(v.numbers, data, most)
	case encoding == format.DeltaByteArray && texts:
		v.prefixes, data = decodeDeltas(v.prefixes, data, most)
		fallthrough
	case encoding == format.DeltaLengthByteArray && texts:
		v.numbers, v.data = decodeDeltas(v.numbers, data, most)
	case encoding == format.ByteStreamSplit && v.width > 0 && len(data)%v.width == 0:
		typed.CheckSize(0, len(data))
		v.plain = rows.Resize(v.plain, len(data)+codec.Slack)[:len(data)]
		for stream, count := 0, len(data)/v.width; stream < v.width; stream++ {
			for i, b := range data[stream*count:][:count] {
				v.plain[i*v.width+stream] = b
			}
		}
		v.encoding, v.data = format.Plain, v.plain
	default:
		typed.Refuse("the Parquet encoding number %d is not supported for %s values", encoding, v.physical)
	}
}

// decode appends the page's next count values to the leaf.
func (v *values) decode(count int) {
	switch {
	case count == 0:
	case v.encoding == format.RLEDictionary:
		v.lookUp(v.readCodes(count))
	case v.encoding == format.RLE:
		v.runs.readBits(&v.Truths, count)
	case v.encoding != format.Plain:
		v.deltas(count)
	case v.physical == format.Boolean:
		bits, _ := cut(v.data, (v.done+count+7)/8)
		v.Truths.AddAll(rows.BitmapOf(bits), v.done, v.done+count)
	case v.physical == format.ByteArray:
		v.plainTexts(count)
	default:
		var data []byte
		data, v.data = cut(v.pieces.more(v.data, count*v.width), count*v.width)
		v.plainFixed(data, count)
	}
	v.done += count
}

func (v *values) addWords(count int) (added []int64) {
	v.Words, added = rows.Extend(v.Words, count)
	return added
}

func (v *values) readCodes(count int) []int32 {
	*v.codes = rows.Resize(*v.codes, count)
	v.runs.read(*v.codes)
	return *v.codes
}

func (v *values) lookUp(codes []int32) {
	known := v.knownWords
	if !v.hasDictionary {
		typed.Corrupt("a column lacks its dictionary")
	} else if len(known) == 0 {
		v.AddKnown(v.knownTexts, codes)
		return
	}
	words := v.addWords(len(codes))
	for i, code := range codes {
		if uint(code) >= uint(len(known)) {
			typed.Corrupt("a code is not in its column's dictionary")
		}
		words[i] = known[code]
	}
	if v.physical == format.Boolean { // Few writers give booleans a dictionary.
		for _, word := range words {
			v.Truths.Add(word != 0)
		}
		v.Words = v.Words[:0]
	}
}

func (v *values) plainTexts(count int) {
	var ends []int32
	v.Texts.Offsets, ends = rows.Extend(v.Texts.Offsets, count)
	data, out := v.data, v.Texts.Data
	for i := range ends {
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			data = v.pieces.prefixed(data)
		}
		size, at := int(binary.LittleEndian.Uint32(data)), len(out)
		if cap(out)-at < size+rows.Slack {
			typed.CheckSize(0, at+size)
			out = slices.Grow(out, size+rows.Slack)
		}
		rows.CopyText(unsafe.Add(rows.Pointer(out), at), unsafe.Add(rows.Pointer(data), 4), size)
		out, data, ends[i] = out[:at+size], data[4+size:], int32(at+size)
	}
	v.data, v.Texts.Data = data, out
}

func (v *values) plainFixed(data []byte, count int) {
	if v.physical == format.FixedLenByteArray && !v.half {
		start := len(v.Texts.Data)
		v.Texts.Data = append(v.Texts.Data, data...)
		for i := range count {
			v.Texts.Offsets = append(v.Texts.Offsets, int32(start+(i+1)*v.width))
		}
		return
	}
	words := v.addWords(count)
	switch v.physical {
	case format.Int32:
		for i := range words {
			words[i] = v.widen(binary.LittleEndian.Uint32(data[4*i:]))
		}
	case format.Float:
		v.Words = v.Words[:len(v.Words)-count]
		for i := range count {
			v.AddFloat32(data[4*i:])
		}
	case format.Int96:
		const julianEpoch = 2440588
		for i := range words {
			nanos := int64(binary.LittleEndian.Uint64(data[12*i:]))
			day := int32(binary.LittleEndian.Uint32(data[12*i+8:]))
			words[i] = typed.Micros((int64(day)-julianEpoch)*86400, nanos)
		}
	case format.FixedLenByteArray:
		for i := range words {
			words[i] = int64(math.Float64bits(fromHalf(binary.LittleEndian.Uint16(data[2*i:]))))
		}
	default:
		copy(rows.Reinterpret[byte](words), data)
	}
}

func (v *values) widen(stored uint32) int64 {
	if v.unsigned {
		return int64(stored)
	}
	return int64(int32(stored))
}

func fromHalf(stored uint16) float64 {
	exponent, fraction := int(stored>>10&31), float64(stored&1023)
	size := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		size = math.Inf(1)
	case exponent == 31:
		return math.NaN()
	}
	return math.Copysign(size, float64(int16(stored)))
}

func (v *values) deltas(count int) {
	if v.done+count > len(v.numbers) {
		typed.Corrupt("a page of deltas ends before its values do")
	}
	for i, number := range v.numbers[v.done:][:count] {
		switch v.physical {
		case format.Int64:
			v.Words = append(v.Words, number)
		case format.Int32:
			v.Words = append(v.Words, v.widen(uint32(number)))
		default:
			var text []byte
			text, v.data = cut(v.data, int(int32(number)))
			if v.encoding == format.DeltaByteArray {
				prefix, _ := cut(v.previous, int(int32(v.prefixes[v.done+i])))
				v.previous = append(prefix, text...)
				text = v.previous
				typed.CheckSize(0, len(v.Texts.Data))
			}
			if v.width == 0 {
				v.Texts.Add(text)
			} else if len(text) == v.width {
				v.plainFixed(text, 1)
			} else {
				typed.Corrupt("a value of fixed length has another")
			}
		}
	}
}
