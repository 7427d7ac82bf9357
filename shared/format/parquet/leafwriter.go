package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// pageSlots ends a page of short values early, so that the pages of all the columns stay in the processor's cache.
const pageSlots = 8192

// pageRows ends a page of NULLs, since a reader may decode all its levels at once.
const pageRows = 1 << 20

// leafWriter writes the pages of one column.
type leafWriter struct {
	position
	field    schema.Field
	physical format.Type
	width    int // of a FIXED_LEN_BYTE_ARRAY
	narrower narrower
	pages    *pageWriter

	leafMemory

	// The page that is being filled.
	slots, values int // a flat column's NULLs take no slot, since they cost next to nothing

	// The chunk that is being filled.
	meta  format.ColumnMetaData
	parts [][]byte
	// bounds is nil in a staged file, which is only ever read whole.
	bounds *bounds

	forPlain, forCodes snappyEncoder
}

// leafMemory is the page that is being filled, and its chunk's dictionary.
type leafMemory struct {
	reps, defs []int32  // defs is empty while every slot has a value
	present    presence // in their place, if the column is flat
	// Values of up to eight bytes are words, and others texts.
	words      []int64
	texts      rows.Texts
	plain      []byte // texts go straight here once the chunk has no dictionary to fill
	dictionary dictionary
}

func (m *leafMemory) emptyPage() {
	m.reps, m.defs, m.words, m.plain = m.reps[:0], m.defs[:0], m.words[:0], m.plain[:0]
	m.texts.Reset()
	m.present.reset()
}

func newLeafWriter(field schema.Field, element format.SchemaElement, at position, pages *pageWriter) *leafWriter {
	l := &leafWriter{
		position: at, field: field, physical: element.Type.V, width: int(element.TypeLength.V), pages: pages,
	}
	if field.Type == schema.Numeric && l.width == 0 {
		l.narrower = newNarrower(int(element.Precision.V), int(element.Scale.V))
	}
	return l
}

func (l *leafWriter) add(values arrow.Array, in slots) error {
	l.reps = append(l.reps, in.reps...)
	if in.defs != nil || len(l.defs) > 0 {
		var defs []int32
		l.defs, defs = rows.Extend(l.defs, l.slots+in.len()-len(l.defs))
		full := len(defs) - len(in.defs)
		for i := range defs[:full] {
			defs[i] = l.def
		}
		for i, def := range in.defs {
			defs[full+i] = min(def, l.def)
		}
	}
	l.slots, l.values = l.slots+in.len(), l.values+in.count
	if in.count > 0 {
		if err := l.gather(values, in); err != nil {
			return err
		}
	}
	l.endPageIfFull()
	return nil
}

// addNulls adds to a flat column.
func (l *leafWriter) addNulls(count int) {
	l.present.addNulls(count)
	l.endPageIfFull()
}

func (l *leafWriter) endPageIfFull() {
	size := 8*l.slots + l.present.size() + len(l.texts.Data) + len(l.plain)
	if size >= l.pages.pageSize || l.slots >= pageSlots || l.present.len() >= pageRows {
		l.endPage(false)
	}
}

func (l *leafWriter) endPage(last bool) {
	p := l.pages
	body := p.body[:0]
	if l.rep > 0 {
		body = appendLevels(body, l.reps, l.slots, l.rep)
	}
	if l.flat() {
		l.slots = l.present.len()
		body = appendSized(body, l.present.appendTo)
	} else {
		body = appendLevels(body, l.defs, l.slots, l.def)
	}

	count := l.values
	header := format.DataPageHeader{
		NumValues:               int32(l.slots),
		DefinitionLevelEncoding: format.RLE,
		RepetitionLevelEncoding: format.RLE,
	}
	header.Statistics.NullCount = int64(l.slots - count)
	p.codes = rows.Resize(p.codes, count)
	var values []byte
	snappy := &l.forPlain
	if count > 0 && l.physical != format.Boolean && l.dictionary.encode(p.codes, l.words, &l.texts, p, last) {
		header.Encoding = format.RLEDictionary
		snappy = &l.forCodes
		width := max(1, bits.Len(uint(l.dictionary.len()-1)))
		body = appendHybrid(append(body, byte(width)), p.codes, width)
		l.texts.Reset() // They are bounded with the dictionary.
	} else {
		values = l.encodePlain(l.words, l.texts)
	}
	l.bounds.add(l.words, l.texts, every(l.texts))
	p.body = body
	l.emit(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, values, snappy)
	l.meta.NumValues += int64(l.slots)
	l.meta.Statistics.NullCount += header.Statistics.NullCount
	l.slots, l.values = 0, 0
	l.emptyPage()
}

// appendLevels appends count levels, which are all the greatest if none is given.
func appendLevels(body []byte, levels []int32, count int, greatest int32) []byte {
	width := bits.Len32(uint32(greatest))
	return appendSized(body, func(dst []byte) []byte {
		if len(levels) == 0 {
			return appendRun(dst, greatest, count, width)
		}
		return appendHybrid(dst, levels, width)
	})
}

// appendSized appends something after its length.
func appendSized(body []byte, add func([]byte) []byte) []byte {
	start := len(body)
	body = add(append(body, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(body[start:], uint32(len(body)-start-4))
	return body
}

// encodePlain gives words or texts in the plain encoding, after any that l.plain holds already.
func (l *leafWriter) encodePlain(words []int64, texts rows.Texts) []byte {
	var added []byte
	switch l.physical {
	case format.Boolean:
		l.plain, added = rows.Extend(l.plain, (len(words)+7)/8)
		clear(added)
		bitpack.Pack(added, words, 1)
	case format.Int32:
		l.plain, added = rows.Extend(l.plain, 4*len(words))
		for _, word := range words {
			binary.LittleEndian.PutUint32(added, uint32(word))
			added = added[4:]
		}
	case format.ByteArray:
		l.plain = appendPrefixed(l.plain, texts, every(texts))
	case format.FixedLenByteArray:
		return texts.Data
	default:
		return rows.Reinterpret[byte](words)
	}
	return l.plain
}

// appendPrefixed appends each live text after its length.
func appendPrefixed(dst []byte, texts rows.Texts, in slots) []byte {
	if in.count == 0 {
		return dst
	}
	at, last := len(dst), int(texts.Offsets[in.place(in.count-1)+1])
	dst, _ = rows.Extend(dst, 4*in.count+last-int(texts.Offsets[in.place(0)])+rows.Slack)
	for i := range in.count {
		text, to := texts.At(in.place(i)), dst[at:][:4+rows.Slack]
		binary.LittleEndian.PutUint32(to, uint32(len(text)))
		if cap(text) >= rows.Slack {
			rows.CopyText(rows.Pointer(to[4:]), rows.Pointer(text), len(text))
		} else {
			copy(dst[at+4:], text)
		}
		at += 4 + len(text)
	}
	return dst[:at]
}

func (l *leafWriter) emit(header format.PageHeader, values []byte, snappy *snappyEncoder) {
	head, page, size := l.pages.encode(header, values, snappy)
	l.plain = l.plain[:0]
	l.parts = append(l.parts, head, page)
	l.meta.TotalUncompressedSize += int64(len(head) + size)
	l.meta.TotalCompressedSize += int64(len(head) + len(page))
}

// endChunk gives the chunk's entry in the footer and its bytes, which are to lie at offset.
func (l *leafWriter) endChunk(offset int64) (format.ColumnMetaData, [][]byte) {
	if l.slots+l.present.len() > 0 {
		l.endPage(true)
	}
	l.meta.Type, l.meta.PathInSchema, l.meta.Codec = l.physical, l.path, l.pages.codec
	l.meta.Encoding, l.meta.DataPageOffset = []format.Encoding{format.Plain, format.RLE}, offset
	if count := l.dictionary.len(); count > 0 {
		data, size := l.parts, l.meta.TotalCompressedSize
		l.parts, l.pages.body = nil, l.pages.body[:0]
		l.pages.words = l.dictionary.words(l.pages.words)
		values := l.encodePlain(l.pages.words, l.dictionary.known.texts)
		header := format.DictionaryPageHeader{NumValues: int32(count), Encoding: format.Plain}
		page := format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}
		l.emit(page, values, new(snappyEncoder))
		l.parts = append(l.parts, data...)
		l.meta.Encoding = append(l.meta.Encoding, format.RLEDictionary)
		l.meta.DictionaryPageOffset, l.meta.DataPageOffset = offset, offset+l.meta.TotalCompressedSize-size
	}
	if statistics := &l.meta.Statistics; l.bounds != nil {
		l.bounds.add(nil, l.dictionary.known.texts, every(l.dictionary.known.texts))
		statistics.MinValue, statistics.MaxValue = l.bounds.take(l.field.Type != schema.Bytes)
	}
	meta, parts := l.meta, l.parts
	l.meta, l.parts = format.ColumnMetaData{}, nil
	l.dictionary.reset()
	return meta, parts
}
