package pattern

import (
	"testing"
	"time"
)

func TestAMovedTimeFollowsTheCalendar(t *testing.T) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	// The clocks went forward that morning.
	values := Values{
		Times:   map[string]time.Time{"t": time.Date(2024, 3, 31, 23, 30, 0, 0, oslo)},
		Layouts: map[string]string{"t": time.DateOnly},
	}
	for template, want := range map[string]string{
		"{t-1d:%m%d %H}":  "0330 23",
		"{t-24h:%m%d %H}": "0330 22",
		"{t+30min:%m%d}":  "0401",
		"{t-1mo}":         "2024-02-29",
		"{t-1y}_{t+1w}":   "2023-03-31_2024-04-07",
	} {
		if got, err := values.Path(template); got != want || err != nil {
			t.Errorf("%s: got %q, %v", template, got, err)
		}
	}
	for _, template := range []string{"{t-1}", "{t-1m}", "{t-99999d}"} {
		if CheckShifts(template) == nil {
			t.Errorf("%s was taken", template)
		}
	}
}
