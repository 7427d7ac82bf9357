package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/format/cells"
)

// The size of the largest sheet.
const (
	lastRow    = 1 << 20
	lastColumn = 1 << 14
)

// maxRow bounds a row's text. A few bytes can name the same long text in every cell.
const maxRow = 4 << 20

// lines reads a sheet's cells in order, and spells each.
type lines struct {
	book   *book
	body   io.ReadCloser
	markup *markup
	survey

	out, ready []byte
	text       []byte
	err        error
	// row and column, from 1, are those of the last cell in the sheet, and line and field in the text.
	row, column int
	line, field int
	// cells are those of the current row that have a value, and spellings is the room for those.
	cells     []cell
	spellings []byte
}

// cell is a value as the text spells it.
type cell struct {
	column  int
	spelled []byte
}

func (l *lines) Close() error { return errors.Join(l.body.Close(), l.book.archive.Close()) }

func (l *lines) Read(p []byte) (int, error) {
	if len(l.ready) == 0 {
		for l.out = l.out[:0]; len(l.out) < 16<<10 && l.err == nil; {
			l.err = l.step()
		}
		if l.ready = l.out; len(l.ready) == 0 {
			return 0, l.err
		}
	}
	n := copy(p, l.ready)
	l.ready = l.ready[n:]
	return n, nil
}

func (l *lines) step() error {
	m := l.markup
	switch err := m.next(); {
	case err != nil:
		return err
	case m.opens("c"):
		return l.cell()
	case m.opens("row"):
		if err := l.endRow(); err != nil {
			return err
		}
		l.row, l.column = l.row+1, 0
		for name, value := m.attribute(); name != nil; name, value = m.attribute() {
			if string(name) == "r" {
				l.row = number(value)
			}
		}
	case m.closes("sheetData"), m.closes("worksheet"):
		if err := l.endRow(); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, l.body); err != nil { // to its checksum
			return err
		}
		return io.EOF
	}
	return nil
}

// number reads a small whole number, or gives -1.
func number(digits []byte) int {
	n, err := strconv.Atoi(string(bytes.TrimSpace(digits)))
	if err != nil {
		return -1
	}
	return n
}

// columnOf reads the letters of a reference such as B12, and gives what follows them.
func columnOf(reference []byte) (column int, rest []byte) {
	i := 0
	for ; i < len(reference) && i < 4 && reference[i] > '9'; i++ {
		column = 26*column + int(reference[i]&31)
	}
	return column, reference[i:]
}

func (l *lines) cell() (err error) {
	m, kind, format := l.markup, byte('n'), style{}
	l.column++
	for name, value := m.attribute(); name != nil; name, value = m.attribute() {
		switch string(name) {
		case "r":
			l.column, _ = columnOf(value)
		case "t":
			if kind = append(value[:len(value):len(value)], 'n')[0]; string(value) == "str" {
				kind = 'i'
			}
		case "s":
			if place := number(value); place >= 0 && place < len(l.book.styles) {
				format = l.book.styles[place]
			}
		}
	}
	formula, valued := false, false
	for l.text = l.text[:0]; !m.closes("c") && err == nil; {
		switch err = m.next(); {
		case err != nil:
		case m.opens("f"):
			formula = true
		case m.opens("is"):
			l.text, err = m.richText(l.text[:0], "is")
			kind, valued = 'i', true
		case m.closes("v"):
			if valued = true; m.closing {
				l.text = appendText(l.text[:0], m.text)
			}
		}
	}
	start := len(l.spellings)
	switch {
	case err != nil:
		return err
	case formula && (l.placeholders || len(l.text) == 0 && (kind != 'i' || !valued)):
		l.spellings = append(l.spellings, cells.NoResult...)
	case len(l.text) == 0 && (kind != 'i' || formula || !valued):
		return nil
	case len(l.cells) == lastColumn || len(l.spellings) > maxRow:
		return l.tooLarge()
	default:
		l.spellings, err = l.spell(l.spellings, kind, format, formula)
	}
	l.cells = append(l.cells, cell{l.column, l.spellings[start:]})
	return err
}

// endRow writes the cells of the current row.
func (l *lines) endRow() error {
	filled := l.merged.spread(l.row, l.cells)
	if l.merged.held > maxRow {
		return l.tooLarge()
	}
	for _, c := range filled {
		if err := l.moveTo(c.column); err != nil {
			return err
		}
		l.out = append(l.out, c.spelled...)
		if len(l.out) > 2*maxRow {
			return l.tooLarge()
		}
	}
	l.cells, l.spellings = l.cells[:0], l.spellings[:0]
	return nil
}

func (l *lines) tooLarge() error {
	reason := fmt.Sprintf("the row is past the limit of %d MiB, or of a sheet's %d columns", maxRow>>20, lastColumn)
	return &rows.Unreadable{Line: int64(l.row), Reason: reason}
}

// moveTo writes the line ends and commas up to a cell of the current row.
func (l *lines) moveTo(column int) error {
	inSheet := l.row >= 1 && l.row <= lastRow && column >= 1 && column <= lastColumn
	if !inSheet || l.row < l.line || l.row == l.line && column <= l.field {
		return fmt.Errorf("a cell is out of place, in row %d", l.row)
	}
	for ; l.line < l.row; l.line, l.field = l.line+1, 1 {
		if l.line > 0 {
			l.out = append(l.out, '\n')
		}
	}
	for ; l.field < column; l.field++ {
		l.out = append(l.out, ',')
	}
	return nil
}

// spell appends the value that was just read.
func (l *lines) spell(out []byte, kind byte, format style, formula bool) ([]byte, error) {
	text := l.text
	switch kind {
	case 's':
		shared, found := l.book.strings.at(number(text))
		if !found {
			return out, fmt.Errorf("a cell in row %d names a text that is not there", l.row)
		}
		text = shared
	case 'b':
		return strconv.AppendBool(out, isTrue(string(text))), nil
	case 'n':
		spelled, ok := format.appendNumber(out, bytes.TrimSpace(text), l.book.from1904, formula)
		if ok && !format.text && len(format.mask) == strings.Count(format.mask, "0") {
			return spelled, nil
		} else if ok {
			text = append(text[:0], spelled[len(out):]...)
		}
	case 'd':
		if text = bytes.TrimSuffix(text, []byte("Z")); !format.clock {
			text = bytes.TrimSuffix(bytes.TrimSuffix(text, []byte(".000")), []byte("T00:00:00"))
		}
	}
	if format.text || format.typed || kind == 'n' && format.mask != "" {
		out = append(out, cells.LiteralMark)
	}
	return render.AppendString(out, text), nil
}
