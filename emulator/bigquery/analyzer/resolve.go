package analyzer

import (
	"cmp"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	gsql "github.com/goccy/go-googlesql"
)

// resolver builds the catalog for one statement, from the names that the statement uses.
type resolver struct {
	*Statement
	root     *gsql.SimpleCatalog
	catalogs map[string]*gsql.SimpleCatalog
	// spelled and missing are keyed by path in lower case, since the analyzer ignores case.
	spelled      map[string]string
	missing      map[string]error
	replacements map[*Node]string
	// instances are the calls of templated functions, and argumentTypes what is known of each.
	instances     []string
	argumentTypes map[string]schema.Schema
}

var tableNotFound = regexp.MustCompile(`^Table not found: (.*?)(?:;| \(| \[at|$)`)

// Resolve resolves a statement of a parsed script.
func (s *Scope) Resolve(node *Node) (_ *Statement, err error) {
	defer failure.Recover(&err)
	defer runtime.KeepAlive(node)
	s.Analyzer.collect()
	argumentTypes := map[string]schema.Schema{}
	for {
		r := s.newResolver(node, argumentTypes)
		err = r.analyze(node)
		if err == nil && r.unfoldDates(node) {
			err = r.analyze(node)
		}
		if err == nil {
			r.checkFilled(node)
			return r.Statement, nil
		}
		if name := tableNotFound.FindStringSubmatch(err.Error()); name != nil {
			failure.Check(r.missing[strings.ToLower(strings.ReplaceAll(name[1], "`", ""))])
		}
		if !r.learn(err) {
			return nil, reword(r.inScript(node, err))
		}
	}
}

func (s *Scope) newResolver(node *Node, argumentTypes map[string]schema.Schema) *resolver {
	a := s.Analyzer
	r := &resolver{
		Statement: &Statement{Scope: s, Relations: map[string]*Relation{}, Functions: map[string]*Function{}},
		root:      must(gsql.NewSimpleCatalog("", a.factory)), catalogs: map[string]*gsql.SimpleCatalog{},
		spelled: map[string]string{}, missing: map[string]error{}, replacements: map[*Node]string{},
		argumentTypes: argumentTypes,
	}
	failure.Check(r.root.AddGoogleSQLFunctions4(a.functions))
	node.Walk(func(parent, child *Node) {
		checkHasSyntax(child)
		switch {
		case child.Kind == "PartitionBy" && parent == node:
			// The analyzer knows no _PARTITIONTIME here, so the caller reads this clause itself.
			r.replacements[child] = strings.Repeat(" ", len(child.Text()))
		case child.Kind == "PathExpression" && namesTable(parent, child):
			r.addTable(child, parent.Kind != "CreateTableStatement")
		case child.Kind == "FunctionCall":
			r.addFunction(child)
		case child.Kind == "TVF":
			r.addTableFunction(child)
		}
	})
	for name, variable := range s.Variables {
		null := must(gsql.NewValueNull(a.typeFor(variable.Type)))
		failure.Check(r.root.AddConstant(must(gsql.NewSimpleConstantCreate([]string{name}, null))))
	}
	return r
}

// replace has the analyzer see other text in place of that from start to end.
func (r *resolver) replace(start, end int, text string) {
	r.replacements[&Node{start: start, end: end}] = text
}

func (r *resolver) analyze(node *Node) error {
	r.text = node.respelled(r.replacements)
	output, err := gsql.AnalyzeStatement(r.text, r.Scope.options(), r.root, r.Scope.Analyzer.factory)
	if err == nil {
		r.Tree = must(output.ResolvedStatement())
	}
	return err
}

// inScript has an error point into the script, and not into the text that the analyzer saw.
func (r *resolver) inScript(node *Node, err error) error {
	at := position.FindStringSubmatch(err.Error())
	if at == nil {
		return err
	}
	line, _ := strconv.Atoi(at[1])
	column, _ := strconv.Atoi(at[2])
	own := sqltext.PositionOf(node.source, node.unspelled(r.replacements, sqltext.OffsetOf(r.text, line, column)))
	return errors.New(strings.Replace(err.Error(), at[0], " [at "+own[1:], 1))
}

// unfoldDates works around a fault of the analyzer, which turns any constant DATE that it converts
// to DATETIME into 1970-01-01. If the tree shows that value, it wraps the dates in calls of DATE,
// which are not converted in advance, and tells so.
func (r *resolver) unfoldDates(node *Node) bool {
	var dates []*Node
	node.Walk(func(_, n *Node) {
		isLiteral := n.Kind == "DateOrTimeLiteral" &&
			must(n.AST.(*gsql.ASTDateOrTimeLiteral).TypeKind()) == gsql.TypeKindTypeDate
		if isLiteral || n.Kind == "CastExpression" && strings.EqualFold(n.Children[1].Text(), "DATE") {
			dates = append(dates, n)
		}
	})
	if len(dates) == 0 || !strings.Contains(must(r.Tree.DebugString()), "1970-01-01 00:00:00") {
		return false
	}
	for _, date := range dates {
		r.replace(date.start, date.start, " DATE(")
		r.replace(date.end, date.end, ")")
	}
	return true
}

func (s *Scope) options() *gsql.AnalyzerOptions {
	a := s.Analyzer
	options := must(gsql.NewAnalyzerOptions(a.language))
	failure.Check(options.SetDefaultTimeZone(&gsql.TimeZone{}))
	failure.Check(options.SetErrorMessageMode(gsql.ErrorMessageModeErrorMessageOneLine))
	failure.Check(options.SetPruneUnusedColumns(true))
	failure.Check(options.SetRecordParseLocations(true))
	for name, parameter := range s.Parameters {
		failure.Check(options.AddQueryParameter(name, a.typeFor(parameter.Type)))
	}
	for _, parameter := range s.Positional {
		failure.Check(options.SetParameterMode(gsql.ParameterModeParameterPositional))
		failure.Check(options.AddPositionalQueryParameter(a.typeFor(parameter.Type)))
	}
	for name, variable := range s.System {
		failure.Check(options.AddSystemVariable(strings.Split(name, "."), a.typeFor(variable.Type)))
	}
	return options
}

// path reads a path, and has the analyzer see it part by part.
func (r *resolver) path(node *Node) []string {
	path := node.Path()
	if len(path) > len(node.Children) {
		r.replacements[node] = strings.ReplaceAll(catalog.SpellName(strings.Join(path, ".")), ".", "`.`")
	}
	return path
}

// catalog returns the nested catalog with this path.
func (r *resolver) catalog(path []string) *gsql.SimpleCatalog {
	if len(path) == 0 {
		return r.root
	}
	key, last := strings.ToLower(strings.Join(path, ".")), len(path)-1
	if r.catalogs[key] == nil {
		r.catalogs[key] = must(gsql.NewSimpleCatalog(path[last], r.Scope.Analyzer.factory))
		failure.Check(r.catalog(path[:last]).AddCatalog(r.catalogs[key]))
	}
	return r.catalogs[key]
}

// addTable adds the table that a path may name. It may also name a WITH entry or an array, so
// a failure counts only if the analyzer misses the table.
func (r *resolver) addTable(node *Node, withPseudoColumns bool) {
	path := r.path(node)
	name := strings.Join(path, ".")
	key := strings.ToLower(name)
	earlier, seen := r.spelled[key]
	if earlier == name {
		return
	}
	relation, err := r.Scope.relation(path)
	known := r.Relations[earlier]
	if seen && len(path) > 1 && (known == nil || known.Tables != nil) && (err == nil || known != nil) {
		failure.Check(cmp.Or(
			err,
			r.missing[key],
			failure.Unsupported("two tables in one statement whose names differ only in case (%s, %s)", earlier, name),
		))
	}
	if seen {
		return
	}
	if r.spelled[key], r.missing[key] = name, err; err != nil {
		return
	}
	r.Relations[name] = relation
	table := must(gsql.NewSimpleTable(path[len(path)-1], 0))
	failure.Check(table.SetFullName(name))
	for i, f := range slices.Concat(relation.Columns, relation.Pseudo) {
		if pseudo := i >= len(relation.Columns); !pseudo || withPseudoColumns {
			writable := !pseudo || f.Type == schema.Timestamp
			failure.Check(
				table.AddColumn(must(gsql.NewSimpleColumn(
					name,
					f.Name,
					r.Scope.Analyzer.typeFor(f),
					pseudo,
					writable,
				))),
			)
		}
	}
	failure.Check(r.catalog(path[:len(path)-1]).AddTable(table))
}
