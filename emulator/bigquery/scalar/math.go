package scalar

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// exact is argument i, an integer or a decimal, as a fraction.
func (c call) exact(i int) *big.Rat {
	if d, ok := c.values[i].(value.Decimal); ok {
		return d.Rat()
	}
	return big.NewRat(c.int(i), 1)
}

// approximate is argument i, a number of any type, as a FLOAT64.
func (c call) approximate(i int) float64 {
	return must(value.Cast(c.values[i], c.Args[i], value.Of(schema.Float64))).(float64)
}

// result gives an exact number the function's result type.
func (c call) result(r *big.Rat) any {
	if c.Result.Type != schema.Int64 {
		return must(value.DecimalOf(r, c.Result.Type))
	}
	if !r.Num().IsInt64() {
		return fail("int64 overflow: " + c.spelled())
	}
	return r.Num().Int64()
}

// finite refuses a result that is not finite when the arguments are, as BigQuery does.
func (c call) finite(f float64) any {
	for i := range c.values {
		if arg := c.approximate(i); math.IsNaN(arg) || math.IsInf(arg, 0) {
			return must(value.Cast(f, value.Of(schema.Float64), c.Result))
		}
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return fail("Floating point error in function: " + c.spelled())
	}
	return must(value.Cast(f, value.Of(schema.Float64), c.Result))
}

func (c call) spelled() string {
	args := make([]string, len(c.values))
	for i, v := range c.values {
		args[i] = value.Text(v, c.Args[i].Type)
	}
	operator, ok := map[string]string{"$add": " + ", "$subtract": " - ", "$multiply": " * ", "$divide": " / "}[c.Name]
	if ok {
		return strings.Join(args, operator)
	}
	return strings.ToUpper(c.Name) + "(" + strings.Join(args, ", ") + ")"
}

// operator computes exactly, unless the result is a FLOAT64.
func operator(exact func(z, a, b *big.Rat) *big.Rat, approximate func(a, b float64) float64) body {
	return func(c call) any {
		switch c.Result.Type {
		case schema.Int64, schema.Numeric, schema.BigNumeric:
			return c.result(exact(new(big.Rat), c.exact(0), c.exact(1)))
		case schema.Float64:
			return c.finite(approximate(c.approximate(0), c.approximate(1)))
		}
		return timeOperator(c)
	}
}

func dividing(divide body) body {
	return func(c call) any {
		if c.approximate(1) == 0 {
			return fail("division by zero: " + c.spelled())
		}
		return divide(c)
	}
}

func wholeQuotient(z, a, b *big.Rat) *big.Rat {
	z.Quo(a, b)
	return z.SetInt(value.Quotient(z.Num(), z.Denom(), value.Down))
}

func arithmetic(name string) body {
	switch name {
	case "$cast":
		return func(c call) any { return must(value.Cast(c.values[0], c.Args[0], c.Result)) }
	case "$add":
		return operator((*big.Rat).Add, func(a, b float64) float64 { return a + b })
	case "$subtract":
		return operator((*big.Rat).Sub, func(a, b float64) float64 { return a - b })
	case "$multiply":
		return operator((*big.Rat).Mul, func(a, b float64) float64 { return a * b })
	case "$divide":
		return dividing(operator((*big.Rat).Quo, func(a, b float64) float64 { return a / b }))
	case "div":
		return dividing(operator(wholeQuotient, nil))
	case "mod":
		return dividing(operator(
			func(z, a, b *big.Rat) *big.Rat { return z.Sub(a, z.Mul(wholeQuotient(z, a, b), b)) },
			nil,
		))
	case "$unary_minus":
		negate := unary((*big.Rat).Neg, func(f float64) float64 { return -f })
		return func(c call) any {
			if c.Result.Type == value.IntervalType {
				return scaleInterval(c.interval(0), -1)
			}
			return negate(c)
		}
	case "abs":
		return unary((*big.Rat).Abs, math.Abs)
	case "sign":
		return unary(func(z, r *big.Rat) *big.Rat { return z.SetInt64(int64(r.Sign())) }, func(f float64) float64 {
			if f == 0 || math.IsNaN(f) {
				return f
			}
			return math.Copysign(1, f)
		})
	case "round":
		return rounder(value.HalfAway, math.Round)
	case "trunc":
		return rounder(value.Down, math.Trunc)
	case "floor":
		return rounder(value.Floor, math.Floor)
	case "ceil":
		return rounder(value.Ceiling, math.Ceil)
	case "parse_numeric", "parse_bignumeric":
		return func(c call) any {
			digits := strings.NewReplacer(",", "", " ", "").Replace(c.str(0))
			if unsigned, ok := strings.CutSuffix(digits, "-"); ok {
				digits = "-" + unsigned
			}
			return must(value.Parse(strings.TrimSuffix(digits, "+"), c.Result.Type))
		}
	case "$bitwise_left_shift", "$bitwise_right_shift":
		return shift
	case "bit_count":
		return func(c call) any {
			if n, ok := c.values[0].(int64); ok {
				return int64(bits.OnesCount64(uint64(n)))
			}
			count := 0
			for _, b := range []byte(c.str(0)) {
				count += bits.OnesCount8(b)
			}
			return int64(count)
		}
	}
	return nil
}

func unary(exact func(z, r *big.Rat) *big.Rat, approximate func(float64) float64) body {
	return func(c call) any {
		switch v := c.values[0].(type) {
		case float64:
			return approximate(v)
		case value.Interval:
			return scaleInterval(v, -1)
		}
		return c.result(exact(new(big.Rat), c.exact(0)))
	}
}

func rounder(rounding value.Rounding, approximate func(float64) float64) body {
	return func(c call) any {
		digits, rounding := int(max(-400, min(400, optional(c, 1, int64(0))))), rounding
		if optional(c, 2, "") == "ROUND_HALF_EVEN" {
			rounding = value.HalfEven
		}
		if d, ok := c.values[0].(value.Decimal); ok {
			return must(d.Rescale(digits, rounding).As(c.Result.Type))
		}
		f := c.approximate(0)
		if digits == 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return approximate(f)
		}
		// BigQuery scales in x87 extended precision, which decides the near ties.
		scale := new(big.Float).SetPrec(64).SetInt(value.Pow10(max(digits, -digits)))
		if digits < 0 {
			scale.Quo(big.NewFloat(1), scale)
		}
		scaled, _ := new(big.Float).SetPrec(64).Mul(big.NewFloat(f), scale).Rat(nil)
		whole := new(big.Float).SetPrec(64).SetInt(value.Quotient(scaled.Num(), scaled.Denom(), rounding))
		rounded, _ := whole.Quo(whole, scale).Float64()
		return c.finite(rounded)
	}
}

func shift(c call) any {
	n, isInteger := c.values[0].(int64)
	switch {
	case c.int(1) < 0:
		return fail("Bitwise shift by negative offset.")
	case !isInteger:
		bits, by, size := new(big.Int).SetBytes([]byte(c.str(0))), uint(c.int(1)), len(c.str(0))
		if c.Name == "$bitwise_left_shift" {
			bits.Lsh(bits, min(by, uint(8*size)))
		} else {
			bits.Rsh(bits, by)
		}
		return string(bits.FillBytes(make([]byte, 2*size))[size:])
	case c.Name == "$bitwise_left_shift":
		return n << c.int(1)
	}
	return int64(uint64(n) >> c.int(1))
}

func floats(name string) body {
	inverse := func(f func(float64) float64) func(float64) float64 {
		return func(x float64) float64 { return 1 / f(x) }
	}
	if f, ok := map[string]func(float64) float64{
		"sqrt":  math.Sqrt,
		"cbrt":  math.Cbrt,
		"exp":   math.Exp,
		"ln":    math.Log,
		"log10": log10,
		"sin":   math.Sin,
		"cos":   math.Cos,
		"tan":   math.Tan,
		"asin":  math.Asin,
		"acos":  math.Acos,
		"atan":  math.Atan,
		"sinh":  math.Sinh,
		"cosh":  math.Cosh,
		"tanh":  math.Tanh,
		"asinh": math.Asinh,
		"acosh": math.Acosh,
		"atanh": math.Atanh,
		"cot":   inverse(math.Tan),
		"sec":   inverse(math.Cos),
		"csc":   inverse(math.Sin),
		"coth":  inverse(math.Tanh),
		"sech":  inverse(math.Cosh),
		"csch":  inverse(math.Sinh),
	}[name]; ok {
		return inFloats(func(c call) float64 { return f(c.approximate(0)) })
	}
	switch name {
	case "pow":
		return power
	case "log":
		return inFloats(func(c call) float64 {
			if c.has(1) {
				return math.Log(c.approximate(0)) / math.Log(c.approximate(1))
			}
			return math.Log(c.approximate(0))
		})
	case "atan2":
		return inFloats(func(c call) float64 { return math.Atan2(c.float(0), c.float(1)) })
	case "ieee_divide":
		return func(c call) any { return c.float(0) / c.float(1) }
	}
	return nil
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	if whole := math.Round(math.Log10(x)); math.Pow(10, whole) == x {
		return whole
	}
	return math.Log10(x)
}

// inFloats computes in FLOAT64, and refuses a decimal result that needs more digits than that has.
func inFloats(f func(call) float64) body {
	return func(c call) any {
		result := f(c)
		if c.Result.Type == schema.BigNumeric ||
			c.Result.Type == schema.Numeric && math.Abs(result) >= 1e6 && !math.IsInf(result, 0) {
			return unsupported(fmt.Sprintf("%s to the precision of %s; cast to FLOAT64", c.spelled(), c.Result.Type))
		}
		return c.finite(result)
	}
}

func power(c call) any {
	exponent := c.approximate(1)
	if c.Result.Type != schema.Float64 && exponent == math.Trunc(exponent) && exponent >= 0 && exponent <= 1000 {
		base, n := c.exact(0), big.NewInt(int64(exponent))
		return c.result(new(big.Rat).SetFrac(
			new(big.Int).Exp(base.Num(), n, nil),
			new(big.Int).Exp(base.Denom(), n, nil),
		))
	}
	return inFloats(func(c call) float64 { return math.Pow(c.approximate(0), c.approximate(1)) })(c)
}
