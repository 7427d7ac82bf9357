package trigger

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/topics"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	objectFinalized  = "google.cloud.storage.object.v1.finalized"
	messagePublished = "google.cloud.pubsub.topic.v1.messagePublished"
)

// Events is the function that takes a kind's CloudEvents. An event that can never work is acknowledged.
func Events(engine *engine.Engine, kind config.Kind) http.HandlerFunc {
	return Bounded(engine, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, MaxBodyBytes)
		e, err := cehttp.NewEventFromHTTPRequest(r)
		if err != nil {
			Problem(w, r, failure.Invalid("the request is not a CloudEvent: %w", err))
			return
		}
		ctx := r.Context()
		switch err := onEvent(ctx, engine, kind, *e); {
		case failure.Final(err):
			slog.WarnContext(ctx, "an event was dropped", "id", e.ID(), "type", e.Type(), "error", err)
		case err != nil:
			slog.WarnContext(ctx, "an event will be tried again", "id", e.ID(), "error", err)
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
}

func onEvent(ctx context.Context, engine *engine.Engine, kind config.Kind, e event.Event) error {
	switch e.Type() {
	case objectFinalized:
		return onObject(ctx, engine, kind, e)
	case messagePublished:
		return onMessage(ctx, engine, kind, e)
	}
	return failure.Invalid("its type is not one that starts a pipeline")
}

func onObject(ctx context.Context, engine *engine.Engine, kind config.Kind, e event.Event) error {
	var data struct {
		Bucket     string      `json:"bucket"`
		Name       string      `json:"name"`
		Generation json.Number `json:"generation"`
		Size       json.Number `json:"size"`
		CRC        []byte      `json:"crc32c"`
		Created    time.Time   `json:"timeCreated"`
	}
	err := json.Unmarshal(e.Data(), &data)
	object := blob.Object{URI: "gs://" + data.Bucket + "/" + data.Name, Created: data.Created}
	if err == nil {
		object.Generation, err = data.Generation.Int64()
	}
	if err != nil {
		return failure.Invalid("its data is not an object with a generation")
	}
	if object.Size, err = data.Size.Int64(); err != nil || len(data.CRC) != 4 {
		object.Size = blob.UnknownSize
	} else {
		object.CRC = binary.BigEndian.Uint32(data.CRC)
	}
	return engine.Arrived(ctx, kind, object)
}

// published is a Pub/Sub message, and the topic that it came from.
type published struct {
	Data       []byte            `json:"data"`
	Attributes map[string]string `json:"attributes"`
	ID         string            `json:"messageId"`
	Time       time.Time         `json:"publishTime"`
	topic      string
}

func onMessage(ctx context.Context, engine *engine.Engine, kind config.Kind, e event.Event) error {
	var data struct {
		Message published `json:"message"`
	}
	if json.Unmarshal(e.Data(), &data) != nil {
		return failure.Invalid("its data is not a Pub/Sub message")
	}
	m, c := data.Message, engine.Config()
	m.ID, m.topic = cmp.Or(m.ID, e.ID()), e.Source()
	var errs []error
	for _, name := range c.Names() {
		switch pipeline := c.Pipelines[name]; {
		case pipeline.Kind != kind || !isTopic(m.topic, pipeline.Trigger.Topic):
		case pipeline.Trigger.Message == config.MessageData:
			errs = append(errs, engine.Received(ctx, name, m.described(), m.Data))
		default:
			_, err := engine.Start(ctx, m.request(engine, name, pipeline))
			errs = append(errs, err)
		}
	}
	return failure.Join(errs...)
}

// described gives Sluice's own messages the ID that they keep when they are published twice.
func (m published) described() source.Message {
	own := m.Attributes[topics.IDAttribute]
	return source.Message{ID: cmp.Or(own, m.ID), Published: m.Time, Repeatable: own != ""}
}

// request reads the message as Sluice's envelope. Any other is kept with its failed run.
func (m published) request(engine *engine.Engine, name string, pipeline config.Pipeline) order.Request {
	message := m.described()
	plain := order.Request{Pipeline: name, Identity: "message " + m.topic + " " + message.ID, Unattended: true}
	if strings.HasPrefix(m.Attributes["ce-type"], "sluice.run.") && pipeline.Kind != config.KindWrite {
		return plain // Another pipeline's notification is only a signal to start.
	}
	request := plain
	err := decode(engine, pipeline, m.Data, &request)
	if err == nil {
		return request
	}
	plain.Refusal = "the message: " + err.Error()
	if !pipeline.FindsOwnInput() {
		plain.Refusal += ". It is kept: if its body is rows, set trigger.message: data and retry this run"
		plain.Body = &order.Body{Format: source.MessageBody, Content: m.Data, Message: &message}
	}
	return plain
}

func isTopic(source, topic string) bool {
	if strings.HasPrefix(topic, "projects/") {
		return strings.HasSuffix(source, "/"+topic)
	}
	return topic != "" && path.Base(source) == topic
}
