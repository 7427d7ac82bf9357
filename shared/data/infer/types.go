package infer

import (
	"cmp"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// scalar chooses a leaf's type and spellings.
func (d *decider) scalar(l leaf) error {
	plan := l.plan
	typed := l.seen.Typed
	texts := d.settle(l)
	field := plan.Field.Element()
	switch {
	case plan.Fixed && (plan.Cast || typed.Type == "" || schema.Fits(typed, field) || field.Type == schema.JSON):
	case plan.Targeted && !plan.Fixed:
		plan.Measured = field.MaxLength > 0
		if typed.Type != schema.String || field.Type == schema.String {
			field = schema.Widen(field, typed)
			field.Required = plan.Field.Required
		}
		field = widenFor(field, texts, l)
	default:
		plan.Targeted = false
		plan.Fixed = false
		own := schema.Widen(typed, schema.Field{Type: inferType(texts, l)})
		field.Type = cmp.Or(own.Type, schema.String)
		field.Description = cmp.Or(field.Description, own.Description)
		field.Precision, field.Scale, field.MaxLength = own.Precision, own.Scale, own.MaxLength
	}
	field.Repeated = plan.Field.Repeated
	field.Within = schema.Digits{}
	if field.Type == schema.Numeric {
		field.Within = d.within(l, field, texts)
	}
	plan.Field = field
	plan.KeepCodes = l.target.Inferred && !plan.Cast
	if field.Type == schema.String && !plan.Declared && !l.target.Stored {
		d.notes.keptAsText(l.path, whyText(texts, l))
	}
	if plan.Fixed && field.Type.IsNumber() && l.seen.Has(Folder) && l.respelled() {
		return &rows.Unreadable{Column: l.path, Reason: "a folder's value " + NotPlain}
	}
	if open := d.spell(l); open != "" {
		return &rows.Unreadable{Column: l.path, Reason: open}
	}
	return d.learnUnit(l.path, l.seen)
}

// NotPlain says why a value does not fit a Key or an Exact column.
const NotPlain = "would lose its spelling as a number, and could then pass for another value; " +
	"set on_mismatch to alter, which makes the column text, or cast the column to keep it a number"

// respelled reports whether two of a column's values could become one as numbers, where that matters.
func (l leaf) respelled() bool {
	return l.seen.Has(Respelled) && (l.plan.Key || l.plan.Exact && l.seen.Has(Literal))
}

// settle joins a column's texts of every style, once their marks are chosen. What the choice leaves
// unreadable is Text.
func (d *decider) settle(l leaf) (all scalar.Shape) {
	for style, shape := range l.seen.Texts {
		if shape.Kinds == 0 {
			continue
		}
		mark, _ := d.mark(l, Style(style))
		shape = byMark(shape, mark)
		noOrder := shape.Kinds.Has(scalar.ShortYear) || shape.Kinds&bothOrders == bothOrders
		groupedKey := l.plan.Key && mark == "," && shape.Kinds.Has(scalar.PointOpen)
		if d.locale.DateOrder == "" && noOrder || groupedKey {
			shape.Kinds |= scalar.Text
		}
		if Style(style) == JSONToken && shape.Kinds.Has(scalar.Numbers) {
			shape.Kinds = shape.Kinds&^scalar.BareExponent | scalar.Number // JSON says that they are numbers.
		}
		all.Add(shape)
	}
	if l.seen.Has(Unread) {
		all.Kinds |= scalar.Text
	}
	all.Kinds &^= scalar.Blank
	return all
}

// byMark gives the shape of texts once their decimal mark is known.
func byMark(shape scalar.Shape, mark string) scalar.Shape {
	decimal, thousand, other := scalar.PointOpen, scalar.CommaOpen, scalar.CommaOnly
	if mark == "," {
		decimal, thousand, other = thousand, decimal, scalar.PointOnly
	}
	if shape.Kinds.Has(decimal) {
		shape.Add(scalar.Shape{Kinds: scalar.Marked, Whole: 3, Scale: 3})
	}
	if shape.Kinds.Has(thousand) {
		shape.Add(scalar.Shape{Whole: 6})
	}
	if shape.Kinds.Has(other) {
		shape.Kinds |= scalar.Text
	}
	return shape
}

// inferType gives the type of a column's texts, or none if they decide none.
func inferType(texts scalar.Shape, l leaf) schema.Type {
	kinds := texts.Kinds
	strings := l.seen.Texts[JSONString].Kinds
	switch {
	case !strings.Only(scalar.Dates|scalar.Time) && !l.seen.Texts[JSONToken].Kinds.Has(scalar.Numbers):
		return schema.String
	case kinds == 0:
		return ""
	case l.seen.Has(Literal), kinds.Has(scalar.Span) && !kinds.Has(scalar.Offset):
		return schema.String
	case kinds == scalar.Bool:
		return schema.Bool
	case kinds == scalar.Time:
		return schema.Time
	case kinds.Only(scalar.Dates) && kinds.Has(scalar.Offset):
		return schema.Timestamp
	case kinds.Only(scalar.Dates) && kinds.Has(scalar.Clock|scalar.Midnight):
		return schema.DateTime
	case kinds.Only(scalar.Dates):
		return schema.Date
	case !kinds.Only(scalar.Numbers &^ (scalar.Code | scalar.BareExponent)), !kinds.Has(scalar.Number), l.respelled():
		return schema.String
	case kinds.Has(scalar.Float|scalar.NonFinite) && !kinds.Has(scalar.Long):
		return schema.Float64
	case !kinds.Has(scalar.Marked | scalar.Huge | scalar.Float | scalar.NonFinite):
		return schema.Int64
	}
	return cmp.Or(exactType(texts), schema.String)
}

// exactType gives the decimal type that holds every one of some numbers, if there is one.
func exactType(numbers scalar.Shape) schema.Type {
	for _, t := range []schema.Type{schema.Numeric, schema.BigNumeric} {
		if holdsDigits(schema.Field{Type: t}, numbers) {
			return t
		}
	}
	return ""
}

func holdsDigits(field schema.Field, numbers scalar.Shape) bool {
	whole, scale := field.DecimalDigits()
	overflows := field.Type == schema.Int64 && numbers.Kinds.Has(scalar.Huge)
	hasRoom := numbers.Whole <= whole && numbers.Scale <= scale
	return hasRoom && !overflows && !numbers.Kinds.Has(scalar.NonFinite)
}

// widenFor gives the field with a type that holds the texts too.
func widenFor(field schema.Field, texts scalar.Shape, l leaf) schema.Field {
	kinds := texts.Kinds
	wider := cmp.Or(inferType(texts, l), field.Type)
	codes := l.target.Inferred && kinds.Has(scalar.CodesOf(field.Type))
	numbers := kinds.Only(scalar.Numbers) && !codes && !l.respelled()
	// 20240131 is a date, and 0 and 1 are booleans, to a column that is one already.
	integers := func(digits int) scalar.Kind {
		if texts.Whole != digits {
			return 0
		}
		return scalar.Number
	}
	switch t := field.Type; {
	case t == schema.String, t == schema.Bytes:
		// BYTES are spelled in base64, which takes four characters for three.
		textTooLong := t == schema.String && l.seen.Longest > field.MaxLength
		base64TooLong := l.seen.Longest > (field.MaxLength+2)/3*4
		if textTooLong || base64TooLong {
			field.MaxLength = 0
		}
		return field
	case t == schema.JSON, t == schema.Geography,
		t == schema.Bool && kinds.Only(scalar.Bool|scalar.Flag|integers(0)|integers(1)),
		t == schema.Time && kinds.Only(scalar.Time),
		t == schema.Date && kinds.Only(scalar.Dates&^(scalar.Clock|scalar.Offset|scalar.Span)|integers(8)),
		t == schema.DateTime && kinds.Only(scalar.Dates&^(scalar.Offset|scalar.Span)|integers(8)),
		t == schema.Timestamp && kinds.Only(scalar.Dates|integers(8)),
		t.IsNumber() && numbers && (t == schema.Float64 || holdsDigits(field, texts)):
		return field
	case t.IsNumber() && numbers:
		// FLOAT64 would round what the column holds already, so it comes last.
		wider = cmp.Or(exactType(texts), schema.Float64)
	}
	return schema.Widen(field, schema.Field{Type: wider, Required: true})
}

// within bounds the digits of a NUMERIC column, with room for what a sample may have missed.
func (d *decider) within(l leaf, field schema.Field, texts scalar.Shape) schema.Digits {
	const in32Bits, in64Bits, room = 9, 18, 3
	scale := max(texts.Scale, 2)
	switch {
	case l.seen.Typed.Type != "" && !l.plan.Cast && texts.Kinds == 0 && !d.partial:
		return carriedDigits(l.seen.Typed)
	case l.seen.Typed.Type != "":
	case field.Precision > 0 && field.Precision <= in64Bits:
		return schema.Digits{Precision: field.Precision, Scale: field.Scale}
	case !texts.Kinds.Has(scalar.Numbers), scale > schema.NumericScale:
	case d.final && (d.partial || !texts.Kinds.Only(scalar.Numbers)):
	case texts.Whole+scale+room <= in32Bits:
		return schema.Digits{Precision: in32Bits, Scale: scale}
	case texts.Whole+scale+room <= in64Bits:
		return schema.Digits{Precision: in64Bits, Scale: scale}
	}
	return schema.Digits{}
}

// Bounds reports whether Field.Within holds the numbers of a column's texts.
func (p *Plan) Bounds(seen *Column) bool {
	within := p.Field.Within
	if within == (schema.Digits{Precision: p.Field.Precision, Scale: p.Field.Scale}) || within.Precision == 0 {
		return true
	}
	whole := within.Precision - within.Scale
	if p.Cast {
		whole-- // Rounding may add a digit.
	}
	for style, shape := range seen.Texts {
		if shape.Kinds == 0 {
			continue
		}
		shape = byMark(shape, p.Spellings[style].Decimal)
		if shape.Whole > whole || shape.Scale > within.Scale {
			return false
		}
	}
	return true
}

func carriedDigits(field schema.Field) schema.Digits {
	if field.Type != schema.Numeric {
		return schema.Digits{}
	}
	return cmp.Or(field.Within, schema.Digits{Precision: field.Precision, Scale: field.Scale})
}
