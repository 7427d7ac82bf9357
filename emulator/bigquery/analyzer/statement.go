package analyzer

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// Statement is a resolved statement, with what its names stand for.
type Statement struct {
	Tree  gsql.ResolvedStatementNode
	Scope *Scope
	// Relations and Functions are keyed by the names that the tree gives them.
	Relations map[string]*Relation
	Functions map[string]*Function

	text string // as the analyzer saw it
	// tableFunctions must live as long as the tree that points at them.
	tableFunctions []*gsql.FixedOutputSchemaTVF
}

// Columns are a query's columns. BigQuery numbers those that have no name.
func (s *Statement) Columns() (columns schema.Schema) {
	defer runtime.KeepAlive(s)
	outputs := must(s.Tree.(interface {
		OutputColumnList() ([]*gsql.ResolvedOutputColumn, error)
	}).OutputColumnList())
	unnamed := 0
	for _, output := range outputs {
		f := TypeOf(must(must(output.Column()).Type()))
		if f.Name = must(output.Name()); s.IsRowStruct() {
			return nameMembers(f).Fields
		} else if strings.HasPrefix(f.Name, "$") {
			f.Name, unnamed = fmt.Sprintf("f%d_", unnamed), unnamed+1
		}
		columns = append(columns, nameMembers(f))
	}
	return columns
}

// IsRowStruct tells whether the query is a SELECT AS STRUCT, whose members are the result's columns.
func (s *Statement) IsRowStruct() bool {
	query, ok := s.Tree.(interface {
		IsValueTable() (bool, error)
		OutputColumnList() ([]*gsql.ResolvedOutputColumn, error)
	})
	return ok && must(query.IsValueTable()) &&
		must(must(must(must(query.OutputColumnList())[0].Column()).Type()).IsStruct())
}

func nameMembers(f schema.Field) schema.Field {
	for i, member := range f.Fields {
		if f.Fields[i] = nameMembers(member); member.Name == "" {
			f.Fields[i].Name = "_field_" + strconv.Itoa(i+1)
		}
	}
	return f
}

// Analyze parses and resolves one statement.
func (s *Scope) Analyze(sql string) (*Statement, error) {
	statements, err := s.Analyzer.Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, failure.InvalidQuery.New("Expected one statement, but found %d", len(statements))
	}
	return s.Resolve(statements[0])
}

// Query is Analyze for a statement that must be a query.
func (s *Scope) Query(sql string) (*Statement, error) {
	statement, err := s.Analyze(sql)
	if err != nil {
		return nil, err
	}
	if _, ok := statement.Tree.(*gsql.ResolvedQueryStmt); !ok {
		return nil, failure.InvalidQuery.New("Expected a query, but found: %.100s", sql)
	}
	return statement, nil
}
