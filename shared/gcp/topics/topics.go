// Package topics publishes to Pub/Sub.
package topics

import (
	"context"
	"fmt"
	"strings"
	"sync"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/bqsluice/sluice/shared/gcp"
)

// IDAttribute names the attribute that is the same on every repeat of a message from Sluice.
const IDAttribute = "sluice-id"

// Message is data with attributes.
type Message = pubsubpb.PubsubMessage

// Publisher connects when it first publishes.
type Publisher struct {
	endpoints gcp.Endpoints
	project   string

	mu     sync.Mutex
	client *pubsub.TopicAdminClient
}

// New makes a Publisher, for which a bare topic name is in the project.
func New(endpoints gcp.Endpoints, project string) *Publisher {
	return &Publisher{endpoints: endpoints, project: project}
}

// FullName gives projects/P/topics/T for a topic that may be named by T alone.
func FullName(project, topic string) string {
	if strings.HasPrefix(topic, "projects/") {
		return topic
	}
	return "projects/" + project + "/topics/" + topic
}

// Publish sends messages in one request: at most 1,000 of them, and 10 MB.
func (p *Publisher) Publish(ctx context.Context, topic string, messages ...*Message) error {
	_, err := p.PublishForIDs(ctx, topic, messages...)
	return err
}

// PublishForIDs also gives the IDs that the service chose.
func (p *Publisher) PublishForIDs(ctx context.Context, topic string, messages ...*Message) ([]string, error) {
	client, err := p.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting to Pub/Sub: %w", err)
	}
	reply, err := client.Publish(ctx, &pubsubpb.PublishRequest{Topic: FullName(p.project, topic), Messages: messages})
	return reply.GetMessageIds(), gcp.Wrap(err, "publishing to %s", topic)
}

func (p *Publisher) connect(ctx context.Context) (*pubsub.TopicAdminClient, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if p.client == nil {
		p.client, err = pubsub.NewTopicAdminClient(context.WithoutCancel(ctx), p.endpoints.GRPC(p.endpoints.PubSub)...)
	}
	return p.client, err
}

// Close frees the connection.
func (p *Publisher) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client == nil {
		return nil
	}
	return p.client.Close()
}
