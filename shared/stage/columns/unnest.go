package columns

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/stage"
)

// pieceBytes bounds the copies that unnesting makes of a batch's other columns at one time.
const pieceBytes = 8 << 20

// unnest puts one of an array's elements in its place, in a row for each.
func (c compiling) unnest() error {
	entry := c.settings.Unnest
	if entry == "" || len(c.In.All) == 0 {
		return nil
	}
	places, field := descend(c.Columns, pathOf(entry, c.In.All))
	switch {
	case places == nil:
		return failure.New("columns.unnest: the input has no column %s; %s", entry, config.Suggest(entry, c.In.All))
	case field.Type == schema.JSON && !field.Repeated:
		return failure.New("columns.unnest: column %s is JSON, not an array, since its values are of mixed kinds or "+
			"have NULL elements", entry)
	}
	c.Columns = withElement(c.Columns, places)
	c.AddStep(func(f *stage.Frame) error {
		f.Spread(unnesting{f, places}.pieces)
		return nil
	})
	return nil
}

func withElement(columns schema.Schema, path []int) schema.Schema {
	columns = slices.Clone(columns)
	if field := &columns[path[0]]; len(path) > 1 {
		field.Fields = withElement(field.Fields, path[1:])
	} else {
		field.Repeated, field.Required = false, false
	}
	return columns
}

// unnesting is one frame, and the places that lead to its array.
type unnesting struct {
	*stage.Frame
	path []int
}

func (u unnesting) pieces(yield func(*stage.Frame) bool) {
	offsets, elements, present := u.elements()
	others := slices.Clone(u.Columns)
	others[u.path[0]] = replaced(others[u.path[0]], u.path[1:], rows.NewNulls(arrow.FixedWidthTypes.Boolean, u.Count))
	var parents, chosen []int32
	bytes := 0
	flush := func() bool {
		piece := *u.Frame
		piece.Columns = slices.Clone(others)
		piece.Take(parents)
		piece.Columns[u.path[0]] = replaced(piece.Columns[u.path[0]], u.path[1:], rows.Take(elements, chosen))
		parents, chosen, bytes = nil, chosen[:0], 0
		return yield(&piece)
	}
	for row := range u.Count {
		if offsets[row] == offsets[row+1] || present.IsNull(row) {
			u.Part.OnDropped(1)
			continue
		}
		size := 0
		for _, column := range others {
			size += rows.Size(column, row, row+1)
		}
		for element := offsets[row]; element < offsets[row+1]; element++ {
			parents, chosen, bytes = append(parents, int32(row)), append(chosen, element), bytes+size
			if bytes > pieceBytes && !flush() {
				return
			}
		}
	}
	flush()
}

// elements gives each row's range of elements, which is void where present is NULL. A value that is no array, such
// as an XML element that never repeats, is its own one element.
func (u unnesting) elements() (offsets []int32, elements, present arrow.Array) {
	present = u.Columns[u.path[0]]
	for _, member := range u.path[1:] {
		present = memberOf(present.(*array.Struct), member)
	}
	if list, isList := present.(*array.List); isList {
		return rows.Offsets(list), list.ListValues(), present
	}
	for row := range u.Count + 1 {
		offsets = append(offsets, int32(row))
	}
	return offsets, present, present
}

// replaced gives a column with other values at the end of a path through its STRUCTs.
func replaced(column arrow.Array, path []int, values arrow.Array) arrow.Array {
	if len(path) == 0 {
		return values
	}
	parent := column.(*array.Struct)
	var names []string
	var members []arrow.Array
	for i, field := range parent.DataType().(*arrow.StructType).Fields() {
		names, members = append(names, field.Name), append(members, parent.Field(i))
	}
	members[path[0]] = replaced(members[path[0]], path[1:], values)
	valid := make([]byte, parent.Len()/8+1)
	for row := range parent.Len() {
		bitutil.SetBitTo(valid, row, parent.IsValid(row))
	}
	return rows.NewStruct(names, parent.Len(), members, valid)
}

// unnested makes the readers give the array, where what is wanted of its column is one of its elements.
func (t targeting) unnested(root *infer.Target) {
	target := root
	for _, name := range pathOf(t.Unnest, t.offer.Columns.Names()) {
		i := slices.IndexFunc(target.Members, func(m infer.Target) bool { return schema.SameName(m.Field.Name, name) })
		if i < 0 && !target.Closed {
			return
		}
		if i < 0 {
			i = len(target.Members)
			target.Members = append(target.Members, infer.Target{Field: schema.Field{Name: name}})
		}
		target.Members = slices.Clone(target.Members)
		target = &target.Members[i]
		target.Skip, target.Used = false, true
	}
	target.Field.Repeated, target.Field.Required = target.Field.Type != "", false
}
