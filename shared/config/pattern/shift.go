package pattern

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// shifted moves a moment by an amount such as -1d. Days, weeks, months and years are the calendar's, in the
// moment's zone, so a change of the clocks does not move a date.
func shifted(moment time.Time, amount string) (time.Time, error) {
	if amount == "" {
		return moment, nil
	}
	digits := strings.TrimRightFunc(amount, func(r rune) bool { return r > '9' })
	count, err := strconv.ParseInt(digits, 10, 16)
	if err != nil {
		return moment, fmt.Errorf("%s is too far", amount)
	}
	n := int(count)
	switch amount[len(digits):] {
	case "min":
		return moment.Add(time.Duration(n) * time.Minute), nil
	case "h":
		return moment.Add(time.Duration(n) * time.Hour), nil
	case "d":
		return onDay(moment, 0, n), nil
	case "w":
		return onDay(moment, 0, 7*n), nil
	case "mo":
		return onDay(moment, n, 0), nil
	case "y":
		return onDay(moment, 12*n, 0), nil
	}
	return moment, fmt.Errorf("%s needs one of the units min, h, d, w, mo or y", amount)
}

// onDay gives the same time of day so many months and days later. A month before 31 March is February's last day.
func onDay(moment time.Time, months, days int) time.Time {
	year, month, day := moment.Date()
	month += time.Month(months)
	lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	day = min(day, lastDay) + days
	hour, minute, second := moment.Clock()
	moved := time.Date(year, month, day, hour, minute, second, moment.Nanosecond(), moment.Location())
	// Where the clocks skip midnight, that time does not exist, and Go may choose the evening before.
	if moved.Day() != time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() {
		return moved.Add(time.Hour)
	}
	return moved
}
