package workbook

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/xuri/excelize/v2"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

func TestCellsAsASpreadsheetShowsThem(t *testing.T) {
	for _, c := range []struct {
		t            schema.Type
		value, shown string
		text         bool
	}{
		{schema.String, `"=1+1"`, "=1+1", true},
		{schema.String, `" <a> & _x0041_ \u0001\r\n"`, " <a> & _x0041_ \x01\r\n", true},
		{schema.Int64, `-999999999999999`, "-999999999999999", false},
		{schema.Int64, `9007199254740993`, "9007199254740993", true},
		{schema.Numeric, `"0.25"`, "0.25", false},
		{schema.Numeric, `"1234567.123456789"`, "1234567.123456789", true},
		{schema.Float64, `"NaN"`, "NaN", true},
		{schema.Bool, `true`, "TRUE", false},
		{schema.Date, `"2024-02-29"`, "2024-02-29", false},
		{schema.Date, `"1900-02-28"`, "1900-02-28", true},
		{schema.Time, `"13:04:05"`, "13:04:05", false},
		{schema.DateTime, `"2024-01-31T13:04:05"`, "2024-01-31 13:04:05", false},
		{schema.DateTime, `"2024-01-31T13:04:05.000001"`, "2024-01-31T13:04:05.000001", true},
		{schema.Timestamp, `"2024-01-31T13:04:05Z"`, "2024-01-31T13:04:05Z", true},
		{schema.Bytes, `null`, "", false},
	} {
		columns := schema.Schema{{Name: "a", Type: c.t}}
		open := func(out io.Writer) (*Writer, error) { return NewWriter(out, columns, output.Options{}) }
		book, err := excelize.OpenReader(bytes.NewReader(rowstest.Write(
			t,
			open,
			rowstest.Table(t, columns, `[{"a":`+c.value+`}]`),
		)))
		if err != nil {
			t.Fatal(err)
		}
		header, _ := book.GetCellValue("Sheet1", "A1")
		shown, _ := book.GetCellValue("Sheet1", "A2")
		kind, _ := book.GetCellType("Sheet1", "A2")
		if header != "a" || shown != c.shown || (kind == excelize.CellTypeInlineString) != c.text {
			t.Errorf("%s %s: got %q of kind %d under %q", c.t, c.value, shown, kind, header)
		}
	}
}

func TestColumnLetters(t *testing.T) {
	for column, want := range map[int]string{0: "A", 25: "Z", 26: "AA", 701: "ZZ", 702: "AAA", maxColumns - 1: "XFD"} {
		if got := letters(column); got != want {
			t.Errorf("column %d is %s, want %s", column, got, want)
		}
	}
}

func TestWhatASheetCannotHoldIsRefused(t *testing.T) {
	columns := schema.Schema{{Name: "a", Type: schema.String}}
	for limit, record := range map[string]arrow.RecordBatch{
		"32767": rowstest.Table(t, columns, `[{"a":"`+strings.Repeat("😀", 16384)+`"}]`),
		"1048576": array.NewRecordBatch(
			columns.Arrow(),
			[]arrow.Array{rows.NewNulls(arrow.BinaryTypes.String, maxRows)},
			maxRows,
		),
	} {
		w, _ := NewWriter(io.Discard, columns, output.Options{})
		if err, ok := errors.AsType[*rows.Unreadable](w.Write(record)); !ok || !strings.Contains(err.Reason, limit) {
			t.Errorf("past %s: got %v", limit, err)
		}
	}
}

// BenchmarkWrite times this writer and the library's stream writer.
func BenchmarkWrite(b *testing.B) {
	columns, record := rowstest.Trips(20_000)
	b.Run("sluice", func(b *testing.B) {
		open := func(out io.Writer) (*Writer, error) { return NewWriter(out, columns, output.Options{}) }
		for b.Loop() {
			rowstest.Write(b, open, record)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if err := writeWithExcelize(record); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func writeWithExcelize(record arrow.RecordBatch) error {
	book := excelize.NewFile()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	cells := make([]any, record.NumCols())
	for row := range int(record.NumRows()) {
		for i, column := range record.Columns() {
			cells[i] = column.GetOneForMarshal(row)
		}
		if err := sheet.SetRow("A"+strconv.Itoa(row+1), cells); err != nil {
			return err
		}
	}
	return errors.Join(sheet.Flush(), book.Write(io.Discard), book.Close())
}
