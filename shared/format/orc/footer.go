package orc

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// message is a protocol buffer, split into its fields by number.
type message map[protowire.Number][]field

type field struct {
	number uint64
	bytes  []byte // nil for a number
}

func parseMessage(data []byte) message {
	m := message{}
	for len(data) > 0 {
		id, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			typed.Corrupt("a footer cannot be decoded: %v", protowire.ParseError(size))
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		var f field
		switch wireType {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(data[tagSize:])
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tagSize:])
		}
		m[id], data = append(m[id], f), data[size:]
	}
	return m
}

func (m message) last(id protowire.Number) field {
	if all := m[id]; len(all) > 0 {
		return all[len(all)-1]
	}
	return field{}
}

// number is a count, a size or an enum, none of which comes near the limit that keeps sums of them safe.
func (m message) number(id protowire.Number) int64 { return int64(min(m.last(id).number, 1<<56)) }

func (m message) text(id protowire.Number) string { return string(m.last(id).bytes) }

func (m message) messages(id protowire.Number) []message {
	all := make([]message, len(m[id]))
	for i, f := range m[id] {
		all[i] = parseMessage(f.bytes)
	}
	return all
}

// numbers reads a repeated field, packed or not.
func (m message) numbers(id protowire.Number) (all []uint64) {
	for _, f := range m[id] {
		if f.bytes == nil {
			all = append(all, f.number)
		}
		for packed := f.bytes; len(packed) > 0; {
			number, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				typed.Corrupt("a footer cannot be decoded: %v", protowire.ParseError(size))
			}
			all, packed = append(all, number), packed[size:]
		}
	}
	return all
}

// footer is what the end of a file says.
type footer struct {
	stripes []stripe
	types   []message
	// javaZones says that the writer took zones to have had their present offsets before 1900.
	javaZones bool
	// julian says that dates before 15 October 1582 are in the Julian calendar.
	julian bool
	// draft marks the unreleased version 2 of the format, which stores short decimals as integers.
	draft bool
}

type stripe struct{ offset, dataEnd, footerSize, rows int64 }

func readFooter(file *typed.Fetcher, blocks *blocks) footer {
	scriptSize := int64(file.Tail(1, 0)[0])
	script := parseMessage(file.Tail(scriptSize, 1))
	if magic := script.text(8000); magic != "ORC" && (magic != "" || len(script[1]) == 0 || len(script[2]) == 0) {
		typed.Corrupt("it does not end as ORC files do")
	}
	codecs := [...]codec.Codec{codec.None, codec.Deflate, codec.Snappy, codec.LZO, codec.LZ4, codec.Zstd, codec.Brotli}
	if script.number(2) >= int64(len(codecs)) {
		typed.Refuse("the ORC codec number %d is not supported", script.number(2))
	}
	blocks.codec, blocks.size = codecs[script.number(2)], int(min(script.number(3), 16<<20))
	if blocks.size == 0 {
		blocks.size = 256 << 10
	}
	m := parseMessage(blocks.whole(file.Tail(script.number(1), scriptSize+1)))
	if len(m[10]) > 0 {
		typed.Refuse("the ORC file has encrypted columns, which are not supported")
	}
	version := script.numbers(4)
	f := footer{
		types:     m.messages(4),
		javaZones: m.number(9) == 0,
		julian:    m.number(11) == 1,
		draft:     len(version) > 0 && version[0] > 0,
	}
	var count int64
	for _, s := range m.messages(3) {
		f.stripes = append(f.stripes, stripe{
			s.number(1),
			s.number(1) + s.number(2) + s.number(3),
			s.number(4),
			s.number(5),
		})
		count += s.number(5)
	}
	if count < m.number(6) {
		typed.Corrupt("its stripes hold %d of its %d rows", count, m.number(6))
	}
	return f
}
