package parquet

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bqsluice/sluice/shared/data/spare"
)

// pageWriter compresses the pages of every column, and holds them until their row group is written.
type pageWriter struct {
	codec    format.CompressionCodec
	pageSize int
	limits   dictionaryLimits

	body     []byte // the page at hand, before compression
	codes    []int32
	words    []int64
	places   []int32 // of a flat column's values
	sample   valueSet
	decimals []decimal128.Num
	scratch  bytes.Buffer
	err      error

	thrift *thrift.Encoder
	gzip   *gzip.Writer
	zstd   *zstd.Encoder

	slabs [][]byte // the last is being filled
	held  int
}

func newPageWriter(compression string) (*pageWriter, error) {
	p := &pageWriter{}
	p.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&p.scratch))
	var err error
	switch compression {
	case "", "snappy":
		p.codec = format.Snappy
	case "none":
	case "gzip":
		p.codec, p.gzip = format.Gzip, gzip.NewWriter(nil)
	case "zstd":
		p.codec = format.Zstd
		p.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	default:
		err = fmt.Errorf("a Parquet file cannot be compressed with %q: use snappy, gzip, zstd or none", compression)
	}
	return p, err
}

// whole gives p.body and then the values, side by side.
func (p *pageWriter) whole(values []byte) []byte {
	all := append(p.body, values...)
	p.body = all[:len(p.body)]
	return all
}

// encode gives the header and the stored form of a page made of p.body and then values, and its size uncompressed.
func (p *pageWriter) encode(
	header format.PageHeader, values []byte, snappy *snappyEncoder,
) (head, page []byte, size int) {
	size = len(p.body) + len(values)
	page = p.reserve(size + size/3 + 256)
	p.scratch.Reset()
	switch p.codec {
	case format.Snappy:
		page = snappy.encode(page, p, values)
	case format.Zstd:
		page = p.zstd.EncodeAll(p.whole(values), page)
	case format.Gzip:
		p.gzip.Reset(&p.scratch)
		_, _ = p.gzip.Write(p.whole(values)) // Close reports the same error
		p.fail(p.gzip.Close())
		page = append(page, p.scratch.Bytes()...)
	default:
		page = append(append(page, p.body...), values...)
	}
	p.keep(len(page))

	header.UncompressedPageSize, header.CompressedPageSize = int32(size), int32(len(page))
	p.scratch.Reset()
	p.fail(p.thrift.Encode(&header))
	head = append(p.reserve(p.scratch.Len()), p.scratch.Bytes()...)
	p.keep(len(head))
	return head, page, size
}

func (p *pageWriter) fail(err error) {
	if p.err == nil && err != nil {
		p.err = fmt.Errorf("encode a Parquet page: %w", err)
	}
}

// reserve gives an empty slice with this much room.
func (p *pageWriter) reserve(size int) []byte {
	if last := len(p.slabs) - 1; last < 0 || cap(p.slabs[last])-len(p.slabs[last]) < size {
		// The first slabs are small, so that a small file costs little.
		p.slabs = append(p.slabs, spare.Take(max(size, 16<<10<<min(2*len(p.slabs), 8)))[:0])
	}
	slab := p.slabs[len(p.slabs)-1]
	return slab[len(slab):]
}

// keep claims the start of the room that was last reserved.
func (p *pageWriter) keep(size int) {
	slab := &p.slabs[len(p.slabs)-1]
	*slab = (*slab)[:min(len(*slab)+size, cap(*slab))]
	p.held += size
}

// release ends a row group, whose pages have been written.
func (p *pageWriter) release() {
	spare.Give(p.slabs...)
	p.slabs, p.held = nil, 0
}
