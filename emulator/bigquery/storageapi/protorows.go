package storageapi

import (
	"slices"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func (c *connection) readProto(rows [][]byte, table *catalog.Table, takesDefault func(schema.Field) bool, add addRow) {
	if c.protoSchema.GetProtoDescriptor() == nil {
		refuse(codes.InvalidArgument, "The first request of a connection needs a writer schema")
	}
	file := &descriptorpb.FileDescriptorProto{
		Name:        new("rows.proto"),
		MessageType: []*descriptorpb.DescriptorProto{c.protoSchema.ProtoDescriptor},
	}
	descriptor, all := must(protodesc.NewFile(file, nil)).Messages().Get(0), table.Columns()
	c.checkFields(descriptor, all)
	var writers schema.Schema
	for i := range descriptor.Fields().Len() {
		writers = append(writers, schema.Field{Name: columnName(descriptor.Fields().Get(i))})
	}
	all = withoutDefaulted(all, writers)
	for _, row := range rows {
		message := dynamicpb.NewMessage(descriptor)
		err := proto.Unmarshal(row, message)
		var present schema.Schema
		message.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			present = append(present, schema.Field{Name: columnName(field)})
			return true
		})
		columns := slices.DeleteFunc(slices.Clone(all), func(f schema.Field) bool {
			return present.Index(f.Name) < 0 && takesDefault(f)
		})
		add(columns, func() []any { return fromMessage(must(message, err), columns) })
	}
}

// columnName is the field's name, or the one that its annotation gives.
func columnName(field protoreflect.FieldDescriptor) string {
	if name, _ := proto.GetExtension(field.Options(), storagepb.E_ColumnName).(string); name != "" {
		return name
	}
	return string(field.Name())
}

func (c *connection) checkFields(message protoreflect.MessageDescriptor, columns schema.Schema) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		f, found := columns.Find(columnName(field))
		switch {
		case !found:
			c.extraField(columnName(field))
		case field.Message() != nil && f.Type.IsSpan():
			failure.Check(failure.Unsupported("a RANGE or an INTERVAL as a proto message (%s)", f.Name))
		case field.IsList() != f.Repeated || (field.Message() != nil) != (f.Type == schema.Struct):
			refuse(codes.InvalidArgument, "The proto field %s does not match its column's type %s",
				field.Name(), f.TypeName())
		case field.Message() != nil:
			c.checkFields(field.Message(), f.Fields)
		}
	}
}

func fromMessage(message protoreflect.Message, columns schema.Schema) []any {
	row := make([]any, len(columns))
	message.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		i := columns.Index(columnName(field))
		if !field.IsList() {
			row[i] = fromProto(v, columns[i])
			return true
		}
		elements := make([]any, v.List().Len())
		for j := range elements {
			elements[j] = fromProto(v.List().Get(j), columns[i].Element())
		}
		row[i] = elements
		return true
	})
	return row
}

func fromProto(v protoreflect.Value, f schema.Field) any {
	switch given := v.Interface().(type) {
	case protoreflect.Message:
		return fromMessage(given, f.Fields)
	case string:
		return must(value.Parse(given, f.Type))
	case []byte:
		if f.Type == schema.Bytes {
			return string(given)
		} else if value.Is(f, schema.Numeric, schema.BigNumeric) { // little-endian, at the type's scale
			slices.Reverse(given)
			return must(value.Decimal{Units: value.FromTwosComplement(given), Scale: value.ScaleOf(f.Type)}.As(f.Type))
		}
	case bool:
		if f.Type == schema.Bool {
			return given
		}
	case float32, float64:
		if f.Type.IsNumber() && f.Type != schema.Int64 {
			return must(value.Cast(v.Float(), value.Of(schema.Float64), f))
		}
	case int32, int64:
		return fromInteger(v.Int(), f)
	case uint32:
		return fromInteger(int64(given), f)
	}
	failure.Check(failure.Invalid.New("The proto value of field %s does not match its type %s", f.Name, f.Type))
	return nil
}

func fromInteger(n int64, f schema.Field) any {
	switch f.Type {
	case schema.Date:
		return time.Unix(n*86400, 0).UTC()
	case schema.Timestamp:
		return time.UnixMicro(n).UTC()
	case schema.Time, schema.DateTime: // packed in bit fields, from the microseconds up
		bits := func(from, width int) int { return int(n >> from & (1<<width - 1)) }
		at := time.Date(
			bits(46, 14),
			time.Month(bits(42, 4)),
			bits(37, 5),
			bits(32, 5),
			bits(26, 6),
			bits(20, 6),
			bits(0, 20)*1000,
			time.UTC,
		)
		return value.Narrow(at, f.Type)
	}
	return must(value.Cast(n, value.Of(schema.Int64), f))
}
