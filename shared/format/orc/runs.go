package orc

import (
	"encoding/binary"
	"math/bits"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// runKind is one of ORC's run-length encodings.
type runKind int

const (
	integersV1 runKind = iota
	integersV2
	octets
)

// runs decodes a stream of numbers, a run at a time.
type runs struct {
	stream
	kind   runKind
	signed bool

	run, ahead []int64
	patches    []int64
	packed     []byte
	// octet has the bitsAhead that readBits has not given, the next lowest.
	octet     uint8
	bitsAhead int
}

// read appends the next count numbers.
func (r *runs) read(dst []int64, count int) []int64 {
	dst = rows.Reserve(dst, count)
	for count > 0 {
		r.decodeIfSpent()
		part := min(count, len(r.ahead))
		dst, r.ahead, count = append(dst, r.ahead[:part]...), r.ahead[part:], count-part
	}
	return dst
}

// readBits appends the next count booleans, which lie in octets with the first highest.
func (r *runs) readBits(dst *rows.Bits, count int) {
	for count > 0 {
		if r.bitsAhead == 0 {
			r.decodeIfSpent()
			r.octet, r.bitsAhead, r.ahead = bits.Reverse8(uint8(r.ahead[0])), 8, r.ahead[1:]
		}
		taken := min(count, r.bitsAhead)
		dst.AddWord(uint64(r.octet)&(1<<taken-1), taken)
		r.octet, r.bitsAhead, count = r.octet>>taken, r.bitsAhead-taken, count-taken
	}
}

func (r *runs) decodeIfSpent() {
	if len(r.ahead) > 0 {
		return
	}
	switch r.run = r.run[:0]; r.kind {
	case integersV1:
		r.decodeV1()
	case integersV2:
		r.decodeV2()
	default:
		r.decodeBytes()
	}
	r.ahead = r.run
}

func unzigzag(stored uint64) int64 { return int64(stored>>1) ^ -int64(stored&1) }

func (r *runs) value(stored uint64) int64 {
	if r.signed {
		return unzigzag(stored)
	}
	return int64(stored)
}

func (r *runs) decodeBytes() {
	header := int(int8(r.byte()))
	count, b := header+3, r.byte()
	if header < 0 {
		count = -header
	}
	for i := range count {
		if header < 0 && i > 0 {
			b = r.byte()
		}
		r.run = append(r.run, int64(int8(b)))
	}
}

func (r *runs) decodeV1() {
	header := int(int8(r.byte()))
	if header >= 0 {
		step := int64(int8(r.byte()))
		r.progression(r.value(r.uvarint()), step, header+3)
	}
	for range -header {
		r.run = append(r.run, r.value(r.uvarint()))
	}
}

func (r *runs) progression(first, step int64, count int) {
	r.run = rows.Resize(r.run, count)
	for i := range r.run {
		r.run[i] = first + step*int64(i)
	}
}

func (r *runs) decodeV2() {
	const shortRepeat, direct, patchedBase = 0, 1, 2
	header := int(r.byte())
	if header>>6 == shortRepeat {
		r.progression(r.value(r.bigEndian(header>>3+1)), 0, header&7+3)
		return
	}
	code, count := header>>1&31, header&1<<8+int(r.byte())+1
	switch header >> 6 {
	case direct:
		if r.run = r.unpack(r.run, count, widthOf(code)); r.signed {
			for i, stored := range r.run {
				r.run[i] = unzigzag(uint64(stored))
			}
		}
	case patchedBase:
		r.decodePatched(count, widthOf(code))
	default:
		r.decodeDeltas(count, code)
	}
}

// widthOf gives the bits that a code of five bits stands for.
func widthOf(code int) int {
	if code < 24 {
		return code + 1
	}
	return [...]int{26, 28, 30, 32, 40, 48, 56, 64}[code-24]
}

func (r *runs) decodeDeltas(count, code int) {
	first := r.value(r.uvarint())
	step := unzigzag(r.uvarint())
	if code == 0 {
		r.progression(first, step, count)
		return
	}
	if count < 2 {
		typed.Corrupt("a run of deltas is too short")
	}
	r.run = r.unpack(append(r.run, first, first+step), count-2, widthOf(code))
	for i, sign := 2, step>>63|1; i < count; i++ {
		r.run[i] = r.run[i-1] + sign*r.run[i]
	}
}

// decodePatched reads offsets from a base, of which a few have high bits that are stored apart.
func (r *runs) decodePatched(count, width int) {
	third, fourth := int(r.byte()), int(r.byte())
	baseSize, patchWidth, gapWidth := third>>5+1, widthOf(third&31), fourth>>5+1
	stored, sign := r.bigEndian(baseSize), uint64(1)<<(8*baseSize-1)
	base := int64(stored &^ sign)
	if stored&sign != 0 {
		base = -base
	}
	if patchWidth+gapWidth > 64 {
		typed.Corrupt("a run has patches of over 64 bits")
	}
	code := 0
	for widthOf(code) < patchWidth+gapWidth {
		code++
	}
	r.run = r.unpack(r.run, count, width)
	r.patches = r.unpack(r.patches[:0], fourth&31, widthOf(code))
	at := uint64(0)
	for _, entry := range r.patches {
		if at += uint64(entry) >> patchWidth; at >= uint64(count) {
			typed.Corrupt("a patch lies outside its run")
		}
		r.run[at] |= entry & (1<<patchWidth - 1) << width
	}
	for i := range r.run {
		r.run[i] += base
	}
}

// unpack appends numbers that are packed highest bit first. None of ORC's widths spans over eight bytes.
func (r *runs) unpack(dst []int64, count, width int) []int64 {
	r.packed = append(r.appendTo(r.packed[:0], (count*width+7)/8), 0, 0, 0, 0, 0, 0, 0, 0)
	dst, added := rows.Extend(dst, count)
	for i := range added {
		bit := uint(i * width)
		added[i] = int64(binary.BigEndian.Uint64(r.packed[bit/8:]) << (bit % 8) >> ((64 - width) & 63))
	}
	return dst
}
