package translate

import (
	"fmt"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/scalar"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

func (t *tree) aggregateScan(n *gsql.ResolvedAggregateScan, names []string) relation {
	input := t.scan(must(n.InputScan()))
	var keys []string
	keyed := "SELECT *"
	for _, key := range must(n.GroupByList()) {
		keys = append(keys, t.column(must(key.Column())))
		keyed += ", " + t.expr(must(key.Expr())) + " AS " + keys[len(keys)-1]
	}
	// Without an aggregate of its own, DuckDB would not see that the query has one row.
	computed := map[string]string{"nothing": "count(*)"}
	for _, c := range must(n.AggregateList()) {
		call := must(c.Expr()).(*gsql.ResolvedAggregateFunctionCall)
		a := t.aggregation(call.ResolvedNonScalarFunctionCallBase)
		a.order = t.sortKeys(must(call.OrderByItemList()))
		a.limit = must(call.Limit())
		a.having = must(call.HavingModifier())
		computed[t.column(must(c.Column()))] = a.sql()
	}
	for _, call := range must(n.GroupingCallList()) {
		computed[t.column(must(call.OutputColumn()))] = "grouping(" + t.expr(must(call.GroupByColumn())) + ")"
	}
	grouping := "(" + strings.Join(keys, ", ") + ")"
	if sets := must(n.GroupingSetList()); len(sets) > 0 {
		grouping = duck.Join(
			sets,
			func(_ int, set gsql.ResolvedGroupingSetBaseNode) string { return t.groupingSet(set) },
		)
	}
	return selecting(append(names, "nothing"), computed,
		"("+keyed+" FROM "+input.from()+input.sorting()+") GROUP BY GROUPING SETS ("+grouping+")", relation{})
}

func (t *tree) refs(refs []*gsql.ResolvedColumnRef) string {
	return duck.Join(refs, func(_ int, ref *gsql.ResolvedColumnRef) string { return t.expr(ref) })
}

func (t *tree) groupingSet(set gsql.ResolvedGroupingSetBaseNode) string {
	group := func(_ int, g *gsql.ResolvedGroupingSetMultiColumn) string {
		return "(" + t.refs(must(g.ColumnList())) + ")"
	}
	switch set := set.(type) {
	case *gsql.ResolvedRollup:
		return "ROLLUP (" + duck.Join(must(set.RollupColumnList()), group) + ")"
	case *gsql.ResolvedCube:
		return "CUBE (" + duck.Join(must(set.CubeColumnList()), group) + ")"
	}
	return "(" + t.refs(must(set.(*gsql.ResolvedGroupingSet).GroupByColumnList())) + ")"
}

func (t *tree) analyticScan(n *gsql.ResolvedAnalyticScan, names []string) relation {
	input, computed := t.scan(must(n.InputScan())), map[string]string{}
	for _, group := range must(n.FunctionGroupList()) {
		var partition string
		if by := must(group.PartitionBy()); by != nil {
			for _, ref := range must(by.PartitionByList()) {
				if f := typeOf(ref); f.Repeated || f.Type == schema.Struct || f.Type == schema.Float64 {
					failure.Check(failure.InvalidQuery.New("Partitioning by expressions of type %s is not allowed",
						f.TypeName()))
				}
			}
			partition = "PARTITION BY " + t.refs(must(by.PartitionByList()))
		}
		for _, c := range must(group.AnalyticFunctionList()) {
			call := must(c.Expr()).(*gsql.ResolvedAnalyticFunctionCall)
			a := t.aggregation(call.ResolvedNonScalarFunctionCallBase)
			a.over = " OVER (" + partition + t.window(must(group.OrderBy()), must(call.WindowFrame())) + ")"
			computed[t.column(must(c.Column()))] = a.sql()
		}
	}
	return selecting(names, computed, input.from(), input)
}

func (t *tree) window(by *gsql.ResolvedWindowOrdering, frame *gsql.ResolvedWindowFrame) string {
	var keys []sortKey
	if by != nil {
		keys = t.sortKeys(must(by.OrderByItemList()))
	}
	if frame == nil {
		return orderBy(keys)
	}
	unit := must(frame.GetFrameUnitString())
	bound := func(b *gsql.ResolvedWindowFrameExpr) string {
		kind := must(b.GetBoundaryTypeString())
		offset := must(b.Expression())
		if offset == nil {
			return kind
		}
		if unit == "RANGE" { // which allows one key only
			keys[0].isFloat = false
		}
		return t.expr(offset) + strings.TrimPrefix(kind, "OFFSET")
	}
	bounds := " " + unit + " BETWEEN " + bound(must(frame.StartExpr())) + " AND " + bound(must(frame.EndExpr()))
	return orderBy(keys) + bounds
}

// aggregation is a call of an aggregate or window function.
type aggregation struct {
	*tree
	scalar.Signature
	args                                []string
	distinct, ignoreNulls, respectNulls bool
	order                               []sortKey
	limit                               gsql.ResolvedExprNode
	having                              *gsql.ResolvedAggregateHavingModifier
	over                                string
}

func (t *tree) aggregation(call *gsql.ResolvedNonScalarFunctionCallBase) aggregation {
	nulls := must(call.NullHandlingModifier())
	a := aggregation{tree: t, distinct: must(call.Distinct()),
		ignoreNulls:  nulls == gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierIgnoreNulls,
		respectNulls: nulls == gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierRespectNulls}
	a.Signature, a.args = t.signature(call.ResolvedFunctionCallBase)
	if isSafe(call.ResolvedFunctionCallBase) {
		unsupported("SAFE.%s", strings.ToUpper(a.Name))
	}
	return a
}

// apply calls one of DuckDB's functions with this call's modifiers.
func (a aggregation) apply(function string, args ...string) string {
	inside, filter := strings.Join(args, ", "), ""
	if a.distinct {
		inside = "DISTINCT " + inside
		for i := range a.order {
			a.order[i].isFloat, a.order[i].isInterval = false, false // DuckDB sorts distinct values only by themselves
		}
	}
	if a.ignoreNulls {
		filter = " FILTER (WHERE " + args[0] + " IS NOT NULL)"
	}
	return function + "(" + inside + orderBy(a.order) + ")" + filter + a.over
}

// gathered lists the values of the first argument.
func (a aggregation) gathered(withoutNulls bool) string {
	a.ignoreNulls = withoutNulls
	if a.limit != nil {
		return "list_slice(" + a.apply("list", a.args[0]) + ", 1, " + a.expr(a.limit) + ")"
	}
	return a.apply("list", a.args[0])
}

// finish calls a Go function on the gathered values and the call's other arguments.
func (a aggregation) finish(function, list string) string {
	args := append([]schema.Field{value.ArrayOf(a.Args[0])}, a.Args[1:]...)
	return a.inGo(
		scalar.Signature{Name: function, Args: args, Result: a.Result},
		false,
		append([]string{list}, a.args[1:]...),
	)
}

func (a aggregation) sql() string {
	if a.having != nil {
		if a.Name != "any_value" {
			return unsupported("HAVING MAX or HAVING MIN in %s", strings.ToUpper(a.Name))
		}
		extreme := strings.ToLower(must(a.having.GetHavingModifierKindString()))
		return a.apply("arg_"+extreme+"_null", a.args[0], a.expr(must(a.having.HavingExpr())))
	}
	if a.Result.Type == value.IntervalType && (a.Name == "min" || a.Name == "max") {
		return a.apply("arg_"+a.Name, a.args[0], intervalLength(a.args[0]))
	}
	switch a.Name {
	case "$count_star":
		return a.apply("count", "*")
	case "count", "max", "any_value", "bit_and", "bit_or", "bit_xor", "row_number", "rank", "dense_rank",
		"percent_rank", "cume_dist", "ntile":
		return a.apply(a.Name, a.args...)
	case "lag", "lead":
		if len(a.args) == 1 {
			return a.apply(a.Name, a.args...)
		}
		refusal := a.fail("'The offset of LAG or LEAD must not be NULL or negative'", a.Result)
		return "CASE WHEN " + a.args[1] + " >= 0 THEN " + a.apply(a.Name, a.args...) + " ELSE " + refusal + " END"
	case "stddev_samp", "stddev_pop", "var_samp", "var_pop", "covar_pop", "covar_samp", "corr":
		return a.statistic()
	case "st_union_agg":
		return a.finish("st_union", a.gathered(true))
	case "approx_top_sum":
		pairs := schema.Field{Type: schema.Struct, Fields: a.Args[:2]}
		a.args, a.Args = []string{duck.Struct(a.args[:2]), a.args[2]}, []schema.Field{pairs, a.Args[2]}
		return a.finish("$top_sum", "list_sort("+a.gathered(false)+")")
	case "first_value", "last_value", "nth_value":
		if a.ignoreNulls {
			a.args[len(a.args)-1] += " IGNORE NULLS"
		}
		return a.Name + "(" + strings.Join(a.args, ", ") + ")" + a.over
	case "countif":
		return a.apply("count", "CASE WHEN "+a.args[0]+" THEN 1 END")
	case "approx_count_distinct":
		a.distinct = true
		return a.apply("count", a.args...)
	case "logical_and", "logical_or":
		return a.apply(strings.Replace(a.Name, "logical", "bool", 1), a.args...)
	case "min":
		if a.Result.Type == schema.Float64 { // NaN wins, and DuckDB has it as the greatest
			return fmt.Sprintf("CASE WHEN isnan(%[1]s) THEN %[1]s ELSE %[2]s END",
				a.apply("max", a.args...), a.apply("min", a.args...))
		}
		return a.apply("min", a.args...)
	case "sum", "avg":
		return a.total()
	case "array_agg":
		return a.gathered(a.ignoreNulls)
	case "array_concat_agg":
		return "flatten(" + a.gathered(true) + ")"
	case "string_agg":
		if len(a.args) == 1 {
			a.args, a.Args = append(a.args, duck.Literal(",", a.Result)), append(a.Args, a.Result)
		}
		return a.finish("array_to_string", a.gathered(true))
	case "approx_quantiles":
		return a.finish("$quantiles", "list_sort("+a.gathered(!a.respectNulls)+", 'ASC', 'NULLS FIRST')")
	case "approx_top_count":
		return a.finish("$top_count", "list_sort("+a.gathered(false)+")")
	case "percentile_cont", "percentile_disc":
		if !a.respectNulls && (a.Name == "percentile_disc" || a.Result.Type == schema.Float64) &&
			a.Args[1].Type != schema.BigNumeric {
			return a.apply(
				strings.Replace(a.Name, "percentile", "quantile", 1),
				a.args[0],
				"CAST("+a.args[1]+" AS DOUBLE)",
			)
		}
		return a.finish("$"+a.Name, "list_sort("+a.gathered(!a.respectNulls)+", 'ASC', 'NULLS FIRST')")
	}
	return unsupported("this form of the function %s", strings.ToUpper(a.Name))
}

// statistic is a variance or a correlation. It is NaN if a value is not finite, where DuckDB would fail.
func (a aggregation) statistic() string {
	var finite, allFinite []string
	for i, arg := range a.args {
		arg = a.Cast(arg, a.Args[i], a.Result, false)
		finite = append(finite, "CASE WHEN isfinite("+arg+") THEN "+arg+" END")
		allFinite = append(allFinite, "CAST(isfinite("+arg+") AS INTEGER)")
	}
	// The product is NULL for a row that the function passes over.
	counted, least := strings.Join(allFinite, " * "), "2"
	if strings.HasSuffix(a.Name, "_pop") {
		least = "1"
	}
	rows := a.apply("count", counted)
	if a.distinct {
		rows = a.apply("count", a.args[0])
	}
	return fmt.Sprintf("CASE WHEN %s < %s THEN NULL WHEN %s = 0 THEN CAST('nan' AS DOUBLE) ELSE %s END",
		rows, least, a.apply("min", counted), a.apply(a.Name, finite...))
}

// total is SUM or AVG.
func (a aggregation) total() string {
	switch {
	case a.Result.Type == value.IntervalType:
		return a.finish("$interval_"+a.Name, a.gathered(true))
	case a.Result.Type == schema.BigNumeric, a.Result.Type == schema.Numeric && a.Name == "avg":
		return a.finish("$"+a.Name, a.gathered(true))
	case a.Result.Type == schema.Numeric: // DuckDB lets a sum grow past 38 digits
		return fmt.Sprintf("CASE WHEN abs(%[1]s) > 99999999999999999999999999999.999999999 THEN %[2]s ELSE %[1]s END",
			a.apply("sum", a.args...), a.fail("'numeric overflow in SUM'", a.Result))
	}
	return duck.Cast(a.apply(a.Name, a.args...), a.Result)
}
