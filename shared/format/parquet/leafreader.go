package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/spare"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// leafReader reads the pages of one column.
type leafReader struct {
	levels
	name   string
	number int
	values values

	// The batch that was last read. Outside lists, defs is empty if no value is NULL, and present stands for
	// levels of one bit.
	slots      int
	reps, defs []int32
	present    rows.Bits

	file *typed.Fetcher
	// These are the memory of its page, of its dictionary and of its batch.
	pageMemory, knownMemory, batchMemory typed.Holding

	window       *typed.Window
	codec        codec.Codec
	decompressor *codec.Decompressor
	buffer       []byte
	chunkLeft    int64 // slots in pages that have not been started
	pageLeft     int
	borrowed     bool // some of the page still lies in the window
	repRuns      runs
	defRuns      runs
	repsAhead    []int32 // decoded, to find where a row ends
	repsMemory   []int32
}

func newLeafReader(e *element, at levels, hints hints, number int) *leafReader {
	return &leafReader{levels: at, name: e.Name, number: number, values: newValues(e, hints, number)}
}

func (l *leafReader) startChunk(meta *chunkMeta, window *typed.Window, decompressor *codec.Decompressor) {
	codecs := [...]codec.Codec{
		codec.None,
		codec.Snappy,
		codec.Gzip,
		codec.HadoopLZO,
		codec.Brotli,
		codec.HadoopLZ4,
		codec.Zstd,
		codec.LZ4,
	}
	if uint(meta.Codec) >= uint(len(codecs)) {
		typed.Refuse("the Parquet codec number %d is not supported", meta.Codec)
	}
	if meta.Type != l.values.physical {
		typed.Corrupt("the column %s is of two types", l.name)
	}
	l.window, l.codec, l.decompressor, l.chunkLeft = window, codecs[meta.Codec], decompressor, meta.NumValues
	l.values.forgetDictionary()
	// Some writers make a whole chunk one page, which need not be held both as stored and decompressed.
	window.Begin = func() bool { return l.nextPage() && l.chunkLeft == 0 && !l.borrowed }
}

func (l *leafReader) endChunk() {
	if l.pageLeft > 0 || l.chunkLeft > 0 {
		typed.Corrupt("the column %s has more rows than its row group", l.name)
	}
	l.values.endPage()
	l.releaseBuffer()
}

// read decodes the levels and values of the next count rows.
func (l *leafReader) read(count int) {
	l.slots, l.reps, l.defs = 0, l.reps[:0], l.defs[:0]
	l.present.Reset()
	for (count > 0 || l.rep > 0) && (l.pageLeft > 0 || l.nextPage()) {
		slots := min(count, l.pageLeft)
		if l.rep == 0 {
			count -= slots
		} else if slots = l.readReps(&count); slots == 0 {
			break
		}
		l.values.decode(l.readDefs(slots))
		l.slots, l.pageLeft = l.slots+slots, l.pageLeft-slots
		typed.CheckSize(l.slots, len(l.values.Texts.Data))
		l.file.Hold(&l.batchMemory, 4*(cap(l.reps)+cap(l.defs)+cap(l.repsMemory))+l.values.memory(l.slots))
	}
	if count > 0 || l.rep > 0 && l.reps[0] != 0 {
		typed.Corrupt("the column %s lacks some of its rows", l.name)
	}
}

// readReps takes some levels of the page, but none past the rows that remain to be begun.
func (l *leafReader) readReps(remaining *int) (slots int) {
	if len(l.repsAhead) == 0 {
		l.repsMemory = rows.Resize(l.repsMemory, min(l.pageLeft, 1024))
		l.repRuns.read(l.repsMemory)
		l.repsAhead = l.repsMemory
	}
	left := *remaining
	for _, rep := range l.repsAhead {
		if left += int((rep - 1) >> 31); left < 0 {
			break
		}
		if rep > l.rep {
			typed.Corrupt("the column %s nests deeper than its schema", l.name)
		}
		slots++
	}
	l.reps = append(rows.Reserve(l.reps, slots), l.repsAhead[:slots]...)
	l.repsAhead, *remaining = l.repsAhead[slots:], max(0, left)
	return slots
}

// readDefs takes the levels of some slots, and gives how many of them have a value.
func (l *leafReader) readDefs(slots int) (present int) {
	if l.rep == 0 && l.def == 1 {
		l.defRuns.readBits(&l.present, slots)
		return rows.BitmapOf(l.present.Bytes).From(l.slots).Count(slots)
	}
	if l.rep == 0 && len(l.defs) == 0 && (l.def == 0 || l.defRuns.skip(l.def, slots)) {
		return slots
	}
	for len(l.defs) < l.slots {
		l.defs = append(l.defs, l.def)
	}
	var defs []int32
	l.defs, defs = rows.Extend(l.defs, slots)
	l.defRuns.read(defs)
	var beyond int32
	for _, def := range defs {
		present += int(uint32(l.def-1-def) >> 31)
		beyond |= l.def - def
	}
	if beyond < 0 {
		typed.Corrupt("the column %s nests deeper than its schema", l.name)
	}
	return present
}

// nextPage starts the chunk's next page of data, if there is one.
func (l *leafReader) nextPage() bool {
	for l.pageLeft == 0 && l.chunkLeft > 0 {
		l.values.endPage()
		header := l.readHeader()
		if l.startLarge(header) {
			continue
		}
		stored, size := l.window.Take(int(header.CompressedPageSize)), int(header.UncompressedPageSize)
		if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
			typed.Corrupt("a page of the column %s fails its checksum", l.name)
		}
		l.borrowed = l.codec == codec.None || header.Type == format.DataPageV2
		switch header.Type {
		case format.DictionaryPage:
			count := int(header.DictionaryPageHeader.V.NumValues)
			l.file.Hold(&l.knownMemory, max(int(l.knownMemory), size, 8*count))
			l.values.readDictionary(l.decompress(stored, size), count)
			l.file.Hold(&l.knownMemory, 8*cap(l.values.knownWords)+l.values.knownTexts.Memory())
			l.forgetLargeBuffer()
		case format.DataPage:
			page, data := &header.DataPageHeader.V, l.decompress(stored, size)
			l.countPage(page.NumValues)
			data = l.startLevels(&l.repRuns, data, l.rep, page.RepetitionLevelEncoding)
			data = l.startLevels(&l.defRuns, data, l.def, page.DefinitionLevelEncoding)
			l.values.start(page.Encoding, data, l.pageLeft)
		case format.DataPageV2:
			page := &header.DataPageHeaderV2.V
			l.countPage(page.NumValues)
			reps, data := cut(stored, int(page.RepetitionLevelsByteLength))
			defs, data := cut(data, int(page.DefinitionLevelsByteLength))
			l.repRuns.start(reps, bits.Len32(uint32(l.rep)))
			l.defRuns.start(defs, bits.Len32(uint32(l.def)))
			if len(data) > 0 && (page.IsCompressed.V || !page.IsCompressed.Valid) {
				data = l.decompress(data, size-len(reps)-len(defs))
			}
			l.values.start(page.Encoding, data, l.pageLeft)
		}
	}
	return l.pageLeft > 0
}

func (l *leafReader) readHeader() *format.PageHeader {
	// A header's size is unknown until it has been decoded, and statistics can make it large.
	for size := 256; ; size *= 16 {
		header, data := new(format.PageHeader), l.window.Peek(size)
		used, err := decodeThrift(data, header)
		if err == nil {
			l.window.Take(used)
			return header
		}
		if int64(len(data)) == l.window.Remaining() || size >= 16<<20 {
			typed.Corrupt("a page header of the column %s cannot be decoded: %v", l.name, err)
		}
	}
}

func (l *leafReader) countPage(slots int32) {
	if l.pageLeft, l.chunkLeft = int(slots), l.chunkLeft-int64(slots); slots < 0 || l.chunkLeft < 0 {
		typed.Corrupt("a page of the column %s claims %d values", l.name, slots)
	}
}

func (l *leafReader) decompress(stored []byte, size int) []byte {
	if l.codec == codec.None || size == 0 && len(stored) == 0 {
		return stored
	}
	l.file.Hold(&l.pageMemory, max(size, int(l.pageMemory)))
	if l.buffer = typed.Must(l.decompressor.Decompress(l.codec, l.buffer, stored, size)); len(l.buffer) != size {
		typed.Corrupt("a page of the column %s is shorter than its header says", l.name)
	}
	l.file.Hold(&l.pageMemory, cap(l.buffer))
	return l.buffer
}

// forgetLargeBuffer lets go of the memory that only a dictionary's page may need, once memory is short.
func (l *leafReader) forgetLargeBuffer() {
	if !l.file.Spares(0, 1) {
		l.releaseBuffer()
	}
}

func (l *leafReader) releaseBuffer() {
	spare.Give(l.buffer)
	l.buffer = nil
	l.file.Hold(&l.pageMemory, 0)
}

func (l *leafReader) startLevels(levels *runs, data []byte, greatest int32, encoding format.Encoding) (rest []byte) {
	if greatest == 0 {
		return data
	}
	width := bits.Len32(uint32(greatest))
	var encoded []byte
	if encoding == format.BitPacked {
		encoded, rest = cut(data, (l.pageLeft*width+7)/8)
		encoded = fromBitPacked(encoded, l.pageLeft, width)
	} else {
		encoded, rest = cutPrefixed(data)
	}
	levels.start(encoded, width)
	return rest
}

// cut splits off the first size bytes.
func cut(data []byte, size int) (head, rest []byte) {
	if uint(size) > uint(len(data)) {
		typed.Corrupt("a page ends before its values do")
	}
	return data[:size], data[size:]
}

// cutPrefixed splits off as many bytes as the first four say.
func cutPrefixed(data []byte) (head, rest []byte) {
	prefix, data := cut(data, 4)
	return cut(data, int(binary.LittleEndian.Uint32(prefix)))
}

func cutUvarint(data []byte) (value uint64, rest []byte) {
	value, size := binary.Uvarint(data)
	if size <= 0 {
		typed.Corrupt("a page ends before its values do")
	}
	return value, data[size:]
}
