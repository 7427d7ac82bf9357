package emulatortests

import (
	"fmt"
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
	const unavailable = `"__debezium_unavailable_value"`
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
			w.holds("SELECT * EXCEPT (_position) FROM now", "1|team|long", "3|-|new")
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

func TestAHistoryFillsInAValueThatComesLate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `p: {kind: write, from: {envelope: debezium},
		  to: {table: t, mode: history, keys: [id], schema: {bio: STRING}}}`)
	w.ok(w.load("p", "2.jsonl", changeEvent("u", 2, `{"id":1,"bio":"__debezium_unavailable_value","n":2}`)))
	w.ok(w.load("p", "1.jsonl", changeEvent("c", 1, `{"id":1,"bio":"long","n":1}`)))
	w.holds("SELECT n, bio FROM t", "1|long", "2|long")
}
