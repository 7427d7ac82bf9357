package bqtable

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
)

// fitting works out how an input is staged for a table, and what becomes of the table.
type fitting struct {
	Sink
	op       operation
	view     sink.View
	incoming sink.Incoming
	// declared are the columns of to.schema.
	declared schema.Schema

	answer sink.Answer
	// offered are the columns that the input would write: the answer's, then those that SQL computes.
	offered schema.Schema
	rescue  *sink.Rescue
	change  sink.Change
}

func (f *fitting) fit(ctx context.Context) (sink.Staging, error) {
	if err := f.settleColumns(ctx); err != nil {
		return sink.Staging{}, err
	}
	for _, next := range []func() error{f.addOwnColumns, layout{f}.settle, f.findKeys, f.checkRequired} {
		if err := next(); err != nil {
			return sink.Staging{}, err
		}
	}
	f.learn()
	staging, err := stagingOf(f)
	if err != nil {
		return staging, err
	}
	return staging, f.tryRules(ctx, staging)
}

func (f *fitting) settleColumns(ctx context.Context) error {
	switch {
	case f.view.Table == nil && f.op.needsTable:
		return failure.New("table %s does not exist, so mode %s has no rows to change", f.Name, f.op.name)
	case f.view.Table == nil || f.op.replaces:
		return f.startAfresh(ctx)
	}
	return comparison{f}.settle(ctx)
}

// expressions is the SQL that may name a column which is not written.
func (s Sink) expressions() string {
	sql := s.To.DeleteWhen
	for _, computed := range s.computed() {
		sql += "\n" + computed.Value
	}
	return strings.TrimSpace(sql + "\n" + s.Rules.sql())
}

// ask learns what the input offers, given targets for the table's columns. Declarations cover the others.
func (f *fitting) ask(ctx context.Context, targets []infer.Target, closed bool) (err error) {
	want := stage.Wanted{
		Closed:   closed,
		SQL:      f.expressions(),
		Keys:     f.To.Keys,
		Memory:   f.view.Feed.Memory,
		AnyFiles: f.op.replaces || f.op.onMismatch == config.MismatchRecreate,
	}
	want.Memory.Advisory = len(targets) == 0
	if len(targets) > 0 && !f.op.isScript {
		want.Table = f.Name.String()
	}
	for _, target := range targets {
		target.Used = true
		target.Stored = !f.hasDeclaredType(target.Field.Name)
		target.Exact = target.Inferred && target.Stored && f.view.Feed.Whole
		want.Columns = append(want.Columns, target)
	}
	for _, column := range f.declared {
		isTarget := func(t infer.Target) bool { return strings.EqualFold(t.Field.Name, column.Name) }
		if !closed && !slices.ContainsFunc(want.Columns, isTarget) {
			want.Columns = append(want.Columns, infer.TargetOf(column))
		}
	}
	if f.op.onMismatch == config.MismatchRescue {
		err = f.askRescuing(ctx, want)
	} else {
		f.answer, err = f.incoming.Ask(want)
	}
	if err != nil {
		return err
	}
	computed, err := f.typeComputed(ctx)
	f.offered = append(sink.TypesOnly(f.answer.Kept()), computed...)
	return err
}

func (f *fitting) hasDeclaredType(name string) bool {
	i := f.declared.Named(name)
	return i >= 0 && f.declared[i].Type != ""
}

// typeComputed has BigQuery check the pipeline's expressions, and gives the columns that they add.
func (f *fitting) typeComputed(ctx context.Context) (columns schema.Schema, err error) {
	if len(f.answer.Columns) == 0 || (len(f.computed()) == 0 && f.To.DeleteWhen == "") {
		return nil, nil
	}
	if flag := f.To.Missing.Flag; flag != "" && f.answer.Columns.Named(flag) >= 0 {
		return nil, failure.New("to.missing sets %s itself, and the input has it too: rename that column", flag)
	}
	write := sqlgen.Write{
		Builder:    sqlgen.New(f.Params),
		Staged:     f.answer.Columns,
		Computed:   f.computed(),
		DeleteWhen: f.To.DeleteWhen,
	}
	estimate, err := f.dryRun(ctx, write.Statement(write.Rows()), "columns.add or delete_when")
	for _, computed := range write.Computed {
		column, found := estimate.Schema.Find(computed.Key)
		if found && !f.answer.IsDropped(computed.Key) {
			columns = append(columns, column)
		}
	}
	return columns, err
}

// dryRun checks a statement that holds the SQL of some settings.
func (f *fitting) dryRun(ctx context.Context, statement sqlgen.Statement, settings string) (bq.Estimate, error) {
	estimate, err := f.Client.DryRun(ctx, bq.Query{Statement: statement}, "")
	if !failure.Final(err) {
		return estimate, err
	}
	own := config.Pipeline{Where: f.Rules.Where, Checks: f.Rules.Checks, Expect: f.Rules.Expect}
	own.Columns.Add, own.To.DeleteWhen = f.Additions, f.To.DeleteWhen
	if blamed := own.Blame(err, statement.SQL); !errors.Is(blamed, err) {
		return estimate, blamed
	}
	return estimate, failure.New("the SQL of %s: %w", settings, err)
}

// newColumn is how a column that the table lacks is created.
func (f *fitting) newColumn(offered schema.Field) schema.Field {
	i := f.declared.Named(offered.Name)
	if f.hasDeclaredType(offered.Name) {
		return f.declared[i]
	}
	if offered.Type.IsNumber() && !f.answer.IsSettled(offered.Name) {
		f.change.Inferred = append(f.change.Inferred, offered.Name)
	}
	if i >= 0 {
		offered.Required = f.declared[i].Required
		offered.Description = f.declared[i].Description
	}
	return offered
}

// addWritten gives the table a column that the input writes.
func (f *fitting) addWritten(column schema.Field) {
	f.change.After.Schema = append(f.change.After.Schema, column)
	f.change.Written = append(f.change.Written, column.Name)
}

func (f *fitting) writes(column string) bool { return slices.Contains(f.change.Written, column) }

// startAfresh takes the input's schema for the table's.
func (f *fitting) startAfresh(ctx context.Context) error {
	if err := f.ask(ctx, nil, false); err != nil {
		return err
	}
	before := f.view.Table
	f.change = sink.Change{Before: before, After: table.Info{Name: f.Name}, Inferred: []string{}}
	after := &f.change.After
	if before != nil {
		f.change.Replace = true
		after.Location = before.Location
		after.EncryptionKey = before.EncryptionKey
	}
	for _, offered := range f.offered {
		f.addWritten(f.newColumn(offered))
	}
	for _, column := range f.declared {
		if column.Type != "" && after.Schema.Named(column.Name) < 0 {
			after.Schema = append(after.Schema, column)
		}
	}
	return nil
}

func (f *fitting) addOwnColumns() error {
	after := &f.change.After
	for _, own := range f.op.ownColumns {
		isOwn := func(name string) bool { return strings.EqualFold(name, own.Name) }
		switch {
		case slices.ContainsFunc(f.change.Written, isOwn):
			return failure.New("mode %s sets %s itself, and the input has it too: drop or rename that column",
				f.op.name, own.Name)
		case after.Schema.Index(own.Name) >= 0:
		case !f.change.StartsAfresh() && f.change.Before.Rows > 0:
			return failure.New("mode %s needs the column %s, and %s has rows without it: add %s, and fill them",
				f.op.name, own.Name, f.Name, strings.Join(f.op.ownColumns.Names(), ", "))
		default:
			after.Schema = append(after.Schema, own)
		}
	}
	return nil
}

func (f *fitting) checkRequired() error {
	if !f.op.needsRequired || len(f.incoming.Files) == 0 || len(f.offered) == 0 {
		return nil
	}
	for _, column := range f.change.After.Schema {
		if column.Required && column.Default == "" && !f.writes(column.Name) {
			return failure.New("the input has no column %s, which %s requires", column.Name, f.Name)
		}
	}
	return nil
}

// learn has the commit store what the input has added to the table's memory.
func (f *fitting) learn() {
	change := &f.change
	if change.Inferred == nil && f.answer.Memory.Equal(f.view.Feed.Memory) {
		return
	}
	change.Feed = sink.Feed{Memory: f.answer.Memory, Whole: change.StartsAfresh() || f.view.Feed.Whole}
	if change.Inferred == nil {
		change.Inferred = append([]string{}, f.view.Inferred...)
	}
}
