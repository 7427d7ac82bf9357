package parquet

import "github.com/bqsluice/sluice/shared/data/rows"

// presence is the levels of a flat column's page: a bit for each row. Many NULLs together are encoded at once, so
// that a sparse column's time and memory go by its values.
type presence struct {
	encoded      []byte
	encodedCount int
	// rest follows those.
	rest rows.Bits
}

func (p *presence) len() int  { return p.encodedCount + p.rest.Len }
func (p *presence) size() int { return len(p.encoded) + len(p.rest.Bytes) }

func (p *presence) add(valid rows.Bitmap, begin, end int) { p.rest.AddAll(valid, begin, end) }

func (p *presence) addNulls(count int) {
	const shortestRun = 64
	if count < shortestRun {
		p.rest.AddSame(false, count)
		return
	}
	padding := -p.rest.Len & 7 // Bits are packed in whole bytes.
	p.rest.AddSame(false, padding)
	p.encoded = appendRun(appendHybridBits(p.encoded, p.rest), 0, count-padding, 1)
	p.encodedCount += p.rest.Len + count - padding
	p.rest.Reset()
}

func (p *presence) appendTo(dst []byte) []byte {
	return appendHybridBits(append(dst, p.encoded...), p.rest)
}

func (p *presence) reset() {
	p.encoded, p.encodedCount = p.encoded[:0], 0
	p.rest.Reset()
}
