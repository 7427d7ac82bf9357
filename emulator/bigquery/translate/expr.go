package translate

import (
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/scalar"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

func typeOf(e gsql.ResolvedExprNode) schema.Field { return analyzer.TypeOf(must(e.Type())) }

func member(structure string, i int) string {
	return "struct_extract(" + structure + ", '" + duck.Name(i) + "')"
}

func (t *tree) exprs(list []gsql.ResolvedExprNode) []string {
	sql := make([]string, len(list))
	for i, e := range list {
		sql[i] = t.expr(e)
	}
	return sql
}

// known returns the value of a literal, a parameter or a variable.
func (t *tree) known(e gsql.ResolvedExprNode) (any, bool) {
	scope := t.statement.Scope
	switch e := e.(type) {
	case *gsql.ResolvedLiteral:
		return t.statement.Literal(e), true
	case *gsql.ResolvedParameter:
		if position := must(e.Position()); position > 0 {
			return scope.Positional[position-1].Value, true
		}
		return scope.Parameters[strings.ToLower(must(e.Name()))].Value, true
	case *gsql.ResolvedSystemVariable:
		t.Volatile = true
		return scope.System[strings.ToLower(strings.Join(must(e.NamePath()), "."))].Value, true
	case *gsql.ResolvedConstant:
		return scope.Variables[must(must(e.Constant()).Name())].Value, t.arguments == nil
	}
	return nil, false
}

// expr translates an expression, to SQL that needs no parentheses around it.
func (t *tree) expr(node gsql.ResolvedExprNode) string {
	if v, ok := t.known(node); ok {
		return duck.Literal(v, typeOf(node))
	}
	switch e := node.(type) {
	case *gsql.ResolvedColumnRef:
		return t.column(must(e.Column()))
	case *gsql.ResolvedConstant:
		return t.arguments[must(must(e.Constant()).Name())]
	case *gsql.ResolvedFunctionCall:
		return t.call(e)
	case *gsql.ResolvedCast:
		if must(e.Format()) != nil {
			return unsupported("CAST with FORMAT")
		}
		from := must(e.Expr())
		return t.Cast(t.expr(from), typeOf(from), typeOf(e), must(e.ReturnNullOnError()))
	case *gsql.ResolvedMakeStruct:
		return duck.Struct(t.exprs(must(e.FieldList())))
	case *gsql.ResolvedGetStructField:
		return member(t.expr(must(e.Expr())), int(must(e.FieldIdx())))
	case *gsql.ResolvedGetJsonField:
		json := value.Of(schema.JSON)
		return t.inGo(scalar.Signature{
			Name:   "$subscript",
			Args:   []schema.Field{json, value.Of(schema.String)},
			Result: json,
		},
			false, []string{t.expr(must(e.Expr())), duck.Quote(must(e.FieldName()))})
	case *gsql.ResolvedWithExpr:
		return t.withExpression(must(e.AssignmentList()), must(e.Expr()))
	case *gsql.ResolvedSubqueryExpr:
		return t.subquery(e)
	}
	return unsupported("expressions with a %s", must(node.NodeKindString()))
}

// Cast converts a value as CAST does, or as SAFE_CAST.
func (t *Translator) Cast(sql string, from, to schema.Field, safe bool) string {
	switch pair := string(from.Type + " " + to.Type); {
	case sameTypes(from, to):
		return sql
	case from.Repeated:
	case pair == "INT64 FLOAT64", pair == "INT64 NUMERIC", pair == "INT64 STRING", pair == "BOOL STRING",
		pair == "BOOL INT64", pair == "DATE DATETIME", pair == "DATE TIMESTAMP", pair == "DATETIME TIMESTAMP",
		pair == "TIMESTAMP DATETIME", pair == "DATETIME DATE", pair == "TIMESTAMP DATE", pair == "DATE STRING":
		return duck.Cast(sql, to)
	}
	return t.inGo(scalar.Signature{Name: "$cast", Args: []schema.Field{from}, Result: to}, safe, []string{sql})
}

// sameTypes tells whether two types differ in nothing but names and parameters.
func sameTypes(a, b schema.Field) bool {
	return a.Type == b.Type && a.Repeated == b.Repeated && slices.EqualFunc(a.Fields, b.Fields, sameTypes)
}

func (t *tree) subquery(e *gsql.ResolvedSubqueryExpr) string {
	scan, kind := must(e.Subquery()), must(e.SubqueryType())
	t.checkDecorrelates(e)
	input := t.scan(scan)
	if kind == gsql.ResolvedSubqueryExprEnums_SubqueryTypeExists {
		return "(EXISTS " + input.from() + ")"
	}
	column := t.outputsOf(scan)[0]
	switch kind {
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeScalar:
		// The check is outside the subquery, which DuckDB runs even in a branch that is not taken.
		counted := duck.Struct([]string{"count(*)", "first(" + column + ")"})
		return t.bind([]string{"(SELECT " + counted + " FROM " + input.from() + ")"}, func(a []string) string {
			tooMany := t.fail("'Scalar subquery produced more than one element'", typeOf(e))
			return "CASE WHEN " + member(a[0], 0) + " > 1 THEN " + tooMany + " ELSE " + member(a[0], 1) + " END"
		})
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeArray:
		return "coalesce((SELECT list(" + column + orderBy(input.order) + ") FROM " + input.from() + "), [])"
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeIn:
		return t.in(t.expr(must(e.InExpr())), typeOf(must(e.InExpr())), "SELECT "+column+" FROM "+input.from())
	}
	return unsupported("LIKE with a subquery")
}

// checkDecorrelates refuses a subquery that sorts or limits a table's rows for each outer row,
// since BigQuery cannot turn that into a join.
func (t *tree) checkDecorrelates(e *gsql.ResolvedSubqueryExpr) {
	outer := strings.Split(t.refs(must(e.ParameterList())), ", ")
	isOuter := func(n gsql.ResolvedNode) bool {
		ref, ok := n.(*gsql.ResolvedColumnRef)
		return ok && slices.Contains(outer, t.expr(ref))
	}
	if outer[0] != "" && has(must(e.Subquery()), func(n gsql.ResolvedNode) bool {
		return (is[*gsql.ResolvedLimitOffsetScan](n) || is[*gsql.ResolvedOrderByScan](n)) &&
			has(n, is[*gsql.ResolvedTableScan]) && has(n, isOuter)
	}) {
		failure.Check(failure.InvalidQuery.New(
			"Correlated subqueries that reference other tables are not supported unless they can be de-correlated, " +
				"such as by transforming them into an efficient JOIN.",
		))
	}
}
