package unpack

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/inflate"
	"github.com/bqsluice/sluice/shared/format/input"
)

// IsZip tells a zip archive by its first bytes.
func IsZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// Archive is an open zip file.
type Archive struct {
	*zip.Reader
	name  string
	bytes *seeker
}

// OpenArchive reads a zip file's directory.
func OpenArchive(ctx context.Context, file input.File) (*Archive, error) {
	const small = 1 << 20
	if file.Size <= small {
		var err error
		if file, err = (Source{File: file}).InMemory(ctx); err != nil {
			return nil, err
		}
	}
	a := &Archive{name: file.Name, bytes: &seeker{fetcher{ctx: ctx, file: file, end: file.Size}}}
	var err error
	content := &rationed{a.bytes, maxDirectory}
	a.Reader, err = zip.NewReader(content, file.Size)
	content.left = math.MaxInt64
	// Members' names are never paths here, so none is insecure.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.Join(Blame(file.Name, err), a.Close())
	}
	a.RegisterDecompressor(zip.Deflate, func(packed io.Reader) io.ReadCloser {
		return inflate.NewReader(packed, file.Size)
	})
	return a, nil
}

// maxDirectory bounds a zip's list of files, which takes several times its size in memory.
const maxDirectory = 8 << 20

// rationed gives only so many bytes.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, &rows.Unreadable{Reason: "the archive's list of files is past the limit of 8 MiB"}
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// Close ends the reading.
func (a *Archive) Close() error { return a.bytes.Close() }

// List gives the archive's directory.
func (a *Archive) List() ([]input.Entry, error) {
	entries := make([]input.Entry, len(a.File))
	for i, member := range a.File {
		entries[i] = input.Entry{Index: i, Name: member.Name}
	}
	return entries, nil
}

// Member gives a member as a file, for as long as the archive is open. Each Range unpacks from its start.
func (a *Archive) Member(entry input.Entry) input.File {
	member := a.File[entry.Index]
	name, size := a.name+"/"+member.Name, int64(min(member.UncompressedSize64, 1<<62))
	open := func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
		if member.Flags&1 != 0 {
			return nil, &rows.Unreadable{File: name, Reason: "the file is encrypted; send it without a password"}
		}
		body, err := member.Open()
		if errors.Is(err, zip.ErrAlgorithm) {
			return nil, &rows.Unreadable{
				File:   name,
				Reason: "the file is packed by another method than Deflate; zip it again with that, or use gzip",
			}
		} else if err != nil {
			return nil, Blame(name, err)
		}
		text := &stream{blamed{name, body}, []io.Closer{body}}
		if _, err := io.CopyN(io.Discard, text, offset); err != nil {
			return nil, errors.Join(Blame(name, err), text.Close())
		}
		// The checksum is checked only by a read that meets the end.
		if length >= 0 && offset+length < size {
			text.Reader = io.LimitReader(text.Reader, length)
		}
		return text, nil
	}
	return input.File{Name: name, Size: size, Range: open}
}

// blamed is a reader whose errors are those of Blame.
type blamed struct {
	name string
	io.Reader
}

func (b blamed) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if !rows.AtEnd(err) {
		err = Blame(b.name, err)
	}
	return n, err
}

// seeker reads anywhere in a file, with a new request only where it goes back or far ahead.
type seeker struct{ fetcher }

func (s *seeker) ReadAt(p []byte, offset int64) (int, error) {
	const near = 256 << 10
	if offset < 0 {
		return 0, errors.New("it points before its own start")
	}
	if s.body == nil || offset < s.at || offset > s.at+near {
		_ = s.Close() // It never fails.
		s.at = offset
	}
	if _, err := io.CopyN(io.Discard, s, offset-s.at); err != nil {
		return 0, err
	}
	return readAtMost(s, p)
}
