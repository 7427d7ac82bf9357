// Package workbook writes rows as an Excel workbook of one sheet.
package workbook

import (
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zip"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

// Excel's limits.
const (
	maxRows       = 1 << 20
	maxColumns    = 1 << 14
	maxCellLength = 1<<15 - 1
)

// Writer streams the sheet into the archive, and so holds no rows.
type Writer struct {
	archive *zip.Writer
	sheet   io.Writer
	columns []column
	xml     []byte
	count   int
}

// NewWriter writes rows with these columns.
func NewWriter(out io.Writer, columns schema.Schema, options output.Options) (*Writer, error) {
	if options.Compression != "" && options.Compression != "none" {
		return nil, fmt.Errorf("an xlsx file is a zip archive, and cannot be compressed with %q: leave compression out",
			options.Compression)
	}
	if len(columns) > maxColumns {
		return nil, &rows.Unreadable{
			Reason: fmt.Sprintf("a sheet holds %d columns, not %d: write csv or parquet", maxColumns, len(columns)),
		}
	}
	w := &Writer{archive: zip.NewWriter(out)}
	for _, part := range parts() {
		var err error
		if w.sheet, err = w.archive.Create(part.name); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w.sheet, declaration+part.content); err != nil {
			return nil, err
		}
	}
	for i, field := range columns {
		w.columns = append(w.columns, column{field: field, letters: letters(i), renderer: render.Plain(field)})
	}
	w.xml = appendWidths(w.xml, columns)
	if w.xml = append(w.xml, "<sheetData>"...); !options.NoHeader {
		number := w.startRow()
		for _, c := range w.columns {
			w.xml = appendText(c.startCell(w.xml, number), []byte(c.field.Name))
		}
		w.xml = append(w.xml, "</row>"...)
	}
	return w, nil
}

func letters(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return letters(column/26-1) + letters(column%26)
}

func (w *Writer) startRow() (number string) {
	w.count++
	number = strconv.Itoa(w.count)
	w.xml = append(append(append(w.xml, `<row r="`...), number...), `">`...)
	return number
}

// Write adds a batch to the sheet.
func (w *Writer) Write(record arrow.RecordBatch) error {
	count, stride := int(record.NumRows()), rows.Stride(record, 64<<10)
	if w.count+count > maxRows {
		return &rows.Unreadable{
			Reason: fmt.Sprintf("a sheet holds %d rows, and there are more: write csv or parquet, or fewer rows",
				maxRows),
		}
	}
	for begin := 0; begin < count; begin += stride {
		end := min(begin+stride, count)
		for i := range w.columns {
			w.columns[i].cells = w.columns[i].renderer.Render(record.Column(i), begin, end)
		}
		for row := begin; row < end; row++ {
			number := w.startRow()
			for i := range w.columns {
				c := &w.columns[i]
				text := c.cells.At(row - begin)
				if tooLong(text) {
					reason := fmt.Sprintf(
						"a cell holds %d characters, and the value in row %s has more: write csv or parquet",
						maxCellLength,
						number,
					)
					return &rows.Unreadable{Column: c.field.Name, Reason: reason}
				}
				if c.field.Repeated || record.Column(i).IsValid(row) {
					w.xml = c.appendValue(c.startCell(w.xml, number), record.Column(i), row, text)
				}
			}
			w.xml = append(w.xml, "</row>"...)
		}
		if _, err := w.sheet.Write(w.xml); err != nil {
			return err
		}
		w.xml = w.xml[:0]
	}
	return nil
}

// Close ends the sheet and the archive.
func (w *Writer) Close() error {
	if _, err := w.sheet.Write(append(w.xml, "</sheetData></worksheet>"...)); err != nil {
		return err
	}
	return w.archive.Close()
}
