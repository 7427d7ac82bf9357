package sheet

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/data/rows"
)

// maxMerged bounds the ranges of one sheet, which are held in memory.
const maxMerged = 1 << 18

// area is a merged range. Only its first cell has the value.
type area struct {
	top, left, bottom, right int
	spelled                  []byte
}

// merged gives the value of each merged range to all its cells, row by row.
type merged struct {
	// waiting are the ranges below the current row, from the top, and open those that reach into it.
	waiting, open []area
	row           []cell
	// held is how many bytes the open ranges' values have.
	held int
}

// add takes the range of a mergeCell tag.
func (m *merged) add(tag *markup) error {
	for name, value := tag.attribute(); name != nil; name, value = tag.attribute() {
		if string(name) != "ref" {
			continue
		}
		first, last, _ := bytes.Cut(value, []byte(":"))
		left, top := columnOf(first)
		right, bottom := columnOf(last)
		right = min(right, lastColumn)
		m.waiting = append(m.waiting, area{top: number(top), left: left, bottom: number(bottom), right: right})
	}
	if len(m.waiting) > maxMerged {
		return &rows.Unreadable{Reason: fmt.Sprintf("the sheet is past the limit of %d merged ranges", maxMerged)}
	}
	return nil
}

// spread gives a row's cells with those that ranges fill. A row with no value of its own stays empty, or a
// record that is merged over two rows would come twice.
func (m *merged) spread(row int, own []cell) []cell {
	m.open = slices.DeleteFunc(m.open, func(a area) bool { return a.bottom < row })
	m.held = 0
	for _, a := range m.open {
		m.held += len(a.spelled)
	}
	for ; len(m.waiting) > 0 && m.waiting[0].top <= row && m.held <= maxRow; m.waiting = m.waiting[1:] {
		a := m.waiting[0]
		at, found := slices.BinarySearchFunc(own, a.left, func(c cell, column int) int { return c.column - column })
		caption := len(own) == 1 && a.right > a.left // A title or a note is one value, however wide it is drawn.
		if a.top == row && found && !caption {
			a.spelled = bytes.Clone(own[at].spelled)
			m.open, m.held = append(m.open, a), m.held+len(a.spelled)
		}
	}
	if len(m.open) == 0 || len(own) == 0 {
		return own
	}
	m.row = m.row[:0]
	for _, a := range m.open {
		for column := a.left; column <= a.right && len(m.row) < lastColumn; column++ {
			m.row = append(m.row, cell{column, a.spelled})
		}
	}
	// A range's value hides whatever its other cells still hold.
	m.row = append(m.row, own...)
	slices.SortStableFunc(m.row, func(a, b cell) int { return a.column - b.column })
	return slices.CompactFunc(m.row, func(a, b cell) bool { return a.column == b.column })
}
