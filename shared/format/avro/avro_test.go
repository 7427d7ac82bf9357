package avro

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/format/typed/typedtest"
)

func opener(columns schema.Schema, compression string) func(io.Writer) (*Writer, error) {
	return func(out io.Writer) (*Writer, error) {
		return NewWriter(out, columns, output.Options{Compression: compression})
	}
}

func TestRandomTablesReadBackUnchangedInAnySlices(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := rowstest.Schema(r, 3)
		records, want := rowstest.Batches(r, columns, int(seed))
		data := rowstest.Write(t, opener(columns, []string{"", "deflate", "zstd", "none"}[seed%4]), records...)
		got, err := typedtest.Read(Format(), typedtest.File(data), 10_000+r.Int64N(200_000), infer.Target{})
		if types := (typedtest.Table{Columns: columns}).Types(); err != nil || got.Types() != types {
			t.Fatalf("seed %d: got %s, %v; want %s", seed, got.Types(), err, types)
		}
		rowstest.Same(t, got.Lines, want)
	}
}

// file has a block for each value, which is given encoded.
func file(spelled string, values ...string) []byte {
	const sync = "0123456789abcdef"
	data := append(
		appendSized(appendSized([]byte(magic+"\x02"), []byte("avro.schema")), []byte(spelled)),
		"\x00"+sync...,
	)
	for _, value := range values {
		data = append(appendSized(append(data, 2), []byte(value)), sync...)
	}
	return data
}

func TestSlicesThatEndAtEveryByte(t *testing.T) {
	data := file(`"long"`, "\x02", "\x04", "\x06")
	for size := range int64(60) {
		got, err := typedtest.Read(Format(), typedtest.File(data), size, infer.Target{})
		if err != nil || got.Values() != "1 2 3" {
			t.Errorf("slices of %d bytes: got %s, %v", size, got.Values(), err)
		}
	}
}

func TestAnotherLibraryReadsWhatIsWritten(t *testing.T) {
	columns := schema.Schema{
		{Name: "Größe", Type: schema.Timestamp, Repeated: true},
		{Name: "Gr__e", Type: schema.String},
	}
	record := rowstest.Table(t, columns, `[{"Größe":["2024-01-31T10:00:00.000001Z"],"Gr__e":"x"}]`)
	for _, compression := range []string{"snappy", "deflate", "zstd", "none"} {
		data := rowstest.Write(t, opener(columns, compression), record)
		decoder, err := ocf.NewDecoder(bytes.NewReader(data))
		var got map[string]any
		if err != nil || !decoder.HasNext() || decoder.Decode(&got) != nil {
			t.Fatalf("%s: %v", compression, err)
		}
		want := (map[string]any{"Gr__e_": []any{time.Date(2024, 1, 31, 10, 0, 0, 1000, time.UTC)}, "Gr__e": "x"})
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", compression, got)
		}
		rowstest.Same(t, typedtest.MustRead(t, Format(), data).Lines, rowstest.Lines(columns, record))
	}
}

const chain = `{"type":"record","name":"Link","namespace":"n",` +
	`"fields":[{"name":"v","type":"int"},{"name":"next","type":["null","n.Link"]}]}`

func TestTypes(t *testing.T) {
	long := func(value int64) string { return string(binary.AppendVarint(nil, value)) }
	for _, c := range []struct{ spelled, stored, name, want, bad string }{
		{`"float"`, "\x00\x00\xc0\x3f", "FLOAT64", `1.5`, ""},
		{`["string","null"]`, "\x02", "STRING", `null`, ""},
		{`"string"`, "\x02\xff", "STRING", ``, "not UTF-8"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "\x02", "STRING", `"B"`, ""},
		{
			`{"type":"map","values":"int"}`,
			"\x01\x06\x02k\x02\x02\x02l\x04\x00",
			"ARRAY<STRUCT<key STRING, value INT64>>",
			`[{"key":"k","value":1},{"key":"l","value":2}]`,
			"",
		},
		{
			`["null","int",{"type":"fixed","name":"x.F","size":1}]`,
			"\x04a",
			"STRUCT<int_value INT64, F_value BYTES>",
			`{"int_value":null,"F_value":"YQ=="}`,
			"",
		},
		{`{"type":"array","items":["null","int"]}`, "\x04\x00\x02\x02\x00", "JSON", `[null,1]`, ""},
		{
			chain,
			"\x02\x02\x04\x02\x06\x00",
			"STRUCT<v INT64, next JSON>",
			`{"v":1,"next":{"v":2,"next":{"v":3,"next":null}}}`,
			"",
		},
		{`{"type":"int","logicalType":"time-millis"}`, long(1500), "TIME", `"00:00:01.5"`, ""},
		{`{"type":"long","logicalType":"timestamp-millis"}`, long(1 << 62), "TIMESTAMP", ``, "outside the years"},
		{
			`{"type":"long","logicalType":"local-timestamp-nanos"}`,
			long(1999),
			"DATETIME",
			`"1970-01-01T00:00:00.000001"`,
			"",
		},
		{`{"type":"long","logicalType":"something-else"}`, long(7), "INT64", `7`, ""},
		{
			`{"type":"string","logicalType":"datetime"}`,
			"\x262024-01-31T10:00:00",
			"DATETIME",
			`"2024-01-31T10:00:00"`,
			"",
		},
		{
			`{"type":"fixed","name":"D","size":2,"logicalType":"decimal","precision":4,"scale":2}`,
			"\xff\x85",
			"NUMERIC",
			`"-1.23"`,
			"",
		},
		{`{"type":"bytes","logicalType":"decimal","precision":2}`, "\x02\x7f", "NUMERIC", ``, "127 does not fit"},
		{`{"type":"bytes","logicalType":"big-decimal"}`, "\x06\x02\x7b\x06", "BIGNUMERIC", `"0.123"`, ""},
		{
			`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`,
			strings.Repeat("\xab", 16),
			"STRING",
			`"abababab-abab-abab-abab-abababababab"`,
			"",
		},
		{
			`{"type":"fixed","name":"P","size":12,"logicalType":"duration"}`,
			"\x01\x00\x00\x00\x02\x00\x00\x00\xbc\x0b\x00\x00",
			"STRING",
			`"P1M2DT3.004S"`,
			"",
		},
	} {
		got := typedtest.MustRead(
			t,
			Format(),
			file(`{"type":"record","name":"R","fields":[{"name":"a","type":`+c.spelled+`}]}`, c.stored),
		)
		if got.Columns[0].TypeName() != c.name || got.Values() != c.want || !got.Rejected(c.bad) {
			t.Errorf("%s: got %s %s, and bad rows %+v", c.spelled, got.Columns[0].TypeName(), got.Values(), got.Bad)
		}
	}
}

func TestFewBytesCannotClaimAllMemory(t *testing.T) {
	for _, data := range [][]byte{
		file(`{"type":"array","items":"null"}`, "\xfe\xff\xff\xff\xff\x7f\x00"),
		file(`"bytes"`, "\xfe\xff\xff\xff\xff\x7f"),
		file(`{"type":"record","name":"R","fields":[{"name":"a","type":"R"}]}`, ""),
	} {
		if !typedtest.Bear(t, Format(), data) {
			t.Errorf("%q was read", data)
		}
	}
}

func sample(t testing.TB, compression string, count int) []byte {
	r := rand.New(rand.NewPCG(2, 0))
	columns := rowstest.Schema(r, 2)
	return rowstest.Write(t, opener(columns, compression), rowstest.Record(r, columns, count))
}

func TestDamagedFiles(t *testing.T) { typedtest.Damage(t, Format(), sample(t, "none", 20)) }

func FuzzRead(f *testing.F) {
	f.Add(sample(f, "none", 3))
	f.Add(file(chain, "\x02\x02\x04\x00"))
	f.Add(file(
		`{"type":"map","values":["null","int",{"type":"bytes","logicalType":"big-decimal"}]}`,
		"\x02\x02k\x04\x06\x02\x7b\x06\x00",
	))
	f.Fuzz(func(t *testing.T, data []byte) { typedtest.Bear(t, Format(), data) })
}
