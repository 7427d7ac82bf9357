package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

var parameterName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (c checker) checkColumns() {
	for _, entry := range c.Columns.Select {
		isWildcard := entry == "*" || strings.HasSuffix(entry, ".*")
		c.need(!isWildcard, "columns.select", "%s is not a column: name each one to keep, as in after.id", entry)
	}
	var made Names
	for _, pair := range c.Columns.Rename {
		c.need(
			pair.Value != "" && !made.has(pair.Value),
			"columns.rename."+pair.Key,
			"needs a new name that no other column has",
		)
		made = append(made, pair.Value)
	}
	for _, pair := range c.Columns.Cast {
		c.need(pair.Value != "", "columns.cast."+pair.Key, "needs a type")
		c.checkNewName("columns.cast."+pair.Key, pair.Key)
	}
	for _, add := range c.Columns.Add {
		key := "columns.add." + add.Name
		c.need(!made.has(add.Name), key, "another column has this name")
		made = append(made, add.Name)
		c.need(
			c.oneOf(key, "value", "param", "meta", "sql", "lookup") != "",
			key,
			"needs one of value, param, meta, sql or lookup",
		)
		c.only(c.To.isTable(), "with to.table, since BigQuery computes it", key+".sql")
		c.only(add.Lookup != "", "with a lookup", key+".args")
		if used, ok := c.findLookup(key+".lookup", add.Lookup); ok {
			c.need(len(used.Return) == 1, key+".lookup", "%s must return one column to give one value", add.Lookup)
			wanted := len(used.Match) + len(c.config.boundColumns(add.Lookup))
			c.need(
				len(add.Args) == 0 || len(add.Args) == wanted,
				key+".args",
				"%s takes %d, one for each of its conditions",
				add.Lookup,
				wanted,
			)
		}
	}
	for _, name := range c.Lookups {
		c.findLookup("lookups", name)
	}
}

// checkNewName refuses the old name of a renamed column.
func (c checker) checkNewName(key, column string) {
	reused := slices.ContainsFunc(c.Columns.Rename, func(p Pair) bool { return strings.EqualFold(p.Value, column) }) ||
		slices.ContainsFunc(c.Columns.Add, func(a Addition) bool { return strings.EqualFold(a.Name, column) })
	for _, pair := range c.Columns.Rename {
		c.need(
			reused || len(c.Lookups) > 0 || !strings.EqualFold(pair.Key, column),
			key,
			"%s is renamed; write %s",
			column,
			pair.Value,
		)
	}
}

func (c checker) findLookup(key, name string) (Lookup, bool) {
	names := slices.DeleteFunc(
		c.config.Names(),
		func(name string) bool { return c.config.Pipelines[name].Kind != KindLookup },
	)
	found := slices.Contains(names, name)
	c.need(found || name == "", key, "there is no lookup pipeline %s; %s", name, Suggest(name, names))
	return c.config.Pipelines[name].Lookup, found
}

func (p Pipeline) lookupsUsed() []string {
	names := slices.Clone(p.Lookups)
	for _, add := range p.Columns.Add {
		names = append(names, add.Lookup)
	}
	return distinct(names)
}

// parametersOf lists the values that a pipeline's runs have: its own, and those of the pipelines that it runs
// after or is a lookup in.
func (c *Config) parametersOf(name string) Names {
	names := []string{"run_time", "run_id"}
	givers := []string{name}
	for i := 0; i < len(givers); i++ {
		giver := c.Pipelines[givers[i]]
		names = slices.Concat(names, slices.Collect(maps.Keys(giver.Params)), capturesOf(giver.Trigger.Files))
		for other, p := range c.Pipelines {
			gives := other == giver.Trigger.After ||
				giver.Kind == KindLookup && slices.Contains(p.lookupsUsed(), givers[i])
			if gives && !slices.Contains(givers, other) {
				givers = append(givers, other)
			}
		}
	}
	return distinct(names)
}

// boundColumns lists the input columns that a lookup's query takes as @column.
func (c *Config) boundColumns(name string) []string {
	lookup := c.Pipelines[name].Lookup
	return slices.DeleteFunc(sqltext.Parameters(lookup.SQL), c.parametersOf(name).has)
}

func (c checker) checkParameters() {
	for name, param := range c.Params {
		key := "params." + name
		field, _ := schema.ParseType(cmp.Or(param.Type, "STRING"))
		c.need(
			parameterName.MatchString(name),
			key,
			"a parameter's name has letters, digits and _, and does not start with a digit",
		)
		c.need(!Names{"run_time", "run_id"}.has(name), key, "every run has this parameter already; choose another name")
		c.need(
			!field.Repeated && field.Type != schema.Struct,
			key,
			"a parameter's type is a scalar one, such as STRING, INT64 or DATE",
		)
		if param.Default != nil && !field.Repeated && field.Type != schema.Struct {
			_, err := scalar.NewParser(field, scalar.Rules{}).Parse([]byte(*param.Default))
			c.need(err == nil, key+".default", "%v", err)
		}
		c.need(
			param.Default != nil || c.Trigger.Schedule == "",
			key,
			"needs a default, since trigger.schedule gives it no value; @run_time holds the scheduled time",
		)
	}
	known := c.config.parametersOf(c.name)
	declare := func(key, spelling, name string, found bool) {
		c.need(found, key, "%s is not under params or a capture of trigger.files; %s", spelling, Suggest(name, known))
	}
	templates := map[string]string{
		"from.folder": c.From.Folder, "to.table": c.To.Table, "to.view": c.To.View, "to.files": c.To.Files,
		"to.name":       c.To.Name,
		"to.partitions": strings.Join(c.To.Partitions, " "), "errors.to": c.Errors.To,
		"archive.succeeded": c.Archive.Succeeded, "archive.failed": c.Archive.Failed,
	}
	templates["to.as_of"] = c.To.AsOf
	for section, q := range map[string]Query{"from": c.From.Query, "lookup": c.Lookup.Query} {
		templates[section+".table"], templates[section+".results_table"], templates[section+".staging_name"] = q.Table,
			q.ResultsTable, q.StagingName
		if q.Tables != nil {
			templates[section+".tables"] = q.Tables.Dataset + q.Tables.Glob + q.Tables.Match
		}
		if q.Partitions != nil {
			templates[section+".partitions"] = q.Partitions.Glob + q.Partitions.Match
		}
	}
	templates["to.trailer"] = c.To.Trailer
	filledLater := map[string]string{"to.name": c.To.SplitBy, "to.trailer": RowsPlaceholder}
	for key, template := range templates {
		err := pattern.CheckShifts(template)
		c.need(err == nil, key, "%v", err)
		for _, name := range pattern.Placeholders(template) {
			declare(key, "{"+name+"}", name, slices.Contains(known, name) || name == filledLater[key])
		}
	}
	for _, add := range c.Columns.Add {
		declare(
			"columns.add."+add.Name+".param",
			add.Param,
			add.Param,
			add.Param == "" || slices.Contains(known, add.Param),
		)
	}
	for _, snippet := range c.Snippets() {
		for _, name := range sqltext.Parameters(snippet.SQL) {
			// A lookup's query may take the input's columns.
			declare(snippet.Key, "@"+name, name, known.has(name) || strings.HasPrefix(snippet.Key, "lookup."))
		}
	}
}
