package gcs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// chunkUnit divides the length of every chunk but the last.
	chunkUnit = 256 << 10
	// endedSessionLife is how long a client that missed the last answer can ask for it again.
	endedSessionLife = 10 * time.Minute
)

var contentRange = regexp.MustCompile(`^bytes (?:\*|(\d+)-(?:-?\d+|\*))/(?:\*|(\d+))$`)

// description is what a writer says of its object.
type description struct {
	Name   string `json:"name"`
	CRC32C string `json:"crc32c"`
	MD5    string `json:"md5Hash"`
	settings
}

func (d description) draft(bucket, name string) *object {
	return &object{Bucket: bucket, Name: cmp.Or(name, d.Name), CRC32C: d.CRC32C, MD5: d.MD5, settings: d.settings}
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	if query.Has("upload_id") {
		return s.resume(w, r)
	}
	if r.Method != http.MethodPost {
		return unsupportedCall(w, r)
	}
	if r.Header.Get("X-Goog-Encryption-Key") != "" {
		return nil, unsupported("customer-supplied encryption keys")
	}
	if s.options.BeforeUpload != nil {
		s.options.BeforeUpload()
	}
	given, content, err := readUpload(r)
	if err != nil {
		return nil, err
	}
	draft := given.draft(r.PathValue("bucket"), query.Get("name"))
	draft.ContentEncoding = cmp.Or(query.Get("contentEncoding"), draft.ContentEncoding)
	if content == nil {
		return nil, s.startSession(w, r, draft)
	}
	sp := s.newSpool()
	defer sp.discard()
	if _, err := io.Copy(sp, content); err != nil {
		return nil, invalid("The upload did not arrive whole: %v", err)
	}
	expectHashes(draft, r)
	return draft, s.commit(draft, conditionsOf(r, "if"), sp)
}

// readUpload splits an upload into its description and its content, which a resumable one sends later.
func readUpload(r *http.Request) (given description, content io.Reader, err error) {
	switch kind := r.URL.Query().Get("uploadType"); kind {
	case "media", "":
		given.ContentType = r.Header.Get("Content-Type")
		return given, r.Body, nil
	case "resumable":
		err := decode(r.Body, &given)
		given.ContentType = cmp.Or(given.ContentType, r.Header.Get("X-Upload-Content-Type"))
		return given, nil, err
	case "multipart":
		_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		parts := multipart.NewReader(r.Body, parameters["boundary"])
		part, err := parts.NextRawPart()
		if err == nil {
			err = decode(part, &given)
		}
		if err == nil {
			part, err = parts.NextRawPart()
		}
		if err != nil {
			return given, nil, invalid("A multipart upload needs a JSON part and a media part: %v", err)
		}
		given.ContentType = cmp.Or(given.ContentType, part.Header.Get("Content-Type"))
		return given, part, nil
	default:
		return given, nil, invalid("Invalid uploadType: %q", kind)
	}
}

func expectHashes(draft *object, r *http.Request) {
	for _, hash := range strings.Split(strings.Join(r.Header.Values("X-Goog-Hash"), ","), ",") {
		switch kind, sum, _ := strings.Cut(strings.TrimSpace(hash), "="); kind {
		case "crc32c":
			draft.CRC32C = sum
		case "md5":
			draft.MD5 = sum
		}
	}
}

// session is a resumable upload. It lasts only as long as the process.
type session struct {
	mu         sync.Mutex
	draft      *object
	conditions conditions
	spool      *spool
	// ended is zero until the last byte is in, and outcome then says whether the object was made.
	ended   time.Time
	outcome error
}

func (u *session) end() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spool.discard()
}

func (s *Server) startSession(w http.ResponseWriter, r *http.Request, draft *object) error {
	upload := &session{draft: draft, conditions: conditionsOf(r, "if"), spool: s.newSpool()}
	if err := s.db.View(func(tx *bbolt.Tx) error {
		_, err := replaced(tx, draft, upload.conditions)
		return err
	}); err != nil {
		return err
	}
	id := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.sessions, func(_ string, old *session) bool {
		if !old.mu.TryLock() {
			return false
		}
		defer old.mu.Unlock()
		return !old.ended.IsZero() && s.options.Now().Sub(old.ended) > endedSessionLife
	})
	s.sessions[id] = upload
	w.Header().Set("Location", "http://"+r.Host+r.URL.EscapedPath()+"?uploadType=resumable&upload_id="+id)
	return nil
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request) (any, error) {
	s.mu.Lock()
	upload := s.sessions[r.URL.Query().Get("upload_id")]
	s.mu.Unlock()
	if upload == nil {
		return nil, notFound("No such upload.")
	}
	upload.mu.Lock()
	defer upload.mu.Unlock()
	if upload.ended.IsZero() {
		complete, err := upload.receive(r)
		if err != nil {
			return nil, err
		}
		if !complete {
			incomplete(w, r, upload.spool.size)
			return nil, nil
		}
		upload.ended, upload.outcome = s.options.Now(), &apiError{499, "cancelled", "The upload was cancelled."}
		if expectHashes(upload.draft, r); r.Method != http.MethodDelete {
			upload.outcome = s.commit(upload.draft, upload.conditions, upload.spool)
		}
		upload.spool.discard()
	}
	_, _ = io.Copy(io.Discard, r.Body)
	return upload.draft, upload.outcome
}

// receive adds a chunk, less the bytes of it that came before, and reports whether nothing more will come.
func (u *session) receive(r *http.Request) (complete bool, err error) {
	if r.Method == http.MethodDelete {
		return true, nil
	}
	header := r.Header.Get("Content-Range")
	found := contentRange.FindStringSubmatch(cmp.Or(header, "bytes 0-*/*"))
	if found == nil {
		return false, invalid("Failed to parse Content-Range header %q.", header)
	}
	total, err := strconv.ParseInt(found[2], 10, 64)
	totalKnown := err == nil
	// A range with no end is all the rest. Google's Node client sends every upload so, unless told to use chunks.
	isRest := header == "" || strings.HasSuffix(header, "-*/*")
	if found[1] != "" {
		first, _ := strconv.ParseInt(found[1], 10, 64)
		if first > u.spool.size {
			return false, invalid("The chunk starts at byte %d, but only %d have arrived.", first, u.spool.size)
		}
		last := isRest || totalKnown && first+r.ContentLength == total
		if !last && r.ContentLength > 0 && r.ContentLength < chunkUnit {
			return false, invalid("A chunk other than the last must have at least %d bytes.", chunkUnit)
		}
		if _, err := io.CopyN(io.Discard, r.Body, u.spool.size-first); err == nil {
			_, err := io.Copy(u.spool, r.Body)
			if _, isDisks := errors.AsType[*fs.PathError](err); isDisks {
				// A client would send the chunk again and again after a server error.
				return false, invalid("The upload cannot be stored: %v", err)
			} else if err != nil {
				return false, err
			}
		}
	}
	if totalKnown && u.spool.size > total {
		return false, invalid("The upload has %d bytes, more than the %d declared.", u.spool.size, total)
	}
	return isRest || totalKnown && u.spool.size == total, nil
}

func incomplete(w http.ResponseWriter, r *http.Request, received int64) {
	if received > 0 {
		w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", received-1))
	}
	if r.Header.Get("X-GUploader-No-308") == "yes" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
	} else {
		w.WriteHeader(http.StatusPermanentRedirect)
	}
}
