package doctor_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloud.google.com/go/cloudtasks/apiv2/cloudtaskspb"
	"google.golang.org/grpc"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/doctor"
	"github.com/bqsluice/sluice/shared/gcp"
)

type pausedQueue struct {
	cloudtaskspb.UnimplementedCloudTasksServer
}

func (pausedQueue) GetQueue(context.Context, *cloudtaskspb.GetQueueRequest) (*cloudtaskspb.Queue, error) {
	return &cloudtaskspb.Queue{State: cloudtaskspb.Queue_PAUSED}, nil
}

// brokenProject answers as a project with one fault of each kind would.
func brokenProject(t *testing.T) gcp.Endpoints {
	mux := http.NewServeMux()
	answer := func(path string, status int, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	refuse := func(path string, status int, message string) {
		answer(path, status, fmt.Sprintf(`{"error": {"code": %d, "message": %q}}`, status, message))
	}
	const reads = `"storage.objects.get", "storage.objects.list"`
	answer(
		"/storage/v1/b/stage/iam/testPermissions",
		200,
		`{"permissions": [`+reads+`, "storage.objects.create", "storage.objects.delete"]}`,
	)
	answer(
		"/storage/v1/b/stage",
		200,
		`{"name": "stage", "location": "US-EAST1", "lifecycle": {"rule": [{"action": {"type": "Delete"}, `+
			`"condition": {"age": 30}}]}}`,
	)
	answer("/storage/v1/b/drop/iam/testPermissions", 200, `{"permissions": [`+reads+`]}`)
	answer("/storage/v1/b/out/iam/testPermissions", 200, `{"permissions": [`+reads+`]}`)
	answer(
		"/bigquery/v2/projects/acme/jobs",
		200,
		`{"jobReference": {"projectId": "acme"}, "status": {"state": "DONE"}}`,
	)
	answer("/bigquery/v2/projects/acme/datasets/eu/tables/t", 200, `{"location": "EU", "type": "TABLE"}`)
	refuse("/bigquery/v2/projects/acme/datasets/closed/tables/t", 403, "Access Denied")
	answer("/bigquery/v2/projects/acme/datasets/us/tables/t", 200, `{"location": "US", "type": "TABLE"}`)
	refuse("/bigquery/v2/projects/acme/datasets/us/tables/t/rowAccessPolicies", 403, "Access Denied")
	refuse(
		"/bigquery/v2/projects/off/jobs",
		403,
		"BigQuery API has not been used in project 1 before or it is disabled.",
	)
	refuse("/", 404, "Not found")
	rest := httptest.NewServer(mux)
	t.Cleanup(rest.Close)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	cloudtaskspb.RegisterCloudTasksServer(server, pausedQueue{})
	go server.Serve(listener) //nolint:errcheck // It returns once stopped.
	t.Cleanup(server.Stop)
	address := listener.Addr().String()
	return gcp.Endpoints{Storage: rest.URL, BigQuery: rest.URL, BigQueryGRPC: address, PubSub: address, Tasks: address}
}

func TestEachFaultComesWithItsFix(t *testing.T) {
	cfg, err := config.Parse("sluice.yaml", []byte(`
connections: {other: {project: "off", credentials: {impersonate: etl@acme.example}}}
staging: {bucket: stage, prefix: sluice}
pipelines:
  far: {kind: write, trigger: {files: "gs://drop/*"}, to: {table: eu.t}}
  new: {kind: write, trigger: {files: "gs://gone/*"}, to: {table: eu.new}}
  alter: {kind: write, to: {table: us.t, on_mismatch: alter}}
  closed: {kind: read, from: {table: closed.t}, to: {files: gs://out/}}
  other: {kind: read, connection: other, from: {table: d.t}}
`), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"bucket gs://drop": "", "connection default runs jobs in acme": "", "new writes eu.new": "",
		"bucket gs://gone":                            "gcloud storage buckets create gs://gone",
		"bucket gs://out":                             "gs://out --member user:ada --role roles/storage.objectUser",
		"bucket gs://stage":                           "--clear-lifecycle",
		"closed reads closed.t":                       "GRANT `roles/bigquery.dataViewer` ON SCHEMA `acme.closed`",
		"far writes eu.t":                             "--location EU",
		"connection other runs jobs in off":           "gcloud services enable bigquery.googleapis.com",
		"alter writes us.t":                           "bigquery.rowAccessPolicies.list",
		"connection other reaches the staging bucket": "--clear-lifecycle",
		"queue q": "gcloud tasks queues resume q",
	}
	findings := doctor.Examine(
		t.Context(),
		doctor.Subject{Config: cfg, Project: "acme", Endpoints: brokenProject(t), Queue: "q", Member: "user:ada"},
	)
	for _, finding := range findings {
		if fix, expected := want[finding.Check]; !expected || (fix == "") != (finding.Problem == "") ||
			!strings.Contains(finding.Fix, fix) {
			t.Errorf("got %+v, want the fix %q", finding, fix)
		}
	}
	if len(findings) != len(want) {
		t.Errorf("got %d findings, want %d", len(findings), len(want))
	}
}
