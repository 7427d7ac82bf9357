package config

import (
	"strings"

	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

// checkRules checks where, checks and expect.
func (c checker) checkRules() {
	t := c.To
	instead := "filter a read with from.filter or its query, and test it with ASSERT in pre_sql"
	if c.Kind != KindRead {
		instead = "write to a table, and send that on with a read that has trigger.after"
	}
	c.only(t.isTable(), "with to.table, since BigQuery judges the staged rows; "+instead, "where", "checks", "expect")
	for _, check := range c.Checks {
		c.need(sqltext.Trim(check.SQL) != "", "checks."+check.Name, "needs a SQL condition, such as amount >= 0")
	}
	for _, query := range c.Expect.SQL {
		c.need(sqltext.Names(query.Value, "SELECT") || sqltext.Names(query.Value, "FROM"), "expect.sql."+query.Key,
			"needs a query, such as SELECT SUM(amount) = 0 FROM %s", sqltext.InputTable)
	}
	for _, column := range c.Expect.Unique {
		c.checkNewName("expect.unique", column)
	}
	c.only(!t.runsSQL(), "to a table that Sluice itself writes; to.sql can ASSERT what it needs", "expect.max_shrink")
	c.only(c.Trigger.Batch == nil, "without trigger.batch, whose files each stand alone; use trigger.marker",
		"expect.max_shrink", "expect.sql")
	c.need(t.OnMismatch != MismatchRescue || !t.runsSQL(), "to.on_mismatch",
		"rescue applies only to a table that Sluice itself writes")
}

// Snippets are all the SQL that the pipeline's settings hold.
func (p Pipeline) Snippets() (snippets sqltext.Snippets) {
	add := func(key, sql string, isExpression bool) {
		if strings.TrimSpace(sql) != "" {
			snippets = append(snippets, sqltext.Snippet{Key: key, SQL: sql, IsExpression: isExpression})
		}
	}
	addQuery := func(section string, q Query) {
		if !q.LegacySQL { // There, table@time is a snapshot, and much else differs.
			add(section+".query", q.SQL, false)
		}
		add(section+".filter", q.Filter, true)
	}
	addQuery("from", p.From.Query)
	addQuery("lookup", p.Lookup.Query)
	for _, returned := range p.Lookup.Return {
		add("lookup.defaults."+returned.Key+".sql", p.Lookup.Defaults[returned.Key].SQL, true)
	}
	for _, addition := range p.Columns.Add {
		add("columns.add."+addition.Name+".sql", addition.SQL, true)
	}
	add("where", p.Where, true)
	for _, check := range p.Checks {
		add("checks."+check.Name, check.SQL, true)
	}
	for _, query := range p.Expect.SQL {
		add("expect.sql."+query.Key, query.Value, false)
	}
	add("to.delete_when", p.To.DeleteWhen, true)
	add("to.sql", p.To.SQL, false)
	add("pre_sql", p.PreSQL, false)
	add("post_sql", p.PostSQL, false)
	return snippets
}

// checkSyntax has a parser read each piece of SQL.
func (d *decoder) checkSyntax(config *Config, parse func(script string) error) {
	for _, name := range config.Names() {
		c := d.checkerOf(config, name)
		for _, snippet := range c.Snippets() {
			err := snippet.Parse(parse)
			c.need(err == nil, snippet.Key, "%v", err)
		}
	}
}
