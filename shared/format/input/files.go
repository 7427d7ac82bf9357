package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
)

// Local is a file on this machine.
func Local(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a regular file", path)
	}
	open := func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return readCloser{Reader: section(file, info.Size(), offset, length), Closer: file}, nil
	}
	return File{Name: path, Size: info.Size(), Range: open}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// Bytes is a file in memory.
func Bytes(name string, data []byte) File { return Of(name, bytes.NewReader(data), int64(len(data))) }

// Of is a file that needs no opening.
func Of(name string, content io.ReaderAt, size int64) File {
	open := func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
		return io.NopCloser(section(content, size, offset, length)), nil
	}
	return File{Name: name, Size: size, Range: open}
}

func section(whole io.ReaderAt, size, offset, length int64) io.Reader {
	if length < 0 || length > size-offset {
		length = max(0, size-offset)
	}
	return io.NewSectionReader(whole, offset, length)
}

// Split cuts the bytes of a file whose rows begin at start into slices of about sliceSize bytes.
func Split(start, size, sliceSize int64) []Slice {
	count := int64(1)
	if sliceSize > 0 && size > start {
		count += (size - start - 1) / sliceSize
	}
	step := (size - start + count - 1) / count
	slices := make([]Slice, count)
	for i := range count {
		slices[i] = Slice{Begin: min(start+i*step, size), End: min(start+(i+1)*step, size)}
	}
	// The first slice also takes what precedes the rows, so its reader has no need to guess where one starts.
	slices[0].Begin = 0
	slices[0].Exact = true
	slices[count-1].End = size
	return slices
}
