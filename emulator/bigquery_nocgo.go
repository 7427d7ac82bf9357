//go:build !cgo

package emulator

import (
	"errors"
	"net/http"
)

// HasBigQuery reports whether this build has the BigQuery stand-in.
const HasBigQuery = false

// SQLParser is nil, since this build has none.
func SQLParser() func(script string) error { return nil }

func openBigQuery(string, Endpoints, Options) (bigQuery, error) {
	return nil, errors.New("this build has no BigQuery stand-in, which needs CGO_ENABLED=1 and a C compiler")
}

func withJobFaults(next http.Handler) http.Handler { return next }
