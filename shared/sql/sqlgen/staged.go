package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Stageable gives the columns of a staging table: nothing is required, and JSON and GEOGRAPHY are text,
// which every load job takes from Parquet.
func Stageable(columns schema.Schema) schema.Schema {
	var staged schema.Schema
	for _, f := range columns {
		plain := schema.Field{Name: f.Name, Type: f.Type, Repeated: f.Repeated, Fields: Stageable(f.Fields)}
		if f.Type == schema.JSON || f.Type == schema.Geography {
			plain.Type = schema.String
		}
		staged = append(staged, plain)
	}
	return staged
}

// Holds reports whether a field is of one of the types, or has a member that is.
func Holds(f schema.Field, types ...schema.Type) bool {
	holds := func(member schema.Field) bool { return Holds(member, types...) }
	return slices.Contains(types, f.Type) || slices.ContainsFunc(f.Fields, holds)
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// HasPlainNames reports whether a field and its members are named in ASCII letters, digits and _ alone.
func HasPlainNames(f schema.Field) bool {
	isFlexible := func(member schema.Field) bool { return !HasPlainNames(member) }
	return plainName.MatchString(f.Name) && !slices.ContainsFunc(f.Fields, isFlexible)
}

// PlainlyNamed names each field whose name is not plain by its place.
func PlainlyNamed(columns schema.Schema) schema.Schema {
	columns = slices.Clone(columns)
	for i, f := range columns {
		if !plainName.MatchString(f.Name) {
			columns[i].Name = placeName(i)
		}
		columns[i].Fields = PlainlyNamed(f.Fields)
	}
	return columns
}

func placeName(place int) string { return fmt.Sprintf("_sluice_field_%d", place) }

// restore undoes Stageable and PlainlyNamed for one column.
func (w Write) restore(stored, f schema.Field) string {
	return convert(column("_staged", stored.Name), stored, f, 0, func(text string, to schema.Field) string {
		switch {
		case to.Type == schema.JSON:
			// Numbers that rounding would change were refused before staging. The exact mode is too strict: it
			// refuses even 67.174118.
			return "PARSE_JSON(" + text + ", wide_number_mode => 'round')"
		case slices.Contains(w.Oriented, f.Name):
			return "ST_GEOGFROMTEXT(" + text + ", oriented => TRUE)"
		}
		return "ST_GEOGFROM(" + text + ")"
	})
}

// Input selects the staged and the computed columns.
func (w Write) Input() string {
	values := make([]string, len(w.Staged))
	from := " LIMIT 0"
	if w.Stage != nil && len(w.Staged) > 0 {
		from = " FROM " + Table(*w.Stage) + " AS _staged"
	}
	if w.Verdicts != nil {
		from += " WHERE " + allowed(*w.Verdicts)
	}
	for i, f := range w.Staged {
		value := null(f)
		if w.Stage != nil {
			value = w.restore(w.Stored[i], f)
		}
		value = w.collated(value, f.Name)
		// A needless alias is left out, as a statement has only 1 MB for up to 10,000 columns.
		if value != column("_staged", f.Name) {
			value = named(value, f.Name)
		}
		values[i] = value
	}
	sql := "SELECT " + strings.Join(values, ", ") + from
	for _, computed := range w.Computed {
		sql = withColumn(sql, w.collated(Enclose(computed.Value), computed.Key), computed.Key)
	}
	return sql
}

// collated gives a key its column's collation, so that two spellings which match one row count as one key.
func (w Write) collated(value, name string) string {
	collation := w.Target.Collations[name]
	if collation == "" || !slices.Contains(w.Keys, name) {
		return value
	}
	return "COLLATE(" + value + ", " + quoted(collation) + ")"
}

func null(f schema.Field) string { return "CAST(NULL AS " + Type(f) + ")" }

// NoValues stands for some columns that an input with no rows does not have.
func NoValues(columns schema.Schema, names []string) (computed config.Pairs) {
	for _, name := range names {
		f, _ := columns.Find(name)
		computed = append(computed, config.Pair{Key: name, Value: null(f)})
	}
	return computed
}

func withColumn(query, value, name string) string {
	return fmt.Sprintf("SELECT *, %s AS %s FROM (%s)", value, Name(name), query)
}

// Rows is Input with the columns that the statements here need, and without the rows that a later file replaces.
func (w Write) Rows() string {
	sql := w.Input()
	if w.Ingestion != "" {
		unit := strings.ToUpper(w.Target.Partitioning.By)
		moment := fmt.Sprintf("TIMESTAMP_TRUNC(CAST(%s AS TIMESTAMP), %s)", Name(w.Ingestion), unit)
		sql = withColumn(sql, moment, ingestionColumn)
	}
	if w.DeleteWhen != "" {
		sql = withColumn(sql, "IFNULL("+Enclose(w.DeleteWhen)+", FALSE)", deleteColumn)
	}
	if w.Moment != "" {
		sql = withColumn(sql, w.Moment, momentColumn)
	}
	return w.withoutReplaced(w.withLacks(sql))
}

// Visible selects the input as a user's statement sees it.
func (w Write) Visible() string {
	return fmt.Sprintf("SELECT %s FROM (%s)", Names(w.Written), w.Input())
}

// given is the input's value for one of the table's columns.
func (w Write) given(name string) string {
	if name == table.IngestionTime {
		return inputColumn(ingestionColumn)
	}
	return inputColumn(name)
}

func (w Write) insertedColumns() []string {
	if w.Ingestion != "" {
		return append([]string{table.IngestionTime}, w.Written...)
	}
	return w.Written
}

// GivesPartition reports whether the input says which partition a row belongs in.
func (w Write) GivesPartition() bool {
	return w.Target.Partitioning != nil && slices.Contains(w.insertedColumns(), w.Target.Partitioning.Column)
}

// InputIn is true of the input's rows that belong in these partitions.
func (w Write) InputIn(partitions []table.Partition) string {
	return w.InPartitions(w.inserted(w.Target.Partitioning.Column), *w.Target.Partitioning, partitions)
}

// TableIn is true of the table's rows in these partitions.
func (w Write) TableIn(partitions []table.Partition) string {
	return w.InPartitions(tableColumn(w.Target.Partitioning.Column), *w.Target.Partitioning, partitions)
}

func (w Write) inputPartition() string {
	return PartitionOf(w.inserted(w.Target.Partitioning.Column), *w.Target.Partitioning)
}

func (w Write) tablePartition() string {
	return PartitionOf(tableColumn(w.Target.Partitioning.Column), *w.Target.Partitioning)
}

// anywhere is true of all the table's rows, and satisfies require_partition_filter.
func (w Write) anywhere() string {
	if w.Unaltered != nil {
		return "" // It is read through a query that has the filter.
	}
	return AnyPartition("T", w.Target.Partitioning)
}
