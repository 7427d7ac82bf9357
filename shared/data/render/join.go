package render

import (
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// staggered is rows.Resize for memory that a Joiner reads beside other columns'. Large buffers all start a page, so
// cells of like size would crowd one set of the processor's cache, and take twice as long to join.
func staggered[T any](values []T, length int) []T {
	if length <= cap(values) {
		return values[:length]
	}
	const page = 4 << 10
	skipped := rand.IntN(min(length, page))
	return rows.Resize(values, skipped+length)[skipped:]
}

// padded gives the start of the cells' bytes, moved to spare if no slack follows them where they are.
func padded(cells Cells, spare *Cells) Cells {
	if int(cells.Offsets[cells.Len()])+rows.Slack <= cap(cells.Data) {
		return cells
	}
	prepare(spare, cells.Len())
	first := cells.Offsets[0]
	for i, offset := range cells.Offsets {
		spare.Offsets[i] = offset - first
	}
	spare.Data = append(slices.Grow(spare.Data, cells.Size()+rows.Slack), cells.Data[first:][:cells.Size()]...)
	return *spare
}

// Joiner sets the cells of several columns side by side.
type Joiner struct {
	gaps   [][]byte // each between double quotes, which are left out unless a column beside it is bare
	turn   []byte   // the last gap, and then the next row's first
	bare   []bool   // the columns whose cells lack their quotes
	parts  []part
	spares []Cells
	joined Cells
}

// part is a column's cells, and the gap that follows each.
type part struct {
	data, offsets, gap unsafe.Pointer
	gapSize            int
}

// NewJoiner takes the texts before, between and after the columns: one more than there are columns.
func NewJoiner(gaps []string) *Joiner {
	count := len(gaps) - 1
	j := &Joiner{bare: make([]bool, count), parts: make([]part, count), spares: make([]Cells, count)}
	for _, text := range gaps {
		j.gaps = append(j.gaps, slices.Grow([]byte(`"`+text+`"`), rows.Slack))
	}
	return j
}

func (j *Joiner) gap(i int) []byte {
	gap := j.gaps[i]
	if i == 0 || !j.bare[i-1] {
		gap = gap[1:]
	}
	if i == len(j.bare) || !j.bare[i] {
		gap = gap[:len(gap)-1]
	}
	return gap
}

// Join gives count rows, which are valid until the next call.
func (j *Joiner) Join(columns []Cells, count int) Cells {
	first, last := j.gap(0), len(j.parts)-1
	prepare(&j.joined, count)
	if last < 0 {
		for row := range count {
			j.joined.Data = append(j.joined.Data, first...)
			j.joined.Offsets[row+1] = int32(len(j.joined.Data))
		}
		return j.joined
	}
	j.turn = slices.Grow(append(append(j.turn[:0], j.gap(last+1)...), first...), rows.Slack)
	size := 0
	for i := range j.parts {
		cells := padded(Cells{Offsets: columns[i].Offsets[:count+1], Data: columns[i].Data}, &j.spares[i])
		gap := j.turn
		if i < last {
			gap = j.gap(i + 1)
		}
		j.parts[i] = part{rows.Pointer(cells.Data), rows.Pointer(cells.Offsets), rows.Pointer(gap), len(gap)}
		size += cells.Size() + count*len(gap)
	}
	j.joined.Data = append(rows.Resize(j.joined.Data, size+len(first)+rows.Slack)[:0], first...)[:size]
	joinRows(unsafe.Add(rows.Pointer(j.joined.Data), len(first)), j.joined.Offsets[1:], j.parts)
	return j.joined
}

func joinRows(dst unsafe.Pointer, ends []int32, parts []part) {
	begin := uintptr(dst)
	for row := range ends {
		for i := range parts {
			p := &parts[i]
			bounds := (*[2]int32)(unsafe.Add(p.offsets, 4*row))
			from, size := int(bounds[0]), int(bounds[1]-bounds[0])
			rows.Overcopy(dst, unsafe.Add(p.data, from), size)
			dst = unsafe.Add(dst, size)
			rows.Overcopy(dst, p.gap, p.gapSize)
			dst = unsafe.Add(dst, p.gapSize)
		}
		ends[row] = int32(uintptr(dst) - begin)
	}
}
