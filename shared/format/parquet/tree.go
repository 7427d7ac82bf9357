package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// element is a schema element with its children.
type element struct {
	*format.SchemaElement
	children []*element
}

func nest(flat *[]format.SchemaElement, depth int) *element {
	if len(*flat) == 0 {
		typed.Corrupt("its schema lacks a column")
	}
	if depth > typed.MaxNesting {
		typed.Refuse("the file's columns nest over %d deep", typed.MaxNesting)
	}
	e := &element{SchemaElement: &(*flat)[0]}
	*flat = (*flat)[1:]
	for range e.NumChildren.V {
		e.children = append(e.children, nest(flat, depth+1))
	}
	return e
}

func (e *element) is(converted deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == converted
}

func (e *element) repeated() bool { return e.RepetitionType.V == format.Repeated }

// wrapsList reports a LIST or MAP group, whose one child is what repeats.
func (e *element) wrapsList() (wraps, isMap bool) {
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap = e.LogicalType.Value.(*format.MapType)
	isMap = isMap || e.is(deprecated.Map) || e.is(deprecated.MapKeyValue)
	return (isMap || isList || e.is(deprecated.List)) && len(e.children) == 1 && e.children[0].repeated(), isMap
}

// levels say how a leaf's levels show one part of a column. An entry begins a value of that part if
// its repetition level is at most rep and its definition level at least exists. The value is not NULL
// if the definition level is at least def.
type levels struct{ rep, exists, def int32 }

func (l levels) inList() levels { return levels{l.rep + 1, l.def + 1, l.def + 1} }

// node puts one part of a column together from the leaves below it.
type node struct {
	levels
	shape    *typed.Shape
	children []*node
	leaves   []*leafReader
	variant  *variant // turns the one child into JSON

	valid   rows.Bits
	offsets []int32
}

// tree builds nodes, and numbers their leaves as the row groups do.
type tree struct {
	leaves []*leafReader
	hints  hints
}

func (t *tree) field(e *element, at levels) *node {
	switch e.RepetitionType.V {
	case format.Repeated:
		return listOf(e.Name, at, t.value(e, at.inList()))
	case format.Optional:
		at.def++
	}
	return t.value(e, at)
}

// value is the node of an element, apart from how often it occurs.
func (t *tree) value(e *element, at levels) *node {
	n := &node{levels: at, shape: &typed.Shape{Name: e.Name}}
	if len(e.children) == 0 && e.Type.Valid {
		leaf := newLeafReader(e, at, t.hints, len(t.leaves))
		t.leaves = append(t.leaves, leaf)
		n.shape.Leaf, n.leaves = leaf.values.Leaf, []*leafReader{leaf}
		return n
	}
	if wraps, isMap := e.wrapsList(); wraps {
		inner := e.children[0]
		if isMap {
			entry := t.group(inner, at.inList())
			if members := entry.shape.Members; len(members) == 2 {
				members[0].Name, members[1].Name = "key", "value"
			} else if len(members) == 1 {
				entry = entry.children[0] // a map without values is a list of its keys
			}
			return listOf(e.Name, at, entry)
		}
		// Older writers repeat the element itself, with no group around it.
		if len(inner.children) != 1 || inner.children[0].repeated() || inner.Name == "array" ||
			inner.Name == e.Name+"_tuple" {
			return listOf(e.Name, at, t.value(inner, at.inList()))
		}
		return listOf(e.Name, at, t.field(inner.children[0], at.inList()))
	}
	if _, is := e.LogicalType.Value.(*format.VariantType); is {
		return asVariant(t.group(e, at))
	}
	return t.group(e, at)
}

func (t *tree) group(e *element, at levels) *node {
	n := &node{levels: at, shape: &typed.Shape{Name: e.Name}}
	for _, child := range e.children {
		// A group with no leaf stores nothing, not even whether it is NULL.
		if member := t.field(child, at); len(member.leaves) > 0 {
			n.children, n.leaves = append(n.children, member), append(n.leaves, member.leaves...)
			n.shape.Members = append(n.shape.Members, member.shape)
		}
	}
	return n
}

func listOf(name string, at levels, element *node) *node {
	return &node{
		levels:   at,
		shape:    &typed.Shape{Name: name, Element: element.shape},
		children: []*node{element},
		leaves:   element.leaves,
	}
}

// assemble gives the part's values in the rows that its leaves have just read.
func (n *node) assemble() rows.Checked {
	if n.variant != nil {
		return n.variant.toJSON(n.children[0].assemble())
	}
	count, valid := n.scan(n.leaves[0])
	switch {
	case n.shape.Leaf != nil:
		return n.shape.Leaf.Take(count, valid)
	case n.shape.Element != nil:
		elements := n.children[0].assemble()
		checkLength(elements.Values, int(n.offsets[count]))
		return rows.CheckedList(n.offsets, elements, valid)
	}
	members := make([]rows.Checked, len(n.children))
	for i, child := range n.children {
		members[i] = child.assemble()
		checkLength(members[i].Values, count)
	}
	return rows.CheckedStruct(n.shape.Names(), count, members, valid)
}

func checkLength(values arrow.Array, count int) {
	if values.Len() != count {
		typed.Corrupt("the parts of a nested column disagree on its length")
	}
}

// scan finds the part's values among a leaf's levels: how many, which are NULL, and a list's offsets.
func (n *node) scan(leaf *leafReader) (count int, valid []byte) {
	if leaf.rep == 0 {
		if leaf.def == 1 && n.def == 1 {
			return leaf.slots, leaf.present.Bytes
		} else if len(leaf.defs) == 0 {
			return leaf.slots, nil
		}
		n.valid.Bytes = rows.Resize(n.valid.Bytes, (leaf.slots+7)/8)
		for i := range n.valid.Bytes {
			var bits int32
			for bit, def := range leaf.defs[8*i : min(8*i+8, leaf.slots)] {
				bits |= (n.def - 1 - def) >> 31 & 1 << (bit & 7)
			}
			n.valid.Bytes[i] = byte(bits)
		}
		return leaf.slots, n.valid.Bytes
	}
	if n.shape.Element == nil && n.rep == leaf.rep && slices.Min(leaf.defs) >= n.def {
		return leaf.slots, nil // elements, of which no list is empty
	}
	n.valid.Reset()
	n.offsets = n.offsets[:0]
	isList, inner, elements := n.shape.Element != nil, n.inList(), int32(0)
	for i, rep := range leaf.reps {
		def := leaf.defs[i]
		if rep <= n.rep && def >= n.exists {
			if n.valid.Add(def >= n.def); isList {
				n.offsets = append(n.offsets, elements)
			}
		}
		if isList && rep <= inner.rep && def >= inner.exists {
			elements++
		}
	}
	n.offsets = append(n.offsets, elements)
	return n.valid.Len, n.valid.Bytes
}
