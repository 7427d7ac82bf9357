package translate

import (
	"fmt"
	"slices"

	gsql "github.com/goccy/go-googlesql"
)

var outerJoins = map[gsql.ResolvedJoinScanEnums_JoinType]string{
	gsql.ResolvedJoinScanEnums_JoinTypeLeft:  " LEFT",
	gsql.ResolvedJoinScanEnums_JoinTypeRight: " RIGHT",
	gsql.ResolvedJoinScanEnums_JoinTypeFull:  " FULL",
}

// join gives what follows FROM.
func (t *tree) join(n *gsql.ResolvedJoinScan) string {
	left, right := t.scan(must(n.LeftScan())).from(), t.scan(must(n.RightScan())).from()
	kind, on := must(n.JoinType()), must(n.JoinExpr())
	if kind != gsql.ResolvedJoinScanEnums_JoinTypeLeft || !hasResidue(on) {
		return left + outerJoins[kind] + " JOIN " + right + " ON " + t.condition(on)
	}
	// DuckDB makes a nested loop of such an outer join, but not of an inner one.
	const throughPairs = "(WITH kept AS MATERIALIZED (SELECT *, row_number() OVER () AS kept_id FROM %s) " +
		"SELECT * EXCLUDE (kept_id) FROM kept " +
		"LEFT JOIN (SELECT kept_id, other.* FROM kept JOIN %s AS other ON %s) USING (kept_id))"
	return fmt.Sprintf(throughPairs, left, right, t.condition(on))
}

// hasResidue reports whether a condition has several terms, not all of them equalities.
func hasResidue(condition gsql.ResolvedExprNode) bool {
	isOther := func(term gsql.ResolvedExprNode) bool { return operands(term, "$equal") == nil }
	return slices.ContainsFunc(operands(condition, "$and"), isOther)
}
