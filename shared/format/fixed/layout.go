// Package fixed reads text whose fields lie at the same places in every row.
package fixed

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// Format is the name of the format.
const Format = "fixed"

const lineEnds = "\r\n"

// Detect moves the window on to the first row. It refuses a file whose rows are not parted as the options say,
// since all but the first would then pass for text after the last field.
func Detect(w *unpack.Window, options input.Options) (*input.Text, error) {
	layout := &input.Text{}
	for _, field := range options.Fields {
		layout.Header = append(layout.Header, field.Name)
	}
	text, length := w.Bytes(), options.RecordLength
	switch width := extent(options.Fields); {
	case width == 0 || slices.ContainsFunc(options.Fields, func(field input.Field) bool { return field.From < 1 }):
		return nil, w.Fault(0, "fixed-width text needs from.fields, with a place for each")
	case length > 0 && len(text) > length+len(lineEnds) && isLineEnd(text[length]):
		return nil, w.Fault(0, "the records have line ends, so leave out from.record_length")
	case length > 0:
		return layout, w.SkipRecords(options.SkipRows, length)
	case lacksLineEnds(text, width):
		const advice = "the file is one line, long enough for several rows of %d characters; if its records have no " +
			"line ends, set from.record_length; if it is in another encoding, set from.encoding"
		return nil, w.Fault(0, fmt.Sprintf(advice, width))
	}
	return layout, w.SkipLines(options.SkipRows, true)
}

func isLineEnd(char byte) bool { return char == '\n' || char == '\r' }

func lacksLineEnds(text []byte, width int) bool {
	line := bytes.TrimRight(text, lineEnds)
	if bytes.ContainsAny(line, lineEnds) || len(bytes.TrimRight(line, " \x00")) <= width {
		return false
	}
	return len(line) >= 2*width && (len(line) == len(text) || len(line)%width == 0)
}

// extent is the place of the last character that any field has.
func extent(fields []input.Field) (last int) {
	for _, field := range fields {
		last = max(last, field.To)
	}
	return last
}

// Resume moves a window that starts just before a slice on to the slice's first row.
func Resume(w *unpack.Window, layout *input.Text, length int) error {
	if length == 0 {
		return w.SkipLines(1, true)
	}
	return w.SkipRecords(1, length-int((w.Offset-layout.Start)%int64(length)))
}
