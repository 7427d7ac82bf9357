package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Scatterer makes arrays that are mostly NULL, in memory that serves one batch after another.
type Scatterer struct {
	// values is shared: anything may lie under a NULL, so arrays overlap where they have no values.
	values []byte
	used   int

	bits    []byte
	offsets []int32
}

// Reset ends the life of the arrays so far.
func (s *Scatterer) Reset() { s.used, s.bits, s.offsets = 0, s.bits[:0], s.offsets[:0] }

// Scatter gives count rows, of which those at some rising places have the scalars, and the others are NULL.
func (s *Scatterer) Scatter(values arrow.Array, places []int32, count int) arrow.Array {
	valid := s.scatterBits(Valid(values), places, count)
	switch dataType := values.DataType().(type) {
	case *arrow.BooleanType:
		return NewBools(count, s.scatterBits(Truths(values), places, count), valid)
	case arrow.FixedWidthDataType:
		width := dataType.Bytes()
		scattered := s.overlapping(places, count, width)
		source := values.Data().Buffers()[1].Bytes()[values.Data().Offset()*width:]
		for i, place := range places {
			copy(scattered[int(place)*width:], source[i*width:][:width])
		}
		return wrap(dataType, count, valid, nil, scattered)
	}
	return NewBytes(values.DataType(), s.scatterOffsets(Offsets(values), places, count), Bytes(values), valid)
}

func (s *Scatterer) scatterBits(from Bitmap, places []int32, count int) (bits []byte) {
	s.bits, bits = Extend(s.bits, count/8+1)
	clear(bits)
	for i, place := range places {
		bitutil.SetBitTo(bits, int(place), from.At(i))
	}
	return bits
}

// overlapping gives room for count values, of which those from the first place to the last are its own.
func (s *Scatterer) overlapping(places []int32, count, width int) []byte {
	const alignment = 16
	before, own := 0, 0
	if len(places) > 0 {
		before, own = int(places[0])*width, int(places[len(places)-1]+1)*width
	}
	begin := (max(s.used-before, 0) + alignment - 1) &^ (alignment - 1)
	if end := begin + count*width; end > len(s.values) {
		s.values = make([]byte, 2*end) // The arrays so far keep the old memory.
	}
	s.used = max(s.used, begin+own)
	return s.values[begin:][:count*width]
}

func (s *Scatterer) scatterOffsets(from, places []int32, count int) (offsets []int32) {
	s.offsets, offsets = Extend(s.offsets, count+1)
	row := 0
	for i, offset := range from {
		last := count
		if i < len(places) {
			last = int(places[i])
		}
		same := offsets[row : last+1]
		same[0] = offset
		for filled := 1; filled < len(same); filled *= 2 {
			copy(same[filled:], same[:filled])
		}
		row = last + 1
	}
	return offsets
}
