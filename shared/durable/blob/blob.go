// Package blob is an object store as Sluice uses it: objects named by gs:// URIs, pinned to a generation, and
// written only on a condition. Cloud Storage is one driver, and Memory its twin.
package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bqsluice/sluice/shared/failure"
)

// Errors that callers branch on.
var (
	ErrNotFound = errors.New("not found")
	// ErrChanged says that the name does not hold the generation that a write expected.
	ErrChanged = errors.New("another write came first")
)

const (
	// Absent is the generation of a name that holds no object.
	Absent = 0
	// UnknownSize marks an Object whose size and checksum are still to be asked for.
	UnknownSize = -1
	// Parallel is how many small calls are made at once.
	Parallel = 64
)

// Object is one generation of an object.
type Object struct {
	URI        string    `json:"uri"`
	Generation int64     `json:"generation"`
	Size       int64     `json:"size"`
	CRC        uint32    `json:"crc32c"`
	Created    time.Time `json:"-"`
}

// ID names the generation. It is the same however often that is announced.
func (o Object) ID() string { return fmt.Sprintf("%s#%d", o.URI, o.Generation) }

// Upload is an object on its way. It exists only once Finish has succeeded; cancel its context to give it up.
type Upload interface {
	io.Writer
	Finish() (Object, error)
}

// Driver is what a store must do. Each write takes the place of the generation replaces, which may be Absent,
// and gives ErrChanged if the name holds another.
type Driver interface {
	// Stat describes one generation of an object, or the current one if generation is 0.
	Stat(ctx context.Context, uri string, generation int64) (Object, error)
	// List gives the objects under a prefix in name order. It starts at the URI from, if there is one, and gives
	// at most limit, if that is not 0.
	List(ctx context.Context, prefix, from string, limit int) ([]Object, error)
	// Range streams length bytes from offset, or the rest if length is negative.
	Range(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)
	// Write stores a small object, and Upload one of any size.
	Write(ctx context.Context, uri string, replaces int64, content []byte) (Object, error)
	Upload(ctx context.Context, uri string, replaces int64) Upload
	Copy(ctx context.Context, object Object, uri string, replaces int64) error
	// Remove deletes an object if its name still holds that generation, or whichever it holds if that is 0.
	Remove(ctx context.Context, object Object) error
	Close() error
}

// Store adds to a Driver what can be done with any.
type Store struct {
	Driver
	cache cache
}

// Missing is a Driver's error for an object that is not there.
func Missing(uri string) error {
	return failure.New("%s: %w; it may have been deleted or replaced", uri, ErrNotFound)
}

// CopyTo streams a whole object to w.
func (s *Store) CopyTo(ctx context.Context, w io.Writer, object Object) error {
	reader, err := s.Range(ctx, object, 0, -1)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, reader)
	return errors.Join(err, reader.Close())
}

// Read gives the content of a small object.
func (s *Store) Read(ctx context.Context, uri string) ([]byte, error) {
	var content bytes.Buffer
	err := s.CopyTo(ctx, &content, Object{URI: uri})
	return content.Bytes(), err
}

// Generation gives the generation that a name holds now, or Absent.
func (s *Store) Generation(ctx context.Context, uri string) (int64, error) {
	object, err := s.Stat(ctx, uri, 0)
	if errors.Is(err, ErrNotFound) {
		return Absent, nil
	}
	return object.Generation, err
}

// WriteNew stores an object under a name that nobody else can have chosen. One that is there is a retry's own.
func (s *Store) WriteNew(ctx context.Context, uri string, content []byte) (Object, error) {
	stored, err := s.Write(ctx, uri, Absent, content)
	if errors.Is(err, ErrChanged) {
		return s.Stat(ctx, uri, 0)
	}
	return stored, err
}

// Delete removes these generations, and spares any that has taken their place.
func (s *Store) Delete(ctx context.Context, objects ...Object) error {
	return Each(ctx, objects, func(ctx context.Context, _ int, object Object) error {
		err := s.Remove(ctx, object)
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrChanged) {
			return nil
		}
		return err
	})
}

// DeleteUnder removes the objects whose URIs start with a prefix.
func (s *Store) DeleteUnder(ctx context.Context, prefix string) error {
	objects, err := s.List(ctx, prefix, "", 0)
	if err != nil {
		return err
	}
	return s.Delete(ctx, objects...)
}

// Each makes a small call for every item, Parallel at a time, and stops at the first error.
func Each[T any](ctx context.Context, items []T, call func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, item := range items {
		group.Go(func() error { return call(ctx, i, item) })
	}
	return group.Wait()
}

// Together makes some calls at once, and stops at the first error.
func Together(ctx context.Context, calls ...func(context.Context) error) error {
	return Each(ctx, calls, func(ctx context.Context, _ int, call func(context.Context) error) error {
		return call(ctx)
	})
}

// Split gives the bucket and the name of a gs:// URI.
func Split(uri string) (bucket, name string) {
	bucket, name, _ = strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
	return bucket, name
}

// Folder ends a URI with a slash.
func Folder(uri string) string { return strings.TrimSuffix(uri, "/") + "/" }

// Checksum is the CRC that an object with this content has.
func Checksum(content []byte) uint32 {
	return crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
}
