package query

import (
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// datasetTarget names the dataset of a statement on a SCHEMA.
func (s *statement) datasetTarget(statementType string) catalog.Name {
	s.resolve(statementType)
	s.outsideTransaction()
	name := s.scope().DatasetName(s.node.Children[0].Path())
	s.statistics.DdlTargetDataset = &bq.DatasetReference{ProjectId: name.Project, DatasetId: name.Dataset}
	return name
}

func (s *statement) createSchema() catalog.Change {
	name := s.datasetTarget("CREATE_SCHEMA")
	dataset := &bq.Dataset{Location: s.Location}
	s.options(must(s.resolved.Tree.(*gsql.ResolvedCreateSchemaStmt).OptionList()), datasetOptions(dataset))
	return func(d *catalog.Draft) (err error) {
		defer failure.Recover(&err)
		if _, err := d.Dataset(name); !s.creates(err == nil, "Dataset", name) {
			return nil
		}
		return d.PutDataset(name, dataset)
	}
}

func (s *statement) alterSchema() catalog.Change {
	name := s.datasetTarget("ALTER_SCHEMA")
	dataset, err := s.State.Dataset(name)
	if !s.finds(err, "ALTER") {
		return nil
	}
	dataset = catalog.Clone(dataset)
	for _, action := range must(s.resolved.Tree.(alterStatement).AlterActionList()) {
		set, ok := action.(*gsql.ResolvedSetOptionsAction)
		if !ok {
			unsupported("ALTER SCHEMA other than SET OPTIONS")
		}
		s.options(must(set.OptionList()), datasetOptions(dataset))
	}
	return func(d *catalog.Draft) error { return d.PutDataset(name, dataset) }
}

// droppedKinds names the statement that drops each kind of object, after DROP_.
var droppedKinds = map[gsql.SchemaObjectKind]string{
	gsql.SchemaObjectKindKTable:     catalog.PlainTable,
	gsql.SchemaObjectKindKView:      catalog.View,
	gsql.SchemaObjectKindKSchema:    "SCHEMA",
	gsql.SchemaObjectKindKProcedure: "PROCEDURE",
}

func (s *statement) drop() catalog.Change {
	kind := droppedKinds[must(s.node.AST.(*gsql.ASTDropStatement).SchemaObjectKind())]
	switch s.statistics.StatementType = "DROP_" + kind; kind {
	case "":
		unsupported("the statement %s", s.node.Text())
	case "PROCEDURE":
		return s.dropRoutine()
	case "SCHEMA":
		name := s.datasetTarget("DROP_SCHEMA")
		if _, err := s.State.Dataset(name); !s.finds(err, "DROP") {
			return nil
		}
		mode := must(s.resolved.Tree.(*gsql.ResolvedDropStmt).DropMode())
		cascade := mode == gsql.ResolvedDropStmtEnums_DropModeCascade
		return func(d *catalog.Draft) error { return d.DropDataset(name, cascade) }
	}
	return s.dropTable(kind)
}

func (s *statement) dropMaterializedView() catalog.Change {
	s.statistics.StatementType = "DROP_MATERIALIZED_VIEW"
	return s.dropTable(catalog.MaterializedView)
}

func (s *statement) dropSnapshot() catalog.Change {
	s.statistics.StatementType = "DROP_SNAPSHOT_TABLE"
	return s.dropTable(catalog.Snapshot)
}

func (s *statement) dropTable(kind string) catalog.Change {
	name := s.ddlTarget(s.node.Children[0].Path())
	s.statistics.DdlTargetTable = name.Reference()
	table, err := s.State.Table(name)
	if !s.finds(err, "DROP") {
		return nil
	}
	if table.Meta.Type != kind {
		failure.Check(failure.Invalid.New("Cannot drop %s which has type %s. A %s was expected.",
			name, table.Meta.Type, strings.ToLower(kind)))
	}
	return func(d *catalog.Draft) error { d.DropTable(name); return nil }
}
