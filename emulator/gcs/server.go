// Package gcs stands in for Cloud Storage: its JSON API, and reads through its XML API.
package gcs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/statedb"
)

const (
	bucketTable  = "gcs/buckets"
	objectTable  = "gcs/objects"
	contentTable = "gcs/content"
	maxJSONBytes = 1 << 20
)

// Options configure a server.
type Options struct {
	// Dir holds the content of large objects.
	Dir string
	Now func() time.Time
	// Finalized hears of each new generation, inside the transaction that stores it.
	Finalized func(tx *bbolt.Tx, bucket, name string, generation int64, resource any) error
	// BeforeUpload, if set, is called as each upload arrives.
	BeforeUpload func()
}

// Server answers Cloud Storage's HTTP requests. Buckets keep no old generations.
type Server struct {
	options          Options
	db               *bbolt.DB
	blobDir, tempDir string
	json, xml        *http.ServeMux

	mu       sync.Mutex
	sessions map[string]*session
}

// Open opens the store, and clears away what an earlier process left half done.
func Open(db *bbolt.DB, options Options) (*Server, error) {
	s := &Server{
		options:  options,
		db:       db,
		blobDir:  filepath.Join(options.Dir, "objects"),
		tempDir:  filepath.Join(options.Dir, "uploads"),
		json:     http.NewServeMux(),
		xml:      http.NewServeMux(),
		sessions: map[string]*session{},
	}
	if err := statedb.Ensure(db, []byte(bucketTable), []byte(objectTable), []byte(contentTable)); err != nil {
		return nil, err
	}
	const bucket, object = "/storage/v1/b/{bucket}", "/storage/v1/b/{bucket}/o/{object}"
	for pattern, handle := range map[string]handler{
		"GET /storage/v1/b":                      s.listBuckets,
		"POST /storage/v1/b":                     s.insertBucket,
		"GET " + bucket:                          s.getBucket,
		"PATCH " + bucket:                        s.patchBucket,
		"DELETE " + bucket:                       s.deleteBucket,
		"GET " + bucket + "/iam/testPermissions": s.testPermissions,
		"GET " + bucket + "/o":                   s.listObjects,
		"GET " + object:                          s.getObject,
		"GET /download" + object:                 s.download,
		"PATCH " + object:                        s.patchObject,
		"DELETE " + object:                       s.deleteObject,
		"POST " + object + "/compose":            s.compose,
		"POST " + object + "/{verb}/b/{toBucket}/o/{toObject}": s.copyObject,
		"/upload" + bucket + "/o":                              s.upload,
		"/":                                                    unsupportedCall,
	} {
		s.json.Handle(pattern, handle)
	}
	s.xml.Handle("GET /{bucket}/{object...}", handler(s.download))
	s.xml.Handle("/", handler(unsupportedCall))
	return s, errors.Join(s.dropStrayFiles(), s.applyLifecycles())
}

// Close abandons unfinished uploads.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, upload := range s.sessions {
		upload.end()
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, prefix := range []string{"/storage/v1/", "/upload/storage/v1/", "/download/storage/v1/", "/batch/"} {
		if strings.HasPrefix(r.URL.EscapedPath(), prefix) {
			s.json.ServeHTTP(w, r)
			return
		}
	}
	s.xml.ServeHTTP(w, r)
}

// handler returns the JSON reply, or nil if it has answered by itself.
type handler func(http.ResponseWriter, *http.Request) (any, error)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := h(w, r)
	if reply == nil && err == nil {
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	if err != nil {
		// A client that is still sending would see a broken pipe instead of the answer.
		_, _ = io.Copy(io.Discard, r.Body)
		refusal := &apiError{http.StatusInternalServerError, "internalError", err.Error()}
		errors.As(err, &refusal)
		w.WriteHeader(refusal.status)
		reply = map[string]any{"error": map[string]any{"code": refusal.status, "message": refusal.message,
			"errors": []map[string]string{{"domain": "global", "reason": refusal.reason, "message": refusal.message}}}}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

type apiError struct {
	status          int
	reason, message string
}

func (e *apiError) Error() string { return e.message }

func invalid(format string, args ...any) error {
	return &apiError{http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return &apiError{http.StatusNotFound, "notFound", fmt.Sprintf(format, args...)}
}

// unsupported is a 400, because clients would retry a 501.
func unsupported(feature string) error {
	return invalid("The Cloud Storage stand-in does not support %s.", feature)
}

func unsupportedCall(_ http.ResponseWriter, r *http.Request) (any, error) {
	return nil, unsupported(r.Method + " " + r.URL.Path)
}

// decode reads a JSON body, which may be empty.
func decode(body io.Reader, into any) error {
	if err := json.NewDecoder(io.LimitReader(body, maxJSONBytes)).Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return invalid("Parse error: %v", err)
	}
	return nil
}

func (s *Server) timestamp() string { return s.options.Now().UTC().Format("2006-01-02T15:04:05.000Z") }
