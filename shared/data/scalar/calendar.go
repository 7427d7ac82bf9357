package scalar

import (
	"bytes"
	"errors"
	"time"
	_ "time/tzdata" // Zones must mean the same on every machine.

	"github.com/bqsluice/sluice/shared/data/schema"
)

// DayMicros is the length of a day.
const DayMicros = 24 * 60 * 60 * 1_000_000

// The first and last microseconds of BigQuery's years, 1 to 9999.
const (
	firstMicro = -719162 * DayMicros
	lastMicro  = 2932897*DayMicros - 1
)

// Days counts from 1970-01-01 to a date, and tells whether that exists.
func Days(year, month, day int) (days int64, ok bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 || day > int(monthDays[month]) && !isLeapDay(year, month, day) {
		return 0, false
	}
	// Years that start in March end with the leap day.
	early := uint32(month-3) >> 31
	y, m := uint32(year)-early, uint32(month-3)+12*early
	centuries := y / 100
	return int64(y*1461/4-centuries+centuries/4+(979*m+15)/32+uint32(day)) - 719469, true
}

var monthDays = [...]uint8{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func isLeapDay(year, month, day int) bool {
	return month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0)
}

// zoneNamed finds a zone such as Europe/Oslo. Abbreviations such as CST are ambiguous, and find none.
func (p *Parser) zoneNamed(name []byte) *time.Location {
	if len(name) > 40 || !bytes.ContainsRune(name, '/') {
		return nil
	}
	zone, known := p.zones[string(name)]
	if !known {
		zone, _ = time.LoadLocation(string(name))
		if p.zones == nil || len(p.zones) > 1000 {
			p.zones = map[string]*time.Location{}
		}
		p.zones[string(name)] = zone
	}
	return zone
}

// instant gives the moment at which a zone's clocks show a time. As in BigQuery, a time that a change
// of the clocks skips or repeats takes the offset from before the change.
func instant(wall int64, zone *time.Location) int64 {
	offsetAt := func(micros int64) int64 {
		_, seconds := time.UnixMicro(micros).In(zone).Zone()
		return int64(seconds) * 1e6
	}
	before, after := offsetAt(wall-DayMicros), offsetAt(wall+DayMicros)
	if before != after && offsetAt(wall-before) != before && offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

var (
	errOrderOpen = errors.New("could be day first or month first; set from.date_order to dmy or mdy")
	errOrder     = errors.New("has day and month in another order than the other dates, or than from.date_order")
	errShortYear = errors.New("has a year of two digits; " +
		"set from.date_order to read 69 to 99 as 19xx and the rest as 20xx")
	errClock  = errors.New("has a time of day, which a DATE would lose")
	errOffset = errors.New("has a time zone, which only a TIMESTAMP keeps")
	errYears  = errors.New("is outside the years 1 to 9999")
)

func (p *Parser) parseMoment(text []byte, v *Value) error {
	m, ok := p.lexMoment(text)
	if ok {
		v.Shape = m.shape()
	} else {
		v.Shape = p.Classify(text)
		// A date may be eight bare digits, as in 20240131.
		if len(text) == 8 && v.Shape.Kinds == Number && len(p.number.room) == 8 {
			n := int(valueOf(text))
			m = moment{kinds: Date, year: n / 10000, month: n / 100 % 100, day: n % 100}
			ok = m.valid()
		}
	}
	wantTime := p.field.Type == schema.Time
	switch {
	case ok && wantTime && m.kinds == Time:
		v.Int = m.micros
		return nil
	case !ok, m.kinds == Time, wantTime && !p.rules.Cast:
		return p.wrongType
	}
	if err := p.order(&m); err != nil {
		return err
	}
	days, _ := Days(m.year, m.month, m.day)
	micros := days*DayMicros + m.micros - int64(m.offset)*1e6
	switch {
	case m.zone != nil:
		micros = instant(micros, m.zone)
	case p.field.Type == schema.Timestamp && p.rules.Zone != nil && !m.kinds.Has(Offset):
		micros = instant(micros, p.rules.Zone)
	}
	clock := (micros - firstMicro) % DayMicros
	switch {
	case micros < firstMicro || micros > lastMicro:
		return errYears
	case p.field.Type != schema.Timestamp && !p.rules.Cast && p.zoneMatters(&m):
		return errOffset
	case wantTime:
		v.Int = clock
	case p.field.Type != schema.Date:
		v.Int = micros
	case clock != 0 && !p.rules.Cast:
		return errClock
	default:
		v.Int = (micros - clock) / DayMicros
	}
	return nil
}

// zoneMatters reports whether dropping a moment's zone could change it. UTC is harmless where no other zone is set.
func (p *Parser) zoneMatters(m *moment) bool {
	return m.kinds.Has(Offset) && (m.offset != 0 || m.zone != nil || p.rules.Zone != nil)
}

func (p *Parser) order(m *moment) error {
	order := p.rules.DateOrder
	switch {
	case m.kinds.Has(ShortYear) && !p.rules.ShortYears:
		return errShortYear
	case m.kinds.Has(OrderOpen) && order == "":
		return errOrderOpen
	case m.kinds.Has(DayFirst) && order == "mdy", m.kinds.Has(MonthFirst) && order == "dmy":
		return errOrder
	case m.kinds.Has(OrderOpen|DottedOpen) && order == "mdy":
		m.day, m.month = m.month, m.day
	}
	return nil
}
