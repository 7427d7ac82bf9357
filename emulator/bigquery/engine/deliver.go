package engine

import (
	"cmp"
	"crypto/rand"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// The write dispositions.
const (
	WriteAppend       = "WRITE_APPEND"
	WriteEmpty        = "WRITE_EMPTY"
	WriteTruncate     = "WRITE_TRUNCATE"
	WriteTruncateData = "WRITE_TRUNCATE_DATA"
)

// Delivery says where a load, a copy or a query puts its rows.
type Delivery struct {
	To            catalog.Name // may have a partition decorator
	Create, Write string
	SchemaUpdates []string
	// Definition has the rows' schema, and what else a new table is to have.
	Definition *bq.Table
	// ModesUnknown lets rows go into REQUIRED columns, to be checked one by one.
	ModesUnknown bool
}

// Deliver writes rows, and returns their file and the change that puts it in the table. It calls
// read once the table has proved able to take them.
func (s *Session) Deliver(d Delivery, read func() []translate.Rows) (catalog.Change, catalog.File) {
	name, partition := d.To.Undecorated()
	s.CheckLocation(name)
	if !slices.Contains([]string{WriteAppend, WriteEmpty, WriteTruncate, WriteTruncateData}, d.Write) {
		failure.Check(failure.Invalid.New("Invalid value for write disposition: %s", d.Write))
	}
	if len(d.SchemaUpdates) > 0 && (d.Write == WriteEmpty || d.Write == WriteTruncate && partition == "") {
		failure.Check(failure.Invalid.New(
			"Schema update options should only be specified with WRITE_APPEND or WRITE_TRUNCATE_DATA disposition, " +
				"or with WRITE_TRUNCATE disposition on a table partition.",
		))
	}
	base, err := s.State.Table(name)
	var table *catalog.Table
	switch {
	case err == nil:
		table = s.prepare(base, d, partition)
	case d.Create == "CREATE_NEVER":
		failure.Check(err)
	default:
		table = s.NewTable(name, d.Definition)
	}
	s.Count(name, func() error {
		if err := s.Limits.Update(table, s.State.Now); err != nil {
			return err
		}
		return s.Limits.Write(table, s.State.Now)
	})

	added := s.writeInto(table, partition, read())
	CheckPartitionsChanged(PartitionsIn(added))
	failure.Check(s.Limits.Partitions(table, PartitionsIn(added), s.State.Now))
	file := append(slices.Clone(added), catalog.File{})[0]
	if base != nil && d.Write == WriteAppend && reflect.DeepEqual(table.Meta, base.Meta) {
		return Swap(base, nil, added), file
	}
	table.Files = append(table.Files, added...)
	return Replace(base, table), file
}

// prepare returns an existing table as it will be before the rows are added.
func (s *Session) prepare(base *catalog.Table, d Delivery, partition string) *catalog.Table {
	table, given := base.Edit(), d.Definition
	failure.Check(base.CheckWritable())
	by := catalog.Partitioning(given)
	if by != "none" && by != catalog.Partitioning(base.Meta) ||
		given.Clustering != nil && catalog.Clustering(given) != catalog.Clustering(base.Meta) {
		failure.Check(failure.Invalid.New("Incompatible table partitioning specification. "+
			"Expects partitioning specification %s%s, but input partitioning specification is %s%s",
			catalog.Partitioning(base.Meta), catalog.Clustering(base.Meta), by, catalog.Clustering(given)))
	}
	switch {
	case d.Write == WriteAppend:
	case partition != "" && d.Write != WriteEmpty:
		table.Files = s.withoutPartition(base, partition)
	case d.Write != WriteEmpty:
		table.Files = nil
	case partition == "" && len(base.Files) > 0 || base.Partitions()[partition].Rows > 0:
		failure.Check(failure.Duplicate.New("Already Exists: Table %s", base.Name))
	}
	meta := catalog.Clone(base.Meta)
	if d.Write == WriteTruncate && partition == "" || len(base.Columns()) == 0 {
		meta.Schema, meta.TableConstraints, meta.EncryptionConfiguration = catalog.Clone(given.Schema), nil, nil
		table.Layout = rand.Text()
	} else {
		meta.Schema.Fields = mergeFields(meta.Schema.Fields, catalog.Clone(given.Schema).Fields, d.ModesUnknown)
		checkRequiredGiven(base, catalog.Columns(given.Schema.Fields))
		failure.Check(catalog.CheckEvolution(
			base.Name,
			base.Columns(),
			catalog.Columns(meta.Schema.Fields),
			slices.Contains(d.SchemaUpdates, "ALLOW_FIELD_ADDITION"),
			slices.Contains(d.SchemaUpdates, "ALLOW_FIELD_RELAXATION"),
		))
	}
	return s.Reshape(table, meta)
}

func checkRequiredGiven(table *catalog.Table, given schema.Schema) {
	for _, f := range table.Columns() {
		if f.Required && f.Default == "" && given.Index(f.Name) < 0 {
			failure.Check(failure.Invalid.New(
				"Provided Schema does not match Table %s. Field %s is missing in new schema",
				table.Name,
				f.Name,
			))
		}
	}
}

// mergeFields lays the given fields' types and modes over a table's, and adds those that it lacks.
func mergeFields(fields, given []*bq.TableFieldSchema, modesUnknown bool) []*bq.TableFieldSchema {
	for _, g := range given {
		i := slices.IndexFunc(fields, func(f *bq.TableFieldSchema) bool { return strings.EqualFold(f.Name, g.Name) })
		if i < 0 {
			fields = append(fields, g)
			continue
		}
		f, mode := fields[i], cmp.Or(strings.ToUpper(g.Mode), catalog.Nullable)
		if mode == catalog.Repeated || f.Mode == catalog.Repeated || mode == catalog.Nullable && !modesUnknown {
			f.Mode = mode
		}
		f.Type, f.RangeElementType = g.Type, g.RangeElementType
		f.Fields = mergeFields(f.Fields, g.Fields, modesUnknown)
	}
	return fields
}

func (s *Session) withoutPartition(table *catalog.Table, partition string) []catalog.File {
	var kept []catalog.File
	mixed := table.Edit()
	mixed.Files = nil
	for _, file := range table.Files {
		if _, holds := file.Parts[partition]; !holds {
			kept = append(kept, file)
		} else if len(file.Parts) > 1 {
			mixed.Files = append(mixed.Files, file)
		}
	}
	rest := "FROM (" + s.Translator().Scan(mixed).SQL + ") WHERE " + translate.PartitionID(table) + " <> " +
		duck.Quote(partition)
	return append(kept, s.Rewrite(table, mixed.Files, rest, nil)...)
}

// DropPartition removes the rows of one partition.
func (s *Session) DropPartition(base *catalog.Table, partition string) catalog.Change {
	failure.Check(base.CheckWritable())
	table := base.Edit()
	table.Files = s.withoutPartition(base, partition)
	return Replace(base, table)
}

// writeInto is Write for rows that are matched by name, and must all lie in any partition given.
func (s *Session) writeInto(table *catalog.Table, partition string, sources []translate.Rows) []catalog.File {
	if partition != "" && table.PartitionColumn() < 0 {
		failure.Check(failure.Invalid.New("Cannot write to a partition of %s, which is not partitioned", table.Name))
	}
	if partition != "" && table.ByIngestionTime() {
		at, err := time.Parse(catalog.PartitionLayout(table.Meta.TimePartitioning.Type), partition)
		if err != nil {
			failure.Check(failure.Invalid.New("Invalid partition ID %q for table %s", partition, table.Name))
		}
		sources = slices.Clone(sources)
		for i, rows := range sources {
			added := duck.Literal(at, value.Of(schema.Timestamp)) + " AS " + duck.Name(len(rows.Columns))
			sources[i].SQL = "SELECT " + duck.Names(rows.Columns) + ", " + added + " FROM (" + rows.SQL + ")"
			sources[i].Columns = append(slices.Clip(rows.Columns), schema.Field{
				Name: catalog.PartitionTime,
				Type: schema.Timestamp,
			})
		}
	}
	files := s.Write(table, s.Arrange(table, sources...))
	if partition != "" && len(files) > 0 && files[0].Parts[partition].Rows != files[0].Rows() {
		failure.Check(failure.Invalid.New(
			"Some rows belong to different partitions rather than destination partition %s",
			partition,
		))
	}
	return files
}
