package typed

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/bqsluice/sluice/shared/format/input"
)

// marked is an endless file in which each byte tells the mebibyte that it lies in.
type marked struct{ at int64 }

func (m *marked) Read(dst []byte) (int, error) {
	dst = dst[:min(int64(len(dst)), 1<<20-m.at%(1<<20))]
	for i := range dst {
		dst[i] = byte(m.at >> 20)
	}
	m.at += int64(len(dst))
	return len(dst), nil
}

func TestPartsLargerThanMemoryAreReadInLargeRequests(t *testing.T) {
	requests := 0
	f := &Fetcher{
		ctx: t.Context(),
		file: input.File{Size: 120 << 20, Range: func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
			requests++
			return io.NopCloser(io.LimitReader(&marked{offset}, length)), nil
		}},
	}
	windows := []*Window{
		f.Window(0, 50<<20),
		f.Window(50<<20, 1<<20),
		f.Window(52<<20, 1<<20),
		f.Window(60<<20, 60<<20),
	}
	f.Fill(slices.Clone(windows), 0)
	for more := true; more; {
		more = false
		for _, w := range windows {
			if offset, size := w.Offset(), min(w.Remaining(), 700_001); size > 0 {
				more = true
				if data := w.Take(int(size)); data[0] != byte(offset>>20) || data[size-1] != byte((offset+size-1)>>20) {
					t.Fatalf("wrong bytes at %d", offset)
				}
			}
		}
	}
	if held := len(slices.Concat(f.buffers...)); requests != 5 || held > windowBudget()+1<<10 {
		t.Errorf("made %d requests with %d bytes of memory", requests, held)
	}
}

func TestASpentWindowLendsItsMemoryToTheNext(t *testing.T) {
	f := &Fetcher{
		ctx: t.Context(),
		file: input.File{Size: 4 << 20, Range: func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
			return io.NopCloser(io.LimitReader(&marked{offset}, length)), nil
		}},
	}
	var windows []*Window
	var firsts []byte
	for i := range int64(4) {
		w := f.Window(i<<20, 1<<20)
		w.Begin = func() bool { firsts = append(firsts, w.Take(1)[0]); return i != 1 }
		windows = append(windows, w)
	}
	f.Fill(slices.Clone(windows), 0)
	kept, held := windows[1].Take(1)[0], len(slices.Concat(f.buffers...))
	if string(firsts) != "\x00\x01\x02\x03" || kept != 1 || held>>20 != 2 {
		t.Errorf("read %v and then %d, with %d bytes of memory", firsts, kept, held)
	}
}

func TestGroupSlices(t *testing.T) {
	for size, want := range map[int64][]int64{0: {4}, 1: {1, 2, 3, 4}, 20: {2, 3, 4}, 1000: {4}} {
		var ends []int64
		for _, slice := range GroupSlices([]int64{10, 10, 100, 10}, size) {
			ends = append(ends, slice.End)
		}
		if !slices.Equal(ends, want) {
			t.Errorf("slices of %d end at %v, want %v", size, ends, want)
		}
	}
}
