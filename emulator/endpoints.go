package emulator

import (
	"context"
	"fmt"
	"net/http"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/bqsluice/sluice/emulator/eventarc"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/topics"
)

// Endpoints say where the stand-ins listen.
type Endpoints struct{ gcp.Endpoints }

// StorageClient returns a client of the Cloud Storage stand-in.
func (at Endpoints) StorageClient(ctx context.Context) (*storage.Client, error) {
	return storage.NewClient(ctx, at.REST(at.Storage, "/storage/v1/")...)
}

// EnsureBuckets creates the buckets that are missing.
func (at Endpoints) EnsureBuckets(ctx context.Context, names ...string) error {
	client, err := at.StorageClient(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, name := range names {
		err := client.Bucket(name).Create(ctx, Project, nil)
		if err != nil && !gcp.HasStatus(err, http.StatusConflict) {
			return fmt.Errorf("create the bucket %s: %w", name, err)
		}
	}
	return nil
}

// EnsureTopics creates the topics that are missing.
func (at Endpoints) EnsureTopics(ctx context.Context, names ...string) error {
	conn, err := grpc.NewClient(at.PubSub, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, name := range names {
		_, err := pubsubpb.NewPublisherClient(conn).CreateTopic(ctx, &pubsubpb.Topic{
			Name: topics.FullName(Project, name),
		})
		if err != nil && status.Code(err) != codes.AlreadyExists {
			return fmt.Errorf("create the topic %s: %w", name, err)
		}
	}
	return nil
}

// Provide creates the buckets and topics that a config names.
func (at Endpoints) Provide(ctx context.Context, cfg *config.Config) error {
	if err := at.EnsureBuckets(ctx, cfg.Buckets()...); err != nil {
		return err
	}
	return at.EnsureTopics(ctx, cfg.Topics()...)
}

// Follow sets up for a config what a deployment would: its buckets, its topics and its triggers.
func (e *Emulator) Follow(ctx context.Context, cfg *config.Config) error {
	var triggers []eventarc.Trigger
	for _, name := range cfg.Names() {
		pipeline := cfg.Pipelines[name]
		path := "/" + string(pipeline.Kind) + "-event"
		for _, glob := range []string{pipeline.Trigger.Files, pipeline.Trigger.Marker} {
			if config.BucketOf(glob) != "" {
				triggers = append(triggers, eventarc.Trigger{Bucket: config.BucketOf(glob), Path: path})
			}
		}
		if topic := pipeline.Trigger.Topic; topic != "" {
			triggers = append(triggers, eventarc.Trigger{Topic: topics.FullName(Project, topic), Path: path})
		}
	}
	e.SetTriggers(triggers)
	return e.Endpoints.Provide(ctx, cfg)
}
