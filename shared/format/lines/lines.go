// Package lines writes the formats that give each row a line: CSV and JSON Lines.
package lines

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

// pieceSize is how many bytes of values are rendered at once: few enough to stay in the CPU's cache.
const pieceSize = 192 << 10

// columnPiece is the least of that for each column, to be worth its upkeep.
const columnPiece = 512

// pieceCells bounds a piece of values, such as booleans and NULLs, whose texts are larger than they are.
const pieceCells = 24 << 10

// Writer passes on every row before Write returns, unless it compresses.
type Writer struct {
	out     io.Writer
	closer  io.Closer
	render  renderer
	encoder *encoder
	header  []byte
	// trailer is the last line, with its line end.
	trailer string
	count   int64
}

// renderer gives the lines of some rows, which are valid until the next call.
type renderer func(columns []arrow.Array, begin, end int) (render.Cells, error)

// NewJSON writes JSON Lines, always in UTF-8.
func NewJSON(out io.Writer, columns schema.Schema, options output.Options) (*Writer, error) {
	objects := render.NewObject(columns, "\n")
	w := &Writer{render: func(columns []arrow.Array, begin, end int) (render.Cells, error) {
		return objects.Render(columns, begin, end), nil
	}}
	return w, w.open(out, options.Compression)
}

func (w *Writer) open(out io.Writer, compression string) error {
	var compressor io.WriteCloser
	var err error
	switch compression {
	case "", "none":
		w.out = out
		return nil
	case "gzip":
		compressor = gzip.NewWriter(out)
	case "zstd":
		compressor, err = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
	default:
		err = fmt.Errorf("CSV and JSON Lines cannot be compressed with %q: use gzip, zstd or none", compression)
	}
	w.out, w.closer = compressor, compressor
	return err
}

// Write renders a batch.
func (w *Writer) Write(record arrow.RecordBatch) error {
	if err := w.begin(); err != nil {
		return err
	}
	w.count += record.NumRows()
	count := int(record.NumRows())
	columns := max(1, int(record.NumCols()))
	stride := min(rows.Stride(record, max(pieceSize, columns*columnPiece)), max(128, pieceCells/columns))
	for begin := 0; begin < count; begin += stride {
		lines, err := w.render(record.Columns(), begin, min(begin+stride, count))
		if err != nil {
			return err
		}
		if err := w.send(lines.Data); err != nil {
			return err
		}
	}
	return nil
}

// begin sends the header, once. It waits for the first rows so that a failure before them writes nothing.
func (w *Writer) begin() error {
	header := w.header
	if header == nil {
		return nil
	}
	w.header = nil
	return w.send(header)
}

func (w *Writer) send(text []byte) (err error) {
	if w.encoder != nil {
		if text, err = w.encoder.encode(text); err != nil {
			return err
		}
	}
	_, err = w.out.Write(text)
	return err
}

// Close ends the file.
func (w *Writer) Close() error {
	err := w.begin()
	if err == nil && w.trailer != "" {
		err = w.send([]byte(strings.ReplaceAll(w.trailer, "{rows}", strconv.FormatInt(w.count, 10))))
	}
	if err != nil || w.closer == nil {
		return err
	}
	return w.closer.Close()
}
