package order

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

// resolve types the parameters. A pipeline's own declarations come first, then its lookups'. What a run inherits
// and neither declares keeps the type that it had.
func resolve(settings config.Pipeline, lookups []usedLookup, request Request) (params.Set, error) {
	declared := map[string]config.Param{}
	given := map[string]string{}
	for _, param := range request.Inherited {
		declared[param.Field.Name] = config.Param{Type: string(param.Field.Type)}
		given[param.Field.Name] = param.Values[0]
	}
	for _, used := range slices.Backward(lookups) {
		maps.Copy(declared, used.Params)
	}
	maps.Copy(declared, settings.Params)
	maps.Copy(given, request.Params)
	glob, err := pattern.Compile(settings.Trigger.Files, nil)
	if err != nil {
		return nil, failure.Invalid("trigger.files: %w", err)
	}
	return params.Resolve(declared, glob.Captures, given)
}

// scopeOf stands for a cursor's column, and for the values that choose its rows.
func scopeOf(from config.Query, values params.Set) string {
	if from.Cursor == nil {
		return ""
	}
	templates := from.Table
	if from.Tables != nil {
		templates += from.Tables.Dataset + from.Tables.Glob + from.Tables.Regex + from.Tables.Match
	}
	if from.Partitions != nil {
		templates += from.Partitions.Glob + from.Partitions.Regex + from.Partitions.Match
	}
	names := append(pattern.Placeholders(templates), sqltext.Parameters(from.SQL+"\n"+from.Filter)...)
	slices.Sort(names)
	parts := []any{from.Cursor.Column}
	for _, name := range names {
		if param, given := values.Find(name); given {
			parts = append(parts, param.Field.Name, param.Values[0])
		}
	}
	return ledger.Key(parts...)
}

// filled puts values into a pipeline's names.
func filled(p config.Pipeline, values pattern.Values) (config.Pipeline, error) {
	f := &filling{values: values}
	f.query(&p.From.Query)
	f.query(&p.Lookup.Query)
	f.fill(values.Table, &p.To.Table, &p.To.View)
	f.fill(values.Path, &p.From.Folder, &p.To.Files, &p.Errors.To, &p.Archive.Succeeded, &p.Archive.Failed)
	f.fill(values.Leaving(p.To.SplitBy).Path, &p.To.Name)
	f.fill(values.Leaving(config.RowsPlaceholder).Line, &p.To.Trailer)
	p.To.Partitions = slices.Clone(p.To.Partitions)
	for i := range p.To.Partitions {
		f.fill(values.Path, &p.To.Partitions[i])
	}
	if f.err != nil {
		return p, failure.Invalid("%w", f.err)
	}
	return p, nil
}

// filling fills in templates, and keeps the first error.
type filling struct {
	values pattern.Values
	err    error
}

func (f *filling) fill(spell func(string) (string, error), templates ...*string) {
	for _, template := range templates {
		text, err := spell(*template)
		*template = text
		f.err = cmp.Or(f.err, err)
	}
}

func (f *filling) query(q *config.Query) {
	f.fill(f.values.Table, &q.Table, &q.ResultsTable)
	f.fill(f.values.Path, &q.StagingName)
	if q.Tables != nil {
		q.Tables = new(*q.Tables)
		f.fill(f.values.Table, &q.Tables.Dataset)
		f.choice(&q.Tables.Choice)
	}
	if q.Partitions != nil {
		q.Partitions = new(*q.Partitions)
		f.choice(q.Partitions)
	}
}

func (f *filling) choice(choice *config.Choice) {
	f.fill(f.values.Table, &choice.Glob, &choice.Match)
	f.fill(f.values.Regexp, &choice.Regex)
}

// labelled adds the label that names the pipeline, in the letters that a label may have.
func labelled(labels map[string]string, pipeline string) map[string]string {
	const longest = 63
	name := []rune(strings.ToLower(pipeline))
	for i, char := range name {
		if char != '-' && !unicode.In(char, unicode.Ll, unicode.Lo, unicode.N) {
			name[i] = '_'
		}
	}
	all := map[string]string{"sluice_pipeline": string(name[:min(len(name), longest)])}
	maps.Copy(all, labels)
	return all
}
