// Package render spells values as JSON or as plain text, a column at a time.
package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Cells are the texts of consecutive rows.
type Cells = rows.Texts

// prepare empties cells, and gives them an offset for each of count rows to fill in.
func prepare(cells *Cells, count int) {
	cells.Offsets = staggered(cells.Offsets, count+1)
	cells.Data = cells.Data[:0]
	cells.Offsets[0] = 0
}

// Column renders the values of one field, and reuses its memory from call to call.
type Column struct {
	field schema.Field
	json  bool
	null  string
	cells Cells

	inArray  bool
	elements *Column
	object   *Object
	spare    Cells
	floats   []float
	days     *calendar
}

// JSON renders values as JSON: numbers that a reader could round are strings, and a NULL array is empty.
func JSON(field schema.Field) *Column {
	return &Column{field: field, json: true, null: "null"}
}

// Plain renders values as JSON does, but with no quotes around a scalar, and NULL as nothing.
func Plain(field schema.Field) *Column { return &Column{field: field} }

// Text is one value as Plain renders it.
func Text(field schema.Field, values arrow.Array, row int) string {
	cells := Plain(field).Render(values, row, row+1)
	return string(cells.At(0))
}

// AppendJSON appends one value as JSON. For many values, a Column is far quicker.
func AppendJSON(dst []byte, field schema.Field, values arrow.Array, row int) []byte {
	cells := JSON(field).Render(values, row, row+1)
	return append(dst, cells.At(0)...)
}

// Render gives the texts of the rows from begin to end. They are valid until the next call, and no
// longer than the values. Lists may nest and hold NULLs, with the field describing their innermost elements.
func (c *Column) Render(values arrow.Array, begin, end int) Cells {
	prepare(&c.cells, end-begin)
	switch typed := values.(type) {
	case *array.List:
		c.arrays(typed, begin, end)
	case *array.Struct:
		return c.structs(typed, begin, end)
	case *array.String:
		return c.strings(values, begin, end)
	case *array.Binary:
		c.bytes(typed, begin, end)
	default:
		c.scalars(values, begin, end, c.json)
	}
	return c.cells
}

func (c *Column) arrays(lists *array.List, begin, end int) {
	if c.elements == nil {
		c.elements = JSON(c.field)
		c.elements.inArray = true
	}
	offsets := rows.Offsets(lists)[begin : end+1]
	valid := rows.Valid(lists)
	elements := c.elements.Render(lists.ListValues(), int(offsets[0]), int(offsets[end-begin]))
	elements = padded(elements, &c.spare)
	data := rows.Resize(c.cells.Data, elements.Size()+elements.Len()+len("null")*(end-begin)+rows.Slack)
	bounds := elements.Offsets
	texts := rows.Pointer(elements.Data)
	at := 0
	for i := range end - begin {
		switch {
		case !valid.At(begin+i) && c.inArray:
			at += copy(data[at:], "null")
		case !valid.At(begin+i) || offsets[i] == offsets[i+1]:
			at += copy(data[at:], "[]")
		default:
			first := at
			for element := offsets[i] - offsets[0]; element < offsets[i+1]-offsets[0]; element++ {
				size := int(bounds[element+1] - bounds[element])
				data[at] = ','
				rows.Overcopy(unsafe.Pointer(&data[at+1]), unsafe.Add(texts, bounds[element]), size)
				at += 1 + size
			}
			data[first], data[at] = '[', ']'
			at++
		}
		c.cells.Offsets[i+1] = int32(at)
	}
	c.cells.Data = data[:at]
}

func (c *Column) structs(structs *array.Struct, begin, end int) Cells {
	if c.object == nil {
		c.object = NewObject(c.field.Fields, "")
	}
	members := make([]arrow.Array, structs.NumField())
	for i := range members {
		members[i] = structs.Field(i)
	}
	objects := c.object.Render(members, begin, end)
	valid := rows.Valid(structs)
	if valid.Full() {
		return objects
	}
	for i := range end - begin {
		if valid.At(begin + i) {
			c.add(i, objects.At(i))
		} else {
			c.addNull(i)
		}
	}
	return c.cells
}

func (c *Column) strings(values arrow.Array, begin, end int) Cells {
	source := Cells{Offsets: rows.Offsets(values)[begin : end+1], Data: rows.Bytes(values)}
	valid := rows.Valid(values)
	if c.json && c.field.Type != schema.JSON {
		c.quoted(source, valid, begin)
		return c.cells
	}
	if !c.json && emptyWhereNull(source, valid, begin) {
		return source
	}
	for i := range source.Len() {
		text := source.At(i)
		switch {
		case !valid.At(begin + i):
			c.addNull(i)
		case c.json && (bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0):
			c.add(i, oneLine(text))
		default:
			c.add(i, text)
		}
	}
	return c.cells
}

func emptyWhereNull(source Cells, valid rows.Bitmap, begin int) bool {
	var stray int32
	if !valid.Full() {
		for i := range source.Len() {
			stray |= (source.Offsets[i+1] - source.Offsets[i]) & int32(valid.Bit(begin+i)-1)
		}
	}
	return stray == 0
}

// oneLine keeps a JSON value from breaking a line of JSON Lines.
func oneLine(text []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return AppendString(nil, text)
	}
	return compact.Bytes()
}

func (c *Column) bytes(values *array.Binary, begin, end int) {
	quote := c.quote()
	for i := range end - begin {
		if values.IsNull(begin + i) {
			c.addNull(i)
			continue
		}
		c.cells.Data = base64.StdEncoding.AppendEncode(append(c.cells.Data, quote...), values.Value(begin+i))
		c.add(i, quote)
	}
}

func (c *Column) quote() []byte {
	if c.json {
		return []byte{'"'}
	}
	return nil
}

func (c *Column) add(row int, text []byte) {
	c.cells.Data = append(c.cells.Data, text...)
	c.cells.Offsets[row+1] = int32(len(c.cells.Data))
}

func (c *Column) addNull(row int) {
	c.cells.Data = append(c.cells.Data, c.null...)
	c.cells.Offsets[row+1] = int32(len(c.cells.Data))
}

// Object renders columns side by side, each row as a JSON object.
type Object struct {
	columns []*Column
	cells   []Cells
	joiner  *Joiner
}

// NewObject renders these columns, with end after each row's closing brace.
func NewObject(columns schema.Schema, end string) *Object {
	o := &Object{cells: make([]Cells, len(columns))}
	var gaps []string
	before := "{"
	for _, field := range columns {
		o.columns = append(o.columns, JSON(field))
		gaps = append(gaps, before+string(AppendString(nil, []byte(field.Name)))+":")
		before = ","
	}
	if len(columns) == 0 {
		end = "{}" + end
	} else {
		end = "}" + end
	}
	o.joiner = NewJoiner(slices.Concat(gaps, []string{end}))
	return o
}

// Render gives the objects of the rows from begin to end, which are valid until the next call.
func (o *Object) Render(columns []arrow.Array, begin, end int) Cells {
	for i, column := range o.columns {
		o.cells[i], o.joiner.bare[i] = column.bare(columns[i], begin, end)
		if !o.joiner.bare[i] {
			o.cells[i] = column.Render(columns[i], begin, end)
		}
	}
	return o.joiner.Join(o.cells, end-begin)
}
