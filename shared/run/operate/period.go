package operate

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/failure"
)

const day = 24 * time.Hour

var (
	age   = regexp.MustCompile(`^(\d{1,4}) ?([smhdw])$`)
	units = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
	// layouts are those of a moment that is more than a day.
	layouts = []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"}
)

// ParsePeriod reads the ends of a period, of which either may be empty. Each is an age such as 7d, a day, or a time.
// A day as the end is included. The zone is that of a day or time that names none.
func ParsePeriod(since, until string, now time.Time, zone *time.Location) (begin, end time.Time, err error) {
	begin, _, err = parseMoment("since", since, now, zone)
	if err != nil {
		return begin, end, err
	}
	end, isDay, err := parseMoment("until", until, now, zone)
	if isDay {
		end = end.AddDate(0, 0, 1)
	}
	if err == nil && !end.IsZero() && !begin.Before(end) {
		err = failure.Invalid("the period ends before it begins: since is %s, and until %s", since, until)
	}
	return begin, end, err
}

func parseMoment(name, text string, now time.Time, zone *time.Location) (_ time.Time, isDay bool, err error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, false, nil
	}
	if found := age.FindStringSubmatch(text); found != nil {
		number, _ := strconv.Atoi(found[1]) // It has only digits.
		return withinRange(now.Add(-time.Duration(number) * units[found[2]])), false, nil
	}
	if moment, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return withinRange(moment), true, nil
	}
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, text, zone); err == nil {
			return withinRange(moment), false, nil
		}
	}
	const format = "%s takes an age such as 12h, 7d or 2w, a day such as 2024-03-01, or a time such as " +
		"2024-03-01 06:00, not %q"
	return time.Time{}, false, failure.Invalid(format, name, text)
}

// withinRange keeps a moment among those that the history can sort, which hold every run.
func withinRange(moment time.Time) time.Time {
	earliest, latest := time.Unix(0, 0), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case moment.Before(earliest):
		return earliest
	case moment.After(latest):
		return latest
	}
	return moment
}
