package pubsub

import (
	"cmp"
	"context"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const defaultAckSeconds = 10

// CreateSubscription fills in the service's default, which pstest lacks, and refuses what would never deliver.
func (s *Service) CreateSubscription(ctx context.Context, subscription *pb.Subscription) (*pb.Subscription, error) {
	if subscription.GetPushConfig().GetPushEndpoint() != "" {
		return nil, status.Error(codes.InvalidArgument, "The Pub/Sub stand-in does not support push subscriptions.")
	}
	subscription.AckDeadlineSeconds = cmp.Or(subscription.AckDeadlineSeconds, defaultAckSeconds)
	return s.GServer.CreateSubscription(ctx, subscription)
}

// offer hands published messages to pstest, and notes which of its IDs stand for theirs.
func (s *Service) offer(ctx context.Context, request *pb.PublishRequest, ids []string) error {
	// pstest keeps every message in memory, so it gets only those that someone can pull.
	listed, err := s.ListTopicSubscriptions(ctx, &pb.ListTopicSubscriptionsRequest{Topic: request.Topic})
	if err != nil || len(listed.Subscriptions) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	offered, err := s.GServer.Publish(ctx, request)
	for i, id := range offered.GetMessageIds() {
		s.publishedIDs[id] = ids[i]
	}
	return err
}

// restoreIDs gives pulled messages the IDs that their publisher and their events saw.
func (s *Service) restoreIDs(received []*pb.ReceivedMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range received {
		received[i] = proto.CloneOf(received[i])
		received[i].Message.MessageId = s.publishedIDs[received[i].Message.MessageId]
	}
}

// Pull gives a subscription's waiting messages.
func (s *Service) Pull(ctx context.Context, request *pb.PullRequest) (*pb.PullResponse, error) {
	reply, err := s.GServer.Pull(ctx, request)
	s.restoreIDs(reply.GetReceivedMessages())
	return reply, err
}

// StreamingPull gives them as they come.
func (s *Service) StreamingPull(stream pb.Subscriber_StreamingPullServer) error {
	return s.GServer.StreamingPull(pullStream{stream, s})
}

type pullStream struct {
	pb.Subscriber_StreamingPullServer
	service *Service
}

func (p pullStream) Send(reply *pb.StreamingPullResponse) error {
	p.service.restoreIDs(reply.ReceivedMessages)
	return p.Subscriber_StreamingPullServer.Send(reply)
}
