// Package rescue is the stage of on_mismatch: rescue. It moves what a table has no place for into one JSON column.
package rescue

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/conform"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/stage"
)

// Column has an object of texts by column, or is NULL where all of a row fits.
const Column = "_rescued"

// Stage gives the Misfits their table's types, drops the Unknown columns, and adds Column.
type Stage sink.Rescue

// Needs no column.
func (Stage) Needs() []stage.Need { return nil }

// watched is a column of which some values may be rescued.
type watched struct {
	place int
	from  schema.Field
	// to has no type if the table lacks the column.
	to    schema.Field
	rules scalar.Rules
}

// Compile adds the step.
func (s Stage) Compile(_ context.Context, program *stage.Program) error {
	rules, err := s.Locale.Rules()
	if err != nil {
		return err
	}
	var columns []watched
	for _, misfit := range s.Misfits {
		place := program.Columns.Named(misfit.Column.Name)
		column := watched{place: place, from: program.Columns[place], to: misfit.Column, rules: rules}
		column.to.Name = column.from.Name
		column.rules.Decimal = misfit.Spelling.Decimal
		column.rules.DateOrder = misfit.Spelling.DateOrder
		column.rules.KeepCodes = misfit.KeepCodes
		program.Columns[place] = column.to
		columns = append(columns, column)
	}
	for _, name := range s.Unknown {
		place := program.Columns.Index(name)
		columns = append(columns, watched{place: place, from: program.Columns[place]})
	}
	program.Dropped = slices.Concat(program.Dropped, s.Unknown)
	program.AddStep(func(f *stage.Frame) error {
		f.Columns = append(f.Columns, rescueFrom(f, columns))
		return nil
	})
	return program.AddColumn("on_mismatch: rescue", schema.Field{Name: Column, Type: schema.JSON})
}

// taken is a column's texts, and which of them are rescued.
type taken struct {
	key       []byte
	texts     render.Cells
	isRescued []bool
}

func rescueFrom(f *stage.Frame, columns []watched) arrow.Array {
	var all []taken
	for _, column := range columns {
		values := f.Columns[column.place]
		isRescued := column.convert(f)
		if slices.Contains(isRescued, true) {
			key := append(render.AppendString(nil, []byte(column.from.Name)), ':')
			all = append(all, taken{key, render.Plain(column.from).Render(values, 0, f.Count), isRescued})
		}
	}
	if len(all) == 0 {
		return rows.NewNulls(arrow.BinaryTypes.String, f.Count)
	}
	var objects rows.Texts
	var valid rows.Bits
	objects.Reset()
	for row := range f.Count {
		separator := byte('{')
		for _, column := range all {
			if column.isRescued[row] {
				objects.Data = append(append(objects.Data, separator), column.key...)
				objects.Data = render.AppendString(objects.Data, column.texts.At(row))
				separator = ','
			}
		}
		valid.Add(separator == ',')
		if separator == ',' {
			objects.Data = append(objects.Data, '}')
		}
		objects.End()
	}
	return rows.NewBytes(arrow.BinaryTypes.String, objects.Offsets, objects.Data, valid.Bytes)
}

// convert gives a column its table's type, and tells which rows lose something by that.
func (c watched) convert(f *stage.Frame) []bool {
	values, isRescued := f.Columns[c.place], make([]bool, f.Count)
	for row := range isRescued {
		isRescued[row] = hasUnplaced(values, c.from, c.to, row)
	}
	if c.to.Type != "" {
		f.Columns[c.place] = conform.ColumnBy(values, c.from, c.to, c.rules, func(row int, _ string) {
			isRescued[row] = true
		})
	}
	return isRescued
}

// hasUnplaced reports whether a value, or a member of it at any depth, has no field to go to.
func hasUnplaced(values arrow.Array, from, to schema.Field, row int) bool {
	switch {
	case values.IsNull(row):
	case to.Type == "":
		return true
	case from.Type != schema.Struct || to.Type != schema.Struct || from.Repeated != to.Repeated:
	case from.Repeated:
		offsets := rows.Offsets(values)
		for i := offsets[row]; i < offsets[row+1]; i++ {
			if hasUnplaced(values.(*array.List).ListValues(), from.Element(), to.Element(), int(i)) {
				return true
			}
		}
	default:
		for i, member := range from.Fields {
			own, _ := to.Fields.Find(member.Name)
			if hasUnplaced(values.(*array.Struct).Field(i), member, own, row) {
				return true
			}
		}
	}
	return false
}
