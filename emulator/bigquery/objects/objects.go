// Package objects reaches the Cloud Storage objects that loads and extracts name.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

func split(client *storage.Client, uri string) (*storage.BucketHandle, string, error) {
	if client == nil {
		return nil, "", failure.Unsupported("gs:// URIs, as it was started without Cloud Storage")
	}
	path, isStorage := strings.CutPrefix(uri, "gs://")
	bucket, name, _ := strings.Cut(path, "/")
	if !isStorage || bucket == "" || name == "" || strings.Contains(bucket, "*") || strings.Count(name, "*") > 1 {
		return nil, "", failure.Invalid.New("Invalid URI %q: expected gs://bucket/name, with at most one * in the name",
			uri)
	}
	return client.Bucket(bucket), name, nil
}

// explain gives a storage error the reason that a job would end with.
func explain(ctx context.Context, uri string, err error) error {
	refusal, _ := errors.AsType[*googleapi.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) ||
		refusal != nil && refusal.Code == http.StatusNotFound:
		return failure.NotFound.New("Not found: URI %s", uri)
	case refusal != nil && refusal.Code == http.StatusPreconditionFailed:
		return failure.Invalid.New("The destination %s is not empty, and the overwrite option is not set", uri)
	}
	return failure.JobBackend.New("Cloud Storage failed on %s: %v", uri, err)
}

// Expand lists the URIs that one with a * matches, in order. The * matches / too.
func Expand(ctx context.Context, client *storage.Client, uri string) ([]string, error) {
	bucket, name, err := split(client, uri)
	prefix, suffix, isPattern := strings.Cut(name, "*")
	if err != nil || !isPattern {
		return []string{uri}, err
	}
	var uris []string
	for listing := bucket.Objects(ctx, &storage.Query{Prefix: prefix}); ; {
		object, err := listing.Next()
		switch {
		case errors.Is(err, iterator.Done) && len(uris) > 0:
			return uris, nil
		case errors.Is(err, iterator.Done):
			return nil, failure.NotFound.New("Not found: Uris %s", uri)
		case err != nil:
			return nil, explain(ctx, uri, err)
		case strings.HasSuffix(object.Name[len(prefix):], suffix) && !strings.HasSuffix(object.Name, "/"):
			uris = append(uris, fmt.Sprintf("gs://%s/%s", bucket.BucketName(), object.Name))
		}
	}
}

// Download copies an object to a file.
func Download(ctx context.Context, client *storage.Client, uri, path string) error {
	bucket, name, err := split(client, uri)
	if err != nil {
		return err
	}
	in, err := bucket.Object(name).NewReader(ctx)
	if err != nil {
		return explain(ctx, uri, err)
	}
	defer func() { _ = in.Close() }()
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(explain(ctx, uri, err), out.Close())
}

// Write makes an object of what write writes, unless that fails.
func Write(ctx context.Context, client *storage.Client, uri string, overwrite bool, write func(io.Writer) error) error {
	bucket, name, err := split(client, uri)
	if err != nil {
		return err
	}
	object := bucket.Object(name)
	if !overwrite {
		object = object.If(storage.Conditions{DoesNotExist: true})
	}
	uploading, abandon := context.WithCancel(ctx)
	defer abandon()
	out := object.NewWriter(uploading)
	if err := write(out); err != nil {
		return err
	}
	return explain(ctx, uri, out.Close())
}
