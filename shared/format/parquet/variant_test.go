package parquet

import (
	"encoding/base64"
	"fmt"
	"testing"

	library "github.com/parquet-go/parquet-go/variant"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/typed"
)

func TestVariantsAreJSON(t *testing.T) {
	const metadata = "\x01\x02\x00\x01\x02ab"
	stored, err := schema.ParseType(
		"STRUCT<metadata BYTES, value BYTES, typed_value STRUCT<a STRUCT<value BYTES, " +
			"typed_value ARRAY<STRUCT<value BYTES, typed_value NUMERIC>>>>>",
	)
	if err != nil {
		t.Fatal(err)
	}
	spell := func(encoded string) string { return `"` + base64.StdEncoding.EncodeToString([]byte(encoded)) + `"` }
	for _, c := range []struct{ value, shredded, want string }{
		{spell("\x10\xfe\xff"), `null`, `-2`},
		{spell("\x20\x02\x85\xff\xff\xff"), `null`, `-1.23`},
		{spell("\x2c\x01\x00\x00\x00"), `null`, `"1970-01-02"`},
		{spell("\x03\x02\x00\x01\x04\x04\x09hi"), `null`, `[true,"hi"]`},
		{spell("\x02\x02\x00\x01\x01\x00\x02\x00\x08"), `null`, `{"a":false,"b":null}`},
		{`null`, `{"a":{}}`, `{}`},
		{spell("\x02\x01\x01\x00\x01\x04"), `{"a":{"typed_value":[{"typed_value":"1.5"},{"value":` + spell("\x05x") +
			`},{}]}}`, `{"a":[1.5,"x",null],"b":true}`},
	} {
		v := variant{leaf: typed.Plain(schema.JSON), stored: stored}
		group := rowstest.Array(
			t,
			stored,
			fmt.Sprintf(`[null,{"metadata":%s,"value":%s,"typed_value":%s}]`, spell(metadata), c.value, c.shredded),
		)
		got := v.toJSON(rows.Checked{Values: group})
		if spelled := rowstest.Spell(schema.Field{Type: schema.JSON}, got.Values); spelled != "[null,"+c.want+"]" ||
			got.Misfits != nil {
			t.Errorf("got %s, %v; want %s", spelled, got.Misfits, c.want)
		}
	}
}

// The format wants an object's keys in order, but DuckDB writes them as they came. arrow-go refuses such a value.
func TestAVariantsKeysMayComeInAnyOrder(t *testing.T) {
	var d variantDecoder
	d.start([]byte("\x01\x02\x00\x01\x02ba"), nil)
	d.value([]byte("\x02\x02\x00\x01\x00\x01\x02\x04\x08"), 0)
	if want := `{"b":true,"a":false}`; string(d.json) != want {
		t.Errorf("got %s, want %s", d.json, want)
	}
}

// BenchmarkVariant times this decoder up to the JSON, and the library only up to its tree of values.
func BenchmarkVariant(b *testing.B) {
	metadata, encoded, err := library.Marshal(map[string]any{
		"id": 81734, "kind": "click", "paid": true, "tags": []any{"new", "mobile", "returning"},
		"account": map[string]any{"id": 7, "plan": "team", "city": "Oslo", "closed": nil},
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Run("sluice", func(b *testing.B) {
		var d variantDecoder
		for b.Loop() {
			d.start(metadata, d.json[:0])
			d.value(encoded, 0)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			typed.Must(library.Decode(typed.Must(library.DecodeMetadata(metadata)), encoded))
		}
	})
}
