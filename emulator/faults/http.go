package faults

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// Handler puts faults in front of a REST service. rateLimitStatus is how the service refuses a busy caller:
// 429 for Cloud Storage, 403 for BigQuery.
func (in *Injector) Handler(next http.Handler, rateLimitStatus int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch in.Draw(Refused, RateLimited, Unacknowledged, CutOff) {
		case Refused:
			fail(w, r, http.StatusServiceUnavailable, "backendError")
		case RateLimited:
			fail(w, r, rateLimitStatus, "rateLimitExceeded")
		case Unacknowledged:
			next.ServeHTTP(unheard{http.Header{}}, r)
			fail(w, r, http.StatusServiceUnavailable, "backendError")
		case CutOff:
			next.ServeHTTP(&cutWriter{ResponseWriter: w, left: -1}, r)
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func fail(w http.ResponseWriter, r *http.Request, status int, reason string) {
	// A client that is still sending would see a broken pipe instead of the answer.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(
		w,
		`{"error":{"code":%d,"message":"injected fault","errors":[{"reason":%q,"message":"injected fault"}]}}`,
		status,
		reason,
	)
}

// unheard takes an answer that never reaches the caller.
type unheard struct{ header http.Header }

func (u unheard) Header() http.Header     { return u.header }
func (unheard) WriteHeader(int)           {}
func (unheard) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

// cutWriter lets half of an answer through.
type cutWriter struct {
	http.ResponseWriter
	// left is how many more bytes pass, or -1 before the first.
	left int
}

func (c *cutWriter) Write(p []byte) (int, error) {
	if c.left < 0 {
		length, err := strconv.Atoi(c.Header().Get("Content-Length"))
		if err != nil {
			length = len(p)
		}
		c.left = length / 2
	}
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; err == nil && n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		err = io.ErrClosedPipe
	}
	return n, err
}
