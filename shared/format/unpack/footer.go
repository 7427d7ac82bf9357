package unpack

import (
	"bytes"
	"io"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// unfilled is all that an empty line may have.
const unfilled = "\r\n\t ,;|\x1a"

// FilledLines counts the lines of a text that have more than spaces and delimiters.
func FilledLines(text []byte) (count int64) {
	for line := range bytes.FieldsFuncSeq(text, func(char rune) bool { return char == '\n' || char == '\r' }) {
		if len(bytes.Trim(line, unfilled)) > 0 {
			count++
		}
	}
	return count
}

// footless passes on a text without its last lines. Empty ones do not count.
type footless struct {
	source io.Reader
	lines  int
	// recordLength, if set, cuts the text into lines. at is where the held text starts in it.
	recordLength int
	at           int64

	ready, held []byte
	buffer      []byte
	ended       bool
}

func (f *footless) Read(p []byte) (int, error) {
	for len(f.ready) == 0 {
		if f.ended {
			return 0, io.EOF
		}
		if len(f.held) > MaxRow {
			return 0, &rows.Unreadable{
				Reason: "a row, or the lines of from.skip_footer, are past the limit of " + maxRowText,
			}
		}
		f.buffer = slices.Grow(append(f.buffer[:0], f.held...), max(len(f.held), 32<<10))
		n, err := readAtMost(f.source, f.buffer[len(f.buffer):cap(f.buffer)])
		if f.ended = rows.AtEnd(err); err != nil && !f.ended {
			return 0, err
		}
		text := f.buffer[:len(f.buffer)+n]
		cut := len(text)
		for range f.lines {
			cut = f.lastLine(text[:cut])
		}
		f.ready, f.held = text[:cut], text[cut:]
		f.at += int64(cut)
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}

// lastLine gives where the last line that is not empty starts.
func (f *footless) lastLine(text []byte) int {
	text = bytes.TrimRight(text, unfilled)
	if f.recordLength == 0 || len(text) == 0 {
		return bytes.LastIndexAny(text, "\r\n") + 1
	}
	last := len(text) - 1
	return max(0, last-int((f.at+int64(last))%int64(f.recordLength)))
}

// readAtMost fills p, unless there is an error. Unlike io.ReadFull, it tells an early end from a cut-off stream.
func readAtMost(source io.Reader, p []byte) (total int, err error) {
	for n := 0; total < len(p) && err == nil; total += n {
		n, err = source.Read(p[total:])
	}
	return total, err
}
