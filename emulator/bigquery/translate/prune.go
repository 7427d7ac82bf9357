package translate

import (
	"regexp"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

// filters holds, by column, conditions that every row that matters meets.
type filters map[string][]string

// everyColumn is the key of a filter that no row meets.
const everyColumn = ""

func (f filters) clone() filters {
	clone := filters{}
	for name, list := range f {
		clone[name] = slices.Clip(list)
	}
	return clone
}

// through restates a filter in terms of what its column is computed from.
func through(filter, column, sql string) string {
	return regexp.MustCompile(`\b`+column+`\b`).ReplaceAllLiteralString(filter, sql)
}

// narrow adds what a condition implies for single columns.
func (m *meter) narrow(f filters, condition gsql.ResolvedExprNode) filters {
	if condition == nil || !m.prunable {
		return f
	}
	return both(f, m.implied(condition))
}

func (m *meter) implied(e gsql.ResolvedExprNode) filters {
	if v, ok := m.known(e); ok && v != true {
		return filters{everyColumn: {"FALSE"}}
	}
	if terms := operands(e, "$and"); terms != nil {
		var all filters
		for _, term := range terms {
			all = both(all, m.implied(term))
		}
		return all
	}
	if terms := operands(e, "$or"); terms != nil {
		var branches []filters
		for _, term := range terms {
			branches = append(branches, m.implied(term))
		}
		return either(branches)
	}
	if columns := m.prunableColumns(e); len(columns) == 1 {
		return filters{columns[0]: {m.expr(e)}}
	}
	return nil
}

func both(a, b filters) filters {
	a = a.clone()
	for name, list := range b {
		a[name] = append(a[name], list...)
	}
	return a
}

// either keeps the columns that every branch filters.
func either(branches []filters) filters {
	branches = slices.DeleteFunc(branches, func(f filters) bool { return len(f[everyColumn]) > 0 })
	if len(branches) == 0 {
		return filters{everyColumn: {"FALSE"}}
	}
	common := filters{}
	for name := range branches[0] {
		var alternatives []string
		for _, branch := range branches {
			if list := branch[name]; len(list) > 0 {
				alternatives = append(alternatives, strings.Join(list, " AND "))
			}
		}
		if len(alternatives) == len(branches) {
			common[name] = []string{"(" + strings.Join(alternatives, " OR ") + ")"}
		}
	}
	return common
}

// pruningFunction matches the functions of a partitioning column that BigQuery can prune through.
var pruningFunction = regexp.MustCompile(`^(\$(equal|not_equal|(less|greater)(_or_equal)?|between|in|` +
	`in_array|is_null|not|and|or|like|extract(_date)?)|` +
	`(date|datetime|timestamp)(_add|_sub|_diff|_trunc)?|format_(date|timestamp)|` +
	`starts_with|ends_with|regexp_contains|parse_date)$`)

// prunableColumns lists the columns that e depends on, or nothing if BigQuery cannot prune by it.
func (m *meter) prunableColumns(e gsql.ResolvedExprNode) (columns []string) {
	opaque := has(e, func(node gsql.ResolvedNode) bool {
		switch n := node.(type) {
		case *gsql.ResolvedColumnRef:
			columns = append(columns, m.expr(n))
		case *gsql.ResolvedFunctionCall:
			name := must(must(n.Function()).Name())
			return name == "rand" || !pruningFunction.MatchString(name) && has(n, is[*gsql.ResolvedColumnRef])
		}
		return is[*gsql.ResolvedSubqueryExpr](node)
	})
	if opaque {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// mergeFilters are those on the rows of a MERGE's target that it must read.
func (m *meter) mergeFilters(s *gsql.ResolvedMergeStmt) filters {
	on := m.narrow(nil, must(s.MergeExpr()))
	var branches []filters
	for _, when := range must(s.WhenClauseList()) {
		switch must(when.MatchType()) {
		case gsql.ResolvedMergeWhenEnums_MatchTypeMatched:
			branches = append(branches, m.narrow(on, must(when.MatchExpr())))
		case gsql.ResolvedMergeWhenEnums_MatchTypeNotMatchedBySource:
			branches = append(branches, m.narrow(nil, must(when.MatchExpr())))
		default:
			branches = append(branches, on)
		}
	}
	return either(branches)
}
