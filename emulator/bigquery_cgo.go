//go:build cgo

package emulator

import (
	"context"
	"fmt"
	"net/http"

	"github.com/bqsluice/sluice/emulator/bigquery"
	"github.com/bqsluice/sluice/emulator/bigquery/analyzer"
)

// HasBigQuery reports whether this build has the BigQuery stand-in.
const HasBigQuery = true

// SQLParser gives what finds the syntax errors of a script of GoogleSQL.
func SQLParser() func(script string) error {
	parser := &analyzer.Analyzer{}
	return func(script string) error {
		_, err := parser.Parse(script)
		return err
	}
}

func openBigQuery(dir string, at Endpoints, options Options) (bigQuery, error) {
	client, err := at.StorageClient(context.Background())
	if err != nil {
		return nil, err
	}
	server, err := bigquery.Open(bigquery.Options{
		Dir:      dir,
		Storage:  client,
		Now:      options.Now,
		JobFault: options.Faults.JobReason,
	})
	if err != nil {
		return nil, fmt.Errorf("open the BigQuery stand-in: %w", err)
	}
	return server, nil
}

// withJobFaults lets the jobs of these requests, and no others, fail for passing reasons.
func withJobFaults(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(bigquery.WithFaults(r.Context())))
	})
}
