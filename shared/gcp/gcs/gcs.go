// Package gcs is the blob.Driver for Cloud Storage.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
)

// chunkSize is how much of an upload is held for sending again. Each chunk costs a round trip.
const chunkSize = 16 << 20

// driver reaches every bucket.
type driver struct{ client *storage.Client }

// Dial makes a store. It calls no service.
func Dial(ctx context.Context, endpoints gcp.Endpoints) (*blob.Store, error) {
	client, err := newClient(ctx, endpoints)
	if err != nil {
		return nil, err
	}
	return &blob.Store{Driver: driver{client}}, nil
}

func newClient(ctx context.Context, endpoints gcp.Endpoints) (*storage.Client, error) {
	client, err := storage.NewClient(ctx, endpoints.REST(endpoints.Storage, "/storage/v1/")...)
	if err != nil {
		return nil, fmt.Errorf("connecting to Cloud Storage: %w", err)
	}
	// Every write here is conditional or has a name of its own, so all are safe to repeat.
	client.SetRetry(
		storage.WithPolicy(storage.RetryAlways),
		storage.WithMaxAttempts(10),
		storage.WithBackoff(gax.Backoff{Initial: 20 * time.Millisecond, Max: 5 * time.Second, Multiplier: 2}),
	)
	return client, nil
}

// Location gives the region or regions of a bucket.
func Location(ctx context.Context, endpoints gcp.Endpoints, bucket string) (string, error) {
	client, err := newClient(ctx, endpoints)
	if err != nil {
		return "", err
	}
	defer client.Close()
	attrs, err := client.Bucket(bucket).Attrs(ctx)
	if err != nil {
		return "", wrap(err, "finding", "gs://"+bucket)
	}
	return attrs.Location, nil
}

func (d driver) Close() error { return d.client.Close() }

func (d driver) handle(uri string, generation int64) *storage.ObjectHandle {
	bucket, name := blob.Split(uri)
	handle := d.client.Bucket(bucket).Object(name)
	if generation > 0 {
		return handle.Generation(generation)
	}
	return handle
}

func (d driver) ifGeneration(uri string, generation int64) *storage.ObjectHandle {
	return d.handle(uri, 0).If(storage.Conditions{GenerationMatch: generation, DoesNotExist: generation == blob.Absent})
}

func objectOf(attrs *storage.ObjectAttrs) blob.Object {
	return blob.Object{
		URI:        "gs://" + attrs.Bucket + "/" + attrs.Name,
		Generation: attrs.Generation,
		Size:       attrs.Size,
		CRC:        attrs.CRC32C,
		Created:    attrs.Created,
	}
}

func wrap(err error, action, uri string) error {
	switch {
	case errors.Is(err, storage.ErrObjectNotExist):
		return blob.Missing(uri)
	case errors.Is(err, storage.ErrBucketNotExist):
		return failure.New("%s %s: the bucket does not exist", action, uri)
	case gcp.HasStatus(err, http.StatusPreconditionFailed):
		return fmt.Errorf("%s %s: %w", action, uri, blob.ErrChanged)
	}
	return gcp.Wrap(err, "%s %s", action, uri)
}

func (d driver) Stat(ctx context.Context, uri string, generation int64) (blob.Object, error) {
	attrs, err := d.handle(uri, generation).Attrs(ctx)
	if err != nil {
		return blob.Object{}, wrap(err, "finding", uri)
	}
	return objectOf(attrs), nil
}

func (d driver) List(ctx context.Context, prefix, from string, limit int) ([]blob.Object, error) {
	bucket, name := blob.Split(prefix)
	_, start := blob.Split(from)
	query := &storage.Query{Prefix: name, StartOffset: start, Projection: storage.ProjectionNoACL}
	objects := d.client.Bucket(bucket).Objects(ctx, query)
	objects.PageInfo().MaxSize = min(limit, 1000)
	var found []blob.Object
	for limit == 0 || len(found) < limit {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			break
		}
		if err != nil {
			return nil, wrap(err, "listing", prefix)
		}
		found = append(found, objectOf(attrs))
	}
	return found, nil
}

// Range gives the bytes as stored, also under Content-Encoding: gzip, where the service would otherwise ignore
// the range.
func (d driver) Range(ctx context.Context, object blob.Object, offset, length int64) (io.ReadCloser, error) {
	if length == 0 || (offset > 0 && offset >= object.Size) {
		return http.NoBody, nil
	}
	reader, err := d.handle(object.URI, object.Generation).ReadCompressed(true).NewRangeReader(ctx, offset, length)
	if err != nil {
		return nil, wrap(err, "reading", object.URI)
	}
	return download{reader, object.URI}, nil
}

type download struct {
	io.ReadCloser
	uri string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, wrap(err, "reading", d.uri)
}

func (d driver) Write(ctx context.Context, uri string, replaces int64, content []byte) (blob.Object, error) {
	whole := d.upload(ctx, uri, replaces, len(content)+1)
	if _, err := whole.Write(content); err != nil {
		return blob.Object{}, err
	}
	return whole.Finish()
}

func (d driver) Upload(ctx context.Context, uri string, replaces int64) blob.Upload {
	return d.upload(ctx, uri, replaces, chunkSize)
}

func (d driver) upload(ctx context.Context, uri string, replaces int64, chunk int) upload {
	writer := d.ifGeneration(uri, replaces).NewWriter(ctx)
	writer.ChunkSize = chunk
	return upload{uri, writer}
}

type upload struct {
	uri    string
	writer *storage.Writer
}

func (u upload) Write(p []byte) (int, error) {
	n, err := u.writer.Write(p)
	return n, wrap(err, "writing", u.uri)
}

func (u upload) Finish() (blob.Object, error) {
	if err := u.writer.Close(); err != nil {
		return blob.Object{}, wrap(err, "writing", u.uri)
	}
	return objectOf(u.writer.Attrs()), nil
}

func (d driver) Copy(ctx context.Context, object blob.Object, uri string, replaces int64) error {
	_, err := d.ifGeneration(uri, replaces).CopierFrom(d.handle(object.URI, object.Generation)).Run(ctx)
	return wrap(err, "copying "+object.URI+" to", uri)
}

func (d driver) Remove(ctx context.Context, object blob.Object) error {
	handle := d.handle(object.URI, 0)
	if object.Generation != 0 {
		handle = d.ifGeneration(object.URI, object.Generation)
	}
	return wrap(handle.Delete(ctx), "deleting", object.URI)
}
