package orc

import (
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// blocks undoes a file's compression, which cuts every stream into blocks with a header each.
type blocks struct {
	codec        codec.Codec
	size         int // the most that a block holds
	decompressor codec.Decompressor
	file         *typed.Fetcher
	// memory is that of every stream's buffer.
	memory typed.Holding
}

const blockHeader = 3

func parseBlockHeader(header []byte) (size int, compressed bool) {
	return int(header[0])>>1 | int(header[1])<<7 | int(header[2])<<15, header[0]&1 == 0
}

func (b *blocks) decompress(dst, stored []byte) []byte {
	return typed.Must(b.decompressor.Decompress(b.codec, dst, stored, b.size))
}

// whole decompresses a footer.
func (b *blocks) whole(stored []byte) (data []byte) {
	if b.codec == codec.None {
		return stored
	}
	for len(stored) > 0 {
		size, compressed := parseBlockHeader(stored)
		if size > len(stored)-blockHeader {
			typed.Corrupt("a footer ends inside a block")
		}
		block := stored[blockHeader:][:size]
		if stored = stored[blockHeader+size:]; compressed {
			block = b.decompress(nil, block)
		}
		data = append(data, block...)
		typed.CheckSize(0, 4*len(data))
	}
	return data
}

// stream reads one of a column's streams in a stripe. One that the stripe lacks has no window.
type stream struct {
	window *typed.Window
	blocks *blocks
	data   []byte
	at     int
	buffer []byte
}

func (s *stream) refill() {
	for s.data, s.at = nil, 0; len(s.data) == 0; {
		if s.window == nil || s.window.Remaining() == 0 {
			typed.Corrupt("a column ends before its rows do")
		}
		if s.blocks.codec == codec.None {
			s.data = s.window.Take(len(s.window.Peek(1)))
			return
		}
		size, compressed := parseBlockHeader(s.window.Take(blockHeader))
		if s.data = s.window.Take(size); compressed {
			b, had := s.blocks, cap(s.buffer)
			s.buffer = b.decompress(s.buffer, s.data)
			b.file.Hold(&b.memory, int(b.memory)+cap(s.buffer)-had)
			s.data = s.buffer
		}
	}
}

func (s *stream) byte() byte {
	if s.at == len(s.data) {
		s.refill()
	}
	s.at++
	return s.data[s.at-1]
}

// appendTo appends the next size bytes, and so claims no memory for bytes that are not there.
func (s *stream) appendTo(dst []byte, size int) []byte {
	for size > 0 {
		if s.at == len(s.data) {
			s.refill()
		}
		part := min(size, len(s.data)-s.at)
		dst, s.at, size = append(dst, s.data[s.at:][:part]...), s.at+part, size-part
	}
	return dst
}

func (s *stream) uvarint() (value uint64) {
	for shift := 0; shift < 70; shift += 7 {
		b := s.byte()
		if value |= uint64(b&0x7f) << shift; b < 0x80 {
			return value
		}
	}
	typed.Corrupt("a number is too long")
	return 0
}

func (s *stream) bigEndian(size int) (value uint64) {
	for range size {
		value = value<<8 | uint64(s.byte())
	}
	return value
}
