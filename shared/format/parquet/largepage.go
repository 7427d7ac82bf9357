package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// Some writers make one page of a whole chunk. Where such pages would not fit in memory side by side, those of plain
// values are decompressed a piece at a time.

const (
	pieceSize = 16 << 10
	// largePage is the least size at which that saves memory.
	largePage = 256 << 10
	// hugePage is the most that one page may take whole, as stored and decompressed together.
	hugePage = 96 << 20
)

// pieces is the rest of a page that is read so.
type pieces struct {
	stored *typed.Part
	source io.Reader
	// left counts the page's bytes that are not yet in the buffer.
	left   int
	buffer []byte
	hold   func(size int)
	// whole decompresses the page at once, and gives its last bytes.
	whole func(last int) []byte
}

// startLarge starts a page that is to be read in pieces, if this is one.
func (l *leafReader) startLarge(header *format.PageHeader) bool {
	page, size := &header.DataPageHeader.V, int(header.UncompressedPageSize)
	isPlain := header.Type == format.DataPage && page.Encoding == format.Plain && l.values.physical != format.Boolean
	isUsual := header.CRC == 0 &&
		(l.rep == 0 || page.RepetitionLevelEncoding == format.RLE) &&
		(l.def == 0 || page.DefinitionLevelEncoding == format.RLE)
	isAffordable := size+int(header.CompressedPageSize) <= hugePage && l.file.Spares(l.pageMemory, size)
	overhead, streams := codec.StreamMemory(l.codec)
	if !isPlain || !isUsual || !streams || size < largePage+overhead || isAffordable {
		return false
	}
	l.buffer, l.borrowed = nil, true
	offset := l.window.Offset()
	p := &pieces{stored: l.window.Part(int(header.CompressedPageSize)), left: size}
	p.source = typed.Must(codec.NewStream(l.codec, p.stored))
	p.hold = func(size int) { l.file.Hold(&l.pageMemory, overhead+size) }
	p.whole = func(last int) []byte {
		overhead += size
		p.hold(int(header.CompressedPageSize))
		stored := make([]byte, header.CompressedPageSize)
		l.file.Read(stored, offset, 0)
		return l.decompress(stored, size)[size-last:]
	}
	l.countPage(page.NumValues)
	var data []byte
	startLevels := func(levels *runs, greatest int32) {
		if greatest == 0 {
			return
		}
		var encoded []byte
		encoded, data = cutPrefixed(p.prefixed(data))
		overhead += len(encoded)
		levels.start(slices.Grow(slices.Clone(encoded), codec.Slack), bits.Len32(uint32(greatest)))
	}
	startLevels(&l.repRuns, l.rep)
	startLevels(&l.defRuns, l.def)
	l.values.start(format.Plain, data, l.pageLeft)
	l.values.pieces = p
	return true
}

// more gives the unread bytes with those that follow, at least size of them if the page has as many.
func (p *pieces) more(unread []byte, size int) []byte {
	if p == nil || len(unread) >= size {
		return unread
	}
	size = min(max(size, pieceSize), len(unread)+p.left)
	buffer := p.buffer
	if size+codec.Slack > cap(buffer) {
		p.hold(size)
		buffer = make([]byte, size+codec.Slack)
	}
	p.buffer = buffer[:size]
	kept := copy(p.buffer, unread)
	p.fill(p.buffer[kept:])
	return p.buffer
}

// prefixed gives more of a page, as far as the end of the bytes whose length the unread ones start with.
func (p *pieces) prefixed(unread []byte) []byte {
	unread = p.more(unread, 4)
	prefix, _ := cut(unread, 4)
	unread = p.more(unread, 4+int(binary.LittleEndian.Uint32(prefix)))
	cutPrefixed(unread)
	return unread
}

func (p *pieces) fill(buffer []byte) {
	n, err := io.ReadFull(p.source, buffer)
	if codec.ReachesTooFar(err) {
		p.source = bytes.NewReader(p.whole(p.left))
		n, err = io.ReadFull(p.source, buffer)
	}
	p.left -= typed.Must(n, err)
}

// finish reads on to the page's end, where a codec checks its sum.
func (p *pieces) finish() {
	if p == nil {
		return
	}
	for p.left > 0 {
		p.more(nil, 1)
	}
	if typed.Must(io.Copy(io.Discard, io.LimitReader(p.source, 1))) > 0 {
		typed.Corrupt("a page is longer than its header says")
	}
	typed.Must(io.Copy(io.Discard, p.stored))
}
