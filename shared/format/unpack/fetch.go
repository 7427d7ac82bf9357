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

// fetchError is a failure to get a file's bytes, which may pass.
type fetchError struct {
	name string
	err  error
}

func (e *fetchError) Error() string { return fmt.Sprintf("read %s: %v", e.name, e.err) }

// Unwrap hides a dropped connection, which a library's decoder would take for the end of the file.
func (e *fetchError) Unwrap() error {
	if errors.Is(e.err, io.EOF) || errors.Is(e.err, io.ErrUnexpectedEOF) {
		return nil
	}
	return e.err
}

// fetcher reads a file from a place on. Its first request reaches a little past end, for the row that
// straddles that, and each later one is longer than the last.
type fetcher struct {
	ctx     context.Context
	file    input.File
	at, end int64
	beyond  int64
	body    io.ReadCloser
}

func (f *fetcher) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 {
		if err := f.ctx.Err(); err != nil {
			return 0, &fetchError{f.file.Name, err}
		}
		if f.body == nil && f.at >= f.file.Size {
			return 0, io.EOF
		}
		if f.body == nil {
			f.beyond = max(64<<10, min(8*f.beyond, f.file.Size))
			f.end = min(max(f.at, min(f.end, f.file.Size))+f.beyond, f.file.Size)
			if f.body, err = f.file.Range(f.ctx, f.at, f.end-f.at); err != nil {
				f.body = nil
				return 0, &fetchError{f.file.Name, err}
			}
		}
		n, err = f.body.Read(p)
		if f.at += int64(n); rows.AtEnd(err) {
			if err = f.Close(); f.at < f.end {
				err = io.ErrUnexpectedEOF
			}
		}
		if err != nil {
			return n, &fetchError{f.file.Name, err}
		}
	}
	return n, nil
}

func (f *fetcher) Close() error {
	if f.body != nil {
		_ = f.body.Close() // Nothing that was read depends on it.
		f.body = nil
	}
	return nil
}

// WithHead gives the file, whose first bytes are known and need no further request.
func WithHead(file input.File, head []byte) input.File {
	size := int64(len(head))
	if size == file.Size {
		return input.Bytes(file.Name, head)
	}
	cached := file
	cached.Range = func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		if offset >= size {
			return file.Range(ctx, offset, length)
		}
		if length < 0 {
			length = file.Size - offset
		}
		rest := &fetcher{ctx: ctx, file: file, at: size, end: offset + length}
		return &stream{
			io.LimitReader(io.MultiReader(bytes.NewReader(head[offset:]), rest), length),
			[]io.Closer{rest},
		}, nil
	}
	return cached
}
