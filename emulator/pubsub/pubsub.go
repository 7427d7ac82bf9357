// Package pubsub stands in for Pub/Sub. It is Google's pstest, with the service's limits and with durable events.
package pubsub

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"go.etcd.io/bbolt"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/bqsluice/sluice/emulator/eventarc"
	"github.com/bqsluice/sluice/emulator/statedb"
)

// The limits of Pub/Sub.
const (
	maxRequestBytes = 10_000_000
	maxMessages     = 1000
	maxAttributes   = 100
	maxKeyBytes     = 256
	maxValueBytes   = 1024
)

const idTable = "pubsub/ids"

// Service answers the Pub/Sub API. Topics and subscriptions last as long as the process.
type Service struct {
	*pstest.GServer
	fake   *pstest.Server
	db     *bbolt.DB
	events *eventarc.Router
	now    func() time.Time

	mu sync.Mutex
	// publishedIDs gives, for each ID of pstest's, the one that its message was published under.
	publishedIDs map[string]string
}

// Open starts a service with no topics.
func Open(db *bbolt.DB, events *eventarc.Router, now func() time.Time) (*Service, error) {
	if err := statedb.Ensure(db, []byte(idTable)); err != nil {
		return nil, err
	}
	fake := pstest.NewServerWithAddress("127.0.0.1:0")
	fake.SetTimeNowFunc(now)
	return &Service{
		GServer: &fake.GServer, fake: fake, db: db, events: events, now: now, publishedIDs: map[string]string{},
	}, nil
}

// Close ends the subscriptions.
func (s *Service) Close() { _ = s.fake.Close() }

// Register adds the service to a server.
func (s *Service) Register(server *grpc.Server) {
	pb.RegisterPublisherServer(server, s)
	pb.RegisterSubscriberServer(server, s)
}

// Publish hands messages to triggers and to subscriptions.
func (s *Service) Publish(ctx context.Context, request *pb.PublishRequest) (*pb.PublishResponse, error) {
	if err := check(request); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if _, err := s.GetTopic(ctx, &pb.GetTopicRequest{Topic: request.Topic}); err != nil {
		return nil, err
	}
	// pstest numbers messages from 0 in each process, so its IDs would make new messages look like repeats.
	reply := &pb.PublishResponse{}
	err := s.db.Update(func(tx *bbolt.Tx) error {
		for _, m := range request.Messages {
			id, err := statedb.NextID(tx.Bucket([]byte(idTable)), s.now())
			if err != nil {
				return err
			}
			message := eventarc.Message{
				ID:          strconv.FormatInt(id, 10),
				Data:        m.Data,
				Attributes:  m.Attributes,
				OrderingKey: m.OrderingKey,
				PublishTime: s.now().UTC(),
			}
			reply.MessageIds = append(reply.MessageIds, message.ID)
			if err := s.events.Published(tx, request.Topic, message); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return reply, s.offer(ctx, request, reply.MessageIds)
}

func check(request *pb.PublishRequest) error {
	if len(request.Messages) == 0 || len(request.Messages) > maxMessages {
		return errors.New("a request holds 1 to 1000 messages")
	}
	if proto.Size(request) > maxRequestBytes {
		return errors.New("request payload size exceeds the limit: 10000000 bytes")
	}
	for _, message := range request.Messages {
		if len(message.Data) == 0 && len(message.Attributes) == 0 {
			return errors.New("a message needs data or an attribute")
		}
		if len(message.Attributes) > maxAttributes {
			return errors.New("a message has at most 100 attributes")
		}
		for key, value := range message.Attributes {
			reserved := strings.HasPrefix(key, "goog") && !strings.HasPrefix(key, "googclient_")
			if key == "" || reserved || len(key) > maxKeyBytes || len(value) > maxValueBytes {
				return errors.New(
					"an attribute's key has 1 to 256 bytes and does not start with goog, " +
						"and its value has at most 1024",
				)
			}
		}
	}
	return nil
}
