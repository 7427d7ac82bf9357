// Package typed is what the readers of Parquet, Avro and ORC share: fetching parts of a file, mapping
// its types to BigQuery's, and giving its rows as a reading asks.
package typed

import (
	"context"
	"io"
	"strings"

	"github.com/bqsluice/sluice/shared/data/conform"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

// Format is a kind of file that carries its own types.
type Format struct {
	Name string
	Open func(*Fetcher) Decoder
}

// Decoder decodes one file. Its methods, like Format.Open, fail by calling Corrupt or Refuse.
type Decoder interface {
	Columns() []*Shape
	// Slices cuts the file into parts of about size bytes.
	Slices(size int64) []input.Slice
	// Start is called once, before Next. Columns that are not wanted need not be decoded.
	Start(slice input.Slice, wanted []bool)
	// Next fills in the wanted columns with at most this many rows, and gives their number; 0 at the end.
	Next(most int, columns []rows.Checked) int
	// Bounds are as in input.Summary.
	Bounds() (begin, end int64)
}

// GroupSlices joins a file's row groups or stripes, which have these sizes, into slices of about size bytes.
func GroupSlices(sizes []int64, size int64) []input.Slice {
	slices, filled := []input.Slice{{Exact: true}}, int64(0)
	for i, part := range sizes {
		if size > 0 && filled > 0 && filled+part/2 > size {
			slices, filled = append(slices, input.Slice{Begin: int64(i), Exact: true}), 0
		}
		slices[len(slices)-1].End = int64(i + 1)
		filled += part
	}
	return slices
}

// Probe reads a file's footer or header.
func (f Format) Probe(
	ctx context.Context,
	file input.File,
	sliceSize int64,
) (layout input.Layout, seen infer.Evidence, err error) {
	fetcher := &Fetcher{ctx: ctx, file: file}
	defer fetcher.close()
	defer catch(file.Name, f.Name, &err)
	decoder := fetcher.open(f)
	layout = input.Layout{Format: strings.ToLower(f.Name), Slices: decoder.Slices(sliceSize)}
	return layout, infer.Typed(naturalSchema(decoder.Columns())), nil
}

func naturalSchema(columns []*Shape) schema.Schema {
	fields := make(schema.Schema, len(columns))
	for i, column := range columns {
		fields[i] = column.natural(1)
	}
	return fields
}

// Read reads one slice.
func (f Format) Read(ctx context.Context, request input.Request) (_ input.Reader, err error) {
	r := &reader{format: f, reading: request.Reading, fetcher: &Fetcher{ctx: ctx, file: request.File}, most: 1}
	defer func() {
		if err != nil {
			r.fetcher.close()
		}
	}()
	defer catch(request.File.Name, f.Name, &err)
	r.decoder = r.fetcher.open(f)
	row := Shape{Members: r.decoder.Columns()}
	row.follow(&r.reading.Row)
	wanted := make([]bool, len(row.Members))
	for i, place := range r.reading.Row.Places(infer.Named(row.Names())) {
		wanted[i] = place != infer.Omitted
	}
	r.decoder.Start(request.Slice, wanted)
	r.columns, r.stale = make([]rows.Checked, len(wanted)), !r.reading.Covers(naturalSchema(row.Members))
	r.table = conform.NewTable(row.Decoded().Fields, r.reading, func(bad *rows.Bad) error {
		bad.File = request.File.Name
		return request.OnBad(bad)
	})
	return r, nil
}

type reader struct {
	format  Format
	fetcher *Fetcher
	decoder Decoder
	reading infer.Reading
	table   *conform.Table

	columns []rows.Checked
	most    int // rows in a batch
	lines   int64
	stale   bool
	err     error
}

func (r *reader) Next() (rows.Batch, error) {
	for r.err == nil {
		before := r.lines
		if r.err = r.decode(); r.err == nil && !r.stale {
			return r.table.Convert(r.columns, int(r.lines-before), func(row int) int64 {
				return before + int64(row) + 1
			})
		}
	}
	return rows.Batch{}, r.err
}

func (r *reader) decode() (err error) {
	if err := r.fetcher.ctx.Err(); err != nil {
		return err
	}
	defer catch(r.fetcher.file.Name, r.format.Name, &err)
	count := r.decoder.Next(r.most, r.columns)
	if count == 0 {
		return io.EOF
	}
	r.lines += int64(count)
	size, marked := 1, false
	for i, shape := range r.decoder.Columns() {
		if values := r.columns[i].Values; values != nil {
			size += rows.Size(values, 0, count)
			marked = shape.noticeNulls(values) || marked
		}
	}
	r.stale = r.stale || marked && !r.reading.Covers(naturalSchema(r.decoder.Columns()))
	// A batch should fit the CPU's cache, yet give each column enough rows to be worth its upkeep.
	target := max(512<<10, min(len(r.columns)*8<<10, 16<<20))
	r.most = max(1, min(count*target/size, 4*r.most, 8192))
	return nil
}

func (r *reader) Summary() input.Summary {
	begin, end := r.decoder.Bounds()
	return input.Summary{
		Begin:    begin,
		End:      end,
		Lines:    r.lines,
		Stale:    r.stale,
		Evidence: infer.Typed(naturalSchema(r.decoder.Columns())),
	}
}

func (r *reader) Close() error {
	r.fetcher.release()
	return nil
}
