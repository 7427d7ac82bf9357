package typed

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Decimal is a leaf of unscaled integers: Words, or Texts in big-endian two's complement. Along with
// Texts, Words may give each value a scale of its own. With no precision, any value may come.
func Decimal(precision, scale int) *Leaf {
	l := newLeaf(schema.BigNumeric, func(l *Leaf, count int, valid []byte) arrow.Array {
		if l.decoded.Type == schema.Numeric {
			return rows.NewFixed(l.decoded.ArrowType(), spread(l.toNumerics(count, scale), count, valid), valid)
		}
		CheckSize(0, 32*count)
		l.limbs = rows.Resize(l.limbs, 4*count)
		values := rows.Reinterpret[[4]uint64](l.limbs)[:max(len(l.Words), l.Texts.Len())]
		for i := range values {
			values[i] = l.rescale(i, scale, schema.BigNumericScale)
		}
		return rows.NewFixed(l.decoded.ArrowType(), spread(values, count, valid), valid)
	})
	if precision > 0 && scale >= 0 && scale <= schema.NumericScale && precision-scale <= 29 {
		l.decoded.Type = schema.Numeric
		if precision <= 18 && scale <= precision {
			l.decoded.Within = schema.Digits{Precision: precision, Scale: scale}
		}
		l.natural = l.decoded
	}
	return l
}

func (l *Leaf) numerics(count int) []decimal128.Num {
	l.limbs = rows.Resize(l.limbs, 2*count)
	return rows.Reinterpret[decimal128.Num](l.limbs)
}

func (l *Leaf) toNumerics(count, scale int) []decimal128.Num {
	values, within := l.numerics(count)[:max(len(l.Words), l.Texts.Len())], l.decoded.Within
	factor, bound := scalar.Pow10(schema.NumericScale-scale), uint64(1e18)
	if within.Precision > 0 {
		bound = scalar.Pow10(within.Precision)
	}
	stored := l.Texts.Len() > 0
	for i := range values {
		var word int64
		short := true
		if stored {
			word, short = shortInteger(l.Texts.At(i))
			short = short && (len(l.Words) == 0 || l.Words[i] == int64(scale))
		} else {
			word = l.Words[i]
		}
		if short && uint64(word)+bound-1 <= 2*bound-2 {
			high, low := bits.Mul64(uint64(word), factor)
			values[i] = decimal128.New(int64(high-factor&uint64(word>>63)), low)
			continue
		}
		wide := l.rescale(i, scale, schema.NumericScale)
		values[i] = decimal128.New(int64(wide[1]), wide[0])
	}
	return values
}

// shortInteger reads big-endian two's complement, and reports whether the value is an int64.
func shortInteger(stored []byte) (word int64, ok bool) {
	if len(stored) == 16 {
		word = int64(binary.BigEndian.Uint64(stored[8:]))
		return word, int64(binary.BigEndian.Uint64(stored)) == word>>63
	}
	for i, b := range stored {
		if i == 0 {
			word = int64(int8(b))
		} else if word<<8>>8 != word {
			return 0, false
		} else {
			word = word<<8 | int64(b)
		}
	}
	return word, true
}

// rescale gives any one value at the engine's scale, or notes that it does not fit.
func (l *Leaf) rescale(place, scale, target int) (limbs [4]uint64) {
	n := &l.numbers
	if l.Texts.Len() == 0 {
		n.value.SetInt64(l.Words[place])
	} else {
		stored := l.Texts.At(place)
		if n.value.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
			n.value.Sub(&n.value, n.rest.Lsh(n.rest.SetInt64(1), uint(8*len(stored))))
		}
		if len(l.Words) > 0 {
			scale = int(l.Words[place])
		}
	}
	if n.value.BitLen() > 4000 || scale < -1000 || scale > 1000 {
		l.Misfit(place, "a decimal of over 1,000 digits does not fit %s", l.decoded.Type)
		return limbs
	}
	// The value may have only the digits that its column has, or that Within has promised.
	whole, fraction := l.decoded.DecimalDigits()
	if within := l.decoded.Within; within.Precision > 0 {
		whole, fraction = within.Precision-within.Scale, within.Scale
	}
	if n.rest.SetInt64(0); scale > fraction {
		n.scaled.QuoRem(&n.value, n.power(scale-fraction), &n.rest)
	} else {
		n.scaled.Mul(&n.value, n.power(fraction-scale))
	}
	fits := n.rest.Sign() == 0 && (target == schema.BigNumericScale || n.scaled.CmpAbs(n.power(whole+fraction)) < 0)
	negative := n.scaled.Mul(&n.scaled, n.power(target-fraction)).Sign() < 0
	if negative {
		n.scaled.Not(&n.scaled)
	}
	if !fits || n.scaled.BitLen() > 255 {
		l.Misfit(place, "%s does not fit %s with %d digits before the point and %d after",
			n.spell(scale), l.decoded.Type, whole, fraction)
		return limbs
	}
	var bytes [32]byte
	n.scaled.FillBytes(bytes[:])
	for i := range limbs {
		if limbs[i] = binary.BigEndian.Uint64(bytes[24-8*i:]); negative {
			limbs[i] = ^limbs[i]
		}
	}
	return limbs
}

// numbers is scratch memory for decimals that are too long for machine words.
type numbers struct {
	value, scaled, rest big.Int
	powers              []*big.Int
}

func (n *numbers) power(exponent int) *big.Int {
	if n.powers == nil {
		n.powers = append(n.powers, big.NewInt(1))
	}
	for len(n.powers) <= exponent {
		n.powers = append(n.powers, new(big.Int).Mul(n.powers[len(n.powers)-1], big.NewInt(10)))
	}
	return n.powers[exponent]
}

func (n *numbers) spell(scale int) string {
	if scale < 0 {
		return fmt.Sprintf("%de%d", &n.value, -scale)
	}
	return new(big.Rat).SetFrac(&n.value, n.power(scale)).FloatString(scale)
}
