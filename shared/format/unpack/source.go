// Package unpack gets at the text of a file: out of archives and compression, into UTF-8, and through
// a buffer that holds whole rows.
package unpack

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/transform"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/charset"
	"github.com/bqsluice/sluice/shared/format/inflate"
	"github.com/bqsluice/sluice/shared/format/input"
)

// Source is where a text comes from.
type Source struct {
	File input.File
	// Stream, if set, stands for the file's bytes.
	Stream      func(context.Context) (io.ReadCloser, error)
	Compression string
	// Encoding is as Encoding gives it.
	Encoding string
	// Page, if set, stands for the Encoding. The text is then in its narrow form, and not in UTF-8.
	Page *charset.Page
	// Footer is how many lines at the end are left out, or how many records if those have a RecordLength.
	Footer, RecordLength int
	// Ahead lets another core unpack the text.
	Ahead bool
}

// Direct reports whether places in the text are places in the file.
func (s Source) Direct() bool { return s.Stream == nil && s.Compression == "" && s.Encoding == "" }

// Compression tells a file's compression from its first bytes.
func Compression(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")),
		len(head) > 4 && head[0]>>4 == 5 && string(head[1:4]) == "\x2a\x4d\x18":
		return "zstd"
	case len(head) > 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY":
		return "bzip2"
	}
	return ""
}

// Encoding gives the name of a text's encoding, or none for UTF-8. A byte order mark outranks the setting.
func Encoding(head []byte, setting string) (string, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return "utf-16le", nil
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return "utf-16be", nil
	case bytes.HasPrefix(head, []byte(Mark)):
		return "", nil
	}
	name, known := charset.Name(setting)
	if !known {
		const unknown = "from.encoding %q is unknown; use a name such as utf-16, windows-1252, shift_jis or ibm037"
		return "", &rows.Unreadable{Reason: fmt.Sprintf(unknown, setting)}
	}
	return name, nil
}

// Mark is the byte order mark, in UTF-8.
const Mark = "\ufeff"

// stream is a chain of readers, with what must be closed.
type stream struct {
	io.Reader
	closers []io.Closer
}

func (s *stream) Close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	s.closers = nil
	return err
}

// open starts on the text. The offset and end are in the file, and are for a Direct source alone.
func (s Source) open(ctx context.Context, offset, end int64) (_ *stream, file *fetcher, err error) {
	var raw io.ReadCloser
	if s.Stream == nil {
		file = &fetcher{ctx: ctx, file: s.File, at: offset, end: end}
		raw = file
	} else if raw, err = s.Stream(ctx); err != nil {
		return nil, nil, err
	}
	text := &stream{raw, []io.Closer{raw}}
	if err := text.inflate(s.Compression, s.File.Size); err != nil {
		return nil, nil, errors.Join(s.blame(err), text.Close())
	}
	if s.Encoding != "" {
		decoder, err := charset.Decoder(s.Encoding)
		if err != nil {
			return nil, nil, errors.Join(err, text.Close())
		}
		text.Reader = transform.NewReader(text.Reader, decoder)
	}
	if s.Page != nil {
		text.Reader = s.Page.Narrow(text.Reader)
	}
	if s.Ahead && runtime.GOMAXPROCS(0) > 1 {
		ahead := readAhead(ctx, text.Reader)
		text.Reader, text.closers = ahead, slices.Insert(text.closers, 0, io.Closer(ahead))
	}
	if s.Footer > 0 {
		text.Reader = &footless{source: text.Reader, lines: s.Footer, recordLength: s.RecordLength, at: offset}
	}
	return text, file, nil
}

func (s *stream) inflate(compression string, size int64) (err error) {
	switch compression {
	case "":
	case "gzip":
		s.Reader = inflate.NewGzip(s.Reader, size)
	case "bzip2":
		s.Reader = bzip2.NewReader(s.Reader)
	default:
		var decoder *zstd.Decoder
		window := zstd.WithDecoderMaxWindow(uint64(input.Allowance() / 2))
		decoder, err = zstd.NewReader(s.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), window)
		if err == nil {
			s.Reader, s.closers = decoder, append(s.closers, decoder.IOReadCloser())
		}
	}
	return err
}

func (s Source) blame(err error) error { return Blame(s.File.Name, err) }

// Blame makes an error of unpacking a *rows.Unreadable, unless the bytes could not be fetched.
func Blame(name string, err error) error {
	if unreadable, ok := errors.AsType[*rows.Unreadable](err); ok {
		if unreadable.File == "" {
			unreadable.File = name
		}
		return unreadable
	}
	if _, ok := errors.AsType[*fetchError](err); ok || err == nil {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		const tooLarge = "its zstd window is past the limit of %d MiB; compress it without --long or --ultra, %s"
		return &rows.Unreadable{File: name, Reason: fmt.Sprintf(tooLarge, input.Allowance()>>21, input.MoreMemory)}
	}
	return &rows.Unreadable{File: name, Reason: fmt.Sprintf("the file is cut off or corrupt (%v)", err)}
}

// Head gives the first bytes of the text.
func (s Source) Head(ctx context.Context, size int64) ([]byte, error) {
	end := s.File.Size
	if s.Direct() {
		end = size
	}
	text, _, err := s.open(ctx, 0, end)
	if err != nil {
		return nil, err
	}
	head := bytes.NewBuffer(make([]byte, 0, min(size, s.File.Size)+bytes.MinRead))
	_, err = head.ReadFrom(io.LimitReader(text, size))
	return head.Bytes(), errors.Join(s.blame(err), text.Close())
}
