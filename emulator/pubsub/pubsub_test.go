package pubsub_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bqsluice/sluice/emulator/eventarc"
	"github.com/bqsluice/sluice/emulator/pubsub"
	"github.com/bqsluice/sluice/emulator/statedb"
)

const topic = "projects/local/topics/orders"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dir string) (service *pubsub.Service, router *eventarc.Router, stop func()) {
	db := must(statedb.Open(dir))
	router = must(eventarc.Open(db, time.Now, nil, 0))
	router.SetTriggers([]eventarc.Trigger{
		{Topic: topic, Path: "/write-event"},
		{Topic: topic + "2", Path: "/read-event"},
	})
	service = must(pubsub.Open(db, router, time.Now))
	must(service.CreateTopic(t.Context(), &pb.Topic{Name: topic}))
	return service, router, func() {
		router.Queue.Close()
		service.Close()
		db.Close()
	}
}

func request(to string, data ...byte) *pb.PublishRequest {
	return &pb.PublishRequest{Topic: to, Messages: []*pb.PubsubMessage{{Data: data}}}
}

func TestMessagesBecomeDurableEventsWithDistinctIDs(t *testing.T) {
	dir := t.TempDir()
	service, _, stop := open(t, dir)
	must(service.Publish(t.Context(), request(topic, 'a')))
	stop()
	service, router, stop := open(t, dir)
	defer stop()
	must(service.Publish(t.Context(), request(topic, 'a')))
	events := make(chan *event.Event, 2)
	function := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		events <- must(cehttp.NewEventFromHTTPRequest(r))
	}))
	defer function.Close()
	if err := router.Queue.Route(function.URL); err != nil {
		t.Fatal(err)
	}
	first, second := <-events, <-events
	if first.ID() == second.ID() || first.Source() != "//pubsub.googleapis.com/"+topic ||
		!strings.Contains(string(first.Data()), `"messageId":"`+first.ID()+`","data":"YQ=="`) {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestSubscribersPullAndLimitsHold(t *testing.T) {
	service, _, stop := open(t, t.TempDir())
	defer stop()
	const subscription = "projects/local/subscriptions/mine"
	must(service.CreateSubscription(t.Context(), &pb.Subscription{
		Name:               subscription,
		Topic:              topic,
		AckDeadlineSeconds: 10,
	}))
	must(service.Publish(t.Context(), request(topic, 'a')))
	pull := &pb.PullRequest{Subscription: subscription, MaxMessages: 1}
	pulled := must(service.Pull(t.Context(), pull)).ReceivedMessages
	if len(pulled) != 1 || string(pulled[0].Message.Data) != "a" {
		t.Errorf("pulled %v", pulled)
	}
	for refused, want := range map[*pb.PublishRequest]codes.Code{
		request(topic): codes.InvalidArgument,
		request(topic, make([]byte, 10_000_000)...): codes.InvalidArgument,
		request(topic+"2", 'a'):                     codes.NotFound,
	} {
		if _, err := service.Publish(t.Context(), refused); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
