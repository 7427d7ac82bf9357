package rows

import (
	"slices"
	"unicode/utf8"

	vector "github.com/segmentio/asm/utf8"
)

// Extend lengthens a slice by count undefined elements, and returns it and them.
func Extend[T any](values []T, count int) (all, added []T) {
	all = Reserve(values, count)[:len(values)+count]
	return all, all[len(values):]
}

// Reserve makes room for count more elements. It doubles, where append would grow a large buffer by
// quarters and leave four times its size as garbage.
func Reserve[T any](values []T, count int) []T {
	if count > cap(values)-len(values) {
		return slices.Grow(values, max(count, min(len(values), 1<<20)))
	}
	return values
}

// Texts are byte strings laid end to end, as in an Arrow string array. Reset makes them ready to Add to.
type Texts struct {
	Offsets []int32
	Data    []byte
}

// Len is the number of texts.
func (t *Texts) Len() int { return max(0, len(t.Offsets)-1) }

// At is one text. A receiver by value would be copied for each call, even where that is inlined.
func (t *Texts) At(i int) []byte { return t.Data[t.Offsets[i]:t.Offsets[i+1]] }

// Reset empties the texts and keeps their memory.
func (t *Texts) Reset() { t.Offsets, t.Data = append(t.Offsets[:0], 0), t.Data[:0] }

// Add appends a text.
func (t *Texts) Add(text []byte) {
	t.Data = append(Reserve(t.Data, len(text)), text...)
	t.End()
}

// Size is the number of bytes in all the texts.
func (t Texts) Size() int { return int(t.Offsets[t.Len()] - t.Offsets[0]) }

// Memory is the number of bytes that the texts have room in.
func (t Texts) Memory() int { return 4*cap(t.Offsets) + cap(t.Data) }

// Longest is the length of the longest text.
func (t Texts) Longest() (longest int) {
	for i := range t.Len() {
		longest = max(longest, int(t.Offsets[i+1]-t.Offsets[i]))
	}
	return longest
}

// End makes a text of what has been appended to Data since the last one.
func (t *Texts) End() { t.Offsets = append(t.Offsets, int32(len(t.Data))) }

// ValidUTF8 reports whether every text is UTF-8: whether all are together, and none starts inside a character.
func (t Texts) ValidUTF8() bool {
	data := t.Data[:t.Offsets[t.Len()]]
	validation := vector.Validate(data[t.Offsets[0]:])
	if validation.IsASCII() || !validation.IsUTF8() {
		return validation.IsUTF8()
	}
	var inside byte
	for _, offset := range t.Offsets {
		if int(offset) < len(data) {
			inside |= data[offset] &^ (data[offset] << 1)
		}
	}
	return inside < utf8.RuneSelf
}
