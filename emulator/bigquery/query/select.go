package query

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

const resultLifetime = 24 * time.Hour

var notInDatasetName = regexp.MustCompile(`\W`)

func (s *statement) query() catalog.Change {
	s.resolve("SELECT")
	if s.own == s.job && s.config.DestinationTable != nil {
		return s.deliver(s.rows())
	}
	rows := s.translator.Query(s.resolved)
	numberDuplicates(rows.Columns)
	s.statistics.Schema = catalog.Schema(rows.Columns)
	name := catalog.Name{
		Project: s.job.JobReference.ProjectId,
		Dataset: "_results_" + notInDatasetName.ReplaceAllString(strings.ToLower(s.Location), "_"),
		Table:   s.resultName(rows),
	}
	done := func(*catalog.Draft) error {
		for _, job := range []*bq.Job{s.own, s.job} {
			job.Configuration.Query.DestinationTable = name.Reference()
			job.Statistics.Query.Schema = s.statistics.Schema
		}
		return nil
	}
	if _, err := s.State.Table(name); err == nil && !s.isDryRun() {
		s.statistics.CacheHit = true
		return done
	}
	if s.bill(); s.isDryRun() {
		return nil
	}
	result := &catalog.Table{
		Name: name,
		Meta: &bq.Table{
			Type:           "TABLE",
			Schema:         s.statistics.Schema,
			ExpirationTime: s.State.Now.Add(resultLifetime).UnixMilli(),
		},
	}
	result.Files = s.Write(result, rows.SQL)
	store := all(s.ensureHidden(name), done, func(d *catalog.Draft) error {
		if _, err := d.Table(name); err == nil {
			return nil // a twin got there first, and may have readers
		}
		return d.CreateTable(result)
	})
	if s.transaction != nil { // the result outlasts a rollback
		s.Commit(store)
		return nil
	}
	return store
}

// numberDuplicates renames a result's second column a to a_1, its third to a_2, and so on.
func numberDuplicates(columns schema.Schema) {
	for i, f := range columns {
		if columns.Index(f.Name) == i {
			continue
		}
		number := 1
		for columns.Index(fmt.Sprint(f.Name, "_", number)) >= 0 {
			number++
		}
		columns[i].Name = fmt.Sprint(f.Name, "_", number)
	}
}

// rows translates the statement's query, whose columns must have different names.
func (s *statement) rows() translate.Rows {
	rows := s.translator.Query(s.resolved)
	for i, f := range rows.Columns {
		if rows.Columns.Index(f.Name) != i {
			refuse("Duplicate column names in the result are not supported. Found duplicate(s): %s", f.Name)
		}
	}
	return rows
}

// resultName names a result's table. The name is also the key of the cache: the translation
// holds the parameters' values and the tables' files, so an equal one has equal rows.
func (s *statement) resultName(rows translate.Rows) string {
	if s.translator.Volatile || s.own != s.job || s.config.UseQueryCache != nil && !*s.config.UseQueryCache {
		return "anon" + strings.ToLower(rand.Text())
	}
	key := fmt.Appendf(nil, "%q %q %#v", s.config.Query, rows.SQL, rows.Columns)
	for _, read := range s.translator.Reads(s.resolved) {
		key = fmt.Append(key, read.Table.Meta.LastModifiedTime, " ")
	}
	return fmt.Sprintf("anon%x", sha256.Sum256(key))
}

func (s *statement) deliver(rows translate.Rows) catalog.Change {
	s.statistics.Schema = catalog.Schema(rows.Columns)
	if s.bill(); s.isDryRun() {
		return nil
	}
	c := s.config
	change, _ := s.Deliver(engine.Delivery{
		To:            catalog.NameOf(c.DestinationTable),
		Create:        c.CreateDisposition,
		Write:         cmp.Or(c.WriteDisposition, engine.WriteEmpty),
		SchemaUpdates: c.SchemaUpdateOptions,
		ModesUnknown:  !slices.Contains(c.SchemaUpdateOptions, "ALLOW_FIELD_RELAXATION"),
		Definition: &bq.Table{
			Schema:            s.statistics.Schema,
			TimePartitioning:  c.TimePartitioning,
			RangePartitioning: c.RangePartitioning,
			Clustering:        c.Clustering,
		},
	}, func() []translate.Rows { return []translate.Rows{rows} })
	return change
}

func (s *statement) assert() catalog.Change {
	s.resolve("ASSERT")
	assertion := s.resolved.Tree.(*gsql.ResolvedAssertStmt)
	if !s.isDryRun() && s.constant(must(assertion.Expression())) != true {
		refuse("%s", cmp.Or(must(assertion.Description()), "Assertion failed"))
	}
	return nil
}

// constant evaluates an expression of the statement that refers to no column.
func (s *statement) constant(e gsql.ResolvedExprNode) any {
	rows := s.translator.Expression(s.resolved, e)
	return s.Fetch(rows.SQL, rows.Columns...)[0][0]
}
