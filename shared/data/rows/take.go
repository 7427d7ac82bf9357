package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Take gives the values at these places, in this order. A negative place gives NULL.
func Take(values arrow.Array, places []int32) arrow.Array {
	valid := takeBits(Valid(values), places)
	switch typed := values.(type) {
	case *array.Boolean:
		return NewBools(len(places), takeBits(Truths(values), places), valid)
	case *array.String, *array.Binary:
		from := Offsets(values)
		source := Bytes(values)
		offsets := takeOffsets(from, places)
		data := make([]byte, offsets[len(places)])
		for i, place := range places {
			if place >= 0 {
				copy(data[offsets[i]:], source[from[place]:from[place+1]])
			}
		}
		return NewBytes(values.DataType(), offsets, data, valid)
	case *array.List:
		from := Offsets(values)
		offsets := takeOffsets(from, places)
		elements := make([]int32, 0, offsets[len(places)])
		for i, place := range places {
			for n := range offsets[i+1] - offsets[i] {
				elements = append(elements, from[place]+n)
			}
		}
		children := []arrow.ArrayData{Take(typed.ListValues(), elements).Data()}
		return wrap(values.DataType(), len(places), valid, children, Reinterpret[byte](offsets))
	case *array.Struct:
		children := make([]arrow.ArrayData, typed.NumField())
		for i := range children {
			children[i] = Take(typed.Field(i), places).Data()
		}
		return wrap(values.DataType(), len(places), valid, children)
	case *array.Date32:
		return takeFixed[int32](values, places, valid)
	case *array.Decimal128:
		return takeFixed[[2]uint64](values, places, valid)
	case *array.Decimal256:
		return takeFixed[[4]uint64](values, places, valid)
	}
	return takeFixed[int64](values, places, valid)
}

// Take gives the batch of these rows, each with its line and raw text.
func (b Batch) Take(places []int32) Batch {
	columns := make([]arrow.Array, b.Record.NumCols())
	for i, column := range b.Record.Columns() {
		columns[i] = Take(column, places)
	}
	taken := Batch{Record: array.NewRecordBatch(b.Record.Schema(), columns, int64(len(places)))}
	taken.Omitted = b.Omitted.Take(places)
	if b.Line != nil {
		taken.Line = func(row int) int64 { return b.Line(int(places[row])) }
	}
	if b.Raw != nil {
		taken.Raw = func(row int) string { return b.Raw(int(places[row])) }
	}
	return taken
}

func takeFixed[T any](values arrow.Array, places []int32, valid []byte) arrow.Array {
	source := Values[T](values)
	taken := make([]T, len(places))
	for i, place := range places {
		if place >= 0 {
			taken[i] = source[place]
		}
	}
	return NewFixed(values.DataType(), taken, valid)
}

func takeBits(source Bitmap, places []int32) []byte {
	bits := make([]byte, len(places)/8+1)
	for i, place := range places {
		if place >= 0 && source.At(int(place)) {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return bits
}

func takeOffsets(from, places []int32) []int32 {
	offsets := make([]int32, len(places)+1)
	for i, place := range places {
		offsets[i+1] = offsets[i]
		if place >= 0 {
			offsets[i+1] += from[place+1] - from[place]
		}
	}
	return offsets
}
