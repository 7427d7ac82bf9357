package schema

import "slices"

// IsNumber reports whether the type is INT64, NUMERIC, BIGNUMERIC or FLOAT64.
func (t Type) IsNumber() bool {
	return t == Int64 || t == Numeric || t == BigNumeric || t == Float64
}

// IsInstant reports whether the type is DATE, DATETIME or TIMESTAMP.
func (t Type) IsInstant() bool { return t == Date || t == DateTime || t == Timestamp }

// DecimalDigits gives how many digits an INT64, NUMERIC or BIGNUMERIC field holds before and after
// the point. Plain BIGNUMERIC also holds some values with one more digit before it.
func (f Field) DecimalDigits() (whole, scale int) {
	switch {
	case f.Precision > 0:
		return f.Precision - f.Scale, f.Scale
	case f.Type == Int64:
		return 19, 0
	case f.Type == Numeric:
		return 29, NumericScale
	}
	return 38, BigNumericScale
}

// SameType reports whether two fields have one type, with its parameters and members.
func SameType(a, b Field) bool {
	return a.Type == b.Type && a.Repeated == b.Repeated &&
		a.Precision == b.Precision && a.Scale == b.Scale && a.MaxLength == b.MaxLength &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y Field) bool { return x.Name == y.Name && SameType(x, y) })
}

// Widen gives a with the narrowest type that holds the values of both fields. STRUCT members are
// merged by name, those of a first. Scalars with nothing else in common give STRING, and different
// shapes JSON. A field with no type gives way to the other.
func Widen(a, b Field) Field {
	if b.Type == "" {
		return a
	}
	wide := a
	wide.Required = a.Required && b.Required
	if a.Within != b.Within || a.Type != b.Type {
		wide.Within = Digits{}
	}
	plain := func(t Type) Field {
		wide.Type = t
		wide.Fields = nil
		wide.Precision, wide.Scale, wide.MaxLength = 0, 0, 0
		return wide
	}
	switch {
	case a.Type == "":
		b.Name = a.Name
		b.Required = a.Required
		b.Description = a.Description
		b.Default = a.Default
		return b
	case a.Repeated != b.Repeated:
		wide.Repeated = false
		return plain(JSON)
	case a.Type == Struct && b.Type == Struct:
		wide.Fields = widenMembers(a.Fields, b.Fields)
		return wide
	case a.Type == Struct || b.Type == Struct || a.Type == JSON || b.Type == JSON:
		return plain(JSON)
	case a.Type == b.Type && a.MaxLength > 0 && b.MaxLength > 0:
		wide.MaxLength = max(a.MaxLength, b.MaxLength)
		return wide
	case a.Precision > 0 && b.Precision > 0:
		wide.Type = later(a.Type, b.Type)
		wide.Scale = max(a.Scale, b.Scale)
		wide.Precision = wide.Scale + max(a.Precision-a.Scale, b.Precision-b.Scale)
		return wide
	case a.Type == b.Type, sameFamily(a.Type, b.Type):
		return plain(later(a.Type, b.Type))
	}
	return plain(String)
}

// sameFamily reports whether both types are numbers, or both are dates and moments.
func sameFamily(a, b Type) bool {
	return a.IsNumber() && b.IsNumber() || a.IsInstant() && b.IsInstant()
}

// later gives the wider of two types of one family.
func later(a, b Type) Type {
	order := []Type{Int64, Numeric, BigNumeric, Float64, Date, DateTime, Timestamp}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

func widenMembers(a, b Schema) Schema {
	members := slices.Clone(a)
	for i, member := range members {
		if other, found := b.Find(member.Name); found {
			members[i] = Widen(member, other)
		} else {
			members[i].Required = false
		}
	}
	for _, member := range b {
		if a.Index(member.Name) < 0 {
			member.Required = false
			members = append(members, member)
		}
	}
	return members
}

// Fits reports whether a typed column may go into a column of another type, each value being
// checked as it is converted: numbers among themselves, dates and moments among themselves, text
// into any type that it can spell, and anything into JSON. A STRUCT fits if all its members do.
func Fits(from, to Field) bool {
	switch {
	case to.Type == JSON && !to.Repeated:
		return true
	case from.Repeated != to.Repeated:
		return false
	case from.Type == Struct && to.Type == Struct:
		return !slices.ContainsFunc(from.Fields, func(member Field) bool {
			other, found := to.Fields.Find(member.Name)
			return !found || !Fits(member, other)
		})
	case from.Type == to.Type, to.Type == JSON:
		return true
	case from.Type == String:
		return to.Type != Struct
	case to.Type == String:
		// Old Parquet writers store text as bare bytes.
		return from.Type == JSON || from.Type == Geography || from.Type == Bytes
	case from.Type == Bytes:
		// BigQuery's Parquet extracts store shapes as well-known binary.
		return to.Type == Geography
	}
	return sameFamily(from.Type, to.Type)
}

// HasText reports whether a field is a scalar whose values a STRING can hold.
func (f Field) HasText() bool { return !f.Repeated && f.Type != Struct && f.Type != Bytes }
