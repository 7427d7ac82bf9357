package inflate

import "math/bits"

// table decodes a Huffman code by its first bits. A longer code takes a second step, to a part that
// follows those entries.
type table []uint32

// How many bits the first step takes, and the most that a code has.
const (
	literalBits  = 11
	distanceBits = 8
	longestCode  = 15
)

// An entry has, from its lowest bit: how many bits the code and its extra bits take (8), how many the
// code alone takes (6), two flags, and a value (16).
const (
	sizeMask     = 0xff
	codeShift    = 8
	literalShift = 14
	literal      = 1 << literalShift
	special      = 1 << 15 // the value is one of those below, or else the place of a second step
	valueShift   = 16

	invalid    = special | 0<<valueShift
	endOfBlock = special | 1<<valueShift
)

// literalEntry gives the entry of a literal or a length, without its code's size.
func literalEntry(symbol int) uint32 {
	switch step := uint32(symbol - 257); {
	case symbol < 256:
		return literal | uint32(symbol)<<valueShift
	case symbol == 256:
		return endOfBlock
	case step < 8:
		return (3 + step) << valueShift
	case step < 28:
		extra := step/4 - 1
		return (3+(4+step%4)<<extra)<<valueShift | extra
	case step == 28:
		return 258 << valueShift
	}
	return invalid
}

func distanceEntry(symbol int) uint32 {
	switch step := uint32(symbol); {
	case step < 4:
		return (1 + step) << valueShift
	case step < 30:
		extra := step/2 - 1
		return (1+(2+step%2)<<extra)<<valueShift | extra
	}
	return invalid
}

// build makes the table of the canonical code with these lengths, if there is one.
func (t *table) build(lengths []uint8, first int, entryOf func(symbol int) uint32) bool {
	var counts, next [longestCode + 2]int
	for _, length := range lengths {
		counts[length]++
	}
	for length := 1; length <= longestCode; length++ {
		next[length+1] = (next[length] + counts[length]) << 1
	}
	// As in zlib, only a code with one symbol or none may leave gaps.
	complete, used := next[longestCode+1] == 2<<longestCode, len(lengths)-counts[0]
	if !complete && (used > 1 || used != counts[1]) {
		return false
	}
	entries := append((*t)[:0], make([]uint32, 1<<first)...)
	for i := 0; i < len(entries) && !complete; i++ {
		entries[i] = invalid
	}
	for symbol, size := range lengths {
		if size == 0 {
			continue
		}
		length, part := int(size), entries[:1<<first]
		code := int(bits.Reverse16(uint16(next[length])) >> (16 - length))
		if next[length]++; length > first {
			prefix := code & (1<<first - 1)
			if entries[prefix] == 0 {
				entries[prefix] = special | uint32(len(entries))<<valueShift | uint32(first)
				entries = append(entries, make([]uint32, 1<<(longestCode-first))...)
			}
			part = entries[entries[prefix]>>valueShift:][:1<<(longestCode-first)]
			code, length = code>>first, length-first
		}
		for entry := entryOf(symbol) + uint32(length|length<<codeShift); code < len(part); code += 1 << length {
			part[code] = entry
		}
	}
	*t = entries
	return true
}
