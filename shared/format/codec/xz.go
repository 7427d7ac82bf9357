package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// newXZ reads one stream of at most limit bytes. The library allocates the dictionary that each block's header names,
// which is 64 MiB after xz -9 however small the block is, so the headers are first cut down to what the blocks hold.
func newXZ(src []byte, limit int) (io.Reader, error) {
	const streamHeader = 12
	src = bytes.Clone(src)
	if len(src) < streamHeader {
		return nil, io.ErrUnexpectedEOF
	}
	checksumSize := [...]int{0, 4, 8, 16, 32, 64}[(src[7]&15+2)/3]
	// The index, which follows the last block, starts with a zero.
	for rest := bytes.NewBuffer(src[streamHeader:]); rest.Len() > 0 && rest.Bytes()[0] != 0; {
		header := rest.Next(4 * (int(rest.Bytes()[0]) + 1))
		before := rest.Len()
		size := skipChunks(rest)
		if limit -= size; limit < 0 {
			return nil, ErrTooLarge
		}
		fitDictionary(header, size)
		rest.Next((rest.Len()-before)&3 + checksumSize)
	}
	return xz.ReaderConfig{DictCap: lzma.MinDictCap, SingleStream: true}.NewReader(bytes.NewReader(src))
}

// skipChunks passes over a block's LZMA2 data, and gives its size unpacked.
func skipChunks(data *bytes.Buffer) (size int) {
	const packed, withProperties = 0x80, 0xc0
	next := func() int {
		b, _ := data.ReadByte() // Zeros end the block, and the library finds it cut off.
		return int(b)
	}
	length := func() int { return next()<<8 + next() + 1 }
	for control := next(); control != 0; control = next() {
		stored := length()
		size += stored
		if control >= packed {
			size += control & 0x1f << 16
			stored = length()
		}
		if control >= withProperties {
			stored++
		}
		data.Next(stored)
	}
	return size
}

// fitDictionary lowers the dictionary of a block's header to the least that holds so many bytes.
func fitDictionary(header []byte, size int) {
	const lzma2 = "\x21\x01" // the filter, and the length of its one property
	fields := header[:max(0, len(header)-crc32.Size)]
	at := bytes.LastIndex(fields[:max(0, len(fields)-1)], []byte(lzma2))
	if at < 0 || binary.LittleEndian.Uint32(header[len(fields):]) != crc32.ChecksumIEEE(fields) {
		return // The library refuses the header.
	}
	dictionary := &fields[at+len(lzma2)]
	*dictionary = min(*dictionary, lzma.EncodeDictCap(int64(size)))
	binary.LittleEndian.PutUint32(header[len(fields):], crc32.ChecksumIEEE(fields))
}
