package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/format/typed/typedtest"
)

// write makes pages and row groups small, so that few rows cross many of them.
func write(t testing.TB, columns schema.Schema, options output.Options, records ...arrow.RecordBatch) []byte {
	return rowstest.Write(t, func(out io.Writer) (*Writer, error) {
		w, err := NewWriter(out, columns, options)
		if err == nil {
			w.groupSize, w.pages.pageSize, w.pages.limits = 100<<10, 2<<10, limitsFor(4800, 1)
		}
		return w, err
	}, records...)
}

// readByAnother reads a file with a library that shares no code with the writer.
func readByAnother(t *testing.T, data []byte) (arrow.Table, error) {
	file := bytes.NewReader(data)
	return pqarrow.ReadTable(t.Context(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
}

func TestRandomTablesReadBackUnchanged(t *testing.T) {
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := rowstest.Schema(r, 3)
		records, want := rowstest.Batches(r, columns, int(seed%8))
		data := write(
			t,
			columns,
			output.Options{Compression: []string{"", "gzip", "", "zstd", "none"}[seed%5]},
			records...)
		got, err := typedtest.Read(Format(), typedtest.File(data), 1, infer.Target{})
		if types := (typedtest.Table{Columns: columns}).Types(); err != nil || got.Types() != types {
			t.Fatalf("seed %d: got %s, %v; want %s", seed, got.Types(), err, types)
		}
		rowstest.Same(t, got.Lines, want)
	}
}

func TestAnotherLibraryReadsWhatIsWritten(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := rowstest.Schema(r, 3)
		records, want := rowstest.Batches(r, columns, 5)
		// At the engine's own scale, the other library's arrays can be rendered as they are.
		data := write(t, withoutWithin(columns), output.Options{Staging: true}, records...)
		table, err := readByAnother(t, data)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for batches := array.NewTableReader(table, 0); batches.Next(); {
			got = append(got, rowstest.Lines(columns, batches.RecordBatch())...)
		}
		rowstest.Same(t, got, want)
	}
}

func withoutWithin(columns schema.Schema) (plain schema.Schema) {
	for _, field := range columns {
		field.Within, field.Fields = schema.Digits{}, withoutWithin(field.Fields)
		plain = append(plain, field)
	}
	return plain
}

func TestStagedJSONAndGeographyAreStrings(t *testing.T) {
	data := write(
		t,
		schema.Schema{{Name: "j", Type: schema.JSON}, {Name: "g", Type: schema.Geography}},
		output.Options{Staging: true},
	)
	if got := typedtest.MustRead(t, Format(), data).Types(); got != "STRUCT<j STRING, g STRING>" {
		t.Errorf("got %s", got)
	}
}

func TestValuesThatTheFileCannotHoldFailTheWrite(t *testing.T) {
	cents := schema.Field{Name: "a", Type: schema.Numeric, Within: schema.Digits{Precision: 4, Scale: 2}}
	for value, field := range map[string]schema.Field{
		`"0.001"`: cents, `"-100"`: cents, `"18446744073709551616"`: cents,
		`[1,null]`: {Name: "a", Type: schema.Int64, Repeated: true},
	} {
		w, _ := NewWriter(io.Discard, schema.Schema{field}, output.Options{})
		if w.Write(rowstest.Table(t, schema.Schema{field}, `[{"a":`+value+`}]`)) == nil {
			t.Errorf("%s was written", value)
		}
	}
}

// writeIntegers gives the file of one column at the writer's own sizes, having checked that it reads back.
func writeIntegers(t *testing.T, values []int64, valid []byte) (data []byte, column arrow.Array) {
	t.Helper()
	columns, column := schema.Schema{
		{Name: "a", Type: schema.Int64},
	}, rows.NewFixed(
		arrow.PrimitiveTypes.Int64,
		values,
		valid,
	)
	record := array.NewRecordBatch(columns.Arrow(), []arrow.Array{column}, int64(len(values)))
	data = rowstest.Write(
		t,
		func(out io.Writer) (*Writer, error) { return NewWriter(out, columns, output.Options{}) },
		record,
	)
	rowstest.Same(t, typedtest.MustRead(t, Format(), data).Lines, rowstest.Lines(columns, record))
	return data, column
}

func TestEachKindOfColumnIsStoredCompactly(t *testing.T) {
	const count = 200_000
	r := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		value func(row int) int64
		bits  int
	}{
		"constant":        {func(int) int64 { return 1 << 50 }, 1},
		"a small range":   {func(int) int64 { return 1000 + r.Int64N(200) }, 9},
		"few, far apart":  {func(int) int64 { return r.Int64N(4) << 40 }, 3},
		"a late outlier":  {func(row int) int64 { return r.Int64N(4) - int64(row/100_000)<<40 }, 4},
		"many, far apart": {func(int) int64 { return r.Int64N(20_000) << 30 }, 22},
		"counting":        {func(row int) int64 { return int64(row) }, 33},
		"noise":           {func(int) int64 { return r.Int64() }, 65},
	} {
		values := make([]int64, count)
		for row := range values {
			values[row] = c.value(row)
		}
		data, _ := writeIntegers(t, values, nil)
		if 8*len(data) > c.bits*count {
			t.Errorf("%s: %d bytes, which is over %d bits a value", name, len(data), c.bits)
		}
	}
}

func TestNullsTakeLittleRoomAndKeepTheirPlaces(t *testing.T) {
	const count = 200_003
	r := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		present func(row int) bool
		bytes   int
	}{
		"none":          {func(int) bool { return false }, 300},
		"the last":      {func(row int) bool { return row == count-1 }, 400},
		"one in 1,000":  {func(int) bool { return r.IntN(1000) == 0 }, 2000},
		"all but a few": {func(int) bool { return r.IntN(1000) > 0 }, 3000},
		"stretches":     {func(row int) bool { return row/999%2 == 0 }, 3000},
		"every other":   {func(int) bool { return r.IntN(2) == 0 }, count / 7},
	} {
		var valid rows.Bits
		for row := range count {
			valid.Add(c.present(row))
		}
		data, column := writeIntegers(t, make([]int64, count), valid.Bytes)
		if len(data) > c.bytes {
			t.Errorf("%s: %d bytes, which is over %d", name, len(data), c.bytes)
		}
		table, err := readByAnother(t, data)
		if err != nil || !array.Equal(table.Column(0).Data().Chunk(0), column) {
			t.Errorf("%s: another library reads other rows, or fails: %v", name, err)
		}
	}
}

func TestAsManyColumnsAsBigQueryTakes(t *testing.T) {
	columns := make(schema.Schema, schema.MaxColumns)
	for i := range columns {
		columns[i] = schema.Field{Name: fmt.Sprint("c", i), Type: schema.Int64}
	}
	record := rowstest.Record(rand.New(rand.NewPCG(1, 0)), columns, 3)
	rowstest.Same(
		t,
		typedtest.MustRead(t, Format(), write(t, columns, output.Options{}, record)).Lines,
		rowstest.Lines(columns, record),
	)
}

func TestRowGroupsShareARequestAndAFailedOneMayBeTriedAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	columns := rowstest.Schema(r, 0)
	records, _ := rowstest.Batches(r, columns, 60)
	file := typedtest.File(write(t, columns, output.Options{}, records...))
	serve, requests, failure := file.Range, 0, error(nil)
	file.Range = func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		if requests++; offset < 100 && failure != nil {
			return nil, failure
		}
		return serve(ctx, offset, length)
	}
	if _, err := typedtest.Read(Format(), file, 0, infer.Target{}); err != nil || requests != 3 || file.Size < 500<<10 {
		t.Errorf("%d requests for %d bytes, want the footer twice and the rows once: %v", requests, file.Size, err)
	}
	failure = errors.New("503")
	if _, err := typedtest.Read(Format(), file, 0, infer.Target{}); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func sample(t testing.TB, compression string, count int) []byte {
	r := rand.New(rand.NewPCG(2, 0))
	columns := rowstest.Schema(r, 2)
	open := func(out io.Writer) (*Writer, error) {
		return NewWriter(out, columns, output.Options{Compression: compression})
	}
	return rowstest.Write(t, open, rowstest.Record(r, columns, count))
}

func TestDamagedFiles(t *testing.T) { typedtest.Damage(t, Format(), sample(t, "none", 20)) }

func FuzzRead(f *testing.F) {
	f.Add(sample(f, "none", 9))
	f.Add(sample(f, "snappy", 9))
	for _, properties := range foreignProperties() {
		f.Add(
			foreign(
				f,
				rowstest.Table(f, foreignColumns(), `[{"i":1,"s":"ab","l":[2.5],"b":true},{"s":"abc"}]`),
				properties...),
		)
	}
	f.Fuzz(func(t *testing.T, data []byte) { typedtest.Bear(t, Format(), data) })
}

func BenchmarkRead(b *testing.B) { typedtest.Benchmark(b, Format(), sample(b, "snappy", 50_000)) }

func BenchmarkWrite(b *testing.B) {
	rowstest.BenchmarkWriter(b, func(out io.Writer, columns schema.Schema) (rows.Writer, error) {
		return NewWriter(out, columns, output.Options{})
	})
}

func TestAWriterThatFailedLeavesNothingToTheNext(t *testing.T) {
	columns := schema.Schema{{Name: "id", Type: schema.Int64}, {Name: "list", Type: schema.Int64, Repeated: true}}
	good := rowstest.Table(t, columns, `[{"id": 1, "list": [2]}]`)
	want := write(t, columns, output.Options{}, good)
	for range 20 { // A pool may drop what it is given.
		failed, err := NewWriter(io.Discard, columns, output.Options{})
		if err != nil || failed.Write(rowstest.Table(t, columns, `[{"id": 7, "list": [null]}]`)) == nil {
			t.Fatalf("the first writer did not fail in its write: %v", err)
		}
		_ = failed.Close() // Its file is not used.
		if !bytes.Equal(write(t, columns, output.Options{}, good), want) {
			t.Fatal("the file differs after a writer that failed")
		}
	}
}
