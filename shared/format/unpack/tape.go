package unpack

import (
	"context"
	"io"
)

// keptOfTape is how much of a tape's start stays in memory, so that a small archive is unpacked only once.
const keptOfTape = 16 << 20

// tape reads anywhere in a compressed file. To go back, it unpacks the file again.
type tape struct {
	ctx    context.Context
	source Source
	text   *stream
	at     int64
	kept   []byte
}

func (t *tape) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < int64(len(t.kept)) {
		n = copy(p, t.kept[offset:])
		offset += int64(n)
	}
	if n == len(p) {
		return n, nil
	}
	if t.text == nil || offset < t.at {
		if err := t.rewind(); err != nil {
			return n, err
		}
	}
	if offset > t.at {
		if _, err := io.CopyN(io.Discard, t, offset-t.at); err != nil {
			return n, err
		}
	}
	more, err := readAtMost(t, p[n:])
	return n + more, err
}

func (t *tape) rewind() (err error) {
	if err := t.Close(); err != nil {
		return err
	}
	t.at = 0
	t.text, _, err = t.source.open(t.ctx, 0, t.source.File.Size)
	return err
}

func (t *tape) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	if t.at == int64(len(t.kept)) {
		t.kept = append(t.kept, p[:min(n, keptOfTape-len(t.kept))]...)
	}
	t.at += int64(n)
	return n, err
}

func (t *tape) Close() error {
	if t.text == nil {
		return nil
	}
	return t.text.Close()
}
