package bqtable

import (
	"cmp"
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/stage"
	"github.com/bqsluice/sluice/shared/stage/rescue"
)

// askRescuing has the columns that do not fit read in a type that loses nothing, and leaves the rest to the stage
// that rescues. Columns that fit are read as ever.
func (f *fitting) askRescuing(ctx context.Context, want stage.Wanted) (err error) {
	keepsTable := f.view.Table != nil && !f.op.replaces
	want.RestAsText = keepsTable
	strict, err := f.incoming.Ask(want)
	if err != nil || len(strict.Columns) == 0 {
		f.answer = strict
		return err
	}
	targets := want.Columns
	want.Columns = slices.Clone(targets)
	for i, target := range targets {
		if f.mayRescue(target.Field, strict) {
			want.Columns[i] = widening(target)
		}
	}
	wide, err := f.incoming.Ask(want)
	if err != nil {
		return err
	}
	f.rescue = &sink.Rescue{Locale: strict.Reading.Locale}
	for i, target := range targets {
		have := wide.Columns.Named(target.Field.Name)
		if have < 0 || !want.Columns[i].Widen {
			continue
		}
		offered := wide.Columns[have]
		if schema.SameType(schema.Widen(target.Field, offered), target.Field) {
			continue
		}
		f.rescue.Misfits = append(f.rescue.Misfits, misfitOf(target.Field, offered.Name, strict))
		// A text that is too long is known only while its column is measured.
		if offered.HasText() && (target.Field.Type != schema.String || target.Field.Repeated) {
			text := schema.Field{Name: target.Field.Name, Type: schema.String}
			want.Columns[i] = infer.Target{Field: text, Used: true}
		}
	}
	f.answer, err = f.incoming.Ask(want)
	if err != nil {
		return err
	}
	if keepsTable {
		f.rescue.Unknown = f.unknownColumns()
	}
	return rescue.Stage(*f.rescue).Compile(ctx, f.answer.Program)
}

// mayRescue is false for a column without whose value a row cannot be written, and for one that the settings type.
func (f *fitting) mayRescue(column schema.Field, answer sink.Answer) bool {
	places := slices.Concat(f.To.Keys, f.To.OrderBy, config.Names{f.To.AsOfColumn()})
	return column.Type != "" && !column.Required && !schema.Among(places, column.Name) && !answer.IsSettled(column.Name)
}

func widening(target infer.Target) infer.Target {
	target.Widen = true
	target.Members = slices.Clone(target.Members)
	for i, member := range target.Members {
		target.Members[i] = widening(member)
	}
	return target
}

func misfitOf(column schema.Field, name string, strict sink.Answer) sink.Misfit {
	misfit := sink.Misfit{Column: sink.TypesOnly(schema.Schema{column})[0]}
	for _, plan := range strict.Reading.Row.Members {
		if plan.Field.Name != strict.Origin[name] {
			continue
		}
		misfit.KeepCodes = plan.KeepCodes
		for _, spelling := range slices.Backward(plan.Spellings[:]) {
			misfit.Spelling.Decimal = cmp.Or(spelling.Decimal, misfit.Spelling.Decimal)
			misfit.Spelling.DateOrder = cmp.Or(spelling.DateOrder, misfit.Spelling.DateOrder)
		}
	}
	return misfit
}

// unknownColumns names those that come from the input and have no place in the table.
func (f *fitting) unknownColumns() (names []string) {
	for _, column := range f.answer.Kept() {
		_, isRead := f.answer.Origin[column.Name]
		isKey := f.answer.In.Keys.Named(column.Name) >= 0
		isPartition := schema.SameName(column.Name, comparison{f}.ingestionColumn())
		if (isRead || isKey) && !isPartition && !slices.Contains(f.To.Bookkeeping, column.Name) &&
			f.view.Table.Schema.Named(column.Name) < 0 {
			names = append(names, column.Name)
		}
	}
	return names
}
