// Package sourceid is the stage that names each row's file, so that a table can tell which rows to remove.
package sourceid

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/stage"
)

// Stage adds sqlgen.SourceColumn.
type Stage struct {
	// Setting is the one that asks for it.
	Setting string
	ID      func(source.File) string
}

// Needs no column.
func (Stage) Needs() []stage.Need { return nil }

// Compile adds the column, unless the input has no others and so no rows.
func (s Stage) Compile(_ context.Context, program *stage.Program) error {
	if len(program.Columns) == 0 {
		return nil
	}
	column := schema.Field{Name: sqlgen.SourceColumn, Type: schema.String}
	idOf := func(file source.File) (arrow.Array, error) { return params.Parse(column, s.ID(file)) }
	program.AddOpener(stage.Constant(idOf))
	return program.AddColumn(s.Setting, column)
}
