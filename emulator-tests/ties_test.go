package emulatortests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func tieScenarios() (all []scenario) {
	for _, from := range []string{
		"table: source",
		`query: "SELECT * FROM source WHERE MOD(n, 2) = [[node-number]] ORDER BY n", nodes: 2`,
	} {
		name, _, _ := strings.Cut(from, ":")
		pipeline := "p: {kind: read, from: {" + from + ", cursor: {column: day, ties: read}}, to: {table: copy}}"
		all = append(all, scenario{"ties of a " + name, pipeline, followDays})
	}
	return all
}

// followDays adds rows to the day at which the cursor stands, and to the next. Some are alike in every column.
func followDays(w *world, r *rand.Rand) {
	w.sql("CREATE TABLE source (n INT64, day DATE, tags ARRAY<STRING>)")
	day := 1
	for range 4 {
		var values []string
		for range 1 + r.IntN(4) {
			day += r.IntN(5) / 4
			values = append(values, fmt.Sprintf("(%d, '%s', NULL)", r.IntN(3), march(day)))
		}
		w.sql("INSERT source VALUES " + strings.Join(values, ", "))
		w.run("p")
	}
	w.same("rows of an idle run", w.run("p").Rows.Read, 0)
	w.holds("SELECT n, day FROM copy", w.rows("SELECT n, day FROM source")...)
}

func TestManyTiesAreKeptInATableUntilTheCursorMovesOn(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(
		t,
		"p: {kind: read, columns: {select: n}, from: {table: source, cursor: day}, to: {table: copy}}",
	)
	w.sql("CREATE TABLE source (n INT64, day DATE)")
	const tables = "SELECT COUNT(*) FROM sluice_staging.INFORMATION_SCHEMA.TABLES WHERE table_name LIKE 'ties%'"
	for _, c := range []struct {
		from, to, day int
		tables        string
	}{{1, 900, 1, ""}, {901, 1500, 1, "1"}, {1, 10, 1, "1"}, {1, 5, 2, "0"}} {
		w.sql(fmt.Sprintf("INSERT source SELECT n, DATE '%s' FROM UNNEST(GENERATE_ARRAY(%d, %d)) n",
			march(c.day), c.from, c.to))
		w.same("rows", w.run("p").Rows.Inserted, c.to-c.from+1)
		if c.tables != "" {
			w.holds(tables, c.tables)
		}
	}
}

func TestAChangedRowAtACursorOfIDsIsNotReadAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: read, from: {table: source, cursor: id}, to: {table: copy}}")
	w.sql("CREATE TABLE source AS SELECT 1 AS id, 'new' AS state")
	w.run("p")
	w.sql("UPDATE source SET state = 'paid' WHERE TRUE; INSERT source VALUES (2, 'new')")
	w.run("p")
	w.sql("INSERT source VALUES (2, 'late')")
	w.run("p")
	w.holds("SELECT * FROM copy", "1|new", "2|new", "2|late")
}

func TestACursorAsksWhereItCannotTellItsTies(t *testing.T) {
	t.Parallel()
	const form = `p: {kind: read, from: {query: "SELECT %s FROM source", cursor: {column: day, ties: %s}}, ` +
		"to: {table: copy}}"
	for _, c := range []struct{ before, after, why string }{
		{"*, GENERATE_UUID() AS id", "*, GENERATE_UUID() AS id", "columns.add"},
		{"*", "day", "a column has gone"},
	} {
		w := newWorld(t, fmt.Sprintf(form, c.before, "read"))
		w.sql("CREATE TABLE source AS SELECT 1 AS n, DATE '2024-03-01' AS day")
		w.run("p")
		w.sql("INSERT source VALUES (2, '2024-03-01'), (3, '2024-03-02')")
		w.configure(fmt.Sprintf(form, c.after, "read"))
		w.failed(w.attempt("p", ""), c.why, "ties: skip")
		w.configure(fmt.Sprintf(form, c.after, "skip"))
		w.same("rows", w.run("p").Rows.Inserted, 1)
	}
}

func TestACursorGivesDeleteInsertTheWholeOfAKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: read, from: {table: source, cursor: day}, "+
		"to: {table: copy, mode: delete_insert, keys: day}}")
	w.sql("CREATE TABLE source AS SELECT 1 AS n, DATE '2024-03-01' AS day")
	w.run("p")
	w.sql("INSERT source VALUES (2, '2024-03-01')")
	w.run("p")
	w.holds("SELECT n FROM copy", "1", "2")
}
