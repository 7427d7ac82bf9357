package lines

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

func csvOf(t *testing.T, columns schema.Schema, options output.Options, objects string) []byte {
	open := func(out io.Writer) (*Writer, error) { return NewCSV(out, columns, options) }
	return rowstest.Write(t, open, rowstest.Table(t, columns, objects))
}

func TestCSVDialects(t *testing.T) {
	columns := schema.Schema{{Name: "a", Type: schema.Numeric}, {Name: "b c", Type: schema.String}}
	for name, c := range map[string]struct {
		options    output.Options
		rows, want string
	}{
		"no rows":        {output.Options{}, `[]`, "a,b c\n"},
		"NULL and empty": {output.Options{}, `[{"b c":""},{"a":"1"},{"b c":" "}]`, "a,b c\n,\"\"\n1,\n,\" \"\n"},
		"quotes": {output.Options{NoHeader: true}, `[{"b c":"5\" x"},{"b c":"a\rb"},{"b c":"a;b"}]`,
			",\"5\"\" x\"\n,\"a\rb\"\n,a;b\n"},
		"a partner's": {output.Options{Delimiter: ";", Quote: "'", LineEnd: "CRLF"}, `[{"a":"1.5","b c":"it's;\""}]`,
			"a;b c\r\n1.5;'it''s;\"'\r\n"},
		"odd delimiter": {output.Options{Delimiter: ". "}, `[{"a":"1.5","b c":"x"}]`, "a. b c\n\"1.5\". x\n"},
		"spaces":        {output.Options{Delimiter: " "}, `[]`, "a \"b c\"\n"},
		"Windows":       {output.Options{Encoding: "windows-1252", NoHeader: true}, `[{"b c":"é€"}]`, ",\xe9\x80\n"},
		"UTF-16": {output.Options{Encoding: "utf-16", NoHeader: true}, `[{"b c":"é"}]`,
			"\xff\xfe,\x00\xe9\x00\n\x00"},
		"a BOM": {output.Options{Encoding: "utf-8-sig"}, `[{}]`, "\ufeffa,b c\n,\n"},
	} {
		if got := string(csvOf(t, columns, c.options, c.rows)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALoneColumnQuotesWhateverCouldPassForADelimiter(t *testing.T) {
	got := csvOf(
		t,
		schema.Schema{{Name: "a", Type: schema.String}},
		output.Options{},
		`[{},{"a":"x;y"},{"a":"x|y"},{"a":"x y"}]`,
	)
	if want := "a\n\n\"x;y\"\n\"x|y\"\nx y\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, options := range []output.Options{{Delimiter: `"`}, {Delimiter: "\n"}, {LineEnd: "x"}, {Encoding: "klingon"},
		{Compression: "snappy"}} {
		if _, err := NewCSV(io.Discard, nil, options); err == nil {
			t.Errorf("%+v was taken", options)
		}
	}
}

func TestACharacterOutsideTheEncodingIsNotReplaced(t *testing.T) {
	columns := schema.Schema{{Name: "a", Type: schema.String}}
	w, _ := NewCSV(io.Discard, columns, output.Options{Encoding: "latin1"})
	err := w.Write(rowstest.Table(t, columns, `[{"a":"fine"},{"a":"Łódź"}]`))
	if _, ok := errors.AsType[*rows.Unreadable](err); !ok || !strings.Contains(err.Error(), "Łódź") {
		t.Errorf("got %v", err)
	}
}

func TestCompression(t *testing.T) {
	columns := schema.Schema{{Name: "a", Type: schema.Int64}}
	gzipped, _ := gzip.NewReader(bytes.NewReader(csvOf(t, columns, output.Options{Compression: "gzip"}, `[{"a":1}]`)))
	zstandard, _ := zstd.NewReader(bytes.NewReader(csvOf(t, columns, output.Options{Compression: "zstd"}, `[{"a":1}]`)))
	defer zstandard.Close()
	for _, stream := range []io.Reader{gzipped, zstandard} {
		if got, err := io.ReadAll(stream); err != nil || string(got) != "a\n1\n" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestRandomTablesParseWithTheStandardLibrary(t *testing.T) {
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := rowstest.Schema(r, 2)
		record := rowstest.Record(r, columns, 700)
		text := rowstest.Write(
			t,
			func(out io.Writer) (*Writer, error) { return NewJSON(out, columns, output.Options{}) },
			record,
		)
		rowstest.Same(t, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), rowstest.Lines(columns, record))

		text = rowstest.Write(
			t,
			func(out io.Writer) (*Writer, error) { return NewCSV(out, columns, output.Options{NoHeader: true}) },
			record,
		)
		parsed, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		if err != nil || len(parsed) != 700 {
			t.Fatalf("got %d rows, %v", len(parsed), err)
		}
		for row, fields := range parsed {
			for i, got := range fields {
				if want := strings.ReplaceAll(
					render.Text(columns[i], record.Column(i), row),
					"\r\n",
					"\n",
				); got != want {
					t.Fatalf("seed %d: got %q, want %q", seed, got, want)
				}
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, open := range map[string]func(io.Writer, schema.Schema, output.Options) (*Writer, error){"csv": NewCSV,
		"jsonl": NewJSON} {
		b.Run(name, func(b *testing.B) {
			rowstest.BenchmarkWriter(b, func(out io.Writer, columns schema.Schema) (rows.Writer, error) {
				return open(out, columns, output.Options{})
			})
		})
	}
}
