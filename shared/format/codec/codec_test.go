package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

func prose(r *rand.Rand, size int) []byte {
	words := strings.Fields(
		"a the loader every row lands once no value is changed größe 0123456789abcdefghijklmnopqrstuvwxyz",
	)
	var text []byte
	for len(text) < size {
		text = append(append(text, words[r.IntN(len(words))]...), ' ')
	}
	return text[:size]
}

func compressed(t testing.TB, text []byte) map[Codec][]byte {
	blocks := map[Codec][]byte{None: text, Snappy: s2.EncodeSnappy(nil, text)}
	var out bytes.Buffer
	deflater, _ := flate.NewWriter(&out, 1)
	zstander, _ := zstd.NewWriter(&out)
	for _, codec := range []Codec{Deflate, Gzip, Zstd, Brotli, XZ} {
		var w interface {
			Write([]byte) (int, error)
			Close() error
		} = deflater
		switch codec {
		case Gzip:
			w = gzip.NewWriter(&out)
		case Zstd:
			w = zstander
		case Brotli:
			w = brotli.NewWriter(&out)
		case XZ:
			w, _ = xz.NewWriter(&out)
		}
		if _, err := w.Write(text); err != nil || w.Close() != nil {
			t.Fatal(codec, err)
		}
		blocks[codec] = bytes.Clone(out.Next(out.Len()))
	}
	lz4Block := func(text []byte) []byte {
		block := make([]byte, lz4.CompressBlockBound(len(text)))
		size, _ := lz4.CompressBlock(text, block, nil)
		return block[:size]
	}
	length := func(data []byte) []byte { return binary.BigEndian.AppendUint32(nil, uint32(len(data))) }
	first, second := lz4Block(text[:100]), lz4Block(text[100:])
	blocks[LZ4] = lz4Block(text)
	blocks[HadoopLZ4] = slices.Concat(length(text), length(first), first, length(second), second)
	return blocks
}

func TestEveryCodecKeepsToItsLimit(t *testing.T) {
	text := prose(rand.New(rand.NewPCG(1, 0)), 5000)
	var d Decompressor
	for codec, block := range compressed(t, text) {
		got, err := d.Decompress(codec, nil, block, len(text))
		if err != nil || !bytes.Equal(got, text) || cap(got)-len(got) < Slack {
			t.Errorf("%q: got %d bytes, %v", codec, len(got), err)
		}
		if _, err := d.Decompress(codec, nil, block, len(text)-1); err == nil {
			t.Errorf("%q passed its limit", codec)
		}
		if got, err := d.Decompress(codec, nil, block[:len(block)-9], len(text)); err == nil && len(got) == len(text) {
			t.Errorf("%q took a block that was cut off", codec)
		}
	}
	got, err := d.Decompress(HadoopLZ4, nil, compressed(t, text)[LZ4], len(text))
	if err != nil || !bytes.Equal(got, text) {
		t.Errorf("a bare block under Hadoop's number: %v", err)
	}
}

func TestABlockOfUnknownSizeOutgrowsItsBuffers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	var d Decompressor
	for _, size := range []int{300, 70_000, 1_500_000} {
		text := bytes.Repeat(prose(r, size/100), 100)
		for codec, block := range compressed(t, text) {
			got, err := d.Decompress(codec, make([]byte, r.IntN(size)), block, size+r.IntN(8*size))
			if err != nil || !bytes.Equal(got, text) {
				t.Errorf("%q: got %d of %d bytes, %v", codec, len(got), size, err)
			}
		}
	}
	for codec, block := range compressed(t, bytes.Repeat(prose(r, 1000), 5000)) {
		_, err := d.Decompress(codec, nil, block, 2<<20)
		if isAvros := codec != LZ4 && codec != HadoopLZ4; isAvros && !errors.Is(err, ErrTooLarge) {
			t.Errorf("%q past its limit: %v", codec, err)
		}
	}
}

func TestXZTakesNoLargerADictionaryThanItsBlocksNeed(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	noise := make([]byte, 70_000) // which xz stores as it is
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := slices.Concat(prose(r, 100_000), noise, noise[:999], prose(r, 100_001))
	for _, checksum := range []byte{xz.CRC32, xz.CRC64, xz.SHA256} {
		var block bytes.Buffer
		w, _ := xz.WriterConfig{DictCap: 8 << 20, BlockSize: 90_001, CheckSum: checksum}.NewWriter(&block)
		if _, err := w.Write(text); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := new(Decompressor).Decompress(XZ, nil, block.Bytes(), len(text))
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; err != nil || !bytes.Equal(got, text) || taken > 4<<20 {
			t.Errorf("checksum %d: got %d bytes, and took %d: %v", checksum, len(got), taken, err)
		}
	}
}

func TestLZO(t *testing.T) {
	const end = "\x11\x00\x00"
	far := strings.Repeat("x", 20000)
	for name, c := range map[string]struct{ block, want string }{
		"literals":        {"\x16hello" + end, "hello"},
		"a run":           {"\x02hello" + end, "hello"},
		"a near copy":     {"\x15abcd\x6d\x00!" + end, "abcdabcd!"},
		"a two-byte copy": {"\x13ab\x04\x00" + end, "abab"},
		"a long copy":     {"\x12x\x20\x00\x01\x00\x00" + end, strings.Repeat("x", 1+2+31+255+1)},
		"a far copy": {
			"\x15abcx\x20" + strings.Repeat("\x00", 78) + "\x4c\x00\x00\x11\x8c\x38" + end,
			"abc" + far + "abc",
		},
	} {
		got, err := new(Decompressor).Decompress(LZO, nil, []byte(c.block), 1<<16)
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %.40q (%d bytes), %v", name, got, len(got), err)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add([]byte("\x15abcd\x6d\x00!\x11\x00\x00"))
	f.Add(compressed(f, prose(rand.New(rand.NewPCG(1, 0)), 200))[HadoopLZ4])
	f.Add(compressed(f, prose(rand.New(rand.NewPCG(1, 0)), 200))[XZ])
	f.Fuzz(func(t *testing.T, block []byte) {
		for _, codec := range []Codec{LZO, HadoopLZO, HadoopLZ4, XZ} {
			if got, _ := new(Decompressor).Decompress(codec, nil, block, 4096); len(got) > 4096 {
				t.Errorf("%s gave %d bytes", codec, len(got))
			}
		}
	})
}

func TestAStreamSaysWhenOnlyTheWholeBlockWillDo(t *testing.T) {
	text := prose(rand.New(rand.NewPCG(1, 0)), streamWindow+1)
	for _, isOneSegment := range []bool{false, true} {
		packer, _ := zstd.NewWriter(nil, zstd.WithWindowSize(4*streamWindow), zstd.WithSingleSegment(isOneSegment))
		block := packer.EncodeAll(text, nil)
		stream, err := NewStream(Zstd, io.MultiReader(bytes.NewReader(block)))
		if err == nil {
			_, err = io.Copy(io.Discard, stream)
		}
		if !ReachesTooFar(err) {
			t.Errorf("the stream gave %v", err)
		}
		if got, err := new(Decompressor).Decompress(Zstd, nil, block, len(text)); !bytes.Equal(got, text) {
			t.Errorf("the block gave %d bytes, %v", len(got), err)
		}
	}
}
