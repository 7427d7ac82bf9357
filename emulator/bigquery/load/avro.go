package load

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/big"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
)

// avroReader reads Avro container files.
type avroReader struct{ *loader }

func openAvro(s source, use func(*ocf.Decoder)) {
	file := must(os.Open(s.path))
	defer func() { _ = file.Close() }()
	decoder, err := ocf.NewDecoder(
		file,
		ocf.WithDecoderSchemaCache(&avro.SchemaCache{}),
		ocf.WithDecoderConfig(avro.Config{MaxByteSliceSize: maxRowBytes}.Freeze()),
	)
	if err == nil {
		use(decoder)
		err = decoder.Error()
	}
	if err != nil {
		refuse("Error while reading data, error message: The Apache Avro library failed to read data: %v. File: %s",
			err, s.uri)
	}
}

func (r avroReader) detect() (columns schema.Schema) {
	openAvro(r.last(), func(decoder *ocf.Decoder) { columns = r.typeOf(decoder.Schema(), 0).Fields })
	return columns
}

// branch looks through a reference, and through a union of null and one type.
func branch(t avro.Schema) (_ avro.Schema, isUnion bool) {
	switch t := t.(type) {
	case *avro.RefSchema:
		return t.Schema(), false
	case *avro.UnionSchema:
		if !t.Nullable() {
			failure.Check(failure.Unsupported("Avro unions other than of null and one type"))
		}
		_, other := t.Indices()
		inner, _ := branch(t.Types()[other])
		return inner, true
	}
	return t, false
}

func (r avroReader) typeOf(t avro.Schema, depth int) (f schema.Field) {
	if depth > schema.MaxDepth {
		refuse("The Avro schema is nested more than %d deep", schema.MaxDepth)
	}
	t, nullable := branch(t)
	switch t := t.(type) {
	case *avro.RecordSchema:
		for _, field := range t.Fields() {
			member := r.typeOf(field.Type(), depth+1)
			member.Name, member.Description = field.Name(), field.Doc()
			f.Fields = append(f.Fields, member)
		}
		return schema.Field{Type: schema.Struct, Fields: f.Fields, Required: !nullable}
	case *avro.ArraySchema:
		if f = r.typeOf(t.Items(), depth); f.Repeated {
			refuse("The Avro schema has an array of arrays, which BigQuery cannot hold")
		}
		return schema.Field{Type: f.Type, Fields: f.Fields, Repeated: true}
	case *avro.MapSchema:
		f = r.typeOf(t.Values(), depth+1)
		f.Name = "value"
		return schema.Field{
			Type:     schema.Struct,
			Repeated: true,
			Fields:   schema.Schema{{Name: "key", Type: schema.String, Required: true}, f},
		}
	}
	return schema.Field{Type: r.scalarType(t), Required: !nullable}
}

func logicalType(t avro.Schema) avro.LogicalSchema {
	if annotated, ok := t.(avro.LogicalTypeSchema); ok {
		return annotated.Logical()
	}
	return nil
}

func (r avroReader) scalarType(t avro.Schema) schema.Type {
	if decimal, ok := logicalType(t).(*avro.DecimalLogicalSchema); ok {
		return r.decimalType(decimal.Precision(), decimal.Scale())
	}
	if logical := logicalType(t); logical != nil && r.config.UseAvroLogicalTypes {
		known, ok := map[avro.LogicalType]schema.Type{
			avro.Date:                 schema.Date,
			avro.TimeMillis:           schema.Time,
			avro.TimeMicros:           schema.Time,
			avro.TimestampMillis:      schema.Timestamp,
			avro.TimestampMicros:      schema.Timestamp,
			avro.LocalTimestampMillis: schema.DateTime,
			avro.LocalTimestampMicros: schema.DateTime,
		}[logical.Type()]
		if ok {
			return known
		}
	}
	primitive, ok := t.(*avro.PrimitiveSchema)
	if ok && (primitive.Prop("sqlType") == "JSON" || primitive.Prop("sqlType") == "GEOGRAPHY") {
		return schema.Type(primitive.Prop("sqlType").(string))
	}
	return cmp.Or(map[avro.Type]schema.Type{
		avro.Boolean: schema.Bool,
		avro.Int:     schema.Int64,
		avro.Long:    schema.Int64,
		avro.Float:   schema.Float64,
		avro.Double:  schema.Float64,
		avro.Bytes:   schema.Bytes,
		avro.Fixed:   schema.Bytes,
	}[t.Type()], schema.String)
}

func (r avroReader) read(columns schema.Schema) []translate.Rows {
	// Columns that the files lack are left out, so that they take their defaults.
	present := r.detect()
	columns = slices.DeleteFunc(slices.Clone(columns), func(f schema.Field) bool { return present.Index(f.Name) < 0 })
	return r.stage(columns, 0, func(s source) iter.Seq2[[]any, error] {
		return func(yield func([]any, error) bool) {
			openAvro(s, func(decoder *ocf.Decoder) {
				for more := true; more && decoder.HasNext(); {
					var record any
					var row []any
					err := failure.Catch(func() {
						failure.Check(decoder.Decode(&record))
						row = r.convert(
							record,
							decoder.Schema(),
							schema.Field{Type: schema.Struct, Fields: columns},
						).([]any)
					})
					more = yield(row, err)
				}
			})
		}
	})
}

// convert makes a value of f from what the library decoded.
func (r avroReader) convert(v any, t avro.Schema, f schema.Field) any {
	t, isUnion := branch(t)
	if wrapped, ok := v.(map[string]any); ok && isUnion && len(wrapped) == 1 { // keyed by its type's name
		v = slices.Collect(maps.Values(wrapped))[0]
	}
	if v == nil {
		return nil
	}
	if f.Repeated != (t.Type() == avro.Array || t.Type() == avro.Map) ||
		t.Type() != avro.Array && (f.Type == schema.Struct) != (t.Type() == avro.Record || t.Type() == avro.Map) {
		refuse("field %s has type %s, but the file has %s", f.Name, f.TypeName(), t.Type())
	}
	parts := []any{}
	switch t := t.(type) {
	case *avro.RecordSchema:
		parts = make([]any, len(f.Fields))
		for _, field := range t.Fields() {
			if i := f.Fields.Index(field.Name()); i >= 0 {
				parts[i] = r.convert(v.(map[string]any)[field.Name()], field.Type(), f.Fields[i])
			} else if !r.config.IgnoreUnknownValues {
				refuse("no such field: %s", field.Name())
			}
		}
	case *avro.ArraySchema:
		for _, element := range v.([]any) {
			parts = append(parts, r.convert(element, t.Items(), f.Element()))
		}
	case *avro.MapSchema:
		for _, key := range slices.Sorted(maps.Keys(v.(map[string]any))) {
			parts = append(parts, []any{key, r.convert(v.(map[string]any)[key], t.Values(), f.Fields[1])})
		}
	default:
		return r.convertScalar(v, t, f)
	}
	return parts
}

func (r avroReader) convertScalar(v any, t avro.Schema, f schema.Field) any {
	if decimal, ok := logicalType(t).(*avro.DecimalLogicalSchema); ok &&
		(f.Type == schema.Numeric || f.Type == schema.BigNumeric || f.Type == schema.String) {
		d, _ := value.ParseDecimal(v.(*big.Rat).FloatString(decimal.Scale()))
		return must(fromDecimal(d, f.Type))
	}
	if text, ok := v.(string); ok && f.Type != schema.Bytes {
		return must(value.Parse(text, f.Type))
	}
	if have := r.scalarType(t); have != f.Type {
		refuse("field %s has type %s, but the file has %s", f.Name, f.Type, have)
	}
	if clock, ok := v.(time.Duration); ok {
		v = time.Unix(0, 0).UTC().Add(clock)
	}
	switch v := v.(type) {
	case int:
		return int64(v)
	case float32:
		return float64(v)
	case bool, int64, float64:
		return v
	case time.Time:
		switch logical := string(logicalType(t).Type()); {
		case f.Type != schema.Int64:
			return value.Civil(v)
		case logical == "date":
			return v.Unix() / 86400
		case strings.HasSuffix(logical, "millis"):
			return value.Civil(v).UnixMilli()
		}
		return value.Civil(v).UnixMicro()
	}
	return fmt.Sprintf("%s", v) // bytes, in a slice or an array
}
