package emulatortests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

// message delivers a message of the topic events until it is acknowledged, as Pub/Sub would.
func (w *world) message(id int, body string) {
	published := time.Date(2024, 6, 1, 0, 0, 0, id*int(time.Millisecond), time.UTC)
	message := map[string]any{"messageId": fmt.Sprint("m", id), "data": []byte(body), "publishTime": published}
	event, _ := json.Marshal(map[string]any{"message": message}) // These always encode.
	for range 200 {
		answer := w.post("/write-event", string(event), "Content-Type", "application/json", "Ce-Specversion", "1.0",
			"Ce-Type", "google.cloud.pubsub.topic.v1.messagePublished", "Ce-Id", "1", "Ce-Source", "/topics/events")
		if answer.status == http.StatusOK {
			return
		}
	}
	w.Errorf("message %d never got through", id)
}

// messages delivers some all at once, numbered from 0.
func (w *world) messages(bodies ...string) {
	var senders sync.WaitGroup
	for id, body := range bodies {
		senders.Go(func() { w.message(id, body) })
	}
	senders.Wait()
}

func objectsOf(count int) (bodies []string) {
	for n := range count {
		bodies = append(bodies, fmt.Sprintf("{\n  \"id\": %d\n}", n))
	}
	return bodies
}

const ofData = `kind: write, trigger: {topic: events, message: data}`

func TestMessagesOfAnyShapeLandOnceWithTheirIDs(t *testing.T) {
	t.Parallel()
	w := setup{local: true, instances: 2}.world(t, `p: {`+ofData+`, errors: reject, to: {table: t}, `+
		`columns: {add: {message: {meta: message_id}, sent: {meta: publish_time}}}}`)
	w.sql("CREATE TABLE t (id INT64, message STRING, sent TIMESTAMP)")
	bodies := objectsOf(60)
	bodies[1], bodies[2] = `[{"id": 1}, {"id": 1}]`, "{\"id\": 2}\n{\"id\": 2}\n"
	bodies[3], bodies[4], bodies[5], bodies[6] = "not json", `[{"id": 4}, {"id":`, `{"id": "five"}`, ""
	w.atOnce(func() { w.messages(bodies...) })
	w.messages(bodies...)
	w.drain()
	const isOwn = "message = CONCAT('m', id) AND EXTRACT(MILLISECOND FROM sent) = id"
	w.holds("SELECT COUNT(*), COUNTIF("+isOwn+") FROM t", "58|58")
	rejects := ""
	for _, report := range w.reports() {
		if w.ok(report).Rejects != "" {
			rejects += w.get(report.Rejects)
		}
	}
	w.mentions(rejects, "message m3", "not json", "message m4", "message m5")
	w.same("bodies left", w.objects(w.user.Root+"messages/"), []string{})
}

func TestABadMessageFailsAloneAndIsKept(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+ofData+`, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64)")
	bodies := objectsOf(40)
	bodies[20] = `{"id": 20, "more": 1}`
	w.atOnce(func() { w.messages(bodies...) })
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "39|39")
	failed := w.failed(w.decided("message m20")[0], "more")
	w.sql("ALTER TABLE t ADD COLUMN more INT64")
	_, err := w.user.Retry(w.ctx, failed.Run, false)
	w.must(err)
	w.drain()
	w.holds("SELECT COUNT(*), SUM(more) FROM t", "40|1")
	w.same("bodies kept", w.objects(w.user.Root+"kept/"), []string{})
}

func TestMessagesWhoseSharedRunFailsAreKept(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+ofData+`, to: {table: t}}`)
	w.sql("CREATE TABLE t (id INT64)")
	w.wire.deny("/jobs")
	w.atOnce(func() { w.messages(objectsOf(30)...) })
	w.wire.deny("")
	for _, report := range w.reports() {
		_, err := w.user.Retry(w.ctx, w.failed(report).Run, false)
		w.must(err)
	}
	w.drain()
	w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "30|30")
}

func TestMessagesAreReadAsFromSaysAndOverwriteOneByOne(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+ofData+`, from: {format: csv, header: [id, v]}, post_sql: SELECT 1, `+
		`to: {table: t, action: truncate}}`)
	w.atOnce(func() { w.messages("1,a\n2,b", "3,c", "4,d\n5,e\n") })
	w.holds("SELECT id, v FROM t", "4|d", "5|e")
	w.same("commits", w.commits(), 3)
}

func TestAMessageInAnotherShapeIsKeptUntilItIsTakenAsData(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {kind: write, trigger: {topic: events}, to: {table: t}}`)
	w.messages(`{"id": 1}`)
	w.drain()
	retry := func() {
		_, err := w.user.Retry(w.ctx, w.reports()[0].Run, false)
		w.must(err)
		w.drain()
	}
	retry()
	for _, report := range w.reports() {
		w.failed(report, "message: data")
	}
	w.configure(`p: {` + ofData + `, to: {table: t}}`)
	retry()
	w.holds("SELECT id FROM t", "1")
}

func TestTheRejectedRowsOfASharedRunCanBeRetried(t *testing.T) {
	t.Parallel()
	bodies := objectsOf(30)
	for name, deliver := range map[string]func(*world){
		"messages": func(w *world) { w.messages(bodies...) },
		"files": func(w *world) {
			for n, body := range bodies {
				w.put(fmt.Sprintf("gs://b/in/%d.json", n), body)
			}
		},
		"calls": func(w *world) {
			for _, body := range bodies {
				w.start("p", `{"rows": [`+body+`]}`)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			const form = `p: {kind: write, trigger: {files: "gs://b/in/*", topic: events, message: data}, ` +
				`errors: reject, checks: {small: id < %d}, to: {table: t}}`
			w := newLocalWorld(t, fmt.Sprintf(form, 25))
			w.sql("CREATE TABLE t (id INT64)")
			w.atOnce(func() { deliver(w) })
			w.tidyAfter(time.Hour)
			for _, limit := range []int{28, 100} {
				w.configure(fmt.Sprintf(form, limit))
				for _, report := range w.reports() {
					w.ok(w.retryRejected(report.Run, false))
				}
				w.holds("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprintf("%d|%[1]d", min(limit, 30)))
			}
		})
	}
}

func TestAMessageThatLeavesAKeyOutKeepsItsValueAmongOthers(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, `p: {`+ofData+`, to: {table: t, mode: merge, keys: [id]}}`)
	w.sql("CREATE TABLE t AS SELECT 1 AS id, 'kept' AS v, 0 AS n")
	w.atOnce(func() {
		w.messages(`{"id":2,"v":"a","n":1}`, `{"id":3,"v":"b","n":1}`, `{"id":1,"n":1}`, `{"id":4,"v":"c","n":1}`)
	})
	w.drain()
	w.holds("SELECT v, n FROM t WHERE id = 1", "kept|1")
}
