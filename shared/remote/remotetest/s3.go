package remotetest

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/bqsluice/sluice/shared/config"
)

const (
	bucket = "lake"
	region = "eu-west-1"
	keyID  = "sluice-test-id"
	secret = "sluice-test-secret"
)

// S3 is a store with the bucket lake.
type S3 struct {
	Link
	Settings config.Remote
	// Put stores an object.
	Put func(key, content string)
}

// EachS3 runs a test on both servers.
func EachS3(t *testing.T, test func(*testing.T, *S3)) {
	t.Run("in process", func(t *testing.T) { test(t, NewS3(t)) })
	t.Run("MinIO", func(t *testing.T) { test(t, MinIO(t)) })
}

func reachS3(t testing.TB, server *net.TCPAddr, put func(key, content string)) *S3 {
	s := &S3{Put: put}
	endpoint := fmt.Sprint("http://127.0.0.1:", s.open(t, server))
	s.Settings = config.Remote{Endpoint: endpoint, Region: region, KeyID: keyID, Secret: secret}
	return s
}

// MinIO starts the real server.
func MinIO(t testing.TB) *S3 {
	address := freeAddress(t)
	server := peer(t, "minio", "server", "--quiet", "--address", address.String(), t.TempDir())
	server.Env = []string{
		"HOME=" + t.TempDir(), "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
		"MINIO_ROOT_USER=" + keyID, "MINIO_ROOT_PASSWORD=" + secret, "MINIO_SITE_REGION=" + region,
	}
	options := &minio.Options{Creds: credentials.NewStaticV4(keyID, secret, ""), Region: region, MaxRetries: 1}
	client, err := minio.New(address.String(), options)
	must(t, err)
	start(t, server, func() bool { return client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}) == nil })
	return reachS3(t, address, func(key, content string) {
		size := int64(len(content))
		_, err := client.PutObject(t.Context(), bucket, key, strings.NewReader(content), size, minio.PutObjectOptions{})
		must(t, err)
	})
}

// NewS3 starts the server in the process. It looks at a request's key, but not at its signature.
func NewS3(t testing.TB) *S3 {
	store := &objects{byKey: map[string]object{}}
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	return reachS3(t, server.Listener.Addr().(*net.TCPAddr), store.put)
}

type objects struct {
	mu    sync.Mutex
	byKey map[string]object
}

type object struct {
	Key, ETag    string
	Size         int
	LastModified time.Time
	content      string
}

func (o *objects) put(key, content string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tag := fmt.Sprintf(`"%.16x"`, sha256.Sum256([]byte(content)))
	o.byKey[key] = object{Key: key, ETag: tag, Size: len(content), LastModified: time.Now().UTC(), content: content}
}

func (o *objects) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code string) { http.Error(w, "<Error><Code>"+code+"</Code></Error>", status) }
	key, isInBucket := strings.CutPrefix(r.URL.Path, "/"+bucket+"/")
	o.mu.Lock()
	all := maps.Clone(o.byKey)
	o.mu.Unlock()
	found, isThere := all[key]
	switch {
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+keyID+"/"):
		refuse(http.StatusForbidden, "InvalidAccessKeyId")
	case !isInBucket:
		refuse(http.StatusNotFound, "NoSuchBucket")
	case key == "":
		_ = xml.NewEncoder(w).Encode(pageOf(all, r.FormValue("prefix"), r.FormValue("continuation-token")))
	case !isThere:
		refuse(http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", found.ETag)
		http.ServeContent(w, r, "", found.LastModified, strings.NewReader(found.content))
	}
}

type page struct {
	Contents              []object
	IsTruncated           bool
	NextContinuationToken string
}

func pageOf(all map[string]object, prefix, from string) (p page) {
	const size = 1000
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch {
		case !strings.HasPrefix(key, prefix) || key < from:
		case len(p.Contents) == size:
			return page{Contents: p.Contents, IsTruncated: true, NextContinuationToken: key}
		default:
			p.Contents = append(p.Contents, all[key])
		}
	}
	return p
}
