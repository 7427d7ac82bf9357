package lookup

import (
	"context"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// index finds rows of a source in memory, whose order is that of order_by. A hash table groups the
// rows by the columns of the equalities, and a rangeTree searches a group for the other conditions.
type index struct {
	keys keys
	ops  []string
	// returns have one row more than the source: the defaults.
	returns []arrow.Array
	// equal lists the conditions that are equalities.
	equal []int
	// slots hold each group's leader, which is its first row, plus one.
	slots []uint32
	// members[starts[leader]:starts[leader+1]] is a group. Both are nil if every group is its leader alone.
	starts, members []int32
	// largest is the size of the largest group, or 0 if each is its leader alone.
	largest int32
	tree    *rangeTree
}

// hashBlock is how many rows are hashed before any is looked for, which lets cache misses overlap.
const hashBlock = 1024

func newIndex(keyColumns, returns []arrow.Array, ops []string, count int, open ...bool) *index {
	x := &index{keys: newKeys(keyColumns, ops, count, open...), ops: ops, returns: returns, slots: make([]uint32, 1)}
	var ranged []int
	for c, op := range ops {
		if op == "=" {
			x.equal = append(x.equal, c)
		} else {
			ranged = append(ranged, c)
		}
	}
	if len(x.equal) > 0 {
		x.slots = make([]uint32, count+count/2)
	}
	x.slots = append(x.slots, 0) // a search ends at an empty slot
	leaders := make([]int32, count)
	grouped := len(ranged) > 0
	x.eachSlot(&x.keys, func(row int, slot *uint32) {
		if slot != nil && *slot == 0 {
			*slot = uint32(row) + 1
		}
		leaders[row] = -1
		if slot != nil {
			leaders[row] = int32(*slot) - 1
			grouped = grouped || int(leaders[row]) != row
		}
	})
	if grouped {
		x.group(leaders)
	}
	if len(ranged) > 0 {
		x.tree = newRangeTree(x, ranged)
	}
	return x
}

// eachSlot visits each row with its group's slot, or the empty slot where that would go. A row that can match
// nothing has nil.
func (x *index) eachSlot(k *keys, visit func(row int, slot *uint32)) {
	var block [hashBlock]uint64
	for first := 0; first < k.count; first += hashBlock {
		hashes := block[:min(hashBlock, k.count-first)]
		clear(hashes)
		for _, c := range x.equal {
			k.columns[c].mixInto(hashes, first)
		}
		for i, hash := range hashes {
			hashes[i], _ = bits.Mul64(hash, uint64(len(x.slots)))
		}
		x.prefetch(hashes)
		for i, place := range hashes {
			if !k.matchable(first + i) {
				visit(first+i, nil)
				continue
			}
			for x.slots[place] != 0 && !x.sameGroup(int(x.slots[place])-1, k, first+i) {
				place++
				if place == uint64(len(x.slots)) {
					place = 0
				}
			}
			visit(first+i, &x.slots[place])
		}
	}
}

// prefetch touches the slots and their leaders' keys in a loop with no branch to mispredict.
//
//go:noinline
func (x *index) prefetch(places []uint64) (sum int64) {
	if len(x.equal) == 0 || x.keys.count == 0 {
		return 0
	}
	column := &x.keys.columns[x.equal[0]]
	for _, place := range places {
		leader := max(x.slots[place], 1) - 1
		if column.offsets == nil {
			sum += column.ints[leader]
		} else if at := int(column.offsets[leader]); at < len(column.data) {
			sum += int64(column.data[at])
		}
	}
	return sum
}

func (x *index) sameGroup(leader int, k *keys, row int) bool {
	for _, c := range x.equal {
		if !x.keys.columns[c].equal(leader, &k.columns[c], row) {
			return false
		}
	}
	return true
}

// group sorts the rows by leader, and otherwise keeps their order.
func (x *index) group(leaders []int32) {
	x.starts = make([]int32, len(leaders)+1)
	for _, leader := range leaders {
		if leader >= 0 {
			x.starts[leader]++
		}
	}
	x.largest = slices.Max(x.starts)
	for i := range leaders {
		x.starts[i+1] += x.starts[i]
	}
	x.members = make([]int32, x.starts[len(leaders)])
	for row, leader := range slices.Backward(leaders) {
		if leader >= 0 {
			x.starts[leader]--
			x.members[x.starts[leader]] = int32(row)
		}
	}
}

func (x *index) find(_ context.Context, inputs []arrow.Array, count int, want choice) (matches, error) {
	k := newKeys(inputs, x.ops, count)
	found := matches{columns: x.returns, ends: make([]int32, count), rows: make([]int32, 0, count)}
	x.eachSlot(&k, func(row int, slot *uint32) {
		switch {
		case slot == nil || *slot == 0:
		case x.starts == nil:
			found.rows = append(found.rows, int32(*slot)-1)
		case x.tree != nil:
			found.rows = x.tree.search(found.rows, int(x.starts[*slot-1]), int(x.starts[*slot]), &k, row, want)
		default:
			found.rows = append(found.rows, want.among(x.members[x.starts[*slot-1]:x.starts[*slot]])...)
		}
		found.ends[row] = int32(len(found.rows))
	})
	return found, nil
}
