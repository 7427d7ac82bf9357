package convert

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format/input"
)

// disk stands in for the staging bucket. Its URIs are paths.
type disk struct {
	mutex   sync.Mutex
	uploads []*upload
	// like, if set, is the file that the output replaces. Whatever is written has its permissions.
	like fs.FileInfo
}

// upload is a file that is being written. An error in making it is given by each later call.
type upload struct {
	file   *os.File
	buffer *bufio.Writer
	size   int64
	err    error
}

func (d *disk) Upload(_ context.Context, path string, _ int64) blob.Upload { return d.begin(path) }

func (d *disk) begin(path string) *upload {
	file, err := d.create(path)
	if err != nil {
		return &upload{err: fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))}
	}
	// Large writes at round offsets let the kernel cache the file in large pieces, for a third less work.
	begun := &upload{file: file, buffer: bufio.NewWriterSize(file, 512<<10)}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.uploads = append(d.uploads, begun)
	return begun
}

func (d *disk) create(path string) (*os.File, error) {
	if d.like == nil {
		return os.Create(path)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		_ = file.Chmod(d.like.Mode().Perm()) // Some file systems have no permissions.
	}
	return file, err
}

func (*disk) Range(ctx context.Context, object blob.Object, offset, length int64) (io.ReadCloser, error) {
	file, err := input.Local(object.URI)
	if err != nil {
		return nil, err
	}
	return file.Range(ctx, offset, length)
}

// clear removes the files that were made, except one.
func (d *disk) clear(except string) {
	for _, made := range d.uploads {
		_ = made.file.Close() // It may be closed already.
		if made.file.Name() != except {
			_ = os.Remove(made.file.Name()) // It may have been renamed.
		}
	}
}

func (u *upload) Write(bytes []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	u.size += int64(len(bytes))
	return u.buffer.Write(bytes)
}

// copyTo copies some of what has been written.
func (u *upload) copyTo(out io.Writer, begin, end int64) error {
	if u.err != nil {
		return u.err
	}
	if err := u.buffer.Flush(); err != nil {
		return err
	}
	_, err := io.Copy(out, io.NewSectionReader(u.file, begin, end-begin))
	return err
}

func (u *upload) Finish() (blob.Object, error) {
	if u.err != nil {
		return blob.Object{}, u.err
	}
	return blob.Object{URI: u.file.Name()}, cmp.Or(u.buffer.Flush(), u.file.Close())
}
