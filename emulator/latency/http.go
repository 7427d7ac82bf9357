package latency

import (
	"context"
	"io"
	"net/http"
	"strings"
)

const tooManyWrites = `{"error":{"code":429,"message":"The object exceeded the rate limit for object mutation ` +
	`operations.","errors":[{"reason":"rateLimitExceeded"}]}}`

// Storage puts the model in front of Cloud Storage. Of uploads that race for one name, all but the first get 429.
func (m *Model) Storage(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		release, first := m.claim(r)
		defer release()
		m.wait(r.Context(), StorageCall)
		if first {
			m.serveOverLink(next, w, r)
			return
		}
		// A client that is still sending would see a broken pipe instead of the answer.
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, tooManyWrites)
	})
}

// claim takes the name that a request creates, if it creates one, until release is called.
func (m *Model) claim(r *http.Request) (release func(), first bool) {
	query := r.URL.Query()
	if !strings.HasPrefix(r.URL.Path, "/upload/") || !query.Has("name") || query.Has("upload_id") {
		return func() {}, true
	}
	name := r.URL.Path + "/" + query.Get("name")
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.creating[name] {
		return func() {}, false
	}
	m.creating[name] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.creating, name)
	}, true
}

// BigQuery puts the model in front of BigQuery's REST API, and marks each request for Of.
func (m *Model) BigQuery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		takes := BigQueryCall
		forJobs := strings.HasSuffix(r.URL.Path, "/jobs") || strings.HasSuffix(r.URL.Path, "/queries")
		if forJobs && r.Method == http.MethodPost {
			takes = JobStart
		}
		m.wait(r.Context(), takes)
		m.serveOverLink(next, w, r.WithContext(context.WithValue(r.Context(), modelKey{}, m)))
	})
}

func (m *Model) serveOverLink(next http.Handler, w http.ResponseWriter, r *http.Request) {
	carry := func(bytes int) { m.carry(r.Context(), bytes) }
	slowed := *r
	slowed.Body = slowBody{r.Body, carry}
	next.ServeHTTP(slowWriter{w, carry}, &slowed)
}

type slowBody struct {
	io.ReadCloser
	carry func(bytes int)
}

func (b slowBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.carry(n)
	return n, err
}

type slowWriter struct {
	http.ResponseWriter
	carry func(bytes int)
}

func (w slowWriter) Write(p []byte) (int, error) {
	w.carry(len(p))
	return w.ResponseWriter.Write(p)
}

// Unwrap lets an http.ResponseController reach the connection.
func (w slowWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
