// Package notify tells a topic or a URL of a run's end, as a CloudEvent.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/topics"
)

const notifyTimeout = 10 * time.Second

const topicStep = "notified topic"

// Notice is what is told.
type Notice struct {
	Pipeline string
	// Outcome is succeeded or failed.
	Outcome string
	At      time.Time
	Data    any
}

// Notifier sends one run's notice.
type Notifier struct {
	Settings  config.Notify
	Publisher *topics.Publisher
	Steps     *step.Runner
}

// Send may tell twice. The event's ID is the run's, for the receiver to drop the repeat.
func (n Notifier) Send(ctx context.Context, notice Notice) error {
	settings := n.Settings
	isWanted := len(settings.On) == 0 || slices.Contains(settings.On, notice.Outcome)
	if !isWanted || (settings.Topic == "" && settings.URL == "") {
		return nil
	}
	ended := event.New()
	ended.SetID(n.Steps.Journal.Run)
	ended.SetType("sluice.run." + notice.Outcome)
	ended.SetSource("//sluice/pipelines/" + url.PathEscape(notice.Pipeline))
	ended.SetTime(notice.At)
	if err := ended.SetData(event.ApplicationJSON, notice.Data); err != nil {
		return err
	}
	err := n.publish(ctx, ended)
	if settings.URL == "" || (err != nil && !failure.Final(err)) {
		return err
	}
	return cmp.Or(post(ctx, string(settings.URL), ended), err)
}

func (n Notifier) publish(ctx context.Context, ended event.Event) error {
	if n.Settings.Topic == "" || n.Steps.Journal.Has(topicStep) {
		return nil
	}
	attributes := map[string]string{
		"ce-specversion":   ended.SpecVersion(),
		"ce-id":            ended.ID(),
		"ce-type":          ended.Type(),
		"ce-source":        ended.Source(),
		"ce-time":          ended.Time().Format(time.RFC3339Nano),
		"content-type":     ended.DataContentType(),
		topics.IDAttribute: ended.ID(),
	}
	err := n.Publisher.Publish(ctx, n.Settings.Topic, &topics.Message{Data: ended.Data(), Attributes: attributes})
	if err != nil || n.Settings.URL == "" {
		return err
	}
	return n.Steps.Record(ctx, topicStep, true) // The URL may take many tries, which the topic is spared.
}

// post keeps the address out of its errors, because it may hold a secret.
func post(ctx context.Context, address string, ended event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return failure.New("notify.url is not a URL")
	}
	if err := cehttp.WriteRequest(ctx, binding.ToMessage(&ended), request); err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("calling notify.url: %w", failed.Err)
	}
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	code := response.StatusCode
	asksToWait := code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	switch {
	case code < http.StatusMultipleChoices:
		return nil
	case code < http.StatusInternalServerError && !asksToWait:
		return failure.New("notify.url answered %s", response.Status)
	}
	return fmt.Errorf("notify.url answered %s", response.Status)
}
