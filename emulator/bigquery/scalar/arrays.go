package scalar

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const maxGeneratedElements = 1 << 25

func arrays(name string) body {
	switch name {
	case "generate_array":
		return generateNumbers
	case "array_to_string":
		return func(c call) any {
			var parts []string
			for _, element := range c.list(0) {
				if element != nil {
					parts = append(parts, element.(string))
				} else if c.has(2) {
					parts = append(parts, c.str(2))
				}
			}
			return strings.Join(parts, c.str(1))
		}
	case "range_bucket":
		return func(c call) any {
			bounds := c.list(1)
			if slices.Contains(bounds, nil) || !slices.IsSortedFunc(bounds, value.Compare) {
				return fail("Elements in input array to RANGE_BUCKET must be in ascending order and not NULL.")
			}
			if f, ok := c.values[0].(float64); ok && math.IsNaN(f) {
				return nil
			}
			return int64(sort.Search(len(bounds), func(i int) bool {
				return value.Compare(bounds[i], c.values[0]) > 0
			}))
		}
	case "cosine_distance", "euclidean_distance":
		return distance
	}
	return nil
}

// vectors reads two arrays of numbers, or of dimensions and numbers, as pairs of coordinates.
func (c call) vectors() (pairs [][2]float64) {
	if c.Args[0].Type != schema.Struct && len(c.list(0)) != len(c.list(1)) {
		fail("Array length mismatch in " + strings.ToUpper(c.Name))
	}
	places := map[any]int{}
	for side := range 2 {
		given := map[any]bool{}
		for i, element := range c.list(side) {
			var dimension any = i
			if sparse, ok := element.([]any); ok {
				dimension, element = sparse[0], sparse[1]
			}
			if element == nil || dimension == nil || given[dimension] {
				fail("The vectors of " + strings.ToUpper(c.Name) + " cannot have a NULL, or a dimension twice")
			}
			if _, known := places[dimension]; !known {
				places[dimension], pairs = len(pairs), append(pairs, [2]float64{})
			}
			pairs[places[dimension]][side], given[dimension] = element.(float64), true
		}
	}
	return pairs
}

func distance(c call) any {
	var apart, product, first, second float64
	for _, pair := range c.vectors() {
		a, b := pair[0], pair[1]
		apart += (a - b) * (a - b)
		product += a * b
		first += a * a
		second += b * b
	}
	if c.Name == "euclidean_distance" {
		return math.Sqrt(apart)
	}
	if first == 0 || second == 0 {
		return fail("Cannot compute cosine distance against zero vector")
	}
	return 1 - product/(math.Sqrt(first)*math.Sqrt(second))
}

// sequence lists the values from argument 0 up or down to argument 1. A nil from next ends it.
func sequence(c call, direction int, next func(any) any) any {
	if direction == 0 {
		return fail("Sequence step cannot be 0.")
	}
	elements := []any{}
	for at := c.values[0]; at != nil && value.Compare(at, c.values[1]) != direction; at = next(at) {
		if elements = append(elements, at); len(elements) > maxGeneratedElements {
			return fail(strings.ToUpper(c.Name) + " produced too many elements")
		}
	}
	return elements
}

func generateNumbers(c call) any {
	element := c.Result.Element()
	number := func(n int64) any { return must(value.Cast(n, value.Of(schema.Int64), element)) }
	step := optional(c, 2, number(1))
	direction := value.Compare(step, number(0))
	return sequence(c, direction, func(at any) any {
		switch at := at.(type) {
		case float64:
			return at + step.(float64)
		case value.Decimal:
			return value.Decimal{Units: new(big.Int).Add(at.Units, step.(value.Decimal).Units), Scale: at.Scale}
		}
		if next := at.(int64) + step.(int64); cmp.Compare(next, at.(int64)) == direction {
			return next
		}
		return nil
	})
}
