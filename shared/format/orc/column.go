package orc

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// column reads one type of a file: a column, or a part of one.
type column struct {
	reader       *reader
	id           int
	kind         kind
	shortDecimal bool
	shape        *typed.Shape
	children     []*column

	// The stripe at hand.
	present, data, lengths, secondary runs
	dictionaryData                    stream
	hasDictionary                     bool
	known                             rows.Texts
	longest                           int // of the known texts

	packed, valid, chosen rows.Bits
	numbers               []int64
	offsets               []int32
	bytes                 []byte
	// These are the memory of its dictionary and of its batch.
	knownMemory, batchMemory typed.Holding
}

func (c *column) reset(encoding int64) {
	const dictionary, directV2, dictionaryV2 = 1, 2, 3
	if encoding > dictionaryV2 {
		typed.Refuse("the ORC encoding number %d is not supported", encoding)
	}
	integers := integersV1
	if encoding >= directV2 || c.shortDecimal {
		integers = integersV2
	}
	c.hasDictionary = encoding == dictionary || encoding == dictionaryV2
	c.dictionaryData = stream{buffer: c.dictionaryData.buffer}
	for _, r := range []*runs{&c.present, &c.data, &c.lengths, &c.secondary} {
		r.stream, r.ahead, r.bitsAhead, r.kind = stream{buffer: r.buffer}, nil, 0, integers
	}
	c.present.kind, c.data.signed, c.secondary.signed = octets, !c.hasDictionary, c.kind == decimalKind
	if c.kind == booleanKind || c.kind == byteKind || c.kind == unionKind {
		c.data.kind = octets
	}
}

// stream gives the reader for a kind of stream, or nil for one that holds no values, such as an index.
func (c *column) stream(kind int64) *stream {
	all := [...]*stream{
		&c.present.stream,
		&c.data.stream,
		&c.lengths.stream,
		&c.dictionaryData,
		nil,
		&c.secondary.stream,
	}
	if kind < int64(len(all)) {
		return all[kind]
	}
	return nil
}

func (c *column) readDictionary(count int) {
	c.known.Reset()
	if c.longest = 0; c.hasDictionary {
		typed.CheckSize(count, 0)
		c.readTexts(&c.known, &c.dictionaryData, count, &c.knownMemory)
		c.longest = c.known.Longest()
	}
}

// readPresent tells which of count rows have a value. The stream has a bit for each whose parent does.
func (c *column) readPresent(count int, parent []byte) (valid []byte, present int) {
	inParent := rows.BitmapOf(parent)
	if present = inParent.Count(count); c.present.window == nil {
		return parent, present
	}
	c.packed.Reset()
	c.present.readBits(&c.packed, present)
	c.valid.Reset()
	c.valid.AddSpread(rows.BitmapOf(c.packed.Bytes), inParent, count)
	return c.valid.Bytes, rows.BitmapOf(c.valid.Bytes).Count(count)
}

// read gives count rows, which are NULL where their parent is.
func (c *column) read(count int, parent []byte) rows.Checked {
	valid, present := c.readPresent(count, parent)
	switch {
	case c.shape.Leaf != nil:
		c.hold(&c.batchMemory, numberSize*count+c.shape.Leaf.Memory(count))
		c.readValues(c.shape.Leaf, present)
		c.hold(&c.batchMemory, c.memory(count))
		return c.shape.Leaf.Take(count, valid)
	case c.kind == structKind:
		return c.readMembers(c.shape, count, valid)
	case c.kind == unionKind:
		return c.readUnion(count, valid, present)
	}
	c.numbers = c.lengths.read(c.numbers[:0], present)
	c.offsets = append(c.offsets[:0], 0)
	total, lengths := 0, c.numbers
	for row := range count {
		if rows.BitmapOf(valid).At(row) {
			total, lengths = total+int(min(uint64(lengths[0]), 1<<32)), lengths[1:]
		}
		c.offsets = append(c.offsets, int32(total))
	}
	if typed.CheckSize(total, 0); c.kind == mapKind {
		return rows.CheckedList(c.offsets, c.readMembers(c.shape.Element, total, nil), valid)
	}
	return rows.CheckedList(c.offsets, c.children[0].read(total, nil), valid)
}

func (c *column) readMembers(shape *typed.Shape, count int, valid []byte) rows.Checked {
	members := make([]rows.Checked, len(c.children))
	for i, child := range c.children {
		members[i] = child.read(count, valid)
	}
	return rows.CheckedStruct(shape.Names(), count, members, valid)
}

func (c *column) readUnion(count int, valid []byte, present int) rows.Checked {
	c.numbers = c.data.read(c.numbers[:0], present)
	if slices.ContainsFunc(c.numbers, func(tag int64) bool { return int(byte(tag)) >= len(c.children) }) {
		typed.Corrupt("a value names a member that its union lacks")
	}
	members := make([]rows.Checked, len(c.children))
	for i, child := range c.children {
		child.chosen.Reset()
		tags := c.numbers
		for row := range count {
			if rows.BitmapOf(valid).At(row) {
				child.chosen.Add(int(byte(tags[0])) == i)
				tags = tags[1:]
			} else {
				child.chosen.Add(false)
			}
		}
		members[i] = child.read(count, child.chosen.Bytes)
	}
	return rows.CheckedStruct(c.shape.Names(), count, members, valid)
}

func (c *column) readValues(leaf *typed.Leaf, count int) {
	switch c.kind {
	case booleanKind:
		c.data.readBits(&leaf.Truths, count)
	case byteKind, shortKind, intKind, longKind:
		leaf.Words = c.data.read(leaf.Words, count)
	case floatKind:
		c.bytes = c.data.appendTo(c.bytes[:0], 4*count)
		for i := range count {
			leaf.AddFloat32(c.bytes[4*i:])
		}
	case doubleKind:
		leaf.Words = rows.Resize(leaf.Words, count)
		c.data.appendTo(rows.Reinterpret[byte](leaf.Words)[:0], 8*count)
	case dateKind:
		if leaf.Words = c.data.read(leaf.Words, count); c.reader.julian {
			for i, day := range leaf.Words {
				leaf.Words[i] = typed.FromJulian(day)
			}
		}
	case timestampKind, instantKind:
		leaf.Words, c.numbers = c.data.read(leaf.Words, count), c.secondary.read(c.numbers[:0], count)
		c.reader.toMicros(leaf.Words, c.numbers, c.kind == timestampKind)
	case decimalKind:
		c.readDecimals(leaf, count)
	default:
		if !c.hasDictionary {
			c.readTexts(&leaf.Texts, &c.data.stream, count, &c.batchMemory)
			return
		}
		c.numbers, c.offsets = c.data.read(c.numbers[:0], count), rows.Resize(c.offsets, count)
		for i, code := range c.numbers {
			c.offsets[i] = int32(min(uint64(code), math.MaxInt32))
		}
		leaf.AddKnown(c.known, c.offsets)
	}
}

func (c *column) readTexts(texts *rows.Texts, data *stream, count int, memory *typed.Holding) {
	c.numbers = c.lengths.read(c.numbers[:0], count)
	size := 0
	for _, length := range c.numbers {
		size += int(min(uint64(length), 1<<32))
		texts.Offsets = append(texts.Offsets, int32(size))
	}
	typed.CheckSize(0, size)
	c.hold(memory, numberSize*count+size)
	texts.Data = data.appendTo(slices.Grow(texts.Data, size+rows.Slack), size)
}

// numberSize is the memory for a value's length or code while it is decoded, and for its place in the batch.
const numberSize = 12

// memory is what a scalar's batch takes, with the runs that it is decoded from.
func (c *column) memory(count int) int {
	size := c.shape.Leaf.Memory(count) + 8*cap(c.numbers) + 4*cap(c.offsets) + cap(c.bytes)
	for _, r := range []*runs{&c.present, &c.data, &c.lengths, &c.secondary} {
		size += 8*cap(r.run) + cap(r.packed)
	}
	return size
}

// hold notes the size of buffers that never shrink.
func (c *column) hold(memory *typed.Holding, size int) {
	c.reader.file.Hold(memory, max(int(*memory), size))
}

// readDecimals turns zigzag numbers of up to 128 bits into two's complement, each with its own scale.
func (c *column) readDecimals(leaf *typed.Leaf, count int) {
	if c.shortDecimal {
		leaf.Words = c.data.read(leaf.Words, count)
		return
	}
	c.hold(&c.batchMemory, (numberSize+16)*count+leaf.Memory(count))
	leaf.Texts.Offsets = rows.Reserve(leaf.Texts.Offsets, count)
	leaf.Texts.Data = rows.Reserve(leaf.Texts.Data, 16*count)
	for range count {
		var low, high uint64
		for shift, b := uint(0), byte(0x80); b >= 0x80; shift += 7 {
			b = c.data.byte()
			part := uint64(b & 0x7f)
			if int(shift)+bits.Len64(part) > 128 {
				typed.Corrupt("a decimal has over 38 digits")
			}
			low, high = low|part<<shift, high|part>>(64-shift)|part<<(shift-64)
		}
		sign := -(low & 1)
		leaf.Texts.Data = binary.BigEndian.AppendUint64(
			binary.BigEndian.AppendUint64(leaf.Texts.Data, high>>1^sign),
			(low>>1|high<<63)^sign,
		)
		leaf.Texts.End()
	}
	leaf.Words = c.secondary.read(leaf.Words, count)
}
