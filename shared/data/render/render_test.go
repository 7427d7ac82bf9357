package render_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func TestSpellings(t *testing.T) {
	pair := schema.Schema{{Name: `k"`, Type: schema.String}, {Name: "v", Type: schema.Int64, Repeated: true}}
	const dates = `["2024-02-29","0001-01-01"]`
	for _, c := range []struct {
		field              schema.Field
		value, json, plain string
	}{
		{schema.Field{Type: schema.Int64}, `null`, `null`, ``},
		{schema.Field{Type: schema.Bool}, `false`, `false`, `false`},
		{schema.Field{Type: schema.Float64}, `"-Inf"`, `"-Infinity"`, `-Infinity`},
		{schema.Field{Type: schema.Float64}, `"NaN"`, `"NaN"`, `NaN`},
		{schema.Field{Type: schema.Float64}, `1e21`, `1e+21`, `1e+21`},
		{schema.Field{Type: schema.Float64}, `-0.25`, `-0.25`, `-0.25`},
		{schema.Field{Type: schema.Numeric}, `"-1.10"`, `"-1.1"`, `-1.1`},
		{schema.Field{Type: schema.BigNumeric}, `"0"`, `"0"`, `0`},
		{schema.Field{Type: schema.String}, `"a\"\\\n\u0001é"`, `"a\"\\\n\u0001é"`, "a\"\\\n\x01é"},
		{schema.Field{Type: schema.Bytes}, `"AP8="`, `"AP8="`, `AP8=`},
		{schema.Field{Type: schema.Time}, `"13:04:05.120"`, `"13:04:05.12"`, `13:04:05.12`},
		{
			field: schema.Field{Type: schema.Timestamp},
			value: `"1969-12-31T23:59:59Z"`,
			json:  `"1969-12-31T23:59:59Z"`,
			plain: `1969-12-31T23:59:59Z`,
		},
		{schema.Field{Type: schema.JSON}, `"{\n \"a\": 1}"`, `{"a":1}`, "{\n \"a\": 1}"},
		{schema.Field{Type: schema.Date, Repeated: true}, dates, dates, dates},
		{
			field: schema.Field{Type: schema.Struct, Fields: pair},
			value: `{"k\"":"x","v":null}`,
			json:  `{"k\"":"x","v":[]}`,
			plain: `{"k\"":"x","v":[]}`,
		},
		{schema.Field{Type: schema.Struct, Fields: pair}, `null`, `null`, ``},
	} {
		values := rowstest.Array(t, c.field, "["+c.value+"]")
		if got := string(render.AppendJSON(nil, c.field, values, 0)); got != c.json {
			t.Errorf("%s as JSON: got %s, want %s", c.value, got, c.json)
		}
		if got := render.Text(c.field, values, 0); got != c.plain {
			t.Errorf("%s as text: got %s, want %s", c.value, got, c.plain)
		}
	}
}

func TestEveryDate(t *testing.T) {
	var days []int32
	for day := int32(-719162); day <= 2932896; day += 13 {
		days = append(days, day)
	}
	values := rows.NewFixed(arrow.FixedWidthTypes.Date32, days, nil)
	cells := render.Plain(schema.Field{Type: schema.Date}).Render(values, 0, len(days))
	for i, day := range days {
		if want := time.Unix(int64(day)*86400, 0).UTC().Format(time.DateOnly); string(cells.At(i)) != want {
			t.Fatalf("got %s, want %s", cells.At(i), want)
		}
	}
}

func TestRandomValuesAgreeWithTheStandardLibrary(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := rowstest.Schema(r, 2)
		record := rowstest.Record(r, columns, 300)
		for _, line := range rowstest.Lines(columns, record) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("not JSON: %s", line)
			}
		}
		for i, field := range columns[:len(rowstest.Scalars())] {
			values := record.Column(i)
			plain := render.Plain(field).Render(values, 3, 300)
			inJSON := render.JSON(field).Render(values, 3, 300)
			for row := 3; row < 300; row++ {
				got, gotJSON := string(plain.At(row-3)), inJSON.At(row-3)
				if values.IsValid(row) && !agrees(field, values, row, got, gotJSON) {
					t.Fatalf("seed %d: %s %s is spelled %s and %s",
						seed, field.Type, values.ValueStr(row), got, gotJSON)
				}
			}
		}
	}
}

// Columns with no NULL have loops of their own, and these have cases for each size of number.
func TestNumbersOfEverySizeAgreeWithTheStandardLibrary(t *testing.T) {
	const count = 100_000
	r := rand.New(rand.NewPCG(1, 1))
	integers := make([]int64, count)
	floats := make([]float64, count)
	numerics := make([]decimal128.Num, count)
	for i := range count {
		integers[i] = int64(r.Uint64()) >> r.IntN(64)
		floats[i], _ = strconv.ParseFloat(fmt.Sprintf("%de%d", integers[i], r.IntN(40)-25+i%2*(r.IntN(540)-270)), 64)
		if i%5 == 0 { // the neighbours of short decimals
			floats[i] = math.Nextafter(floats[i], math.Inf(i%4-2))
		}
		numerics[i] = decimal128.FromI64(integers[i]).IncreaseScaleBy(r.Int32N(10))
	}
	for kind, values := range map[schema.Type]arrow.Array{
		schema.Int64:   rows.NewFixed(arrow.PrimitiveTypes.Int64, integers, nil),
		schema.Float64: rows.NewFixed(arrow.PrimitiveTypes.Float64, floats, nil),
		schema.Numeric: rows.NewFixed(schema.Field{Type: schema.Numeric}.ArrowType(), numerics, nil),
	} {
		field := schema.Field{Type: kind}
		plain := render.Plain(field).Render(values, 0, count)
		inJSON := render.JSON(field).Render(values, 0, count)
		for row := range count {
			if got := string(plain.At(row)); !agrees(field, values, row, got, inJSON.At(row)) {
				t.Fatalf("%s %s is spelled %s", kind, values.ValueStr(row), got)
			}
		}
	}
}

func agrees(field schema.Field, values arrow.Array, row int, got string, inJSON []byte) bool {
	shortest := func(value *big.Int, scale int) string {
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return strings.TrimSuffix(strings.TrimRight(new(big.Rat).SetFrac(value, unit).FloatString(scale), "0"), ".")
	}
	switch typed := values.(type) {
	case *array.Float64:
		value := typed.Value(row)
		if size := math.Abs(value); size >= 1e-6 && size < 1e15 {
			return got == strconv.FormatFloat(value, 'f', -1, 64)
		}
		if value != 0 && !math.IsNaN(value) && !math.IsInf(value, 0) {
			return got == strconv.FormatFloat(value, 'e', -1, 64)
		}
		back, err := strconv.ParseFloat(got, 64)
		return err == nil && (back == value || math.IsNaN(back) && math.IsNaN(value))
	case *array.Decimal128:
		return got == shortest(typed.Value(row).BigInt(), 9)
	case *array.Decimal256:
		return got == shortest(typed.Value(row).BigInt(), 38)
	case *array.Time64:
		return got == time.UnixMicro(int64(typed.Value(row))).UTC().Format("15:04:05.999999")
	case *array.Timestamp:
		want := time.UnixMicro(int64(typed.Value(row))).UTC().Format(time.RFC3339Nano)
		return field.Type == schema.Timestamp && got == want || field.Type == schema.DateTime && got+"Z" == want
	case *array.String:
		var back string
		readsBack := json.Unmarshal(inJSON, &back) == nil && back == got
		return got == typed.Value(row) && (field.Type == schema.JSON || readsBack)
	}
	return got == values.ValueStr(row)
}
