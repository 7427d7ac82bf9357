package columnar

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// FieldOf is the BigQuery type of an Arrow field. It is false for a type that BigQuery lacks.
func FieldOf(f arrow.Field) (schema.Field, bool) {
	field := schema.Field{Name: f.Name, Required: !f.Nullable}
	switch t := f.Type.(type) {
	case *arrow.BooleanType:
		field.Type = schema.Bool
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type, *arrow.Uint8Type, *arrow.Uint16Type,
		*arrow.Uint32Type:
		field.Type = schema.Int64
	case *arrow.Float32Type, *arrow.Float64Type:
		field.Type = schema.Float64
	case *arrow.Decimal128Type:
		field.Type = schema.Numeric
	case *arrow.Decimal256Type:
		field.Type = schema.BigNumeric
	case *arrow.StringType, *arrow.LargeStringType:
		field.Type = schema.String
	case *arrow.BinaryType:
		field.Type = schema.Bytes
	case *arrow.Date32Type:
		field.Type = schema.Date
	case *arrow.Time64Type:
		field.Type = schema.Time
	case *arrow.TimestampType:
		if field.Type = schema.Timestamp; t.TimeZone == "" {
			field.Type = schema.DateTime
		}
	case *arrow.MonthDayNanoIntervalType:
		field.Type = value.IntervalType
	case *arrow.ListType:
		element, ok := FieldOf(t.ElemField())
		return schema.Field{
			Name:     f.Name,
			Type:     element.Type,
			Fields:   element.Fields,
			Repeated: true,
		}, ok && !element.Repeated
	case *arrow.StructType:
		field.Type = schema.Struct
		for _, child := range t.Fields() {
			member, ok := FieldOf(child)
			if !ok {
				return field, false
			}
			field.Fields = append(field.Fields, member)
		}
	}
	return field, field.Type != ""
}

// ValueAt is row i of a column whose type FieldOf knows. A decimal keeps the column's scale.
func ValueAt(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch c := column.(type) {
	case *array.Int64:
		return c.Value(i)
	case *array.String:
		return strings.Clone(c.Value(i))
	case *array.Float64:
		return c.Value(i)
	case *array.Boolean:
		return c.Value(i)
	case *array.Binary:
		return string(c.Value(i))
	case *array.Date32:
		return time.Unix(int64(c.Value(i))*86400, 0).UTC()
	case *array.Time64:
		return c.Value(i).ToTime(c.DataType().(*arrow.Time64Type).Unit).UTC()
	case *array.Timestamp:
		return c.Value(i).ToTime(c.DataType().(*arrow.TimestampType).Unit).UTC()
	case *array.Decimal128:
		return value.Decimal{Units: c.Value(i).BigInt(), Scale: int(c.DataType().(arrow.DecimalType).GetScale())}
	case *array.Decimal256:
		var bytes []byte
		words := c.Value(i).Array()
		for _, word := range slices.Backward(words[:]) {
			bytes = binary.BigEndian.AppendUint64(bytes, word)
		}
		return value.Decimal{
			Units: value.FromTwosComplement(bytes),
			Scale: int(c.DataType().(arrow.DecimalType).GetScale()),
		}
	case *array.List:
		start, end := c.ValueOffsets(i)
		elements := make([]any, end-start)
		for j := range elements {
			elements[j] = ValueAt(c.ListValues(), int(start)+j)
		}
		return elements
	case *array.Struct:
		members := make([]any, c.NumField())
		for j := range members {
			members[j] = ValueAt(c.Field(j), i)
		}
		return members
	case *array.MonthDayNanoInterval:
		span := c.Value(i)
		return value.Interval{Months: int64(span.Months), Days: int64(span.Days), Micros: span.Nanoseconds / 1000}
	case *array.Float32:
		return float64(c.Value(i))
	case *array.LargeString:
		return strings.Clone(c.Value(i))
	}
	narrowInteger, _ := value.Parse(column.ValueStr(i), schema.Int64)
	return narrowInteger
}
