package query

import (
	"fmt"
	"strings"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// target resolves a DML statement, and counts it against its table's limit.
func (s *statement) target(statementType string) *catalog.Table {
	s.resolve(statementType)
	table := translate.Target(s.resolved)
	if s.isDryRun() {
		s.statistics.Schema = table.Meta.Schema
	} else {
		s.Count(table.Name, func() error { return s.Limits.DML(table.Name, s.Store.Now()) })
	}
	return table
}

// affected reports a statement's counts once its change is applied.
func (s *statement) affected(counts bq.DmlStatistics, change catalog.Change) catalog.Change {
	return all(change, func(*catalog.Draft) error {
		s.statistics.DmlStats = &counts
		s.statistics.NumDmlAffectedRows = counts.InsertedRowCount + counts.UpdatedRowCount + counts.DeletedRowCount
		s.statistics.ForceSendFields = append(s.statistics.ForceSendFields, "NumDmlAffectedRows")
		return nil
	})
}

func countRows(files []catalog.File) (rows int64) {
	for _, file := range files {
		rows += file.Rows()
	}
	return rows
}

func (s *statement) insert() catalog.Change {
	table := s.target("INSERT")
	if table.ByIngestionTime() && s.node.Child("ColumnList") == nil {
		refuse("Omitting INSERT target column list is unsupported for ingestion-time partitioned table %s", table.Name)
	}
	sql := s.translator.Mutation(s.resolved).SQL
	if s.bill(); s.isDryRun() {
		return nil
	}
	files := s.Write(table, sql)
	engine.CheckPartitionsChanged(engine.PartitionsIn(files))
	return s.affected(bq.DmlStatistics{InsertedRowCount: countRows(files)}, engine.Swap(table, nil, files))
}

func (s *statement) truncate() catalog.Change {
	table := s.target("TRUNCATE_TABLE")
	if must(s.resolved.Tree.(*gsql.ResolvedTruncateStmt).WhereExpr()) != nil {
		refuse("TRUNCATE TABLE cannot have a WHERE clause")
	}
	s.checkStreamed(table, table.Files)
	return s.affected(bq.DmlStatistics{DeletedRowCount: countRows(table.Files)}, engine.Swap(table, table.Files, nil))
}

func (s *statement) checkStreamed(table *catalog.Table, files []catalog.File) {
	since := s.Store.Now().Add(-catalog.StreamingBuffer)
	for _, file := range files {
		if !s.isDryRun() && (file.InsertedAt.After(since) || file.AppendedAt.After(since) && s.transaction != nil) {
			refuse(
				"UPDATE or DELETE statement over table %s would affect rows in the streaming buffer, "+
					"which is not supported",
				table.Name,
			)
		}
	}
}

// mutate runs an UPDATE, DELETE or MERGE. It lists the changes, and then writes anew the files
// that they touch.
func (s *statement) mutate() catalog.Change {
	table := s.target(strings.ToUpper(strings.TrimSuffix(s.node.Kind, "Statement")))
	mutation := s.translator.Mutation(s.resolved)
	if s.bill(); s.isDryRun() {
		return nil
	}
	failure.Check(s.Conn().Exec(s.Context, "CREATE OR REPLACE TEMP TABLE changes AS "+mutation.SQL))
	number := value.Of(schema.Int64)
	tally := fmt.Sprintf(`SELECT count(*) - count(row_id), count(*) FILTER (action = 'U'),
		count(row_id), count(DISTINCT row_id),
		(SELECT coalesce(list(DISTINCT row_id >> %d), []) FROM changes WHERE row_id IS NOT NULL)
		FROM changes`, translate.FileShift)
	summary := s.Fetch(tally, number, number, number, number, value.ArrayOf(number))[0]
	counts := bq.DmlStatistics{InsertedRowCount: summary[0].(int64), UpdatedRowCount: summary[1].(int64)}
	counts.DeletedRowCount = summary[3].(int64) - counts.UpdatedRowCount
	if mutation.Updates && summary[2] != summary[3] {
		refuse("UPDATE/MERGE must match at most one source row for each target row")
	}
	var touched []catalog.File
	indexes := "-1"
	for _, index := range summary[4].([]any) {
		touched = append(touched, table.Files[index.(int64)])
		indexes += fmt.Sprint(", ", index)
	}
	if len(touched) == 0 && counts.InsertedRowCount == 0 {
		return s.affected(counts, nil)
	}
	s.checkStreamed(table, touched)
	old := fmt.Sprintf("(FROM (%s) WHERE row_id >> %d IN (%s))",
		s.translator.Scan(table).SQL, translate.FileShift, indexes)
	rows := fmt.Sprintf(
		"SELECT %[1]s FROM %[2]s ANTI JOIN changes USING (row_id) UNION ALL SELECT %[1]s "+
			"FROM changes WHERE action <> 'D'",
		duck.Names(table.Stored()),
		old,
	)
	return s.affected(
		counts,
		engine.Swap(table, touched, s.Rewrite(table, touched, rows, s.changedPartitions(table, old))),
	)
}

func (s *statement) changedPartitions(table *catalog.Table, old string) (ids []string) {
	if table.PartitionColumn() < 0 {
		return []string{""}
	}
	sql := fmt.Sprintf(
		"SELECT %[1]s FROM %[2]s SEMI JOIN changes USING (row_id) UNION SELECT %[1]s FROM changes WHERE action <> 'D'",
		translate.PartitionID(table),
		old,
	)
	for _, row := range s.Fetch(sql, value.Of(schema.String)) {
		ids = append(ids, row[0].(string))
	}
	engine.CheckPartitionsChanged(len(ids))
	return ids
}
