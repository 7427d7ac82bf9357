// Package codec decompresses the blocks of Parquet, Avro and ORC files, never past a limit.
package codec

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/spare"
)

// Codec names a way to compress a block.
type Codec string

// The codecs. Hadoop's LZ4 and LZO put lengths before their blocks.
const (
	None      Codec = ""
	Snappy    Codec = "snappy"
	Deflate   Codec = "deflate"
	Gzip      Codec = "gzip"
	Zstd      Codec = "zstd"
	Brotli    Codec = "brotli"
	Bzip2     Codec = "bzip2"
	XZ        Codec = "xz"
	LZ4       Codec = "lz4"
	LZO       Codec = "lzo"
	HadoopLZ4 Codec = "Hadoop lz4"
	HadoopLZO Codec = "Hadoop lzo"
)

// Slack is the spare capacity after every block, which lets decoders load whole words at its end.
const Slack = 64

// ErrTooLarge says that a block is past its limit.
var ErrTooLarge = errors.New("it is larger than it may be")

// Decompressor keeps its codecs' memory from block to block. The zero value is ready.
type Decompressor struct {
	zstd    *zstd.Decoder
	deflate io.ReadCloser
	gzip    gzip.Reader
}

// Decompress gives a block of at most limit bytes, in dst's memory if that is enough. It uses dst up.
func (d *Decompressor) Decompress(codec Codec, dst, src []byte, limit int) ([]byte, error) {
	block, err := d.decompress(codec, dst[:0], src, limit)
	if err == nil && len(block) > limit {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("a %s block cannot be decompressed: %w", codec, err)
	}
	return slices.Grow(block, Slack), nil
}

func (d *Decompressor) decompress(codec Codec, dst, src []byte, limit int) ([]byte, error) {
	// room is for codecs that cannot shrink bytes past some ratio, which bounds what a false length costs.
	room := func(size int) []byte {
		size = min(size, 256*len(src))
		return spare.Resize(dst, size+Slack)[:size]
	}
	switch codec {
	case None:
		return append(dst, src...), nil
	case Snappy:
		size, err := s2.DecodedLen(src)
		if err != nil || size > 32*len(src) {
			return nil, s2.ErrCorrupt
		}
		if size > limit {
			return nil, ErrTooLarge
		}
		return s2.Decode(room(size), src)
	case LZ4:
		return block(lz4.UncompressBlock, room(limit), src)
	case LZO:
		return block(uncompressLZO, room(limit), src)
	case HadoopLZ4:
		return hadoopBlocks(lz4.UncompressBlock, room(limit), src)
	case HadoopLZO:
		return hadoopBlocks(uncompressLZO, room(limit), src)
	case Zstd:
		return d.unzstd(dst, src, limit)
	}
	stream, err := d.stream(codec, src, limit)
	if err != nil {
		return nil, err
	}
	for err == nil && len(dst) <= limit {
		if cap(dst)-len(dst) <= Slack {
			dst = append(spare.Take(enlarged(cap(dst), src, limit))[:0], dst...)
		}
		var n int
		n, err = stream.Read(dst[len(dst) : cap(dst)-Slack])
		dst = dst[:len(dst)+n]
	}
	if rows.AtEnd(err) {
		return dst, nil
	}
	return dst, err
}

// enlarged gives the next capacity to try for a block whose size is unknown. Large buffers grow in few steps, so that
// those which have been outgrown add little to the last.
func enlarged(outgrown int, src []byte, limit int) int {
	const small = 1 << 20
	size := limit + min(limit/8, small) + 1
	least := max(2*outgrown, 4*len(src), 512)
	if least <= small {
		size = min(size, least)
	}
	for size/8 >= least {
		size /= 8
	}
	return size + Slack
}

// unzstd decodes a block at once. That needs no window beside the block, whatever window its writer named.
func (d *Decompressor) unzstd(dst, src []byte, limit int) (_ []byte, err error) {
	if d.zstd == nil {
		// With no concurrency the decoder starts no goroutine, and needs no Close.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	if cap(dst) == 0 {
		dst = spare.Take(enlarged(0, src, limit))[:0]
	}
	// The library has no one error for a lack of room, so any is tried again with more.
	block, err := d.zstd.DecodeAll(src, dst)
	for err != nil && cap(dst) <= limit {
		dst = spare.Take(enlarged(cap(dst), src, limit))[:0]
		block, err = d.zstd.DecodeAll(src, dst)
	}
	if len(block) > limit || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, ErrTooLarge
	}
	return block, err
}

func (d *Decompressor) stream(codec Codec, block []byte, limit int) (io.Reader, error) {
	src := bytes.NewBuffer(block)
	switch codec {
	case Deflate:
		if d.deflate == nil {
			d.deflate = flate.NewReader(nil)
		}
		return d.deflate, d.deflate.(flate.Resetter).Reset(src, nil)
	case Gzip:
		return &d.gzip, d.gzip.Reset(src)
	case Brotli:
		return brotli.NewReader(src), nil
	case Bzip2:
		return bzip2.NewReader(src), nil
	case XZ:
		return newXZ(block, limit)
	}
	return nil, errors.New("the codec is not supported")
}

// StreamMemory gives about what NewStream holds for a codec, and whether it takes that codec.
func StreamMemory(codec Codec) (size int, streams bool) {
	size, streams = map[Codec]int{None: 0, Snappy: 104 << 10, Gzip: 64 << 10, Zstd: streamWindow + 2<<20}[codec]
	return size, streams
}

// streamWindow is that of zstd's levels up to 19.
const streamWindow = 8 << 20

// NewStream decompresses one block a piece at a time.
func NewStream(codec Codec, src io.Reader) (io.Reader, error) {
	switch codec {
	case Snappy:
		return newSnappyStream(src)
	case Gzip:
		return gzip.NewReader(src)
	case Zstd:
		return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(streamWindow))
	}
	return src, nil
}

// ReachesTooFar reports that a stream cannot go on, though its block may be sound as a whole. Some Snappy writers in Go
// and zstd's highest levels copy from further back than a stream keeps.
func ReachesTooFar(err error) bool {
	return errors.Is(err, errFarCopy) ||
		errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}

type uncompress func(src, dst []byte) (int, error)

func block(uncompress uncompress, dst, src []byte) ([]byte, error) {
	size, err := uncompress(src, dst)
	return dst[:max(0, size)], err
}

// hadoopBlocks reads frames, each a length and then blocks that make up that length. Some writers
// gave a bare block the same codec number, so bytes that are not such frames are taken as one.
func hadoopBlocks(uncompress uncompress, dst, src []byte) ([]byte, error) {
	rest, done, end := src, 0, 0
	for len(rest) >= 4 {
		length := int(binary.BigEndian.Uint32(rest))
		rest = rest[4:]
		if done == end {
			end += length
			continue
		}
		if end > len(dst) || length > len(rest) {
			break
		}
		size, err := uncompress(rest[:length], dst[done:end])
		if err != nil {
			break
		}
		rest, done = rest[length:], done+size
	}
	if len(rest) == 0 && done == end {
		return dst[:done], nil
	}
	return block(uncompress, dst, src)
}
