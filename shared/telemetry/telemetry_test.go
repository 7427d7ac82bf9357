package telemetry_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/bqsluice/sluice/shared/telemetry"
)

func TestARequestsLogsSpansAndMetricsFollowItsTrace(t *testing.T) {
	var received sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Store(r.URL.Path, body)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	exporter, err := telemetry.Start(t.Context(), "acme")
	if err != nil {
		t.Fatal(err)
	}
	defer exporter.Close()

	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	var logged bytes.Buffer
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Header.Set("traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
	exporter.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		ctx, span := otel.Tracer("test").Start(r.Context(), "shard")
		defer span.End()
		counter, _ := otel.Meter("test").Int64Counter("test.rows")
		counter.Add(ctx, 1)
		telemetry.NewLogger(&logged, "acme").With("run", "r1").WarnContext(ctx, "slow", "shard", 3)
	})).ServeHTTP(httptest.NewRecorder(), request)

	var entry map[string]any
	if err := json.Unmarshal(logged.Bytes(), &entry); err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]any{
		"severity": "WARNING", "message": "slow", "run": "r1", "shard": 3.0,
		"logging.googleapis.com/trace": "projects/acme/traces/" + traceID,
	} {
		if entry[field] != want {
			t.Errorf("%s is %v, want %v", field, entry[field], want)
		}
	}
	rawID, _ := hex.DecodeString(traceID)
	for path, want := range map[string][]byte{"/v1/traces": rawID, "/v1/metrics": []byte("test.rows")} {
		if body, ok := received.Load(path); !ok || !bytes.Contains(body.([]byte), want) {
			t.Errorf("%s did not get %q by the end of the request", path, want)
		}
	}
}
