package operate

import (
	"testing"
	"time"
)

func TestParsePeriod(t *testing.T) {
	zone, now := time.FixedZone("", 3600), time.Date(2024, 3, 10, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct{ since, until, want string }{
		{"7d", "90m", "2024-03-03 12:00:00 2024-03-10 10:30:00"},
		{"2024-03-01", "2024-03-01", "2024-02-29 23:00:00 2024-03-01 23:00:00"},
		{" 2024-03-01 06:00", "2024-03-02T06:00:00.5Z", "2024-03-01 05:00:00 2024-03-02 06:00:00"},
		{"9999w", "9999-12-31", "1970-01-01 00:00:00 2200-01-02 00:00:00"},
		{"1d", "2d", "refused"},
		{"03/01/2024", "", "refused"},
		{"", "-1d", "refused"},
	} {
		begin, end, err := ParsePeriod(c.since, c.until, now, zone)
		got := begin.UTC().Format(time.DateTime) + " " + end.UTC().Format(time.DateTime)
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
