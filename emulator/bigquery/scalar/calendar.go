package scalar

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const (
	day = 24 * time.Hour
	// maxMicros is more than the span of years 1 to 9999, and far from overflowing.
	maxMicros = 4e17
)

// partMicros is the length of a date part of fixed length, or zero.
func partMicros(part string) int64 {
	switch part {
	case "MICROSECOND":
		return 1
	case "MILLISECOND":
		return 1e3
	case "SECOND":
		return 1e6
	case "MINUTE":
		return 60e6
	case "HOUR":
		return 3600e6
	case "DAY":
		return 86400e6
	}
	return 0
}

// partMonths is the length of a date part that counts months, or zero.
func partMonths(part string) int64 {
	switch part {
	case "MONTH":
		return 1
	case "QUARTER":
		return 3
	case "YEAR":
		return 12
	}
	return 0
}

// zone is the time zone that argument i names, or UTC.
func (c call) zone(i int) *time.Location { return must(value.Zone(optional(c, i, "UTC"))) }

// civil is argument 0 as a clock shows it in the zone that argument i may name.
func (c call) civil(i int) time.Time { return value.Civil(c.time(0).In(c.zone(i))) }

// instant gives a time the function's result type.
func (c call) instant(at time.Time) any {
	return must(value.InRange(value.Narrow(at.UTC(), c.Result.Type), c.Result.Type))
}

func calendar(name string) body {
	switch name {
	case "date", "time", "datetime", "$extract_date", "$extract_time", "$extract_datetime":
		return construct
	case "timestamp":
		return func(c call) any {
			if text, ok := c.values[0].(string); ok {
				return must(value.ParseTime(text, schema.Timestamp, c.zone(1)))
			}
			return c.instant(value.Absolute(c.time(0), c.zone(1)))
		}
	case "$extract":
		return extract
	case "date_add", "time_add", "datetime_add", "timestamp_add":
		return func(c call) any { return c.instant(addParts(c.time(0), c.int(1), c.str(2))) }
	case "date_sub", "time_sub", "datetime_sub", "timestamp_sub":
		return func(c call) any { return c.instant(addParts(c.time(0), -c.int(1), c.str(2))) }
	case "date_diff", "time_diff", "datetime_diff", "timestamp_diff":
		return difference
	case "date_trunc", "time_trunc", "datetime_trunc", "timestamp_trunc":
		return func(c call) any {
			civil, part := c.civil(2), c.str(1)
			if part != "DAY" && partMicros(part) > 0 {
				return c.instant(c.time(0).Add(-civil.Sub(truncate(civil, part))))
			}
			return c.instant(value.Absolute(truncate(civil, part), c.zone(2)))
		}
	case "last_day":
		return func(c call) any {
			part := optional(c, 1, "MONTH")
			if part == "ISOYEAR" {
				return c.instant(truncate(truncate(c.time(0), part).Add(380*day), part).Add(-day))
			}
			return c.instant(addParts(truncate(c.time(0), part), 1, part).Add(-day))
		}
	case "unix_date", "unix_seconds", "unix_millis", "unix_micros":
		part := epochPart(name)
		return func(c call) any { return truncate(c.time(0), part).UnixMicro() / partMicros(part) }
	case "date_from_unix_date", "timestamp_seconds", "timestamp_millis", "timestamp_micros":
		return func(c call) any { return c.instant(addParts(time.Unix(0, 0), c.int(0), epochPart(name))) }
	case "format_date", "format_time", "format_datetime", "format_timestamp":
		return func(c call) any { return formatTime(c.str(0), c.time(1).In(c.zone(2))) }
	case "parse_date", "parse_time", "parse_datetime", "parse_timestamp":
		return func(c call) any { return c.instant(parseTime(c.str(0), c.str(1), c.zone(2))) }
	case "generate_date_array", "generate_timestamp_array":
		return generateTimes
	case "date_bucket", "datetime_bucket", "timestamp_bucket":
		return bucket
	}
	return nil
}

func epochPart(function string) string {
	return map[string]string{
		"date":    "DAY",
		"seconds": "SECOND",
		"millis":  "MILLISECOND",
		"micros":  "MICROSECOND",
	}[function[strings.LastIndex(function, "_")+1:]]
}

// construct makes a DATE, TIME or DATETIME from numbers, from text or from other times.
func construct(c call) any {
	switch first := c.values[0].(type) {
	case string:
		return must(value.ParseTime(first, c.Result.Type, time.UTC))
	case time.Time:
		if c.has(1) && c.Args[1].Type == schema.Time {
			return first.Add(time.Duration(c.time(1).UnixNano()))
		}
		return c.instant(c.civil(1))
	}
	want, from := []int{1970, 1, 1, 0, 0, 0}, 0
	if c.Result.Type == schema.Time {
		from = 3
	}
	for i := range c.values {
		want[from+i] = int(c.int(i))
	}
	at := time.Date(want[0], time.Month(want[1]), want[2], want[3], want[4], want[5], 0, time.UTC)
	if !slices.Equal(want, []int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()}) {
		return fail("Input calculates to invalid " + c.Name + ": " + c.spelled())
	}
	return c.instant(at)
}

// weekStart is the first day of the weeks that a part such as WEEK_MONDAY counts.
func weekStart(part string) time.Weekday {
	for weekday := range time.Weekday(7) {
		if strings.EqualFold(part, "WEEK_"+weekday.String()) || part == "ISOWEEK" && weekday == time.Monday {
			return weekday
		}
	}
	return time.Sunday
}

func truncate(civil time.Time, part string) time.Time {
	if micros := partMicros(part); micros > 0 {
		return civil.Truncate(time.Duration(micros) * time.Microsecond)
	}
	if months := time.Month(partMonths(part)); months > 0 {
		return time.Date(civil.Year(), (civil.Month()-1)/months*months+1, 1, 0, 0, 0, 0, time.UTC)
	}
	if part == "ISOYEAR" {
		year, _ := civil.ISOWeek()
		return truncate(time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC), "ISOWEEK")
	}
	return civil.Truncate(day).Add(-time.Duration((civil.Weekday()-weekStart(part)+7)%7) * day)
}

// addParts keeps a date in its month: January 31 plus a month is February's last day.
func addParts(at time.Time, n int64, part string) time.Time {
	micros, months := partMicros(part), partMonths(part)
	if micros == 0 {
		micros = 7 * partMicros("DAY")
	}
	if math.Abs(float64(n)*float64(micros)) > maxMicros {
		fail("Date or time overflow: the result is outside the years 0001 to 9999")
	}
	if months == 0 {
		return time.UnixMicro(at.UnixMicro() + n*micros).UTC()
	}
	later := at.AddDate(0, int(n*months), 0)
	if later.Day() != at.Day() {
		return later.AddDate(0, 0, -later.Day())
	}
	return later
}

// difference counts whole parts between TIMESTAMPs, and boundaries crossed between other times.
func difference(c call) any {
	a, b, part := c.time(0), c.time(1), c.str(2)
	if c.Args[0].Type != schema.Timestamp {
		a, b = truncate(a, part), truncate(b, part)
	}
	if micros := partMicros(part); micros > 0 {
		return (a.UnixMicro() - b.UnixMicro()) / micros
	}
	if months := partMonths(part); months > 0 {
		return int64((a.Year()-b.Year())*12+int(a.Month()-b.Month())) / months
	}
	if part == "ISOYEAR" {
		return int64(a.Add(7*day).Year() - b.Add(7*day).Year())
	}
	return (a.Unix() - b.Unix()) / (7 * 86400)
}

func weekOfYear(at time.Time, first time.Weekday) int {
	return (at.YearDay() + 6 - int(at.Weekday()-first+7)%7) / 7
}

func extract(c call) any {
	part := c.str(1)
	if interval, ok := c.values[0].(value.Interval); ok {
		return extractFromInterval(interval, part)
	}
	at := c.civil(2)
	isoYear, isoWeek := at.ISOWeek()
	if n, ok := map[string]int{
		"YEAR": at.Year(), "ISOYEAR": isoYear, "QUARTER": (int(at.Month()) + 2) / 3, "MONTH": int(at.Month()),
		"ISOWEEK": isoWeek, "DAY": at.Day(), "DAYOFYEAR": at.YearDay(), "DAYOFWEEK": int(at.Weekday()) + 1,
		"HOUR": at.Hour(), "MINUTE": at.Minute(), "SECOND": at.Second(),
		"MILLISECOND": at.Nanosecond() / 1e6, "MICROSECOND": at.Nanosecond() / 1e3,
	}[part]; ok {
		return int64(n)
	}
	return int64(weekOfYear(at, weekStart(part)))
}

func generateTimes(c call) any {
	step, part := optional(c, 2, int64(1)), optional(c, 3, "DAY")
	return sequence(c, value.Compare(step, int64(0)), func(at any) any { return addParts(at.(time.Time), step, part) })
}
