package cells

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// Tree reads JSON values into columns. After SetText, each batch is an Add for each row, and a Finish.
type Tree struct {
	// After an Add that fails, Reason says what is wrong at FailedAt, or Limit which limit was passed.
	FailedAt      int
	Reason, Limit string

	table   *Table
	syntax  Syntax
	root    *node
	oneLine bool
	nodes   int
	// fresh are the nodes that the current value has added, and givenUp those that it has made opaque.
	fresh, givenUp []*node
	// spoiled says why the current value is bad, though it can be read to its end. Readings differ in what they
	// look into, so only a fault that all of them meet may keep a row out of the evidence.
	spoiled string

	data    []byte // with its padding
	size    int
	stops   scan.Stops
	escapes bool
	// wholeUntil ends the last line that was found to hold several rows and nothing else.
	wholeUntil int
	count      int
	// load is about how many cells the batch has in arrays, and met how many keys it has.
	load, met int
	// built are the nodes of the last batch that give up their buffers, which are then spare.
	built []*node
	spare []buffers
	// filled and pairs are the slots and the bounds of one sparse node.
	filled    []int32
	pairs     []uint32
	scatterer rows.Scatterer
}

// NewTree starts on rows that are objects. With oneLine, a row may not span lines.
func (t *Table) NewTree(row *infer.Plan, oneLine bool) *Tree {
	field := row.Field
	field.Type = schema.Struct
	return newTree(&column{table: t, plan: row, field: field}, oneLine)
}

func newTree(root *column, oneLine bool) *Tree {
	t := &Tree{table: root.table, syntax: jsonSyntax(), oneLine: oneLine}
	root.syntax = &t.syntax
	t.root = t.adopt(nil, root, 0, new(int))
	return t
}

// SetText takes the text of the next batches. It must be followed by scan.Padding zeros.
func (t *Tree) SetText(data []byte) {
	t.data, t.size, t.escapes = data[:len(data)+scan.Padding], len(data), false
	t.wholeUntil = 0
	t.recycle()
	t.stops.Scan(data)
}

// Add reads the value at a place, and gives its end. If it cannot, the tree is as it was.
func (t *Tree) Add(at int) (end int, ok bool) {
	t.fresh, t.givenUp = t.fresh[:0], t.givenUp[:0]
	load := t.load
	t.spoiled = ""
	if end = t.value(t.root, t.count, at); end != failed && (!t.oneLine || t.lineIsWhole(at, end)) {
		if t.spoiled != "" {
			t.table.Reject(t.count, t.root.name, t.spoiled)
		}
		t.count++
		return end, true
	}
	t.root.truncate(t.count, uint32(at))
	for _, n := range slices.Backward(t.fresh) {
		n.disown()
	}
	for _, n := range t.givenUp {
		n.opaque = false
	}
	t.nodes, t.load = t.nodes-len(t.fresh), load
	return 0, false
}

// lineIsWhole reports whether a row's line holds nothing but rows. Otherwise a stray brace may have ended
// the row early, and it would land without the keys that follow.
func (t *Tree) lineIsWhole(begin, end int) bool {
	if t.data[end] == '\n' || end <= t.wholeUntil || t.endsLine(t.afterRow(end)) {
		return true
	}
	defer func(own string) { t.spoiled = own }(t.spoiled)
	at := begin
	for ; !t.endsLine(at); at = t.afterRow(at) {
		if t.data[at] != '{' {
			t.expected(at, "the end of the line")
			return false
		}
		if at = t.skip(at, 0); at == failed {
			// A file that is cut off fails as a whole, when its last row is reached.
			t.wholeUntil = t.size * one(t.FailedAt >= t.size)
			return t.wholeUntil > 0
		}
	}
	t.wholeUntil = at
	return true
}

func (t *Tree) afterRow(at int) int {
	if at = t.spaces(at); t.data[at] == ',' {
		return t.spaces(at + 1)
	}
	return at
}

func (t *Tree) endsLine(at int) bool { return at >= t.size || t.data[at] == '\n' }

// Skip is Add for a value that is not wanted.
func (t *Tree) Skip(at int) (end int, ok bool) {
	t.spoiled = ""
	end = t.skip(at, 0)
	return end, end != failed && t.spoiled == ""
}

// Finish gives the columns of the rows that were added, and where those lie.
func (t *Tree) Finish() ([]arrow.Array, Text) {
	count := t.count
	t.root.fit(count)
	spans := append(t.root.offsets[:0], rows.Reinterpret[int32](t.root.bounds[:2*count])...)
	omitted := t.omissions()
	arrays := t.members(t.root, count, nil)
	clear(t.root.bounds[:2*count])
	t.root.offsets, t.count, t.load, t.met = spans, 0, 0, 0
	span := func(row int) (begin, end int) { return int(spans[2*row] + 1), int(spans[2*row+1]) }
	return arrays, Text{Data: t.data[:t.size], Count: count, Span: span, Omitted: omitted}
}

// Evidence covers every row so far.
func (t *Tree) Evidence() infer.Evidence { return infer.Evidence{Columns: t.root.evidence().Members} }

// build reads a node's cells and those below it, and empties them.
func (t *Tree) build(n *node, count int) (values arrow.Array) {
	n.fit(count)
	cells := t.table.Pairs(t.data[:t.size], n.bounds[:2*count], !t.escapes)
	if n.isList() || n.isStruct() {
		n.checkNested(&cells)
	} else {
		values = t.read(n, cells)
	}
	if members := t.members(n, count, n.valid); n.isStruct() && !t.table.Stale {
		values = rows.NewStruct(n.field.Fields.Names(), count, members, n.valid)
	}
	if elements := t.elements(n, count); n.isList() && !t.table.Stale {
		values = rows.NewList(n.offsets, elements, n.valid)
	}
	if n.opaque && n.seen.Has(infer.Object|infer.Array) {
		n.seen.Traits |= infer.Opaque
		t.table.Stale = t.table.Stale || n.isStruct() || n.isList()
	}
	if wanted := n.isList() || n.isStruct(); !wanted && n.seen.Mixed() {
		n.opaque = true
	}
	if n.opaque && !n.isStruct() && !n.isList() {
		n.prune()
	}
	clear(cells.Bounds)
	return values
}

// checkNested finds which cells have the object or array that the plan wants.
func (n *node) checkNested(cells *Cells) {
	opener, trait, name := n.opener(), infer.Object, "an object"
	if n.isList() {
		trait, name = infer.Array, "an array"
	}
	n.resetValid(len(cells.Rows))
	run := n.newRun(cells, nil, n.valid)
	for row := range cells.Rows {
		at, size := run.cell(row)
		if size > 0 && byteAt(at, 0) == opener {
			n.seen.Traits |= trait
			continue
		}
		if run.null(row); size > 0 {
			n.look(cells.At(row))
			n.table.contradict(n.plan.Fixed, row, n.name, scalar.Quote(string(cells.At(row)))+" is not "+name)
		}
	}
}

// members builds a node's members, and gives those of its plan.
func (t *Tree) members(n *node, count int, present []byte) []arrow.Array {
	var arrays []arrow.Array
	if n.isStruct() {
		arrays = make([]arrow.Array, len(n.plan.Members))
	}
	for _, key := range n.sharedKeys {
		t.findClashes(n.byKey[key], count)
	}
	for _, member := range t.takeMet(n) {
		var places []int32
		if member.place >= 0 && arrays[member.place] != nil {
			places = member.interleaving(count)
		}
		values := t.build(member, count)
		if member.place < 0 || t.table.Stale {
			continue
		}
		if places != nil {
			both, err := array.Concatenate([]arrow.Array{arrays[member.place], values}, memory.DefaultAllocator)
			if err != nil {
				t.table.err = err
				continue
			}
			values = rows.Take(both, places)
		}
		arrays[member.place] = values
	}
	for _, member := range n.defaulted {
		// Its default is only for a file that lacks the key altogether.
		if arrays[member.place] == nil {
			arrays[member.place] = rows.NewNulls(member.field.ArrowType(), count)
		}
	}
	t.table.Complete(n.plan, n.path(), arrays, count, present)
	return arrays
}

// interleaving gives the places of its values where it has any, when they follow those of another
// spelling of its key, and of the other's elsewhere.
func (n *node) interleaving(count int) []int32 {
	n.fit(count)
	places := make([]int32, count)
	for slot := range places {
		places[slot] = int32(slot + count*one(n.bounds[2*slot+1] != 0))
	}
	return places
}

// findClashes finds objects that have two keys of which each alone would name the same column.
func (t *Tree) findClashes(alike []*node, count int) {
	holders := make([]*node, count)
	for _, n := range alike {
		if !n.met {
			continue
		}
		n.fit(count)
		for slot, other := range holders {
			switch {
			case n.bounds[2*slot+1] == 0:
			case other == nil:
				holders[slot] = n
			default:
				n.seen.Traits |= infer.Clash
				other.seen.Traits |= infer.Clash
				if n.place >= 0 && n.place == other.place {
					t.table.contradict(false, slot, n.name, "two keys of one object name this column")
				}
			}
		}
	}
}

// elements builds the elements of a node's arrays, and sets its offsets.
func (t *Tree) elements(n *node, count int) arrow.Array {
	if n.element == nil && !n.isList() {
		return nil
	}
	if n.element == nil {
		t.addElement(n)
	}
	table, first, total := t.table, len(t.table.misfits), n.elements
	n.offsets, n.elements = rows.Resize(n.offsets, count+1), 0
	n.offsets[0] = 0
	// Elements lie in the order of the text, so each array has the next that start before its end.
	next, bounds := 0, n.element.bounds
	for slot := range count {
		for end := n.bounds[2*slot+1]; next < total && bounds[2*next] < end; next++ {
			if bounds[2*next]+1 == bounds[2*next+1] {
				n.seen.Traits |= infer.Holes
			}
		}
		n.offsets[slot+1] = int32(next)
	}
	elements := t.build(n.element, total)
	for i := 0; n.isList() && !table.Stale && elements.NullN() > 0 && i < total; i++ {
		if elements.IsNull(i) {
			table.contradict(n.plan.Fixed, i, n.name, "an array has a NULL element, which only a JSON column can hold")
		}
	}
	for i := range table.misfits[first:] {
		m := &table.misfits[first+i]
		m.row = sort.Search(count, func(slot int) bool { return int(n.offsets[slot+1]) > m.row })
	}
	return elements
}
