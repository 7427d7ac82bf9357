package bqtable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const verdictsStep = "verdicts"

// Rule loads the rows into a staging table, and has BigQuery judge them there. The verdicts are stored, so that the
// commit writes just the rows that passed, whatever a rule would say of them by then.
func (s Sink) Rule(ctx context.Context, steps *step.Runner, m sink.Manifest) (sink.Ruling, error) {
	r := ruling{commit: s.commitOf(m, steps), checks: s.checksFor(*m.Staging.Change)}
	err := r.run(ctx)
	return r.Ruling, err
}

// ruling is one replay of Rule.
type ruling struct {
	*commit
	sink.Ruling
	checks []check
}

func (r *ruling) run(ctx context.Context) error {
	if _, err := r.locateEarly(ctx); err != nil {
		return err
	}
	write, err := r.stagedSQL(ctx)
	if err != nil {
		return err
	}
	rules := r.rulesSQL(write, r.Change)
	verdicts, err := r.store(ctx, rules)
	if err != nil {
		return err
	}
	summary, err := r.fetch(ctx, r.stepName("summary"), sqlgen.Statement{SQL: sqlgen.Summary(verdicts)})
	if err != nil {
		return err
	}
	r.Verdicts = &verdicts
	if hasBad := r.read(summary); !hasBad || !r.Rules.KeepsBad {
		return nil
	}
	job := bq.QueryJob(rules.Statement(rules.BadRows(verdicts)), r.After.Location)
	result, err := r.jobs.Run(ctx, r.stepName("bad rows"), jobs.Harmless, job)
	r.BadRows = func(ctx context.Context) iter.Seq2[sink.BadRow, error] { return r.badRows(ctx, *result.Table) }
	return err
}

func (r *ruling) store(ctx context.Context, rules sqlgen.Rules) (table.Name, error) {
	verdicts, err := step.Do(ctx, r.steps, r.stepName(verdictsStep), func() (table.Info, error) {
		info := table.Info{Name: *rules.Stage, Schema: sqlgen.VerdictColumns(), Expires: r.steps.Now().Add(stageLife)}
		info.Name.Table += "_verdicts"
		return info, r.Client.Create(ctx, info)
	})
	if err != nil {
		return verdicts.Name, err
	}
	job := bq.QueryJob(rules.Statement(rules.Verdicts()), r.After.Location)
	job.Query.Into = &verdicts.Name
	_, err = r.jobs.Run(ctx, r.stepName("rules"), jobs.Harmless, job)
	return verdicts.Name, err
}

// read takes the rows of sqlgen.Summary, and reports whether any row is bad.
func (r *ruling) read(summary [][]string) (hasBad bool) {
	r.Parts = map[int]sink.PartRuling{}
	r.Checks = map[string]int64{}
	for _, group := range summary {
		number, kind, marks := int(integer(group[0])), group[1], group[2]
		count, line, detail := integer(group[3]), integer(group[4]), group[5]
		part := r.Parts[number]
		switch kind {
		case sqlgen.Ignored:
			part.Ignored += count
		case sqlgen.Bad:
			hasBad = true
			part.Bad += count
			part.First = cmp.Or(part.First, new(r.bad(line, marks, detail)))
		case sqlgen.Repeated:
			part.Fatal = &rows.Bad{Line: line, Reason: "expect.unique: an earlier row has " + detail + " too"}
		case sqlgen.Unmet:
			r.Unmet = fmt.Sprintf("expect.sql.%s is not true of the input", detail)
		}
		r.Parts[number] = part
		for i, mark := range marks {
			if mark == '1' && r.checks[i].Name != "" {
				r.Checks[r.checks[i].Name] += count
			}
		}
	}
	return hasBad
}

// bad describes a row by the first check that it fails, and names the others.
func (r *ruling) bad(line int64, marks, detail string) rows.Bad {
	first := strings.IndexByte(marks, '1')
	bad := rows.Bad{Line: line, Column: r.checks[first].column, Reason: r.checks[first].reason}
	if bad.Reason == "" {
		bad.Reason = "checks." + r.checks[first].Name + " is false for " + cmp.Or(detail, "the row")
	}
	for i, check := range r.checks {
		if i > first && marks[i] == '1' && !check.Warn && check.Name != "" {
			bad.Reason += "; so is checks." + check.Name
		}
	}
	return bad
}

// badRows reads the result of sqlgen.Rules.BadRows.
func (r *ruling) badRows(ctx context.Context, result table.Name) iter.Seq2[sink.BadRow, error] {
	return func(yield func(sink.BadRow, error) bool) {
		visit := func(batch rows.Batch) error {
			parts, lines := rows.Values[int64](batch.Record.Column(0)), rows.Values[int64](batch.Record.Column(1))
			for row := range batch.Len() {
				text := func(i int) string { return strings.Clone(batch.Record.Column(i).(*array.String).Value(row)) }
				bad := sink.BadRow{Bad: r.bad(lines[row], text(2), text(3)), Part: int(parts[row])}
				bad.Raw = text(4)
				if !yield(bad, nil) {
					return errEnough
				}
			}
			return nil
		}
		if err := r.readTable(ctx, result, visit); err != nil && !errors.Is(err, errEnough) {
			yield(sink.BadRow{}, err)
		}
	}
}

var errEnough = errors.New("no more rows are wanted")

func (r *ruling) readTable(ctx context.Context, name table.Name, visit func(rows.Batch) error) error {
	info, err := r.Client.Describe(ctx, name)
	if err != nil {
		return err
	}
	reader, err := r.Client.ReadAll(ctx, info)
	if err != nil {
		return err
	}
	return rows.Drain(reader, visit)
}
