package load

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pq "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func (r parquetReader) scalarType(node *pq.PrimitiveNode) schema.Type {
	switch logical := node.LogicalType().(type) {
	case pq.DecimalLogicalType:
		return r.decimalType(int(logical.Precision()), int(logical.Scale()))
	case pq.StringLogicalType:
		return schema.String
	case pq.JSONLogicalType:
		return schema.JSON
	case pq.GeographyLogicalType:
		return schema.Geography
	case pq.EnumLogicalType:
		if options := r.config.ParquetOptions; options != nil && options.EnumAsString {
			return schema.String
		}
	case pq.DateLogicalType:
		return schema.Date
	case pq.TimeLogicalType:
		if !readsRaw(node) {
			return schema.Time
		}
	case pq.TimestampLogicalType:
		if !readsRaw(node) {
			return schema.Timestamp
		}
	}
	switch node.PhysicalType() {
	case parquet.Types.Boolean:
		return schema.Bool
	case parquet.Types.Int32, parquet.Types.Int64:
		return schema.Int64
	case parquet.Types.Int96:
		return schema.Timestamp
	case parquet.Types.Float, parquet.Types.Double:
		return schema.Float64
	}
	return schema.Bytes
}

// readsRaw tells whether DuckDB must not see a column's annotation, because it would read the
// column inexactly, or as a type that BigQuery does not.
func readsRaw(node pq.Node) bool {
	switch logical := node.LogicalType().(type) {
	case pq.DecimalLogicalType:
		return logical.Precision() > 38
	case pq.TimeLogicalType:
		return logical.TimeUnit() == pq.TimeUnitNanos
	case pq.TimestampLogicalType:
		return logical.TimeUnit() == pq.TimeUnitNanos
	case pq.UUIDLogicalType, pq.EnumLogicalType, pq.IntervalLogicalType, pq.Float16LogicalType, pq.GeographyLogicalType:
		return true
	}
	return false
}

// withoutAnnotations returns the path of the file or, if it has columns to be read raw, of a copy
// that ends in a second footer without their annotations.
func (r parquetReader) withoutAnnotations(s source, footer *metadata.FileMetaData) string {
	leaf, changed := 0, false
	for _, element := range footer.FileMetaData.Schema {
		if element.Type == nil || element.GetNumChildren() > 0 {
			continue
		}
		if readsRaw(footer.Schema.Column(leaf).SchemaNode()) {
			element.LogicalType = nil
			element.ConvertedType = nil
			element.Precision = nil
			element.Scale = nil
			changed = true
		}
		leaf++
	}
	if !changed {
		return s.path
	}
	var tail bytes.Buffer
	size := must(footer.WriteTo(&tail, nil))
	tail.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), "PAR1"...))
	path := r.ScratchPath()
	in, out := must(os.Open(s.path)), must(os.Create(path))
	_, err := io.Copy(out, io.MultiReader(in, &tail))
	failure.Check(errors.Join(err, in.Close(), out.Close()))
	return path
}

func (r parquetReader) convertScalar(node *pq.PrimitiveNode, sql string, f schema.Field) string {
	to, have := value.Of(f.Type), r.scalarType(node)
	inGo := func(key string, from schema.Type, sql string, convert func(string) (any, error)) string {
		return must(r.Conn().Call(duck.Function{
			Key:    key,
			Args:   []schema.Field{value.Of(from)},
			Result: to,
			Run: func(args []any) (any, error) {
				if args[0] == nil {
					return nil, nil
				}
				return convert(args[0].(string))
			},
		}, sql))
	}
	within := func(sql string) string {
		refusal := must(r.Conn().Fail(
			duck.Quote(fmt.Sprintf("Error while reading data: field %s has a %s outside the years 0001 to 9999",
				f.Name, f.Type)),
			to,
		))
		return fmt.Sprintf(
			"CASE WHEN %[1]s < DATE '0001-01-01' OR %[1]s >= DATE '10000-01-01' THEN %[2]s ELSE %[1]s END",
			sql,
			refusal,
		)
	}
	decimal, isDecimal := node.LogicalType().(pq.DecimalLogicalType)
	if isDecimal && (f.Type == schema.Numeric || f.Type == schema.BigNumeric || f.Type == schema.String) {
		scale := int(decimal.Scale())
		switch {
		case readsRaw(node):
			return inGo(fmt.Sprint("decimal of scale ", scale), schema.Bytes, sql, func(bytes string) (any, error) {
				return fromDecimal(value.Decimal{Units: value.FromTwosComplement([]byte(bytes)), Scale: scale}, to.Type)
			})
		case f.Type == schema.Numeric && scale <= schema.NumericScale:
			return duck.Cast(sql, to)
		}
		return inGo("decimal", schema.String, "CAST("+sql+" AS VARCHAR)", func(text string) (any, error) {
			d, _ := value.ParseDecimal(text)
			return fromDecimal(d, to.Type)
		})
	}
	switch string(have + " " + f.Type) {
	case "BOOL BOOL", "INT64 INT64", "FLOAT64 FLOAT64", "BYTES BYTES", "GEOGRAPHY BYTES", "TIME TIME", "JSON STRING":
		return duck.Cast(sql, to)
	case "DATE DATE":
		return within(sql)
	case "TIMESTAMP TIMESTAMP", "TIMESTAMP DATETIME":
		return within("make_timestamp(epoch_us(" + sql + "))")
	case "STRING STRING", "BYTES STRING":
		if have == schema.Bytes || readsRaw(node) {
			return "decode(" + sql + ")"
		}
		return sql
	case "STRING BYTES":
		return "encode(" + sql + ")"
	case "JSON JSON", "STRING JSON", "STRING GEOGRAPHY":
		return inGo("parse", schema.String, "CAST("+sql+" AS VARCHAR)", func(text string) (any, error) {
			return value.Parse(text, to.Type)
		})
	case "BYTES GEOGRAPHY", "GEOGRAPHY GEOGRAPHY":
		return inGo("wkb", schema.Bytes, "CAST("+sql+" AS BLOB)", func(wkb string) (any, error) {
			return value.GeographyFromWKB([]byte(wkb))
		})
	}
	refuse("Parquet column '%s' has type %s which does not match the type %s of field %s",
		node.Path(), have, f.Type, f.Name)
	return ""
}
