package cells

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// Most keys of a wide and sparse file are in few batches. So a batch's work and memory go by the nodes that it meets.

const (
	// sparseCells is about the most cells that a batch has with those of the keys that it lacks. They cost little
	// unless a later step copies them.
	sparseCells = 12 * BatchCells
	// mostDense is how many nodes a tree may have before it is taken for sparse, and they share their buffers.
	mostDense = 200
)

// buffers are what a scalar's node needs during a batch.
type buffers struct {
	bounds  []uint32
	words   []uint64
	valid   []byte
	offsets []int32
	data    []byte
}

// Full reports that the batch should take no more rows.
func (t *Tree) Full() bool {
	return t.load+t.count*t.met > BatchCells || t.count**t.root.width > sparseCells
}

// meet notes a member's first value in a batch.
func (t *Tree) meet(n *node) {
	n.met = true
	if n.parent == nil || n.isElement() {
		return
	}
	t.met++
	n.parent.metMembers = append(n.parent.metMembers, n)
	if last := len(t.spare) - 1; last >= 0 && n.bounds == nil {
		b, c := t.spare[last], n.column
		t.spare = t.spare[:last]
		n.bounds, c.words, c.valid, c.offsets, c.data = b.bounds, b.words, b.valid, b.offsets, b.data
	}
}

// takeMet gives the members that the batch has met, in the order of their first sight in the slice.
func (t *Tree) takeMet(n *node) []*node {
	met := n.metMembers
	n.metMembers = met[:0]
	slices.SortFunc(met, func(a, b *node) int { return a.rank - b.rank })
	for _, member := range met {
		member.met = false
		if t.nodes > mostDense && member.members == nil && member.element == nil {
			t.built = append(t.built, member)
		}
	}
	return met
}

// recycle takes the buffers of the last batch, whose arrays are no longer in use.
func (t *Tree) recycle() {
	for _, n := range t.built {
		c := n.column
		t.spare = append(t.spare, buffers{n.bounds, c.words, c.valid, c.offsets, c.data})
		n.bounds, c.words, c.valid, c.offsets, c.data = nil, nil, nil, nil, nil
	}
	t.built = t.built[:0]
	t.scatterer.Reset()
}

// read reads a scalar's cells. Where few slots have one, it reads those side by side, and then spreads them out.
func (t *Tree) read(n *node, cells Cells) arrow.Array {
	count := len(cells.Rows)
	if t.nodes <= mostDense || !t.gather(cells.Bounds, count/8) {
		return n.Read(cells)
	}
	table, first := t.table, len(t.table.misfits)
	values := n.Read(table.Pairs(cells.Data, t.pairs, cells.Plain))
	for i := range table.misfits[first:] {
		misfit := &table.misfits[first+i]
		misfit.row = int(t.filled[misfit.row])
	}
	if values == nil || table.Stale {
		return nil
	}
	return t.scatterer.Scatter(values, t.filled, count)
}

// gather finds the slots that have a cell, unless there are too many.
func (t *Tree) gather(bounds []uint32, most int) bool {
	t.filled, t.pairs = t.filled[:0], t.pairs[:0]
	for slot, pair := range rows.Reinterpret[uint64](bounds) {
		if pair == 0 {
			continue
		}
		if len(t.filled) == most {
			return false
		}
		t.filled, t.pairs = append(t.filled, int32(slot)), append(t.pairs, bounds[2*slot], bounds[2*slot+1])
	}
	return true
}
