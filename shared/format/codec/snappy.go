package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// snappyReach is how far back the usual compressors copy from.
const snappyReach = 64 << 10

// ErrFarCopy says that a stream cannot go on, though its block may be sound as a whole.
var ErrFarCopy = errors.New("it copies from further back than 64 KiB")

// snappyStream decompresses one Snappy block a piece at a time, which the library cannot.
type snappyStream struct {
	source *bufio.Reader
	// text has what copies may reach, and from given on what has not been read.
	text  []byte
	given int
	// literal is how much of one is still to come, and left how much of the block.
	literal, left int
}

func newSnappyStream(source io.Reader) (*snappyStream, error) {
	s := &snappyStream{source: bufio.NewReaderSize(source, 4<<10), text: make([]byte, 0, snappyReach*3/2)}
	size, err := binary.ReadUvarint(s.source)
	s.left = int(min(size, math.MaxInt32))
	return s, err
}

func (s *snappyStream) Read(p []byte) (int, error) {
	const longestCopy = 64
	if s.given == len(s.text) {
		if s.left == 0 {
			return 0, io.EOF
		}
		s.text = s.text[:copy(s.text, s.text[max(0, len(s.text)-snappyReach):])]
		s.given = len(s.text)
		for s.left > 0 && cap(s.text)-len(s.text) >= longestCopy {
			before := len(s.text)
			if err := s.step(); err != nil {
				return 0, err
			}
			s.left -= len(s.text) - before
		}
		if s.left < 0 {
			return 0, ErrTooLarge
		}
	}
	n := copy(p, s.text[s.given:])
	s.given += n
	return n, nil
}

// step takes a tag, or some of a literal.
func (s *snappyStream) step() error {
	if s.literal > 0 {
		n, err := s.source.Read(s.text[len(s.text):min(len(s.text)+s.literal, cap(s.text))])
		s.text, s.literal = s.text[:len(s.text)+n], s.literal-n
		return err
	}
	var padded [8]byte
	next, _ := s.source.Peek(5) // Discard tells of a tag that is cut off.
	copy(padded[:], next)
	tag, after := int(padded[0]), int(binary.LittleEndian.Uint32(padded[1:]))
	size, distance, extra := tag>>2+1, 0, 0
	switch tag & 3 {
	case 0:
		extra = max(0, size-60)
		if extra > 0 {
			size = after&(1<<(8*extra)-1) + 1
		}
		s.literal = size
		_, err := s.source.Discard(1 + extra)
		return err
	case 1:
		size, distance, extra = tag>>2&7+4, tag>>5<<8|after&0xff, 1
	case 2:
		distance, extra = after&0xffff, 2
	default:
		distance, extra = after, 4
	}
	if distance == 0 || distance > len(s.text) {
		return ErrFarCopy
	}
	for from := len(s.text) - distance; size > 0; {
		part := min(size, len(s.text)-from)
		s.text, size = append(s.text, s.text[from:from+part]...), size-part
	}
	_, err := s.source.Discard(1 + extra)
	return err
}
