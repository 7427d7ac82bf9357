package cells

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// run is a column's cells and values as the tight loops take them, without bounds checks. Each loop
// starts at a row, and returns the first that it cannot read. Loads may pass a cell's end, by less
// than scan.Padding.
type run struct {
	data, bounds, rows, words, valid unsafe.Pointer
	count                            int
	gap                              uint32
	// quote is the syntax's, or a value that no byte has. With strict, quotes tell text from numbers.
	quote    uint32
	strict   bool
	plain    bool
	portable bool

	// A NUMERIC's whole part is below wholeLimit, and its decimals have no bits in excess.
	wholeLimit, excess uint64
	// A moment with no offset is known to be in UTC if inUTC, and one with an offset fits if zoned.
	inUTC, zoned bool
}

const noQuote = 256

func (c *column) newRun(cells *Cells, words []uint64, valid []byte) run {
	_ = cells.Data[:len(cells.Data)+scan.Padding]
	r := run{
		data: rows.Pointer(
			cells.Data,
		),
		rows:       rows.Pointer(cells.Rows),
		words:      rows.Pointer(words),
		valid:      rows.Pointer(valid),
		count:      len(cells.Rows),
		gap:        cells.Gap,
		quote:      noQuote,
		strict:     c.syntax.Kind == JSON && !c.syntax.Loose,
		plain:      cells.Plain,
		wholeLimit: math.MaxUint64, inUTC: true, zoned: true, portable: c.portable,
	}
	if r.count > 0 {
		r.bounds = rows.Pointer(cells.Bounds[cells.Column:])
	}
	if c.syntax.Quote != 0 {
		r.quote = uint32(c.syntax.Quote)
	}
	return r
}

// limit makes the loops leave alone what the field may not hold.
func (r *run) limit(field schema.Field, rules scalar.Rules) {
	if whole, scale := field.DecimalDigits(); field.Precision > 0 {
		r.wholeLimit, r.excess = scalar.Pow10(min(whole, 19)), ^uint64(0)<<(8*scale)
	}
	r.zoned = field.Type == schema.Timestamp
	r.inUTC = !r.zoned || rules.Zone == nil
}

func element[T any](base unsafe.Pointer, i int) *T {
	var value T
	return (*T)(unsafe.Add(base, i*int(unsafe.Sizeof(value))))
}

func load(at unsafe.Pointer, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(at, offset))[:])
}

func byteAt(at unsafe.Pointer, offset int) byte { return *(*byte)(unsafe.Add(at, offset)) }

// cell gives where a cell starts, and its size, which is not positive if it is empty.
func (r *run) cell(row int) (unsafe.Pointer, int) {
	bounds := (*[2]uint32)(unsafe.Add(r.bounds, 4*uintptr(*(*uint32)(unsafe.Add(r.rows, 4*row)))))
	start := bounds[0] + r.gap
	return unsafe.Add(r.data, start), int(int32(bounds[1] - start))
}

// inside leaves out the quotes of a cell that starts and ends with one, around something.
func (r *run) inside(at unsafe.Pointer, size int) (unsafe.Pointer, int) {
	if uint32(byteAt(at, 0)) == r.quote && size > 2 && uint32(byteAt(at, size-1)) == r.quote {
		return unsafe.Add(at, 1), size - 2
	}
	return at, size
}

func (r *run) null(row int) { *(*byte)(unsafe.Add(r.valid, row>>3)) &^= 1 << (row & 7) }

func (r *run) skipQuoted(row int) int {
	for ; row < r.count; row++ {
		if at, size := r.cell(row); size > 0 && uint32(byteAt(at, 0)) != r.quote {
			break
		}
	}
	return row
}

// fast runs the loop for a type, if it has one, and adds what it saw to the evidence.
func (c *column) fast(r *run, row int, kind schema.Type, mark string) int {
	// Where a loop has read nothing several times running, it is seldom tried.
	if c.slow || row == r.count || c.misses >= 4 && row%32 != 0 {
		return row
	}
	// The loops do not tell a decimal comma from a list, so they wait until a value has.
	if mark == "," && c.syntax.Bare == infer.CommaFile && !c.seen.Texts[infer.CommaFile].Kinds.Has(scalar.SureComma) {
		return row
	}
	end := c.loop(r, row, kind, mark)
	c.misses = (c.misses + 1) * one(end == row)
	return end
}

func (c *column) loop(r *run, row int, kind schema.Type, mark string) int {
	bare, quoted := &c.seen.Texts[c.syntax.Bare], &c.seen.Texts[c.syntax.Quoted]
	switch kind {
	case schema.Int64, schema.Numeric, schema.Float64:
		return r.numbers(row, kind == schema.Int64, mark == ",", kind == schema.Float64, bare)
	case schema.Bool:
		return r.bools(row, bare)
	case schema.Date:
		return r.dates(row, quoted)
	case schema.Time:
		return r.times(row, quoted)
	case schema.DateTime, schema.Timestamp:
		return r.moments(row, quoted)
	}
	return row
}

// store keeps a value that was read the long way.
func (r *run) store(row int, kind schema.Type, value *scalar.Value) {
	if value == nil {
		r.null(row)
		value = &scalar.Value{}
	}
	switch kind {
	case schema.Bool:
		*element[byte](r.words, row) = byte(value.Int)
	case schema.Date:
		*element[int32](r.words, row) = int32(value.Int)
	case schema.Float64:
		*element[float64](r.words, row) = value.Float
	case schema.Numeric:
		*element[[2]uint64](r.words, row) = [2]uint64(value.Decimal[:2])
	case schema.BigNumeric:
		*element[[4]uint64](r.words, row) = value.Decimal
	default:
		*element[int64](r.words, row) = value.Int
	}
}

// bools keeps a byte for each value.
func (r *run) bools(row int, shape *scalar.Shape) int {
	const wordTrue, wordFalse = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24, 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	lower := 0x20 * everyByte * uint64(one(!r.strict))
	var kinds scalar.Kind
	for ; row < r.count; row++ {
		at, size := r.cell(row)
		if size <= 0 {
			r.null(row)
			continue
		}
		if !r.strict {
			at, size = r.inside(at, size)
		}
		falsity := uint64(size - len("true"))
		word := (load(at, 0) | lower) & (1<<(8*size&63) - 1)
		if falsity > 1 || word != wordTrue+falsity*(wordFalse-wordTrue) {
			break
		}
		*element[byte](r.words, row) = byte(1 - falsity)
		kinds = scalar.Bool
	}
	shape.Kinds |= kinds
	return row
}

// packBits turns a byte for each row into a bit for each, in place. Their capacity must be whole words.
func packBits(truths []byte) []byte {
	count := (len(truths) + 7) / 8
	for i, word := range rows.Reinterpret[[8]byte](truths[:8*count]) {
		truths[i] = byte(binary.LittleEndian.Uint64(word[:]) & everyByte * 0x0102040810204080 >> 56)
	}
	return truths[:count]
}
