package translate

import (
	"maps"
	"slices"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	gsql "github.com/goccy/go-googlesql"
)

// Read is one scan of a table, as BigQuery would bill it.
type Read struct {
	Table   *catalog.Table
	Columns []int
	// Partitions is a query for the IDs of the partitions that constant filters leave. If it is
	// empty, all are read.
	Partitions string
	// Filtered tells whether a filter on the partitioning column prunes the scan.
	Filtered bool
}

// meter walks a tree from its root, carrying down which columns are needed and how they are filtered.
type meter struct {
	*tree
	reads   *[]Read
	needed  map[string]bool
	entries map[string]gsql.ResolvedScanNode
	// prunable is false if no table could be pruned, which saves translating the filters.
	prunable bool
}

// Reads lists the scans of a statement, through its views.
func (t *Translator) Reads(statement *analyzer.Statement) (reads []Read) {
	m := t.tree(statement).meter(&reads)
	switch s := statement.Tree.(type) {
	case queryStatement:
		m.need(m.outputColumns()...)
		m.walk(must(s.Query()), nil)
	case *gsql.ResolvedInsertStmt:
		m.need(m.columns(must(s.QueryOutputColumnList()))...)
		m.children(s, must(s.TableScan()))
	case *gsql.ResolvedDeleteStmt:
		m.mutation(s, m.narrow(nil, must(s.WhereExpr())), true)
	case *gsql.ResolvedUpdateStmt:
		m.mutation(s, m.narrow(nil, must(s.WhereExpr())), true)
	case *gsql.ResolvedMergeStmt:
		m.mutation(
			s,
			m.mergeFilters(s),
			slices.ContainsFunc(must(s.WhenClauseList()), func(when *gsql.ResolvedMergeWhen) bool {
				return must(when.ActionType()) != gsql.ResolvedMergeWhenEnums_ActionTypeInsert
			}),
		)
	}
	return reads
}

func (t *tree) meter(reads *[]Read) *meter {
	return &meter{
		tree: t, reads: reads, needed: map[string]bool{}, entries: map[string]gsql.ResolvedScanNode{},
		prunable: isPrunable(t.statement),
	}
}

func isPrunable(statement *analyzer.Statement) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(statement.Relations)), func(r *analyzer.Relation) bool {
		return r.Wildcard || r.View != nil && isPrunable(r.View) ||
			r.Tables != nil && r.Tables[0].PartitionColumn() >= 0
	})
}

func (m *meter) outputColumns() (names []string) {
	for _, output := range must(m.statement.Tree.(queryStatement).OutputColumnList()) {
		names = append(names, m.column(must(output.Column())))
	}
	return names
}

func (m *meter) need(names ...string) {
	for _, name := range names {
		m.needed[name] = true
	}
}

// mutation meters a statement that may rewrite rows, which bills every column of its partitions.
func (m *meter) mutation(s gsql.ResolvedStatementNode, f filters, rewrites bool) {
	target := must(s.(dmlStatement).TableScan())
	m.children(s, target)
	m.walk(target, f)
	if read := &(*m.reads)[len(*m.reads)-1]; rewrites {
		read.Columns = nil
		for i := range read.Table.Columns() {
			read.Columns = append(read.Columns, i)
		}
	}
}

// children visits a node's expressions and then, without filters, its scans other than target.
func (m *meter) children(node gsql.ResolvedNode, target *gsql.ResolvedTableScan) {
	for _, scan := range m.uses(node) {
		table, ok := scan.(*gsql.ResolvedTableScan)
		if ok && target != nil &&
			slices.Equal(m.columns(must(table.ColumnList())), m.columns(must(target.ColumnList()))) &&
			m.relationOf(table) == m.relationOf(target) {
			continue
		}
		m.walk(scan, nil)
	}
}

// uses notes the columns and subqueries that node uses, and returns its input scans.
func (m *meter) uses(node gsql.ResolvedNode) (inputs []gsql.ResolvedScanNode) {
	switch n := node.(type) {
	case *gsql.ResolvedColumnRef:
		m.need(m.expr(n))
	case *gsql.ResolvedSubqueryExpr:
		if must(n.SubqueryType()) != gsql.ResolvedSubqueryExprEnums_SubqueryTypeExists {
			m.need(m.outputsOf(must(n.Subquery()))...)
		}
	case *gsql.ResolvedFunctionCall:
		if function, ok := m.statement.Functions[must(must(n.Function()).Name())]; ok && function.Body != nil {
			*m.reads = append(*m.reads, m.Reads(function.Body)...)
		}
	}
	for _, child := range must(node.GetChildNodes()) {
		if scan, ok := child.(gsql.ResolvedScanNode); ok {
			inputs = append(inputs, scan)
		} else {
			m.children(child, nil)
		}
	}
	return inputs
}

func (m *meter) walk(node gsql.ResolvedScanNode, f filters) {
	switch n := node.(type) {
	case *gsql.ResolvedTableScan:
		m.tableScan(n, f)
	case *gsql.ResolvedTVFScan:
		for _, argument := range must(n.ArgumentList()) {
			m.need(m.columns(must(argument.ArgumentColumnList()))...)
		}
		m.children(n, nil)
		m.inside(m.tableFunction(n), m.places(n), f)
	case *gsql.ResolvedProjectScan:
		m.walk(must(n.InputScan()), m.compute(must(n.ExprList()), f))
	case *gsql.ResolvedFilterScan:
		m.walk(m.uses(n)[0], m.narrow(f, must(n.FilterExpr())))
	case *gsql.ResolvedOrderByScan, *gsql.ResolvedArrayScan:
		for _, input := range m.uses(n) {
			m.walk(input, f)
		}
	case *gsql.ResolvedAggregateScan:
		m.walk(m.uses(n)[0], m.compute(must(n.GroupByList()), f))
	case *gsql.ResolvedJoinScan:
		m.uses(n)
		joined, kind := m.narrow(f, must(n.JoinExpr())), must(n.JoinType())
		side := func(scan gsql.ResolvedScanNode, kept gsql.ResolvedJoinScanEnums_JoinType) {
			if kind == kept || kind == gsql.ResolvedJoinScanEnums_JoinTypeFull {
				m.walk(scan, f)
			} else {
				m.walk(scan, joined)
			}
		}
		side(must(n.RightScan()), gsql.ResolvedJoinScanEnums_JoinTypeRight)
		side(must(n.LeftScan()), gsql.ResolvedJoinScanEnums_JoinTypeLeft)
	case *gsql.ResolvedLimitOffsetScan:
		if limit, _ := m.known(must(n.Limit())); limit != int64(0) {
			m.walk(must(n.InputScan()), nil)
		}
	case *gsql.ResolvedSetOperationScan:
		names := m.columns(must(n.ColumnList()))
		if must(n.OpType()) != gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionAll {
			m.need(names...)
		}
		for _, item := range must(n.InputItemList()) {
			m.walk(must(item.Scan()), m.pass(names, m, m.columns(must(item.OutputColumnList())), f))
		}
	case *gsql.ResolvedWithScan:
		for _, entry := range must(n.WithEntryList()) {
			m.entries[must(entry.WithQueryName())] = must(entry.WithSubquery())
		}
		m.walk(must(n.Query()), f)
	case *gsql.ResolvedWithRefScan:
		entry := m.entries[must(n.WithQueryName())]
		m.walk(entry, m.pass(m.columns(must(n.ColumnList())), m, m.outputsOf(entry), f))
	default:
		m.children(n, nil)
	}
}

// compute passes needs and filters from computed columns to those that they come from.
func (m *meter) compute(computed []*gsql.ResolvedComputedColumn, f filters) filters {
	f = f.clone()
	for _, c := range computed {
		name, e := m.column(must(c.Column())), must(c.Expr())
		if m.needed[name] {
			m.children(e, nil)
		}
		if len(f[name]) == 0 {
			continue
		}
		if sources := m.prunableColumns(e); len(sources) == 1 {
			for _, filter := range f[name] {
				f[sources[0]] = append(f[sources[0]], through(filter, name, m.expr(e)))
			}
		}
	}
	return f
}

// pass hands needs and filters from outer columns to the inner ones in the same places.
func (m *meter) pass(outer []string, to *meter, inner []string, f filters) filters {
	passed := filters{}
	for i, name := range outer {
		if m.needed[name] {
			to.need(inner[i])
		}
		for _, filter := range f[name] {
			passed[inner[i]] = append(passed[inner[i]], through(filter, name, inner[i]))
		}
	}
	return passed
}

// inside meters the query of a view or a table function, whose columns a scan takes from these places.
func (m *meter) inside(query *tree, places map[string]int, f filters) {
	view := query.meter(m.reads)
	outputs := view.outputColumns()
	var outer, inner []string
	for name, place := range places {
		outer, inner = append(outer, name), append(inner, outputs[min(place, len(outputs)-1)])
	}
	view.walk(must(query.statement.Tree.(queryStatement).Query()), m.pass(outer, view, inner, f))
}

func (m *meter) tableScan(n *gsql.ResolvedTableScan, f filters) {
	r, places := m.relationOf(n), m.places(n)
	if r.View != nil {
		m.inside(m.Translator.tree(r.View), places, f)
		return
	}
	all := slices.Concat(r.Columns, r.Pseudo)
	for _, table := range r.Tables {
		read, conditions, columns, partitioning := Read{Table: table}, "", table.Stored(), table.PartitionColumn()
		for name, place := range places {
			stored := place
			if r.Wildcard || place >= len(r.Columns) {
				stored = columns.Index(all[place].Name)
			}
			if m.needed[name] && place < len(r.Columns) && stored >= 0 {
				read.Columns = append(read.Columns, stored)
			}
			if partitions := stored >= 0 && stored == partitioning; partitions || place >= len(r.Columns) {
				for _, filter := range f[name] {
					conditions += " AND " + through(filter, name, duck.Name(place))
					read.Filtered = read.Filtered || all[place].Name != analyzer.TableSuffix
				}
			}
		}
		if conditions != "" || len(f[everyColumn]) > 0 {
			read.Partitions = m.partitionsWhere(r, table, conditions)
		}
		if len(f[everyColumn]) > 0 {
			read.Partitions, read.Filtered = read.Partitions+" AND FALSE", true
		}
		*m.reads = append(*m.reads, read)
	}
}

func (m *meter) partitionsWhere(r *analyzer.Relation, table *catalog.Table, conditions string) string {
	// The rows have the relation's columns, which in a wildcard are those of its newest table.
	shaped := table.Edit()
	shaped.Meta.Schema = catalog.Schema(r.Columns)
	return "SELECT DISTINCT " + PartitionID(shaped) + " FROM (" + m.memberRows(r, table) + ") WHERE TRUE" + conditions
}
