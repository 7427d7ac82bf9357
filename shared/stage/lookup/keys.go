package lookup

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// keyColumn holds values of any scalar type as integers or as byte strings, which are equal and
// ordered just as the values are. Where Arrow's own memory is such, it is not copied.
type keyColumn struct {
	ints    []int64
	offsets []int32
	data    []byte
	// beyond, if set, is 1 for a row that lies above every value, and -1 for one below.
	beyond []int8
}

// notANumber stands for every NaN. No other float has this key.
const notANumber = math.MinInt64

func newKeyColumn(values arrow.Array) keyColumn {
	switch values.DataType().ID() {
	case arrow.STRING, arrow.BINARY:
		return keyColumn{offsets: rows.Offsets(values), data: rows.Bytes(values)}
	case arrow.DECIMAL128, arrow.DECIMAL256:
		return decimalKeys(values)
	case arrow.DATE32:
		return intKeys(rows.Values[int32](values), func(day int32) int64 { return int64(day) })
	case arrow.FLOAT64:
		return intKeys(rows.Values[float64](values), floatKey)
	case arrow.BOOL:
		ints, truths := make([]int64, values.Len()), rows.Truths(values)
		for i := range ints {
			if truths.At(i) {
				ints[i] = 1
			}
		}
		return keyColumn{ints: ints}
	}
	return keyColumn{ints: rows.Values[int64](values)}
}

func intKeys[T any](values []T, key func(T) int64) keyColumn {
	ints := make([]int64, len(values))
	for i, value := range values {
		ints[i] = key(value)
	}
	return keyColumn{ints: ints}
}

func floatKey(value float64) int64 {
	magnitude := int64(math.Float64bits(math.Abs(value)))
	switch {
	case math.IsNaN(value):
		return notANumber
	case value < 0:
		return -magnitude
	}
	return magnitude
}

// decimalKeys turns little-endian two's complement into big-endian with the sign flipped.
func decimalKeys(values arrow.Array) keyColumn {
	width := values.DataType().(arrow.FixedWidthDataType).Bytes()
	k := keyColumn{offsets: make([]int32, values.Len()+1)}
	if values.Len() > 0 {
		k.data = slices.Clone(values.Data().Buffers()[1].Bytes()[values.Data().Offset()*width:][:values.Len()*width])
	}
	for i := range values.Len() {
		k.offsets[i+1] = int32((i + 1) * width)
		slices.Reverse(k.at(i))
		k.at(i)[0] ^= 0x80
	}
	return k
}

func (k *keyColumn) at(row int) []byte { return k.data[k.offsets[row]:k.offsets[row+1]] }

// openEnds puts the NULLs where they meet a condition with any value.
func (k *keyColumn) openEnds(values arrow.Array, op string) {
	side := int8(1)
	if op[0] == '<' {
		side = -1
	}
	k.beyond = make([]int8, values.Len())
	for row := range k.beyond {
		if values.IsNull(row) {
			k.beyond[row] = side
		}
	}
}

func (k *keyColumn) side(row int) int8 {
	if k.beyond == nil {
		return 0
	}
	return k.beyond[row]
}

func (k *keyColumn) compare(row int, other *keyColumn, otherRow int) int {
	if own, others := k.side(row), other.side(otherRow); own != 0 || others != 0 {
		return cmp.Compare(own, others)
	}
	if k.offsets == nil {
		return cmp.Compare(k.ints[row], other.ints[otherRow])
	}
	return bytes.Compare(k.at(row), other.at(otherRow))
}

func (k *keyColumn) equal(row int, other *keyColumn, otherRow int) bool {
	if k.offsets == nil {
		return k.ints[row] == other.ints[otherRow]
	}
	return bytes.Equal(k.at(row), other.at(otherRow))
}

// mixInto adds the values from row first on to the hashes of their rows.
func (k *keyColumn) mixInto(hashes []uint64, first int) {
	mix := func(hash, value uint64) uint64 {
		high, low := bits.Mul64(hash^value^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
		return (high ^ low) * 0x8bb84b93962eacc9
	}
	for i := range hashes {
		if k.offsets == nil {
			hashes[i] = mix(hashes[i], uint64(k.ints[first+i]))
		} else {
			hashes[i] = mix(hashes[i], xxh3.Hash(k.at(first+i)))
		}
	}
}

// keys are the columns that a lookup's conditions compare, on either side.
type keys struct {
	columns []keyColumn
	count   int
	// unmatchable marks rows with a NULL, or a NaN where order counts. It is nil if there are none.
	unmatchable []bool
}

// newKeys takes a NULL for an open end in the columns that are marked so.
func newKeys(values []arrow.Array, ops []string, count int, open ...bool) keys {
	k := keys{count: count}
	for c, column := range values {
		key := newKeyColumn(column)
		if c < len(open) && open[c] {
			key.openEnds(column, ops[c])
		}
		k.columns = append(k.columns, key)
		ordersFloats := column.DataType().ID() == arrow.FLOAT64 && c < len(ops) && ops[c] != "=" && ops[c] != "!="
		if column.NullN() == 0 && !ordersFloats {
			continue
		}
		if k.unmatchable == nil {
			k.unmatchable = make([]bool, count)
		}
		for row := range count {
			if key.side(row) == 0 && (column.IsNull(row) || (ordersFloats && key.ints[row] == notANumber)) {
				k.unmatchable[row] = true
			}
		}
	}
	return k
}

func (k *keys) matchable(row int) bool { return k.unmatchable == nil || !k.unmatchable[row] }

// identity spells some of a row's columns as a key for a map.
func identity(buffer []byte, columns []keyColumn, row int) []byte {
	for i := range columns {
		if column := &columns[i]; column.offsets == nil {
			buffer = binary.AppendVarint(buffer, column.ints[row])
		} else {
			buffer = append(binary.AppendUvarint(buffer, uint64(len(column.at(row)))), column.at(row)...)
		}
	}
	return buffer
}
