package bigquery_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	storage "cloud.google.com/go/bigquery/storage/apiv1"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"cloud.google.com/go/bigquery/storage/managedwriter"
	"cloud.google.com/go/bigquery/storage/managedwriter/adapt"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const tables = "projects/local/datasets/d/tables/"

func (w *world) session(
	table string,
	streams int32,
	options *storagepb.ReadSession_TableReadOptions,
) (*storagepb.ReadSession, error) {
	reads := must(storage.NewBigQueryReadClient(w.ctx, w.grpc...))
	defer reads.Close()
	return reads.CreateReadSession(w.ctx, &storagepb.CreateReadSessionRequest{
		Parent:         "projects/local",
		MaxStreamCount: streams,
		ReadSession: &storagepb.ReadSession{
			Table:       tables + table,
			DataFormat:  storagepb.DataFormat_ARROW,
			ReadOptions: options,
		},
	})
}

func (w *world) readStream(session *storagepb.ReadSession, stream int, offset int64) (batches []arrow.RecordBatch) {
	reads := must(storage.NewBigQueryReadClient(w.ctx, w.grpc...))
	defer reads.Close()
	replies := must(reads.ReadRows(w.ctx, &storagepb.ReadRowsRequest{
		ReadStream: session.Streams[stream].Name,
		Offset:     offset,
	}))
	for {
		reply, err := replies.Recv()
		if errors.Is(err, io.EOF) {
			return batches
		}
		message := io.MultiReader(
			bytes.NewReader(session.GetArrowSchema().SerializedSchema),
			bytes.NewReader(must(reply, err).GetArrowRecordBatch().SerializedRecordBatch),
		)
		batch := must(must(ipc.NewReader(message)).Read())
		w.same(batch.NumRows(), reply.RowCount)
		batches = append(batches, batch)
	}
}

func numbers(batches []arrow.RecordBatch) (all []int64) {
	for _, batch := range batches {
		all = append(all, batch.Column(0).(*array.Int64).Int64Values()...)
	}
	return all
}

func TestAReadSessionIsASnapshot(t *testing.T) {
	w := newWorld(t)
	w.sql(
		"CREATE TABLE d.t AS SELECT n, STRUCT(1 AS a, [n] AS b) AS r FROM UNNEST(GENERATE_ARRAY(0, 2999)) n; " +
			"INSERT d.t (n) SELECT n + 3000 FROM d.t",
	)
	whole := must(w.session("t", 4, nil))
	some := must(w.session(
		"t",
		4,
		&storagepb.ReadSession_TableReadOptions{
			SelectedFields: []string{"r.b", "N"},
			RowRestriction: "n = 7 AND r.a = 1",
		},
	))
	w.sql("TRUNCATE TABLE d.t")
	w.same(len(must(w.session("t", 4, nil)).Streams), 0)
	w.restart()

	var all []int64
	for stream := range whole.Streams {
		all = append(all, numbers(w.readStream(whole, stream, 0))...)
	}
	w.same([]int{len(whole.Streams), len(all)}, "[4 6000]")
	for i, n := range all {
		if n != int64(i) {
			t.Fatalf("row %d is %d", i, n)
		}
	}
	resumed := w.readStream(whole, 1, 1498)
	w.same(numbers(resumed), "[2998 2999]")
	w.same(string(must(resumed[0].Column(1).MarshalJSON())), "[{\"a\":1,\"b\":[2998]}\n,{\"a\":1,\"b\":[2999]}\n]")
	w.same(string(must(w.readStream(some, 0, 0)[0].MarshalJSON())), "[{\"n\":7,\"r\":{\"b\":[7]}}\n]")

	w.sql("CREATE VIEW d.v AS SELECT 1 AS n")
	_, err := w.session("v", 1, nil)
	w.refused(err, "InvalidArgument", "VIEW")
	_, err = w.session("absent", 1, nil)
	w.refused(err, "NotFound")
}

func TestTheClientReadsAnOrderedResultOverGRPC(t *testing.T) {
	w := newWorld(t)
	w.ok(w.client.EnableStorageReadClient(w.ctx, w.grpc...))
	query := w.client.Query("SELECT n FROM UNNEST(GENERATE_ARRAY(1, 130000)) n ORDER BY n DESC")
	rows := must(must(query.Run(w.ctx)).Read(w.ctx))
	all := readAll(rows)
	w.same([]any{rows.IsAccelerated(), len(all), all[0], all[125000]}, "[true 130000 [130000] [5000]]")
}

// appender sends Arrow batches to a new pending stream.
type appender struct {
	name string
	call storagepb.BigQueryWrite_AppendRowsClient
}

func (w *world) writes() *storage.BigQueryWriteClient {
	writes := must(storage.NewBigQueryWriteClient(w.ctx, w.grpc...))
	w.Cleanup(func() { writes.Close() })
	return writes
}

func (w *world) pending(table string) appender {
	stream := must(w.writes().CreateWriteStream(w.ctx, &storagepb.CreateWriteStreamRequest{
		Parent:      tables + table,
		WriteStream: &storagepb.WriteStream{Type: storagepb.WriteStream_PENDING},
	}))
	return appender{stream.Name, must(w.writes().AppendRows(w.ctx))}
}

func (a appender) send(offset int64, batch arrow.RecordBatch) (codes.Code, []*storagepb.RowError) {
	serialized := func(payload ipc.Payload) []byte {
		var message bytes.Buffer
		must(payload.WritePayload(&message))
		return message.Bytes()
	}
	must(0, a.call.Send(&storagepb.AppendRowsRequest{WriteStream: a.name, Offset: wrapperspb.Int64(offset),
		Rows: &storagepb.AppendRowsRequest_ArrowRows{ArrowRows: &storagepb.AppendRowsRequest_ArrowData{
			WriterSchema: &storagepb.ArrowSchema{
				SerializedSchema: serialized(ipc.GetSchemaPayload(batch.Schema(), memory.DefaultAllocator)),
			},
			Rows: &storagepb.ArrowRecordBatch{
				SerializedRecordBatch: serialized(must(ipc.GetRecordBatchPayload(batch))),
			},
		}}}))
	reply := must(a.call.Recv())
	return codes.Code(reply.GetError().GetCode()), reply.RowErrors
}

func (w *world) finalize(a appender) int64 {
	return must(w.writes().FinalizeWriteStream(w.ctx, &storagepb.FinalizeWriteStreamRequest{Name: a.name})).RowCount
}

func (w *world) commit(table string, streams ...string) string {
	reply := must(
		w.writes().BatchCommitWriteStreams(
			w.ctx,
			&storagepb.BatchCommitWriteStreamsRequest{Parent: tables + table, WriteStreams: streams},
		),
	)
	if reply.CommitTime == nil {
		return reply.StreamErrors[0].Code.String()
	}
	return "committed"
}

func TestPendingStreamsCommitTogetherAndOnce(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (v STRING DEFAULT 'x', id INT64 NOT NULL)")
	a, b := w.pending("t"), w.pending("t")
	for _, step := range []struct {
		offset    int64
		rows      string
		code      codes.Code
		rowErrors int
	}{
		{0, `[{"id": 1}, {"id": 2}]`, codes.OK, 0},
		{0, `[{"id": 1}, {"id": 2}]`, codes.AlreadyExists, 0},
		{3, `[{"id": 4}]`, codes.OutOfRange, 0},
		{2, `[{"id": 3}, {"id": null}]`, codes.InvalidArgument, 1},
		{2, `[{"id": 3}]`, codes.OK, 0},
	} {
		code, rowErrors := a.send(step.offset, batchOf(step.rows, column("id", int64Type)))
		w.same([]any{code, len(rowErrors)}, []any{step.code, step.rowErrors})
	}
	code, _ := b.send(0, batchOf(`[{"nope": 1}]`, column("nope", int64Type)))
	w.same(code, codes.InvalidArgument)
	b.send(0, batchOf(`[{"id": 4}]`, column("id", int64Type), column("v", textType)))
	w.same(w.finalize(a), 3)
	w.same(w.commit("t", a.name, b.name), "INVALID_STREAM_STATE")
	w.same(w.sql("ALTER TABLE d.t ADD COLUMN late DATE; SELECT COUNT(*) FROM d.t"), 0)
	w.restart()
	w.finalize(b)
	w.same(w.commit("t", a.name, b.name), "committed")
	w.same(w.commit("t", a.name, b.name), "STREAM_ALREADY_COMMITTED")
	w.same(
		must(w.writes().GetWriteStream(w.ctx, &storagepb.GetWriteStreamRequest{Name: a.name})).CommitTime.AsTime(),
		w.clock.Now(),
	)
	w.same(w.sql("SELECT id, v FROM d.t ORDER BY id"), "1, x | 2, x | 3, x | 4, NULL")

	_, err := w.try("BEGIN TRANSACTION; DELETE d.t WHERE id = 1; COMMIT")
	w.refused(err, "streaming buffer")
	w.same(w.sql("DELETE d.t WHERE id = 1"), "inserted 0, updated 0, deleted 1")
}

func TestEveryTypeThroughArrow(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t AS " + everyType + "; CREATE TABLE d.u LIKE d.t")
	stream := w.pending("u")
	code, rowErrors := stream.send(0, w.readStream(must(w.session("t", 1, nil)), 0, 0)[0])
	w.same([]any{code, rowErrors}, "[OK []]")
	w.finalize(stream)
	w.commit("u", stream.name)
	w.same(w.sql("SELECT * FROM d.u"), everyValue)
}

func TestManagedWriterOnTheDefaultStream(t *testing.T) {
	w := newWorld(t)
	w.sql("CREATE TABLE d.t (id INT64, day DATE, clock TIME, r STRUCT<l ARRAY<STRING>>)")
	columns := must(w.client.Dataset("d").Table("t").Metadata(w.ctx)).Schema
	descriptor := must(
		adapt.StorageSchemaToProto2Descriptor(must(adapt.BQSchemaToStorageTableSchema(columns)), "root"),
	).(protoreflect.MessageDescriptor)
	row := dynamicpb.NewMessage(descriptor)
	w.ok(protojson.Unmarshal([]byte(`{"id": 1, "day": 1, "clock": 4432330756, "r": {"l": ["a"]}}`), row))

	writer := must(managedwriter.NewClient(w.ctx, "local", w.grpc...))
	defer writer.Close()
	stream := must(writer.NewManagedStream(
		w.ctx,
		managedwriter.WithDestinationTable(tables+"t"),
		managedwriter.WithType(managedwriter.DefaultStream),
		managedwriter.WithSchemaDescriptor(must(adapt.NormalizeDescriptor(descriptor))),
	))
	must(must(stream.AppendRows(w.ctx, [][]byte{must(proto.Marshal(row))})).GetResult(w.ctx))
	w.same(w.sql("SELECT * FROM d.t"), "1, 1970-01-02, 01:02:03.000004, ([a])")
}

// BenchmarkRead compares the two ways of reading a table, in rows per second.
func BenchmarkRead(b *testing.B) {
	const rows = 5_000_000
	w := newWorld(b)
	w.sql(
		"CREATE TABLE d.t AS SELECT n, CAST(n AS STRING) AS s, n / 4 AS f, DATE '2024-01-01' AS day " +
			"FROM UNNEST(GENERATE_ARRAY(1, 5000000)) n",
	)
	for name, read := range map[string]func() int{
		"REST": func() int { return len(readAll(w.client.Dataset("d").Table("t").Read(w.ctx))) },
		"gRPC": func() int { return len(numbers(w.readStream(must(w.session("t", 1, nil)), 0, 0))) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w.same(read(), rows)
			}
			b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// BenchmarkMerge updates half a million rows of a million, and inserts as many.
func BenchmarkMerge(b *testing.B) {
	w := newWorld(b)
	w.sql(
		"CREATE TABLE d.s AS SELECT n + 500000 AS a, 'k' AS b, CAST(n AS STRING) AS v " +
			"FROM UNNEST(GENERATE_ARRAY(1, 1000000)) n",
	)
	for b.Loop() {
		b.StopTimer()
		w.sql("CREATE OR REPLACE TABLE d.t AS SELECT a - 500000 AS a, b, v FROM d.s")
		b.StartTimer()
		counts := w.sql(`MERGE d.t t USING d.s s
			ON (t.a = s.a OR (t.a IS NULL AND s.a IS NULL)) AND (t.b = s.b OR (t.b IS NULL AND s.b IS NULL))
			WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT ROW`)
		w.same(counts, "inserted 500000, updated 500000, deleted 0")
	}
}
