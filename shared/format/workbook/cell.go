package workbook

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const (
	// keptDigits is how many digits of a number Excel keeps.
	keptDigits = 15
	// epochSerial is Excel's number for 1 January 1970. Before firstSerial, its calendar is a day off.
	epochSerial, firstSerial = 25569, 61
)

type column struct {
	field    schema.Field
	letters  string
	renderer *render.Column
	cells    render.Cells
}

func (c *column) startCell(xml []byte, row string) []byte {
	return append(append(append(append(xml, `<c r="`...), c.letters...), row...), '"')
}

// appendValue ends a cell. A value is a number or a date where Excel keeps all of it, and otherwise
// its text. So is a TIMESTAMP, since Excel's times have no zone.
func (c *column) appendValue(xml []byte, values arrow.Array, row int, text []byte) []byte {
	switch typed := values.(type) {
	case *array.Boolean:
		if typed.Value(row) {
			return append(xml, ` t="b"><v>1</v></c>`...)
		}
		return append(xml, ` t="b"><v>0</v></c>`...)
	case *array.Int64:
		if len(bytes.TrimPrefix(text, []byte("-"))) <= keptDigits {
			return appendNumber(xml, integerStyle, text)
		}
	case *array.Decimal128, *array.Decimal256:
		if digits := bytes.TrimLeft(text, "-0."); len(digits)-bytes.Count(digits, []byte(".")) <= keptDigits {
			return appendNumber(xml, 0, text)
		}
	case *array.Float64:
		if size := math.Abs(typed.Value(row)); size == 0 || size > 1e-307 && size < 1e308 {
			return appendNumber(xml, 0, text)
		}
	case *array.Date32:
		if serial := int64(typed.Value(row)) + epochSerial; serial >= firstSerial {
			return appendSerial(xml, dateStyle, serial*scalar.DayMicros)
		}
	case *array.Time64:
		if micros := int64(typed.Value(row)); micros%1000 == 0 {
			return appendSerial(xml, timeStyle, micros)
		}
	case *array.Timestamp:
		micros := int64(typed.Value(row)) + epochSerial*scalar.DayMicros
		if c.field.Type == schema.DateTime && micros%1000 == 0 && micros >= firstSerial*scalar.DayMicros {
			return appendSerial(xml, dateTimeStyle, micros)
		}
	}
	return appendText(xml, text)
}

func appendNumber(xml []byte, style byte, number []byte) []byte {
	if style > 0 {
		xml = append(xml, ' ', 's', '=', '"', '0'+style, '"')
	}
	return append(append(append(xml, "><v>"...), number...), "</v></c>"...)
}

func appendSerial(xml []byte, style byte, micros int64) []byte {
	return appendNumber(
		xml,
		style,
		strconv.AppendFloat(make([]byte, 0, 32), float64(micros/1000)/(scalar.DayMicros/1000), 'f', -1, 64),
	)
}

// appendText ends a cell with an inline string, which a spreadsheet never takes for a formula.
func appendText(xml, text []byte) []byte {
	xml = append(xml, ` t="inlineStr"><is><t xml:space="preserve">`...)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '<':
			xml = append(xml, "&lt;"...)
		case r == '>':
			xml = append(xml, "&gt;"...)
		case r == '&':
			xml = append(xml, "&amp;"...)
		case r < ' ' && r != '\t' && r != '\n', r == 0xfffe, r == 0xffff, r == '_' && len(text) >= 6 && text[1] == 'x':
			// XML cannot carry these, or an underscore would start what looks like such an escape.
			xml = fmt.Appendf(xml, "_x%04X_", r)
		default:
			xml = append(xml, text[:size]...)
		}
		text = text[size:]
	}
	return append(xml, "</t></is></c>"...)
}

func tooLong(text []byte) bool {
	return len(text) > maxCellLength &&
		(len(text) > 3*maxCellLength || len(utf16.Encode(bytes.Runes(text))) > maxCellLength)
}
