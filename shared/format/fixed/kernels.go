package fixed

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// countOdd counts the bytes that are control characters, or are not ASCII.
func countOdd(text []byte) int {
	if !hasVectors() {
		return countOddPortable(text)
	}
	blocks := len(text) &^ 63
	return countOddVector(text[:blocks]) + countOddPortable(text[blocks:])
}

func countOddPortable(text []byte) (count int) {
	const lowBits, fromSpace, topBits = 0x7f7f7f7f7f7f7f7f, 0x6060606060606060, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		count += bits.OnesCount64((^(word&lowBits + fromSpace) | word) & topBits)
	}
	for _, char := range text {
		if int8(char) < ' ' {
			count++
		}
	}
	return count
}

// trimField finds a field of each row without the spaces and NULs around it, as bounds for Table.Pairs.
func trimField(bounds []uint32, padded []byte, records []span, field span) {
	const widestVector = 64
	if hasVectors() && field.end-field.begin <= widestVector {
		trimVector(bounds[:2*len(records)], padded, records, field)
	} else {
		trimPortable(bounds, padded, records, field)
	}
}

// trimEven is trimField for records that start the text, are a step apart, and have all of the field.
func trimEven(bounds []uint32, padded []byte, records []span, step int, field span) {
	const widestVector = 32
	if hasVectors() && field.end-field.begin <= widestVector {
		trimEvenVector(bounds[:2*len(records)], padded, step, field)
	} else {
		trimField(bounds, padded, records, field)
	}
}

func trimPortable(bounds []uint32, padded []byte, records []span, field span) {
	const unlessPadding = 0xdfdfdfdfdfdfdfdf
	text := rows.Pointer(padded)
	filled := func(at int) uint64 {
		return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(text, at))[:]) & unlessPadding
	}
	pairs := rows.Reinterpret[[2]uint32](bounds)[:len(records)]
	for row, record := range records {
		begin, end := min(record.begin+field.begin, record.end), min(record.begin+field.end, record.end)
		if begin < end && byte(filled(begin)) != 0 && byte(filled(end-1)) != 0 {
			pairs[row] = [2]uint32{uint32(begin - 1), uint32(end)}
			continue
		}
		for begin < end && filled(begin) == 0 {
			begin += 8
		}
		begin = min(begin+bits.TrailingZeros64(filled(min(begin, end)))>>3, end)
		for end-begin > 8 && filled(end-8) == 0 {
			end -= 8
		}
		if begin < end {
			last := max(begin, end-8)
			end -= bits.LeadingZeros64(filled(last)<<((last+8-end)*8&63)) >> 3
		}
		pairs[row] = [2]uint32{uint32(begin - 1), uint32(end)}
	}
}
