package parquet

import (
	"slices"
	"strconv"
	"time"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// The basic types of the VARIANT encoding, in the low two bits of a value's first byte.
const (
	variantPrimitive = iota
	variantShortString
	variantObject
	variantArray
)

// variantDecoder spells encoded VARIANT values as JSON.
type variantDecoder struct {
	keys   table
	json   []byte
	misfit string
}

// table is byte strings that are found through offsets.
type table struct {
	offsets, data []byte
	width         int
}

func cutTable(data []byte, count, width int) table {
	offsets, data := cut(data, (count+1)*width)
	return table{offsets, data, width}
}

func (t table) offset(i int) int {
	_, rest := cut(t.offsets, i*t.width)
	offset, _ := cutLittleEndian(rest, t.width)
	return int(offset)
}

// from gives the bytes from the start of a string to the end of them all.
func (t table) from(i int) []byte {
	_, rest := cut(t.data, t.offset(i))
	return rest
}

func cutLittleEndian(data []byte, width int) (value int64, rest []byte) {
	stored, rest := cut(data, width)
	for i, b := range stored {
		value |= int64(b) << (8 * i)
	}
	return value, rest
}

func (d *variantDecoder) start(metadata, json []byte) {
	header, metadata := cutLittleEndian(metadata, 1)
	if header&15 != 1 {
		typed.Refuse("version %d of Parquet's VARIANT is not supported", header&15)
	}
	width := int(header>>6) + 1
	count, metadata := cutLittleEndian(metadata, width)
	*d = variantDecoder{keys: cutTable(metadata, int(count), width), json: json}
}

func (d *variantDecoder) comma() {
	if last := d.json[len(d.json)-1]; last != '{' && last != '[' {
		d.json = append(d.json, ',')
	}
}

func (d *variantDecoder) key(name []byte) {
	d.comma()
	d.json = append(render.AppendString(d.json, name), ':')
}

func (d *variantDecoder) value(encoded []byte, depth int) {
	if typed.CheckSize(0, 4*len(d.json)); depth > typed.MaxNesting {
		typed.Refuse("a value nests over %d deep", typed.MaxNesting)
	}
	first, rest := cutLittleEndian(encoded, 1)
	switch header := int(first >> 2); first & 3 {
	case variantPrimitive:
		d.primitive(header, rest)
	case variantShortString:
		text, _ := cut(rest, header)
		d.json = render.AppendString(d.json, text)
	case variantObject:
		d.json = append(d.json, '{')
		d.members(encoded, depth, nil)
		d.json = append(d.json, '}')
	case variantArray:
		count, rest := cutLittleEndian(rest, 1+3*(header>>2&1))
		elements := cutTable(rest, int(count), header&3+1)
		d.json = append(d.json, '[')
		for i := range int(count) {
			d.comma()
			d.value(elements.from(i), depth+1)
		}
		d.json = append(d.json, ']')
	}
}

// members appends those of an object, except the ones that were shredded.
func (d *variantDecoder) members(encoded []byte, depth int, shredded []string) {
	header := int(encoded[0] >> 2)
	count, rest := cutLittleEndian(encoded[1:], 1+3*(header>>4&1))
	ids := table{width: header>>2&3 + 1}
	ids.offsets, rest = cut(rest, int(count)*ids.width)
	values := cutTable(rest, int(count), header&3+1)
	for i := range int(count) {
		id := ids.offset(i)
		name, _ := cut(d.keys.from(id), d.keys.offset(id+1)-d.keys.offset(id))
		if !slices.Contains(shredded, string(name)) {
			d.key(name)
			d.value(values.from(i), depth+1)
		}
	}
}

func (d *variantDecoder) primitive(kind int, data []byte) {
	signed := func(width int) int64 {
		value, _ := cutLittleEndian(data, width)
		return value << (64 - 8*width) >> (64 - 8*width)
	}
	word := func(leaf *typed.Leaf, width int) {
		leaf.Words = append(leaf.Words, signed(width))
		d.take(leaf)
	}
	text := func(leaf *typed.Leaf, size int, data []byte) {
		stored, _ := cut(data, size)
		leaf.Texts.Add(stored)
		d.take(leaf)
	}
	switch kind {
	case 0, 1, 2:
		d.json = append(d.json, [...]string{"null", "true", "false"}[kind]...)
	case 3, 4, 5, 6:
		d.json = strconv.AppendInt(d.json, signed(1<<(kind-3)), 10)
	case 7:
		word(typed.Plain(schema.Float64), 8)
	case 8, 9, 10:
		stored, _ := cut(data, 1+4<<(kind-8))
		digits := slices.Clone(stored[1:])
		slices.Reverse(digits)
		text(typed.Decimal(0, int(stored[0])), len(digits), digits)
	case 11:
		word(typed.Date(), 4)
	case 12:
		word(typed.Moment(schema.Timestamp, time.Microsecond), 8)
	case 13:
		word(typed.Moment(schema.DateTime, time.Microsecond), 8)
	case 14:
		leaf := typed.Plain(schema.Float64)
		stored, _ := cut(data, 4)
		leaf.AddFloat32(stored)
		d.take(leaf)
	case 15:
		size, rest := cutLittleEndian(data, 4)
		text(typed.Plain(schema.Bytes), int(size), rest)
	case 16:
		size, rest := cutLittleEndian(data, 4)
		stored, _ := cut(rest, int(size))
		d.json = render.AppendString(d.json, stored)
	case 17:
		word(typed.Moment(schema.Time, time.Microsecond), 8)
	case 18:
		word(typed.Moment(schema.Timestamp, time.Nanosecond), 8)
	case 19:
		word(typed.Moment(schema.DateTime, time.Nanosecond), 8)
	case 20:
		text(typed.UUID(), 16, data)
	default:
		typed.Refuse("the VARIANT type number %d is not supported", kind)
	}
}

// take appends the one value of a leaf.
func (d *variantDecoder) take(leaf *typed.Leaf) {
	value := leaf.Take(1, nil)
	if len(value.Misfits) > 0 {
		d.misfit = value.Misfits[0].Reason
	}
	d.scalar((&typed.Shape{Leaf: leaf}).Decoded(), value.Values, 0)
}
