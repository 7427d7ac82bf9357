package translate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// comparesAlike tells whether DuckDB compares a type as BigQuery does. It takes NaN to equal
// itself, and NULL members of structs to equal each other.
func comparesAlike(f schema.Field) bool { return !value.Is(f, schema.Float64, schema.Struct) }

// intervalLength is what intervals compare by. DuckDB's own order is wrong if their parts differ in sign.
func intervalLength(sql string) string { return "epoch_us(" + sql + ")" }

// compare spells a = b, a < b or a <= b.
func (t *Translator) compare(a, operator, b string, f schema.Field) string {
	switch {
	case value.Is(f, value.IntervalType):
		return "(" + intervalLength(a) + " " + operator + " " + intervalLength(b) + ")"
	case comparesAlike(f):
		return "(" + a + " " + operator + " " + b + ")"
	case f.Type == schema.Float64:
		return t.expand("($0 "+operator+" $1 AND ($0 IS NULL OR NOT isnan($1)))", []string{a, b}, nil)
	}
	return t.once([]string{a, b}, func(args []string) string {
		terms := []string{"TRUE"}
		for i, field := range f.Fields {
			terms = append(terms, t.compare(member(args[0], i), "=", member(args[1], i), field))
		}
		return "(" + strings.Join(terms, " AND ") + ")"
	})
}

// in spells x IN (query).
func (t *Translator) in(x string, f schema.Field, query string) string {
	if comparesAlike(f) {
		return "(" + x + " IN (" + query + "))"
	}
	return "(" + x + " IN (" + query + ") AND " + t.compare(x, "=", x, f) + ")"
}

var anyColumn = regexp.MustCompile(`\bc\d+_\d+\b`)

// comparison translates the operators that compare, or returns nothing.
func (t *tree) comparison(name string, args []string, f schema.Field) string {
	switch name {
	case "$equal":
		return t.compare(args[0], "=", args[1], f)
	case "$not_equal":
		return "(NOT " + t.compare(args[0], "=", args[1], f) + ")"
	case "$less":
		return t.compare(args[0], "<", args[1], f)
	case "$less_or_equal":
		return t.compare(args[0], "<=", args[1], f)
	case "$greater":
		return t.compare(args[1], "<", args[0], f)
	case "$greater_or_equal":
		return t.compare(args[1], "<=", args[0], f)
	case "$between":
		return t.once(args, func(a []string) string {
			return "(" + t.compare(a[1], "<=", a[0], f) + " AND " + t.compare(a[0], "<=", a[2], f) + ")"
		})
	case "$in":
		if comparesAlike(f) {
			return t.in(args[0], f, strings.Join(args[1:], ", "))
		}
		return t.once(args, func(a []string) string {
			var terms []string
			for _, candidate := range a[1:] {
				terms = append(terms, t.compare(a[0], "=", candidate, f))
			}
			return "(" + strings.Join(terms, " OR ") + ")"
		})
	case "$in_array":
		if comparesAlike(f) && anyColumn.MatchString(args[1]) { // a constant array is better hashed
			return t.expand(
				"CASE WHEN coalesce(len($1), 0) = 0 THEN FALSE WHEN list_contains($1, "+
					"$0) THEN TRUE WHEN $0 IS NOT NULL AND list_count($1) = len($1) THEN FALSE END",
				args,
				nil,
			)
		}
		return t.in(args[0], f, "SELECT unnest("+args[1]+")")
	case "nullif":
		return t.once(args, func(a []string) string {
			return "CASE WHEN " + t.compare(a[0], "=", a[1], f) + " THEN NULL ELSE " + a[0] + " END"
		})
	}
	return ""
}

// operands returns the arguments of e, if it is a call of the named function.
func operands(e gsql.ResolvedExprNode, name string) []gsql.ResolvedExprNode {
	if call, ok := e.(*gsql.ResolvedFunctionCall); ok && must(must(call.Function()).Name()) == name {
		return must(call.ArgumentList())
	}
	return nil
}

// condition translates a filter, where NULL and FALSE are alike, so that DuckDB finds its join keys.
func (t *tree) condition(e gsql.ResolvedExprNode) string {
	if e == nil {
		return "TRUE"
	}
	if terms := operands(e, "$and"); terms != nil {
		var sql []string
		for _, term := range terms {
			sql = append(sql, t.condition(term))
		}
		return strings.Join(sql, " AND ")
	}
	if sides := operands(e, "$equal"); sides != nil && value.Is(typeOf(sides[0]), schema.Float64) {
		return "nullif(" + t.expr(sides[0]) + ", CAST('nan' AS DOUBLE)) = " + t.expr(sides[1])
	}
	if either := operands(e, "$or"); len(either) == 2 {
		sql := cmp.Or(t.nullSafeEquality(either[0], either[1]), t.nullSafeEquality(either[1], either[0]))
		if sql != "" {
			return sql
		}
	}
	return t.expr(e)
}

// nullSafeEquality translates a = b OR (a IS NULL AND b IS NULL), or returns nothing.
func (t *tree) nullSafeEquality(equality, bothNull gsql.ResolvedExprNode) string {
	sides, tests := operands(equality, "$equal"), operands(bothNull, "$and")
	if sides == nil || len(tests) != 2 || value.Is(typeOf(sides[0]), schema.Struct) {
		return ""
	}
	keys := t.exprs(sides)
	tested := t.exprs(append(operands(tests[0], "$is_null"), operands(tests[1], "$is_null")...))
	if !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(tested))) {
		return ""
	}
	sql := keys[0] + " IS NOT DISTINCT FROM " + keys[1]
	if typeOf(sides[0]).Type == schema.Float64 {
		sql += " AND isnan(" + keys[1] + ") IS NOT TRUE"
	}
	return sql
}
