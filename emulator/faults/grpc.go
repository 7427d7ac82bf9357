package faults

import (
	"context"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxBeforeBreak bounds the messages that a stream sends before it breaks.
const maxBeforeBreak = 3

func injected(code codes.Code) error { return status.Error(code, "injected fault") }

// ServerOptions put faults in front of a gRPC server.
func (in *Injector) ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(in.unary), grpc.ChainStreamInterceptor(in.stream)}
}

func (in *Injector) unary(
	ctx context.Context, request any, call *grpc.UnaryServerInfo, next grpc.UnaryHandler,
) (any, error) {
	kinds := []Kind{Refused, RateLimited, Unacknowledged}
	if call.FullMethod == storagepb.BigQueryWrite_CreateWriteStream_FullMethodName {
		kinds = append(kinds, Lagging)
	}
	switch in.Draw(kinds...) {
	case Lagging:
		return nil, injected(codes.NotFound)
	case Refused:
		return nil, injected(codes.Unavailable)
	case RateLimited:
		return nil, injected(codes.ResourceExhausted)
	case Unacknowledged:
		_, _ = next(ctx, request)
		return nil, injected(codes.Unavailable)
	default:
		return next(ctx, request)
	}
}

func (in *Injector) stream(
	service any,
	stream grpc.ServerStream,
	_ *grpc.StreamServerInfo,
	next grpc.StreamHandler,
) error {
	switch in.Draw(Refused, BrokenStream) {
	case Refused:
		return injected(codes.Unavailable)
	case BrokenStream:
		breaking := &breakingStream{ServerStream: stream, left: in.below(maxBeforeBreak + 1)}
		if err := next(service, breaking); breaking.left >= 0 {
			return err
		}
		return injected(codes.Unavailable)
	default:
		return next(service, stream)
	}
}

// breakingStream loses a message and all after it. Where that message is an acknowledgement, the request has
// taken effect unknown to the caller.
type breakingStream struct {
	grpc.ServerStream
	left int
}

func (b *breakingStream) SendMsg(message any) error {
	if b.left--; b.left < 0 {
		return injected(codes.Unavailable)
	}
	return b.ServerStream.SendMsg(message)
}
