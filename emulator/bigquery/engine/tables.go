package engine

import (
	"crypto/rand"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// NewTable checks a definition, and returns an empty table or a view that is not yet stored.
func (s *Session) NewTable(name catalog.Name, meta *bq.Table) *catalog.Table {
	table := &catalog.Table{Name: name, Meta: catalog.Clone(meta), Layout: rand.Text()}
	table.Meta.CreationTime = 0
	s.check(table)
	return table
}

func (s *Session) check(table *catalog.Table) {
	if view := table.Meta.View; view != nil {
		if view.UseLegacySql {
			failure.Check(failure.Unsupported("views in legacy SQL"))
		}
		resolved := must(s.Scope(table.Name.Project).View(table)).Columns()
		if len(resolved) != len(table.Columns()) || !view.UseExplicitColumnNames {
			table.Meta.Schema = catalog.Schema(resolved)
		}
	}
	if view := table.Meta.MaterializedView; view != nil {
		resolved := must(s.Scope(table.Name.Project).View(table))
		failure.Check(resolved.CheckMaterializable(!view.AllowNonIncrementalDefinition))
		table.Meta.Schema = catalog.Schema(resolved.Columns())
	}
	failure.Check(table.Check())
	for _, f := range table.Columns() {
		if f.Default != "" {
			s.Translator().Default(table, f)
		}
	}
}

// Reshape returns a table with another definition. If its columns change, its rows are written
// anew, matched by name.
func (s *Session) Reshape(base *catalog.Table, meta *bq.Table) *catalog.Table {
	table := base.Edit()
	table.Meta = meta
	s.check(table)
	if !strings.EqualFold(Layout(base.Stored()), Layout(table.Stored())) {
		if table.Meta.Type == catalog.Snapshot {
			failure.Check(base.CheckWritable())
		}
		table.Layout = rand.Text()
		if len(base.Files) > 0 {
			table.Files = s.Rewrite(
				table,
				base.Files,
				s.Arrange(withoutDefaults(table), s.Translator().Scan(base)),
				nil,
			)
		}
	}
	return table
}

// Layout spells the names and types of some columns.
func Layout(columns schema.Schema) string {
	return schema.Field{Type: schema.Struct, Fields: columns}.TypeName()
}

// withoutDefaults is for rows that were there before a column was, which hold NULL in it.
func withoutDefaults(table *catalog.Table) *catalog.Table {
	table = table.Edit()
	for _, f := range table.Meta.Schema.Fields {
		f.DefaultValueExpression = ""
	}
	return table
}
