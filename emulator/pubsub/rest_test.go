package pubsub_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/option"
	rest "google.golang.org/api/pubsub/v1"

	"github.com/bqsluice/sluice/shared/gcp"
)

func TestGooglesRESTClientPublishesPullsAndAcknowledges(t *testing.T) {
	service, _, stop := open(t, t.TempDir())
	defer stop()
	server := httptest.NewServer(service.REST())
	defer server.Close()
	api := must(rest.NewService(t.Context(), option.WithEndpoint(server.URL), option.WithoutAuthentication())).Projects
	const other, subscription = "projects/local/topics/other", "projects/local/subscriptions/mine"

	must(api.Topics.Create(other, &rest.Topic{}).Do())
	must(api.Subscriptions.Create(subscription, &rest.Subscription{Topic: other}).Do())
	listed := must(api.Topics.Subscriptions.List(other).Do()).Subscriptions
	if len(must(api.Topics.List("projects/local").Do()).Topics) != 2 || !slices.Equal(listed, []string{subscription}) {
		t.Errorf("the topic has the subscriptions %v", listed)
	}
	messages := &rest.PublishRequest{Messages: []*rest.PubsubMessage{{Data: "aGk="}}}
	id := must(api.Topics.Publish(other, messages).Do()).MessageIds[0]
	pull := api.Subscriptions.Pull(subscription, &rest.PullRequest{MaxMessages: 5, ReturnImmediately: true})
	pulled := must(pull.Do()).ReceivedMessages
	if len(pulled) != 1 || pulled[0].Message.Data != "aGk=" || pulled[0].Message.MessageId != id {
		t.Fatalf("published %s, and pulled %+v", id, pulled)
	}
	acks := []string{pulled[0].AckId}
	giveBack := api.Subscriptions.ModifyAckDeadline(subscription, &rest.ModifyAckDeadlineRequest{AckIds: acks})
	must(giveBack.Do())
	if len(must(pull.Do()).ReceivedMessages) != 1 {
		t.Error("a message that was given back did not come again")
	}
	must(api.Subscriptions.Acknowledge(subscription, &rest.AcknowledgeRequest{AckIds: acks}).Do())
	must(giveBack.Do())
	if len(must(pull.Do()).ReceivedMessages) != 0 {
		t.Error("an acknowledged message came again")
	}

	_, taken := api.Topics.Create(other, &rest.Topic{}).Do()
	_, missing := api.Topics.Publish(other+"2", messages).Do()
	_, notBase64 := api.Topics.Publish(other, &rest.PublishRequest{Messages: []*rest.PubsubMessage{{Data: "{}"}}}).Do()
	_, unknown := api.Snapshots.List("projects/local").Do()
	if !gcp.HasStatus(taken, 409) || !gcp.HasStatus(missing, 404) || !gcp.HasStatus(notBase64, 400) ||
		!strings.Contains(unknown.Error(), "does not support") {
		t.Errorf("got %v, %v, %v and %v", taken, missing, notBase64, unknown)
	}
}
