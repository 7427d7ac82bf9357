package gcs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.etcd.io/bbolt"

	"github.com/bqsluice/sluice/emulator/statedb"
)

// The limits of Cloud Storage.
const (
	maxNameBytes     = 1024
	maxMetadataBytes = 8 << 10
	// A name takes one write a second. The service bears short bursts, of a length that it does not state.
	writeBurst = 10
)

// settings are the fields of an object that its writer chooses.
type settings struct {
	ContentType        string            `json:"contentType,omitempty"`
	ContentEncoding    string            `json:"contentEncoding,omitempty"`
	ContentDisposition string            `json:"contentDisposition,omitempty"`
	ContentLanguage    string            `json:"contentLanguage,omitempty"`
	CacheControl       string            `json:"cacheControl,omitempty"`
	CustomTime         string            `json:"customTime,omitempty"`
	StorageClass       string            `json:"storageClass,omitempty"`
	Metadata           map[string]string `json:"metadata,omitempty"`
}

// object is the API's resource.
type object struct {
	Kind           string `json:"kind"`
	ID             string `json:"id"`
	Bucket         string `json:"bucket"`
	Name           string `json:"name"`
	Generation     int64  `json:"generation,string"`
	Metageneration int64  `json:"metageneration,string"`
	Size           int64  `json:"size,string"`
	CRC32C         string `json:"crc32c"`
	MD5            string `json:"md5Hash,omitempty"`
	ComponentCount int    `json:"componentCount,omitempty"`
	ETag           string `json:"etag"`
	TimeCreated    string `json:"timeCreated"`
	Updated        string `json:"updated"`
	settings
}

// record is an object as stored.
type record struct {
	object
	// BusyUntil is when the writes to this name so far would end, at one a second.
	BusyUntil time.Time `json:"busyUntil"`
}

func (o *object) key() string { return o.Bucket + "/" + o.Name }

func (o *object) validate() error {
	if o.Name == "" || o.Name == "." || o.Name == ".." || len(o.Name) > maxNameBytes || !utf8.ValidString(o.Name) ||
		strings.ContainsAny(o.Name, "\r\n") {
		return invalid("The specified object name is not valid: %q", o.Name)
	}
	size := 0
	for key, value := range o.Metadata {
		size += len(key) + len(value)
	}
	if size > maxMetadataBytes {
		return invalid("The custom metadata of %s is past the limit of %d bytes.", o.Name, maxMetadataBytes)
	}
	return nil
}

// conditions are a request's preconditions, as text. An empty one is not set.
type conditions struct {
	generation, notGeneration, metageneration, notMetageneration string
}

// conditionsOf reads the parameters that start with "if" or "ifSource", or the XML API's headers.
func conditionsOf(r *http.Request, prefix string) conditions {
	query := r.URL.Query()
	return conditions{
		generation: cmp.Or(
			query.Get(prefix+"GenerationMatch"),
			r.Header.Get("X-Goog-"+prefix+"-Generation-Match"),
		),
		metageneration: cmp.Or(
			query.Get(prefix+"MetagenerationMatch"),
			r.Header.Get("X-Goog-"+prefix+"-Metageneration-Match"),
		),
		notGeneration:     query.Get(prefix + "GenerationNotMatch"),
		notMetageneration: query.Get(prefix + "MetagenerationNotMatch"),
	}
}

// check tests the live object. A missing one has generation 0.
func (c conditions) check(live *object, reading bool) error {
	generation, metageneration := strconv.FormatInt(live.Generation, 10), strconv.FormatInt(live.Metageneration, 10)
	unmatched := c.generation != "" && c.generation != generation ||
		c.metageneration != "" && c.metageneration != metageneration
	unchanged := c.notGeneration == generation || c.notMetageneration == metageneration
	if reading && unchanged && !unmatched {
		return &apiError{http.StatusNotModified, "notModified", "Not Modified"}
	} else if unmatched || unchanged {
		return &apiError{
			http.StatusPreconditionFailed,
			"conditionNotMet",
			"At least one of the pre-conditions you specified did not hold.",
		}
	}
	return nil
}

// reference names an object that must exist.
type reference struct {
	bucket, name, generation string
	conditions               conditions
	reading                  bool
}

func referenceOf(r *http.Request) reference {
	return reference{
		r.PathValue("bucket"),
		r.PathValue("object"),
		r.URL.Query().Get("generation"),
		conditionsOf(r, "if"),
		r.Method == http.MethodGet || r.Method == http.MethodHead,
	}
}

func (ref reference) find(tx *bbolt.Tx) (*record, error) {
	live, err := statedb.Get[record](tx.Bucket([]byte(objectTable)), ref.bucket+"/"+ref.name)
	if err != nil {
		return nil, err
	}
	if live == nil || ref.generation != "" && ref.generation != strconv.FormatInt(live.Generation, 10) {
		return nil, cmp.Or(needBucket(tx, ref.bucket), notFound("No such object: %s/%s", ref.bucket, ref.name))
	}
	return live, ref.conditions.check(&live.object, ref.reading)
}

// replaced returns what a write would replace, which has generation 0 if it is nothing.
func replaced(tx *bbolt.Tx, draft *object, conds conditions) (*record, error) {
	if err := cmp.Or(draft.validate(), needBucket(tx, draft.Bucket)); err != nil {
		return nil, err
	}
	live, err := statedb.Get[record](tx.Bucket([]byte(objectTable)), draft.key())
	if live == nil {
		live = &record{}
	}
	return live, cmp.Or(err, conds.check(&live.object, false))
}

// create stores a new generation. store saves its content under the generation's number.
func (s *Server) create(tx *bbolt.Tx, draft *object, conds conditions, store func(generation int64) error) error {
	old, err := replaced(tx, draft, conds)
	if err != nil {
		return err
	}
	now := s.options.Now()
	busyFor := max(old.BusyUntil.Sub(now), 0) + time.Second
	if busyFor > writeBurst*time.Second {
		return &apiError{http.StatusTooManyRequests, "rateLimitExceeded",
			fmt.Sprintf("The object %s exceeded the rate limit for object mutation operations.", draft.key())}
	}
	if draft.Generation, err = statedb.NextID(tx.Bucket([]byte(objectTable)), now); err != nil {
		return err
	}
	draft.Kind = "storage#object"
	draft.ID = fmt.Sprintf("%s/%d", draft.key(), draft.Generation)
	draft.TimeCreated = s.timestamp()
	draft.ContentType = cmp.Or(draft.ContentType, "application/octet-stream")
	draft.StorageClass = cmp.Or(draft.StorageClass, "STANDARD")
	draft.Metageneration = 0
	s.touch(draft)
	if err := store(draft.Generation); err != nil {
		return err
	}
	if old.Generation != 0 {
		if err := s.drop(tx, &old.object); err != nil {
			return err
		}
	}
	if err := statedb.Put(tx.Bucket([]byte(objectTable)), draft.key(), record{*draft, now.Add(busyFor)}); err != nil {
		return err
	}
	return s.options.Finalized(tx, draft.Bucket, draft.Name, draft.Generation, draft)
}

func (s *Server) touch(o *object) {
	o.Metageneration++
	o.Updated, o.ETag = s.timestamp(), fmt.Sprintf("%x-%x", o.Generation, o.Metageneration)
}

func (s *Server) drop(tx *bbolt.Tx, o *object) error {
	return errors.Join(tx.Bucket([]byte(objectTable)).Delete([]byte(o.key())), s.dropContent(tx, o))
}

func (s *Server) getObject(w http.ResponseWriter, r *http.Request) (reply any, err error) {
	if r.URL.Query().Get("alt") == "media" {
		return s.download(w, r)
	}
	err = s.db.View(func(tx *bbolt.Tx) error {
		live, err := referenceOf(r).find(tx)
		if err == nil {
			reply = live.object
		}
		return err
	})
	return reply, err
}

func (s *Server) deleteObject(w http.ResponseWriter, r *http.Request) (any, error) {
	return noContent(w, s.db.Update(func(tx *bbolt.Tx) error {
		live, err := referenceOf(r).find(tx)
		if err != nil {
			return err
		}
		return s.drop(tx, &live.object)
	}))
}

func (s *Server) patchObject(_ http.ResponseWriter, r *http.Request) (reply any, err error) {
	var patch map[string]json.RawMessage
	if err := decode(r.Body, &patch); err != nil {
		return nil, err
	}
	err = s.db.Update(func(tx *bbolt.Tx) error {
		live, err := referenceOf(r).find(tx)
		if err != nil {
			return err
		}
		if live.settings, err = live.patched(patch); err != nil {
			return err
		}
		s.touch(&live.object)
		reply = live.object
		return cmp.Or(live.validate(), statedb.Put(tx.Bucket([]byte(objectTable)), live.key(), live))
	})
	return reply, err
}

// patched applies a JSON merge patch, in which null removes a field or a key of the metadata.
func (old settings) patched(patch map[string]json.RawMessage) (changed settings, err error) {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(old)
	_ = json.Unmarshal(data, &fields)
	maps.Copy(fields, patch)
	data, _ = json.Marshal(fields)
	var keys map[string]*string
	err = cmp.Or(decode(bytes.NewReader(data), &changed), decode(bytes.NewReader(patch["metadata"]), &keys))
	if err != nil {
		return changed, err
	}
	if keys != nil {
		for key, value := range old.Metadata {
			if _, given := keys[key]; !given {
				changed.Metadata[key] = value
			}
		}
		maps.DeleteFunc(changed.Metadata, func(key, _ string) bool {
			value, given := keys[key]
			return given && value == nil
		})
	}
	return changed, nil
}
