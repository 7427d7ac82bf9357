package debezium

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// bare spells the values of events that have no schema, by their columns' types and from.epochs.
type bare struct {
	row        *infer.Plan
	find       infer.Finder
	epochs     map[string]string
	converters map[string]converter
}

var units = map[string]time.Duration{
	"seconds": time.Second,
	"millis":  time.Millisecond,
	"micros":  time.Microsecond,
	"nanos":   time.Nanosecond,
}

func newBare(row *infer.Plan, epochs map[string]string) *bare {
	b := &bare{row: row, find: row.Finder(), epochs: map[string]string{}, converters: map[string]converter{}}
	for column, unit := range epochs {
		b.epochs[infer.Key(column)] = unit
	}
	return b
}

func (b *bare) converter(column string) converter {
	convert, known := b.converters[column]
	if !known {
		convert = b.choose(column)
	}
	if !known && len(b.converters) < schema.MaxColumns {
		b.converters[strings.Clone(column)] = convert
	}
	return convert
}

func (b *bare) choose(column string) converter {
	var field schema.Field
	if place := b.find(infer.Source{Name: column}); place >= 0 && b.row.Members[place].Fixed {
		field = b.row.Members[place].Field
	}
	convert := forType(field.Type, b.epochs[infer.Key(column)])
	if field.Repeated {
		return elements(convert)
	}
	return convert
}

func forType(into schema.Type, epoch string) converter {
	unit, hasUnit := units[epoch]
	switch {
	case epoch == "days", into == schema.Date && !hasUnit:
		return days
	case hasUnit && into == schema.Time:
		return clock(unit)
	case hasUnit:
		return moment(unit)
	case into == schema.Time:
		return ofInteger(clockBySize)
	case into.IsInstant():
		return ofInteger(new(momentsBySize).spell)
	case into.IsNumber():
		return variableDecimal
	}
	return nil
}

const unitAdvice = "give the column's unit in from.epochs, or have the connector send its schema"

// clockBySize takes the counts that are too large for a day's milliseconds as microseconds.
func clockBySize(out []byte, count int64) ([]byte, error) {
	const millisPerDay = 86_400_000
	if count != 0 && count < millisPerDay {
		return out, fmt.Errorf("%d could be milliseconds or microseconds; %s", count, unitAdvice)
	}
	return appendClock(out, count, time.Microsecond), nil
}

// momentsBySize tells the unit of a column's moments from their size.
type momentsBySize struct{ unit time.Duration }

func (m *momentsBySize) spell(out []byte, count int64) ([]byte, error) {
	// As milliseconds, these are in 1973, 2096 and 10000. Between the first two, microseconds would be within seven
	// weeks of the start of 1970.
	const leastMillis, mostMillis, pastMillis = 1e11, 4e12, 253_402_300_800_000
	unit := time.Millisecond
	switch size := max(count, -count); {
	case size == 0:
		return appendMoment(out, 0, unit, withoutOffset), nil
	case size >= pastMillis*1000:
		unit = time.Nanosecond
	case size >= pastMillis:
		unit = time.Microsecond
	case size < leastMillis || size > mostMillis:
		return out, fmt.Errorf("%d could be milliseconds or microseconds; %s", count, unitAdvice)
	}
	m.unit = cmp.Or(m.unit, unit)
	if unit != m.unit {
		return out, &rows.Unreadable{Reason: "the column's times seem to differ in their unit; " + unitAdvice}
	}
	return appendMoment(out, count, unit, withoutOffset), nil
}
