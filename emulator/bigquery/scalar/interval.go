package scalar

import (
	"math/big"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func intervals(name string) body {
	switch name {
	case "$interval":
		return func(c call) any { return scaleInterval(unitInterval(c.str(1)), c.int(0)) }
	case "make_interval":
		return func(c call) any {
			var sum value.Interval
			for i, part := range []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"} {
				sum = addIntervals(sum, scaleInterval(unitInterval(part), c.int(i)))
			}
			return sum
		}
	case "justify_hours":
		return func(c call) any {
			i := c.interval(0)
			micros := i.Days*value.DayMicros + i.Micros
			i.Days, i.Micros = micros/value.DayMicros, micros%value.DayMicros
			return checked(i)
		}
	case "justify_days":
		return func(c call) any {
			i := c.interval(0)
			days := i.Months*30 + i.Days
			return checked(value.Interval{Months: days / 30, Days: days % 30, Micros: i.Micros})
		}
	case "justify_interval":
		return func(c call) any {
			micros := c.interval(0).Length()
			days := micros / value.DayMicros
			return checked(value.Interval{Months: days / 30, Days: days % 30, Micros: micros % value.DayMicros})
		}
	case "$interval_sum": // of what an aggregate has gathered
		return func(c call) any { return sumOver(c.list(0), 1) }
	case "$interval_avg":
		return func(c call) any { return sumOver(c.list(0), int64(len(c.list(0)))) }
	}
	return nil
}

func (c call) interval(i int) value.Interval { return c.values[i].(value.Interval) }

func checked(i value.Interval) value.Interval { return scaleInterval(i, 1) }

// sumOver adds intervals and divides the sum. What is left of the months goes to the days, and of those to the time.
func sumOver(terms []any, divisor int64) value.Interval {
	months, days, micros := new(big.Int), new(big.Int), new(big.Int)
	for _, term := range terms {
		i := term.(value.Interval)
		months.Add(months, big.NewInt(i.Months))
		days.Add(days, big.NewInt(i.Days))
		micros.Add(micros, big.NewInt(i.Micros))
	}
	by, rest := big.NewInt(divisor), new(big.Int)
	months.QuoRem(months, by, rest)
	days.Add(days, rest.Mul(rest, big.NewInt(30)))
	days.QuoRem(days, by, rest)
	micros.Add(micros, rest.Mul(rest, big.NewInt(value.DayMicros)))
	return must(value.NewInterval(months, days, micros.Quo(micros, by)))
}

func addInterval(at time.Time, i value.Interval) time.Time {
	return addParts(addParts(addParts(at, i.Months, "MONTH"), i.Days, "DAY"), i.Micros, "MICROSECOND")
}

func unitInterval(part string) value.Interval {
	switch part {
	case "DAY":
		return value.Interval{Days: 1}
	case "WEEK":
		return value.Interval{Days: 7}
	}
	return value.Interval{Months: partMonths(part), Micros: partMicros(part)}
}

func addIntervals(a, b value.Interval) value.Interval {
	return sumOver([]any{a, b}, 1)
}

func scaleInterval(i value.Interval, n int64) value.Interval {
	times := func(part int64) *big.Int { return new(big.Int).Mul(big.NewInt(part), big.NewInt(n)) }
	return must(value.NewInterval(times(i.Months), times(i.Days), times(i.Micros)))
}

func extractFromInterval(i value.Interval, part string) int64 {
	return map[string]int64{
		"YEAR":        i.Months / 12,
		"MONTH":       i.Months % 12,
		"DAY":         i.Days,
		"HOUR":        i.Micros / 3600e6,
		"MINUTE":      i.Micros / 60e6 % 60,
		"SECOND":      i.Micros / 1e6 % 60,
		"MILLISECOND": i.Micros % 1e6 / 1e3,
		"MICROSECOND": i.Micros % 1e6,
	}[part]
}

// timeOperator is +, -, * or / where the result is a time or an interval.
func timeOperator(c call) any {
	a, b, sign := c.values[0], c.values[1], int64(1)
	if c.Name == "$subtract" {
		sign = -1
	}
	if _, isTime := b.(time.Time); isTime && sign == 1 || c.Args[0].Type == schema.Int64 {
		a, b = b, a
	}
	if interval, ok := a.(value.Interval); ok {
		if other, ok := b.(value.Interval); ok {
			return addIntervals(interval, scaleInterval(other, sign))
		} else if c.Name == "$multiply" {
			return scaleInterval(interval, b.(int64))
		}
		return sumOver([]any{interval}, b.(int64))
	}
	at := a.(time.Time)
	switch b := b.(type) {
	case int64:
		return c.instant(addParts(at, sign*b, "DAY"))
	case value.Interval:
		if b.Months != 0 && c.Result.Type == schema.Timestamp {
			return fail("TIMESTAMP +/- INTERVAL is not supported for intervals with non-zero MONTH or YEAR part.")
		}
		return c.instant(addInterval(at, scaleInterval(b, sign)))
	}
	micros := at.UnixMicro() - b.(time.Time).UnixMicro()
	if c.Args[0].Type == schema.Date || c.Args[0].Type == schema.DateTime {
		return value.Interval{Days: micros / partMicros("DAY"), Micros: micros % partMicros("DAY")}
	}
	return value.Interval{Micros: micros}
}

// bucket is DATE_BUCKET, DATETIME_BUCKET and TIMESTAMP_BUCKET.
func bucket(c call) any {
	width, origin := c.values[1].(value.Interval), optional(c, 2, time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC))
	micros := width.Days*partMicros("DAY") + width.Micros
	switch {
	case width.Length() <= 0:
		return fail("The bucket width must be positive")
	case width.Months != 0 && (micros != 0 || c.Result.Type == schema.Timestamp):
		return fail("The bucket width cannot have months here")
	case width.Months != 0 && origin.Day() > 28:
		return unsupported("buckets of months that start after the 28th")
	case width.Months != 0:
		months := int64((c.time(0).Year()-origin.Year())*12 + int(c.time(0).Month()-origin.Month()))
		if addParts(origin, months, "MONTH").After(c.time(0)) {
			months--
		}
		count := value.Quotient(big.NewInt(months), big.NewInt(width.Months), value.Floor)
		return c.instant(addParts(origin, count.Int64()*width.Months, "MONTH"))
	}
	count := value.Quotient(big.NewInt(c.time(0).UnixMicro()-origin.UnixMicro()), big.NewInt(micros), value.Floor)
	return c.instant(addParts(origin, count.Int64()*micros, "MICROSECOND"))
}
