package inflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// sample mixes runs, near and far repeats, words, and bytes of very unequal frequency.
func sample(r *rand.Rand, size int) []byte {
	var data []byte
	for len(data) < size {
		switch count := 1 + r.IntN(1<<r.IntN(11)); r.IntN(4) {
		case 0:
			for from := max(0, len(data)-1-r.IntN(1<<r.IntN(16))); count > 0 && len(data) > 0; count, from = count-1,
				from+1 {
				data = append(data, data[from])
			}
		case 1:
			data = fmt.Appendf(data, "%d,user%d@example.com,%x\n", len(data), r.IntN(999), r.Uint64())
		default:
			for range count {
				data = append(data, byte(r.ExpFloat64()*6))
			}
		}
	}
	return data[:size]
}

func pack(t testing.TB, data []byte, level int) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, level)
	if err != nil {
		t.Fatal(err)
	}
	w.Name, w.Comment, w.Extra = "a.csv", "hello", []byte{0, 1}
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestGzip_GivesWhatWasPacked(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 120 {
		var want, packed []byte
		for range 1 + r.IntN(3) {
			data := sample(r, r.IntN(1<<r.IntN(20)))
			want, packed = append(want, data...), append(packed, pack(t, data, r.IntN(10)-2)...)
		}
		source := iotest.DataErrReader(bytes.NewReader(append(packed, make([]byte, r.IntN(2)*5000)...)))
		if trial%3 == 0 {
			source = iotest.OneByteReader(source)
		}
		g := NewGzip(source, int64(r.IntN(1<<17)))
		g.deflate.portable = trial%2 == 0
		if got, err := io.ReadAll(g); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("trial %d: got %d bytes of %d, %v", trial, len(got), len(want), err)
		}
	}
}

func TestGzip_RefusesEveryCutAndNeverGivesWrongBytesForIt(t *testing.T) {
	data := sample(rand.New(rand.NewPCG(2, 2)), 3000)
	for _, level := range []int{0, 6} {
		packed := pack(t, data, level)
		for size := 1; size < len(packed); size++ {
			if got, err := io.ReadAll(NewGzip(bytes.NewReader(packed[:size]), 0)); err == nil ||
				!bytes.HasPrefix(data, got) {
				t.Fatalf("level %d cut at %d: got %d bytes, %v", level, size, len(got), err)
			}
		}
	}
}

// FuzzReader holds both forms to the standard library.
func FuzzReader(f *testing.F) {
	const header, most = 26, 1 << 20
	for seed, size := range []int{0, 40, 600, 5000} {
		f.Add(pack(f, sample(rand.New(rand.NewPCG(3, uint64(seed))), size), 6)[header:])
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), most))
		for _, portable := range []bool{false, true} {
			r := NewReader(bytes.NewReader(packed), 0)
			r.portable = portable
			got, err := io.ReadAll(io.LimitReader(r, most))
			if len(want) < most && (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
				t.Fatalf("portable %v: got %d bytes, %v; want %d, %v", portable, len(got), err, len(want), wantErr)
			}
		}
	})
}
