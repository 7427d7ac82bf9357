package lines

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// formulaGuard puts an apostrophe before each text that a spreadsheet would run.
type formulaGuard struct{ cells render.Cells }

func (g *formulaGuard) apply(source render.Cells) render.Cells {
	g.cells.Reset()
	for i := range source.Len() {
		text := source.At(i)
		if startsFormula(text) {
			g.cells.Data = append(g.cells.Data, '\'')
		}
		g.cells.Add(text)
	}
	return g.cells
}

// startsFormula looks past spaces, which some importers trim. Spreadsheets in Japanese take the wide signs too.
func startsFormula(text []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeft(text, " "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}

// unquoted finds the values of a column that cannot be written without quotes.
type unquoted struct {
	column, delimiter string
	suspects          *scan.Set
}

func newUnquoted(column, delimiter string) *unquoted {
	return &unquoted{column: column, delimiter: delimiter, suspects: scan.NewSet("\r\n" + delimiter[:1])}
}

func (u *unquoted) check(cells render.Cells) error {
	all := cells.Data[:cells.Offsets[cells.Len()]]
	if u.suspects.Next(all, int(cells.Offsets[0])) == len(all) {
		return nil
	}
	for i := range cells.Len() {
		text := string(cells.At(i))
		// With the delimiter ||, a text that ends in | would also be cut in the wrong place.
		if strings.ContainsAny(text, "\r\n") || strings.Index(text+u.delimiter, u.delimiter) < len(text) {
			reason := scalar.Quote(text) + ` holds the delimiter or a line end, and to.quote is ""; ` +
				"choose another to.delimiter, give a quote, or replace the character in the query"
			return &rows.Unreadable{Column: u.column, Reason: reason}
		}
	}
	return nil
}
