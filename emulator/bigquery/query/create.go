package query

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// creation is what every CREATE statement's parse node tells.
type creation interface {
	IsTemp() (bool, error)
	IsOrReplace() (bool, error)
	IsIfNotExists() (bool, error)
}

// outsideTransaction refuses a statement that a transaction cannot hold.
func (s *statement) outsideTransaction() {
	if s.transaction != nil && !s.isDryRun() {
		refuse("%s is not supported in a transaction: only temporary tables and functions may be created or dropped",
			s.statistics.StatementType)
	}
}

// ddlTarget names what a DDL statement creates, changes or drops.
func (s *statement) ddlTarget(path []string) catalog.Name {
	if c, ok := s.node.AST.(creation); ok && must(c.IsTemp()) {
		if len(path) > 2 || len(path) == 2 && path[0] != "_SESSION" {
			refuse("Temporary tables and functions may not be qualified")
		}
		path = []string{"_SESSION", path[len(path)-1]}
	}
	name := must(s.scope().Name(path))
	if name.Parent() != s.names.Temporary {
		s.outsideTransaction()
		if _, err := s.State.Dataset(name); err == nil {
			s.CheckLocation(name)
		}
	}
	return name
}

// creates tells whether a CREATE statement goes ahead, given whether its object exists.
func (s *statement) creates(exists bool, what string, name catalog.Name) bool {
	c := s.node.AST.(creation)
	switch {
	case !exists:
		s.statistics.DdlOperationPerformed = "CREATE"
	case must(c.IsOrReplace()):
		s.statistics.DdlOperationPerformed = "REPLACE"
	case must(c.IsIfNotExists()):
		s.statistics.DdlOperationPerformed = "SKIP"
		return false
	default:
		failure.Check(failure.Duplicate.New("Already Exists: %s %s", what, name))
	}
	return true
}

// inDataset precedes a change with the creation of the temporary dataset, if the name is in that.
func (s *statement) inDataset(name catalog.Name, change catalog.Change) catalog.Change {
	if name.Parent() == s.names.Temporary {
		return all(s.ensureHidden(name), change)
	}
	must(s.State.Dataset(name))
	return change
}

// create makes a table or view, with the rows that fill writes.
func (s *statement) create(meta *bq.Table, fill func(*catalog.Table) []catalog.File) catalog.Change {
	name := s.ddlTarget(s.node.Children[0].Path())
	s.statistics.DdlTargetTable = name.Reference()
	base, _ := s.State.Table(name)
	if !s.creates(base != nil, "Table", name) {
		s.statistics.Schema = base.Meta.Schema
		return nil
	}
	table := s.NewTable(name, meta)
	s.statistics.Schema = table.Meta.Schema
	switch {
	case base == nil:
	case base.Meta.Type != table.Meta.Type:
		failure.Check(base.WrongType())
	case table.IsView():
	case catalog.Partitioning(base.Meta) != catalog.Partitioning(table.Meta) ||
		catalog.Clustering(base.Meta) != catalog.Clustering(table.Meta):
		failure.Check(failure.Invalid.New(
			"Cannot replace a table with a different partitioning spec. "+
				"Instead, DROP the table, and then recreate it. New partitioning spec is %s%s and existing spec "+
				"is %s%s",
			catalog.Partitioning(table.Meta),
			catalog.Clustering(table.Meta),
			catalog.Partitioning(base.Meta),
			catalog.Clustering(base.Meta),
		))
	}
	change := s.inDataset(name, engine.Replace(base, table))
	if !s.isDryRun() {
		s.CountUpdate(table)
		table.Files = fill(table)
	}
	return change
}

func noRows(*catalog.Table) []catalog.File { return nil }

// tableDefinition is what CREATE TABLE tells, with or without AS.
type tableDefinition interface {
	ColumnDefinitionList() ([]*gsql.ResolvedColumnDefinition, error)
	OptionList() ([]*gsql.ResolvedOption, error)
	PrimaryKey() (*gsql.ResolvedPrimaryKey, error)
}

func (s *statement) createTable() catalog.Change {
	s.resolve("CREATE_TABLE")
	if must(s.node.AST.(creation).IsTemp()) && s.own == s.job && s.session == "" {
		refuse("Use of CREATE TEMPORARY TABLE requires a script or session")
	}
	definition := s.resolved.Tree.(tableDefinition)
	meta, source := s.model()
	if meta.Schema == nil {
		var columns schema.Schema
		for _, column := range must(definition.ColumnDefinitionList()) {
			columns = append(columns, analyzer.ColumnOf(column))
		}
		meta.Schema = catalog.Schema(columns)
	}
	var rows translate.Rows
	if s.node.Child("Query") != nil {
		s.statistics.StatementType = "CREATE_TABLE_AS_SELECT"
		if rows = s.translator.Query(s.resolved); len(s.node.Child("TableElementList").Items()) == 0 && source == nil {
			meta.Schema = catalog.Schema(s.rows().Columns)
		}
		s.bill()
	}
	s.partitionBy(meta)
	s.clusterBy(meta)
	if key := must(definition.PrimaryKey()); key != nil {
		if !must(key.Unenforced()) {
			refuse("Enforcement of primary keys is not supported")
		}
		meta.TableConstraints = &bq.TableConstraints{
			PrimaryKey: &bq.TableConstraintsPrimaryKey{Columns: must(key.ColumnNameList())},
		}
	}
	s.options(must(definition.OptionList()), tableOptions(meta))
	return s.create(meta, func(table *catalog.Table) []catalog.File {
		switch {
		case rows.SQL != "":
			if table.ByIngestionTime() {
				refuse("CREATE TABLE AS SELECT cannot make an ingestion-time partitioned table")
			}
			files := s.Write(table, rows.SQL)
			engine.CheckPartitionsChanged(engine.PartitionsIn(files))
			return files
		case source != nil && s.node.Children[1].Kind != "PathExpression":
			return s.copyOf(source)(table)
		}
		return nil
	})
}

func (s *statement) clusterBy(meta *bq.Table) {
	columns := s.node.Child("ClusterBy").Items()
	if len(columns) > 0 {
		meta.Clustering = &bq.Clustering{}
	}
	for _, column := range columns {
		if column.Kind != "PathExpression" || len(column.Children) > 1 {
			refuse("CLUSTER BY expression must be a top-level column: %s", column.Text())
		}
		meta.Clustering.Fields = append(meta.Clustering.Fields, column.Name())
	}
}

var rangeBounds = regexp.MustCompile(`(?i)^GENERATE_ARRAY\s*\(\s*(-?\d+)\s*,\s*(-?\d+)\s*(?:,\s*(\d+)\s*)?\)$`)

// partitionBy reads the few forms that BigQuery allows in PARTITION BY.
func (s *statement) partitionBy(meta *bq.Table) {
	clause := s.node.Child("PartitionBy")
	if clause == nil {
		return
	}
	function, args := "", clause.Children
	if call := clause.Children[0]; call.Kind == "FunctionCall" && len(call.Children) > 1 {
		function, args = strings.ToUpper(call.Name()), call.Children[1:]
	}
	var column schema.Field
	if args[0].Kind == "PathExpression" && len(args[0].Children) == 1 && len(clause.Children) == 1 {
		pseudo := map[string]schema.Field{
			analyzer.PartitionDate: {Type: schema.Date},
			catalog.PartitionTime:  {Type: schema.Timestamp},
		}
		own, found := catalog.Columns(meta.Schema.Fields).Find(args[0].Name())
		if column = own; !found {
			column = pseudo[strings.ToUpper(args[0].Name())]
		}
	}
	meta.TimePartitioning, meta.RangePartitioning = nil, nil
	bounds := rangeBounds.FindStringSubmatch(args[len(args)-1].Text())
	switch form := function + " " + string(column.Type) + " " + strconv.Itoa(len(args)); {
	case form == " DATE 1" || form == "DATE TIMESTAMP 1" || form == "DATE DATETIME 1":
		meta.TimePartitioning = &bq.TimePartitioning{Field: column.Name, Type: "DAY"}
	case form == "DATE_TRUNC DATE 2" || form == "DATETIME_TRUNC DATETIME 2" || form == "TIMESTAMP_TRUNC TIMESTAMP 2":
		meta.TimePartitioning = &bq.TimePartitioning{Field: column.Name, Type: strings.ToUpper(args[1].Text())}
	case form == "RANGE_BUCKET INT64 2" && bounds != nil:
		number := func(text string) int64 { return must(strconv.ParseInt(text, 10, 64)) }
		meta.RangePartitioning = &bq.RangePartitioning{Field: column.Name,
			Range: &bq.RangePartitioningRange{
				Start:    number(bounds[1]),
				End:      number(bounds[2]),
				Interval: number(cmp.Or(bounds[3], "1")),
			}}
	default:
		refuse("PARTITION BY expression must be _PARTITIONDATE, DATE(_PARTITIONTIME), DATE(<timestamp_column>), " +
			"DATE(<datetime_column>), " +
			"DATETIME_TRUNC(<datetime_column>, DAY/HOUR/MONTH/YEAR), a DATE column, " +
			"TIMESTAMP_TRUNC(<timestamp_column>, DAY/HOUR/MONTH/YEAR), " +
			"DATE_TRUNC(<date_column>, MONTH/YEAR), or RANGE_BUCKET(<int64_column>, GENERATE_ARRAY(<int64_value>, " +
			"<int64_value>[, <int64_value>]))")
	}
}
