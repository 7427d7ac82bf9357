package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

const (
	nodeNumber    = "[[node-number]]"
	maxQueryNodes = 1000
)

func (c checker) checkFiles() {
	from := c.From.Files
	hive := from.Format == "hive_text"
	c.need(!hive || len(c.To.Schema) > 0, "from.format", "hive_text has no header, so it needs to.schema")
	c.need(from.Quote == nil || *from.Quote == "" || *from.Quote != from.Delimiter,
		"from.quote", "must differ from the delimiter")
	c.only(!hive && !from.Header.Absent && len(from.Header.Names) == 0,
		"to a file with a header; from.skip_rows passes over one whose names are not wanted", "from.header_rows")
	c.checkFeed()
}

func (c checker) checkQuery(section string, q Query) {
	key := func(name string) string { return section + "." + name }
	c.oneOf(section, "query", "table", "tables")
	c.need(
		strings.TrimSpace(q.SQL) != "" || q.Table != "" || q.Tables != nil,
		section,
		"needs a query, a table or tables",
	)
	c.only(q.SQL != "", "with a query", key("legacy_sql"))
	c.only(q.Table != "", "with a table", key("partitions"))
	c.only(q.ResultsTable != "" || !q.KeepResults, "with a results_table", key("keep_results"))
	c.only(
		q.Via == "staging",
		"with via: staging",
		key("staging_format"),
		key("staging_compression"),
		key("staging_name"),
	)
	c.checkCodec(key("staging_compression"), cmp.Or(q.StagingFormat, "parquet"), q.StagingCompression)
	c.checkTable(key("table"), q.Table, q.Connection)
	c.checkTable(key("results_table"), q.ResultsTable, q.Connection)
	c.need(
		q.ResultsTable == "" || q.ResultsTable != q.Table && q.ResultsTable != c.To.Table,
		key("results_table"),
		"is overwritten, so it must be a table of its own",
	)
	if q.Tables != nil {
		c.need(
			q.Tables.Dataset != "" || c.config.Connections[c.connectionName(q.Connection)].Dataset != "",
			key("tables.dataset"),
			"is missing",
		)
		c.checkChoice(key("tables"), q.Tables.Choice)
	}
	if q.Partitions != nil {
		c.checkChoice(key("partitions"), *q.Partitions)
	}
	numbered := strings.Contains(sqltext.WithoutComments(q.SQL+"\n"+q.Filter), nodeNumber)
	c.need(
		q.Nodes <= 1 || numbered,
		key("nodes"),
		"every node would read the same rows; use %s and [[node-count]] in the query to give each its share",
		nodeNumber,
	)
	c.need(q.Nodes > 0 || !numbered, key("nodes"), "is missing, though the query uses %s", nodeNumber)
	c.need(q.Nodes <= maxQueryNodes, key("nodes"), "is at most %d", maxQueryNodes)
	c.only(q.Nodes <= 1, "with one node", key("results_table"))
}

func (c checker) checkChoice(key string, choice Choice) {
	c.oneOf(key, "glob", "regex", "match")
	c.need(choice != Choice{}, key, "needs a glob, a regex or a match")
	_, err := regexp.Compile(choice.Regex)
	c.need(err == nil, key+".regex", "%v", err)
}

func (c checker) checkCursor() {
	cursor, t := c.From.Cursor, c.To
	if cursor == nil {
		return
	}
	c.need(cursor.Column != "", "from.cursor.column", "is missing")
	c.only(false, "without a cursor, which would pass over the rows that the limit leaves out", "from.limit")
	c.need(t.Strategy != OverwritePartitions && t.Strategy != MergePartitions, "to.strategy",
		"%s would replace each partition with only the rows that are new to the cursor; "+
			"use mode: merge, or choose whole partitions with from.filter in place of the cursor", t.Strategy)
	c.only(cursor.Lag == "", "without a lag, which reads such rows again", "from.cursor.ties")
	appends := t.Table != "" && !slices.Contains(keyedModes(), t.Mode) && !t.runsSQL() && !t.overwrites()
	c.only(
		!appends,
		"to a table written by key, such as with mode: merge, since it reads rows again",
		"from.cursor.lag",
	)
}

func (c checker) checkLookup() {
	l := c.Lookup
	c.checkQuery("lookup", l.Query)
	c.only(false, "to kind: read", "lookup.cursor")
	c.need(len(l.Return) > 0, "lookup.return", "is missing; list the columns to add to each row")
	bound := c.config.boundColumns(c.name)
	c.need(len(l.Match) > 0 || len(sqltext.Parameters(l.SQL+"\n"+l.Filter)) > 0, "lookup.match",
		"is missing; write {lookup_column: input_column}")
	c.need(len(bound) == 0 || l.Cache == "" || l.Cache == "auto" || l.Cache == "none", "lookup.cache",
		"the query takes @%s from each row, so it cannot be cached; use cache: none, or declare it under params",
		cmp.Or(bound...))
	c.need(len(l.OrderBy) > 0 || l.Multiple != "first" && l.Multiple != "last", "lookup.multiple",
		"%s needs order_by, since a table's rows have no order; or use multiple: any", l.Multiple)
	c.need(l.Cache != "dynamic" || l.Multiple != "all", "lookup.multiple", "a dynamic cache holds one row for each key")
	c.checkOrder("lookup.order_by", l.OrderBy)
	for _, condition := range l.Match {
		key := "lookup.match." + condition.Column
		c.need(condition.Input != "", key, "needs the input column that it is compared with")
		c.only(strings.ContainsAny(condition.Op, "<>"), "with op: <, <=, > or >=", key+".open")
		c.need(l.Cache != "dynamic" || cmp.Or(condition.Op, "=") == "=", key, "a dynamic cache matches only by =")
	}
	var returned Names
	for _, pair := range l.Return {
		c.need(
			pair.Value != "" && !returned.has(pair.Key),
			"lookup.return."+pair.Key,
			"needs a column, and a name of its own",
		)
		returned = append(returned, pair.Key)
	}
	for name, fallback := range l.Defaults {
		c.need(returned.has(name), "lookup.defaults."+name, "is not returned; %s", Suggest(name, returned))
		c.need(fallback.Value == nil || fallback.SQL == "", "lookup.defaults."+name, "give value or sql, not both")
	}
}
