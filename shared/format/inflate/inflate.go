// Package inflate unpacks DEFLATE and gzip streams. For compressed text this is most of the work of a
// load, and the libraries, which take their input a byte at a time, do it at under half the speed.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/bqsluice/sluice/shared/data/rows"
)

const (
	history = 32 << 10
	// longestHeader bounds the bytes of a block's header, and longestMatch those that one symbol writes.
	longestHeader = 640
	longestMatch  = 258 + 32
)

var errCorrupt = errors.New("invalid compressed data")

// Reader unpacks one DEFLATE stream.
type Reader struct {
	// in[at:size] is unread, after the count bits in bits. At the end of the source, zeros follow.
	in       []byte
	at, size int
	bits     uint64
	count    uint
	// out[:written] is history, of which out[given:written] has not been read.
	out            []byte
	given, written int

	source   io.Reader
	ended    bool
	portable bool
	err      error

	last, coded bool // of the current block
	stored      int  // bytes left of it, if it is not coded
	literals    table
	distances   table
	steps       steps
}

// NewReader reads from a source of about this size, which only chooses the size of its buffers.
func NewReader(source io.Reader, size int64) *Reader {
	buffer := int(min(max(size, 4*longestHeader), 64<<10))
	return &Reader{source: source, in: make([]byte, buffer+2*longestHeader), out: make([]byte, history+2*buffer)}
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.given == r.written {
		if r.err != nil {
			return 0, r.err
		}
		if r.written >= len(r.out)-2*longestMatch {
			r.written = copy(r.out, r.out[r.written-history:r.written])
			r.given = r.written
		}
		// What was made of the zeros after a stream that is cut off is never passed on.
		if r.err = r.step(); r.at-int(r.count/8) > r.size {
			r.written, r.err = r.given, io.ErrUnexpectedEOF
		}
	}
	n := copy(p, r.out[r.given:r.written])
	r.given += n
	return n, nil
}

// Close does nothing. The source is the caller's.
func (r *Reader) Close() error { return nil }

func (r *Reader) step() error {
	if !r.coded && r.stored == 0 && r.last {
		return io.EOF
	}
	if err := r.fill(); err != nil {
		return err
	}
	switch {
	case r.coded:
		return r.decode()
	case r.stored == 0:
		return r.readHeader()
	case r.at == r.size:
		return io.ErrUnexpectedEOF
	}
	n := copy(r.out[r.written:], r.in[r.at:min(r.size, r.at+r.stored)])
	r.at, r.written, r.stored = r.at+n, r.written+n, r.stored-n
	return nil
}

// fill reads on until there is input enough for a header, or no more.
func (r *Reader) fill() error {
	if r.size-r.at >= longestHeader || r.ended {
		return nil
	}
	r.giveBack()
	r.size, r.at = copy(r.in, r.in[r.at:r.size]), 0
	for r.size < longestHeader && !r.ended {
		n, err := r.source.Read(r.in[r.size : len(r.in)-2*longestHeader])
		if r.size += n; rows.AtEnd(err) {
			r.ended = true
			clear(r.in[r.size:])
		} else if err != nil {
			return err
		}
	}
	return nil
}

// giveBack returns the whole bytes in bits to the input.
func (r *Reader) giveBack() {
	r.at, r.count = r.at-int(r.count/8), r.count%8
	r.bits &= 1<<r.count - 1
}

// align drops the rest of the current byte.
func (r *Reader) align() {
	r.giveBack()
	r.bits, r.count = 0, 0
}

// peek gives the next 56 bits or more.
func (r *Reader) peek() uint64 {
	r.bits |= binary.LittleEndian.Uint64(r.in[r.at:]) << r.count
	r.at, r.count = r.at+int(63-r.count)/8, r.count|56
	return r.bits
}

func (r *Reader) take(count uint) int {
	value := r.peek() & (1<<count - 1)
	r.bits, r.count = r.bits>>count, r.count-count
	return int(value)
}

func (r *Reader) readHeader() error {
	r.last = r.take(1) == 1
	var lengths [288 + 32]uint8
	literals, distances := 288, 32
	switch r.take(2) {
	case 0:
		r.align()
		size, check := r.take(16), r.take(16)
		if r.align(); size^check != 0xffff {
			return errCorrupt
		}
		r.stored = size
		return nil
	case 1:
		for symbol := range lengths {
			switch lengths[symbol] = 8; {
			case symbol >= literals:
				lengths[symbol] = 5
			case symbol >= 144 && symbol < 256:
				lengths[symbol] = 9
			case symbol >= 256 && symbol < 280:
				lengths[symbol] = 7
			}
		}
	case 2:
		literals, distances = r.take(5)+257, r.take(5)+1
		if literals > 286 || distances > 30 || !r.readLengths(lengths[:literals+distances]) {
			return errCorrupt
		}
	default:
		return errCorrupt
	}
	r.coded = r.literals.build(lengths[:literals], literalBits, literalEntry) &&
		r.distances.build(lengths[literals:literals+distances], distanceBits, distanceEntry)
	if !r.coded {
		return errCorrupt
	}
	r.steps.build(r.literals)
	return nil
}

// readLengths reads the lengths of a block's codes, which are themselves coded.
func (r *Reader) readLengths(lengths []uint8) bool {
	const mostBits = 7
	var own [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:r.take(4)+4] {
		own[symbol] = uint8(r.take(3))
	}
	codes := &r.distances
	if !codes.build(own[:], mostBits, func(symbol int) uint32 { return uint32(symbol) << valueShift }) {
		return false
	}
	for i := 0; i < len(lengths); {
		entry := (*codes)[r.peek()&(1<<mostBits-1)]
		r.take(uint(entry & sizeMask))
		length, repeats := uint8(entry>>valueShift), 1
		switch {
		case entry&special != 0, length == 16 && i == 0:
			return false
		case length == 16:
			length, repeats = lengths[i-1], 3+r.take(2)
		case length == 17:
			length, repeats = 0, 3+r.take(3)
		case length == 18:
			length, repeats = 0, 11+r.take(7)
		}
		if i+repeats > len(lengths) {
			return false
		}
		for range repeats {
			lengths[i] = length
			i++
		}
	}
	return true
}
