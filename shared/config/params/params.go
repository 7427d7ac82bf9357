// Package params turns what a caller gives into typed values for SQL and for names.
package params

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/data/conform"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// The values that every run has.
const (
	RunID   = "run_id"
	RunTime = "run_time"
)

// Set is a run's parameters, captures, ID and time, each in its type's one spelling.
type Set []sqlgen.Param

// Resolve checks the given values against the declared ones. Captures that are not declared are strings.
func Resolve(declared map[string]config.Param, captures []string, given map[string]string) (Set, error) {
	known := maps.Clone(declared)
	if known == nil {
		known = map[string]config.Param{}
	}
	for _, name := range captures {
		known[name] = declared[name]
	}
	names := slices.Sorted(maps.Keys(known))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := known[name]; !ok {
			taken := cmp.Or(strings.Join(names, ", "), "none")
			return nil, failure.Invalid("there is no parameter %q; the pipeline takes %s", name, taken)
		}
	}
	var set Set
	for _, name := range names {
		text, isGiven := given[name]
		_, isDeclared := declared[name]
		fallback := known[name].Default
		switch {
		case isGiven:
		case fallback != nil:
			text = *fallback
		case isDeclared:
			return nil, failure.Invalid("parameter %s is required", name)
		default:
			continue // a capture, which only some triggers give
		}
		field, err := schema.ParseType(cmp.Or(known[name].Type, string(schema.String)))
		if err != nil {
			return nil, failure.Invalid("parameter %s: %w", name, err)
		}
		value, err := Parse(field, text)
		if err != nil {
			return nil, failure.Invalid("parameter %s must be of type %s: %w", name, field.TypeName(), err)
		}
		set = append(set, sqlgen.Scalar(name, field.Type, Spell(field, value, 0)))
	}
	return set, nil
}

// With adds the run's own values.
func (s Set) With(run string, at time.Time) Set {
	id := sqlgen.Scalar(RunID, schema.String, run)
	moment := sqlgen.Scalar(RunTime, schema.Timestamp, sqlgen.Timestamp(at))
	return append(slices.Clip(s), id, moment)
}

// Find gives the named value.
func (s Set) Find(name string) (sqlgen.Param, bool) {
	hasName := func(p sqlgen.Param) bool { return strings.EqualFold(p.Field.Name, name) }
	if i := slices.IndexFunc(s, hasName); i >= 0 {
		return s[i], true
	}
	return sqlgen.Param{}, false
}

// Placeholders gives the values that fill names, with moments in a zone.
func (s Set) Placeholders(zone *time.Location) pattern.Values {
	values := pattern.Values{Text: map[string]string{}, Times: map[string]time.Time{}, Layouts: map[string]string{}}
	layouts := map[schema.Type]string{
		schema.Date:      time.DateOnly,
		schema.DateTime:  "2006-01-02T15:04:05",
		schema.Timestamp: "2006-01-02 15:04:05-07:00",
	}
	for _, p := range s {
		name := p.Field.Name
		values.Text[name] = p.Values[0]
		layout, isMoment := layouts[p.Field.Type]
		moment, err := time.Parse(layout, p.Values[0])
		if !isMoment || err != nil {
			continue
		}
		if p.Field.Type == schema.Timestamp {
			moment = moment.In(zone)
			layout = "20060102T150405"
			values.Text[name] = moment.Format(layout)
		}
		values.Layouts[name] = layout
		values.Times[name] = moment
	}
	return values
}

// Parse reads one text as a value of the field's type.
func Parse(field schema.Field, text string) (arrow.Array, error) {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.Append(text)
	var err error
	refuse := func(_ int, reason string) { err = failure.Invalid("%s", reason) }
	value := conform.Column(builder.NewArray(), schema.Field{Type: schema.String}, field, false, refuse)
	if err == nil && value.IsNull(0) {
		err = failure.Invalid("%q is no value", text)
	}
	return value, err
}

// Spell gives a value as a query parameter takes it.
func Spell(field schema.Field, values arrow.Array, row int) string {
	if field.Type == schema.Timestamp && !field.Repeated {
		return sqlgen.Timestamp(time.UnixMicro(int64(values.(*array.Timestamp).Value(row))))
	}
	return render.Text(field, values, row)
}

// Describe lists values for a message, as "id = 7, name = x".
func Describe(fields schema.Schema, columns []arrow.Array, row int) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = fmt.Sprintf("%s = %.200s", f.Name, render.AppendJSON(nil, f, columns[i], row))
	}
	return strings.Join(parts, ", ")
}
