package bq

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	storage "cloud.google.com/go/bigquery/storage/apiv1"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	// maxAppendBytes leaves room under the 20 MB of a request.
	maxAppendBytes = 19_000_000
	// maxUnansweredBytes bounds what is held for sending again.
	maxUnansweredBytes = 8 << 20
)

// PendingStream takes rows that no reader sees until CommitStreams.
type PendingStream struct {
	Name string

	ctx        context.Context
	client     *storage.BigQueryWriteClient
	call       storagepb.BigQueryWrite_AppendRowsClient
	hangUp     context.CancelFunc
	schema     []byte
	offset     int64
	unanswered []appended
	// sent is how many of the unanswered have gone on the present call.
	sent, held int
}

type appended struct {
	offset int64
	rows   []byte
}

// Stream opens a pending stream into a table.
func (c *Client) Stream(ctx context.Context, into table.Name, layout *arrow.Schema) (*PendingStream, error) {
	client, err := connect(ctx, c, &c.writes, storage.NewBigQueryWriteClient)
	if err != nil {
		return nil, err
	}
	header, err := serialize(ipc.GetSchemaPayload(layout, memory.DefaultAllocator))
	if err != nil {
		return nil, err
	}
	created, err := client.CreateWriteStream(ctx, &storagepb.CreateWriteStreamRequest{
		Parent: resourceName(into), WriteStream: &storagepb.WriteStream{Type: storagepb.WriteStream_PENDING},
	})
	if err != nil {
		return nil, gcp.Wrap(err, "streaming into %s", into)
	}
	return &PendingStream{Name: created.Name, ctx: ctx, client: client, schema: header}, nil
}

func serialize(payload ipc.Payload) ([]byte, error) {
	var message bytes.Buffer
	_, err := payload.WritePayload(&message)
	return message.Bytes(), err
}

// Write appends rows.
func (s *PendingStream) Write(record arrow.RecordBatch) error {
	columns := make([]arrow.Array, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = withoutNullLists(column)
	}
	return s.write(array.NewRecordBatch(record.Schema(), columns, record.NumRows()))
}

// withoutNullLists makes each NULL array an empty one, at any depth. The service takes no other.
func withoutNullLists(values arrow.Array) arrow.Array {
	switch values := values.(type) {
	case *array.List:
		from := rows.Offsets(values)
		offsets := make([]int32, len(from))
		var kept []int32
		for row := range values.Len() {
			for place := from[row]; values.IsValid(row) && place < from[row+1]; place++ {
				kept = append(kept, place)
			}
			offsets[row+1] = int32(len(kept))
		}
		return rows.NewList(offsets, withoutNullLists(rows.Take(values.ListValues(), kept)), nil)
	case *array.Struct:
		data := values.Data()
		members := make([]arrow.ArrayData, len(data.Children()))
		for i, member := range data.Children() {
			members[i] = withoutNullLists(array.MakeFromData(member)).Data()
		}
		rebuilt := array.NewData(data.DataType(), data.Len(), data.Buffers(), members, data.NullN(), data.Offset())
		return array.MakeFromData(rebuilt)
	}
	return values
}

func (s *PendingStream) write(record arrow.RecordBatch) error {
	count := record.NumRows()
	if count == 0 {
		return nil
	}
	payload, err := ipc.GetRecordBatchPayload(record)
	if err != nil {
		return err
	}
	message, err := serialize(payload)
	switch {
	case err != nil:
		return err
	case len(message) > maxAppendBytes && count == 1:
		return failure.New("a row of %d bytes is past the limit of 19 MB for a stream", len(message))
	case len(message) > maxAppendBytes:
		if err := s.write(record.NewSlice(0, count/2)); err != nil {
			return err
		}
		return s.write(record.NewSlice(count/2, count))
	}
	s.unanswered = append(s.unanswered, appended{s.offset, message})
	s.offset += count
	s.held += len(message)
	return s.flush(maxUnansweredBytes)
}

// Close sends what is left and finalizes the stream.
func (s *PendingStream) Close() error {
	if err := s.flush(0); err != nil {
		return err
	}
	s.disconnect()
	final, err := s.client.FinalizeWriteStream(s.ctx, &storagepb.FinalizeWriteStreamRequest{Name: s.Name})
	if err == nil && final.RowCount != s.offset {
		return fmt.Errorf("the stream holds %d rows of the %d sent", final.RowCount, s.offset)
	}
	return gcp.Wrap(err, "finishing a stream")
}

func (s *PendingStream) disconnect() {
	if s.call != nil {
		s.hangUp()
	}
	s.call, s.sent = nil, 0
}

// flush sends what is unsent and awaits answers until at most keep bytes have none. After a break it
// sends those again, and their offsets keep them from landing twice.
func (s *PendingStream) flush(keep int) error {
	const maxBreaks = 10
	pause := gax.Backoff{Initial: 20 * time.Millisecond, Max: 5 * time.Second}
	for breaks := 0; ; breaks++ {
		err := gcp.Wrap(s.exchange(keep), "streaming rows")
		if err == nil || failure.Final(err) || breaks == maxBreaks || gax.Sleep(s.ctx, pause.Pause()) != nil {
			return err
		}
		s.disconnect()
	}
}

func (s *PendingStream) exchange(keep int) error {
	for ; s.sent < len(s.unanswered); s.sent++ {
		// A send that meets io.EOF leaves the reason to the next answer.
		if err := s.send(s.unanswered[s.sent]); errors.Is(err, io.EOF) {
			keep = 0
		} else if err != nil {
			return err
		}
	}
	for s.held > keep {
		answer, err := s.call.Recv()
		if err != nil {
			return err
		}
		if len(answer.RowErrors) > 0 {
			return failure.New("BigQuery refused a row: %s", answer.RowErrors[0].Message)
		}
		if err := status.ErrorProto(answer.GetError()); err != nil && status.Code(err) != codes.AlreadyExists {
			return err
		}
		s.held -= len(s.unanswered[0].rows)
		s.unanswered, s.sent = s.unanswered[1:], s.sent-1
	}
	return nil
}

func (s *PendingStream) send(next appended) error {
	data := &storagepb.AppendRowsRequest_ArrowData{Rows: &storagepb.ArrowRecordBatch{SerializedRecordBatch: next.rows}}
	if s.call == nil {
		// The service routes a call to the table's region by this header.
		ctx, hangUp := context.WithCancel(
			metadata.AppendToOutgoingContext(s.ctx, "x-goog-request-params", "write_stream="+url.QueryEscape(s.Name)),
		)
		call, err := s.client.AppendRows(ctx)
		if err != nil {
			hangUp()
			return err
		}
		s.call, s.hangUp = call, hangUp
		data.WriterSchema = &storagepb.ArrowSchema{SerializedSchema: s.schema}
	}
	return s.call.Send(&storagepb.AppendRowsRequest{
		WriteStream: s.Name,
		Offset:      wrapperspb.Int64(next.offset),
		Rows:        &storagepb.AppendRowsRequest_ArrowRows{ArrowRows: data},
	})
}

// CommitStreams makes the rows of finalized streams appear together. A repeat changes nothing.
func (c *Client) CommitStreams(ctx context.Context, into table.Name, streams []string, now time.Time) error {
	client, err := connect(ctx, c, &c.writes, storage.NewBigQueryWriteClient)
	if err != nil {
		return err
	}
	answer, err := client.BatchCommitWriteStreams(
		ctx,
		&storagepb.BatchCommitWriteStreamsRequest{Parent: resourceName(into), WriteStreams: streams},
	)
	if status.Code(err) == codes.NotFound {
		return c.unlessLagging(ctx, into, now, gcp.Wrap(err, "committing streams into %s", into))
	}
	if err != nil || answer.CommitTime != nil {
		return gcp.Wrap(err, "committing streams into %s", into)
	}
	for _, refusal := range answer.StreamErrors {
		if refusal.Code != storagepb.StorageError_STREAM_ALREADY_COMMITTED {
			return failure.New("committing streams into %s: %s", into, refusal.ErrorMessage)
		}
	}
	if len(answer.StreamErrors) == 0 {
		return fmt.Errorf("committing streams into %s: the answer has neither a time nor an error", into)
	}
	return nil // a commit is atomic, so an earlier one took them all
}

// unlessLagging makes an error one that passes if the table is so new that the service may not know of it yet.
func (c *Client) unlessLagging(ctx context.Context, name table.Name, now time.Time, notFound error) error {
	const lag = 15 * time.Minute
	info, err := c.Find(ctx, name)
	if info != nil && now.Sub(info.Created) < lag {
		return failure.Passing(notFound)
	}
	return cmp.Or(err, notFound)
}
