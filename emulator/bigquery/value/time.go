package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
)

var (
	instantSyntax = regexp.MustCompile(
		`^(\d{4})-(\d\d?)-(\d\d?)(?:[ Tt](\d\d?):(\d\d?):(\d\d?)(?:\.(\d{1,6}))?)?( ?[A-Za-z+-].*)?$`,
	)
	offsetSyntax = regexp.MustCompile(`^(?:UTC)?([+-])(\d\d?)(?::?(\d\d))?$`)
	zoneFiles    sync.Map // time.LoadLocation reads its file on every call
)

// Zone finds a time zone by its name or its offset.
func Zone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") || strings.EqualFold(name, "Z") {
		return time.UTC, nil
	}
	if zone, ok := zoneFiles.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if parts := offsetSyntax.FindStringSubmatch(name); parts != nil && number(parts[2]) <= 14 && number(parts[3]) < 60 {
		return time.FixedZone("", number(parts[1]+"1")*(number(parts[2])*3600+number(parts[3])*60)), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, failure.Worded("Invalid time zone: %s", name)
	}
	zoneFiles.Store(name, zone)
	return zone, nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// Civil is what a clock in t's zone shows, as a DATETIME.
func Civil(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// Absolute is the instant at which a clock in zone shows civil. Where the clock jumps, the
// offset from before the jump holds, as in BigQuery.
func Absolute(civil time.Time, zone *time.Location) time.Time {
	if zone == time.UTC {
		return civil
	}
	at := func(probe time.Duration) time.Time {
		_, offset := civil.Add(probe).In(zone).Zone()
		return civil.Add(-time.Duration(offset) * time.Second)
	}
	before, after := at(-24*time.Hour), at(24*time.Hour)
	if !Civil(before.In(zone)).Equal(civil) && Civil(after.In(zone)).Equal(civil) {
		return after
	}
	return before
}

// Narrow keeps the part of a civil time that type t has.
func Narrow(civil time.Time, t schema.Type) time.Time {
	day := civil.Truncate(24 * time.Hour)
	switch t {
	case schema.Date:
		return day
	case schema.Time:
		return time.Unix(0, 0).UTC().Add(civil.Sub(day))
	}
	return civil
}

// InRange refuses a time outside the years 1 to 9999.
func InRange(at time.Time, t schema.Type) (time.Time, error) {
	if year := at.Year(); year < 1 || year > 9999 {
		return at, fmt.Errorf("%s value is out of range: years run from 0001 to 9999", t)
	}
	return at, nil
}

// ParseTime reads the canonical form of a DATE, TIME, DATETIME or TIMESTAMP. A TIMESTAMP that
// names no zone is in the one given.
func ParseTime(text string, t schema.Type, zone *time.Location) (time.Time, error) {
	invalid := func() (time.Time, error) {
		return time.Time{}, failure.Worded("Invalid %s: '%s'", strings.ToLower(string(t)), text)
	}
	full := strings.TrimSpace(text)
	if t == schema.Time {
		full = "1970-01-01 " + full
	}
	p := instantSyntax.FindStringSubmatch(full)
	if p == nil || t == schema.Date && p[4] != "" || t != schema.Timestamp && p[8] != "" {
		return invalid()
	}
	at := time.Date(number(p[1]), time.Month(number(p[2])), number(p[3]), number(p[4]), number(p[5]), 0, 0, time.UTC)
	if int(at.Month()) != number(p[2]) || at.Day() != number(p[3]) || at.Minute() != number(p[5]) || number(p[6]) > 60 {
		return invalid()
	}
	at = at.Add(time.Duration(number(p[6]))*time.Second + time.Duration(number((p[7] + "000000")[:6]))*time.Microsecond)
	if t == schema.Timestamp {
		if p[8] != "" {
			var err error
			if zone, err = Zone(strings.TrimSpace(p[8])); err != nil {
				return invalid()
			}
		}
		at = Absolute(at, zone)
	}
	return InRange(Narrow(at, t), t)
}

// fraction spells the part of a second in none, three or six digits.
func fraction(t time.Time) string {
	switch micros := t.Nanosecond() / 1000; {
	case micros == 0:
		return ""
	case micros%1000 == 0:
		return t.Format(".000")
	}
	return t.Format(".000000")
}

// TimeText spells a time as CAST does. A TIMESTAMP is shown in its own location.
func TimeText(at time.Time, t schema.Type) string {
	switch t {
	case schema.Date:
		return at.Format(time.DateOnly)
	case schema.Time:
		return at.Format(time.TimeOnly) + fraction(at)
	case schema.DateTime:
		return at.Format(time.DateTime) + fraction(at)
	}
	return at.Format(time.DateTime) + fraction(at) + strings.TrimSuffix(at.Format("-07:00"), ":00")
}
