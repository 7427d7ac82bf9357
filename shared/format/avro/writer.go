package avro

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/output"
)

const blockSize = 256 << 10

// Writer holds one block in memory.
type Writer struct {
	out      io.Writer
	columns  schema.Schema
	compress compressor
	sync     [syncSize]byte

	block, packed []byte
	count         int64
	unsent        []byte // the header, until the first block joins it
	nullElement   string // the name of an ARRAY that held one
}

type compressor func(dst, block []byte) ([]byte, error)

// NewWriter writes rows with these columns.
func NewWriter(out io.Writer, columns schema.Schema, options output.Options) (*Writer, error) {
	codec, compress, err := newCompressor(options.Compression)
	if err != nil {
		return nil, err
	}
	spelled, err := json.Marshal(new(describer).record(columns))
	if err != nil {
		return nil, fmt.Errorf("spell the Avro schema: %w", err)
	}
	w := &Writer{out: out, columns: columns, compress: compress, unsent: binary.AppendVarint([]byte(magic), 2)}
	for _, text := range []string{"avro.schema", string(spelled), "avro.codec", codec} {
		w.unsent = appendSized(w.unsent, []byte(text))
	}
	_, _ = rand.Read(w.sync[:]) // never fails
	if options.InPieces {
		shared := sha256.Sum256(spelled) // All the pieces need the same marker.
		copy(w.sync[:], shared[:])
	}
	w.unsent = append(append(w.unsent, 0), w.sync[:]...)
	if options.Continues {
		w.unsent = nil
	}
	return w, nil
}

func newCompressor(compression string) (codec string, compress compressor, err error) {
	switch compression {
	case "none":
		return "null", func(dst, block []byte) ([]byte, error) { return append(dst, block...), nil }, nil
	case "", "snappy":
		return "snappy", func(dst, block []byte) ([]byte, error) {
			return binary.BigEndian.AppendUint32(s2.EncodeSnappy(dst, block), crc32.ChecksumIEEE(block)), nil
		}, nil
	case "deflate", "gzip":
		deflater, err := flate.NewWriter(nil, flate.DefaultCompression)
		return "deflate", func(dst, block []byte) ([]byte, error) {
			packed := bytes.NewBuffer(dst)
			deflater.Reset(packed)
			_, _ = deflater.Write(block) // Close reports the same error
			err := deflater.Close()
			return packed.Bytes(), err
		}, err
	case "zstd", "zstandard":
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blockSize))
		return "zstandard", func(dst, block []byte) ([]byte, error) { return encoder.EncodeAll(block, dst), nil }, err
	}
	return "", nil, fmt.Errorf("an Avro file cannot be compressed with %q: use snappy, deflate, zstd or none",
		compression)
}

// Write encodes a batch.
func (w *Writer) Write(record arrow.RecordBatch) error {
	encode := w.members(w.columns, record.Column)
	for row := range int(record.NumRows()) {
		w.block = encode(w.block, row)
		if w.nullElement != "" {
			return &rows.Unreadable{
				Column: w.nullElement,
				Reason: "an ARRAY holds a NULL element, which BigQuery does not allow",
			}
		}
		if w.count++; len(w.block) >= blockSize {
			if err := w.send(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close writes the last block.
func (w *Writer) Close() error { return w.send() }

func (w *Writer) send() (err error) {
	if w.count > 0 {
		if w.packed, err = w.compress(w.packed[:0], w.block); err != nil {
			return fmt.Errorf("compress an Avro block: %w", err)
		}
		w.unsent = append(appendSized(binary.AppendVarint(w.unsent, w.count), w.packed), w.sync[:]...)
	}
	_, err = w.out.Write(w.unsent)
	w.unsent, w.block, w.count = w.unsent[:0], w.block[:0], 0
	return err
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// encoder appends one row of the array that it was made for.
type encoder func(dst []byte, row int) []byte

func (w *Writer) members(fields schema.Schema, column func(int) arrow.Array) encoder {
	encoders, valid := make([]encoder, len(fields)), make([]rows.Bitmap, len(fields))
	for i, field := range fields {
		encoders[i], valid[i] = w.value(field, column(i)), rows.Valid(column(i))
	}
	return func(dst []byte, row int) []byte {
		for i, encode := range encoders {
			switch {
			case !valid[i].At(row):
				dst = append(dst, 0) // the union's first branch, or an empty array
			case fields[i].Repeated:
				dst = encode(dst, row)
			default:
				dst = encode(append(dst, 2), row)
			}
		}
		return dst
	}
}

func (w *Writer) value(field schema.Field, values arrow.Array) encoder {
	switch typed := values.(type) {
	case *array.List:
		offsets := rows.Offsets(values)
		valid := rows.Valid(typed.ListValues())
		element := w.value(field.Element(), typed.ListValues())
		return func(dst []byte, row int) []byte {
			if count := offsets[row+1] - offsets[row]; count > 0 {
				dst = binary.AppendVarint(dst, int64(count))
			}
			for at := int(offsets[row]); at < int(offsets[row+1]); at++ {
				if dst = element(dst, at); !valid.At(at) {
					w.nullElement = field.Name
				}
			}
			return append(dst, 0)
		}
	case *array.Struct:
		return w.members(field.Fields, typed.Field)
	case *array.String, *array.Binary:
		texts := rows.Texts{Offsets: rows.Offsets(values), Data: rows.Bytes(values)}
		return func(dst []byte, row int) []byte { return appendSized(dst, texts.At(row)) }
	case *array.Boolean:
		truths := rows.Truths(values)
		return func(dst []byte, row int) []byte { return append(dst, byte(truths.Bit(row))) }
	case *array.Float64:
		bits := rows.Values[uint64](values)
		return func(dst []byte, row int) []byte { return binary.LittleEndian.AppendUint64(dst, bits[row]) }
	case *array.Date32:
		return func(dst []byte, row int) []byte { return binary.AppendVarint(dst, int64(typed.Value(row))) }
	case *array.Decimal128:
		decimals := rows.Values[[2]uint64](values)
		return func(dst []byte, row int) []byte { return appendDecimal(dst, decimals[row][:]) }
	case *array.Decimal256:
		decimals := rows.Values[[4]uint64](values)
		return func(dst []byte, row int) []byte { return appendDecimal(dst, decimals[row][:]) }
	}
	longs := rows.Values[int64](values)
	return func(dst []byte, row int) []byte { return binary.AppendVarint(dst, longs[row]) }
}

// appendDecimal appends the shortest big-endian two's complement.
func appendDecimal(dst []byte, limbs []uint64) []byte {
	digits := make([]byte, 0, 32)
	for _, limb := range slices.Backward(limbs) {
		digits = binary.BigEndian.AppendUint64(digits, limb)
	}
	for len(digits) > 1 && int8(digits[0]) == int8(digits[1])>>7 {
		digits = digits[1:]
	}
	return appendSized(dst, digits)
}
