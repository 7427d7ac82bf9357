package unpack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
)

// blocks are a file in memory. They are never copied as it grows.
type blocks [][]byte

const blockSize = 1 << 20

func (b blocks) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		place, at := (offset+int64(n))/blockSize, int((offset+int64(n))%blockSize)
		if place >= int64(len(b)) || at >= len(b[place]) {
			return n, io.EOF
		}
		n += copy(p[n:], b[place][at:])
	}
	return n, nil
}

// InMemory gives the unpacked file, for a format that is not read from start to end. It may take half a reader's
// allowance.
func (s Source) InMemory(ctx context.Context) (_ input.File, err error) {
	text, _, err := s.open(ctx, 0, s.File.Size)
	if err != nil {
		return input.File{}, err
	}
	defer func() { err = errors.Join(err, text.Close()) }()
	var whole blocks
	var size int64
	for most := input.Allowance() / 2; size == int64(len(whole))*blockSize; {
		var block bytes.Buffer
		block.Grow(int(min(max(s.File.Size, size), blockSize)) + bytes.MinRead)
		n, err := block.ReadFrom(io.LimitReader(text, blockSize))
		if err != nil {
			return input.File{}, s.blame(err)
		}
		whole, size = append(whole, block.Bytes()), size+n
		if size > int64(most) {
			const tooLarge = "unpacked, it is past the limit of %d MiB; it is compressed already, so send it as it is"
			return input.File{}, &rows.Unreadable{File: s.File.Name, Reason: fmt.Sprintf(tooLarge, most>>20)}
		}
	}
	file := input.Of(s.File.Name, whole, size)
	file.Held = size + s.File.Held
	return file, nil
}
