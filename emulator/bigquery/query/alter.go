package query

import (
	"cmp"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// alteration is an ALTER statement, or one of its actions, that may say IF EXISTS.
type alteration interface{ IsIfExists() (bool, error) }

type alterStatement interface {
	AlterActionList() ([]gsql.ResolvedAlterActionNode, error)
}

// finds tells whether a statement goes ahead, given the error of looking for its object.
func (s *statement) finds(err error, operation string) bool {
	if s.statistics.DdlOperationPerformed = operation; err == nil {
		return true
	}
	if s.statistics.DdlOperationPerformed = "SKIP"; !must(s.node.AST.(alteration).IsIfExists()) {
		failure.Check(err)
	}
	return false
}

var alteredKinds = map[string]string{
	"AlterTableStatement":            catalog.PlainTable,
	"AlterViewStatement":             catalog.View,
	"AlterMaterializedViewStatement": catalog.MaterializedView,
}

func (s *statement) alterTable() catalog.Change {
	kind := alteredKinds[s.node.Kind]
	s.statistics.StatementType = "ALTER_" + kind
	name := s.ddlTarget(s.node.Children[0].Path())
	s.statistics.DdlTargetTable = name.Reference()
	base, err := s.State.Table(name)
	if !s.finds(err, "ALTER") {
		return nil
	}
	s.resolve(s.statistics.StatementType)
	if base.Meta.Type != kind && (base.IsView() || kind != catalog.PlainTable) { // a snapshot has options too
		failure.Check(base.WrongType())
	}
	// source is the table as it is but for renamed columns, so that Reshape can match by name.
	source, table := base.Edit(), base.Edit()
	for _, action := range must(s.resolved.Tree.(alterStatement).AlterActionList()) {
		s.alter(source, table, action)
	}
	if s.isDryRun() {
		return nil
	}
	s.CountUpdate(base)
	source.Name = table.Name
	if table = s.Reshape(source, table.Meta); table.Name == name {
		return engine.Replace(base, table)
	}
	return all(engine.Replace(base, base), func(d *catalog.Draft) error {
		d.DropTable(name)
		return d.CreateTable(table)
	})
}

func (s *statement) alter(source, table *catalog.Table, action gsql.ResolvedAlterActionNode) {
	if table.Meta.Schema == nil {
		table.Meta.Schema = &bq.TableSchema{}
	}
	switch action.(type) {
	case *gsql.ResolvedRenameToAction, *gsql.ResolvedAlterColumnSetDataTypeAction:
		if s.State.Now.Sub(table.LastStreamed()) < catalog.StreamingInUse {
			refuse("Table %s has streaming data, so it cannot be renamed or have a column's type changed", table.Name)
		}
	}
	fields := &table.Meta.Schema.Fields
	switch a := action.(type) {
	case *gsql.ResolvedSetOptionsAction:
		s.options(must(a.OptionList()), tableOptions(table.Meta))
	case *gsql.ResolvedRenameToAction:
		path := analyzer.SplitPath(must(a.NewPath()))
		table.Name.Table = path[len(path)-1]
	case *gsql.ResolvedAddColumnAction:
		column := analyzer.ColumnOf(must(a.ColumnDefinition()))
		if table.Columns().Index(column.Name) < 0 || !must(a.IsIfNotExists()) {
			failure.Check(catalog.CheckEvolution(table.Name, nil, schema.Schema{column}, true, false))
			*fields = append(*fields, catalog.Fields(schema.Schema{column})...)
		}
	case *gsql.ResolvedDropColumnAction:
		if i := freeColumn(table, must(a.Name())); i >= 0 {
			if *fields = slices.Delete(*fields, i, i+1); len(*fields) == 0 {
				refuse("Cannot drop every column of table %s", table.Name)
			}
			if i := source.Columns().Index(must(a.Name())); i >= 0 {
				source.Meta.Schema.Fields[i].Name = "$dropped"
			}
		}
	case *gsql.ResolvedRenameColumnAction:
		for _, t := range []*catalog.Table{source, table} {
			if i := freeColumn(t, must(a.Name())); i >= 0 {
				t.Meta.Schema.Fields[i].Name = must(a.NewName())
			}
		}
	case interface{ Column() (string, error) }:
		if i := table.Columns().Index(must(a.Column())); i >= 0 {
			alterColumn(table, (*fields)[i], action)
		}
	default:
		unsupported("ALTER TABLE with a %s", must(action.NodeKindString()))
	}
}

// freeColumn finds a column, which must not partition or cluster the table.
func freeColumn(table *catalog.Table, name string) int {
	i := table.Columns().Index(name)
	clusters := table.Meta.Clustering != nil && slices.ContainsFunc(table.Meta.Clustering.Fields, func(f string) bool {
		return strings.EqualFold(f, name)
	})
	if i >= 0 && (clusters || i == table.PartitionColumn()) {
		refuse("Column %s cannot be dropped, renamed or given another type, since it partitions or clusters table %s",
			name, table.Name)
	}
	return i
}

func alterColumn(table *catalog.Table, field *bq.TableFieldSchema, action gsql.ResolvedAlterActionNode) {
	column := catalog.Columns([]*bq.TableFieldSchema{field})[0]
	switch a := action.(type) {
	case *gsql.ResolvedAlterColumnDropNotNullAction:
		field.Mode = strings.Replace(field.Mode, catalog.Required, catalog.Nullable, 1)
	case *gsql.ResolvedAlterColumnSetDefaultAction:
		field.DefaultValueExpression = must(must(a.DefaultValue()).Sql())
	case *gsql.ResolvedAlterColumnDropDefaultAction:
		field.DefaultValueExpression = ""
	case *gsql.ResolvedAlterColumnOptionsAction:
		for _, option := range must(a.OptionList()) {
			field.Description = analyzer.WithOption(column, option).Description
		}
	case *gsql.ResolvedAlterColumnSetDataTypeAction:
		freeColumn(table, field.Name)
		wider := analyzer.Parameterize(
			analyzer.Annotate(analyzer.TypeOf(must(a.UpdatedType())), must(a.UpdatedAnnotations())),
			must(a.UpdatedTypeParameters()),
		)
		if !widens(column, wider) {
			refuse(
				"ALTER TABLE ALTER COLUMN SET DATA TYPE requires that the existing column type (%s) is assignable to "+
					"the new type (%s)",
				column.TypeName(),
				wider.TypeName(),
			)
		}
		retype(field, catalog.Fields(schema.Schema{wider})[0])
	default:
		unsupported("ALTER COLUMN with a %s", must(action.NodeKindString()))
	}
}

// widens tells whether BigQuery lets a column's type change in place.
func widens(from, to schema.Field) bool {
	numbers := []schema.Type{schema.Int64, schema.Numeric, schema.BigNumeric, schema.Float64}
	digits := func(f schema.Field) (whole, fraction int) {
		if f.Precision > 0 {
			return f.Precision - f.Scale, f.Scale
		}
		wholeDigits := map[schema.Type]int{schema.Int64: 19, schema.Numeric: 29, schema.BigNumeric: 39}
		return wholeDigits[f.Type], min(value.ScaleOf(f.Type), 38*slices.Index(numbers, f.Type))
	}
	switch {
	case from.Repeated != to.Repeated:
		return false
	case from.Type == schema.Struct:
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b schema.Field) bool {
			return strings.EqualFold(a.Name, b.Name) && widens(a, b)
		})
	case slices.Contains(numbers, from.Type):
		fromWhole, fromFraction := digits(from)
		toWhole, toFraction := digits(to)
		return slices.Index(numbers, to.Type) >= slices.Index(numbers, from.Type) &&
			(to.Precision == 0 || toWhole >= fromWhole && toFraction >= fromFraction)
	}
	return from.Type == to.Type && (to.MaxLength == 0 || to.MaxLength >= cmp.Or(from.MaxLength, to.MaxLength+1))
}

// retype changes a field's type, and keeps the rest.
func retype(field, to *bq.TableFieldSchema) {
	field.Type, field.Precision, field.Scale, field.MaxLength = to.Type, to.Precision, to.Scale, to.MaxLength
	for i, member := range field.Fields {
		retype(member, to.Fields[i])
	}
}
