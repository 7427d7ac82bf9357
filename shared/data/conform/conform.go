// Package conform converts typed values to other types without changing any of them.
package conform

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Column converts values from one field's type to another's, matching STRUCT members by name.
// Text becomes any type by the rules of text files. A value that does not fit becomes NULL and is
// passed to misfit, in row order. With cast, it rounds as BigQuery's CAST does.
func Column(values arrow.Array, from, to schema.Field, cast bool, misfit func(row int, reason string)) arrow.Array {
	return ColumnBy(values, from, to, scalar.Rules{Cast: cast}, misfit)
}

// ColumnBy is Column with rules of the caller's own.
func ColumnBy(values arrow.Array, from, to schema.Field, rules scalar.Rules, misfit func(int, string)) arrow.Array {
	plan := planFor(to, rules.Cast)
	converted := newConverter(from, &plan, rules).convert(values)
	for _, m := range converted.Misfits {
		if m.Member != "" {
			m.Reason = strings.TrimPrefix(m.Member, ".") + ": " + m.Reason
		}
		misfit(m.Row, m.Reason)
	}
	return withoutMisfits(converted)
}

func planFor(field schema.Field, cast bool) infer.Plan {
	plan := infer.Plan{Field: field, Cast: cast, Targeted: true, Fixed: true}
	for _, member := range field.Fields {
		memberPlan := planFor(member, cast)
		memberPlan.Sources = []infer.Source{{Name: member.Name}}
		plan.Members = append(plan.Members, memberPlan)
	}
	return plan
}

func withoutMisfits(checked rows.Checked) arrow.Array {
	if len(checked.Misfits) == 0 {
		return checked.Values
	}
	places := make([]int32, checked.Values.Len())
	for i := range places {
		places[i] = int32(i)
	}
	for _, misfit := range checked.Misfits {
		places[misfit.Row] = -1
	}
	return rows.Take(checked.Values, places)
}

// converter converts one column, or one part of a column. What it gives lasts until its next call.
type converter struct {
	from, to schema.Field
	plan     *infer.Plan
	rules    scalar.Rules

	element *converter
	members []*converter
	feeds   []int
	scalars *scalarConverter
}

func newConverter(from schema.Field, plan *infer.Plan, rules scalar.Rules) *converter {
	rules.Cast = rules.Cast || plan.Cast
	c := &converter{from: from, to: plan.Field, plan: plan, rules: rules}
	nested := c.to.Repeated || c.to.Type == schema.Struct
	if nested && isJSONText(from) {
		c.from = partsOfJSON(c.to)
	}
	switch {
	case c.to.Repeated && c.from.Repeated:
		element := *plan
		element.Field.Repeated = false
		element.Field.Required = false
		c.element = newConverter(c.from.Element(), &element, rules)
	case nested && !c.to.Repeated && !c.from.Repeated && c.from.Type == schema.Struct:
		c.feeds = plan.Feeds(c.from.Fields)
		for i, feed := range c.feeds {
			// A member that the values lack comes as NULLs of its own type.
			source := plan.Members[i].Field
			if feed >= 0 {
				source = c.from.Fields[feed]
			}
			c.members = append(c.members, newConverter(source, &plan.Members[i], rules))
		}
	case !nested:
		c.scalars = newScalarConverter(from, plan, rules)
	}
	return c
}

func (c *converter) convert(values arrow.Array) rows.Checked {
	converted := rows.Checked{Values: values}
	if texts, isText := values.(*array.String); isText && c.scalars == nil {
		converted = splitJSON(texts, c.to)
	}
	earlier := converted.Misfits
	switch typed := converted.Values.(type) {
	case *array.List:
		if c.element != nil {
			converted = c.list(typed)
		} else {
			converted = c.whole(typed)
		}
	case *array.Struct:
		if c.feeds != nil {
			converted = c.structure(typed)
		} else {
			converted = c.whole(typed)
		}
	default:
		converted = c.whole(typed)
	}
	converted.Misfits = rows.MergeMisfits(earlier, converted.Misfits)
	if c.to.Required && !c.to.Repeated {
		missing := nulls(converted.Values, "NULL does not fit a REQUIRED column")
		converted.Misfits = rows.MergeMisfits(converted.Misfits, missing)
	}
	return converted
}

// whole converts each value as one, without regard to its parts.
func (c *converter) whole(values arrow.Array) rows.Checked {
	if c.scalars == nil {
		return refuse(values, c.from, c.to)
	}
	return c.scalars.convert(values)
}

func (c *converter) list(lists *array.List) rows.Checked {
	offsets := rows.Offsets(lists)
	elements := lists.ListValues()
	if first, last := offsets[0], offsets[lists.Len()]; first > 0 || int(last) < elements.Len() {
		offsets = slices.Clone(offsets)
		elements = array.NewSlice(elements, int64(first), int64(last))
		for i := range offsets {
			offsets[i] -= first
		}
	}
	converted := c.element.convert(elements)
	missing := nulls(converted.Values, "an ARRAY cannot hold a NULL element; a JSON column can")
	converted.Misfits = rows.MergeMisfits(converted.Misfits, missing)
	return rows.CheckedList(offsets, converted, validity(lists))
}

func (c *converter) structure(structs *array.Struct) rows.Checked {
	members := make([]rows.Checked, len(c.members))
	for i, member := range c.members {
		if feed := c.feeds[i]; feed >= 0 {
			members[i] = member.convert(structs.Field(feed))
		} else {
			members[i] = member.convert(rows.NewNulls(member.to.ArrowType(), structs.Len()))
		}
	}
	return rows.CheckedStruct(c.to.Fields.Names(), structs.Len(), members, validity(structs))
}

func nulls(values arrow.Array, reason string) (misfits []rows.Misfit) {
	for row, left := 0, values.NullN(); left > 0; row++ {
		if values.IsNull(row) {
			misfits = append(misfits, rows.Misfit{Row: row, Reason: reason})
			left--
		}
	}
	return misfits
}

// validity is the array's, in the form that the constructors take.
func validity(values arrow.Array) []byte {
	if values.NullN() == 0 {
		return nil
	}
	if offset := values.Data().Offset(); offset%8 == 0 {
		return values.NullBitmapBytes()[offset/8:][:bitutil.BytesForBits(int64(values.Len()))]
	}
	return rows.Valid(values).Copy(values.Len())
}
