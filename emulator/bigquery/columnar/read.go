// Package columnar moves rows between the stored Parquet files, Arrow and Go values.
package columnar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const (
	maxBatchRows  = 16384
	maxBatchBytes = 2 << 20
)

// Rows is a run of stored files. Their first columns are these, unless Leaves picks some.
type Rows struct {
	Columns schema.Schema
	Files   []File
	Leaves  []int
}

// Select keeps some of the columns and of their members, which must be in the same order.
func (r Rows) Select(columns schema.Schema) Rows {
	leaf := 0
	var visit func(stored, wanted schema.Schema)
	visit = func(stored, wanted schema.Schema) {
		for _, f := range stored {
			kept, isWanted := wanted.Find(f.Name)
			if visit(f.Fields, kept.Fields); f.Type != schema.Struct {
				if leaf++; isWanted {
					r.Leaves = append(r.Leaves, leaf-1)
				}
			}
		}
	}
	visit(r.Columns, columns)
	r.Columns = columns
	return r
}

// File is a stored file and the number of its rows.
type File struct {
	Path string
	Rows int64
}

// Count is the number of rows.
func (r Rows) Count() (count int64) {
	for _, f := range r.Files {
		count += f.Rows
	}
	return count
}

// Batches reads the rows from start up to end, as batches with this schema, which must be laid
// out as r.Columns.Arrow() is, or as the Storage Read API's. A batch is valid until the next.
func (r Rows) Batches(ctx context.Context, layout *arrow.Schema, start, end int64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, f := range r.Files {
			if start < f.Rows && end > max(start, 0) {
				err := r.readFile(
					ctx,
					f.Path,
					layout,
					start,
					end,
					func(batch arrow.RecordBatch) bool { return yield(batch, nil) },
				)
				if err != nil {
					if !errors.Is(err, errEnough) {
						yield(nil, fmt.Errorf("read stored rows: %w", err))
					}
					return
				}
			}
			start, end = start-f.Rows, end-f.Rows
		}
	}
}

// Values reads the rows from start up to end. A row is valid until the next.
func (r Rows) Values(ctx context.Context, start, end int64) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		row, held := make([]any, len(r.Columns)), r.Columns.SpansAsText()
		hasSpans := r.Columns.HasSpans()
		for batch, err := range r.Batches(ctx, r.Columns.Arrow(), start, end) {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range int(batch.NumRows()) {
				for c := range row {
					row[c] = ValueAt(batch.Column(c), i)
					if hasSpans && err == nil {
						row[c], err = value.Cast(row[c], held[c], r.Columns[c])
					}
				}
				if !yield(row, err) || err != nil {
					return
				}
			}
		}
	}
}

var errEnough = errors.New("the reader has had enough")

func (r Rows) readFile(
	ctx context.Context,
	path string,
	layout *arrow.Schema,
	start, end int64,
	yield func(arrow.RecordBatch) bool,
) error {
	parquet, err := file.OpenParquetFile(path, false)
	if err != nil {
		return err
	}
	defer func() { _ = parquet.Close() }()
	for group := 0; group < parquet.NumRowGroups() && end > 0; group++ {
		meta := parquet.MetaData().RowGroup(group)
		if start < meta.NumRows() {
			fitting := maxBatchBytes * meta.NumRows() / (meta.TotalByteSize() + 1)
			size := max(1, min(maxBatchRows, end, meta.NumRows(), fitting))
			reader, err := pqarrow.NewFileReader(
				parquet,
				pqarrow.ArrowReadProperties{BatchSize: size},
				memory.DefaultAllocator,
			)
			if err != nil {
				return err
			}
			if err := r.readGroup(ctx, reader, group, layout, start, end, yield); err != nil {
				return err
			}
		}
		start, end = start-meta.NumRows(), end-meta.NumRows()
	}
	return nil
}

func (r Rows) readGroup(
	ctx context.Context,
	reader *pqarrow.FileReader,
	group int,
	layout *arrow.Schema,
	start, end int64,
	yield func(arrow.RecordBatch) bool,
) error {
	batches, err := reader.GetRecordReader(ctx, r.Leaves, []int{group})
	if err != nil {
		return err
	}
	defer batches.Release()
	for end > 0 && batches.Next() {
		stored := batches.RecordBatch()
		count := stored.NumRows()
		if start < count {
			columns := make([]arrow.Array, layout.NumFields())
			for i := range columns {
				columns[i] = array.MakeFromData(retype(stored.Column(i).Data(), r.Columns[i], layout.Field(i).Type))
			}
			if !yield(array.NewRecordBatch(layout, columns, count).NewSlice(max(start, 0), min(end, count))) {
				return errEnough
			}
		}
		start, end = start-count, end-count
	}
	if err := batches.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
