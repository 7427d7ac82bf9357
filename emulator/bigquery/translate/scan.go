package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// relation is a translated scan. It is not sorted: whoever needs its order sorts by these keys,
// whose columns it carries.
type relation struct {
	sql   string
	order []sortKey
	// byOffset says that the order is only that of an array's elements.
	byOffset bool
}

type sortKey struct {
	column, direction string
	isFloat           bool
	isInterval        bool
}

func (r relation) from() string { return "(" + r.sql + ")" }

// sorting is the ORDER BY that the query asked for, if any.
func (r relation) sorting() string {
	if r.byOffset {
		return ""
	}
	return orderBy(r.order)
}

func orderBy(keys []sortKey) string {
	if len(keys) == 0 {
		return ""
	}
	return " ORDER BY " + duck.Join(keys, func(_ int, key sortKey) string {
		if key.isFloat { // NaN comes before every number, where DuckDB puts it after
			return fmt.Sprintf("NOT isnan(%[1]s)%[2]s, %[1]s%[2]s", key.column, key.direction)
		}
		if key.isInterval {
			return intervalLength(key.column) + key.direction
		}
		return key.column + key.direction
	})
}

func (t *tree) sortKeys(items []*gsql.ResolvedOrderByItem) (keys []sortKey) {
	for _, item := range items {
		ref, direction, nulls := must(item.ColumnRef()), " ASC", " NULLS FIRST"
		if must(item.IsDescending()) {
			direction, nulls = " DESC", " NULLS LAST"
		}
		switch must(item.NullOrder()) {
		case gsql.ResolvedOrderByItemEnums_NullOrderModeNullsFirst:
			nulls = " NULLS FIRST"
		case gsql.ResolvedOrderByItemEnums_NullOrderModeNullsLast:
			nulls = " NULLS LAST"
		}
		keys = append(keys, sortKey{
			column: t.expr(ref), direction: direction + nulls,
			isFloat: value.Is(typeOf(ref), schema.Float64), isInterval: value.Is(typeOf(ref), value.IntervalType),
		})
	}
	return keys
}

// selecting is a query of these columns, some of them computed, that keeps an order.
func selecting(names []string, computed map[string]string, rest string, ordered relation) relation {
	for _, key := range ordered.order {
		names = append(names, key.column)
	}
	var list []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if sql, ok := computed[name]; ok {
			name = sql + " AS " + name
		}
		list = append(list, name)
	}
	if len(list) == 0 {
		list = []string{"1 AS nothing"}
	}
	ordered.sql = "SELECT " + strings.Join(list, ", ") + " FROM " + rest
	return ordered
}

// renaming is a query that gives names to the columns of one whose columns are positional.
func renaming(names []string, from string) relation {
	computed := map[string]string{}
	for i, name := range names {
		computed[name] = duck.Name(i)
	}
	return selecting(names, computed, from, relation{})
}

func (t *tree) scan(node gsql.ResolvedScanNode) relation {
	names := t.outputsOf(node)
	switch n := node.(type) {
	case *gsql.ResolvedSingleRowScan:
		return relation{sql: "SELECT 1 AS nothing"}
	case *gsql.ResolvedTableScan:
		return selecting(names, t.tableColumns(n), t.tableRows(n), relation{})
	case *gsql.ResolvedTVFScan:
		return selecting(names, t.tableColumns(n), "("+t.tableFunction(n).query().SQL+")", relation{})
	case *gsql.ResolvedProjectScan:
		input, computed := t.scan(must(n.InputScan())), map[string]string{}
		for _, c := range must(n.ExprList()) {
			computed[t.column(must(c.Column()))] = t.expr(must(c.Expr()))
		}
		return selecting(names, computed, input.from(), input)
	case *gsql.ResolvedFilterScan:
		input := t.scan(must(n.InputScan()))
		return selecting(names, nil, input.from()+" WHERE "+t.condition(must(n.FilterExpr())), input)
	case *gsql.ResolvedJoinScan:
		return selecting(names, nil, t.join(n), relation{})
	case *gsql.ResolvedArrayScan:
		return t.arrayScan(n, names)
	case *gsql.ResolvedAggregateScan:
		return t.aggregateScan(n, names)
	case *gsql.ResolvedAnalyticScan:
		return t.analyticScan(n, names)
	case *gsql.ResolvedOrderByScan:
		return selecting(
			names,
			nil,
			t.scan(must(n.InputScan())).from(),
			relation{order: t.sortKeys(must(n.OrderByItemList()))},
		)
	case *gsql.ResolvedLimitOffsetScan:
		input := t.scan(must(n.InputScan()))
		rest := input.from() + input.sorting() + " LIMIT " + t.expr(must(n.Limit()))
		if offset := must(n.Offset()); offset != nil {
			rest += " OFFSET " + t.expr(offset)
		}
		return selecting(names, nil, rest, input)
	case *gsql.ResolvedSetOperationScan:
		operator := map[gsql.ResolvedSetOperationScanEnums_SetOperationType]string{
			gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionAll:          " UNION ALL ",
			gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionDistinct:     " UNION ",
			gsql.ResolvedSetOperationScanEnums_SetOperationTypeIntersectDistinct: " INTERSECT ",
			gsql.ResolvedSetOperationScanEnums_SetOperationTypeExceptDistinct:    " EXCEPT ",
		}[must(n.OpType())]
		if operator == "" {
			failure.Check(failure.InvalidQuery.New("INTERSECT ALL and EXCEPT ALL are not supported"))
		}
		var operands []string
		for _, item := range must(n.InputItemList()) {
			operands = append(operands, t.operand(item))
		}
		if operator == " UNION ALL " && !slices.ContainsFunc(must(n.InputItemList()), hasFrom) {
			// Rows that are written out keep their order, as they do in practice in BigQuery.
			for i, operand := range operands {
				operands[i] = fmt.Sprintf("SELECT *, %d AS place FROM (%s)", i, operand)
			}
			return renaming(names, "("+strings.Join(operands, operator)+" ORDER BY place)")
		}
		return renaming(names, "("+strings.Join(operands, operator)+")")
	case *gsql.ResolvedSampleScan:
		if !strings.EqualFold(must(n.Method()), "system") ||
			must(n.Unit()) != gsql.ResolvedSampleScanEnums_SampleUnitPercent {
			failure.Check(failure.InvalidQuery.New("TABLESAMPLE must be SYSTEM (n PERCENT)"))
		}
		t.Volatile = true
		return selecting(
			names,
			nil,
			t.scan(must(n.InputScan())).from()+" WHERE random() * 100 < "+t.expr(must(n.Size())),
			relation{},
		)
	case *gsql.ResolvedWithScan:
		return t.withScan(n)
	case *gsql.ResolvedWithRefScan:
		return renaming(names, t.with[must(n.WithQueryName())])
	case *gsql.ResolvedRecursiveScan:
		return t.recursiveScan(n, names)
	case *gsql.ResolvedRecursiveRefScan:
		return renaming(names, t.with[""])
	}
	return relation{sql: unsupported("queries with a %s", must(node.NodeKindString()))}
}

func hasFrom(item *gsql.ResolvedSetOperationItem) bool {
	scan := must(item.Scan())
	for is[*gsql.ResolvedProjectScan](scan) {
		scan = must(scan.(*gsql.ResolvedProjectScan).InputScan())
	}
	return !is[*gsql.ResolvedSingleRowScan](scan)
}

func (t *tree) operand(item *gsql.ResolvedSetOperationItem) string {
	return "SELECT " + positional(t.columns(must(item.OutputColumnList()))) + " FROM " +
		t.scan(must(item.Scan())).from()
}

func (t *tree) withScan(n *gsql.ResolvedWithScan) relation {
	entries := duck.Join(must(n.WithEntryList()), func(_ int, entry *gsql.ResolvedWithEntry) string {
		name, subquery := t.unique("with"), must(entry.WithSubquery())
		input := t.scan(subquery)
		t.with[must(entry.WithQueryName())] = name
		return name + " AS (SELECT " + positional(t.outputsOf(subquery)) + " FROM " + input.from() + input.sorting() +
			")"
	})
	query := t.scan(must(n.Query()))
	query.sql = "WITH " + entries + " SELECT * FROM " + query.from()
	return query
}

// recursiveScan counts its rounds, to stop at BigQuery's limit a recursion that would never end.
func (t *tree) recursiveScan(n *gsql.ResolvedRecursiveScan, names []string) relation {
	if must(n.OpType()) != gsql.ResolvedRecursiveScanEnums_RecursiveSetOperationTypeUnionAll {
		failure.Check(failure.InvalidQuery.New("Only UNION ALL is supported in a recursive query"))
	}
	name, outer := t.unique("recursion"), t.with[""]
	t.with[""] = name
	defer func() { t.with[""] = outer }()
	next := fmt.Sprintf("(SELECT CASE WHEN max(round) >= 500 THEN %s ELSE max(round) + 1 END FROM %s)",
		t.fail("'A recursive CTE has reached the maximum number of iterations: 500'", value.Of(schema.Int64)), name)
	return renaming(names, fmt.Sprintf("(WITH RECURSIVE %[1]s AS (SELECT *, CAST(0 AS BIGINT) AS round "+
		"FROM (%[2]s) UNION ALL SELECT *, %[3]s FROM (%[4]s)) FROM %[1]s)",
		name, t.operand(must(n.NonRecursiveTerm())), next, t.operand(must(n.RecursiveTerm()))))
}

func (t *tree) arrayScan(n *gsql.ResolvedArrayScan, names []string) relation {
	array, offset := t.unique("array"), t.unique("offset")
	if holder := must(n.ArrayOffsetColumn()); holder != nil {
		offset = t.column(must(holder.Column()))
	}
	input, ordered := relation{sql: "SELECT 1 AS nothing"}, relation{order: []sortKey{{column: offset}}, byOffset: true}
	if scan := must(n.InputScan()); scan != nil {
		if input, ordered.order = t.scan(scan), nil; input.byOffset {
			ordered.order = append(slices.Clone(input.order), sortKey{column: offset})
		}
	}
	from := "(SELECT *, " + t.expr(must(n.ArrayExpr())) + " AS " + array + " FROM " + input.from() + ")"
	elements := func(list string) string {
		return fmt.Sprintf("unnest(%s) AS %s, unnest(range(len(%s))) AS %s",
			list, t.column(must(n.ElementColumn())), array, offset)
	}
	condition := must(n.JoinExpr())
	switch {
	case !must(n.IsOuter()):
		from = "(SELECT *, " + elements(array) + " FROM " + from + ") WHERE " + t.condition(condition)
	case condition == nil:
		from = "(SELECT *, " + elements("CASE WHEN len("+array+") > 0 THEN "+array+" ELSE [NULL] END") + " FROM " +
			from + ")"
	default:
		from += " LEFT JOIN LATERAL (FROM (SELECT " + elements(array) + ") WHERE " + t.condition(condition) +
			") ON TRUE"
	}
	return selecting(names, nil, from, ordered)
}
