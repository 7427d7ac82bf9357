package avro

import (
	"encoding/binary"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// kind is how a value is stored.
type kind int

const (
	null kind = iota
	boolean
	long
	float
	double
	sized // bytes or a string
	fixed
	enum
	bigDecimal
	record
	list // an array, or a map as an array of its entries
	union
	recursive // a record inside itself, which only JSON can hold
)

// node gathers the values of one part of the schema.
type node struct {
	knownWidth int
	kind       kind
	shape      *typed.Shape
	leaf       *typed.Leaf
	size       int64    // of a fixed
	symbols    []string // of an enum
	children   []*node
	expand     func() *node // makes the child of a recursive, when a value first needs it

	// branches, for a value in a union, give the child that each choice fills, or -1 for NULL.
	branches []int
	valid    rows.Bits
	offsets  []int32
}

func shapes(nodes []*node) []*typed.Shape {
	all := make([]*typed.Shape, len(nodes))
	for i, n := range nodes {
		all[i] = n.shape
	}
	return all
}

func (n *node) read(c *cursor) {
	branch := 0
	if n.branches != nil {
		branch = n.branches[c.choice(len(n.branches))]
	}
	if branch < 0 || n.kind == null {
		n.addNull()
		return
	}
	n.valid.Add(true)
	switch leaf := n.leaf; n.kind {
	case boolean:
		leaf.Truths.Add(c.fixed(1)[0] != 0)
	case long:
		leaf.Words = append(leaf.Words, c.long())
	case float:
		leaf.AddFloat32(c.fixed(4))
	case double:
		leaf.Words = append(leaf.Words, int64(binary.LittleEndian.Uint64(c.fixed(8))))
	case sized:
		leaf.Texts.Add(c.fixed(c.long()))
	case fixed:
		leaf.Texts.Add(c.fixed(n.size))
	case enum:
		symbol := n.symbols[c.choice(len(n.symbols))]
		c.made += len(symbol) / 8 // A long symbol takes the memory of several values.
		typed.CheckSize(c.made, 0)
		leaf.Texts.Data = append(leaf.Texts.Data, symbol...)
		leaf.Texts.End()
	case bigDecimal:
		inner := cursor{data: c.fixed(c.long())}
		leaf.Texts.Add(inner.fixed(inner.long()))
		leaf.Words = append(leaf.Words, inner.long())
	case record, union:
		for i, child := range n.children {
			if n.kind == record || i == branch {
				child.read(c)
			} else {
				child.addNull()
			}
		}
	case list:
		n.readList(c)
	case recursive:
		n.readAsJSON(c)
	}
}

func (n *node) addNull() {
	n.valid.Add(false)
	switch n.kind {
	case record, union:
		for _, child := range n.children {
			child.addNull()
		}
	case list:
		n.offsets = append(n.offsets, int32(n.children[0].valid.Len))
	}
}

// width is how many values each of its own makes, apart from those in lists.
func (n *node) width() int {
	if n.knownWidth > 0 {
		return n.knownWidth
	}
	n.knownWidth = 1
	if n.kind == record || n.kind == union {
		for _, child := range n.children {
			n.knownWidth += child.width()
		}
	}
	return n.knownWidth
}

func (n *node) readList(c *cursor) {
	for count := c.long(); count != 0; count = c.long() {
		if count < 0 {
			count = -count
			c.long() // the size in bytes
		}
		typed.CheckSize(int(count), 0)
		c.made += int(count) * n.children[0].width()
		typed.CheckSize(c.made, 0)
		for range count {
			n.children[0].read(c)
		}
	}
	n.offsets = append(n.offsets, int32(n.children[0].valid.Len))
}

func (n *node) readAsJSON(c *cursor) {
	if c.depth++; c.depth > typed.MaxNesting {
		typed.Refuse("a value nests over %d deep", typed.MaxNesting)
	}
	if n.children == nil {
		n.children = []*node{n.expand()}
	}
	child := n.children[0]
	child.read(c)
	value := child.take()
	for _, misfit := range value.Misfits {
		n.leaf.Misfit(n.leaf.Texts.Len(), "%s", misfit.Reason)
	}
	n.leaf.Texts.Data = render.AppendJSON(n.leaf.Texts.Data, child.shape.Decoded(), value.Values, 0)
	n.leaf.Texts.End()
	typed.CheckSize(0, len(n.leaf.Texts.Data))
	c.depth--
}

// memory is about what its values hold once they are taken.
func (n *node) memory() int {
	size := 4 * cap(n.offsets)
	if n.leaf != nil {
		size += n.leaf.Memory(n.valid.Len)
	}
	for _, child := range n.children {
		size += child.memory()
	}
	return size
}

// take gives the values that have been read since the last call. They last until the next is read.
func (n *node) take() rows.Checked {
	count, valid := n.valid.Len, n.valid.Bytes
	n.valid.Reset()
	switch n.kind {
	case record, union:
		members := make([]rows.Checked, len(n.children))
		for i, child := range n.children {
			members[i] = child.take()
		}
		return rows.CheckedStruct(n.shape.Names(), count, members, valid)
	case list:
		offsets := n.offsets
		n.offsets = n.offsets[:1]
		return rows.CheckedList(offsets, n.children[0].take(), valid)
	}
	return n.leaf.Take(count, valid)
}
