package query

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const maxCallDepth = 50

func label(node *analyzer.Node) string {
	if l := node.Child("Label"); l != nil {
		return strings.ToLower(l.Name())
	}
	return ""
}

func (r *runner) holds(condition string) bool {
	return r.evaluate(condition, value.Of(schema.Bool)).Value == true
}

// block runs BEGIN ... EXCEPTION ... END. A script can handle neither the cancelling of its job, nor
// an error that BigQuery would not have raised.
func (r *runner) block(node *analyzer.Node) (j *jump) {
	err := failure.Catch(func() { j = r.list(node.Child("StatementList").Children) })
	if failure.IsUnsupported(err) {
		failure.Check(err)
	}
	raised, isScriptError := errors.AsType[*scriptError](err)
	if handlers := node.Child("ExceptionHandlerList"); isScriptError && handlers != nil && r.Context.Err() == nil {
		outer := maps.Clone(r.names.System)
		defer func() { r.names.System = outer }()
		maps.Copy(r.names.System, raised.variables())
		j, err = r.list(handlers.Children[0].Children[0].Children), nil
	}
	if failure.Check(err); j != nil && j.label != "" && j.label == label(node) {
		return nil
	}
	return j
}

// choose runs the first branch whose condition holds, or else the ELSE of an IF or a CASE: its
// list of statements after the first skip.
func (r *runner) choose(subject string, branches []*analyzer.Node, statement *analyzer.Node, skip int) *jump {
	for _, branch := range branches {
		if r.holds(subject + "(" + branch.Children[0].Text() + ")") {
			return r.list(branch.Children[1].Children)
		}
	}
	lists := slices.DeleteFunc(slices.Clone(statement.Children), func(n *analyzer.Node) bool {
		return n.Kind != "StatementList"
	})
	if len(lists) > skip {
		return r.list(lists[skip].Children)
	}
	return nil
}

// loop runs LOOP, WHILE, REPEAT and FOR.
func (r *runner) loop(node *analyzer.Node) *jump {
	parts := slices.DeleteFunc(slices.Clone(node.Children), func(n *analyzer.Node) bool { return n.Kind == "Label" })
	goesOn := func(int) bool { return true }
	switch {
	case node.Kind == "RepeatStatement":
		goesOn = func(round int) bool { return round == 0 || !r.holds(parts[1].Children[0].Text()) }
	case node.Kind == "ForInStatement":
		name := strings.ToLower(parts[0].Name())
		columns, rows := r.fetch(parts[1].Text())
		defer delete(r.names.Variables, name)
		goesOn = func(round int) bool {
			if round < len(rows) {
				r.names.Variables[name] = value.Typed{
					Type:  schema.Field{Type: schema.Struct, Fields: columns},
					Value: rows[round],
				}
			}
			return round < len(rows)
		}
	case len(parts) > 1:
		goesOn = func(int) bool { return r.holds(parts[0].Text()) }
	}
	for round := 0; goesOn(round); round++ {
		failure.Check(context.Cause(r.Context))
		switch j := r.list(node.Child("StatementList").Children); {
		case j == nil:
		case j.kind == "ReturnStatement" || j.label != "" && j.label != label(node):
			return j
		case j.kind == "BreakStatement":
			return nil
		}
	}
	return nil
}

func (r *runner) call(node *analyzer.Node) {
	r.see()
	path, args := node.Children[0].Path(), node.Children[1:]
	isSystemName := len(path) > 1 && slices.Contains([]string{"BQ", "AI", "ML"}, strings.ToUpper(path[0]))
	if isSystemName && r.lacksDataset(path[0]) {
		r.callSystem(strings.Join(path, "."), args)
		return
	}
	name := must(r.scope().Name(path))
	procedure := must(r.routine(name))
	switch {
	case procedure.RoutineType != catalog.Procedure:
		refuse("%s is not a procedure", name)
	case len(args) != len(procedure.Arguments):
		refuse("Procedure %s expects %d argument(s) but was called with %d", name, len(procedure.Arguments), len(args))
	case r.callDepth == maxCallDepth:
		refuse("Out of stack space due to deeply nested procedure calls")
	}
	variables := map[string]value.Typed{}
	for i, parameter := range procedure.Arguments {
		given := r.evaluate(args[i].Text(), catalog.TypeFrom(parameter.DataType))
		if parameter.Mode == "OUT" {
			given.Value = nil
		}
		variables[strings.ToLower(parameter.Name)] = given
	}
	r.nested(
		must(r.Analyzer.Parse(procedure.DefinitionBody)),
		func(inner *analyzer.Scope) { inner.Variables = variables },
	)
	for i, parameter := range procedure.Arguments {
		if parameter.Mode != "" {
			r.assign(args[i].Text(), variables[strings.ToLower(parameter.Name)])
		}
	}
}

func (r *runner) lacksDataset(name string) bool {
	_, err := r.State.Dataset(r.names.DatasetName([]string{name}))
	return err != nil
}

// nested runs statements that see none of the caller's variables and parameters.
func (r *runner) nested(statements []*analyzer.Node, prepare func(*analyzer.Scope)) {
	outer := r.names
	defer func() { r.names, r.callDepth = outer, r.callDepth-1 }()
	r.callDepth++
	r.names.Variables, r.names.Parameters, r.names.Positional = map[string]value.Typed{}, map[string]value.Typed{}, nil
	prepare(&r.names)
	r.list(statements)
}

func (r *runner) executeImmediate(node *analyzer.Node) {
	sql, _ := r.evaluate(node.Children[0].Text(), value.Of(schema.String)).Value.(string)
	statements := must(r.Analyzer.Parse(sql))
	if len(statements) != 1 || r.callDepth == maxCallDepth {
		refuse("EXECUTE IMMEDIATE needs exactly one statement, which must not run itself")
	}
	named, positional := map[string]value.Typed{}, []value.Typed(nil)
	for _, argument := range node.Child("ExecuteUsingClause").Items() {
		if given := r.evaluate(argument.Children[0].Text(), schema.Field{}); len(argument.Children) > 1 {
			named[strings.ToLower(argument.Last().Name())] = given
		} else {
			positional = append(positional, given)
		}
	}
	r.nested(statements, func(inner *analyzer.Scope) { inner.Parameters, inner.Positional = named, positional })
	into := node.Child("ExecuteIntoClause")
	if into == nil {
		return
	}
	if r.config.DestinationTable == nil {
		refuse("EXECUTE IMMEDIATE with INTO needs a query")
	}
	state, release := r.Store.Pin()
	defer release()
	table := must(state.Table(catalog.NameOf(r.config.DestinationTable)))
	result := r.Rows(table.Columns(), table.Files)
	if result.Count() > 1 {
		refuse("EXECUTE IMMEDIATE with INTO produced more than one row")
	}
	row := value.Typed{Type: schema.Field{Type: schema.Struct, Fields: result.Columns}}
	for values, err := range result.Values(r.Context, 0, 1) {
		row.Value = must(values, err)
	}
	r.assignAll(into.Children[0], row)
}
