package value

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/bqsluice/sluice/shared/data/schema"
)

func TestParseWire(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct {
		kind       schema.Type
		text, want string
	}{
		{schema.Bool, "Y", "true"},
		{schema.Bool, "2", refused},
		{schema.Int64, " 010 ", "10"},
		{schema.Int64, "-0x1F", "-31"},
		{schema.Int64, "1_0", refused},
		{schema.Int64, "9223372036854775808", refused},
		{schema.Float64, "-Infinity", "-Infinity"},
		{schema.Float64, "-0", "-0"},
		{schema.Numeric, "-.0000000005", "-0.000000001"},
		{schema.Numeric, "1.5e3", "1500"},
		{schema.Numeric, "1e29", refused},
		{schema.Numeric, ".", refused},
		{schema.BigNumeric, "5.7e38", "570000000000000000000000000000000000000"},
		{schema.BigNumeric, "5.8e38", refused},
		{schema.Bytes, "AP8=", "AP8="},
		{schema.Bytes, "!", refused},
		{schema.String, "\xff", refused},
		{schema.Date, "2024-2-9", "2024-02-09"},
		{schema.Date, "2023-02-29", refused},
		{schema.Date, "0000-01-01", refused},
		{schema.Time, "1:02", "01:02:00"},
		{schema.Time, "24:00:00", refused},
		{schema.DateTime, "2024-01-02 03:04:05.5", "2024-01-02T03:04:05.500000"},
		{schema.DateTime, "2024-01-02 03:04:05Z", refused},
		{schema.Timestamp, "2024/01/02 03:04 +01:00", "2024-01-02 02:04:00 UTC"},
		{schema.Timestamp, "1.5", "1970-01-01 00:00:01.5 UTC"},
		{schema.Timestamp, "0001-01-01 00:00:00+01", refused},
		{schema.JSON, `{"b":1e2,"a":"\u003c","b":0}`, `{"a":"<","b":100.0}`},
		{schema.JSON, "1 2", refused},
		{schema.JSON, "1e999", refused},
		{schema.Geography, "multipoint ((1 2),(3 4))", "MULTIPOINT(1 2, 3 4)"},
		{schema.Geography, "POINT(1)", refused},
		{schema.Geography, "POINT(0.00001 -0.000025)", "POINT(1e-05 -2.5e-05)"},
		{
			schema.Geography,
			"MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
			"MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
		},
		{
			schema.Geography,
			"GEOMETRYCOLLECTION(POINT(0.00001 2), LINESTRING(1 2, 3 4))",
			"GEOMETRYCOLLECTION(POINT(1e-05 2), LINESTRING(1 2, 3 4))",
		},
		{schema.Geography, "GEOMETRYCOLLECTION(MULTIPOINT(1e-05 2, 3 4), LINESTRING(1 2, 3 4))",
			"GEOMETRYCOLLECTION(MULTIPOINT(1e-05 2, 3 4), LINESTRING(1 2, 3 4))"},
		{
			schema.Geography,
			"POLYGON ( (0 0 , 1 0, 1 1, 0 0) , (0.5 0.1, 0.6 0.1, 0.6 0.2, 0.5 0.1) )",
			"POLYGON((0 0, 1 0, 1 1, 0 0), (0.5 0.1, 0.6 0.1, 0.6 0.2, 0.5 0.1))",
		},
	} {
		got := refused
		if v, err := ParseWire(c.text, c.kind); err == nil {
			got = WireText(v, c.kind)
		}
		if got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.kind, c.text, got, c.want)
		}
	}
}

func TestSortableBytesKeepOrderAndValue(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	draw := func() Decimal {
		digits := make([]byte, 1+random.Uint64()%32)
		_, _ = random.Read(digits)
		return Decimal{FromTwosComplement(digits), schema.BigNumericScale}
	}
	for range 1000 {
		a, b := draw(), draw()
		back, err := Parse(FromSortable(a.Sortable()).String(), schema.BigNumeric)
		if err != nil || Compare(back, a) != 0 || bytes.Compare(a.Sortable(), b.Sortable()) != a.Units.Cmp(b.Units) {
			t.Fatalf("%s (against %s) came back as %v, %v", a, b, back, err)
		}
	}
}

func TestQuotientRounds(t *testing.T) {
	for rounding, want := range map[Rounding][4]int64{
		HalfAway: {-3, -2, 2, 3},
		HalfEven: {-2, -2, 2, 2},
		Down:     {-2, -1, 1, 2},
		Floor:    {-3, -2, 1, 2},
		Ceiling:  {-2, -1, 2, 3},
	} {
		for i, halves := range []int64{-5, -3, 3, 5} {
			if got := Quotient(big.NewInt(halves), big.NewInt(2), rounding).Int64(); got != want[i] {
				t.Errorf("rounding %d of %d/2: got %d, want %d", rounding, halves, got, want[i])
			}
		}
	}
}
