package parquet

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	library "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/format/output"
)

type chunkReader[T any] interface {
	ReadBatch(size int64, values []T, defs, reps []int16) (int64, int, error)
	HasNext() bool
}

type chunkBounds[T any] interface {
	Min() T
	Max() T
}

// holds compares a chunk's statistics with its values, both as another library reads them.
func holds[T any](t *testing.T, column, statistics any, hasBounds bool, compare func(a, b T) int, isCut func(T) bool) {
	var values []T
	for reader := column.(chunkReader[T]); reader.HasNext(); {
		batch := make([]T, 1)
		_, count, err := reader.ReadBatch(1, batch, make([]int16, 1), make([]int16, 1))
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, batch[:count]...)
	}
	isNaN := func(value T) bool { return fmt.Sprint(value) == "NaN" }
	_, areFloats := any(values).([]float64)
	if hasBounds != (len(values) > 0 && (!areFloats || !slices.ContainsFunc(values, isNaN))) {
		t.Fatalf("%d values of %T, and bounds: %v", len(values), values, hasBounds)
	}
	if !hasBounds {
		return
	}
	bounds := statistics.(chunkBounds[T])
	first, last := slices.MinFunc(values, compare), slices.MaxFunc(values, compare)
	below, above := compare(first, bounds.Min()), compare(bounds.Max(), last)
	if min(below, above) < 0 || below > 0 && !isCut(first) || above > 0 && !isCut(last) {
		t.Errorf("values from %.80v to %.80v have the bounds %v and %v", first, last, bounds.Min(), bounds.Max())
	}
}

func never[T any](T) bool { return false }

func checkChunk(t *testing.T, column file.ColumnChunkReader, statistics metadata.TypedStatistics) {
	hasBounds := statistics != nil && statistics.HasMinMax()
	switch column.Type() {
	case library.Types.Boolean:
		compare := func(a, b bool) int { return cmp.Compare(strconv.FormatBool(a), strconv.FormatBool(b)) }
		holds(t, column, statistics, hasBounds, compare, never)
	case library.Types.Int32:
		holds(t, column, statistics, hasBounds, cmp.Compare[int32], never)
	case library.Types.Int64:
		holds(t, column, statistics, hasBounds, cmp.Compare[int64], never)
	case library.Types.Double:
		holds(t, column, statistics, hasBounds, cmp.Compare[float64], never)
	case library.Types.ByteArray:
		compare := func(a, b library.ByteArray) int { return bytes.Compare(a, b) }
		holds(
			t,
			column,
			statistics,
			hasBounds,
			compare,
			func(text library.ByteArray) bool { return len(text) > boundBytes },
		)
	default:
		signed := func(a, b library.FixedLenByteArray) int {
			return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
		}
		holds(t, column, statistics, hasBounds, signed, never)
	}
}

func TestStatisticsAreEachChunksLeastAndGreatest(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 2))
		columns := rowstest.Schema(r, 2)
		records, _ := rowstest.Batches(r, columns, 1+int(seed%3))
		isStaged := seed == 0
		reader, err := file.NewParquetReader(
			bytes.NewReader(write(t, columns, output.Options{Staging: isStaged}, records...)),
		)
		if err != nil {
			t.Fatal(err)
		}
		for group := range reader.NumRowGroups() {
			for leaf := range reader.RowGroup(group).NumColumns() {
				column, _ := reader.RowGroup(group).Column(leaf)
				chunk, _ := reader.RowGroup(group).MetaData().ColumnChunk(leaf)
				statistics, _ := chunk.Statistics()
				if !isStaged {
					checkChunk(t, column, statistics)
				} else if statistics != nil && statistics.HasMinMax() {
					t.Fatal("a staged file has statistics")
				}
			}
		}
	}
}

func TestALongTextHasAShortBoundAboveIt(t *testing.T) {
	for _, c := range []struct {
		start, want string
		isText      bool
	}{
		{strings.Repeat("a", 65), strings.Repeat("a", 63) + "b", true},
		{strings.Repeat("a", 62) + "日", strings.Repeat("a", 61) + "b", true},
		{"é" + strings.Repeat("\U0010ffff", 16), "ê", true},
		{"a" + strings.Repeat("\xff", 64), "b", false},
		{strings.Repeat("\xff", 65), "", false},
	} {
		if got := above([]byte(c.start)[:65], c.isText); string(got) != c.want {
			t.Errorf("above %q is %q", c.start, got)
		}
	}
}
