// Package eventarc stands in for Eventarc: it sends new objects and messages to functions as binary CloudEvents.
package eventarc

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/delivery"
	"github.com/bqsluice/sluice/emulator/faults"
)

const (
	objectFinalized  = "google.cloud.storage.object.v1.finalized"
	messagePublished = "google.cloud.pubsub.topic.v1.messagePublished"
	// ackDeadline is the one that a deployment sets.
	ackDeadline = 600 * time.Second
	// concurrency is about what Pub/Sub has in flight to a deployment under load.
	concurrency = 1000
)

// Trigger sends the events of one bucket or one topic to a function.
type Trigger struct {
	Bucket string
	// Topic is a full name, as in projects/local/topics/orders.
	Topic string
	// Path is the function's path, such as /write-event.
	Path string
}

// Message is a Pub/Sub message as its event shows it.
type Message struct {
	ID          string            `json:"messageId"`
	Data        []byte            `json:"data,omitempty"`
	Attributes  map[string]string `json:"attributes,omitempty"`
	OrderingKey string            `json:"orderingKey,omitempty"`
	PublishTime time.Time         `json:"publishTime"`
}

// Router turns what happens into deliveries.
type Router struct {
	// Queue delivers the events once it is given a route.
	Queue    *delivery.Queue
	now      func() time.Time
	triggers atomic.Pointer[[]Trigger]
}

// Open opens a router with no triggers, and with the events that it had not yet delivered.
// Each event comes delay after its cause.
func Open(db *bbolt.DB, now func() time.Time, injector *faults.Injector, delay time.Duration) (*Router, error) {
	queue, err := delivery.Open(db, delivery.Options{
		Name: "events", Now: now, Concurrency: concurrency, Delay: delay, Headers: renumber,
		// Eventarc's first pause is 10 s, which is too long to sit through on a laptop.
		MinBackoff: 500 * time.Millisecond, MaxBackoff: 600 * time.Second, MaxAge: 24 * time.Hour,
		Faults: injector, FaultKinds: []faults.Kind{faults.Late, faults.Repeated, faults.Overlapping},
	})
	router := &Router{Queue: queue, now: now}
	router.SetTriggers(nil)
	return router, err
}

// SetTriggers replaces the triggers.
func (r *Router) SetTriggers(triggers []Trigger) {
	var distinct []Trigger
	for _, trigger := range triggers {
		if !slices.Contains(distinct, trigger) {
			distinct = append(distinct, trigger)
		}
	}
	r.triggers.Store(&distinct)
}

// Finalized queues the events for a new generation, in the transaction that stores it.
func (r *Router) Finalized(tx *bbolt.Tx, bucket, name string, generation int64, resource any) error {
	header := http.Header{
		"Ce-Type":    {objectFinalized},
		"Ce-Source":  {"//storage.googleapis.com/projects/_/buckets/" + bucket},
		"Ce-Id":      {strconv.FormatInt(generation, 10)},
		"Ce-Bucket":  {bucket},
		"Ce-Subject": {headerText("objects/" + name)},
	}
	return r.emit(tx, func(t Trigger) bool { return t.Bucket == bucket }, header, resource)
}

// Published queues the events for a message.
func (r *Router) Published(tx *bbolt.Tx, topic string, message Message) error {
	header := http.Header{
		"Ce-Type":   {messagePublished},
		"Ce-Source": {"//pubsub.googleapis.com/" + topic},
		"Ce-Id":     {message.ID},
	}
	subscription := path.Dir(path.Dir(topic)) + "/subscriptions/eventarc-" + path.Base(topic)
	return r.emit(
		tx,
		func(t Trigger) bool { return t.Topic == topic },
		header,
		map[string]any{"subscription": subscription, "message": message},
	)
}

func (r *Router) emit(tx *bbolt.Tx, wants func(Trigger) bool, header http.Header, data any) error {
	header.Set("Ce-Specversion", "1.0")
	header.Set("Ce-Time", r.now().UTC().Format(time.RFC3339Nano))
	header.Set("Content-Type", "application/json")
	for _, trigger := range *r.triggers.Load() {
		if !wants(trigger) {
			continue
		}
		body, err := json.Marshal(data)
		if err != nil {
			return err
		}
		name := header.Get("Ce-Type") + "/" + header.Get("Ce-Id") + trigger.Path
		call := &delivery.Call{
			Name:     name,
			Method:   http.MethodPost,
			Target:   trigger.Path,
			Header:   header,
			Body:     body,
			Deadline: ackDeadline,
		}
		if err := r.Queue.Add(tx, call); err != nil {
			return err
		}
	}
	return nil
}

// renumber gives each delivery of an object's event its own ID, since Cloud Storage's repeats do not share one.
func renumber(call delivery.Call, header http.Header) {
	if header.Get("Ce-Type") == objectFinalized {
		header.Set("Ce-Id", header.Get("Ce-Id")+strconv.Itoa(call.Attempts))
	}
}

// headerText percent-encodes what the HTTP binding of CloudEvents does not allow in a header.
func headerText(text string) string {
	var encoded []byte
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || b == '"' || b == '%' {
			encoded = fmt.Appendf(encoded, "%%%02X", b)
		} else {
			encoded = append(encoded, b)
		}
	}
	return string(encoded)
}
