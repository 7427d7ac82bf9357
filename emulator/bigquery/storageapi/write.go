package storageapi

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	streamBucket        = "streams"
	defaultStream       = "_default"
	streamLifetime      = 3 * 24 * time.Hour
	maxStreamsPerCommit = 10000
)

type writer struct {
	storagepb.UnimplementedBigQueryWriteServer
	engine *engine.Engine
	// mu makes each call's reading and changing of a stream one step.
	mu sync.Mutex
}

// stream is a write stream's record. It is in the catalog, so that it changes with the table.
type stream struct {
	ID           string
	Table        catalog.Name
	TableCreated int64
	Type         storagepb.WriteStream_Type
	Rows         int64
	// Pending are the files of the rows that await a commit, with paths inside the stream's folder.
	Pending            []engine.Staged
	Finalized          bool
	Created, Committed time.Time
}

func (st *stream) put(d *catalog.Draft) error {
	if st.ID != defaultStream {
		d.PutRecord(streamBucket, st.ID, st)
	}
	return nil
}

// locked is do for a call that reads or changes streams.
func locked[T any](ctx context.Context, w *writer, work func(*engine.Session) T) (T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return do(ctx, w.engine, work)
}

func storageError(code codes.Code, detail storagepb.StorageError_StorageErrorCode, entity, message string) error {
	cause := &storagepb.StorageError{Code: detail, Entity: entity, ErrorMessage: message}
	return must(status.New(code, message+" Entity: "+entity).WithDetails(cause)).Err()
}

func writableTable(s *engine.Session, decorated catalog.Name) *catalog.Table {
	name, _ := decorated.Undecorated()
	table := must(s.State.Table(name))
	if table.IsView() || len(table.Columns()) == 0 {
		refuse(codes.InvalidArgument, "Cannot write to %s, which is a view or has no schema", name)
	}
	return table
}

// findStream finds a stream, which ends with its table.
func findStream(s *engine.Session, path string) (*stream, *catalog.Table) {
	name, id := parseTable(path)
	table := writableTable(s, name)
	if id == defaultStream {
		return &stream{
			ID:      id,
			Table:   name,
			Type:    storagepb.WriteStream_COMMITTED,
			Created: time.UnixMilli(table.Meta.CreationTime),
		}, table
	}
	st := must(catalog.Record[stream](s.Store, streamBucket, id))
	if st == nil || st.Table != name || st.TableCreated != table.Meta.CreationTime || !expiry(id).After(s.State.Now) {
		failure.Check(storageError(
			codes.NotFound,
			storagepb.StorageError_STREAM_NOT_FOUND,
			path,
			"Stream is not found.",
		))
	}
	return st, table
}

func (st *stream) describe(path string, table *catalog.Table) *storagepb.WriteStream {
	described := &storagepb.WriteStream{
		Name:        path,
		Type:        st.Type,
		CreateTime:  timestamppb.New(st.Created),
		WriteMode:   storagepb.WriteStream_INSERT,
		Location:    strings.ToLower(table.Meta.Location),
		TableSchema: &storagepb.TableSchema{Fields: tableFields(table.Columns())},
	}
	if st.Type == storagepb.WriteStream_COMMITTED {
		described.CommitTime = described.CreateTime
	} else if !st.Committed.IsZero() {
		described.CommitTime = timestamppb.New(st.Committed)
	}
	return described
}

func tableFields(columns schema.Schema) (fields []*storagepb.TableFieldSchema) {
	for i, f := range catalog.Fields(columns) {
		kind := strings.Replace(string(columns[i].Type), "FLOAT64", "DOUBLE", 1)
		fields = append(fields, &storagepb.TableFieldSchema{
			Name:                   f.Name,
			Type:                   storagepb.TableFieldSchema_Type(storagepb.TableFieldSchema_Type_value[kind]),
			Mode:                   storagepb.TableFieldSchema_Mode(storagepb.TableFieldSchema_Mode_value[f.Mode]),
			Fields:                 tableFields(columns[i].Fields),
			Description:            f.Description,
			MaxLength:              f.MaxLength,
			Precision:              f.Precision,
			Scale:                  f.Scale,
			DefaultValueExpression: f.DefaultValueExpression,
		})
	}
	return fields
}

func (w *writer) CreateWriteStream(
	ctx context.Context,
	request *storagepb.CreateWriteStreamRequest,
) (*storagepb.WriteStream, error) {
	return do(ctx, w.engine, func(s *engine.Session) *storagepb.WriteStream {
		name, _ := parseTable(request.Parent)
		table, kind := writableTable(s, name), request.GetWriteStream().GetType()
		if kind != storagepb.WriteStream_PENDING && kind != storagepb.WriteStream_COMMITTED {
			failure.Check(failure.Unsupported("write streams of type %s", kind))
		}
		failure.Check(s.Limits.Stream(name.Project, s.State.Now))
		st := &stream{
			ID:           newFolder(s, streamLifetime),
			Table:        name,
			TableCreated: table.Meta.CreationTime,
			Type:         kind,
			Created:      s.State.Now,
		}
		s.Commit(st.put)
		return st.describe(request.Parent+"/streams/"+st.ID, table)
	})
}

func (w *writer) GetWriteStream(
	ctx context.Context,
	request *storagepb.GetWriteStreamRequest,
) (*storagepb.WriteStream, error) {
	return locked(ctx, w, func(s *engine.Session) *storagepb.WriteStream {
		st, table := findStream(s, request.Name)
		described := st.describe(request.Name, table)
		if request.View != storagepb.WriteStreamView_FULL {
			described.TableSchema = nil
		}
		return described
	})
}

func (w *writer) FinalizeWriteStream(
	ctx context.Context,
	request *storagepb.FinalizeWriteStreamRequest,
) (*storagepb.FinalizeWriteStreamResponse, error) {
	return locked(ctx, w, func(s *engine.Session) *storagepb.FinalizeWriteStreamResponse {
		st, _ := findStream(s, request.Name)
		if st.ID == defaultStream {
			refuse(codes.InvalidArgument, "The default stream cannot be finalized")
		}
		st.Finalized = true
		s.Commit(st.put)
		return &storagepb.FinalizeWriteStreamResponse{RowCount: st.Rows}
	})
}

func (w *writer) BatchCommitWriteStreams(
	ctx context.Context,
	request *storagepb.BatchCommitWriteStreamsRequest,
) (*storagepb.BatchCommitWriteStreamsResponse, error) {
	return locked(ctx, w, func(s *engine.Session) *storagepb.BatchCommitWriteStreamsResponse {
		name, _ := parseTable(request.Parent)
		paths := slices.Compact(slices.Sorted(slices.Values(request.WriteStreams)))
		if writableTable(s, name); len(paths) == 0 || len(paths) > maxStreamsPerCommit {
			refuse(codes.InvalidArgument, "A commit needs from 1 to %d streams", maxStreamsPerCommit)
		}
		reply := &storagepb.BatchCommitWriteStreamsResponse{}
		var staged []engine.Staged
		var records []catalog.Change
		for _, path := range paths {
			var st *stream
			_ = failure.Catch(func() { st, _ = findStream(s, path) }) // reported as not found
			if code, message := st.uncommittable(name); message != "" {
				reply.StreamErrors = append(
					reply.StreamErrors,
					&storagepb.StorageError{Code: code, Entity: path, ErrorMessage: message},
				)
				continue
			}
			for _, file := range st.Pending {
				staged = append(staged, engine.Staged{
					Columns: file.Columns,
					Path:    filepath.Join(folder(s, st.ID), file.Path),
				})
			}
			st.Pending, st.Committed = nil, s.State.Now
			records = append(records, st.put)
		}
		if len(reply.StreamErrors) > 0 {
			return reply
		}
		reply.CommitTime = timestamppb.New(s.State.Now)
		commitRows(s, name, staged, records...)
		for _, file := range staged {
			_ = os.RemoveAll(filepath.Dir(file.Path)) // or else it goes when the stream expires
		}
		return reply
	})
}

func (st *stream) uncommittable(table catalog.Name) (storagepb.StorageError_StorageErrorCode, string) {
	switch {
	case st == nil || st.Table != table:
		return storagepb.StorageError_STREAM_NOT_FOUND, "Stream is not found."
	case st.Type != storagepb.WriteStream_PENDING:
		return storagepb.StorageError_INVALID_STREAM_TYPE, "Stream is not of type PENDING."
	case !st.Committed.IsZero():
		return storagepb.StorageError_STREAM_ALREADY_COMMITTED, "Stream is already committed."
	case !st.Finalized:
		return storagepb.StorageError_INVALID_STREAM_STATE, "Stream is not finalized."
	}
	return 0, ""
}

func commitRows(s *engine.Session, table catalog.Name, staged []engine.Staged, records ...catalog.Change) {
	s.Retry(func(bool) {
		s.Commit(append(
			records,
			s.Stream(table, staged, func(file *catalog.File) { file.AppendedAt = s.State.Now }),
		)...)
	})
}
