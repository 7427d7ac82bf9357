package fixed

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// randomRecords are mostly of the first characters, and end with any.
func randomRecords(r *rand.Rand, usual, last string, longest int) (text []byte, records []span) {
	for range 50 {
		begin := len(text)
		for n := r.IntN(longest); n > 0; n-- {
			from := usual
			if n == 1 || r.IntN(40) == 0 {
				from = last
			}
			text = append(text, from[r.IntN(len(from))])
		}
		records = append(records, span{begin, len(text)})
	}
	return slices.Grow(text, scan.Padding), records
}

func textsOf(found cells.Cells) (texts []string) {
	for row := range found.Rows {
		texts = append(texts, string(found.At(row)))
	}
	return texts
}

func TestVectorsTrimAndCountAsThePortableCodeDoes(t *testing.T) {
	r, table := rand.New(rand.NewPCG(1, 1)), &cells.Table{}
	for range 2000 {
		text, records := randomRecords(r, "   \x00     a"[:4+r.IntN(7)], " x\n\xe9", 100)
		field := span{begin: r.IntN(30)}
		field.end = field.begin + 1 + r.IntN(70)
		got, want := make([]uint32, 2*len(records)), make([]uint32, 2*len(records))
		trimField(got, text[:len(text)+scan.Padding], records, field)
		trimPortable(want, text[:len(text)+scan.Padding], records, field)
		if !slices.Equal(textsOf(table.Pairs(text, got, true)), textsOf(table.Pairs(text, want, true))) {
			t.Fatalf("field %v of %q: got %v, want %v", field, text, got, want)
		}
		step := field.end + r.IntN(3)
		records = records[:min(len(records), len(text)/step)]
		for row := range records {
			records[row] = span{row * step, row*step + field.end}
		}
		got, want = got[:2*len(records)], want[:2*len(records)]
		trimEven(got, text[:len(text)+scan.Padding], records, step, field)
		trimPortable(want, text[:len(text)+scan.Padding], records, field)
		if !slices.Equal(textsOf(table.Pairs(text, got, true)), textsOf(table.Pairs(text, want, true))) {
			t.Fatalf("field %v of %q, in steps of %d: got %v, want %v", field, text, step, got, want)
		}
		if countOdd(text) != countOddPortable(text) {
			t.Fatalf("%q: counted %d", text, countOdd(text))
		}
	}
}

func TestVectorsScaleAsThePortableCodeDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	table, err := cells.NewTable(&input.Request{Reading: infer.Reading{}})
	if err != nil {
		t.Fatal(err)
	}
	for range 2000 {
		text, records := randomRecords(r, "0000123456789"[:3+r.IntN(11)], "00019{}AIJR-+. :/", 20)
		field := input.Field{From: 1, To: 20, Scale: new(r.IntN(18))}
		scaled := func(nulls ...string) []string {
			bounds := make([]uint32, 2*len(records))
			trimPortable(bounds, text[:len(text)+scan.Padding], records, span{0, 20})
			s := scaler{table: table, nulls: nulls}
			return textsOf(s.scale(table.Pairs(text, bounds, true), field))
		}
		// The vector loop is not used where from.nulls could name a number.
		if got, want := scaled(), scaled("0x"); !slices.Equal(got, want) {
			t.Fatalf("scale %d:\n got %q\nwant %q", *field.Scale, got, want)
		}
	}
}
