package latency

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// ServerOptions make each call to a gRPC server take some time. A stream takes it once, and then the time of its
// bytes.
func (m *Model) ServerOptions(takes time.Duration) []grpc.ServerOption {
	if m == nil {
		return nil
	}
	unary := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		m.wait(ctx, takes)
		m.carry(ctx, sizeOf(request))
		return next(ctx, request)
	}
	stream := func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		m.wait(stream.Context(), takes)
		return next(service, slowStream{stream, m})
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(stream)}
}

func sizeOf(message any) int { return proto.Size(message.(proto.Message)) }

type slowStream struct {
	grpc.ServerStream
	model *Model
}

func (s slowStream) SendMsg(message any) error {
	s.model.carry(s.Context(), sizeOf(message))
	return s.ServerStream.SendMsg(message)
}

func (s slowStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil {
		s.model.carry(s.Context(), sizeOf(message))
	}
	return err
}
