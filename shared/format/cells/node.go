package cells

import (
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// maxNodes bounds the keys that are followed in one slice, at all depths together.
const maxNodes = 3 * schema.MaxColumns

// node is one place in JSON rows: the row itself, a key of objects, or the elements of arrays. It has a
// cell for each slot: a row or, at and below an array's elements, an element.
type node struct {
	*column
	// bounds has a pair for each slot, as in Table.Pairs. Zeros mean that the slot lacks the key.
	bounds []uint32
	// met says that the batch has the key.
	met bool
	// opaque says that objects and arrays here are not looked into.
	opaque bool
	// movable says that a key here or above is not spelled as its column, which a later key may claim.
	movable bool
	// opening is what followed the brace of the last objects here, and following what followed this key's value.
	opening, following guesses

	members []*node
	byName  map[string]*node
	byKey   map[string][]*node
	// metMembers are those that the batch has, and defaulted those that are required but have a default.
	metMembers, defaulted []*node
	// sharedKeys are those in byKey that have several members.
	sharedKeys []string
	find       infer.Finder
	element    *node
	// elements counts the slots of element.
	elements int

	parent       *node
	place, depth int
	// rank is its place among its parent's members.
	rank int
	// width counts the nodes that share its slots.
	width   *int
	offsets []int32
}

func (n *node) isElement() bool { return n.parent != nil && n.parent.element == n }
func (n *node) isList() bool    { return n.field.Repeated }
func (n *node) isStruct() bool  { return !n.field.Repeated && n.field.Type == schema.Struct }

// opener starts the values of a list or a STRUCT.
func (n *node) opener() byte {
	if n.isList() {
		return '['
	}
	return '{'
}

// path is what precedes the names of its members in messages.
func (n *node) path() string {
	if n.name == "" {
		return ""
	}
	return n.name + "."
}

func (t *Tree) adopt(parent *node, c *column, depth int, width *int) *node {
	n := &node{column: c, parent: parent, depth: depth, width: width}
	*width += 1 + len(c.field.Fields)
	if t.syntax.Loose {
		c.seen.Traits |= infer.Loose
	}
	nested := n.isList() || n.isStruct()
	n.movable = parent != nil && !t.table.final &&
		(parent.movable || c.plan != parent.plan && c.seen.Name != c.field.Name)
	n.opaque = c.seen.Has(infer.Unread) ||
		!nested && (c.plan != nil && c.plan.Fixed && !n.movable || depth > schema.MaxDepth)
	t.nodes++
	t.fresh = append(t.fresh, n)
	return n
}

// needs reports whether a node's objects must become a STRUCT, and cannot be left as JSON.
func (t *Tree) needs(n *node) bool {
	return n.isStruct() && (n.parent == nil || n.plan.Targeted && !n.movable || t.table.final)
}

// giveUp stops looking into a node's objects, which no STRUCT can hold.
func (t *Tree) giveUp(n *node) { n.opaque, t.givenUp = true, append(t.givenUp, n) }

// member finds or adds the node of a key. It gives nil if that is one key too many.
func (t *Tree) member(n *node, name []byte) *node {
	if member := n.byName[string(name)]; member != nil {
		return member
	}
	needed := t.needs(n)
	switch {
	case needed && (len(n.members) >= schema.MaxColumns || t.nodes >= 2*maxNodes):
		t.Limit = fmt.Sprintf(
			"the rows have more than %d different keys, BigQuery's limit of columns",
			schema.MaxColumns,
		)
		return nil
	case !needed && (len(n.members) >= infer.MaxMembers || t.nodes >= maxNodes):
		t.giveUp(n)
		return nil
	}
	source, place := infer.Source{Name: string(name)}, infer.Unknown
	if n.byName == nil {
		n.byName, n.byKey = map[string]*node{}, map[string][]*node{}
		if n.isStruct() {
			n.find = n.plan.Finder()
		}
	}
	if n.find != nil {
		place = n.find(source)
	}
	member := t.adopt(
		n,
		t.table.newColumn(&t.syntax, infer.Column{Source: source}, n.plan, place, n.path()),
		n.depth+1,
		n.width,
	)
	member.place, member.unknown = place, member.unknown && n.isStruct()
	key := infer.Key(source.Name)
	n.members, n.byName[source.Name], n.byKey[key] = append(n.members, member), member, append(n.byKey[key], member)
	member.rank = len(n.members)
	if len(n.byKey[key]) == 2 {
		n.sharedKeys = append(n.sharedKeys, key)
	}
	if member.field.Required && member.field.Default != "" {
		n.defaulted = append(n.defaulted, member)
	}
	return member
}

func (t *Tree) addElement(n *node) {
	c := &column{table: t.table, syntax: &t.syntax, name: n.name}
	if n.isList() {
		c.plan, c.field = n.plan, n.field.Element()
	}
	n.element, n.seen.Element = t.adopt(n, c, n.depth, new(int)), &c.seen
}

// fit makes room for so many slots.
func (n *node) fit(slots int) {
	if 2*slots > len(n.bounds) {
		n.bounds = append(n.bounds, make([]uint32, 2*slots+slots/2+8-len(n.bounds))...)
	}
}

// truncate forgets the slots from this one on, which came from the text after at.
func (n *node) truncate(slot int, at uint32) {
	clear(n.bounds[min(2*slot, len(n.bounds)):min(2*n.slots(slot), len(n.bounds))])
	for _, member := range n.metMembers {
		member.truncate(slot, at)
	}
	if n.element != nil {
		kept := n.elements
		for kept > 0 && n.element.bounds[2*kept-2]+1 >= at {
			kept--
		}
		n.element.truncate(kept, at)
		n.elements = kept
	}
}

// slots is how many slots may be in use, when the row's is this one.
func (n *node) slots(row int) int {
	for ; n != nil; n = n.parent {
		if n.isElement() {
			return n.parent.elements
		}
	}
	return row + 1
}

// disown removes a node that only a broken row had. It is its parent's latest.
func (n *node) disown() {
	parent := n.parent
	if n.isElement() {
		parent.element, parent.seen.Element = nil, nil
		return
	}
	key := infer.Key(n.seen.Name)
	parent.members = parent.members[:len(parent.members)-1]
	parent.byKey[key] = parent.byKey[key][:len(parent.byKey[key])-1]
	if delete(parent.byName, n.seen.Name); len(parent.byKey[key]) == 0 {
		delete(parent.byKey, key)
	}
	if len(parent.byKey[key]) == 1 {
		parent.sharedKeys = parent.sharedKeys[:len(parent.sharedKeys)-1]
	}
	isOwn := func(member *node) bool { return member == n }
	parent.metMembers = slices.DeleteFunc(parent.metMembers, isOwn)
	parent.defaulted = slices.DeleteFunc(parent.defaulted, isOwn)
	*n.width -= 1 + len(n.field.Fields)
	parent.opening = guesses{}
	for _, sibling := range parent.metMembers { // Only those can have led to it.
		sibling.following = guesses{}
	}
}

// prune keeps only the evidence of what lies below a node that is no longer looked into.
func (n *node) prune() {
	for _, member := range n.members {
		member.prune()
		*n.width -= 1 + len(member.field.Fields)
	}
	n.seen = n.evidence()
	n.members, n.byName, n.byKey, n.element, n.opening = nil, nil, nil, nil, guesses{}
	n.metMembers, n.defaulted, n.sharedKeys = nil, nil, nil
}

func (n *node) evidence() infer.Column {
	seen := n.seen
	for _, member := range n.members {
		seen.Members = append(seen.Members, member.evidence())
	}
	if n.element != nil {
		element := n.element.evidence()
		seen.Element = &element
	}
	return seen
}
