package parquet

import (
	"encoding/json"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/schema"
)

// wktKey names the footer's list of the string columns that hold GEOGRAPHY, by their leaf numbers.
const wktKey = "sluice.wkt"

// describe lays out the footer's schema, and the shredders and leaves that fill it.
func (w *Writer) describe(columns schema.Schema, staging bool) {
	w.footer = format.FileMetaData{Version: 1, CreatedBy: "sluice version 1.0.0", RowGroups: []format.RowGroup{}}
	w.footer.Schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	for _, column := range columns {
		w.columns = append(w.columns, w.add(column, format.Optional, position{}, staging))
	}
	var geographies []int
	for i, leaf := range w.leaves {
		if leaf.field.Type == schema.Geography && !staging {
			geographies = append(geographies, i)
		}
	}
	if geographies != nil {
		list, _ := json.Marshal(geographies) // numbers always marshal
		w.footer.KeyValueMetadata = []format.KeyValue{{Key: wktKey, Value: string(list)}}
	}
}

// position is a place in the schema, with the greatest levels that a value there can have.
type position struct {
	path     []string
	def, rep int32
}

// flat reports a place whose only level is a bit that says whether there is a value.
func (p position) flat() bool { return p.def == 1 && p.rep == 0 }

func (p position) enter(name string, repetition format.FieldRepetitionType) position {
	p.path = slices.Concat(p.path, []string{name})
	if repetition != format.Required {
		p.def++
	}
	if repetition == format.Repeated {
		p.rep++
	}
	return p
}

func (w *Writer) add(field schema.Field, repetition format.FieldRepetitionType, at position, staging bool) *shredder {
	if field.Repeated {
		repetition = format.Required // a NULL array is an empty one
	}
	element := format.SchemaElement{Name: field.Name, RepetitionType: thrift.New(repetition)}
	at = at.enter(field.Name, repetition)
	s := &shredder{position: at, required: repetition == format.Required}
	switch {
	case field.Repeated:
		element.NumChildren = thrift.New[int32](1)
		annotate(&element, &format.ListType{}, deprecated.List)
		w.footer.Schema = append(
			w.footer.Schema,
			element,
			format.SchemaElement{
				Name:           "list",
				RepetitionType: thrift.New(format.Repeated),
				NumChildren:    thrift.New[int32](1),
			},
		)
		item := field.Element()
		item.Name = "element"
		s.children = []*shredder{w.add(item, format.Required, at.enter("list", format.Repeated), staging)}
	case field.Type == schema.Struct:
		element.NumChildren = thrift.New(int32(len(field.Fields)))
		w.footer.Schema = append(w.footer.Schema, element)
		for _, member := range field.Fields {
			s.children = append(s.children, w.add(member, format.Optional, at, staging))
		}
	default:
		describeLeaf(&element, field, staging)
		w.footer.Schema = append(w.footer.Schema, element)
		s.leaf = newLeafWriter(field, element, at, w.pages)
		w.leaves = append(w.leaves, s.leaf)
		if !staging {
			s.leaf.bounds = &bounds{physical: s.leaf.physical}
			w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
		}
	}
	return s
}

func annotate(element *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	element.LogicalType.Value, element.ConvertedType = logical, thrift.New(converted)
}

func describeLeaf(element *format.SchemaElement, field schema.Field, staging bool) {
	physical, micros := format.Int64, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch field.Type {
	case schema.Int64:
	case schema.Bool:
		physical = format.Boolean
	case schema.Float64:
		physical = format.Double
	case schema.Numeric, schema.BigNumeric:
		physical = describeDecimal(element, field)
	case schema.Date:
		physical = format.Int32
		annotate(element, &format.DateType{}, deprecated.Date)
	case schema.Time:
		annotate(element, &format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case schema.DateTime, schema.Timestamp:
		annotate(
			element,
			&format.TimestampType{IsAdjustedToUTC: field.Type == schema.Timestamp, Unit: micros},
			deprecated.TimestampMicros,
		)
	case schema.Bytes:
		physical = format.ByteArray
	default:
		physical = format.ByteArray
		annotate(element, &format.StringType{}, deprecated.UTF8)
		if field.Type == schema.JSON && !staging {
			annotate(element, &format.JsonType{}, deprecated.Json)
		}
	}
	element.Type = thrift.New(physical)
}

func describeDecimal(element *format.SchemaElement, field schema.Field) format.Type {
	digits := field.Within
	if digits.Precision == 0 {
		digits = schema.Digits{Precision: field.Precision, Scale: field.Scale}
	}
	physical := format.FixedLenByteArray
	switch {
	case field.Type == schema.BigNumeric:
		digits, element.TypeLength = schema.Digits{Precision: 76, Scale: schema.BigNumericScale}, thrift.New[int32](32)
	case digits.Precision == 0 || digits.Precision > 18 || digits.Scale > schema.NumericScale:
		digits, element.TypeLength = schema.Digits{Precision: 38, Scale: schema.NumericScale}, thrift.New[int32](16)
	case digits.Precision > 9:
		physical = format.Int64
	default:
		physical = format.Int32
	}
	precision, scale := int32(max(digits.Precision, digits.Scale)), int32(digits.Scale)
	element.Precision, element.Scale = thrift.New(precision), thrift.New(scale)
	annotate(element, &format.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
	return physical
}
