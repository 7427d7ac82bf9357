package sink

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
)

// Plain is most of a Sink that takes whatever columns the rows have. Embed it, and write Open and Publish.
type Plain struct{}

// Traits are none.
func (Plain) Traits() Traits { return Traits{} }

// Look finds nothing that matters.
func (Plain) Look(context.Context) (View, error) { return View{}, nil }

// Fit takes the rows as they come.
func (Plain) Fit(_ context.Context, _ View, incoming Incoming) (Staging, error) {
	answer, err := incoming.Ask(stage.Wanted{})
	if err != nil {
		return Staging{}, err
	}
	return Staging{Columns: TypesOnly(answer.Kept())}, nil
}

// Stages are none.
func (Plain) Stages(Staging) []stage.Stage { return nil }

// Checks are none.
func (Plain) Checks(Staging) []stage.Check { return nil }

// Prepare has nothing to do.
func (Plain) Prepare(context.Context, *step.Runner, Manifest) (*table.Info, error) { return nil, nil }

// Clean has nothing to remove.
func (Plain) Clean(context.Context, *ledger.Journal) error { return nil }

// Explain names the columns.
func (Plain) Explain(manifest Manifest, _ time.Time) Explanation {
	row := schema.Field{Type: schema.Struct, Fields: manifest.Staging.Columns}
	return Explanation{Text: fmt.Sprintf("The columns are %s.", row.TypeName())}
}

// TypesOnly keeps only the names and types of columns.
func TypesOnly(columns schema.Schema) schema.Schema {
	columns = slices.Clone(columns)
	for i, f := range columns {
		columns[i] = schema.Field{
			Name:      f.Name,
			Type:      f.Type,
			Repeated:  f.Repeated,
			Fields:    TypesOnly(f.Fields),
			Precision: f.Precision,
			Scale:     f.Scale,
			MaxLength: f.MaxLength,
		}
	}
	return columns
}

// Declared gives the columns of to.schema. Some may have no type.
func Declared(to config.To) (columns schema.Schema, err error) {
	for _, declared := range to.Schema {
		var column schema.Field
		if declared.Type != "" {
			column, err = schema.ParseType(declared.Type)
		}
		if err != nil {
			return nil, failure.New("to.schema.%s: %w", declared.Name, err)
		}
		column.Name = declared.Name
		column.Required = declared.Required
		column.Description = declared.Description
		columns = append(columns, column)
	}
	return columns, nil
}

// FileOptions gives the settings of `to` that say how a file is written.
func FileOptions(to config.To) output.Options {
	options := output.Options{
		Format:        to.Format,
		Compression:   to.Compression,
		Delimiter:     to.Delimiter,
		LineEnd:       to.LineEnd,
		Encoding:      to.Encoding,
		NoHeader:      to.Header != nil && !*to.Header,
		Trailer:       to.Trailer,
		GuardFormulas: to.GuardFormulas,
	}
	if to.Quote != nil {
		options.Quote = *to.Quote
		options.NoQuote = *to.Quote == ""
	}
	return options
}

// StageFile gives a Writer that stages its rows as one file.
func StageFile(upload blob.Upload, columns schema.Schema, options output.Options) (Writer, error) {
	writer, err := format.NewWriter(upload, columns, options)
	return &fileWriter{upload: upload, rows: writer}, err
}

type fileWriter struct {
	upload blob.Upload
	rows   rows.Writer
	count  int64
}

func (w *fileWriter) Write(_ int, record arrow.RecordBatch) error {
	w.count += record.NumRows()
	return w.rows.Write(record)
}

func (w *fileWriter) Finish() (Staged, error) {
	if err := w.rows.Close(); err != nil {
		return Staged{}, err
	}
	object, err := w.upload.Finish()
	return Staged{Rows: w.count, Object: object}, err
}
