package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/run"
)

func TestPublishReachesTriggersAndRESTSubscribers(t *testing.T) {
	u := newUser(t, "pipelines: {p: {kind: write, trigger: {topic: events}, to: {table: d.t}}}")
	const message = `{"rows": [{"id": 1}]}`
	u.mentions(u.fails(2, "publish", "events", message), "sluice dev")
	d := u.dev()
	subscription := "http://" + d.PubSub + "/v1/projects/local/subscriptions/mine"
	status, _ := u.call(http.MethodPut, subscription, `{"topic": "projects/local/topics/events"}`)
	u.same(status, http.StatusOK)
	id := strings.TrimSpace(u.sluice("publish", "events", message, "--attribute", "from=test"))
	_, pulled := u.call(http.MethodPost, subscription+":pull", `{"maxMessages": 1}`)
	u.mentions(pulled, `"`+id+`"`, `"test"`)
	u.same(u.ended(d.Console, 1)[0].Status, run.Succeeded)
	u.mentions(u.fails(1, "publish", "other", message), "other")
}
