package storageapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const maxAppendBytes = 20_000_000

// connection is what an AppendRows call remembers from one request to the next.
type connection struct {
	stream      string
	arrowSchema []byte
	protoSchema *storagepb.ProtoSchema
}

func (w *writer) AppendRows(call storagepb.BigQueryWrite_AppendRowsServer) error {
	var c connection
	for {
		request, err := call.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if size := proto.Size(request); size >= maxAppendBytes {
			return status.Errorf(codes.InvalidArgument, "The request has %d bytes, and must have fewer than %d",
				size, maxAppendBytes)
		}
		c.stream = cmp.Or(request.WriteStream, c.stream)
		c.protoSchema = cmp.Or(request.GetProtoRows().GetWriterSchema(), c.protoSchema)
		if given := request.GetArrowRows().GetWriterSchema(); given != nil {
			c.arrowSchema = given.SerializedSchema
		}
		reply := &storagepb.AppendRowsResponse{WriteStream: c.stream}
		result, err := locked(call.Context(), w, func(s *engine.Session) *storagepb.AppendRowsResponse_AppendResult {
			return c.append(s, request, reply)
		})
		if reply.Response = (&storagepb.AppendRowsResponse_AppendResult_{AppendResult: result}); err != nil {
			reply.Response = &storagepb.AppendRowsResponse_Error{Error: status.Convert(err).Proto()}
		}
		if err := call.Send(reply); err != nil {
			return err
		}
	}
}

func (c *connection) append(
	s *engine.Session,
	request *storagepb.AppendRowsRequest,
	reply *storagepb.AppendRowsResponse,
) *storagepb.AppendRowsResponse_AppendResult {
	st, table := findStream(s, c.stream)
	c.checkOffset(st, request.Offset)
	batch, count := s.NewBatch(table), int64(0)
	// A column that the writer's schema has and a row leaves out takes its default only if the request says so.
	takesDefault := func(f schema.Field) bool {
		return f.Default != "" &&
			storagepb.AppendRowsRequest_DEFAULT_VALUE == cmp.Or(
				request.MissingValueInterpretations[f.Name],
				request.DefaultMissingValueInterpretation,
			)
	}
	add := func(columns schema.Schema, read func() []any) {
		if err := failure.Catch(func() { failure.Check(batch.Add(columns, read())) }); err != nil {
			reply.RowErrors = append(reply.RowErrors, &storagepb.RowError{
				Index:   count,
				Code:    storagepb.RowError_FIELDS_ERROR,
				Message: err.Error(),
			})
		}
		count++
	}
	if rows := request.GetArrowRows(); rows != nil {
		c.readArrow(rows.GetRows().GetSerializedRecordBatch(), table, add)
	} else {
		c.readProto(request.GetProtoRows().GetRows().GetSerializedRows(), table, takesDefault, add)
	}
	if count == 0 {
		refuse(codes.InvalidArgument, "Rows must be specified.")
	}
	if len(reply.RowErrors) > 0 {
		refuse(
			codes.InvalidArgument,
			"Errors found while processing rows. Please refer to the row_errors field for details. Entity: %s",
			c.stream,
		)
	}

	result := &storagepb.AppendRowsResponse_AppendResult{}
	if st.ID != defaultStream {
		result.Offset = wrapperspb.Int64(st.Rows)
	}
	if st.Rows += count; st.Type == storagepb.WriteStream_COMMITTED {
		commitRows(s, st.Table, batch.Stage(s.ScratchPath), st.put)
		return result
	}
	for _, file := range batch.Stage(func() string { return filepath.Join(folder(s, st.ID), catalog.NewFileName()) }) {
		st.Pending = append(st.Pending, engine.Staged{Columns: file.Columns, Path: filepath.Base(file.Path)})
	}
	s.Commit(st.put)
	return result
}

func (c *connection) checkOffset(st *stream, offset *wrapperspb.Int64Value) {
	expected := fmt.Sprintf("expected offset %d, received %d.", st.Rows, offset.GetValue())
	switch {
	case st.Finalized:
		failure.Check(storageError(
			codes.InvalidArgument,
			storagepb.StorageError_STREAM_FINALIZED,
			c.stream,
			"Stream has been finalized and cannot be appended.",
		))
	case offset == nil:
	case st.ID == defaultStream:
		refuse(codes.InvalidArgument, "The default stream does not take offsets")
	case offset.Value < st.Rows:
		failure.Check(storageError(
			codes.AlreadyExists,
			storagepb.StorageError_OFFSET_ALREADY_EXISTS,
			c.stream,
			"The offset is within stream, "+expected,
		))
	case offset.Value > st.Rows:
		failure.Check(storageError(
			codes.OutOfRange,
			storagepb.StorageError_OFFSET_OUT_OF_RANGE,
			c.stream,
			"The offset is beyond stream, "+expected,
		))
	}
}

func (c *connection) extraField(name string) {
	if name == "_CHANGE_TYPE" {
		failure.Check(failure.Unsupported("change data capture"))
	}
	failure.Check(storageError(codes.InvalidArgument, storagepb.StorageError_SCHEMA_MISMATCH_EXTRA_FIELDS, c.stream,
		fmt.Sprintf("Input schema has more fields than BigQuery schema, extra fields: '%s'", name)))
}
