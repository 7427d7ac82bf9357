package inflate

// steps are the tables of the vector loop. It makes two look-ups and one copy in every turn, since a branch on the
// kind of symbol would often be mispredicted.
type steps struct {
	// first has two literals, a literal and a length, or one symbol if the next does not fit.
	first [1 << literalBits]uint64
	// third takes the place of the distances after a step with no length. It has one more literal or nothing, as a
	// distance back from the end of everyByte.
	third [1 << distanceBits]uint32
}

// everyByte has each byte at its own place, and room for a copy to run on.
//
//nolint:unused // The assembly reads it.
var everyByte = func() (bytes [everyByteSize]byte) {
	for i := range bytes {
		bytes[i] = byte(i)
	}
	return bytes
}()

const everyByteSize = 256 + 32

// A step has, from its lowest bit: an entry for all its bits, whose value is its length or 0 (32), its literals (16),
// their count (8), and at the top whether it has a length.
const (
	literalsShift = 32
	countShift    = 48
	lengthShift   = 63
)

// stepOf gives the step of one symbol that follows so many literals.
func stepOf(entry uint32, before int) uint64 {
	asLiteral := uint64(entry&(literal-1)) | uint64(entry>>valueShift)<<(literalsShift+8*before) | 1<<countShift
	if entry&literal != 0 {
		return asLiteral
	}
	return uint64(entry) | 1<<lengthShift
}

func (s *steps) build(literals table) {
	singles := (*[len(s.first)]uint32)(literals)
	for bits, first := range singles {
		second := singles[bits>>(first&63)]
		sizes := first>>codeShift&63 + second>>codeShift&63
		added := stepOf(second, 1)
		if ^first&literal|second&special|(literalBits-sizes)>>31 != 0 {
			added = 0
		}
		s.first[bits] = stepOf(first, 0) + added
	}
	for bits, entry := range singles[:len(s.third)] {
		if entry&literal == 0 || entry&sizeMask > distanceBits {
			entry = 0
		}
		s.third[bits] = entry&(1<<valueShift-1) | (everyByteSize-entry>>valueShift)<<valueShift
	}
}
