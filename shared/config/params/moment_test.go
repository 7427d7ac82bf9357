package params

import (
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

func TestAMomentIsSpelledAsNamesSpellIt(t *testing.T) {
	for text, want := range map[string]string{
		"2024-03-01":                "2024-03-01 00:00:00+00:00",
		"20240301":                  "2024-03-01 00:00:00+00:00",
		"20240301_0930":             "2024-03-01 09:30:00+00:00",
		"2024-03-01T09:30:05+01:00": "2024-03-01 08:30:05+00:00",
		"20241301":                  "",
		"monday":                    "",
	} {
		got, err := Set{sqlgen.Scalar("day", schema.String, text)}.Moment("{day}", time.UTC)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
