package folder

import (
	"context"
	"io"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/pgp"
	"github.com/bqsluice/sluice/shared/sink"
)

// Fit refuses, before any row is read, a column to split by that cannot name a file.
func (s Sink) Fit(ctx context.Context, view sink.View, incoming sink.Incoming) (sink.Staging, error) {
	staging, err := s.Plain.Fit(ctx, view, incoming)
	if err != nil || s.To.SplitBy == "" || len(staging.Columns) == 0 {
		return staging, err
	}
	at := staging.Columns.Named(s.To.SplitBy)
	if at < 0 {
		hint := config.Suggest(s.To.SplitBy, staging.Columns.Names())
		return staging, failure.New("to.split_by: there is no column %s; %s", s.To.SplitBy, hint)
	}
	if column := staging.Columns[at]; column.Repeated || column.Type == schema.Struct {
		return staging, failure.New("to.split_by: %s is %s, which cannot name a file", column.Name, column.TypeName())
	}
	return staging, nil
}

// Open stages files as they will be published.
func (s Sink) Open(ctx context.Context, staging sink.Staging, _ int, place string) (sink.Writer, error) {
	encrypter, err := s.encrypter()
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, stem string) (sink.Writer, error) {
		upload, err := encrypted(s.Store.Create(ctx, stem+s.names().ending()), encrypter)
		if err != nil {
			return nil, err
		}
		return sink.StageFile(upload, staging.Columns, s.options())
	}
	if s.To.SplitBy == "" || len(staging.Columns) == 0 {
		return open(ctx, place)
	}
	return newSplitter(ctx, s, place, staging.Columns, open), nil
}

// encrypter is nil without to.pgp.
func (s Sink) encrypter() (*pgp.Encrypter, error) {
	if s.To.PGP == nil {
		return nil, nil
	}
	return pgp.NewEncrypter(*s.To.PGP, strings.EqualFold(s.names().sealed, ".asc"))
}

func encrypted(upload blob.Upload, encrypter *pgp.Encrypter) (blob.Upload, error) {
	if encrypter == nil {
		return upload, nil
	}
	message, err := encrypter.Encrypt(upload)
	return encryptedUpload{WriteCloser: message, upload: upload}, err
}

type encryptedUpload struct {
	io.WriteCloser
	upload blob.Upload
}

func (e encryptedUpload) Finish() (blob.Object, error) {
	if err := e.Close(); err != nil {
		return blob.Object{}, err
	}
	return e.upload.Finish()
}
