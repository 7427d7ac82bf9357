package storageapi

import (
	"bytes"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// addRow takes a row's columns, and a function that reads its values or raises why it cannot.
type addRow func(columns schema.Schema, read func() []any)

func (c *connection) readArrow(message []byte, table *catalog.Table, add addRow) {
	batches, err := ipc.NewReader(io.MultiReader(bytes.NewReader(c.arrowSchema), bytes.NewReader(message)))
	if err != nil {
		refuse(codes.InvalidArgument, "The Arrow schema is missing or invalid: %v", err)
	}
	defer batches.Release()
	given, ok := columnar.FieldOf(arrow.Field{Type: arrow.StructOf(batches.Schema().Fields()...)})
	if !ok {
		refuse(codes.InvalidArgument, "The Arrow schema has a type that BigQuery does not take: %s", batches.Schema())
	}
	columns := withoutDefaulted(table.Columns(), given.Fields)
	convert := c.converter(given, schema.Field{Type: schema.Struct, Fields: columns})
	for batches.Next() {
		batch := batches.RecordBatch()
		if slices.ContainsFunc(batch.Columns(), hasNullList) {
			refuse(codes.InvalidArgument, "A repeated field cannot be NULL: send an empty list")
		}
		row := make([]any, batch.NumCols())
		for i := range int(batch.NumRows()) {
			add(columns, func() []any {
				for j := range row {
					row[j] = columnar.ValueAt(batch.Column(j), i)
				}
				return convert(row).([]any)
			})
		}
	}
	failure.Check(batches.Err())
}

// withoutDefaulted leaves out the columns that take their defaults because the writer's schema lacks them.
func withoutDefaulted(columns, writers schema.Schema) schema.Schema {
	return slices.DeleteFunc(columns, func(f schema.Field) bool { return f.Default != "" && writers.Index(f.Name) < 0 })
}

// hasNullList passes over the members of a STRUCT that is itself NULL.
func hasNullList(values arrow.Array) bool {
	switch values := values.(type) {
	case *array.List:
		if values.Len() == 0 {
			return false
		}
		begin, _ := values.ValueOffsets(0)
		_, end := values.ValueOffsets(values.Len() - 1)
		return values.NullN() > 0 || hasNullList(array.NewSlice(values.ListValues(), begin, end))
	case *array.Struct:
		for row := range int64(values.Len()) {
			for i := 0; values.IsValid(int(row)) && i < values.NumField(); i++ {
				if hasNullList(array.NewSlice(values.Field(i), row, row+1)) {
					return true
				}
			}
		}
	}
	return false
}

// converter converts values that are not NULL to a column's type, or refuses their own.
func (c *connection) converter(from, to schema.Field) func(any) any {
	isDecimal := func(f schema.Field) bool { return f.Type == schema.Numeric || f.Type == schema.BigNumeric }
	switch {
	case from.Repeated != to.Repeated:
	case from.Repeated:
		convert := c.converter(from.Element(), to.Element())
		return func(v any) any {
			for i, element := range v.([]any) {
				if element != nil {
					v.([]any)[i] = convert(element)
				}
			}
			return v
		}
	case from.Type == schema.Struct && to.Type == schema.Struct:
		return c.structConverter(from.Fields, to.Fields)
	case from.Type == schema.Struct && value.IsRange(to.Type):
		element, _ := value.RangeElement(to.Type)
		convert := c.converter(from, value.RangeAsStruct(element))
		return func(v any) any {
			bounds := convert(v).([]any)
			return must(value.NewRange(element, bounds[0], bounds[1]))
		}
	case isDecimal(from) && isDecimal(to):
		return func(v any) any { return must(v.(value.Decimal).As(to.Type)) }
	case from.Type == schema.String && value.Is(to, schema.String, schema.JSON, schema.Geography, value.IntervalType):
		return func(v any) any { return must(value.Parse(v.(string), to.Type)) }
	case from.Type == to.Type:
		return func(v any) any { return v }
	}
	refuse(codes.InvalidArgument, "The Arrow field %s has type %s, which does not match its column's %s",
		from.Name, from.TypeName(), to.TypeName())
	return nil
}

func (c *connection) structConverter(from, to schema.Schema) func(any) any {
	places, converters := make([]int, len(from)), make([]func(any) any, len(from))
	for i, f := range from {
		if places[i] = to.Index(f.Name); places[i] < 0 {
			c.extraField(f.Name)
		}
		converters[i] = c.converter(f, to[places[i]])
	}
	return func(v any) any {
		members := make([]any, len(to))
		for i, member := range v.([]any) {
			if member != nil {
				members[places[i]] = converters[i](member)
			}
		}
		return members
	}
}
