// Package telemetry sends logs to Cloud Logging, and traces and metrics to any OTLP endpoint.
package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"
)

const (
	flushTimeout = 2 * time.Second
	// Cloud Monitoring refuses points of one series that are under five seconds apart.
	metricInterval = 10 * time.Second
)

// Exporter holds spans and measurements until they are sent. A nil Exporter sends nothing.
type Exporter struct {
	traces      *trace.TracerProvider
	metrics     *metric.MeterProvider
	metricsTurn rate.Sometimes
}

// Start makes OpenTelemetry's global API export to OTEL_EXPORTER_OTLP_ENDPOINT. Without that variable it returns
// nil. OpenTelemetry's other variables, such as OTEL_TRACES_SAMPLER, apply too.
func Start(ctx context.Context, project string) (*Exporter, error) {
	otel.SetTextMapPropagator(propagation.TraceContext{})
	endpoint := os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
	if endpoint == "" {
		return nil, nil
	}
	client, err := clientFor(ctx, endpoint)
	if err != nil {
		return nil, fmt.Errorf("connecting to OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	spans, spansErr := otlptracehttp.New(ctx, otlptracehttp.WithHTTPClient(client))
	points, pointsErr := otlpmetrichttp.New(ctx, otlpmetrichttp.WithHTTPClient(client))
	source, sourceErr := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", cmp.Or(os.Getenv("K_SERVICE"), "sluice")),
		attribute.String("service.instance.id", rand.Text()),
		attribute.String("gcp.project_id", project),
	), resource.WithFromEnv())
	if err := errors.Join(spansErr, pointsErr, sourceErr); err != nil {
		return nil, fmt.Errorf("setting up OpenTelemetry: %w", err)
	}
	e := &Exporter{
		traces: trace.NewTracerProvider(trace.WithBatcher(spans), trace.WithResource(source)),
		metrics: metric.NewMeterProvider(
			metric.WithReader(metric.NewPeriodicReader(points)),
			metric.WithResource(source),
		),
		metricsTurn: rate.Sometimes{Interval: metricInterval},
	}
	otel.SetTracerProvider(e.traces)
	otel.SetMeterProvider(e.metrics)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("telemetry was not sent", "error", err) }))
	return e, nil
}

// clientFor gives the application's credentials to Google's endpoint, and to no other.
func clientFor(ctx context.Context, endpoint string) (*http.Client, error) {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "https" || !strings.HasSuffix(parsed.Hostname(), ".googleapis.com") {
		return &http.Client{}, err
	}
	client, _, err := htransport.NewClient(
		ctx,
		option.WithScopes("https://www.googleapis.com/auth/cloud-platform"),
		option.WithTelemetryDisabled(),
	)
	return client, err
}

// Flush sends what is held. Cloud Run gives an instance CPU only during a request, so each request ends with it.
func (e *Exporter) Flush(ctx context.Context) {
	if e == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	err := e.traces.ForceFlush(ctx)
	e.metricsTurn.Do(func() { err = errors.Join(err, e.metrics.ForceFlush(ctx)) })
	if err != nil {
		otel.Handle(err)
	}
}

// Close sends the last of what is held.
func (e *Exporter) Close() error {
	if e == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return errors.Join(e.traces.Shutdown(ctx), e.metrics.Shutdown(ctx))
}

// CloseAtShutdown sends the last measurements when Cloud Run stops the instance, and then ends the process.
func (e *Exporter) CloseAtShutdown() {
	if e == nil {
		return
	}
	stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	context.AfterFunc(stopping, func() {
		if err := e.Close(); err != nil {
			otel.Handle(err)
		}
		os.Exit(0)
	})
}

// Handler continues the trace that a request's traceparent header names, and flushes when the request ends.
func (e *Exporter) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := otel.GetTextMapPropagator().Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		defer e.Flush(ctx)
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
