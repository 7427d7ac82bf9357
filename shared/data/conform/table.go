package conform

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Table gives batches of typed columns as a reading asks.
type Table struct {
	have       schema.Schema
	want       *arrow.Schema
	feeds      []int
	converters []*converter
	onBad      rows.OnBad
	err        error
}

// NewTable converts from the columns have.
func NewTable(have schema.Schema, reading infer.Reading, onBad rows.OnBad) *Table {
	t := &Table{have: have, want: reading.Schema().Arrow(), feeds: reading.Row.Feeds(have), onBad: onBad}
	rules, err := reading.Locale.Rules()
	for i, feed := range t.feeds {
		plan := reading.Row.Members[i]
		from := plan.Field
		if feed >= 0 {
			from = have[feed]
		} else if plan.Field.Default != "" {
			plan.Field.Required = false // the default will stand in
		}
		t.converters = append(t.converters, newConverter(from, &plan, rules))
	}
	t.err = err
	return t
}

// Convert leaves out the rows with a misfit, after telling of them. It needs no Values for columns
// that feed nothing. The batch lasts until the next call, and no longer than the columns.
func (t *Table) Convert(columns []rows.Checked, count int, line func(row int) int64) (rows.Batch, error) {
	if t.err != nil {
		return rows.Batch{}, t.err
	}
	arrays := make([]arrow.Array, len(t.converters))
	var misfits []rows.Misfit
	for i, converter := range t.converters {
		var source rows.Checked
		if feed := t.feeds[i]; feed >= 0 {
			source = columns[feed]
		} else {
			source.Values = rows.NewNulls(t.want.Field(i).Type, count)
		}
		converted := converter.convert(source.Values)
		arrays[i] = converted.Values
		for _, misfit := range slices.Concat(source.Misfits, converted.Misfits) {
			misfit.Member = converter.to.Name + misfit.Member
			misfits = append(misfits, misfit)
		}
	}
	batch := rows.Batch{Record: array.NewRecordBatch(t.want, arrays, int64(count)), Line: line}
	if len(misfits) == 0 {
		return batch, nil
	}
	misfits = rows.MergeMisfits(nil, misfits)
	spell := t.speller(columns)
	good := make([]int32, 0, count)
	for row := range count {
		if len(misfits) == 0 || misfits[0].Row != row {
			good = append(good, int32(row))
			continue
		}
		bad := &rows.Bad{Column: misfits[0].Member, Reason: misfits[0].Reason, Raw: spell(row)}
		if line != nil {
			bad.Line = line(row)
		}
		if err := t.onBad(bad); err != nil {
			return rows.Batch{}, err
		}
		misfits = misfits[1:]
	}
	return batch.Take(good), nil
}

// speller gives a row as it came, as JSON. A value that could not even be decoded is null.
func (t *Table) speller(columns []rows.Checked) func(row int) string {
	var fields schema.Schema
	var arrays []arrow.Array
	for i, column := range columns {
		if column.Values != nil {
			fields = append(fields, t.have[i])
			arrays = append(arrays, withoutMisfits(column))
		}
	}
	object := render.NewObject(fields, "")
	return func(row int) string {
		cells := object.Render(arrays, row, row+1)
		return string(cells.At(0))
	}
}

// Reader gives the rows of a typed source, whose columns are have, as the reading asks.
func Reader(source rows.Reader, have schema.Schema, reading infer.Reading, onBad rows.OnBad) rows.Reader {
	return &reader{Reader: source, table: NewTable(have, reading, onBad)}
}

type reader struct {
	rows.Reader
	table *Table
}

func (r *reader) Next() (rows.Batch, error) {
	batch, err := r.Reader.Next()
	if err != nil {
		return batch, err
	}
	columns := make([]rows.Checked, batch.Record.NumCols())
	for i, values := range batch.Record.Columns() {
		columns[i].Values = values
	}
	return r.table.Convert(columns, batch.Len(), batch.Line)
}
