package parquet

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// pageWriter compresses the pages of every column, and holds them until their row group is written.
type pageWriter struct {
	codec    format.CompressionCodec
	pageSize int
	limits   dictionaryLimits

	body     []byte // the page at hand, before compression
	codes    []int32
	places   []int32 // of a flat column's values
	sample   valueSet
	decimals []decimal128.Num
	spare    bytes.Buffer
	err      error

	thrift *thrift.Encoder
	gzip   *gzip.Writer
	zstd   *zstd.Encoder

	slabs [][]byte // reused by every row group
	slab  int
	held  int
}

func newPageWriter(compression string) (*pageWriter, error) {
	p := &pageWriter{}
	p.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&p.spare))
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
	p.spare.Reset()
	switch p.codec {
	case format.Snappy:
		page = snappy.encode(page, p, values)
	case format.Zstd:
		page = p.zstd.EncodeAll(p.whole(values), page)
	case format.Gzip:
		p.gzip.Reset(&p.spare)
		_, _ = p.gzip.Write(p.whole(values)) // Close reports the same error
		p.fail(p.gzip.Close())
		page = append(page, p.spare.Bytes()...)
	default:
		page = append(append(page, p.body...), values...)
	}
	p.keep(len(page))

	header.UncompressedPageSize, header.CompressedPageSize = int32(size), int32(len(page))
	p.spare.Reset()
	p.fail(p.thrift.Encode(&header))
	head = append(p.reserve(p.spare.Len()), p.spare.Bytes()...)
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
	for ; ; p.slab++ {
		if p.slab == len(p.slabs) {
			p.slabs = append(p.slabs, make([]byte, 0, max(size, min(16<<10<<min(2*p.slab, 8), 4<<20))))
		}
		if slab := p.slabs[p.slab]; cap(slab)-len(slab) >= size {
			return slab[len(slab):]
		}
	}
}

// keep claims the start of the room that was last reserved.
func (p *pageWriter) keep(size int) {
	slab := p.slabs[p.slab]
	p.slabs[p.slab] = slab[:min(len(slab)+size, cap(slab))]
	p.held += size
}

func (p *pageWriter) release() {
	// Slabs that were passed over as too small would pile up under pages that keep growing.
	kept := p.slabs[:0]
	for _, slab := range p.slabs {
		if len(slab) > 0 {
			kept = append(kept, slab[:0])
		}
	}
	clear(p.slabs[len(kept):])
	p.slabs, p.slab, p.held = kept, 0, 0
}
