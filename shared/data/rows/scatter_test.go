package rows_test

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/rows"
)

func TestScatteredArraysThatShareMemoryKeepTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var scatterer rows.Scatterer
	for range 50 {
		scatterer.Reset()
		count := 1 + random.IntN(300)
		var sources, scattered []arrow.Array
		var places [][]int32
		for column := range 60 {
			var at []int32
			for row := random.IntN(2 * count); row < count; row += 1 + random.IntN(count) {
				at = append(at, int32(row))
			}
			source := randomScalars(random, column, len(at))
			sources, places = append(sources, source), append(places, at)
			scattered = append(scattered, scatterer.Scatter(source, at, count))
		}
		for column, got := range scattered {
			if got.Len() != count || got.NullN() != count-len(places[column]) {
				t.Fatalf(
					"%d rows with %d NULLs, for %d values in %d",
					got.Len(),
					got.NullN(),
					len(places[column]),
					count,
				)
			}
			for i, place := range places[column] {
				if want := sources[column].ValueStr(i); got.ValueStr(int(place)) != want {
					t.Fatalf("row %d of column %d is %s, want %s", place, column, got.ValueStr(int(place)), want)
				}
			}
		}
	}
}

func randomScalars(random *rand.Rand, kind, count int) arrow.Array {
	words, offsets := make([]int64, count+1), make([]int32, count+1)
	for i := range count {
		words[i], offsets[i+1] = random.Int64()&0x7f7f7f7f7f7f7f7f, offsets[i]+random.Int32N(8)
	}
	switch kind % 4 {
	case 0:
		return rows.NewFixed(arrow.PrimitiveTypes.Int64, words[:count], nil)
	case 1:
		return rows.NewFixed(arrow.PrimitiveTypes.Int32, rows.Reinterpret[int32](words)[:count], nil)
	case 2:
		return rows.NewBools(count, rows.Reinterpret[byte](words), nil)
	}
	return rows.NewBytes(arrow.BinaryTypes.String, offsets, rows.Reinterpret[byte](words), nil)
}
