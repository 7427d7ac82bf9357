package bqtable

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
)

// stagedColumns are the columns that a shard stores.
func stagedColumns(staging sink.Staging) schema.Schema {
	if !staging.Ordered {
		return staging.Columns
	}
	return append(slices.Clip(staging.Columns), schema.Field{Name: sqlgen.OrderColumn, Type: schema.Int64})
}

// storedColumns are the staged columns under the names that they have in the shards' files.
func storedColumns(staging sink.Staging) schema.Schema {
	if staging.Converted {
		return sqlgen.PlainlyNamed(stagedColumns(staging))
	}
	return stagedColumns(staging)
}

func openParquet(upload blob.Upload, staging sink.Staging) (sink.Writer, error) {
	writer, err := sink.StageFile(upload, storedColumns(staging), output.Options{Format: "parquet", Staging: true})
	if staging.Ordered {
		writer = &orderingWriter{Writer: writer, layout: stagedColumns(staging).Arrow()}
	}
	if len(staging.Omissible) > 0 {
		writer = notingAbsences(writer, staging)
	}
	return writer, err
}

// orderingWriter adds sqlgen.OrderColumn.
type orderingWriter struct {
	sink.Writer
	layout *arrow.Schema
	next   int64
	places []int64
}

func (w *orderingWriter) Write(part int, record arrow.RecordBatch) error {
	w.next = max(w.next, int64(part)*sqlgen.RowsPerPart)
	w.places = rows.Resize(w.places, int(record.NumRows()))
	for i := range w.places {
		w.places[i] = w.next
		w.next++
	}
	columns := append(slices.Clip(record.Columns()), rows.NewFixed(arrow.PrimitiveTypes.Int64, w.places, nil))
	return w.Writer.Write(part, array.NewRecordBatch(w.layout, columns, record.NumRows()))
}
