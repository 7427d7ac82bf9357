// Package orc reads Apache ORC files.
package orc

import (
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// Format reads ORC files, in slices of whole stripes.
func Format() typed.Format { return typed.Format{Name: "ORC", Open: open} }

type reader struct {
	footer
	file    *typed.Fetcher
	blocks  blocks
	root    *column // nil unless the file's type is a struct
	columns []*column
	built   int

	slice  input.Slice
	wanted []bool
	active []*column // the wanted columns and all their parts
	next   int       // stripe
	left   int64     // rows of the current stripe
	zone   zone
}

func open(file *typed.Fetcher) typed.Decoder {
	r := &reader{file: file, blocks: blocks{file: file}}
	if r.footer = readFooter(file, &r.blocks); len(r.types) == 0 && len(r.stripes) == 0 {
		return r
	}
	top := r.build(0, "value", 0)
	if r.columns = []*column{top}; top.kind == structKind {
		r.root, r.columns = top, top.children
	}
	// Hive's transactional tables keep changes in these columns, and a reader has to merge them.
	changes := []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}
	if slices.Equal(top.shape.Names(), changes) {
		typed.Refuse(
			"the ORC file belongs to a transactional Hive table, whose files also hold changed and deleted rows: " +
				"export it to a plain table first",
		)
	}
	return r
}

func (r *reader) Columns() []*typed.Shape { return shapes(r.columns) }

func (r *reader) Slices(size int64) []input.Slice {
	sizes := make([]int64, len(r.stripes))
	for i, s := range r.stripes {
		sizes[i] = s.dataEnd - s.offset
	}
	return typed.GroupSlices(sizes, size)
}

func (r *reader) Start(slice input.Slice, wanted []bool) {
	r.slice, r.wanted, r.next = slice, wanted, int(slice.Begin)
	if r.root != nil {
		r.active = append(r.active, r.root)
	}
	var activate func(*column)
	activate = func(c *column) {
		r.active = append(r.active, c)
		for _, child := range c.children {
			activate(child)
		}
	}
	for i, c := range r.columns {
		if wanted[i] {
			activate(c)
		}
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
		if r.next >= int(r.slice.End) {
			return 0
		}
		r.startStripe(r.stripes[r.next])
		r.next++
	}
	current := r.stripes[r.next-1]
	count := int(min(int64(most), r.left, int64(typed.MostRows(int((current.dataEnd-current.offset)/current.rows)))))
	for _, c := range r.active {
		count = min(count, typed.MostRows(c.longest))
	}
	var valid []byte
	if r.root != nil {
		valid, _ = r.root.readPresent(count, nil)
	}
	for i, c := range r.columns {
		if r.wanted[i] {
			columns[i] = c.read(count, valid)
		}
	}
	r.left -= int64(count)
	return count
}

func (r *reader) startStripe(s stripe) {
	if r.left = s.rows; s.rows == 0 {
		return
	}
	stored := r.file.Window(s.dataEnd, s.footerSize).Stream(0, 0).Take(int(s.footerSize))
	m := parseMessage(r.blocks.whole(stored))
	r.zone.name = m.text(3)
	encodings := m.messages(2)
	if len(encodings) < r.built || len(r.columns) == 0 {
		typed.Corrupt("a stripe lacks some columns")
	}
	byID := make(map[int64]*column, len(r.active))
	for _, c := range r.active {
		byID[int64(c.id)] = c
		c.reset(encodings[c.id].number(1))
	}
	var windows []*typed.Window
	offset := s.offset
	for _, listed := range m.messages(1) {
		size := listed.number(3)
		if offset+size > s.dataEnd {
			typed.Corrupt("a stream reaches past its stripe")
		}
		if c := byID[listed.number(2)]; c != nil && size > 0 {
			if stream := c.stream(listed.number(1)); stream != nil {
				stream.window, stream.blocks = r.file.Window(offset, size), &r.blocks
				windows = append(windows, stream.window)
			}
		}
		offset += size
	}
	r.file.Fill(windows, 0)
	for _, c := range r.active {
		c.readDictionary(int(encodings[c.id].number(2)))
	}
}
