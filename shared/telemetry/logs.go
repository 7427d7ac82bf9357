package telemetry

import (
	"context"
	"io"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
)

// NewLogger writes one JSON object a line, with the fields that Cloud Logging reads, and ties each to its trace.
func NewLogger(w io.Writer, project string) *slog.Logger {
	return slog.New(
		tracedHandler{slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: renameForCloudLogging}), project},
	)
}

func renameForCloudLogging(groups []string, attr slog.Attr) slog.Attr {
	level, isLevel := attr.Value.Any().(slog.Level)
	switch {
	case len(groups) > 0:
	case attr.Key == slog.MessageKey:
		attr.Key = "message"
	case isLevel && level == slog.LevelWarn:
		return slog.String("severity", "WARNING")
	case isLevel:
		attr.Key = "severity"
	}
	return attr
}

type tracedHandler struct {
	slog.Handler
	project string
}

func (h tracedHandler) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record = record.Clone()
		record.AddAttrs(
			slog.String("logging.googleapis.com/trace", "projects/"+h.project+"/traces/"+span.TraceID().String()),
			slog.String("logging.googleapis.com/spanId", span.SpanID().String()),
			slog.Bool("logging.googleapis.com/trace_sampled", span.IsSampled()),
		)
	}
	return h.Handler.Handle(ctx, record)
}

func (h tracedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tracedHandler{h.Handler.WithAttrs(attrs), h.project}
}

func (h tracedHandler) WithGroup(name string) slog.Handler {
	return tracedHandler{h.Handler.WithGroup(name), h.project}
}
