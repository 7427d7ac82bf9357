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

const (
	longestCopy = 64
	// shortLiteral is the longest that is moved with its tag, and tagRoom what a tag may take with it.
	shortLiteral = 16
	tagRoom      = 1 + shortLiteral
)

var errFarCopy = errors.New("it copies from further back than 64 KiB")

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

// step takes some of a literal, or the tags that are at hand.
func (s *snappyStream) step() error {
	if s.literal > 0 {
		n, err := s.source.Read(s.text[len(s.text):min(len(s.text)+s.literal, cap(s.text))])
		s.text, s.literal = s.text[:len(s.text)+n], s.literal-n
		return err
	}
	next, _ := s.source.Peek(max(s.source.Buffered(), tagRoom))
	if len(next) < tagRoom { // Discard tells of a tag that is cut off.
		next = append(make([]byte, 0, tagRoom), next...)[:tagRoom]
	}
	used, err := s.takeTags(next)
	if err == nil {
		_, err = s.source.Discard(used)
	}
	return err
}

// takeTags stops where the text is full or ends, and after the tag of a long literal.
func (s *snappyStream) takeTags(next []byte) (used int, err error) {
	text, at := s.text[:cap(s.text)], len(s.text)
	for end := min(at+s.left, len(text)-longestCopy+1); at < end && used+tagRoom <= len(next) && s.literal == 0; {
		element := (*[tagRoom]byte)(next[used:])
		tag, after := int(element[0]), int(binary.LittleEndian.Uint32(element[1:]))
		size, distance, extra := tag>>2+1, 0, 0
		switch tag & 3 {
		case 0:
			if size <= shortLiteral {
				*(*[shortLiteral]byte)(text[at:]) = [shortLiteral]byte(element[1:])
				at, used = at+size, used+1+size
				continue
			}
			if extra = max(0, size-60); extra > 0 {
				size = after&(1<<(8*extra)-1) + 1
			}
			s.literal, used = size, used+1+extra
			continue
		case 1:
			size, distance, extra = tag>>2&7+4, tag>>5<<8|after&0xff, 1
		case 2:
			distance, extra = after&0xffff, 2
		default:
			distance, extra = after, 4
		}
		if distance == 0 || distance > at {
			return used, errFarCopy
		}
		repeat((*[longestCopy]byte)(text[at:]), text[at-distance:], size, distance)
		at, used = at+size, used+1+extra
	}
	s.text = text[:at]
	return used, nil
}

// repeat copies forwards from so far back, which may overlap. It may write past size.
func repeat(to *[longestCopy]byte, from []byte, size, distance int) {
	if distance < 8 {
		for i := range size {
			to[i] = from[i]
		}
		return
	}
	for i := 0; i < size; i += 8 {
		*(*[8]byte)(to[i:]) = [8]byte(from[i:])
	}
}
