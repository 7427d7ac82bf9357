package emulatortests

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// changeEvent is Postgres's, made so many seconds into 2024.
func changeEvent(op string, second int, row string) string {
	side := "after"
	if op == "d" {
		side = "before"
	}
	const event = `{"op":%q,%q:%s,"source":{"lsn":%d,"ts_ms":%d}}` + "\n"
	return fmt.Sprintf(event, op, side, row, 100+second, (1704067200+second)*1000)
}

func TestChangeEventsGiveOneTableInAnyOrder(t *testing.T) {
	t.Parallel()
	first := changeEvent("r", 0, `{"id":1,"plan":"free","bio":"long"}`) +
		changeEvent("c", 1, `{"id":2,"plan":"free","bio":"x"}`)
	second := changeEvent("u", 2, `{"id":2,"plan":"team","bio":"y"}`) +
		changeEvent("u", 3, `{"id":1,"plan":"team","bio":`+unavailable+`}`) +
		changeEvent("c", 4, `{"id":3,"plan":"free","bio":"new"}`) +
		changeEvent("u", 5, `{"id":3,"plan":null,"bio":`+unavailable+`}`)
	third := changeEvent("d", 6, `{"id":2}`) + "null\n" + changeEvent("r", 7, `{"id":1,"plan":"team","bio":"long"}`)
	for name, files := range map[string][]string{
		"in order": {first, second, third},
		"late":     {first, third, second, first},
		"at once":  {third + second + first},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `
				now: {kind: write, from: {envelope: debezium}, to: {table: now, mode: merge, keys: [id]}}
				past: {kind: write, from: {envelope: debezium}, columns: {select: [id, plan, bio]},
				  to: {table: past, mode: history, keys: [id]}}`)
			w.sql("CREATE TABLE now (id INT64, plan STRING, bio STRING)")
			for i, file := range files {
				w.ok(w.load("now", fmt.Sprint(i, ".jsonl"), file))
				w.ok(w.load("past", fmt.Sprint(i, ".jsonl"), file))
			}
			w.holds("SELECT id, plan, bio FROM now", "1|team|long", "3|-|new")
			w.holds(
				"SELECT id, plan, bio, EXTRACT(SECOND FROM _valid_from), EXTRACT(SECOND FROM _valid_to) FROM past",
				"1|free|long|0|3",
				"1|team|long|3|-",
				"2|free|x|1|2",
				"2|team|y|2|6",
				"3|free|new|4|5",
				"3|-|new|5|-",
			)
		})
	}
}

func TestChangeEventsComeAsMessages(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+ofData+`, from: {envelope: debezium}, to: {table: t, mode: merge, keys: [id]}}`)
	first := changeEvent("c", 1, `{"id":1,"bio":"long","n":1}`)
	w.messages(first)
	w.drain()
	w.atOnce(func() {
		w.messages(
			first,
			changeEvent("d", 4, `{"id":2,"bio":null,"n":null}`),
			"",
			"null",
			changeEvent("c", 2, `{"id":2,"bio":"x","n":1}`),
			changeEvent("u", 3, `{"id":1,"bio":"__debezium_unavailable_value","n":2}`),
		)
	})
	w.drain()
	for _, report := range w.reports() {
		w.same("the error of a run", report.Error, nil)
	}
	w.holds("SELECT id, bio, n FROM t", "1|long|2")
}

func TestAValueThatComesLateIsFilledIn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		now: {kind: write, from: {envelope: debezium}, to: {table: now, mode: merge, keys: [id]}}
		past: {kind: write, from: {envelope: debezium}, to: {table: past, mode: history, keys: [id]}}`)
	for _, p := range []string{"now", "past"} {
		w.ok(w.load(p, "2.jsonl", changeEvent("u", 2, `{"id":1,"bio":`+unavailable+`,"tags":[`+unavailable+`],"n":2}`)))
		w.ok(w.load(p, "1.jsonl", changeEvent("c", 1, `{"id":1,"bio":"long","tags":["a"],"n":1}`)))
	}
	w.holds("SELECT n, bio, tags[0] FROM past", "1|long|a", "2|long|a")
	w.holds("SELECT n, bio, tags[0], _position_of_bio < _position FROM now", "2|long|a|true")
}

func TestANewKeyWithoutItsLargeValueIsABadRow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
		all: {kind: write, from: {envelope: debezium}, to: {table: a, mode: merge, keys: [id]}}
		some: {kind: write, from: {envelope: debezium}, columns: {select: [id]},
		  to: {table: b, mode: merge, keys: [id]}}
		rest: {kind: write, from: {envelope: debezium}, columns: {drop: [bio]},
		  to: {table: c, mode: merge, keys: [id]}}`)
	moved := changeEvent("d", 2, `{"id":1}`) + changeEvent("c", 2, `{"id":2,"bio":`+unavailable+`}`)
	w.failed(w.load("all", "a.jsonl", moved), "line 2", "bio", "REPLICA IDENTITY FULL")
	w.ok(w.load("some", "a.jsonl", moved))
	w.ok(w.load("rest", "a.jsonl", moved))
	w.holds("SELECT id FROM b UNION ALL SELECT id FROM c", "2", "2")
}

func TestMicrosecondsNear1970AreNotTakenForMilliseconds(t *testing.T) {
	t.Parallel()
	const to = `to: {table: t, mode: merge, keys: [id], on_mismatch: alter}}`
	w := newWorld(t, `
		guesses: {kind: write, from: {envelope: debezium}, `+to+`
		knows: {kind: write, from: {envelope: debezium, epochs: {born: micros}}, `+to)
	w.sql("CREATE TABLE t (id INT64, born DATETIME)")
	w.ok(w.load("guesses", "a.jsonl", changeEvent("c", 1, `{"id":1,"born":631152000000000}`)))
	early := changeEvent("c", 2, `{"id":2,"born":1641600000000}`)
	w.failed(w.load("guesses", "b.jsonl", early), "born", "from.epochs")
	w.ok(w.load("knows", "b.jsonl", early))
	w.holds("SELECT id, CAST(born AS STRING) FROM t", "1|1990-01-01 00:00:00", "2|1970-01-20 00:00:00")
}

// change is an event of the model. Each value is JSON, or unavailable.
type change struct {
	op         string
	id, second int
	values     [3]string
}

const unavailable = `"__debezium_unavailable_value"`

func (c change) String() string {
	row := fmt.Sprintf(`{"id":%d,"n":%s,"bio":%s,"cv":%s}`, c.id, c.values[0], c.values[1], c.values[2])
	if c.op == "d" && c.second%2 == 0 {
		row = fmt.Sprintf(`{"id":%d}`, c.id)
	}
	return changeEvent(c.op, c.second, row)
}

// randomChanges is what a database logs of a few rows. Large values are left out from some moment on.
func randomChanges(r *rand.Rand, count int) (log []change) {
	exists := map[int]bool{}
	for second := range count {
		c := change{op: "u", id: r.IntN(6), second: second, values: [3]string{fmt.Sprint(second), "null", "null"}}
		if !exists[c.id] {
			c.op = "c"
		} else if r.IntN(5) == 0 {
			c.op = "d"
		}
		exists[c.id] = c.op != "d"
		for i := 1; i < len(c.values) && c.op != "d"; i++ {
			c.values[i] = oneOf(r, "null", fmt.Sprintf(`"a%d"`, second), fmt.Sprintf(`"b%d"`, second))
			if c.op == "u" && second > i*count/4 && r.IntN(3) > 0 {
				c.values[i] = unavailable
			}
		}
		log = append(log, c)
	}
	return log
}

// rowsAfter applies some changes in the order in which they were made.
func rowsAfter(changes []change) (lines []string) {
	rows := map[int][3]string{}
	for _, c := range slices.SortedFunc(slices.Values(changes), func(a, b change) int { return a.second - b.second }) {
		row := rows[c.id]
		for i, value := range c.values {
			if value != unavailable {
				row[i] = strings.Trim(strings.TrimPrefix(value, "null"), `"`)
			}
		}
		rows[c.id] = row
		if c.op == "d" {
			delete(rows, c.id)
		}
	}
	for id, row := range rows {
		bio := cmp.Or(row[1], "-")
		lines = append(lines, fmt.Sprintf("%d|%s|%s|%s|%s", id, row[0], bio, cmp.Or(row[2], "-"), strings.ToUpper(bio)))
	}
	return lines
}

func TestAMergeOfChangesIsTheSameInAnyOrderAndAnyBatches(t *testing.T) {
	t.Parallel()
	for seed, settings := range []string{
		"",
		"cluster: [id]",
		"partition: {column: _changed_at}, order_by: [_changed_at]",
		"order_by: [_changed_at, _position], on_mismatch: alter",
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 19))
			w := newWorld(t, `p: {kind: write, from: {envelope: debezium}, columns: {add: {loud: {sql: UPPER(bio)}}},
				to: {table: t, mode: merge, keys: [id], `+settings+`}}`)
			log := randomChanges(r, 60)
			// The first run makes the table. Of the others, some events come twice.
			due := slices.Concat(log[1:], log[20:30])
			r.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
			due = append(log[:1:1], due...)
			for sent := 0; sent < len(due); {
				var files []string
				for range 1 + r.IntN(2) {
					batch := due[sent:min(sent+1+r.IntN(7), len(due))]
					text := "null\n"
					for _, c := range batch {
						text += c.String()
					}
					files = append(files, fmt.Sprint(sent, "-", len(files), ".jsonl"), text)
					sent += len(batch)
				}
				w.ok(w.load("p", files...))
				w.holds("SELECT id, n, bio, cv, loud FROM t", rowsAfter(due[:sent])...)
			}
		})
	}
}
