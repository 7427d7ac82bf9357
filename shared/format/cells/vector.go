package cells

import (
	"math/bits"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// lanes is how many cells a vector loop reads at once. It starts at a multiple of that, and stops at
// the first group that has a cell of over 16 bytes or one that the portable loop would not read.
const lanes = 4

// stretch is how many cells go another way before the vector loop is tried again.
const stretch = 64

// numberRules are what a vector loop needs besides its run.
type numberRules struct {
	quote, mark, wholeLimit, excess uint64
	float                           bool
}

// tally is what the numbers that a loop has read were like.
type tally struct {
	// largest is the greatest whole part plus one, and decimals has the bits of every fraction. They
	// and marked leave out the numbers that are open.
	largest, decimals, marked, open uint64
	// places is the most decimals of those that floats read, and suffix is not 0 if one had an exponent.
	places int
	suffix uint8
}

func (t *tally) add(tallies *[4][lanes]uint64) {
	for i := range lanes {
		t.largest, t.decimals = max(t.largest, tallies[0][i]), t.decimals|tallies[1][i]
		t.marked, t.open = t.marked|tallies[2][i], t.open|tallies[3][i]
	}
}

func (t *tally) shape(comma bool) (shape scalar.Shape) {
	only, open := scalar.PointOnly, scalar.PointOpen
	if comma {
		only, open = scalar.CommaOnly, scalar.CommaOpen
	}
	for shape.Whole < 19 && t.largest > scalar.Pow10(shape.Whole) {
		shape.Whole++
	}
	shape.Scale = max(t.places, (bits.Len64(t.decimals)+7)/8)
	when := func(seen bool, kinds scalar.Kind) scalar.Kind { return kinds * scalar.Kind(one(seen)) }
	shape.Kinds = when(t.largest|t.open != 0, scalar.Number) |
		when(t.largest > scalar.LargestExactFloat+1, scalar.Long) |
		when(t.marked != 0, scalar.Marked|only) | when(t.open != 0, open) |
		when(t.suffix != 0 || t.places > schema.NumericScale, scalar.Float)
	return shape
}

// numbers reads by the vector loop where it can, and by the portable one for a stretch where it cannot.
func (r *run) numbers(row int, integers, comma, float bool, shape *scalar.Shape) int {
	rules := numberRules{
		quote:      uint64(r.quote),
		mark:       '.',
		wholeLimit: min(r.wholeLimit, 1e8),
		excess:     r.excess,
		float:      float,
	}
	if comma {
		rules.mark = ','
	}
	if r.strict || !r.plain {
		rules.quote = noQuote
	}
	if float {
		rules.wholeLimit = exactWhole
	}
	var seen tally
	for end := row; row == end && row < r.count; {
		if row%lanes == 0 && !r.portable && hasVectors() {
			var tallies [4][lanes]uint64
			if integers {
				row = integersVector(r, &rules, row, &tallies)
			} else {
				row = decimalsVector(r, &rules, row, &tallies)
			}
			seen.add(&tallies)
		}
		switch end = min(row/stretch*stretch+stretch, r.count); {
		case integers:
			row = r.integers(row, end, &seen)
		case float:
			row = r.floats(row, end, &rules, &seen)
		default:
			row = r.decimals(row, end, byte(rules.mark), &seen)
		}
	}
	if seen != (tally{}) {
		shape.Add(seen.shape(comma))
	}
	return row
}
