package translate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/duck"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

// FileShift places a file's index above the row's number in a row_id.
const FileShift = 40

// Scan is a table's rows. Besides the stored columns, the query has row_id.
func (t *Translator) Scan(table *catalog.Table) Rows {
	rows := Rows{Columns: table.Stored()}
	if len(table.Files) == 0 {
		rows.SQL = "SELECT *, CAST(0 AS BIGINT) AS row_id FROM (" + duck.Values(rows.Columns, nil) + ")"
		return rows
	}
	var paths []string
	for _, file := range table.Files {
		paths = append(paths, t.scope.State.Path(file.Name))
	}
	values := duck.Join(rows.Columns, func(i int, f schema.Field) string {
		return t.Cast(duck.Name(i), value.InFiles(f), f, false) + " AS " + duck.Name(i)
	})
	rows.SQL = fmt.Sprintf("SELECT %s, (CAST(file_index AS BIGINT) << %d) + file_row_number AS row_id FROM %s",
		values, FileShift, duck.ReadParquet(paths))
	if expired := table.Expired(t.scope.State.Now); len(expired) > 0 {
		t.Volatile = true
		rows.SQL += " WHERE " + PartitionID(table) + " NOT IN ('" + strings.Join(expired, "', '") + "')"
	}
	return rows
}

func (t *tree) relationOf(n *gsql.ResolvedTableScan) *analyzer.Relation {
	return t.statement.Relations[must(must(n.Table()).FullName())]
}

// tableRows is the rows that a scan reads, with the relation's columns and then its pseudo-columns.
func (t *tree) tableRows(n *gsql.ResolvedTableScan) string {
	r := t.relationOf(n)
	switch {
	case must(n.ForSystemTimeExpr()) != nil:
		return "(" + t.memberRows(r, t.earlier(r, must(n.ForSystemTimeExpr()))) + ")"
	case r.Argument != "":
		return t.arguments[r.Argument]
	case r.View != nil:
		return "(" + t.Query(r.View).SQL + ")"
	case r.Tables == nil:
		t.Volatile = true
		return "(" + duck.Values(r.Columns, r.Rows) + ")"
	}
	t.Volatile = t.Volatile || r.Wildcard
	var members []string
	for _, table := range r.Tables {
		members = append(members, t.memberRows(r, table))
	}
	return "(" + strings.Join(members, " UNION ALL ") + ")"
}

// earlier is a table as it was at the time of FOR SYSTEM_TIME AS OF.
func (t *tree) earlier(r *analyzer.Relation, when gsql.ResolvedExprNode) *catalog.Table {
	if r.Wildcard || r.View != nil || r.Tables == nil {
		unsupported("FOR SYSTEM_TIME AS OF on a view or a wildcard")
	}
	rows := must(t.conn.Query(context.Background(), "SELECT "+t.expr(when), schema.Schema{typeOf(when)}))
	at, _ := rows[0][0].(time.Time)
	t.Volatile = true
	return must(t.scope.State.TableAt(r.Tables[0], at))
}

func (t *Translator) memberRows(r *analyzer.Relation, table *catalog.Table) string {
	stored := table.Stored()
	var values []string
	for place, f := range slices.Concat(r.Columns, r.Pseudo) {
		if place >= len(stored) || stored[place].Name != f.Name { // as in a wildcard, or an earlier version
			place = stored.Index(f.Name)
		}
		switch {
		case f.Name == analyzer.TableSuffix:
			values = append(values, duck.Literal(strings.TrimPrefix(table.Name.Table, r.Prefix), f))
		case f.Name == analyzer.PartitionDate:
			values = append(values, duck.Cast(duck.Name(len(stored)-1), f))
		case place < 0:
			values = append(values, t.fit(duck.Literal(nil, f), value.Plain(f)))
		case stored[place].Type != f.Type || stored[place].Repeated != f.Repeated:
			failure.Check(failure.Invalid.New("Cannot read field '%s' of type %s as %s",
				f.Name, stored[place].TypeName(), f.TypeName()))
		default:
			values = append(values, t.Conform(duck.Name(place), stored[place], f))
		}
	}
	return "SELECT " + positional(values) + ", row_id FROM (" + t.Scan(table).SQL + ")"
}

// indexedScan is a scan of a table or of a table function.
type indexedScan interface {
	ColumnList() ([]*gsql.ResolvedColumn, error)
	ColumnIndexList() ([]int32, error)
}

// tableColumns says which column of tableRows each of a scan's columns is.
func (t *tree) tableColumns(n indexedScan) map[string]string {
	columns := map[string]string{}
	for name, place := range t.places(n) {
		columns[name] = duck.Name(place)
	}
	return columns
}

func (t *tree) places(n indexedScan) map[string]int {
	places, indexes := map[string]int{}, must(n.ColumnIndexList())
	for i, name := range t.columns(must(n.ColumnList())) {
		places[name] = int(indexes[i])
	}
	return places
}

// Conform converts a value to another type, matching the members of structs by name. Those that
// it lacks are NULL.
func (t *Translator) Conform(sql string, from, to schema.Field) string {
	switch {
	case from.Type != schema.Struct || to.Type != schema.Struct:
		return t.Cast(sql, value.Plain(from), value.Plain(to), false)
	case strings.EqualFold(catalog.SpellType(from), catalog.SpellType(to)):
		return sql
	case from.Repeated:
		element := t.unique("element")
		return "list_transform(" + sql + ", lambda " + element + ": " +
			t.Conform(element, from.Element(), to.Element()) + ")"
	}
	members := make([]string, len(to.Fields))
	for i, f := range to.Fields {
		if members[i] = duck.Literal(nil, f); from.Fields.Index(f.Name) >= 0 {
			place := from.Fields.Index(f.Name)
			members[i] = t.Conform(member(sql, place), from.Fields[place], f)
		}
	}
	return "CASE WHEN " + sql + " IS NOT NULL THEN " + duck.Struct(members) + " END"
}

// FitColumn is fit for stored column i of a table, which is f.
func (t *Translator) FitColumn(table *catalog.Table, i int, f schema.Field) string {
	sql := t.fit(duck.Name(i), f)
	if f.Name != catalog.PartitionTime {
		return sql
	}
	unit := table.Meta.TimePartitioning.Type
	return fmt.Sprintf("CASE WHEN %[1]s <> date_trunc('%[2]s', %[1]s) THEN %[3]s ELSE %[1]s END", sql, unit,
		t.fail(
			"'Invalid timestamp for pseudo column _PARTITIONTIME: it must be the start of a partition ("+unit+")'",
			f,
		))
}

// fit spells a value as column f stores it, and fails if the column refuses it. It may repeat sql.
func (t *Translator) fit(sql string, f schema.Field) string {
	sql = duck.Cast(sql, f)
	constrained := func(f schema.Field) bool { return f.Required || f.Repeated || f.MaxLength > 0 || f.Precision > 0 }
	if !value.Contains(f, constrained) {
		return sql
	}
	check := must(t.conn.Call(duck.Function{Key: "fit", Args: []schema.Field{f}, Result: f,
		Run: func(args []any) (any, error) { return value.Fit(args[0], f) }}, sql))
	switch {
	case f.Type == schema.Struct || f.MaxLength > 0 || f.Precision > 0:
		return check
	case f.Repeated:
		return fmt.Sprintf("CASE WHEN list_count(%[1]s) = len(%[1]s) THEN %[1]s ELSE %[2]s END", sql, check)
	}
	return "coalesce(" + sql + ", " + check + ")"
}

// PartitionID spells the ID of the partition that holds a stored row.
func PartitionID(table *catalog.Table) string {
	place := table.PartitionColumn()
	if place < 0 {
		return "''"
	}
	column := duck.Name(place)
	var inside, id string
	if by := table.Meta.RangePartitioning; by != nil {
		inside = fmt.Sprintf("%[1]s >= %[2]d AND %[1]s < %[3]d", column, by.Range.Start, by.Range.End)
		id = fmt.Sprintf("CAST(%[1]s - (CAST(%[1]s AS HUGEINT) - (%[2]d)) %% %[3]d AS VARCHAR)",
			column, by.Range.Start, by.Range.Interval)
	} else {
		inside = fmt.Sprintf("%[1]s >= DATE '1960-01-01' AND %[1]s < DATE '2160-01-01'", column)
		id = "strftime(" + column + ", '" +
			"%Y%m%d%H"[:len(catalog.PartitionLayout(table.Meta.TimePartitioning.Type))-2] + "')"
	}
	return fmt.Sprintf("CASE WHEN %s IS NULL THEN '%s' WHEN %s THEN %s ELSE '%s' END",
		column, catalog.NullPartition, inside, id, catalog.Unpartitioned)
}

// InPartition keeps those of a table's rows that lie in a partition, if one is given.
func InPartition(rows Rows, table *catalog.Table, partition string) Rows {
	if partition != "" {
		rows.SQL = "FROM (" + rows.SQL + ") WHERE " + PartitionID(table) + " = " + duck.Quote(partition)
	}
	return rows
}

var fixedSizes = map[schema.Type]string{schema.Bool: "1", schema.Numeric: "16", schema.BigNumeric: "32"}

// Size spells the logical size of a value, by which BigQuery bills.
func (t *Translator) Size(sql string, f schema.Field) string {
	switch {
	case f.Repeated:
		element := t.unique("element")
		return "coalesce(list_sum(list_transform(" + sql + ", lambda " + element + ": " +
			t.Size(element, f.Element()) + ")), 0)"
	case f.Type == schema.Struct:
		sum := "0"
		for i, field := range f.Fields {
			sum += " + " + t.Size(member(sql, i), field)
		}
		return sum
	case f.Type.IsSpan():
		return "CASE WHEN " + sql + " IS NULL THEN 0 ELSE 16 END"
	case f.Type == schema.Bytes:
		return "coalesce(2 + octet_length(" + sql + "), 0)"
	case duck.Type(f) == "VARCHAR":
		return "coalesce(2 + strlen(" + sql + "), 0)"
	}
	return "CASE WHEN " + sql + " IS NULL THEN 0 ELSE " + cmp.Or(fixedSizes[f.Type], "8") + " END"
}
