package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// Mutation is what an INSERT, UPDATE, DELETE or MERGE would do to its table.
type Mutation struct {
	// SQL gives rows with the table's stored columns. Unless the statement is an INSERT, each also
	// has the row_id of the row that it replaces (or NULL), and an action: I, U or D.
	SQL string
	// Updates tells whether the statement has an UPDATE, which allows one source row for each row.
	Updates bool
}

type dmlStatement interface {
	TableScan() (*gsql.ResolvedTableScan, error)
}

// Target is the table that a DML statement or a TRUNCATE changes.
func Target(statement *analyzer.Statement) *catalog.Table {
	scan := must(statement.Tree.(dmlStatement).TableScan())
	name := must(must(scan.Table()).FullName())
	r := statement.Relations[name]
	if r.Wildcard || r.View != nil || r.Tables == nil {
		failure.Check(failure.InvalidQuery.New("DML over %s is not supported: it is a view or a wildcard, not a table",
			name))
	}
	failure.Check(r.Tables[0].CheckWritable())
	return r.Tables[0]
}

// mutator translates one DML statement.
type mutator struct {
	*tree
	table  *catalog.Table
	stored schema.Schema
	places map[string]int
}

// clause is one thing that a statement does to the rows for which a condition holds.
type clause struct {
	when, action string
	values       []string
}

// Mutation translates a DML statement.
func (t *Translator) Mutation(statement *analyzer.Statement) Mutation {
	m := mutator{tree: t.tree(statement), table: Target(statement)}
	scan := must(statement.Tree.(dmlStatement).TableScan())
	m.stored, m.places = m.table.Stored(), m.tree.places(scan)
	list := []string{"*"}
	for name, column := range m.tableColumns(scan) {
		list = append(list, column+" AS "+name)
	}
	target := "(SELECT " + strings.Join(list, ", ") + " FROM " + m.tableRows(scan) + ")"

	switch s := statement.Tree.(type) {
	case *gsql.ResolvedInsertStmt:
		return Mutation{SQL: m.insert(s)}
	case *gsql.ResolvedDeleteStmt:
		return Mutation{
			SQL: m.changes("row_id", target+" WHERE "+m.condition(must(s.WhereExpr())), []clause{m.deleting("TRUE")}),
		}
	case *gsql.ResolvedUpdateStmt:
		if from := must(s.FromScan()); from != nil {
			target += ", " + m.scan(from).from()
		}
		update := clause{"TRUE", "U", m.updated(must(s.UpdateItemList()))}
		return Mutation{
			SQL:     m.changes("row_id", target+" WHERE "+m.condition(must(s.WhereExpr())), []clause{update}),
			Updates: true,
		}
	}
	return m.merge(statement.Tree.(*gsql.ResolvedMergeStmt), target)
}

func (m mutator) insert(s *gsql.ResolvedInsertStmt) string {
	if must(s.InsertMode()) != gsql.ResolvedInsertStmtEnums_InsertModeOrError {
		failure.Check(failure.InvalidQuery.New("INSERT OR IGNORE, REPLACE or UPDATE is not supported"))
	}
	columns := must(s.InsertColumnList())
	if query := must(s.Query()); query != nil {
		input := m.scan(query)
		return "SELECT " + positional(m.inserted(columns, m.columns(must(s.QueryOutputColumnList())))) + " FROM " +
			input.from() + input.sorting()
	}
	rows := duck.Join(must(s.RowList()), func(_ int, row *gsql.ResolvedInsertRow) string {
		return "(" + strings.Join(m.insertedRow(columns, row), ", ") + ")"
	})
	return "FROM (VALUES " + rows + ") AS given (" + duck.Names(m.stored) + ")"
}

func (m mutator) insertedRow(columns []*gsql.ResolvedColumn, row *gsql.ResolvedInsertRow) []string {
	var given []string
	for _, v := range must(row.ValueList()) {
		given = append(given, m.given(v))
	}
	return m.inserted(columns, given)
}

// given translates a value, or returns nothing for DEFAULT.
func (m mutator) given(v *gsql.ResolvedDMLValue) string {
	if _, isDefault := must(v.Value()).(*gsql.ResolvedDMLDefault); isDefault {
		return ""
	}
	return m.expr(must(v.Value()))
}

// inserted spells a whole row from the values of some columns.
func (m mutator) inserted(columns []*gsql.ResolvedColumn, given []string) []string {
	values := make([]string, len(m.stored))
	for i, name := range m.columns(columns) {
		values[m.places[name]] = given[i]
	}
	for i := range values {
		if values[i] == "" {
			values[i] = m.Default(m.table, m.stored[i])
		}
	}
	return values
}

func (m mutator) updated(items []*gsql.ResolvedUpdateItem) []string {
	values := strings.Split(duck.Names(m.stored), ", ")
	for _, item := range items {
		if must(item.SetValue()) == nil {
			failure.Check(failure.InvalidQuery.New("Nested DML and updates of array elements are not supported"))
		}
		target := must(item.Target())
		var path []int
		for field, ok := target.(*gsql.ResolvedGetStructField); ok; field, ok = target.(*gsql.ResolvedGetStructField) {
			path, target = slices.Insert(path, 0, int(must(field.FieldIdx()))), must(field.Expr())
		}
		place, given := m.places[m.expr(target)], m.given(must(item.SetValue()))
		if given == "" && path == nil {
			given = m.Default(m.table, m.stored[place])
		}
		values[place] = m.assign(values[place], m.stored[place], path, cmp.Or(given, "NULL"))
	}
	return values
}

// assign spells old with the member at path set to given.
func (m mutator) assign(old string, f schema.Field, path []int, given string) string {
	if len(path) == 0 {
		return duck.Cast(given, f)
	}
	changed := m.assign(member(old, path[0]), f.Fields[path[0]], path[1:], given)
	refusal := m.fail(duck.Quote("Cannot set field of NULL "+f.TypeName()), f)
	return fmt.Sprintf("CASE WHEN %[1]s IS NULL THEN %[2]s ELSE struct_update(%[1]s, %[3]s := %[4]s) END",
		old, refusal, duck.Name(path[0]), changed)
}

func (m mutator) deleting(when string) clause {
	c := clause{when: when, action: "D"}
	for _, f := range m.stored {
		c.values = append(c.values, duck.Literal(nil, f))
	}
	return c
}

// changes applies to each row the first clause that fits it.
func (m mutator) changes(rowID, from string, clauses []clause) string {
	choose := func(spell func(clause) string) string {
		sql := "CASE clause"
		for i, c := range clauses {
			sql += " WHEN " + strconv.Itoa(i) + " THEN " + spell(c)
		}
		return sql + " END"
	}
	values := make([]string, len(m.stored))
	for i := range values {
		values[i] = choose(func(c clause) string { return c.values[i] })
	}
	fitting := "CASE"
	for i, c := range clauses {
		fitting += " WHEN " + c.when + " THEN " + strconv.Itoa(i)
	}
	return fmt.Sprintf("SELECT %s AS row_id, %s AS action, %s FROM (SELECT *, %s END AS clause "+
		"FROM %s) WHERE clause IS NOT NULL",
		rowID, choose(func(c clause) string { return "'" + c.action + "'" }), positional(values), fitting, from)
}

// merge uses an inner join and two anti-joins, because DuckDB makes a nested loop of an outer
// join whose condition is more than comparisons.
func (m mutator) merge(s *gsql.ResolvedMergeStmt, target string) (mutation Mutation) {
	clauses := map[gsql.ResolvedMergeWhenEnums_MatchType][]clause{}
	for _, when := range must(s.WhenClauseList()) {
		if m.isCorrelated(when) {
			failure.Check(failure.InvalidQuery.New("Correlated Subquery is unsupported in WHEN clause of MERGE"))
		}
		c, match := m.deleting(m.condition(must(when.MatchExpr()))), must(when.MatchType())
		switch must(when.ActionType()) {
		case gsql.ResolvedMergeWhenEnums_ActionTypeInsert:
			c.action, c.values = "I", m.insertedRow(must(when.InsertColumnList()), must(when.InsertRow()))
		case gsql.ResolvedMergeWhenEnums_ActionTypeUpdate:
			c.action, c.values, mutation.Updates = "U", m.updated(must(when.UpdateItemList())), true
		}
		clauses[match] = append(clauses[match], c)
	}
	var parts []string
	add := func(match gsql.ResolvedMergeWhenEnums_MatchType, rowID, from string) {
		if len(clauses[match]) > 0 {
			parts = append(parts, m.changes(rowID, from, clauses[match]))
		}
	}
	add(gsql.ResolvedMergeWhenEnums_MatchTypeMatched, "row_id", "pairs")
	add(gsql.ResolvedMergeWhenEnums_MatchTypeNotMatchedBySource, "row_id", target+" ANTI JOIN pairs USING (row_id)")
	add(
		gsql.ResolvedMergeWhenEnums_MatchTypeNotMatchedByTarget,
		"CAST(NULL AS BIGINT)",
		"source ANTI JOIN pairs USING (source_id)",
	)
	mutation.SQL = fmt.Sprintf("WITH source AS MATERIALIZED (SELECT *, row_number() OVER () AS source_id "+
		"FROM %s), pairs AS MATERIALIZED (FROM %s JOIN source ON %s) %s",
		m.scan(must(s.FromScan())).from(), target, m.condition(must(s.MergeExpr())), strings.Join(parts, " UNION ALL "))
	return mutation
}

// isCorrelated tells whether node has a subquery that reads a table and the row outside it.
func (m mutator) isCorrelated(node gsql.ResolvedNode) bool {
	return has(node, func(n gsql.ResolvedNode) bool {
		subquery, ok := n.(*gsql.ResolvedSubqueryExpr)
		return ok && len(must(subquery.ParameterList())) > 0 &&
			has(must(subquery.Subquery()), is[*gsql.ResolvedTableScan])
	})
}

// has tells whether test holds for node or anything below it.
func has(node gsql.ResolvedNode, test func(gsql.ResolvedNode) bool) bool {
	return test(node) ||
		slices.ContainsFunc(must(node.GetChildNodes()), func(child gsql.ResolvedNode) bool { return has(child, test) })
}

func is[T any](node gsql.ResolvedNode) bool {
	_, ok := node.(T)
	return ok
}
