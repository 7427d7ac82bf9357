package engine

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const (
	maxPartitionsPerTable = 10000
	// MaxPartitionsPerJob is how many partitions one job may change.
	MaxPartitionsPerJob = 4000
)

// Write stores the rows of a query that has the table's stored columns, once they prove to fit
// them. It returns one file, or none if there are no rows.
func (s *Session) Write(table *catalog.Table, sql string) []catalog.File {
	t, stored := s.Translator(), table.Stored()
	for _, f := range stored {
		if value.Contains(f, func(f schema.Field) bool { return f.Type == schema.Struct && len(f.Fields) == 0 }) {
			failure.Check(failure.InvalidQuery.New("Unsupported empty struct type for field '%s'", f.Name))
		}
	}
	values := duck.Join(stored, func(i int, f schema.Field) string {
		return t.Cast(t.FitColumn(table, i, f), f, value.InFiles(f), false) + " AS " + duck.Name(i)
	})
	file := catalog.File{Name: catalog.NewFileName(), Parts: map[string]catalog.Part{}}
	path := s.State.Path(file.Name)
	s.newFiles = append(s.newFiles, file.Name)
	failure.Check(s.Conn().Copy(s.Context, "SELECT "+values+" FROM ("+sql+")", path))

	sizes := duck.Join(stored, func(i int, f schema.Field) string {
		if f.Name == catalog.PartitionTime {
			return "0"
		}
		return "CAST(sum(" + t.Size(duck.Name(i), f) + ") AS BIGINT)"
	})
	number := value.Of(schema.Int64)
	for _, row := range s.Fetch("SELECT "+translate.PartitionID(table)+", count(*), ["+sizes+"] FROM "+
		duck.ReadParquet([]string{path})+" GROUP BY 1",
		value.Of(schema.String), number, value.ArrayOf(number)) {
		part := catalog.Part{Rows: row[1].(int64), Modified: s.State.Now.UnixMilli()}
		for _, size := range row[2].([]any) {
			part.Bytes = append(part.Bytes, size.(int64))
		}
		file.Parts[row[0].(string)] = part
	}
	if file.Rows() == 0 {
		return nil
	}
	written := must(os.Open(path))
	failure.Check(errors.Join(written.Sync(), written.Close()))
	return []catalog.File{file}
}

// CheckPartitionsChanged refuses a job that changes too many partitions.
func CheckPartitionsChanged(count int) {
	if count > MaxPartitionsPerJob {
		failure.Check(failure.ResourcesExceeded.New(
			"Too many partitions produced by query, allowed %d, query produces at least %d partitions",
			MaxPartitionsPerJob,
			count,
		))
	}
}

// PartitionsIn counts the partitions of what Write returned.
func PartitionsIn(files []catalog.File) (count int) {
	for _, file := range files {
		count += len(file.Parts)
	}
	return count
}

// Rewrite stores a query's rows in place of some files. Partitions that did not change keep
// their times.
func (s *Session) Rewrite(table *catalog.Table, old []catalog.File, sql string, changed []string) []catalog.File {
	files, before := s.Write(table, sql), (&catalog.Table{Files: old}).Partitions()
	for _, file := range files {
		for id, part := range file.Parts {
			if was, ok := before[id]; ok && !slices.Contains(changed, id) {
				part.Modified = was.Modified
				file.Parts[id] = part
			}
		}
	}
	return files
}

// Swap replaces some of a table's files. It conflicts only with a writer that removed one of
// them, or that changed the table's layout.
func Swap(base *catalog.Table, removed, added []catalog.File) catalog.Change {
	return func(d *catalog.Draft) error {
		current, err := d.Table(base.Name)
		if err != nil || current.Layout != base.Layout {
			return &Conflict{base.Name}
		}
		if err := current.CheckWritable(); err != nil {
			return err
		}
		table := current.Edit()
		table.Files = slices.DeleteFunc(table.Files, func(file catalog.File) bool {
			return slices.ContainsFunc(removed, func(gone catalog.File) bool { return gone.Name == file.Name })
		})
		if len(table.Files) != len(current.Files)-len(removed) {
			return &Conflict{base.Name}
		}
		table.Files = append(table.Files, added...)
		if table.PartitionColumn() >= 0 && len(table.Partitions()) > maxPartitionsPerTable {
			return failure.Quota.New("Quota exceeded: table %s would have more than %d partitions",
				table.Name, maxPartitionsPerTable)
		}
		d.PutTable(table)
		return nil
	}
}

// Replace stores a version of a table in place of base, which is nil if there was none. It
// conflicts with any other change of the table.
func Replace(base, table *catalog.Table) catalog.Change {
	return func(d *catalog.Draft) error {
		current, _ := d.Table(table.Name)
		if (current == nil) != (base == nil) ||
			base != nil && current.Meta.LastModifiedTime != base.Meta.LastModifiedTime {
			return &Conflict{table.Name}
		}
		if base != nil && table.Meta.CreationTime != 0 {
			d.PutTable(table.Edit())
			return nil
		}
		d.DropTable(table.Name)
		return d.CreateTable(table)
	}
}

// Arrange gives rows a table's stored columns, by name. Those that they lack take their defaults.
func (s *Session) Arrange(table *catalog.Table, sources ...translate.Rows) string {
	t, stored := s.Translator(), table.Stored()
	selects := make([]string, len(sources))
	for n, rows := range sources {
		selects[n] = "SELECT " + duck.Join(stored, func(i int, f schema.Field) string {
			if place := rows.Columns.Index(f.Name); place >= 0 {
				return t.Conform(duck.Name(place), rows.Columns[place], f) + " AS " + duck.Name(i)
			}
			return t.Default(table, f) + " AS " + duck.Name(i)
		}) + " FROM (" + rows.SQL + ")"
	}
	if len(selects) == 0 {
		return duck.Values(stored, nil)
	}
	return strings.Join(selects, " UNION ALL ")
}

// Snapshot is some columns of those of a table's rows that meet a GoogleSQL condition. With
// neither given, they are all of them. The name may have a partition decorator.
func (s *Session) Snapshot(decorated catalog.Name, columns schema.Schema, condition string) columnar.Rows {
	name, partition := decorated.Undecorated()
	table := must(s.State.Table(name))
	if table.IsView() {
		failure.Check(table.WrongType())
	}
	rows := s.Rows(table.Columns(), table.Files)
	if condition != "" || partition != "" || len(table.Expired(s.State.Now)) > 0 {
		t := s.Translator()
		kept := t.Scan(table)
		if condition != "" {
			list, from := "*", catalog.SpellName(name.Project+"."+name.Dataset+"."+name.Table)
			if table.ByIngestionTime() {
				list += ", " + catalog.PartitionTime
			}
			kept = t.Query(
				must(s.Scope(name.Project).Query("SELECT " + list + " FROM " + from + " WHERE (" + condition + "\n)")),
			)
		}
		rows = s.Rows(table.Columns(), s.Write(table, translate.InPartition(kept, table, partition).SQL))
	}
	if columns != nil {
		return rows.Select(columns)
	}
	return rows
}

// Rows locates a table's files.
func (s *Session) Rows(columns schema.Schema, files []catalog.File) columnar.Rows {
	rows := columnar.Rows{Columns: columns}
	for _, file := range files {
		rows.Files = append(rows.Files, columnar.File{Path: s.State.Path(file.Name), Rows: file.Rows()})
	}
	return rows
}
