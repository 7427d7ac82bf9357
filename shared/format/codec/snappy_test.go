package codec

import (
	"bytes"
	"io"
	"testing"

	"github.com/klauspost/compress/s2"
)

// FuzzSnappyStream holds the stream to the library, on whatever bytes and on what the library makes of them.
func FuzzSnappyStream(f *testing.F) {
	f.Add(
		[]byte("abcabcabcabc, and a literal of more than sixty bytes, which has its length after its tag"),
		uint16(3000),
	)
	f.Add([]byte{9, 0, 'a', 0x11, 1}, uint16(1))
	f.Fuzz(func(t *testing.T, data []byte, copies uint16) {
		streamed := func(block []byte) ([]byte, error) {
			stream, err := NewStream(Snappy, bytes.NewReader(block))
			if err != nil {
				return nil, err
			}
			return io.ReadAll(stream)
		}
		text := bytes.Repeat(data, int(copies)%(1+300_000/(1+len(data))))
		if got, err := streamed(s2.EncodeSnappy(nil, text)); err != nil || !bytes.Equal(got, text) {
			t.Fatalf("%d of %d bytes, %v", len(got), len(text), err)
		}
		got, err := streamed(data)
		want, broken := new(Decompressor).Decompress(Snappy, nil, data, 1<<20)
		if err == nil && broken == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
