package bqtable

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/stage"
)

// Rules are a pipeline's where, checks and expect.
type Rules struct {
	Where  string
	Checks config.Checks
	Expect config.Expect
	// KeepsBad says that the rows which fail a check are kept, and HidesText that their text may not be staged.
	KeepsBad, HidesText bool
}

// sql is all of theirs, in which to look for names.
func (r Rules) sql() string {
	texts := []string{r.Where, sqlgen.Names(r.Expect.Unique)}
	for _, check := range r.Checks {
		texts = append(texts, check.SQL)
	}
	for _, query := range r.Expect.SQL {
		texts = append(texts, query.Value)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// check is a user's, or one of Sluice's own about a column that SQL computes, which no shard can see.
type check struct {
	config.Check
	// column and reason are set for Sluice's own.
	column, reason string
}

// checksFor gives the checks of a change, with those that only warn last.
func (s Sink) checksFor(change sink.Change) (checks []check) {
	isComputed := func(name string) bool {
		return slices.ContainsFunc(s.Additions, func(a config.Addition) bool {
			return a.SQL != "" && strings.EqualFold(a.Name, name) && slices.Contains(change.Written, name)
		})
	}
	need := func(reason string, columns ...string) {
		if slices.ContainsFunc(columns, isComputed) {
			checks = append(checks, check{config.Check{SQL: sqlgen.HasAny(columns)}, columns[0], reason})
		}
	}
	need(keyless, change.Keys...)
	need(undated, change.AsOf)
	for _, column := range change.After.Schema {
		if column.Required && operationOf(s.To).needsRequired {
			need("NULL does not fit a REQUIRED column", column.Name)
		}
	}
	for _, warns := range []bool{false, true} {
		for _, own := range s.Rules.Checks {
			if own.Warn == warns {
				checks = append(checks, check{Check: own})
			}
		}
	}
	return checks
}

// rulesSQL gives what judges the rows that a Write selects.
func (s Sink) rulesSQL(write sqlgen.Write, change sink.Change) sqlgen.Rules {
	rules := sqlgen.Rules{
		Write:        write,
		Where:        s.Rules.Where,
		Unique:       s.Rules.Expect.Unique,
		UniqueByFile: s.Batch && len(write.Files) > 1,
		Queries:      s.Rules.Expect.SQL,
	}
	for _, check := range s.checksFor(change) {
		rules.Checks = append(rules.Checks, check.Check)
	}
	return rules
}

var (
	lineColumn = schema.Field{Name: sqlgen.LineColumn, Type: schema.Int64}
	rawColumn  = schema.Field{Name: sqlgen.RawColumn, Type: schema.String}
)

// addRuled stages what it takes to judge the rows, and to say where a bad one is. It reports whether single rows are
// judged.
func addRuled(f *fitting, staging *sink.Staging) bool {
	if len(staging.Columns) == 0 {
		return false
	}
	rules, checks := f.Rules, f.checksFor(f.change)
	judgesRows := rules.Where != "" || len(checks)+len(rules.Expect.Unique) > 0
	staging.Ruled = judgesRows || len(rules.Expect.SQL) > 0
	if judgesRows {
		staging.Columns = append(staging.Columns, lineColumn)
	}
	if len(checks) > 0 && !checks[0].Warn && rules.KeepsBad && f.incoming.Text && !rules.HidesText {
		staging.Columns = append(staging.Columns, rawColumn)
	}
	return judgesRows
}

// tryRules has BigQuery check the rules' SQL, before any row is staged.
func (f *fitting) tryRules(ctx context.Context, staging sink.Staging) error {
	if !staging.Ruled || f.Rules.sql() == "" {
		return nil
	}
	c := &commit{Sink: f.Sink, Change: f.change, op: f.op, manifest: sink.Manifest{Staging: staging}}
	write := c.sql()
	known := slices.Concat(write.Staged, f.offered, f.change.After.Schema)
	for _, name := range f.Rules.Expect.Unique {
		isComputed := func(p config.Pair) bool { return strings.EqualFold(p.Key, name) }
		if known.Named(name) < 0 && !slices.ContainsFunc(write.Computed, isComputed) {
			advice := config.Suggest(name, f.offered.Names())
			return failure.New("expect.unique: there is no column %s; %s", name, advice)
		}
	}
	_, err := f.dryRun(ctx, write.Statement(f.rulesSQL(write, f.change).Verdicts()), "where, checks or expect")
	return err
}

// places is the stage that adds sqlgen.LineColumn and, if asked, sqlgen.RawColumn.
type places struct{ raw bool }

func (places) Needs() []stage.Need { return nil }

func (p places) Compile(_ context.Context, program *stage.Program) error {
	program.AddStep(func(f *stage.Frame) error {
		lines := make([]int64, f.Count)
		for row := range lines {
			lines[row] = f.Line(row)
		}
		f.Columns = append(f.Columns, rows.NewFixed(arrow.PrimitiveTypes.Int64, lines, nil))
		return nil
	})
	err := program.AddColumn("checks", lineColumn)
	if !p.raw {
		return err
	}
	program.AddStep(func(f *stage.Frame) error {
		var texts rows.Texts
		texts.Reset()
		for row := range f.Count {
			texts.Data = append(texts.Data, strings.ToValidUTF8(strings.TrimSuffix(f.Raw(row), "\r"), "\uFFFD")...)
			texts.End()
		}
		f.Columns = append(f.Columns, rows.NewBytes(arrow.BinaryTypes.String, texts.Offsets, texts.Data, nil))
		return nil
	})
	return cmp.Or(err, program.AddColumn("checks", rawColumn))
}
