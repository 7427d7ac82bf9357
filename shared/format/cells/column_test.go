package cells

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/scan"
)

func digits(r *rand.Rand, most int) string {
	return fmt.Sprintf("%019d", r.Int64N(1e18)*int64(1+r.IntN(9)))[19-1-r.IntN(most):]
}

// spelling gives a text that is mostly of a type, or nearly so.
func spelling(r *rand.Rand, kind schema.Type, mark string, noise int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	when := time.Unix(r.Int64N(315537897600)-62135596800, 0).UTC()
	text := pick("", "-") + strings.TrimLeft(digits(r, 1+noise%19), "0")
	switch {
	case r.IntN(10) == 0:
		return ""
	case kind == schema.Bool:
		text = pick("true", "FALSE", "false")
	case kind == schema.Date:
		text = when.Format(time.DateOnly)
	case kind == schema.Time:
		text = when.Format(time.TimeOnly) + pick("", "", "."+digits(r, 11), " PM", "Z")
	case kind.IsInstant():
		text = when.Format(pick(time.DateTime, "2006-01-02T15:04:05", "2006-01-02T00:00:00")) +
			pick("", "."+digits(r, 11)) + pick("", "Z", "+00", "-05:30", " UTC", "+14:00")
	case kind == schema.Float64 && r.IntN(2) == 0:
		text = strings.Replace(strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(16)-4), 'f', -1, 64), ".", mark, 1)
	case kind == schema.Float64 && r.IntN(2) == 0:
		text = strings.Replace(strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(50)-30), 'e', r.IntN(20)-1, 64),
			".", mark, 1)
		text = strings.NewReplacer("e-0", pick("e-0", "E-", "e-00"), "e+0",
			pick("e+0", "E", "e-10")).Replace(pick(text, text, "0e+00", "9"+mark+"9999999999999999e+02"))
	case kind == schema.String && noise%2 == 0:
		for range 3 + r.IntN(30) {
			text += pick("a", "words ", `""`, `\"`, `\n`, `\\`, pick("é", `\u00e9`, "b", "c", pick(`"`, `\`)))
		}
	case kind != schema.Int64 && r.IntN(5) > 0:
		text = text + pick("1", "0") + mark + digits(r, 1+noise%18)
	default:
		text += "0"
	}
	if at := r.IntN(len(text)); r.IntN(100) < noise%7 {
		text = text[:at] + pick("", "0", "9", ".", ",", "-", " ", ":", "/", "e", "é") + text[at+r.IntN(2):]
	}
	return text
}

// readAll gives the values, the misfits and the evidence of some cells.
func readAll(field schema.Field, syntax Syntax, locale infer.Locale, texts []string, adjust func(*column)) string {
	want := infer.Target{Members: []infer.Target{{Field: field}}}
	header := infer.Named([]string{field.Name})
	reading, _ := infer.Decide(infer.Evidence{Columns: header}, want, locale)
	table, _ := NewTable(&input.Request{Reading: reading, OnBad: rows.Stop})
	var data []byte
	var bounds []uint32
	for _, text := range texts {
		bounds = append(bounds, uint32(len(data)-1), uint32(len(data)+len(text)))
		data = append(append(data, text...), '7') // A loop that reads past a cell's end shows.
	}
	cells := table.Pairs(append(data, make([]byte, scan.Padding)...)[:len(data)], bounds, field.Type != schema.String)
	c, observer := table.newColumn(&syntax, header[0], &reading.Row, 0, ""),
		table.newColumn(&syntax, header[0], nil, infer.Unknown, "")
	adjust(c)
	adjust(observer)
	values := c.Read(cells)
	observer.observe(&cells)
	for _, seen := range []*infer.Column{&c.seen, &observer.seen} {
		seen.Texts[infer.JSONToken].Kinds &^= scalar.SureComma // It counts only in a comma-separated file.
	}
	return fmt.Sprint(
		strings.ReplaceAll(rowstest.Spell(field, values), ",", ",\n"),
		table.misfits,
		"\n",
		c.seen.Texts,
		"\n",
		observer.seen.Texts,
	)
}

var loopSeeds = flag.Int("loops", 2000, "how many random columns to read")

func TestColumn_EveryLoopAgreesWithTheParser(t *testing.T) {
	types := []string{"INT64", "NUMERIC", "NUMERIC(6, 2)", "FLOAT64", "BOOL", "DATE", "TIME", "DATETIME", "TIMESTAMP",
		"STRING(6)", "STRING"}
	for seed := range *loopSeeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		field, _ := schema.ParseType(types[seed%len(types)])
		field.Name = "v"
		locale := infer.Locale{Decimal: []string{".", ","}[r.IntN(2)], Timezone: []string{"", "Asia/Tokyo"}[r.IntN(2)]}
		syntax, quoting, noise := []Syntax{{Quote: '"'}, jsonSyntax()}[r.IntN(2)], r.IntN(3), r.IntN(1000)
		texts := make([]string, r.IntN(100))
		for i := range texts {
			if texts[i] = spelling(r, field.Type, locale.Decimal, noise); r.IntN(2) < quoting {
				texts[i] = `"` + texts[i] + `"`
			}
		}
		want := readAll(field, syntax, locale, texts, func(c *column) { c.slow = true })
		for _, portable := range []bool{true, false} {
			if got := readAll(field, syntax, locale, texts, func(c *column) { c.portable = portable }); got != want {
				t.Errorf("seed %d, %s, portable %v: %q", seed, field.TypeName(), portable, texts)
				rowstest.Same(t, strings.Split(got, "\n"), strings.Split(want, "\n"))
			}
		}
	}
}
