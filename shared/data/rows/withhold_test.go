package rows

import (
	"fmt"
	"testing"
)

func TestWithholdLeavesTheCauseAndNoValue(t *testing.T) {
	for reason, want := range map[string]string{
		`"a \"b\" c\\" is not an INT64`:              "(withheld) is not an INT64",
		`"long"... has text; set from.quote to ""`:   `(withheld) has text; set from.quote to ""`,
		`it has ["ann" "bo"]. If it has no header`:   "it has [(withheld) (withheld)]. If it has no header",
		"the row has 12 fields, and the header 3":    "the row has 12 fields, and the header 3",
		"4000-1234 and 1999-12-31 do not fit INT64":  "(withheld) and (withheld) do not fit INT64",
		"element <ann> closed by </bo> after &cy; x": "element (withheld) closed by (withheld) after (withheld) x",
		"1.5 does not fit INT64":                     "(withheld) does not fit INT64",
		`a lone " comes before "ann"`:                "(withheld)",
	} {
		wrapped := fmt.Errorf("reading: %w", &Unreadable{Reason: reason})
		got := Withhold(wrapped).Error()
		if got != want && got != "reading: "+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
