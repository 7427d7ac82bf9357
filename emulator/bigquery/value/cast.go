package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Text spells a scalar as CAST(v AS STRING) does.
func Text(v any, t schema.Type) string {
	switch v := v.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return floatText(v)
	case time.Time:
		return TimeText(v, t)
	}
	return fmt.Sprint(v)
}

// floatText uses 15 digits where they give the number back, else 17.
func floatText(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	}
	text := strconv.FormatFloat(f, 'g', 15, 64)
	if back, _ := strconv.ParseFloat(text, 64); back != f {
		return strconv.FormatFloat(f, 'g', 17, 64)
	}
	return text
}

// Parse reads a scalar as CAST from STRING does; JSON and GEOGRAPHY as their parsing functions do.
func Parse(text string, t schema.Type) (any, error) {
	if element, isRange := RangeElement(t); isRange {
		return parseRange(text, element, Parse)
	}
	trimmed := strings.TrimSpace(text)
	switch t {
	case schema.Bool:
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower == "true", nil
		}
	case schema.Int64:
		base := 10
		if unsigned := strings.TrimLeft(trimmed, "+-"); len(unsigned) > 2 && strings.EqualFold(unsigned[:2], "0x") {
			base = 0
		}
		if n, err := strconv.ParseInt(trimmed, base, 64); err == nil && !strings.Contains(text, "_") {
			return n, nil
		}
	case schema.Float64:
		f, err := strconv.ParseFloat(trimmed, 64)
		if (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(text, "_") {
			return f, nil
		}
	case schema.Numeric, schema.BigNumeric:
		if d, ok := ParseDecimal(trimmed); ok {
			if d, err := d.As(t); err == nil {
				return d, nil
			}
		}
		return nil, failure.Worded("Invalid %s value: %s", t, text)
	case schema.Date, schema.Time, schema.DateTime, schema.Timestamp:
		return ParseTime(text, t, time.UTC)
	case schema.JSON:
		return CanonicalJSON(text, false)
	case IntervalType:
		return ParseInterval(text)
	case schema.Geography:
		return ParseGeography(text)
	case schema.String:
		if !utf8.ValidString(text) {
			return nil, failure.Worded("Invalid cast of bytes to UTF8 string")
		}
		return text, nil
	case schema.Bytes:
		return text, nil
	}
	return nil, failure.Worded("Bad %s value: %s",
		strings.Replace(strings.ToLower(string(t)), "float64", "double", 1), text)
}

// Cast converts a value as CAST does. Structs convert member by member, in order.
func Cast(v any, from, to schema.Field) (any, error) {
	switch {
	case v == nil:
		return nil, nil
	case from.Repeated || from.Type == schema.Struct:
		parts := v.([]any)
		cast := make([]any, len(parts))
		for i, part := range parts {
			var err error
			if cast[i], err = Cast(part, Part(from, i), Part(to, i)); err != nil {
				return nil, err
			}
		}
		return cast, nil
	case from.Type == to.Type:
		return v, nil
	case from.Type == schema.String || from.Type == schema.Bytes:
		return Parse(v.(string), to.Type)
	case to.Type == schema.String:
		return Text(v, from.Type), nil
	}
	switch v := v.(type) {
	case time.Time:
		return Narrow(v, to.Type), nil
	case bool:
		return int64(rank(v)), nil
	case int64:
		return castDecimal(Decimal{Units: big.NewInt(v)}, to.Type)
	case Decimal:
		return castDecimal(v, to.Type)
	case float64:
		exact := new(big.Rat).SetFloat64(v)
		switch {
		case exact == nil:
			return nil, failure.Worded("Illegal conversion of non-finite floating point number to %s: %s",
				to.Type, floatText(v))
		case to.Type == schema.Int64:
			return castDecimal(Decimal{Units: Quotient(exact.Num(), exact.Denom(), HalfAway)}, to.Type)
		}
		return DecimalOf(exact, to.Type)
	}
	return nil, failure.Worded("Invalid cast from %s to %s", from.TypeName(), to.TypeName())
}

// Part is the type of an array's elements, or of a struct's member i.
func Part(f schema.Field, i int) schema.Field {
	if f.Repeated {
		return f.Element()
	}
	return f.Fields[i]
}

func castDecimal(d Decimal, to schema.Type) (any, error) {
	switch to {
	case schema.Bool:
		return d.Units.Sign() != 0, nil
	case schema.Float64:
		return d.Float(), nil
	case schema.Int64:
		if whole := d.Rescale(0, HalfAway).Units; whole.IsInt64() {
			return whole.Int64(), nil
		}
		return nil, fmt.Errorf("int64 out of range: %s", d)
	}
	return d.As(to)
}

// Fit returns v as column f stores it, or why the column refuses it: a NULL array becomes an empty
// one and a decimal is rounded to the column's scale. It changes v's parts in place.
func Fit(v any, f schema.Field) (any, error) {
	switch v := v.(type) {
	case nil:
		if f.Repeated {
			return []any{}, nil
		}
		if f.Required {
			return nil, failure.Worded("Required field %s cannot be null", f.Name)
		}
	case []any:
		for i, part := range v {
			if part == nil && f.Repeated {
				return nil, failure.Worded("Array cannot have a null element; error in writing field %s", f.Name)
			}
			var err error
			if v[i], err = Fit(part, Part(f, i)); err != nil {
				return nil, err
			}
		}
	case string:
		if f.MaxLength > 0 && len(v) > f.MaxLength {
			length := len(v)
			if f.Type == schema.String {
				length = utf8.RuneCountInString(v)
			}
			if length > f.MaxLength {
				return nil, failure.Worded("Field %s: %s has maximum length %d but got a value with length %d",
					f.Name, f.TypeName(), f.MaxLength, length)
			}
		}
	case Decimal:
		if f.Precision > 0 {
			rounded := v.Rescale(f.Scale, HalfAway)
			if rounded.Units.CmpAbs(Pow10(f.Precision)) >= 0 {
				return nil, failure.Worded(
					"Field %s: %s has precision %d and scale %d but got a value that is not in range: %s",
					f.Name,
					f.TypeName(),
					f.Precision,
					f.Scale,
					v,
				)
			}
			return rounded.As(f.Type)
		}
	case time.Time:
		return InRange(v, f.Type)
	}
	return v, nil
}
