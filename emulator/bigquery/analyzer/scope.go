package analyzer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/infoschema"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// The pseudo-columns, besides catalog.PartitionTime.
const (
	PartitionDate = "_PARTITIONDATE"
	TableSuffix   = "_TABLE_SUFFIX"
)

const maxNesting = 16

// Scope is what the names in a statement mean.
type Scope struct {
	Analyzer *Analyzer
	State    *catalog.State
	// Project and Dataset complete a name that lacks them. Dataset may be empty.
	Project string
	Dataset catalog.Name
	// Temporary is the hidden dataset of a script's temporary tables and functions.
	Temporary catalog.Name

	// Variables and Parameters are keyed by their names in lower case.
	Variables  map[string]value.Typed
	Parameters map[string]value.Typed
	Positional []value.Typed
	System     map[string]value.Typed // such as row_count and error.message

	// tables are the columns of a table function's arguments, by name in lower case.
	tables  map[string]schema.Schema
	nesting int
}

// Relation is what a table's name stands for.
type Relation struct {
	Columns schema.Schema
	Pseudo  schema.Schema

	// Tables holds one table or view, or every table that a wildcard matches after Prefix.
	Tables   []*catalog.Table
	Wildcard bool
	Prefix   string
	View     *Statement
	// Argument names the argument of a table function that this is.
	Argument string
	// Rows are those of an INFORMATION_SCHEMA view of Dataset.
	Rows    [][]any
	Dataset catalog.Name
}

// Name completes the path of a table or routine. A temporary table hides one of the default dataset.
func (s *Scope) Name(path []string) (catalog.Name, error) {
	last := path[len(path)-1]
	temporary := catalog.Name{Project: s.Temporary.Project, Dataset: s.Temporary.Dataset, Table: last}
	if _, err := s.State.Table(temporary); len(path) == 1 && err == nil || len(path) == 2 && path[0] == "_SESSION" {
		return temporary, nil
	}
	if len(path) == 1 && s.Dataset.Dataset == "" {
		return catalog.Name{}, failure.Invalid.New("Table %q must be qualified with a dataset (e.g. dataset.table).",
			last)
	}
	name := s.DatasetName(path[:len(path)-1])
	name.Table = last
	return name, nil
}

// DatasetName completes the path of a dataset.
func (s *Scope) DatasetName(path []string) catalog.Name {
	if len(path) == 0 {
		return s.Dataset
	}
	last := len(path) - 1
	return catalog.Name{
		Project: cmp.Or(strings.Join(path[:last], "."), s.Dataset.Project, s.Project),
		Dataset: path[last],
	}
}

// Within is the scope of a view or function that is stored in this project.
func (s *Scope) Within(project string) (*Scope, error) {
	if s.nesting == maxNesting {
		return nil, failure.InvalidQuery.New("Views and functions are nested more than %d deep, or refer to themselves",
			maxNesting)
	}
	return &Scope{
		Analyzer:  s.Analyzer,
		State:     s.State,
		Project:   project,
		Temporary: s.Temporary,
		nesting:   s.nesting + 1,
	}, nil
}

func (s *Scope) relation(path []string) (*Relation, error) {
	last := len(path) - 1
	if argument := strings.ToLower(path[0]); last == 0 && s.tables[argument] != nil {
		return &Relation{Columns: s.tables[argument], Argument: argument}, nil
	}
	if last > 0 && strings.EqualFold(path[last-1], "INFORMATION_SCHEMA") {
		dataset := s.DatasetName(path[:last-1])
		if strings.EqualFold(path[last], "SCHEMATA") && !strings.HasPrefix(dataset.Dataset, "region-") {
			dataset = catalog.Name{Project: cmp.Or(strings.Join(path[:last-1], "."), s.Project)}
		}
		columns, rows, err := infoschema.View(s.State, dataset, strings.ToUpper(path[last]))
		return &Relation{Columns: columns, Rows: rows, Dataset: dataset}, err
	}
	name, err := s.Name(path)
	if err != nil {
		return nil, err
	}
	if name.Table == "__TABLES__" {
		columns, rows, err := infoschema.View(s.State, name.Parent(), name.Table)
		return &Relation{Columns: columns, Rows: rows, Dataset: name.Parent()}, err
	}
	if prefix, ok := strings.CutSuffix(name.Table, "*"); ok {
		return s.wildcard(name, prefix)
	}
	table, err := s.State.Table(name)
	if err != nil {
		return nil, err
	}
	relation := &Relation{Columns: table.Columns(), Pseudo: pseudoColumns(table), Tables: []*catalog.Table{table}}
	if table.IsView() {
		if relation.View, err = s.View(table); err != nil {
			return nil, failure.InvalidQuery.New("%v; failed to parse view '%s'", err, name)
		}
		stored := relation.Columns
		relation.Columns = relation.View.Columns()
		if view := table.Meta.View; view != nil && view.UseExplicitColumnNames && len(stored) == len(relation.Columns) {
			for i := range stored {
				relation.Columns[i].Name = stored[i].Name
			}
		}
	}
	if len(relation.Columns) == 0 {
		return nil, failure.Invalid.New("Table %s does not have a schema.", name)
	}
	return relation, nil
}

// View resolves a view's query.
func (s *Scope) View(view *catalog.Table) (*Statement, error) {
	inner, err := s.Within(view.Name.Project)
	if err != nil {
		return nil, err
	}
	inner.Temporary = catalog.Name{}
	return inner.Query(view.Query())
}

func pseudoColumns(table *catalog.Table) (columns schema.Schema) {
	if table.ByIngestionTime() {
		columns = append(columns, schema.Field{Name: catalog.PartitionTime, Type: schema.Timestamp})
		if table.Meta.TimePartitioning.Type == "DAY" {
			columns = append(columns, schema.Field{Name: PartitionDate, Type: schema.Date})
		}
	}
	return columns
}

func (s *Scope) wildcard(name catalog.Name, prefix string) (*Relation, error) {
	tables := slices.DeleteFunc(s.State.Tables(name.Parent()), func(t *catalog.Table) bool {
		return !strings.HasPrefix(t.Name.Table, prefix)
	})
	if len(tables) == 0 {
		return nil, failure.Invalid.New("%s does not match any table.", name)
	}
	newest := slices.MaxFunc(tables, func(a, b *catalog.Table) int {
		return cmp.Compare(a.Meta.CreationTime, b.Meta.CreationTime)
	})
	for _, table := range tables {
		if table.IsView() {
			return nil, failure.Invalid.New("Views cannot be queried through prefix. Matched views are: [%s]",
				table.Name)
		}
		if catalog.Partitioning(table.Meta) != catalog.Partitioning(newest.Meta) {
			return nil, failure.Invalid.New(
				"Wildcard matched incompatible partitioning tables, first table %s, first incompatible table %s",
				newest.Name,
				table.Name,
			)
		}
	}
	pseudo := append(pseudoColumns(newest), schema.Field{Name: TableSuffix, Type: schema.String})
	return &Relation{Columns: newest.Columns(), Pseudo: pseudo, Tables: tables, Wildcard: true, Prefix: prefix}, nil
}

// routine finds the user's function of a type that a path names, or is nil.
func (s *Scope) routine(path []string, kind string) *bq.Routine {
	name := s.DatasetName(path[:len(path)-1])
	name.Table = path[len(path)-1]
	if len(path) == 1 && kind == catalog.ScalarFunction {
		name = catalog.Name{Project: s.Temporary.Project, Dataset: s.Temporary.Dataset, Table: strings.ToLower(path[0])}
	}
	if routine := s.State.Routine(name); routine != nil && routine.RoutineType == kind {
		return routine
	}
	return nil
}
