package emulatortests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

// sighting is what an input says of one key on one day of March 2024.
type sighting struct {
	id, day int
	// values has the columns that the row gives. An empty text is NULL.
	values map[string]string
	gone   bool
}

func march(day int) string { return fmt.Sprintf("2024-03-%02d", day) }

func (s sighting) json(dated bool) string {
	row := map[string]any{"id": s.id, "gone": s.gone}
	if dated {
		row["at"] = march(s.day)
	}
	for name, value := range s.values {
		row[name] = value
		if value == "" {
			row[name] = nil
		}
	}
	text, _ := json.Marshal(row)
	return string(text) + "\n"
}

func jsonOf(sightings []sighting, dated bool) (text string) {
	for _, s := range sightings {
		text += s.json(dated)
	}
	return text
}

// randomValues leaves a column out now and then, if it may.
func randomValues(r *rand.Rand, sparse bool) map[string]string {
	values := map[string]string{}
	for _, name := range []string{"a", "b"} {
		if !sparse || r.IntN(3) > 0 {
			values[name] = oneOf(r, "x", "x", "y", "")
		}
	}
	return values
}

// versionsOf is the plain model: it sorts the sightings by day, and plays them. Those of one day keep their order.
func versionsOf(sightings []sighting) (lines []string) {
	byKey := map[int][]sighting{}
	for _, s := range sightings {
		byKey[s.id] = append(byKey[s.id], s)
	}
	for id, own := range byKey {
		slices.SortStableFunc(own, func(a, b sighting) int { return cmp.Compare(a.day, b.day) })
		row := map[string]string{}
		var open, since string
		for i, s := range own {
			maps.Copy(row, s.values)
			state := cmp.Or(row["a"], "-") + "|" + cmp.Or(row["b"], "-")
			if s.gone {
				state, row = "", map[string]string{}
			}
			if state == open || (i+1 < len(own) && own[i+1].day == s.day) {
				continue
			}
			if open != "" {
				lines = append(lines, fmt.Sprintf("%d|%s|%s|%s|false", id, open, since, march(s.day)))
			}
			open, since = state, march(s.day)
		}
		if open != "" {
			lines = append(lines, fmt.Sprintf("%d|%s|%s|-|true", id, open, since))
		}
	}
	return lines
}

const (
	datedVersions = "SELECT id, a, b, DATE(_valid_from), DATE(_valid_to), _is_current FROM t"
	datedTo       = "table: t, mode: history, keys: id, schema: {id: INT64, a: STRING, b: STRING}"

	historyOfSnapshots = `p: {kind: write, params: {day: DATE}, columns: {drop: gone},
		to: {` + datedTo + `, missing: delete, as_of: "{day}", partition: _valid_to}}`
	historyOfChanges = `p: {kind: write, columns: {drop: gone}, shard_size: 128,
		to: {` + datedTo + `, as_of: at, delete_when: gone, absent: keep, partition: at}}`
)

func oneLine(pipeline string) string { return strings.Join(strings.Fields(pipeline), " ") }

// addsUp checks that a report accounts for each row that it read, given how many rows went for being missing.
func addsUp(w *world, report run.Report, missing int64) {
	w.Helper()
	c := w.ok(report).Rows
	w.same("the rows accounted for", c.Rejected+c.Superseded+c.Ignored+c.Inserted+c.Updated+c.Deleted-missing, c.Read)
	w.same("a count is negative", min(c.Superseded, c.Ignored, c.Inserted, c.Updated, c.Deleted) < 0, false)
}

// playSnapshots sends snapshots of random days, so that some are late and some correct others.
func playSnapshots(w *world, r *rand.Rand, count int) {
	const keys = 4
	sparse := r.IntN(2) == 0
	days := map[int][]sighting{}
	for n := range count {
		day := 1 + r.IntN(6)
		_, isCorrection := days[day]
		var rows, all []sighting
		for id := range keys {
			// What a correction leaves out is not the model's to say.
			s := sighting{id: id, day: day, values: randomValues(r, sparse && !isCorrection)}
			s.gone = id > 0 && r.IntN(4) == 0
			all = append(all, s)
			if !s.gone {
				rows = append(rows, s)
			}
		}
		if sparse && isCorrection {
			continue
		}
		days[day] = all
		report := w.load("p&param.day="+march(day), fmt.Sprint(n, ".jsonl"), jsonOf(rows, false))
		addsUp(w, report, report.Rows.Deleted)
	}
	w.holds(datedVersions, versionsOf(slices.Concat(slices.Collect(maps.Values(days))...))...)
}

func playChanges(w *world, r *rand.Rand, count int) {
	sparse := r.IntN(2) == 0
	var all []sighting
	for n := range count {
		var rows []sighting
		for range 1 + r.IntN(6) {
			rows = append(rows,
				sighting{id: r.IntN(3), day: 1 + r.IntN(9), values: randomValues(r, sparse), gone: r.IntN(6) == 0})
		}
		all = append(all, rows...)
		addsUp(w, w.load("p", fmt.Sprint(n, ".jsonl"), jsonOf(rows, true)), 0)
	}
	w.holds(datedVersions, versionsOf(all)...)
	w.holds("SELECT id FROM t WHERE `at` != DATE(_valid_from)")
}

func datedScenarios() []scenario {
	return []scenario{
		{"history of snapshots", oneLine(historyOfSnapshots), func(w *world, r *rand.Rand) { playSnapshots(w, r, 3) }},
		{"history of changes", oneLine(historyOfChanges), func(w *world, r *rand.Rand) { playChanges(w, r, 3) }},
	}
}

// eachSeed runs a property for a few seeds, or for as many as -seeds says.
func eachSeed(t *testing.T, usual int, play func(*testing.T, *rand.Rand)) {
	t.Parallel()
	for i := range uint64(cmp.Or(*seeds, usual)) {
		t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
			t.Parallel()
			play(t, rand.New(rand.NewPCG(*firstSeed+i, 5)))
		})
	}
}

func TestAHistoryDependsOnlyOnWhichSnapshotsArrived(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, r *rand.Rand) { playSnapshots(newWorld(t, oneLine(historyOfSnapshots)), r, 7) })
}

func TestAHistoryDependsOnlyOnWhichChangesArrived(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, r *rand.Rand) { playChanges(newWorld(t, oneLine(historyOfChanges)), r, 6) })
}

func TestADatedHistoryCountsWhatEachInputDidAtItsOwnMoment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneLine(`p: {kind: write, params: {day: STRING}, columns: {add: {sk: {sql: GENERATE_UUID()}}},
		to: {table: t, mode: history, keys: id, missing: delete, as_of: "{day}", insert_only: sk}}`))
	for _, c := range []struct {
		day, rows string
		want      run.Counts
	}{
		{"20240301", "1,a\n2,a\n3,a\n", run.Counts{Read: 3, Inserted: 3}},
		{"20240303", "1,a\n2,c\n4,c\n4,c\n",
			run.Counts{Read: 4, Superseded: 1, Ignored: 1, Inserted: 1, Updated: 1, Deleted: 1}},
		{"20240302", "1,b\n3,a\n", run.Counts{Read: 2, Ignored: 1, Updated: 1, Deleted: 1}},
		{"20240302", "1,b\n3,a\n", run.Counts{Read: 2, Ignored: 2}},
	} {
		w.same(c.day, w.ok(w.send("p&param.day="+c.day, "id,v\n"+c.rows)).Rows, c.want)
	}
	w.holds("SELECT COUNT(*), COUNT(DISTINCT sk) FROM t WHERE id = 1", "3|1")
}

func TestOrderByDecidesAmongTheRowsOfOneMoment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneLine(`p: {kind: write,
		to: {table: t, mode: history, keys: id, as_of: day, order_by: n, delete_when: v IS NULL}}`))
	const header = "id,day,n,v\n"
	w.ok(w.send("p", header+"1,2024-03-01,2,new\n1,2024-03-01,1,old\n2,2024-03-01,5,\n"))
	w.ok(w.send("p", header+"1,2024-03-01,1,old\n2,2024-03-01,4,old\n"))
	w.holds("SELECT id, v FROM t", "1|new")
	w.failed(w.send("p", header+"1,,3,x\n"), "line 2", "to.as_of")
}

func TestALateInputLeavesAloneAColumnThatNoInputGives(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "p: {kind: write, to: {table: t, mode: history, keys: id, as_of: day, schema: {note: STRING}}}")
	w.ok(w.send("p", "id,day,v\n1,2024-03-01,a\n1,2024-03-03,c\n"))
	w.sql("UPDATE t SET note = 'mine' WHERE _is_current")
	w.ok(w.send("p", "id,day,v\n1,2024-03-02,b\n"))
	w.holds("SELECT v, note FROM t", "a|-", "b|-", "c|mine")
}

// BenchmarkHistoryBytes changes 1% of the keys of a history table, by Sluice and by the MERGE that the manuals teach.
func BenchmarkHistoryBytes(b *testing.B) {
	const keys, versions = 400000, 12
	var values, names []string
	for i := range 18 {
		values = append(values, fmt.Sprintf("id + v + %d AS c%[1]d", i))
		names = append(names, fmt.Sprint("c", i))
	}
	columns := strings.Join(names, ", ")
	rows := fmt.Sprintf(`SELECT id, DATE(2023, v, 1) AS day, %s, TIMESTAMP(DATE(2023, v, 1)) AS _valid_from,
		IF(v = %d, NULL, TIMESTAMP(DATE_ADD(DATE(2023, v, 1), INTERVAL 1 MONTH))) AS _valid_to, v = %[2]d AS _is_current
		FROM UNNEST(GENERATE_ARRAY(1, %d)) AS id, UNNEST(GENERATE_ARRAY(1, %[2]d)) AS v`,
		strings.Join(values, ", "), versions, keys)
	plain := `MERGE plain AS t USING (SELECT id AS k, * FROM s UNION ALL
			SELECT NULL, s.* FROM s JOIN plain AS t ON s.id = t.id AND t._is_current AND s.c0 != t.c0) AS s
		ON t.id = s.k AND t._is_current
		WHEN MATCHED AND s.c0 != t.c0 THEN UPDATE SET _valid_to = TIMESTAMP(s.day), _is_current = FALSE
		WHEN NOT MATCHED THEN INSERT VALUES (id, day, ` + columns + `, TIMESTAMP(day), NULL, TRUE)`
	for _, partition := range []string{"_valid_from", "_valid_to"} {
		b.Run(partition, func(b *testing.B) {
			for b.Loop() {
				w := newLocalWorld(b, "p: {kind: write, to: {table: t, mode: history, keys: id, as_of: day}}")
				w.sql("CREATE TABLE t PARTITION BY TIMESTAMP_TRUNC(" + partition + ", MONTH) AS " + rows)
				w.sql("CREATE TABLE plain COPY t; CREATE TABLE s AS SELECT id, DATE '2024-02-01' AS day, " +
					strings.Replace(columns, "c0", "-c0 AS c0", 1) + " FROM t WHERE _is_current AND MOD(id, 100) = 0")
				w.ok(w.send("p", "id,day\n0,2024-01-01\n")) // The first dated input of an older table counts as late.
				input := "id|day|" + strings.Join(names, "|") + "\n" + strings.Join(w.rows("SELECT * FROM s"), "\n")
				report := w.ok(w.send("p", input))
				w.same("updated", report.Rows.Updated, keys/100)
				billed := w.sql(plain).BytesBilled
				b.ReportMetric(float64(billed)/(1<<20), "plain-MiB")
				b.ReportMetric(float64(report.BytesBilled)/(1<<20), "sluice-MiB")
			}
		})
	}
}
