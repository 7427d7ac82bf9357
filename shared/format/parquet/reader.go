package parquet

import (
	"math"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/codec"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// Format reads Parquet files, in slices of whole row groups.
func Format() typed.Format { return typed.Format{Name: "Parquet", Open: open} }

type reader struct {
	file         *typed.Fetcher
	groups       []rowGroup
	root         *node
	leafCount    int
	decompressor codec.Decompressor
	codes        []int32

	slice   input.Slice
	wanted  []bool
	leaves  []*leafReader // of the wanted columns
	next    int           // row group
	rowSize int           // the average in the current group
	left    int64         // rows of the current group
}

func open(file *typed.Fetcher) typed.Decoder {
	footer := readFooter(file)
	t := tree{hints: readHints(footer.Entries)}
	root := t.group(nest(&footer.Schema, 0), levels{})
	return &reader{file: file, groups: footer.RowGroups, root: root, leafCount: len(t.leaves)}
}

func (r *reader) Columns() []*typed.Shape { return r.root.shape.Members }

func (r *reader) Slices(size int64) []input.Slice {
	sizes := make([]int64, len(r.groups))
	for i, group := range r.groups {
		for j := range group.Columns {
			sizes[i] += group.Columns[j].MetaData.TotalCompressedSize
		}
	}
	return typed.GroupSlices(sizes, size)
}

func (r *reader) Start(slice input.Slice, wanted []bool) {
	r.slice, r.wanted, r.next = slice, wanted, int(slice.Begin)
	for i, column := range r.root.children {
		if wanted[i] {
			r.leaves = append(r.leaves, column.leaves...)
		}
	}
	for _, leaf := range r.leaves {
		leaf.file, leaf.values.codes = r.file, &r.codes
	}
}

func (r *reader) Bounds() (begin, end int64) {
	if r.left > 0 {
		return r.slice.Begin, int64(r.next - 1)
	}
	return r.slice.Begin, int64(r.next)
}

func (r *reader) Next(most int, columns []rows.Checked) int {
	for r.left == 0 {
		for _, leaf := range r.leaves {
			leaf.endChunk()
		}
		if r.next >= int(r.slice.End) {
			return 0
		}
		r.startGroup()
	}
	count := int(min(int64(most), r.left, int64(typed.MostRows(r.rowSize))))
	for _, leaf := range r.leaves {
		count = min(count, typed.MostRows(leaf.values.longest))
	}
	for i, column := range r.root.children {
		if r.wanted[i] {
			for _, leaf := range column.leaves {
				leaf.read(count)
			}
			columns[i] = column.assemble()
			checkLength(columns[i].Values, count)
		}
	}
	r.left -= int64(count)
	return count
}

func (r *reader) startGroup() {
	group := &r.groups[r.next]
	r.next++
	if r.left = group.NumRows; r.left == 0 {
		return
	}
	if len(group.Columns) != r.leafCount || r.leafCount == 0 {
		typed.Corrupt("a row group has %d columns, and the schema %d", len(group.Columns), r.leafCount)
	}
	r.rowSize = 0
	windows := make([]*typed.Window, len(r.leaves))
	for i, leaf := range r.leaves {
		chunk := &group.Columns[leaf.number]
		if chunk.FilePath != "" {
			typed.Refuse(
				"the Parquet file only lists rows that lie in other files, such as %s: load those",
				chunk.FilePath,
			)
		}
		r.rowSize += int(min(max(chunk.MetaData.TotalUncompressedSize/r.left, 0), math.MaxInt32))
		windows[i] = r.file.Window(r.extent(group, leaf.number))
		leaf.startChunk(&chunk.MetaData, windows[i], &r.decompressor)
	}
	var ahead int64
	if last := &r.groups[r.slice.End-1]; len(last.Columns) > 0 {
		offset, size := r.extent(last, len(last.Columns)-1)
		ahead = offset + size
	}
	r.file.Fill(windows, ahead)
}

func chunkStart(meta *chunkMeta) int64 {
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < meta.DataPageOffset || meta.DataPageOffset == 0) {
		return meta.DictionaryPageOffset
	}
	return meta.DataPageOffset
}

// extent gives the place of a column chunk. Early writers left the dictionary's header out of its
// size, so it takes in a short gap after it.
func (r *reader) extent(group *rowGroup, column int) (offset, size int64) {
	meta := &group.Columns[column].MetaData
	offset, size = chunkStart(meta), meta.TotalCompressedSize
	next := r.file.Size()
	if column+1 < len(group.Columns) {
		next = chunkStart(&group.Columns[column+1].MetaData)
	} else if r.next < int(r.slice.End) && len(r.groups[r.next].Columns) > 0 && group == &r.groups[r.next-1] {
		next = chunkStart(&r.groups[r.next].Columns[0].MetaData)
	}
	return offset, size + max(0, min(next-offset-size, r.file.Size()-offset-size, 100))
}
