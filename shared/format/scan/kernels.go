// Package scan finds the structure of text, 64 bytes at a time. Each kernel has a portable form and,
// on processors with AVX2, a vector one that gives the same result.
package scan

import (
	"encoding/binary"
	"math/bits"
)

// Padding is how much spare capacity must follow the text given to this package.
const Padding = 128

const blockSize = 64

// block has a bit for each of 64 bytes that is one of these.
type block struct{ delimiters, quotes, feeds, returns uint64 }

const (
	everyByte = 0x0101010101010101
	lowBits   = 0x7f * everyByte
)

// gather packs the top bits of a word's bytes into 8 bits.
func gather(word uint64) uint64 { return (word >> 7 & everyByte) * 0x0102040810204080 >> 56 }

func equal(word uint64, char byte) uint64 { return below(word^everyByte*uint64(char), 1) }

func below(word uint64, limit byte) uint64 {
	return gather(^(word&lowBits + everyByte*uint64(0x80-limit) | word))
}

func classifyPortable(blocks []block, data []byte, delimiter, quote byte) {
	for i := range blocks {
		var b block
		for at := 0; at < blockSize; at += 8 {
			word := binary.LittleEndian.Uint64(data[i*blockSize+at:])
			b.delimiters |= equal(word, delimiter) << at
			b.quotes |= equal(word, quote) << at
			b.feeds |= equal(word, '\n') << at
			b.returns |= equal(word, '\r') << at
		}
		blocks[i] = b
	}
}

// carry is what one block leaves for the next.
type carry struct {
	inside   uint64 // all ones within quotes
	mayOpen  uint64 // the places where a quote opens a field, besides those after a separator or a closing quote
	closer   uint64 // 1 after a closing quote
	returned uint64 // 1 after a CR
	// Any bit of untidy says that Fields.Plain is false, and of lone that a CR had no LF after it.
	untidy, lone uint64
	// odd has the quotes that made the kernel stop.
	odd uint64
	// base is the next block's place in the text, and the others are the lengths of the lists so far.
	base, bounds, rowEnds int
	// feeds counts every LF, within quotes too.
	feeds int
}

// overrun is how many entries past a list's end indexVector may write.
const overrun = 8

// indexPortable extends the lists of Fields, pairing quotes by parity. It gives how many blocks it has
// done, and stops before one in which a quote would open in the middle of a field.
func indexPortable(c *carry, blocks []block, bounds, rowEnds []uint32) int {
	for i, b := range blocks {
		separators := b.delimiters | b.feeds | b.returns
		quoted := b.quotes // from each opening quote up to its closing one
		for shift := 1; shift < blockSize; shift *= 2 {
			quoted ^= quoted << shift
		}
		quoted ^= c.inside
		closers := b.quotes &^ quoted
		if c.odd = b.quotes & quoted &^ ((separators|closers)<<1 | c.mayOpen); c.odd != 0 {
			return i
		}
		afterReturns := b.returns<<1 | c.returned
		c.untidy, c.lone = c.untidy|(closers<<1|c.closer)&^separators, c.lone|afterReturns&^b.feeds
		c.inside, c.mayOpen = uint64(int64(quoted)>>63), (separators|closers)>>63
		c.closer, c.returned = closers>>63, b.returns>>63
		separators, c.feeds = separators&^quoted, c.feeds+bits.OnesCount64(b.feeds)
		for ends := (b.feeds&^afterReturns | b.returns) & separators; ends != 0; ends &= ends - 1 {
			rowEnds[c.rowEnds] = uint32(c.bounds + bits.OnesCount64(separators&(ends&-ends-1)))
			c.rowEnds++
		}
		count := c.bounds
		for ; separators != 0; separators &= separators - 1 {
			bounds[count] = uint32(c.base + bits.TrailingZeros64(separators))
			count++
		}
		c.base, c.bounds = c.base+blockSize, count
	}
	return len(blocks)
}

func markJSONPortable(strings, tokens, data []byte) {
	for i := range strings {
		word := binary.LittleEndian.Uint64(data[i*8:])
		strings[i] = byte(equal(word, '"') | equal(word, '\\') | below(word, ' '))
		tokens[i] = byte(equal(word, ',') | equal(word|0x20*everyByte, '}') | below(word, ' '+1))
	}
}
