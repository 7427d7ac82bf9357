package gcs_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"go.etcd.io/bbolt"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/bqsluice/sluice/emulator/clock"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/gcs"
	"github.com/bqsluice/sluice/emulator/statedb"
)

type store struct {
	*storage.BucketHandle
	t        *testing.T
	dir, url string
	clock    *clock.Virtual
	faults   *faults.Injector
	events   atomic.Int32
	stop     func()
}

func newStore(t *testing.T, options ...option.ClientOption) *store {
	s := &store{
		t:      t,
		dir:    t.TempDir(),
		clock:  clock.Stopped(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)),
		faults: faults.New(0, 1),
	}
	s.open(options...)
	s.ok(s.Create(t.Context(), "local", nil))
	return s
}

func (s *store) open(options ...option.ClientOption) {
	db, err := statedb.Open(s.dir)
	s.ok(err)
	server, err := gcs.Open(db, gcs.Options{
		Dir: s.dir,
		Now: s.clock.Now,
		Finalized: func(*bbolt.Tx, string, string, int64, any) error {
			s.events.Add(1)
			return nil
		},
	})
	s.ok(err)
	web := httptest.NewServer(s.faults.Handler(server, http.StatusTooManyRequests))
	s.url, s.stop = web.URL, sync.OnceFunc(func() {
		web.Close()
		s.ok(db.Close())
	})
	s.t.Cleanup(s.stop)
	client, err := storage.NewClient(
		s.t.Context(),
		append(options, option.WithEndpoint(web.URL+"/storage/v1/"), option.WithoutAuthentication())...,
	)
	s.ok(err)
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	s.BucketHandle = client.Bucket("lake")
}

func (s *store) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *store) same(got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Errorf("got %.200v, want %.200v", got, want)
	}
}

func (s *store) refused(err error, status int) {
	s.t.Helper()
	if refusal, ok := errors.AsType[*googleapi.Error](err); !ok || refusal.Code != status {
		s.t.Errorf("got %v, want status %d", err, status)
	}
}

func (s *store) write(
	object *storage.ObjectHandle,
	content string,
	tune ...func(*storage.Writer),
) (*storage.ObjectAttrs, error) {
	w := object.NewWriter(s.t.Context())
	w.ChunkSize = 256 << 10
	for _, change := range tune {
		change(w)
	}
	_, _ = io.WriteString(w, content)
	err := w.Close()
	return w.Attrs(), err
}

func (s *store) put(name, content string, tune ...func(*storage.Writer)) *storage.ObjectAttrs {
	s.t.Helper()
	attrs, err := s.write(s.Object(name), content, tune...)
	s.ok(err)
	return attrs
}

func (s *store) read(object *storage.ObjectHandle, offset, length int64) string {
	s.t.Helper()
	r, err := object.NewRangeReader(s.t.Context(), offset, length)
	s.ok(err)
	defer r.Close()
	content, err := io.ReadAll(r)
	s.ok(err)
	return string(content)
}

func (s *store) list(query storage.Query, pageSize int) (names []string) {
	s.t.Helper()
	objects := s.Objects(s.t.Context(), &query)
	objects.PageInfo().MaxSize = pageSize
	for {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			slices.Sort(names)
			return names
		}
		s.ok(err)
		names = append(names, attrs.Name+attrs.Prefix)
	}
}

func (s *store) files() int {
	found, _ := filepath.Glob(filepath.Join(s.dir, "*", "*"))
	return len(found)
}

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func TestContentRoundTrips(t *testing.T) {
	for _, options := range [][]option.ClientOption{nil, {storage.WithJSONReads()}} {
		s := newStore(t, options...)
		for i, size := range []int{0, 1, 16 << 10, 16<<10 + 1, 256 << 10, 512 << 10, 700_001} {
			name, content := fmt.Sprintf("a b/../ü//%%2F?#+%d", i), noise(size)
			attrs := s.put(name, content, func(w *storage.Writer) { w.Metadata = map[string]string{"k": "v"} })
			s.same([]any{attrs.Name, attrs.Size, attrs.CRC32C, attrs.Metadata["k"]},
				[]any{name, int64(size), crc32.Checksum([]byte(content), crc32.MakeTable(crc32.Castagnoli)), "v"})
			s.same(s.read(s.Object(name), 0, -1), content)
			if size > 10 {
				s.same(s.read(s.Object(name), 3, 5), content[3:8])
				s.same(s.read(s.Object(name), -4, -1), content[size-4:])
				s.same(s.read(s.Object(name), 7, int64(size)), content[7:])
			}
			_, err := s.Object(name).NewRangeReader(t.Context(), int64(size), 1)
			s.refused(err, http.StatusRequestedRangeNotSatisfiable)
		}
		s.same(s.events.Load(), int32(7))
	}
}

func TestPreconditionsHoldOnEveryCall(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	first := s.put("a", "first")
	s.put("a", "second")
	source := s.Object(s.put("source", "x").Name)
	stale := s.Object("a").If(storage.Conditions{GenerationMatch: first.Generation})
	second := func(_ any, err error) error { return err }
	for _, err := range []error{
		second(s.write(stale, "x")), second(s.write(stale, noise(300<<10))),
		second(s.write(s.Object("a").If(storage.Conditions{DoesNotExist: true}), "x")),
		second(stale.Attrs(ctx)), second(stale.NewReader(ctx)), stale.Delete(ctx),
		second(stale.Update(ctx, storage.ObjectAttrsToUpdate{ContentType: "a/b"})),
		second(stale.CopierFrom(source).Run(ctx)), second(source.CopierFrom(stale).Run(ctx)),
		second(stale.ComposerFrom(source).Run(ctx)), second(source.ComposerFrom(stale).Run(ctx)),
		s.Object("a").If(storage.Conditions{MetagenerationMatch: 2}).Delete(ctx),
	} {
		s.refused(err, http.StatusPreconditionFailed)
	}
	gone := s.Object("a").Generation(first.Generation)
	for _, err := range []error{
		second(gone.NewReader(ctx)),
		gone.Delete(ctx),
		second(source.CopierFrom(gone).Run(ctx)),
	} {
		s.same(errors.Is(err, storage.ErrObjectNotExist), true)
	}
	s.same(s.read(s.Object("a"), 0, -1), "second")
	s.same(s.files(), 0)
}

func TestOneOfManyCreatorsWins(t *testing.T) {
	s := newStore(t)
	var winners atomic.Int32
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if _, err := s.write(s.Object("once").If(storage.Conditions{DoesNotExist: true}), "x"); err == nil {
				winners.Add(1)
			}
		})
	}
	group.Wait()
	s.same(winners.Load(), int32(1))
}

func TestListing(t *testing.T) {
	s := newStore(t)
	for _, name := range []string{"a", "d/", "d/1", "d/2", "d/e/1", "d/e/2", "d/ü/1", "d0", "z"} {
		s.put(name, "")
	}
	for _, c := range []struct {
		query storage.Query
		want  string
	}{
		{storage.Query{Delimiter: "/"}, "a d/ d0 z"},
		{storage.Query{Prefix: "d/", Delimiter: "/"}, "d/ d/1 d/2 d/e/ d/ü/"},
		{storage.Query{Prefix: "d/", StartOffset: "d/2", EndOffset: "d/e/2"}, "d/2 d/e/1"},
		{storage.Query{Prefix: "d", Delimiter: "/", IncludeTrailingDelimiter: true}, "d/ d/ d0"},
		{storage.Query{Prefix: "q"}, ""},
	} {
		for _, pageSize := range []int{1, 2, 0} {
			s.same(strings.Join(s.list(c.query, pageSize), " "), c.want)
		}
	}
	_, err := s.Objects(t.Context(), &storage.Query{MatchGlob: "*"}).Next()
	s.refused(err, http.StatusBadRequest)
}

func TestCopyComposeAndPatch(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	big := noise(100_000)
	s.put("big", big, func(w *storage.Writer) { w.Metadata = map[string]string{"a": "1"} })
	s.put("small", "!")
	copied, err := s.Object("copy").CopierFrom(s.Object("big")).Run(ctx)
	s.ok(err)
	s.ok(s.Object("big").Delete(ctx))
	composed, err := s.Object("both").ComposerFrom(s.Object("copy"), s.Object("small")).Run(ctx)
	s.ok(err)
	s.same(s.read(s.Object("both"), 0, -1), big+"!")
	s.same([]any{composed.ComponentCount, len(composed.MD5)}, []any{int64(2), 0})
	patched, err := s.Object("copy").Update(ctx, storage.ObjectAttrsToUpdate{Metadata: map[string]string{"b": "2"}})
	s.ok(err)
	s.same(
		[]any{patched.Generation, patched.Metageneration, patched.Metadata},
		[]any{copied.Generation, int64(2), map[string]string{"a": "1", "b": "2"}},
	)
	s.same(s.files(), 2)
}

func TestGzipIsInflatedAndIgnoresRanges(t *testing.T) {
	s := newStore(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, "plain text")
	s.ok(packer.Close())
	s.put("z", packed.String(), func(w *storage.Writer) { w.ContentEncoding = "gzip" })
	s.same(s.read(s.Object("z"), 0, -1), "plain text")
	s.same(s.read(s.Object("z"), 2, 3), "plain text")
	s.same(s.read(s.Object("z").ReadCompressed(true), 2, 3), packed.String()[2:5])
}

func TestRefusals(t *testing.T) {
	s := newStore(t)
	_, err := s.write(s.Object("a"), "x", func(w *storage.Writer) { w.CRC32C, w.SendCRC32C = 1, true })
	s.refused(err, http.StatusBadRequest)
	_, err = s.write(s.Object(strings.Repeat("n", 1025)), "x")
	s.refused(err, http.StatusBadRequest)
	for range 10 {
		s.put("hot", "x")
	}
	_, err = s.write(s.Object("hot"), "x")
	s.refused(err, http.StatusTooManyRequests)
	s.clock.Advance(time.Second)
	s.put("hot", "x")
	s.refused(s.Delete(t.Context()), http.StatusConflict)
}

func TestReopeningKeepsObjectsAndDropsTheRest(t *testing.T) {
	s := newStore(t)
	rules := []storage.LifecycleRule{{
		Action:    storage.LifecycleAction{Type: "Delete"},
		Condition: storage.LifecycleCondition{AgeInDays: 1, MatchesPrefix: []string{"work/"}},
	}}
	_, err := s.Update(t.Context(), storage.BucketAttrsToUpdate{Lifecycle: &storage.Lifecycle{Rules: rules}})
	s.ok(err)
	content := noise(50_000)
	s.put("kept", content)
	s.put("work/old", content)
	s.clock.Advance(25 * time.Hour)
	s.put("work/new", "x")
	s.stop()
	s.ok(os.WriteFile(filepath.Join(s.dir, "objects", "7"), nil, 0o600))
	s.ok(os.WriteFile(filepath.Join(s.dir, "uploads", "half"), nil, 0o600))
	s.open()
	s.same(s.list(storage.Query{}, 0), []string{"kept", "work/new"})
	s.same(s.read(s.Object("kept"), 0, -1), content)
	s.same(s.files(), 1)
}

func TestRetriesSurviveFaults(t *testing.T) {
	s := newStore(t)
	s.faults.SetRate(0.3)
	content := noise(900_000)
	for i := range 12 {
		object := s.Object(fmt.Sprint(i)).Retryer(
			storage.WithPolicy(storage.RetryAlways),
			storage.WithBackoff(gax.Backoff{Initial: time.Microsecond, Max: time.Millisecond}),
		)
		for _, err := s.write(object, content); err != nil; _, err = s.write(object, content) {
			t.Log(err) // The client does not retry an answer that was cut off.
		}
		s.same(s.read(object, 0, -1), content)
	}
	s.same(len(s.faults.Counts()), 4)
}
