package run

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
)

const instrumentation = "github.com/bqsluice/sluice"

// trace starts a span. An error's text may quote a row, so the span only says that there was one.
func trace(ctx context.Context, name, run string, more ...attribute.KeyValue) (context.Context, func(*error)) {
	ctx, span := otel.Tracer(instrumentation).Start(ctx, name)
	span.SetAttributes(append(more, attribute.String("run", run))...)
	return ctx, func(err *error) {
		if *err != nil {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// announce logs a run's end, without its error's text.
func announce(ctx context.Context, report Report) {
	level := slog.LevelInfo
	if report.Status == Failed {
		level = slog.LevelError
	}
	slog.Log(ctx, level, "run ended",
		"run", report.Run,
		"pipeline", report.Pipeline,
		"status", string(report.Status),
		"committed", report.Committed,
		"rows_read", report.Rows.Read,
		"rows_rejected", report.Rows.Rejected)
}

// count adds a run that has ended to the metrics.
func count(ctx context.Context, report Report) {
	labels := metric.WithAttributes(
		attribute.String("pipeline", report.Pipeline),
		attribute.String("status", string(report.Status)))
	amounts := map[string]int64{
		"sluice.runs":          1,
		"sluice.rows.read":     report.Rows.Read,
		"sluice.rows.rejected": report.Rows.Rejected,
		"sluice.bytes_billed":  report.BytesBilled,
	}
	for name, amount := range amounts {
		if counter, err := otel.Meter(instrumentation).Int64Counter(name); err == nil {
			counter.Add(ctx, amount, labels)
		}
	}
}

// TraceArrival starts the span of something that comes to an inbox, and has no run yet.
func TraceArrival(ctx context.Context) (_ context.Context, end func(*error)) {
	return trace(ctx, "arrival", "")
}
