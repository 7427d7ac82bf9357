package emulatortests

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/shared/run"
)

// record is a row of the model's tables. An empty text is NULL.
type record struct {
	id, shop, day string
	version       int
	value         string
	deletion      bool
}

func (r record) key() string { return r.id + "/" + r.shop }

func (r record) String() string {
	return strings.Join(
		[]string{
			cmp.Or(r.id, "-"),
			cmp.Or(r.shop, "-"),
			cmp.Or(r.day, "-"),
			strconv.Itoa(r.version),
			cmp.Or(r.value, "-"),
		},
		"|",
	)
}

// op is the column that marks a deletion.
func (r record) op() string {
	if r.deletion {
		return "D"
	}
	return "U"
}

// literals spells the record's columns, and op, in SQL.
func (r record) literals() string {
	quoted := func(text string) string {
		if text == "" {
			return "NULL"
		}
		return strconv.Quote(text)
	}
	id := cmp.Or(r.id, "NULL")
	return fmt.Sprintf("%s, %s, %s, %d, %s, %q", id, quoted(r.shop), quoted(r.day), r.version, quoted(r.value), r.op())
}

func spelled(records []record) (lines []string) {
	for _, r := range records {
		lines = append(lines, r.String())
	}
	return lines
}

const (
	modelColumns = "id, shop, day, ver, v"
	modelSchema  = "(id INT64, shop STRING, day DATE, ver INT64, v STRING)"
	modelKeys    = "keys: [id, shop]"
)

// modelWrites are the `to` settings of the pipelines that the model knows.
var modelWrites = map[string]string{
	"insert":        "mode: insert, action: append",
	"stream":        "mode: stream",
	"truncate":      "action: truncate",
	"replace":       "action: replace, schema: {id: INT64, shop: STRING, day: DATE, ver: INT64, v: STRING}",
	"merge":         "mode: merge, " + modelKeys,
	"changes":       "mode: merge, order_by: ver, delete_when: \"op = 'D'\", " + modelKeys,
	"update":        "mode: update, " + modelKeys,
	"delete":        "mode: delete, " + modelKeys,
	"delete_insert": "mode: delete_insert, " + modelKeys,
	"statement":     "mode: statement, sql: 'INSERT t SELECT " + modelColumns + " FROM TEMP_EXTERNAL_TABLE'",
	"procedure": "mode: procedure, sql: 'CREATE TEMP TABLE given AS SELECT * FROM TEMP_EXTERNAL_TABLE; " +
		"INSERT t SELECT " + modelColumns + " FROM given'",
	"history": "mode: history, " + modelKeys,

	"truncate_and_merge":   "action: truncate, mode: merge, " + modelKeys,
	"overwrite_partitions": "strategy: overwrite_partitions",
	"merge_partitions":     "strategy: merge_partitions",
	"append_newer":         "strategy: append_newer",
}

// modelPipeline declares one of modelWrites. Each commit leaves its run's ID in the table log.
func modelPipeline(name, settings string) string {
	into := "t"
	if name == "history" {
		into = "versions, schema: {id: INT64, shop: STRING, day: DATE, ver: INT64, v: STRING}"
	}
	const common = "errors: {policy: reject}, columns: {drop: [op]}, post_sql: 'INSERT log VALUES (@run_id)'"
	return fmt.Sprintf("{%s, %s, to: {table: %s, %s}}\n", settings, common, into, modelWrites[name])
}

// randomRecords has few keys, so that they repeat, and some that are NULL in part or in whole.
func randomRecords(r *rand.Rand, count int) []record {
	pick := func(choices ...string) string { return oneOf(r, choices...) }
	records := make([]record, count)
	for i := range records {
		records[i] = record{
			id: pick("", "1", "2", "3", "4"), shop: pick("", "a", "b"),
			day:     pick("", "2024-01-01", "2024-01-02", "2024-01-03", "2024-03-01"),
			version: r.IntN(5), value: pick("", "x", "two\nlines", "1,a,2024-01-01,1,x,U\n2,b", `"`,
				strconv.Itoa(r.IntN(1000))+"v"), deletion: r.IntN(4) == 0,
		}
	}
	return records
}

func csvOf(records []record) string {
	text := "id,shop,day,ver,v,op\n"
	for _, r := range records {
		value := r.value
		if value != "" {
			value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
		text += fmt.Sprintf("%s,%s,%s,%d,%s,%s\n", r.id, r.shop, r.day, r.version, value, r.op())
	}
	return text
}

// model is what the tables should hold, worked out the plain way.
type model struct {
	rows []record
	// deleted has the greatest version at which a key was deleted.
	deleted map[string]int
	// versions are all of the history table's rows, and current its open ones.
	versions []record
	current  map[string]record
}

func newModel() *model { return &model{deleted: map[string]int{}, current: map[string]record{}} }

// remove deletes the rows that meet a condition, and counts them.
func (m *model) remove(gone func(record) bool) int64 {
	before := len(m.rows)
	m.rows = slices.DeleteFunc(m.rows, gone)
	return int64(before - len(m.rows))
}

// write applies an input and gives the counts of its report. An input with no good row changes nothing.
func (m *model) write(pipeline string, input []record) (counts run.Counts, committed bool) {
	counts.Read, input = int64(len(input)), slices.Clone(input)
	if strings.Contains(modelWrites[pipeline], modelKeys) {
		input = slices.DeleteFunc(input, func(r record) bool { return r.key() == "/" })
		counts.Rejected = counts.Read - int64(len(input))
	}
	if len(input) == 0 {
		return counts, false
	}
	has := func(same func(a, b record) bool) func(record) bool {
		return func(row record) bool { return slices.ContainsFunc(input, func(r record) bool { return same(r, row) }) }
	}
	switch pipeline {
	case "merge", "changes", "update", "delete", "history":
		m.byKey(pipeline, input, &counts)
		return counts, true
	case "truncate_and_merge":
		deleted := m.remove(func(record) bool { return true })
		m.byKey("merge", input, &counts)
		counts.Deleted = deleted
		return counts, true
	case "truncate", "replace":
		counts.Deleted = m.remove(func(record) bool { return true })
	case "delete_insert":
		counts.Deleted = m.remove(has(func(a, b record) bool { return a.key() == b.key() }))
	case "merge_partitions":
		ofDay := func(records []record, day string) []string {
			return slices.Sorted(
				slices.Values(
					spelled(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.day != day })),
				),
			)
		}
		whole := slices.Clone(input)
		input = slices.DeleteFunc(
			input,
			func(r record) bool { return slices.Equal(ofDay(whole, r.day), ofDay(m.rows, r.day)) },
		)
		fallthrough
	case "overwrite_partitions":
		counts.Deleted = m.remove(has(func(a, b record) bool { return a.day == b.day }))
	case "append_newer":
		if len(m.rows) > 0 {
			newest := slices.MaxFunc(m.rows, func(a, b record) int { return cmp.Compare(a.day, b.day) }).day
			input = slices.DeleteFunc(input, func(r record) bool { return r.day <= newest })
		}
	}
	m.rows, counts.Inserted = append(m.rows, input...), int64(len(input))
	counts.Ignored = counts.Read - counts.Rejected - counts.Inserted
	return counts, true
}

func (m *model) byKey(pipeline string, input []record, counts *run.Counts) {
	ordered := pipeline == "changes"
	latest := map[string]record{}
	for _, r := range input {
		if best, seen := latest[r.key()]; !seen || !ordered || r.version >= best.version {
			latest[r.key()] = r
		}
	}
	counts.Superseded = int64(len(input) - len(latest))
	for key, r := range latest {
		matches := func(row record) bool { return row.key() == key && (!ordered || r.version >= row.version) }
		deletedAt, wasDeleted := m.deleted[key]
		switch {
		case pipeline == "history":
			m.version(r, counts)
		case ordered && wasDeleted && r.version < deletedAt:
		case pipeline == "delete" || (ordered && r.deletion):
			if counts.Deleted += m.remove(matches); ordered {
				m.deleted[key] = r.version
			}
		case pipeline != "update" && !slices.ContainsFunc(m.rows, func(row record) bool { return row.key() == key }):
			m.rows = append(m.rows, r)
			counts.Inserted++
		default:
			for i, row := range m.rows {
				if matches(row) {
					m.rows[i] = r
					counts.Updated++
				}
			}
		}
	}
	counts.Ignored = max(int64(len(latest))-counts.Inserted-counts.Updated-counts.Deleted, 0)
}

func (m *model) version(r record, counts *run.Counts) {
	before, known := m.current[r.key()]
	switch {
	case known && before.String() == r.String():
		return
	case known:
		counts.Updated++
	default:
		counts.Inserted++
	}
	m.versions, m.current[r.key()] = append(m.versions, r), r
}
