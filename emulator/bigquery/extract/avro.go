package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
)

type object = map[string]any

var avroName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func writeAvro(ctx context.Context, out io.Writer, p part) (err error) {
	defer failure.Recover(&err)
	if p.Columns.HasSpans() {
		return failure.Unsupported("INTERVAL in an Avro extract")
	}
	a := avroWriter{avro.NewWriter(nil, 1024), p.config.UseAvroLogicalTypes}
	root := schema.Field{Type: schema.Struct, Fields: p.Columns, Required: true}
	codec := map[string]ocf.CodecName{
		"NONE":    ocf.Null,
		"DEFLATE": ocf.Deflate,
		"SNAPPY":  ocf.Snappy,
	}[p.config.Compression]
	// The library would drop from the header the annotations that it does not know.
	declared := failure.Must(json.Marshal(a.declare(root, "Root")))
	encoder := failure.Must(ocf.NewEncoder(`"null"`, out, ocf.WithCodec(codec), ocf.WithBlockLength(4096),
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return declared, nil })))
	for row, err := range p.Values(ctx, p.start, p.end) {
		a.Reset(nil)
		a.write(failure.Must(row, err), root)
		failure.Must(encoder.Write(a.Buffer()))
	}
	return encoder.Close()
}

type avroWriter struct {
	*avro.Writer
	logicalTypes bool
}

func (a avroWriter) declare(f schema.Field, recordName string) any {
	if f.Repeated {
		f.Repeated, f.Required = false, true
		return object{"type": "array", "items": a.declare(f, recordName)}
	}
	if !f.Required {
		f.Required = true
		return []any{"null", a.declare(f, recordName)}
	}
	switch f.Type {
	case schema.Struct:
		var fields []object
		for _, member := range f.Fields {
			if !avroName.MatchString(member.Name) {
				failure.Check(failure.Invalid.New("The column name %q cannot be written to Avro", member.Name))
			}
			fields = append(fields, object{"name": member.Name, "type": a.declare(member, recordName+"_"+member.Name)})
		}
		return object{"type": "record", "name": recordName, "fields": fields}
	case schema.Numeric, schema.BigNumeric:
		precision, scale := digits(f)
		return object{"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
	case schema.JSON, schema.Geography:
		return object{"type": "string", "sqlType": f.Type}
	}
	if logical, ok := avroTimes[f.Type]; ok && (a.logicalTypes || f.Type == schema.Timestamp) {
		return object{"type": logical[0], "logicalType": logical[1]}
	}
	return cmp.Or(avroPrimitives[f.Type], "string")
}

var avroTimes = map[schema.Type][2]string{
	schema.Timestamp: {"long", "timestamp-micros"},
	schema.Date:      {"int", "date"},
	schema.Time:      {"long", "time-micros"},
	schema.DateTime:  {"string", "datetime"},
}

var avroPrimitives = map[schema.Type]string{
	schema.Bool: "boolean", schema.Int64: "long", schema.Float64: "double", schema.Bytes: "bytes",
}

// digits are those with which Avro declares a decimal column.
func digits(f schema.Field) (precision, scale int) {
	switch {
	case f.Precision > 0:
		return f.Precision, f.Scale
	case f.Type == schema.Numeric:
		return 38, schema.NumericScale
	}
	return 77, schema.BigNumericScale
}

func (a avroWriter) write(v any, f schema.Field) {
	if v == nil {
		a.WriteLong(0)
	} else if !f.Required && !f.Repeated {
		a.WriteLong(1)
	}
	switch v := v.(type) {
	case bool:
		a.WriteBool(v)
	case int64:
		a.WriteLong(v)
	case float64:
		a.WriteDouble(v)
	case string:
		a.WriteString(v)
	case value.Decimal:
		_, scale := digits(f)
		bytes := v.Rescale(scale, value.HalfAway).Sortable()
		bytes[0] ^= 0x80 // which makes it two's complement
		if f.Type == schema.Numeric {
			bytes = bytes[16:]
		}
		a.WriteBytes(bytes)
	case time.Time:
		switch {
		case f.Type == schema.Timestamp || f.Type == schema.Time && a.logicalTypes:
			a.WriteLong(v.UnixMicro())
		case f.Type == schema.Date && a.logicalTypes:
			a.WriteLong(v.Unix() / 86400)
		default:
			a.WriteString(value.WireText(v, f.Type))
		}
	case []any:
		if f.Repeated && len(v) > 0 {
			a.WriteLong(int64(len(v)))
		}
		for i, part := range v {
			kind := value.Part(f, i)
			kind.Required = kind.Required || f.Repeated
			a.write(part, kind)
		}
		if f.Repeated {
			a.WriteLong(0)
		}
	}
}
