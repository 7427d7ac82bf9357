package query

import (
	"cmp"
	"runtime"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// fetch runs a query for the script's own use, and charges the script for it.
func (r *runner) fetch(sql string) (schema.Schema, [][]any) {
	r.see()
	s := &statement{
		runner:     r,
		own:        &bq.Job{Statistics: &bq.JobStatistics{}},
		statistics: newStatistics(),
		resolved:   must(r.scope().Query(sql)),
	}
	defer runtime.KeepAlive(s)
	s.translator = translate.New(r.Conn(), s.resolved.Scope)
	r.checkLocations(s.resolved)
	rows := s.translator.Query(s.resolved)
	s.bill()
	r.charge(r.job.Statistics.Query, s.statistics)
	return rows.Columns, r.Fetch(rows.SQL, rows.Columns...)
}

// evaluate computes an expression, coerced to a type unless that is the zero Field.
func (r *runner) evaluate(expression string, want schema.Field) value.Typed {
	sql := "(" + expression + "\n)"
	if want.Type != "" {
		sql = "IF(FALSE, CAST(NULL AS " + catalog.SpellType(want) + "), " + sql + ")"
	}
	columns, rows := r.fetch("SELECT " + sql)
	result := value.Typed{Type: columns[0], Value: rows[0][0]}
	if want.Type == "" {
		return result
	}
	return coerce(result, want)
}

func coerce(v value.Typed, to schema.Field) value.Typed {
	if v.Type.Repeated != to.Repeated ||
		v.Type.Type != to.Type && (v.Type.Type != schema.Int64 || !to.Type.IsNumber()) {
		refuse("Cannot coerce a value of type %s to type %s", v.Type.TypeName(), to.TypeName())
	}
	v.Value = must(value.Cast(v.Value, v.Type, to))
	if to.Precision > 0 || to.MaxLength > 0 {
		v.Value = must(value.Fit(v.Value, to))
	}
	return value.Typed{Type: to, Value: v.Value}
}

func (r *runner) variable(name string) value.Typed {
	variable, ok := r.names.Variables[strings.ToLower(name)]
	if !ok {
		refuse("Undeclared variable: %s", name)
	}
	return variable
}

func (r *runner) assign(name string, v value.Typed) {
	r.names.Variables[strings.ToLower(name)] = coerce(v, r.variable(name).Type)
}

// assignAll gives each of a list of variables a member of a struct.
func (r *runner) assignAll(names *analyzer.Node, row value.Typed) {
	if !value.Is(row.Type, schema.Struct) || len(row.Type.Fields) != len(names.Children) {
		refuse("Cannot assign a value of type %s to %d variables", row.Type.TypeName(), len(names.Children))
	}
	for i, name := range names.Children {
		member := value.Typed{Type: row.Type.Fields[i]}
		if members, ok := row.Value.([]any); ok {
			member.Value = members[i]
		}
		r.assign(name.Name(), member)
	}
}

func (r *runner) declare(node *analyzer.Node) {
	var initial value.Typed
	rest := node.Children[1:]
	if must(rest[0].AST.IsType()) {
		initial.Type, rest = must(r.scope().Type(rest[0])), rest[1:]
	}
	if len(rest) > 0 {
		initial = r.evaluate(rest[0].Text(), initial.Type)
	}
	for _, identifier := range node.Children[0].Children {
		name := strings.ToLower(identifier.Name())
		if _, declared := r.names.Variables[name]; declared {
			refuse("Variable '%s' redeclaration", identifier.Name())
		}
		r.names.Variables[name] = initial
	}
}

// setSystemVariable sets the default dataset or its project.
func (r *runner) setSystemVariable(node *analyzer.Node) {
	name := strings.ToLower(strings.TrimPrefix(node.Children[0].Text(), "@@"))
	to := r.evaluate(node.Last().Text(), value.Of(schema.String))
	switch given, _ := to.Value.(string); name {
	case "dataset_id":
		r.names.Dataset = catalog.Name{Project: cmp.Or(r.names.Dataset.Project, r.names.Project), Dataset: given}
	case "dataset_project_id":
		r.names.Dataset.Project = cmp.Or(given, r.names.Project)
	case "query_label":
	default:
		unsupported("setting @@%s", name)
	}
	r.names.System[name] = to
}
