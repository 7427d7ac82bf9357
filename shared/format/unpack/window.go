package unpack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	vector "github.com/segmentio/asm/utf8"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/charset"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// MaxRow is the longest row, which is BigQuery's limit for the files that Sluice loads.
const (
	MaxRow     = 50_000_000
	maxRowText = "50 MB"
)

// Window is the next part of a text. scan.Padding zeros follow it.
type Window struct {
	// Offset is where the window starts in the text. Lines is for its reader to keep: how many precede it.
	Offset, Lines int64
	// End is where the slice ends: rows that start there or later are another's.
	End int64
	// Ended says that the window reaches to the end of the text.
	Ended bool
	// skipped counts the lines that SkipLines has dropped and that are not empty.
	skipped int64

	source Source
	// file counts the bytes that were fetched. It is nil where a Stream stands for them.
	file   *fetcher
	text   *stream
	buffer []byte
	unread []byte
}

// Open starts a window at an offset in the text.
func (s Source) Open(ctx context.Context, offset, end int64) (w *Window, err error) {
	w = &Window{source: s, End: end}
	if s.Direct() {
		w.Offset = offset
	} else {
		end = s.File.Size
	}
	if w.text, w.file, err = s.open(ctx, w.Offset, end); err != nil {
		return nil, err
	}
	for w.Offset < offset && !w.Done() {
		if err := w.Fill(int(min(offset-w.Offset, 64<<10))); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		w.Advance(int(min(offset-w.Offset, int64(len(w.unread)))))
	}
	return w, nil
}

// Bytes is the window's text, until the next Fill.
func (w *Window) Bytes() []byte { return w.unread }

// Advance drops bytes from the window's start.
func (w *Window) Advance(count int) {
	w.unread, w.Offset = w.unread[count:], w.Offset+int64(count)
}

// Done reports that no row of the slice is left.
func (w *Window) Done() bool { return w.Offset >= w.End || w.Ended && len(w.unread) == 0 }

// Position is where the next row starts in the file. A text that is not Direct has no places there but
// the start and the end.
func (w *Window) Position() int64 {
	switch {
	case w.Ended && len(w.unread) == 0 && w.file == nil:
		return w.source.File.Size
	case w.Ended && len(w.unread) == 0:
		return w.file.at
	case w.source.Direct():
		return w.Offset
	}
	return 0
}

// Stop is the place in the window at or after which no row of the slice starts.
func (w *Window) Stop() int { return int(max(0, min(w.End-w.Offset, int64(len(w.unread))))) }

// FillChunk is Fill, but reads little past the slice's end.
func (w *Window) FillChunk(size int) error {
	const straddle = 2 << 10
	return w.Fill(int(min(int64(size), max(0, w.End-w.Offset-straddle)+2*straddle)))
}

// Fill makes the window at least this long, if the text is.
func (w *Window) Fill(size int) error {
	for len(w.unread) < size && !w.Ended {
		// The buffer grows with the text, so that a small file costs little.
		likely := int64(max(8*len(w.buffer), 1<<10))
		if w.source.Direct() {
			likely = max(likely, w.source.File.Size-w.Offset+1)
		}
		step := int(min(int64(size), likely))
		if len(w.buffer) < step+scan.Padding {
			w.buffer = make([]byte, step+scan.Padding)
		}
		kept := copy(w.buffer, w.unread)
		n, err := readAtMost(w.text, w.buffer[kept:step])
		w.unread = w.buffer[:kept+n]
		clear(w.buffer[kept+n:][:scan.Padding])
		if rows.AtEnd(err) {
			w.Ended = true
		} else if err != nil {
			return w.source.blame(err)
		}
	}
	return nil
}

// Grow lengthens a window that holds no whole row.
func (w *Window) Grow() error {
	if len(w.unread) > MaxRow {
		return w.Fault(0, "a row is past the limit of "+maxRowText+"; is a quote or a bracket never closed?")
	}
	return w.Fill(min(2*len(w.unread)+1<<10, MaxRow+2))
}

// Fault is an error at a place in the window.
func (w *Window) Fault(at int, reason string) error {
	lines := scan.CountLines(w.unread[:at], true)
	if length := w.source.RecordLength; length > 0 {
		lines = int64(at / length)
	}
	return &rows.Unreadable{File: w.source.File.Name, Line: w.Lines + 1 + lines, Reason: reason}
}

// Check checks the encoding of the window's first bytes.
func (w *Window) Check(size int) error {
	text, encoding := w.unread[:size], w.source.Encoding
	if page := w.source.Page; page != nil {
		if at := page.Undefined(text); at >= 0 {
			return w.Fault(at, "the text has a byte that from.encoding lacks; set it to the encoding that the file has")
		}
		return nil
	}
	if encoding != "" {
		// A decoder gives U+FFFD for what it cannot read. UTF-16 may really hold one, but not end with it.
		at := bytes.Index(text, []byte("\ufffd"))
		if strings.HasPrefix(encoding, "utf-16") {
			if at = size - len("\ufffd"); !w.Ended || size < len(w.unread) || !bytes.HasSuffix(text, []byte("\ufffd")) {
				at = -1
			}
		}
		if at >= 0 {
			return w.Fault(
				at,
				fmt.Sprintf("the text is not %s; set from.encoding to the encoding that the file has", encoding),
			)
		}
		return nil
	}
	if vector.Valid(text) {
		return nil
	}
	at := 0
	char, width := utf8.DecodeRune(text)
	for char != utf8.RuneError || width > 1 {
		at += width
		char, width = utf8.DecodeRune(text[at:])
	}
	return w.Fault(
		at,
		fmt.Sprintf("the byte 0x%02X is not UTF-8; set from.encoding to the file's encoding, such as windows-1252",
			text[at]),
	)
}

// SkipMark drops a byte order mark at the window's start.
func (w *Window) SkipMark() {
	for bytes.HasPrefix(w.unread, []byte(Mark)) {
		w.Advance(len(Mark))
	}
}

// SkipLines drops so many lines. With loneReturns, a CR ends one too.
func (w *Window) SkipLines(count int, loneReturns bool) error {
	ends := "\n"
	if loneReturns {
		ends = "\r\n"
	}
	for ; count > 0; count-- {
		at := bytes.IndexAny(w.unread, ends)
		for ; !w.Ended && (at < 0 || at == len(w.unread)-1); at = bytes.IndexAny(w.unread, ends) {
			if err := w.Grow(); err != nil {
				return err
			}
		}
		if at < 0 {
			w.skipped += FilledLines(w.unread)
			w.Advance(len(w.unread))
			return nil
		}
		w.skipped += FilledLines(w.unread[:at])
		w.Advance(scan.AfterLineEnd(w.unread, at))
		w.Lines++
	}
	return nil
}

// SkipRecords drops so many records of one length.
func (w *Window) SkipRecords(count, length int) error {
	for ; count > 0; count-- {
		if err := w.Fill(length); err != nil || len(w.unread) == 0 {
			return err
		}
		w.Advance(min(length, len(w.unread)))
		w.skipped++
		w.Lines++
	}
	return nil
}

// Page is set if the window's text is in its narrow form.
func (w *Window) Page() *charset.Page { return w.source.Page }

// LastLine gives the footer's last line that is not empty. The window must have reached the end of the text.
func (w *Window) LastLine() string {
	footer := w.text.Reader.(*footless)
	line := bytes.TrimRight(footer.held[footer.lastLine(footer.held):], "\x1a")
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	if page := w.source.Page; page != nil {
		line = page.AppendUTF8(nil, line)
	}
	return strings.TrimPrefix(string(line), Mark)
}

// PassedOver counts the lines that are not empty among those that SkipLines has dropped, and in the footer.
func (w *Window) PassedOver() int64 {
	footer, cut := w.text.Reader.(*footless)
	switch {
	case !cut:
		return w.skipped
	case footer.ended && footer.recordLength == 0:
		return w.skipped + FilledLines(footer.held)
	}
	return w.skipped + int64(footer.lines)
}

// Close ends the reading.
func (w *Window) Close() error { return w.text.Close() }
