// Package avro reads and writes Avro object container files.
package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/typed"
)

const (
	magic    = "Obj\x01"
	syncSize = 16
)

// Format reads Avro files. Its slices are ranges of bytes, each with the blocks that start in it.
func Format() typed.Format { return typed.Format{Name: "Avro", Open: open} }

type reader struct {
	file         *typed.Fetcher
	codec        codec.Codec
	sync         []byte
	firstBlock   int64
	columns      []*node
	decompressor codec.Decompressor

	window      *typed.Window
	begin, end  int64 // where the slice's first block starts, and before which its last does
	wanted      []bool
	buffer      []byte
	blockMemory typed.Holding
	batchMemory typed.Holding
	block       cursor
	left        int64 // rows of the block
}

func open(file *typed.Fetcher) typed.Decoder {
	w := file.Window(0, file.Size()).Stream(0, 16<<10)
	if !bytes.HasPrefix(w.Peek(len(magic)), []byte(magic)) {
		typed.Corrupt("it does not start as Avro files do")
	}
	w.Take(len(magic))
	metadata := map[string]string{}
	for count := takeLong(w); count != 0; count = takeLong(w) {
		if count < 0 {
			count = -count
			takeLong(w)
		}
		for range count {
			key := takeText(w)
			metadata[key] = takeText(w)
		}
	}
	r := &reader{
		file:       file,
		sync:       bytes.Clone(w.Take(syncSize)),
		firstBlock: w.Offset(),
		columns:    parseColumns(metadata["avro.schema"]),
	}
	var known bool
	r.codec, known = map[string]codec.Codec{
		"": codec.None, "null": codec.None, "deflate": codec.Deflate, "snappy": codec.Snappy,
		"zstandard": codec.Zstd, "bzip2": codec.Bzip2, "xz": codec.XZ,
	}[metadata["avro.codec"]]
	if legacy, _ := typed.SparkCalendar(metadata); legacy {
		(&typed.Shape{Members: r.Columns()}).InLegacyCalendar()
	}
	if !known {
		typed.Refuse("the Avro codec %q is not supported", metadata["avro.codec"])
	}
	return r
}

// takeText reads a text of the header. A schema takes many times its size to parse.
func takeText(w *typed.Window) string {
	size := takeLong(w)
	if most := typed.MaxBytes() / 16; size > int64(most) && size <= w.Remaining() {
		typed.Refuse("the Avro file's schema or metadata is past the limit of %d MiB: write it with less, %s",
			most>>20, input.MoreMemory)
	}
	return string(w.Take(int(size)))
}

func takeLong(w *typed.Window) int64 {
	c := cursor{data: w.Peek(binary.MaxVarintLen64)}
	value := c.long()
	w.Take(c.at)
	return value
}

func (r *reader) Columns() []*typed.Shape { return shapes(r.columns) }

func (r *reader) Slices(size int64) []input.Slice {
	slices := []input.Slice{{Begin: r.firstBlock, End: r.file.Size(), Exact: true}}
	for begin := r.firstBlock; size > 0 && r.file.Size()-begin-size > size/2; {
		begin += size
		slices[len(slices)-1].End = begin
		slices = append(slices, input.Slice{Begin: begin, End: r.file.Size()})
	}
	return slices
}

func (r *reader) Start(slice input.Slice, wanted []bool) {
	r.wanted, r.end = wanted, slice.End
	from := slice.Begin
	if !slice.Exact {
		from = max(from, r.firstBlock) - syncSize
	}
	r.window = r.file.Window(from, r.file.Size()-from).Stream(slice.End+2<<20, 1<<20)
	// A block starts right after a sync marker.
	for found := slice.Exact; !found; {
		data := r.window.Peek(2 * syncSize)
		at := bytes.Index(data, r.sync)
		switch found = at >= 0 || int64(len(data)) == r.window.Remaining(); {
		case at >= 0:
			r.window.Take(at + syncSize)
		case found:
			r.window.Take(len(data))
		default:
			r.window.Take(len(data) - syncSize)
		}
	}
	r.begin = r.window.Offset()
}

func (r *reader) Bounds() (begin, end int64) { return r.begin, r.window.Offset() }

func (r *reader) Next(most int, columns []rows.Checked) int {
	count := 0
	r.block.made = 0
	for bytes := 0; count < most && bytes < 4<<20 && r.block.made < 1<<19 && (r.left > 0 || r.nextBlock()); count++ {
		start := r.block.at
		for _, column := range r.columns {
			column.read(&r.block)
		}
		r.left--
		bytes += r.block.at - start
	}
	size := 0
	for _, column := range r.columns {
		size += column.memory()
	}
	r.file.Hold(&r.batchMemory, size)
	for i, column := range r.columns {
		if values := column.take(); r.wanted[i] {
			columns[i] = values
		}
	}
	return count
}

func (r *reader) nextBlock() bool {
	for r.left == 0 {
		if r.block.at != len(r.block.data) {
			typed.Corrupt("a block has bytes after its last row")
		}
		if r.window.Offset() >= r.end {
			return false
		}
		count, size := takeLong(r.window), takeLong(r.window)
		if size < 0 || size > r.window.Remaining()-syncSize {
			typed.Corrupt("it ends inside the block at byte %d", r.window.Offset())
		}
		stored := r.window.Take(int(size) + syncSize)
		if !bytes.Equal(stored[size:], r.sync) {
			typed.Corrupt("the block before byte %d does not end with the sync marker", r.window.Offset())
		}
		r.block.data, r.block.at, r.left = r.decompress(stored[:size]), 0, count
		if count < 0 || count > int64(len(r.block.data))+int64(typed.MaxValues()) {
			typed.Corrupt("a block claims %d rows", count)
		}
	}
	return true
}

func (r *reader) decompress(stored []byte) []byte {
	if r.codec == codec.None {
		return stored
	}
	var checksum []byte
	if r.codec == codec.Snappy {
		stored, checksum = stored[:len(stored)-4], stored[len(stored)-4:]
	}
	most := typed.MaxBytes() / 2
	block, err := r.decompressor.Decompress(r.codec, r.buffer, stored, most)
	if errors.Is(err, codec.ErrTooLarge) {
		typed.Refuse("an Avro block is past the limit of %d MiB: write smaller ones, %s", most>>20, input.MoreMemory)
	}
	r.buffer = typed.Must(block, err)
	r.file.Hold(&r.blockMemory, cap(r.buffer))
	if checksum != nil && binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(r.buffer) {
		typed.Corrupt("the block before byte %d fails its checksum", r.window.Offset())
	}
	return r.buffer
}

// cursor walks the bytes of a block.
type cursor struct {
	data  []byte
	at    int
	made  int // values in the arrays and maps of this batch, which may take no bytes at all
	depth int // inside types that contain themselves
}

func (c *cursor) long() int64 {
	var stored uint64
	for i, b := range c.data[c.at:] {
		if stored |= uint64(b&0x7f) << (7 * i & 63); b < 0x80 && i < binary.MaxVarintLen64 {
			c.at += i + 1
			return int64(stored>>1) ^ -int64(stored&1)
		}
	}
	typed.Corrupt("it ends inside a number")
	return 0
}

func (c *cursor) fixed(size int64) []byte {
	if uint64(size) > uint64(len(c.data)-c.at) {
		typed.Corrupt("a block ends before its rows do")
	}
	c.at += int(size)
	return c.data[c.at-int(size) : c.at]
}

// choice reads the number of an enum's symbol or a union's branch.
func (c *cursor) choice(count int) int {
	choice := c.long()
	if uint64(choice) >= uint64(count) {
		typed.Corrupt("a value names choice %d of an enum or union of %d", choice, count)
	}
	return int(choice)
}
