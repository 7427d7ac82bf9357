package parquet

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	other "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/typed/typedtest"
)

// foreign writes a file with another library.
func foreign(t testing.TB, record arrow.RecordBatch, properties ...other.WriterProperty) []byte {
	return rowstest.Write(t, func(out io.Writer) (*pqarrow.FileWriter, error) {
		return pqarrow.NewFileWriter(
			record.Schema(),
			out,
			other.NewWriterProperties(properties...),
			pqarrow.DefaultWriterProps(),
		)
	}, record)
}

func foreignColumn(t testing.TB, dataType arrow.DataType, values string, properties ...other.WriterProperty) []byte {
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	columns := arrow.NewSchema([]arrow.Field{{Name: "a", Type: dataType, Nullable: true}}, nil)
	return foreign(t, array.NewRecordBatch(columns, []arrow.Array{column}, int64(column.Len())), properties...)
}

func foreignColumns() schema.Schema {
	return schema.Schema{
		{Name: "i", Type: schema.Int64},
		{Name: "d", Type: schema.Date},
		{Name: "s", Type: schema.String},
		{
			Name: "n",
			Type: schema.Numeric,
		},
		{Name: "b", Type: schema.Bool},
		{Name: "l", Type: schema.Float64, Repeated: true},
	}
}

func foreignProperties() [][]other.WriterProperty {
	e, codecs, with := other.Encodings, compress.Codecs, other.WithEncodingFor
	plain, second := other.WithDictionaryDefault(false), other.WithDataPageVersion(other.DataPageV2)
	return [][]other.WriterProperty{
		{other.WithCompression(codecs.Brotli), other.WithDictionaryPageSizeLimit(500)},
		{other.WithCompression(codecs.Lz4Raw), second},
		{
			plain,
			second,
			with("i", e.DeltaBinaryPacked),
			with("d", e.DeltaBinaryPacked),
			with("s", e.DeltaByteArray),
			with("b", e.RLE),
		},
		{
			plain,
			with("s", e.DeltaLengthByteArray),
			with("i", e.ByteStreamSplit),
			with("n", e.ByteStreamSplit),
			with("l.list.element", e.ByteStreamSplit),
		},
	}
}

func TestEveryEncoding(t *testing.T) {
	for seed := range uint64(12) {
		record := rowstest.Record(rand.New(rand.NewPCG(seed, 0)), foreignColumns(), 1500)
		small := []other.WriterProperty{
			other.WithDataPageSize(1000),
			other.WithBatchSize(170),
			other.WithMaxRowGroupLength(900),
		}
		got := typedtest.MustRead(t, Format(), foreign(t, record, slices.Concat(small, foreignProperties()[seed%4])...))
		rowstest.Same(t, got.Lines, rowstest.Lines(foreignColumns(), record))
	}
}

func TestTypes(t *testing.T) {
	types, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	deep := types.Int8
	for range 15 {
		deep = arrow.StructOf(arrow.Field{Name: "a", Type: deep, Nullable: true})
	}
	for _, c := range []struct {
		stored                  arrow.DataType
		values, name, want, bad string
	}{
		{types.Int8, `[-128]`, "INT64", `-128`, ""},
		{types.Uint32, `[4294967295]`, "INT64", `4294967295`, ""},
		{types.Uint64, `[9223372036854775807,9223372036854775808]`, "INT64", `9223372036854775807`,
			`"9223372036854775808" is too large`},
		{types.Float32, `[0.5]`, "FLOAT64", `0.5`, ""},
		{fixed.Float16, `[-1.5,65504]`, "FLOAT64", `-1.5 65504`, ""},
		{fixed.Time32ms, `["23:59:59.999"]`, "TIME", `"23:59:59.999"`, ""},
		{fixed.Time64ns, `[1999,86400000000000]`, "TIME", `"00:00:00.000001"`, "86400 seconds"},
		{fixed.Timestamp_ns, `[-1]`, "TIMESTAMP", `"1969-12-31T23:59:59.999999Z"`, ""},
		{&arrow.TimestampType{Unit: arrow.Millisecond}, `[null,253402300800000]`, "DATETIME", `null`, "10000-01-01"},
		{fixed.Date32, `[2932896,2932897]`, "DATE", `"9999-12-31"`, "10000-01-01"},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["-999.99"]`, "NUMERIC", `"-999.99"`, ""},
		{&arrow.Decimal128Type{Precision: 38, Scale: 38}, `["-0.00000000000000000000000000000000000001"]`, "BIGNUMERIC",
			`"-0.00000000000000000000000000000000000001"`, ""},
		{&arrow.Decimal256Type{Precision: 50, Scale: 40}, `["0.5","0.0000000000000000000000000000000000000001"]`,
			"BIGNUMERIC", `"0.5"`, "0.0000000000000000000000000000000000000001 does not fit"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AP8="]`, "BYTES", `"AP8="`, ""},
		{arrow.MapOf(arrow.BinaryTypes.String, types.Int32), `[[{"key":"k","value":null}],null]`,
			"ARRAY<STRUCT<key STRING, value INT64>>", `[{"key":"k","value":null}] []`, ""},
		{arrow.ListOf(fixed.Date32), `[[0],[0,-800000]]`, "ARRAY<DATE>", `["1970-01-01"]`, "outside the years"},
		{arrow.ListOf(types.Int32), `[[1],null,[null,2]]`, "JSON", `[1] null [null,2]`, ""},
		{arrow.ListOf(arrow.ListOf(types.Int32)), `[[[1],null,[]]]`, "JSON", `[[1],null,[]]`, ""},
		{deep, `[null]`, strings.Repeat("STRUCT<a ", 14) + "JSON" + strings.Repeat(">", 14), `null`, ""},
	} {
		got := typedtest.MustRead(t, Format(), foreignColumn(t, c.stored, c.values))
		if got.Columns[0].TypeName() != c.name || got.Values() != c.want || !got.Rejected(c.bad) {
			t.Errorf(
				"%s %s: got %s %s, and bad rows %+v",
				c.stored,
				c.values,
				got.Columns[0].TypeName(),
				got.Values(),
				got.Bad,
			)
		}
	}
}

func TestATargetDecidesTheType(t *testing.T) {
	for _, c := range []struct {
		stored            arrow.DataType
		target            schema.Field
		values, want, bad string
	}{
		{&arrow.TimestampType{Unit: arrow.Microsecond}, schema.Field{Type: schema.Timestamp}, `[1]`,
			`"1970-01-01T00:00:00.000001Z"`, ""},
		{arrow.PrimitiveTypes.Uint64, schema.Field{Type: schema.Numeric}, `[18446744073709551615]`,
			`"18446744073709551615"`, ""},
		{arrow.BinaryTypes.Binary, schema.Field{Type: schema.String}, `["YQ==","/w=="]`, `"a"`, "not UTF-8"},
		{arrow.ListOf(arrow.PrimitiveTypes.Int32), schema.Field{Type: schema.Int64, Repeated: true}, `[[1],[null]]`,
			`[1]`, "NULL element"},
	} {
		c.target.Name = "A"
		got, err := typedtest.Read(
			Format(),
			typedtest.File(foreignColumn(t, c.stored, c.values)),
			0,
			infer.Target{Members: []infer.Target{{Field: c.target}}},
		)
		if err != nil || got.Values() != c.want || !got.Rejected(c.bad) {
			t.Errorf("%s as %s: got %s, bad rows %+v, %v", c.stored, c.target.TypeName(), got.Values(), got.Bad, err)
		}
	}
}

func TestInt96DoesNotWrap(t *testing.T) {
	v := newValues(&element{SchemaElement: &format.SchemaElement{Type: thrift.New(format.Int96)}}, hints{}, 0)
	v.start(
		format.Plain,
		[]byte("\xe9\x03\x00\x00\x00\x00\x00\x00\x2c\xfe\x51\x00"+"\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\x7f"),
		2,
	)
	v.decode(2)
	got := v.Take(2, nil)
	if first := rowstest.Spell(
		schema.Field{Type: schema.Timestamp},
		array.NewSlice(got.Values, 0, 1),
	); first != `["9999-12-31T00:00:00.000001Z"]` ||
		len(got.Misfits) != 1 {
		t.Errorf("got %s and misfits %v", first, got.Misfits)
	}
}

// The page is spelled out, since Arrow gives booleans no dictionary.
func TestBooleansWithADictionary(t *testing.T) {
	v := newValues(&element{SchemaElement: &format.SchemaElement{Type: thrift.New(format.Boolean)}}, hints{}, 0)
	v.codes = new([]int32)
	const trueThenFalse, bitsInACode, onePackedGroup = 0b01, 1, 3
	v.readDictionary([]byte{trueThenFalse}, 2)
	v.start(format.RLEDictionary, slices.Grow([]byte{bitsInACode, onePackedGroup, 0b10110}, codec.Slack), 5)
	v.decode(2)
	v.decode(3)
	got := rowstest.Spell(schema.Field{Type: schema.Bool}, v.Take(5, nil).Values)
	if got != `[true,false,false,true,false]` {
		t.Errorf("got %s", got)
	}
}

func TestOlderShapesOfList(t *testing.T) {
	part := func(name string, repetition format.FieldRepetitionType, children ...*element) *element {
		e := &element{&format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition)}, children}
		if e.Type = thrift.New(format.Int32); children != nil {
			e.Type.Reset()
		}
		return e
	}
	as := func(converted deprecated.ConvertedType, e *element) *element {
		e.ConvertedType.Set(converted)
		return e
	}
	list := func(inner *element) *element { return as(deprecated.List, part("a", format.Optional, inner)) }
	x, y := part("x", format.Required), part("y", format.Optional)
	for _, c := range []struct {
		column *element
		want   string
	}{
		{part("a", format.Repeated), "ARRAY<INT64>"},
		{part("a", format.Repeated, x), "ARRAY<STRUCT<x INT64>>"},
		{list(part("element", format.Repeated)), "ARRAY<INT64>"},
		{list(part("bag", format.Repeated, y)), "ARRAY<INT64>"},
		{list(part("element", format.Repeated, x, y)), "ARRAY<STRUCT<x INT64, y INT64>>"},
		{list(part("array", format.Repeated, x)), "ARRAY<STRUCT<x INT64>>"},
		{list(part("a_tuple", format.Repeated, x)), "ARRAY<STRUCT<x INT64>>"},
		{as(deprecated.MapKeyValue, part("a", format.Optional, part("map", format.Repeated, x, y))),
			"ARRAY<STRUCT<key INT64, value INT64>>"},
		{as(deprecated.Map, part("a", format.Optional, part("key_value", format.Repeated, x))), "ARRAY<INT64>"},
	} {
		if got := new(tree).field(c.column, levels{}).shape.Decoded().TypeName(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAFooterWithUnknownOrMissingPartsIsRead(t *testing.T) {
	type newType struct {
		Future struct {
			Detail string `thrift:"1,required"`
		} `thrift:"99,required"`
	}
	type newElement struct {
		Type        thrift.Null[format.Type] `thrift:"1,optional"`
		Name        string                   `thrift:"4,required"`
		NumChildren int32                    `thrift:"5,optional"`
		Logical     *newType                 `thrift:"10,optional"`
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), struct {
		Schema    []newElement  `thrift:"2,required"`
		NumRows   int64         `thrift:"3,required"`
		RowGroups []rowGroup    `thrift:"4,required"`
		Entries   []footerEntry `thrift:"5,optional"`
	}{
		Schema:  []newElement{{NumChildren: 1}, {Name: "a", Type: thrift.New(format.ByteArray), Logical: &newType{}}},
		Entries: []footerEntry{{Key: "no value"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	data := append(binary.LittleEndian.AppendUint32(append([]byte(magic), footer...), uint32(len(footer))), magic...)
	if got := typedtest.MustRead(t, Format(), data).Types(); got != "STRUCT<a BYTES>" {
		t.Errorf("got %s", got)
	}
}

func TestObsoleteBitPackedLevels(t *testing.T) {
	var levels runs
	levels.start(fromBitPacked([]byte{0b00000101, 0b00111001, 0b01110111}, 8, 3), 3)
	got := make([]int32, 8)
	if levels.read(got); !slices.Equal(got, []int32{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestLargePagesAreReadInPiecesWhenMemoryIsShort(t *testing.T) {
	columns := foreignColumns()
	record := rowstest.Record(rand.New(rand.NewPCG(1, 0)), columns, 60_000)
	want := rowstest.Lines(columns, record)
	codecs := compress.Codecs
	for _, compression := range []compress.Compression{codecs.Uncompressed, codecs.Snappy, codecs.Gzip} {
		file := typedtest.File(foreign(t, record,
			other.WithDictionaryDefault(false), other.WithDataPageSize(400<<10), other.WithCompression(compression)))
		file.Held = input.LeastAllowance / 2
		got, err := typedtest.Read(Format(), file, 0, infer.Target{})
		if err != nil {
			t.Fatal(compression, err)
		}
		rowstest.Same(t, got.Lines, want)
	}
}
