package typed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/spare"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/input"
)

const (
	// skippable is the widest gap that is cheaper to read through than to start a request after.
	skippable = 2 << 20
	tailSize  = 256 << 10
)

// windowBudget is the memory for the stored bytes of one row group or stripe.
func windowBudget() int { return min(input.Allowance()/4, 64<<20) }

// Fetcher reads parts of a file. Parts that follow one another share a request.
type Fetcher struct {
	ctx  context.Context
	file input.File

	stream  io.ReadCloser
	at, end int64
	tail    []byte
	buffers [][]byte // of the windows that Fill has started

	// held adds up every Holding, among them those of the footer, the columns and the windows.
	held                    int
	footer, columns, stored Holding
}

// Size is the file's.
func (f *Fetcher) Size() int64 { return f.file.Size }

// Tail gives size bytes that end so far before the file's end. A footer seldom needs a second request.
func (f *Fetcher) Tail(size, before int64) []byte {
	if size < 0 || before < 0 || size > f.file.Size || size+before > f.file.Size {
		Corrupt("its footer is longer than the file")
	}
	if most := MaxBytes() / 2; size+before > int64(most) {
		Refuse("the file's footer is over %d MiB: write it as several files, %s", most>>20, input.MoreMemory)
	}
	f.Hold(&f.footer, max(int(f.footer), 2*int(size+before))) // as it is stored, and decoded
	if int64(len(f.tail)) < size+before {
		tail := make([]byte, min(max(size+before, tailSize), f.file.Size))
		f.Read(tail, f.file.Size-int64(len(tail)), 0)
		f.tail = tail
	}
	return f.tail[int64(len(f.tail))-size-before:][:size]
}

// Read fills dst from offset. If that takes a new request, it asks for the bytes up to ahead as well.
func (f *Fetcher) Read(dst []byte, offset, ahead int64) {
	end := offset + int64(len(dst))
	if offset < 0 || offset > f.file.Size || end > f.file.Size {
		Corrupt("it ends at byte %d, before the data that it lists", f.file.Size)
	}
	if inTail := offset - (f.file.Size - int64(len(f.tail))); inTail >= 0 || len(dst) == 0 {
		copy(dst, f.tail[max(0, inTail):])
		return
	}
	var err error
	if f.stream == nil || offset < f.at || offset > f.at+skippable || end > f.end {
		f.close()
		f.at, f.end = offset, min(max(end, ahead), f.file.Size)
		if f.stream, err = f.file.Range(f.ctx, offset, f.end-offset); err != nil {
			f.stream = nil
		}
	}
	if err == nil && offset > f.at {
		_, err = io.CopyN(io.Discard, f.stream, offset-f.at)
	}
	if err == nil {
		_, err = io.ReadFull(f.stream, dst)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // which no caller can take for the end of the rows
	}
	if err != nil {
		panic(fetchError{fmt.Errorf("read %s: %w", f.file.Name, err)})
	}
	f.at = end
}

func (f *Fetcher) close() {
	if f.stream != nil {
		_ = f.stream.Close() // every byte that was wanted has been read
		f.stream = nil
	}
}

// release ends the reading.
func (f *Fetcher) release() {
	f.close()
	spare.Give(f.buffers[:cap(f.buffers)]...)
	f.buffers = nil
}

// Window reads one part of a file from start to end, through a buffer.
type Window struct {
	// Begin, if set, is called as soon as Fill has read the window's first bytes. If it needs neither
	// those nor any more, it says so, and their memory serves the next window.
	Begin func() (spent bool)

	fetcher *Fetcher
	at, end int64 // of the bytes that are not yet in the buffer
	ahead   int64
	share   int // of windowBudget
	grown   int // the size that it had to take for one block
	buffer  []byte
	unread  []byte
}

// Window reads size bytes from offset. It is not ready before Fill or Stream.
func (f *Fetcher) Window(offset, size int64) *Window {
	if offset < 0 || size < 0 || size > f.file.Size || offset > f.file.Size-size {
		Corrupt("it ends at byte %d, before the data that it lists", f.file.Size)
	}
	return &Window{fetcher: f, at: offset, end: offset + size}
}

// Stream makes the window read so many bytes at a time, in one request as far as ahead.
func (w *Window) Stream(ahead, size int64) *Window {
	w.ahead, w.buffer = ahead, make([]byte, min(w.Remaining(), size)+codec.Slack)
	return w
}

// Fill starts windows that are read side by side, and ends those of the last call. If they fit in
// memory together they come in one request, which goes on to ahead for the next call's.
func (f *Fetcher) Fill(windows []*Window, ahead int64) {
	slices.SortFunc(windows, func(a, b *Window) int { return cmp.Compare(a.Remaining(), b.Remaining()) })
	total := 0
	for i, w := range windows {
		w.share = int(min(w.Remaining(), int64(max((windowBudget()-total)/(len(windows)-i), 4<<10))))
		if total += w.share; int64(w.share) < w.Remaining() {
			ahead = 0
		}
	}
	slices.SortFunc(windows, func(a, b *Window) int { return cmp.Compare(a.at, b.at) })
	// Each request reaches to the end of a run of windows with no wide gap between them.
	for i, w := range slices.Backward(windows) {
		if i+1 == len(windows) {
			w.ahead = ahead
		} else if next := windows[i+1]; next.at-w.at-int64(w.share) <= skippable {
			w.ahead = max(next.ahead, next.at+int64(next.share))
		}
	}
	f.buffers = rows.Resize(f.buffers, len(windows))
	free := f.buffers
	f.Hold(&f.stored, 0)
	for _, w := range windows {
		// A buffer far larger than its window would let the total creep past the budget.
		if size := w.share + codec.Slack; cap(free[0]) > 2*size+1<<20 {
			spare.Give(free[0])
			free[0] = nil
		}
		free[0] = spare.Resize(free[0], w.share+codec.Slack)
		w.buffer = free[0]
		w.Peek(1)
		w.ahead = 0
		if w.Begin == nil || !w.Begin() {
			free = free[1:]
			f.Hold(&f.stored, int(f.stored)+cap(w.buffer))
		}
	}
}

// Remaining is how many bytes have not been taken.
func (w *Window) Remaining() int64 { return int64(len(w.unread)) + w.end - w.at }

// Offset is the place in the file of the next byte.
func (w *Window) Offset() int64 { return w.at - int64(len(w.unread)) }

// Peek gives at least size bytes, or all that remain. Like Take's, they have codec.Slack, and are
// valid until the next call of either.
func (w *Window) Peek(size int) []byte {
	if len(w.unread) >= size || w.at == w.end {
		return w.unread
	}
	if size = int(min(int64(size), w.Remaining())); size > len(w.buffer)-codec.Slack {
		w.fetcher.Hold(&w.fetcher.stored, int(w.fetcher.stored)+size-w.grown)
		w.grown = size
		w.buffer = make([]byte, size+size/8+codec.Slack)
	}
	total := min(int64(len(w.buffer)-codec.Slack), w.Remaining())
	added := w.buffer[copy(w.buffer, w.unread):total]
	w.fetcher.Read(added, w.at, w.ahead)
	w.at, w.unread = w.at+int64(len(added)), w.buffer[:total]
	return w.unread
}

// Take gives the next size bytes.
func (w *Window) Take(size int) []byte {
	if size < 0 || int64(size) > w.Remaining() {
		Corrupt("a block at byte %d reaches past the end of its data", w.Offset())
	}
	taken := w.Peek(size)[:size]
	w.unread = w.unread[size:]
	return taken
}

// Part is the next bytes of a window, as a stream.
type Part struct {
	window *Window
	left   int
}

// Part gives the next size bytes, which must all be read before the window's others.
func (w *Window) Part(size int) *Part { return &Part{w, size} }

func (p *Part) Read(dst []byte) (int, error) {
	if p.left <= 0 {
		return 0, io.EOF
	}
	size := min(len(dst), p.left, max(1, len(p.window.Peek(1))))
	p.left -= size
	return copy(dst, p.window.Take(size)), nil
}
