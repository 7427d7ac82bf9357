// Package translate turns resolved statements into DuckDB's SQL.
//
// Its exported functions unwind on an error as failure.Must does, so callers defer failure.Recover.
package translate

import (
	"fmt"
	"runtime"
	"strconv"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// Translator translates for one connection and one state of the catalog.
type Translator struct {
	// Volatile is set once a translation's result depends on more than its tables.
	Volatile bool

	conn  *duck.Conn
	scope *analyzer.Scope
	trees map[*analyzer.Statement]int
	names int
}

// New returns a Translator for statements that were resolved in scope.
func New(conn *duck.Conn, scope *analyzer.Scope) *Translator {
	return &Translator{conn: conn, scope: scope, trees: map[*analyzer.Statement]int{}}
}

// tree translates one resolved statement: the user's, or a view or function that it uses.
type tree struct {
	*Translator
	statement *analyzer.Statement
	prefix    string
	// arguments holds the SQL for a function's arguments, by name.
	arguments map[string]string
	// with holds the names given to WITH entries; the empty key, to the innermost recursion.
	with map[string]string
}

func (t *Translator) tree(statement *analyzer.Statement) *tree {
	if _, ok := t.trees[statement]; !ok {
		t.trees[statement] = len(t.trees)
	}
	return &tree{
		Translator: t,
		statement:  statement,
		prefix:     fmt.Sprintf("c%d_", t.trees[statement]),
		with:       map[string]string{},
	}
}

func must[T any](v T, err error) T { return failure.Must(v, err) }

func unsupported(format string, args ...any) string {
	failure.Check(failure.Unsupported(format, args...))
	return ""
}

// unique makes up a name.
func (t *Translator) unique(stem string) string {
	t.names++
	return stem + strconv.Itoa(t.names)
}

// column names a resolved column. No two columns of a translation share a name, so nothing needs
// to be qualified.
func (t *tree) column(c *gsql.ResolvedColumn) string {
	return t.prefix + strconv.Itoa(int(must(c.ColumnId())))
}

func (t *tree) columns(list []*gsql.ResolvedColumn) []string {
	names := make([]string, len(list))
	for i, c := range list {
		names[i] = t.column(c)
	}
	return names
}

// anyScan is what every scan has, though the bindings' interface leaves it out.
type anyScan interface {
	ColumnList() ([]*gsql.ResolvedColumn, error)
	IsOrdered() (bool, error)
}

func (t *tree) outputsOf(scan gsql.ResolvedScanNode) []string {
	return t.columns(must(scan.(anyScan).ColumnList()))
}

// Rows is a query whose columns are named as duck.Name names them.
type Rows struct {
	SQL     string
	Columns schema.Schema
	Ordered bool
}

type queryStatement interface {
	Query() (gsql.ResolvedScanNode, error)
	OutputColumnList() ([]*gsql.ResolvedOutputColumn, error)
}

// Query translates a query, or the one in a statement such as CREATE TABLE AS.
func (t *Translator) Query(statement *analyzer.Statement) Rows {
	return t.tree(statement).query()
}

func (t *tree) query() Rows {
	defer runtime.KeepAlive(t.statement)
	node := t.statement.Tree.(queryStatement)
	input := t.scan(must(node.Query()))
	rows := Rows{Columns: t.statement.Columns(), Ordered: must(must(node.Query()).(anyScan).IsOrdered())}
	rows.SQL = "SELECT " + positional(t.outputs()) + " FROM " + input.from() + input.sorting()
	return rows
}

// outputs spells the columns of a query's result.
func (t *tree) outputs() (values []string) {
	for _, output := range must(t.statement.Tree.(queryStatement).OutputColumnList()) {
		values = append(values, t.column(must(output.Column())))
	}
	if t.statement.IsRowStruct() {
		row := values[0]
		values = nil
		for i := range t.statement.Columns() {
			values = append(values, member(row, i))
		}
	}
	return values
}

// positional is a select list that names values as duck.Name does.
func positional(values []string) string {
	return duck.Join(values, func(i int, v string) string { return v + " AS " + duck.Name(i) })
}

// Expression translates an expression of a statement that refers to no column, as a query.
func (t *Translator) Expression(statement *analyzer.Statement, e gsql.ResolvedExprNode) Rows {
	return Rows{SQL: "SELECT " + t.tree(statement).expr(e), Columns: schema.Schema{typeOf(e)}}
}

// only translates a query of one expression as that expression.
func (t *tree) only() string {
	defer runtime.KeepAlive(t.statement)
	project, ok := must(t.statement.Tree.(queryStatement).Query()).(*gsql.ResolvedProjectScan)
	if !ok || len(must(project.ExprList())) != 1 {
		return "(" + t.query().SQL + ")"
	}
	return t.expr(must(must(project.ExprList())[0].Expr()))
}

// Default spells what a table's column holds when it is given no value.
func (t *Translator) Default(table *catalog.Table, f schema.Field) string {
	if f.Name == catalog.PartitionTime {
		return "date_trunc('" + table.Meta.TimePartitioning.Type + "', " + duck.Literal(t.scope.State.Now, f) + ")"
	}
	if f.Default == "" {
		return duck.Literal(nil, f)
	}
	scope := must(t.scope.Within(table.Name.Project))
	return t.tree(must(scope.Query("SELECT CAST((" + f.Default + "\n) AS " + catalog.SpellType(f) + ")"))).only()
}
