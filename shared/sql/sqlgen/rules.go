package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	// LineColumn holds a staged row's line in its part.
	LineColumn = "_sluice_line"
	// RawColumn holds the row as its file spells it.
	RawColumn = "_sluice_raw"

	// marksColumn has a character for each check, which is 1 if the row fails it. It is NULL if where ignores the row.
	marksColumn = "_sluice_marks"
	judgedRows  = "_sluice_judged"
	// maxDetail bounds the values that a verdict quotes.
	maxDetail = 200
)

// The kinds of verdict. The first two are on a row that is not written.
const (
	Ignored = "ignored"
	Bad     = "bad"
	Warned  = "warned"
	// Repeated is on the second row that has some values of Unique.
	Repeated = "repeated"
	// Unmet is on the whole input, and its detail is the name of a query.
	Unmet = "unmet"
)

// Rules builds the queries that judge the staged rows.
type Rules struct {
	Write
	Where string
	// Checks that only warn come last.
	Checks config.Checks
	Unique []string
	// UniqueByFile lets rows of different Files be alike.
	UniqueByFile bool
	Queries      config.Queries
}

// VerdictColumns are those that Verdicts selects.
func VerdictColumns() schema.Schema {
	return schema.Schema{
		{Name: "place", Type: schema.Int64},
		{Name: "line", Type: schema.Int64},
		{Name: "kind", Type: schema.String},
		{Name: "marks", Type: schema.String},
		{Name: "detail", Type: schema.String},
	}
}

// Verdicts selects a row for each thing that is amiss. It is one statement, so that each column is billed once.
func (r Rules) Verdicts() string {
	const verdict = "SELECT %s AS place, %s AS line, %s AS kind, %s AS marks, %s AS detail FROM %s"
	order, line, marks := Name(OrderColumn), Name(LineColumn), Name(marksColumn)
	var queries []string
	if r.Where != "" || len(r.Checks) > 0 {
		kind := fmt.Sprintf("CASE WHEN %s IS NULL THEN '%s' WHEN %s THEN '%s' ELSE '%s' END",
			marks, Ignored, r.isBad(), Bad, Warned)
		amiss := fmt.Sprintf("%s WHERE %s IS NULL OR %s > 0", judgedRows, marks, firstFailed())
		queries = append(queries, fmt.Sprintf(verdict, order, line, kind, marks, r.failedValues(), amiss))
	}
	if len(r.Unique) > 0 {
		queries = append(queries,
			fmt.Sprintf(verdict, order, line, "'"+Repeated+"'", "''", detail(r.Unique), r.repeats()))
	}
	for _, query := range r.Queries {
		holds := "(SELECT LOGICAL_AND(IFNULL(v, FALSE)) FROM UNNEST(ARRAY" + Enclose(query.Value) + ") AS v)"
		name := r.Bind(schema.String, query.Key)
		unmet := "UNNEST([0]) WHERE " + holds + " IS NOT TRUE"
		queries = append(queries, fmt.Sprintf(verdict, "0", "0", "'"+Unmet+"'", "''", name, unmet))
	}
	return fmt.Sprintf("WITH %s AS (%s),\n%s AS (SELECT %s FROM %[1]s WHERE %[5]s)\n%[6]s",
		judgedRows, r.judged(), sqltext.InputTable, Names(r.visible()), r.isGood(),
		strings.Join(queries, "\nUNION ALL\n"))
}

// own names the input's own columns.
func (r Rules) own() (names []string) {
	for _, f := range r.Staged {
		if !slices.Contains([]string{OrderColumn, LineColumn, RawColumn, AbsentColumn}, f.Name) {
			names = append(names, f.Name)
		}
	}
	for _, computed := range r.Computed {
		names = append(names, computed.Key)
	}
	return names
}

// unfilled names the table's columns that the input lacks. A rule finds them NULL.
func (r Rules) unfilled() []string {
	given := r.own()
	return slices.DeleteFunc(r.contents(), func(name string) bool { return schema.Among(given, name) })
}

func (r Rules) visible() []string { return append(r.own(), r.unfilled()...) }

func (r Rules) judged() string {
	rows := r.Input()
	if unfilled := r.unfilled(); len(unfilled) > 0 {
		nulls := selectList(unfilled, func(name string) string { return null(r.field(name)) })
		rows = fmt.Sprintf("SELECT *, %s FROM (%s)", nulls, rows)
	}
	marks := []string{"''"}
	for _, check := range r.Checks {
		marks = append(marks, choose(Enclose(check.SQL)+" IS FALSE", "'1'", "'0'"))
	}
	all := "CONCAT(" + strings.Join(marks, ", ") + ")"
	if r.Where != "" {
		all = choose(Enclose(r.Where)+" IS TRUE", all, "NULL")
	}
	return withColumn(rows, all, marksColumn)
}

// firstFailed numbers the first check that a row fails from 1, or is 0.
func firstFailed() string { return "STRPOS(" + Name(marksColumn) + ", '1')" }

// Refusing counts the Checks that do more than warn.
func (r Rules) Refusing() int {
	return len(slices.DeleteFunc(slices.Clone(r.Checks), func(check config.Check) bool { return check.Warn }))
}

func (r Rules) isBad() string { return fmt.Sprintf("%s BETWEEN 1 AND %d", firstFailed(), r.Refusing()) }

func (r Rules) isGood() string { return "NOT (" + r.isBad() + ")" }

func jsonOf(columns []string) string { return "TO_JSON_STRING(STRUCT(" + Names(columns) + "))" }

func detail(columns []string) string {
	if len(columns) == 0 {
		return "''"
	}
	return fmt.Sprintf("SUBSTR(%s, 1, %d)", jsonOf(columns), maxDetail)
}

// failedValues quotes the columns that a bad row's first failed check names.
func (r Rules) failedValues() string {
	if r.Refusing() == 0 {
		return "''"
	}
	sql, visible := "CASE "+firstFailed(), r.visible()
	for i, check := range r.Checks[:r.Refusing()] {
		sql += fmt.Sprintf(" WHEN %d THEN %s", i+1, detail(sqltext.Among(check.SQL, visible)))
	}
	return sql + " ELSE '' END"
}

// repeats follows FROM in a query of each second good row with some values. NULL is like no other.
func (r Rules) repeats() string {
	group := jsonOf(r.Unique)
	if r.UniqueByFile {
		group += ", " + r.file("")
	}
	return fmt.Sprintf("%s WHERE %s AND (%s) QUALIFY ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) = 2",
		judgedRows, r.isGood(), HasAny(r.Unique), group, Name(OrderColumn))
}

// Summary selects the part, kind and marks of each group of verdicts, their count, and the first's line and detail.
func Summary(verdicts table.Name) string {
	const sql = "SELECT DIV(place, %d), kind, marks, COUNT(*), MIN(line), " +
		"ARRAY_AGG(detail ORDER BY place, detail LIMIT 1)[OFFSET(0)] FROM %s GROUP BY 1, 2, 3 ORDER BY 1, 5"
	return fmt.Sprintf(sql, RowsPerPart, Table(verdicts))
}

// BadRows selects the part, line, marks, detail and text of each, in order. With no RawColumn, the text is JSON.
func (r Rules) BadRows(verdicts table.Name) string {
	raw := Name(RawColumn)
	if r.Staged.Index(RawColumn) < 0 {
		r.Computed = nil // A check may be there because one cannot be computed.
		raw = jsonOf(r.own())
	}
	texts := fmt.Sprintf("SELECT %s, %s AS raw FROM (%s)", Name(OrderColumn), raw, r.Input())
	const sql = "SELECT DIV(place, %d) AS part, line, marks, detail, raw FROM %s JOIN (%s) ON place = %s " +
		"WHERE kind = '%s' ORDER BY place"
	return fmt.Sprintf(sql, RowsPerPart, Table(verdicts), texts, Name(OrderColumn), Bad)
}

// allowed is true of the staged rows that the verdicts let through.
func allowed(verdicts table.Name) string {
	return fmt.Sprintf("%s NOT IN (SELECT place FROM %s WHERE kind IN ('%s', '%s'))",
		column("_staged", OrderColumn), Table(verdicts), Ignored, Bad)
}

// HasAny is a check that some of the columns are not NULL.
func HasAny(columns []string) string {
	return join(columns, " OR ", func(name string) string { return Name(name) + " IS NOT NULL" })
}

// Rehearsal works out all that a commit computes from the staged rows, only to see whether that fails. It is empty
// if nothing is computed.
func (w Write) Rehearsal() string {
	var computed []string
	for _, f := range w.Staged {
		if Holds(f, schema.JSON, schema.Geography) {
			computed = append(computed, f.Name)
		}
	}
	for _, pair := range w.Computed {
		if schema.Among(w.Written, pair.Key) {
			computed = append(computed, pair.Key)
		}
	}
	if w.DeleteWhen != "" && w.DeleteWhen != EveryRow {
		computed = append(computed, deleteColumn)
	}
	if len(computed) == 0 {
		return ""
	}
	return fmt.Sprintf("SELECT MAX(LENGTH(%s)) FROM (%s)", jsonOf(computed), w.Rows())
}
