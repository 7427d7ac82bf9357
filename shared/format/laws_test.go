package format_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

var lawSeeds = flag.Int("laws", 500, "how many random tables to hold each law to")

// messy is a table as people keep one. Each of its rows has a mark such as r7x.
type messy struct {
	lines        [][]string
	rows, footer int
	// ordinary says that nothing in it is a sign for doubt.
	ordinary bool
}

func randomMessy(r *rand.Rand) messy {
	m := messy{rows: 2 + r.IntN(1<<r.IntN(8)), footer: r.IntN(4) / 3}
	for range r.IntN(4) {
		m.lines = append(m.lines, pick(r, []string{"Price list"}, []string{"# made today"}, nil))
	}
	header, margin := []string{"item"}, r.IntN(3)
	var makers []func() string
	kinds := []func() string{
		func() string { return pick(r, "red", "green", "blue") },
		func() string { return fmt.Sprint(100 + r.IntN(900)) },
		func() string { return fmt.Sprintf("2024-03-%02d", 1+r.IntN(28)) },
	}
	onlyWords := true
	for column := range 2 + r.IntN(4) {
		kind := r.IntN(len(kinds))
		header, makers = append(header, fmt.Sprint("name", column)), append(makers, kinds[kind])
		onlyWords = onlyWords && kind == 0
	}
	// Nothing shows whether a line right above a table of words is its header.
	m.ordinary = !onlyWords || len(m.lines) == 0 || m.lines[len(m.lines)-1] == nil
	m.lines = append(m.lines, append(header, make([]string, margin)...))
	odds := pick(r, 3, 10, 1000)
	for row := range m.rows {
		line := []string{fmt.Sprintf("r%dx", row)}
		for _, cell := range makers {
			line = append(line, cell())
		}
		line = append(line, make([]string, margin)...)
		for column := 1; column < len(line); column++ {
			if r.IntN(odds) == 0 {
				line[column], m.ordinary = pick(r, "", "tbc", "ask Bo", "n/a"), false
			}
		}
		m.lines = append(m.lines, line)
		if r.IntN(odds) == 0 {
			m.lines = append(m.lines, nil)
		}
	}
	for range m.footer {
		m.lines = append(m.lines, []string{"printed today"})
	}
	return m
}

func (m messy) save(r *rand.Rand) string {
	if r.IntN(6) == 0 {
		return workbook(func(book *excelize.File) {
			for i, line := range m.lines {
				for column, cell := range line {
					if cell != "" {
						must(0, book.SetCellStr(firstSheet, must(excelize.CoordinatesToCellName(column+1, i+1)), cell))
					}
				}
			}
		})
	}
	width := len(slices.MaxFunc(m.lines, func(a, b []string) int { return len(a) - len(b) }))
	delimiter, end, padded := pick(r, ",", ";", "\t", "|"), pick(r, "\n", "\r\n"), r.IntN(2) == 0
	var text strings.Builder
	for _, line := range m.lines {
		if padded {
			line = append(slices.Clone(line), make([]string, width-len(line))...)
		}
		text.WriteString(strings.Join(line, delimiter) + end)
	}
	return text.String()
}

func TestLaw_EveryLineIsAccountedFor(t *testing.T) {
	for seed := range *lawSeeds {
		r := rand.New(rand.NewPCG(uint64(seed), 5))
		m := randomMessy(r)
		job := jobOf(m.save(r), input.Options{SkipFooter: m.footer})
		job.Policy = config.PolicyReject
		got, err := job.run(t.Context())
		met := got.text()
		asks := err != nil && strings.Contains(err.Error(), "from.")
		// Every row may be bad, and say what to set.
		asks = asks || slices.ContainsFunc(got.Bad, blamesTitle)
		if asks && !m.ordinary {
			continue
		}
		if err != nil || m.ordinary && got.Rejected > 0 {
			t.Errorf("seed %d: %d rows are bad, %v: %.8q", seed, got.Rejected, err, m.lines)
			continue
		}
		filled := len(slices.DeleteFunc(slices.Clone(m.lines), func(line []string) bool { return line == nil }))
		if counted := 1 + got.Rows + got.Rejected + got.PassedOver; counted != int64(filled) {
			t.Errorf("seed %d: %d of %d lines are counted", seed, counted, filled)
		}
		for row := range m.rows {
			if !strings.Contains(met, fmt.Sprintf("r%dx", row)) {
				t.Errorf("seed %d: row %d is lost, with %q: %.8q", seed, row, got.Notes, m.lines[:min(8, len(m.lines))])
				break
			}
		}
	}
}

func blamesTitle(bad rows.Bad) bool { return strings.Contains(bad.Reason, "starts with a title") }

func randomKeys(r *rand.Rand) []string {
	spellings := strings.Fields("%d %d.5 -%d %d.50 %d.0 0%d +%d %de0 %d.0e0 %d,000 %d000 %d.000")
	spellings = spellings[:1+r.IntN(1<<r.IntN(5))%len(spellings)]
	keys := make([]string, 1+r.IntN(12))
	for i := range keys {
		keys[i] = fmt.Sprintf(pick(r, spellings...), r.IntN(4))
	}
	return keys
}

func TestLaw_DistinctKeysStayDistinct(t *testing.T) {
	for seed := range *lawSeeds {
		r := rand.New(rand.NewPCG(uint64(seed), 6))
		key := infer.Target{Field: schema.Field{Name: "k"}, Key: true}
		spellingOf, delimiter := map[string]string{}, pick(r, ",", ";", "\t")
		for day := range 3 {
			text := "k" + delimiter + "as_typed\n"
			for _, spelled := range randomKeys(r) {
				text += fmt.Sprintf("%q%sk%s\n", spelled, delimiter, strings.ReplaceAll(spelled, ",", "c"))
			}
			job := jobOf(text, input.Options{Locale: infer.Locale{Decimal: pick(r, ".", ",")}})
			job.Want.Members, job.Policy = []infer.Target{key}, config.PolicyDiscard
			result := must(job.run(t.Context()))
			if day == 0 && result.Rejected > 0 {
				t.Errorf("seed %d: a new table refuses a key of %q", seed, text)
			}
			for _, decoded := range readDecoded(t, job) {
				row := decoded.(map[string]any)
				value, spelled := fmt.Sprint(row["k"]), fmt.Sprint(row["as_typed"])
				if other, met := spellingOf[value]; met && other != spelled {
					t.Errorf("seed %d: %s and %s are both %s", seed, other, spelled, value)
				}
				spellingOf[value] = spelled
			}
			key.Field.Type, key.Inferred, key.Exact = result.Schema[0].Type, true, true
		}
	}
}
