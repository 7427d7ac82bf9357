package debezium

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// bare spells the values of events that have no schema, by their columns' types and from.epochs.
type bare struct {
	row        *infer.Plan
	find       infer.Finder
	epochs     map[string]string
	converters map[string]converter
	// kind is that of the last event, and leftOut has the columns that an event has left out, with their nesting.
	kind    *Kind
	leftOut map[string]infer.Trait
	units   map[string]infer.Trait
}

var units = map[string]time.Duration{
	"seconds": time.Second,
	"millis":  time.Millisecond,
	"micros":  time.Microsecond,
	"nanos":   time.Nanosecond,
}

func newBare(row *infer.Plan, epochs map[string]string) *bare {
	b := &bare{
		row:        row,
		find:       row.Finder(),
		epochs:     map[string]string{},
		converters: map[string]converter{},
		leftOut:    map[string]infer.Trait{},
		units:      map[string]infer.Trait{},
	}
	for column, unit := range epochs {
		b.epochs[infer.Key(column)] = unit
	}
	return b
}

// kindOf starts a new kind when a column is first left out, since the table must have that column for its value to
// come later.
func (b *bare) kindOf(row gjson.Result, leftOut []member) *Kind {
	for _, m := range leftOut {
		var nesting infer.Trait
		if m.value.IsArray() {
			nesting = infer.Array
		}
		if had, known := b.leftOut[m.key.Str]; !known || had|nesting != had {
			b.leftOut[strings.Clone(m.key.Str)], b.kind = had|nesting, nil
		}
	}
	if b.kind != nil {
		return b.kind
	}
	var columns []infer.Column
	row.ForEach(func(key, _ gjson.Result) bool {
		name := strings.Clone(key.Str)
		columns = append(columns, infer.Column{Source: infer.Source{Name: name}, Traits: b.leftOut[name]})
		return true
	})
	b.kind = &Kind{declared: infer.Join(infer.Evidence{Columns: columns}, infer.Typed(ownColumns)), units: b.units}
	return b.kind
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
	column = strings.Clone(column)
	convert := forType(field.Type, b.epochs[infer.Key(column)], func(unit infer.Trait) { b.units[column] |= unit })
	if field.Repeated {
		return elements(convert)
	}
	return convert
}

func forType(into schema.Type, epoch string, noteUnit func(infer.Trait)) converter {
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
		return momentsBySize(noteUnit)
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

// momentsBySize tells each moment's unit from its size, and notes it. A column that shows two is refused.
func momentsBySize(note func(infer.Trait)) converter {
	// As milliseconds, these are in 1973, 2096 and 10000. Between the first two, microseconds would be within seven
	// weeks of the start of 1970.
	const leastMillis, mostMillis, pastMillis = 1e11, 4e12, 253_402_300_800_000
	return ofInteger(func(out []byte, count int64) ([]byte, error) {
		unit := time.Millisecond
		switch size := max(count, -count); {
		case size == 0, size >= infinity:
		case size >= pastMillis*1000:
			unit = time.Nanosecond
			note(infer.Nanos)
		case size >= pastMillis:
			unit = time.Microsecond
			note(infer.Micros)
		case size < leastMillis || size > mostMillis:
			return out, fmt.Errorf("%d could be milliseconds or microseconds; %s", count, unitAdvice)
		default:
			note(infer.Millis)
		}
		return appendMoment(out, count, unit, withoutOffset), nil
	})
}
