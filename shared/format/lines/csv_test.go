package lines

import (
	"errors"
	"io"
	"testing"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

var amountAndNote = schema.Schema{{Name: "a", Type: schema.Numeric}, {Name: "b", Type: schema.String}}

func TestAPartnersDialect(t *testing.T) {
	for name, c := range map[string]struct {
		options    output.Options
		rows, want string
	}{
		"no quotes": {
			output.Options{NoQuote: true, Delimiter: "|"},
			`[{"b":"5\" a,b "},{"b":""}]`, "a|b\n|5\" a,b \n|\n",
		},
		"a trailer": {
			output.Options{Trailer: "T,{rows}", LineEnd: "crlf"},
			`[{"b":"x\ny"},{}]`, "a,b\r\n,\"x\ny\"\r\n,\r\nT,2\r\n",
		},
		"a trailer alone": {output.Options{Trailer: "é{rows}", NoHeader: true, Encoding: "latin1"}, `[]`, "\xe90\n"},
		"formulas": {
			output.Options{GuardFormulas: true},
			`[{"a":"-1","b":"=1,2"},{"b":" @x"},{"b":"a=b"},{"b":""},{}]`, "a,b\n-1,\"'=1,2\"\n,' @x\n,a=b\n,\"\"\n,\n",
		},
	} {
		if got := string(csvOf(t, amountAndNote, c.options, c.rows)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWithNoQuotesAValueThatNeedsThemIsAnError(t *testing.T) {
	for objects, delimiter := range map[string]string{
		`[{"b":"x"},{"b":"a,b"}]`: ",",
		`[{"b":"a\rb"}]`:          ",",
		`[{"b":"a|"}]`:            "||",
		`[{"a":"1.5"}]`:           ".",
	} {
		w, _ := NewCSV(io.Discard, amountAndNote, output.Options{NoQuote: true, Delimiter: delimiter})
		err := w.Write(rowstest.Table(t, amountAndNote, objects))
		if fault, ok := errors.AsType[*rows.Unreadable](err); !ok || fault.Column == "" {
			t.Errorf("%s: got %v", objects, err)
		}
	}
}
