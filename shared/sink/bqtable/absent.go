package bqtable

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/stage"
)

var absentColumn = schema.Field{Name: sqlgen.AbsentColumn, Type: schema.String}

// absences is the stage that adds sqlgen.AbsentColumn. It is NULL for a row that gives all the columns.
type absences struct{ columns []string }

func (absences) Needs() []stage.Need { return nil }

func (a absences) Compile(_ context.Context, program *stage.Program) error {
	paths := make([]string, len(a.columns))
	for i, name := range a.columns {
		paths[i] = program.Origin[program.Columns[program.Columns.Named(name)].Name]
	}
	program.AddStep(func(f *stage.Frame) error {
		f.Columns = append(f.Columns, spellAbsences(f.Omitted, paths, f.Count))
		return nil
	})
	return program.AddColumn("to.absent", absentColumn)
}

func spellAbsences(omissions rows.Omissions, paths []string, count int) arrow.Array {
	omitted := map[int][]bool{}
	for place, path := range paths {
		if omissions[path] != nil {
			omitted[place] = omissions[path]
		}
	}
	if len(omitted) == 0 {
		return rows.NewNulls(arrow.BinaryTypes.String, count)
	}
	width := len(paths)
	marks := bytes.Repeat([]byte{'0'}, count*width)
	for place, byRow := range omitted {
		for row, isOmitted := range byRow {
			if isOmitted {
				marks[row*width+place] = '1'
			}
		}
	}
	var texts rows.Texts
	var valid rows.Bits
	texts.Reset()
	for row := range count {
		// The zeros at its end say nothing.
		text := bytes.TrimRight(marks[row*width:][:width], "0")
		texts.Add(text)
		valid.Add(len(text) > 0)
	}
	return rows.NewBytes(arrow.BinaryTypes.String, texts.Offsets, texts.Data, valid.Bytes)
}

// absenceWriter notes which columns some row leaves out, so that the commit's SQL need allow for no others.
type absenceWriter struct {
	sink.Writer
	columns []string
	// place is that of sqlgen.AbsentColumn.
	place     int
	isOmitted []bool
}

func notingAbsences(writer sink.Writer, staging sink.Staging) sink.Writer {
	return &absenceWriter{
		Writer:    writer,
		columns:   staging.Omissible,
		place:     staging.Columns.Index(sqlgen.AbsentColumn),
		isOmitted: make([]bool, len(staging.Omissible)),
	}
}

func (w *absenceWriter) Write(part int, record arrow.RecordBatch) error {
	if values := record.Column(w.place); values.NullN() < values.Len() {
		marks := rows.Texts{Offsets: rows.Offsets(values), Data: rows.Bytes(values)}
		for row := range values.Len() {
			for i, mark := range marks.At(row) {
				w.isOmitted[i] = w.isOmitted[i] || mark == '1'
			}
		}
	}
	return w.Writer.Write(part, record)
}

func (w *absenceWriter) Finish() (sink.Staged, error) {
	staged, err := w.Writer.Finish()
	for i, name := range w.columns {
		if w.isOmitted[i] {
			staged.Omitted = append(staged.Omitted, name)
		}
	}
	return staged, err
}
