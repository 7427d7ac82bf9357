package parquet

import (
	"github.com/parquet-go/bitpack"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/typed"
)

func cutZigzag(data []byte) (value int64, rest []byte) {
	stored, rest := cutUvarint(data)
	return int64(stored>>1) ^ -int64(stored&1), rest
}

// decodeDeltas decodes up to most DELTA_BINARY_PACKED integers into dst's memory, and gives the bytes after them.
func decodeDeltas(dst []int64, data []byte, most int) (values []int64, rest []byte) {
	blockSize, data := cutUvarint(data)
	parts, data := cutUvarint(data)
	count, data := cutUvarint(data)
	last, data := cutZigzag(data)
	if parts == 0 || blockSize == 0 || blockSize > 1<<24 || parts > blockSize || blockSize%(8*parts) != 0 ||
		count > uint64(most) {
		typed.Corrupt("a page of deltas has an impossible header")
	}
	typed.CheckSize(int(count), 0)
	values = rows.Resize(dst, int(count))
	if count == 0 {
		return values, data
	}
	values[0] = last
	for todo, partSize := values[1:], int(blockSize/parts); len(todo) > 0; {
		var least int64
		var widths []byte
		least, data = cutZigzag(data)
		widths, data = cut(data, int(parts))
		for ; len(widths) > 0 && len(todo) > 0; widths = widths[1:] {
			part, width := todo[:min(partSize, len(todo))], int(widths[0])
			if width > 64 || (len(part)*width+7)/8 > len(data) {
				typed.Corrupt("a page of deltas ends before its values do")
			}
			if width == 0 {
				clear(part)
			} else {
				bitpack.Unpack(part, data, uint(width))
			}
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			todo, data = todo[len(part):], data[min(partSize*width/8, len(data)):]
		}
	}
	return values, data
}
