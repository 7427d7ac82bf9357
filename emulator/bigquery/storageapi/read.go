package storageapi

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	sessionLifetime = 6 * time.Hour
	maxReadStreams  = 1000
	// minStreamRows is low, so that a test of modest size sees several streams.
	minStreamRows = 1000
	// rowGroupRows is the size of DuckDB's row groups. A stream that starts inside one reads it all.
	rowGroupRows = 122880
)

type reader struct {
	storagepb.UnimplementedBigQueryReadServer
	engine *engine.Engine
}

// session is a snapshot: its folder has a hard link to each of its files.
type session struct {
	Rows       columnar.Rows // with paths inside the folder
	StreamRows int64
}

func (r *reader) CreateReadSession(
	ctx context.Context,
	request *storagepb.CreateReadSessionRequest,
) (*storagepb.ReadSession, error) {
	return do(ctx, r.engine, func(s *engine.Session) *storagepb.ReadSession {
		asked := request.GetReadSession()
		options := asked.GetReadOptions()
		if asked.GetDataFormat() != storagepb.DataFormat_ARROW || asked.GetTableModifiers().GetSnapshotTime() != nil ||
			options != nil && options.SamplePercentage != nil {
			failure.Check(failure.Unsupported("read sessions in Avro, of an earlier time or of a sample"))
		}
		decorated, _ := parseTable(asked.Table)
		name, _ := decorated.Undecorated()
		table := must(s.State.Table(name))
		if table.Meta.RequirePartitionFilter && options.GetRowRestriction() == "" && name == decorated {
			refuse(
				codes.InvalidArgument,
				"Cannot query over table '%s' without a filter that can be used for partition elimination",
				name,
			)
		}
		var columns schema.Schema
		if selected := options.GetSelectedFields(); len(selected) > 0 {
			columns = must(catalog.Select(table.Columns(), selected))
		}
		snapshot := session{Rows: s.Snapshot(decorated, columns, options.GetRowRestriction())}
		id := newFolder(s, sessionLifetime)
		for i, file := range snapshot.Rows.Files {
			snapshot.Rows.Files[i].Path = filepath.Base(file.Path)
			failure.Check(os.Link(file.Path, filepath.Join(folder(s, id), filepath.Base(file.Path))))
		}
		count := snapshot.Rows.Count()
		snapshot.StreamRows = streamRows(count, int64(request.MaxStreamCount))
		save(filepath.Join(folder(s, id), "session.json"), snapshot)

		reply := &storagepb.ReadSession{
			Name: fmt.Sprintf("projects/%s/locations/%s/sessions/%s",
				name.Project, table.Meta.Location, id),
			Table:                      asked.Table,
			ExpireTime:                 timestamppb.New(expiry(id)),
			DataFormat:                 asked.DataFormat,
			ReadOptions:                options,
			EstimatedRowCount:          count,
			EstimatedTotalBytesScanned: table.Resource(s.State.Now).NumBytes,
			Schema: &storagepb.ReadSession_ArrowSchema{
				ArrowSchema: serializeSchema(arrowSchema(snapshot.Rows.Columns)),
			},
		}
		for i := int64(0); i*snapshot.StreamRows < count; i++ {
			reply.Streams = append(reply.Streams, &storagepb.ReadStream{
				Name: fmt.Sprintf("%s/streams/%d", reply.Name, i),
			})
		}
		return reply
	})
}

func streamRows(count, maxStreams int64) int64 {
	if maxStreams <= 0 {
		maxStreams = 4
	}
	size := max(minStreamRows, (count-1)/min(maxStreams, maxReadStreams)+1)
	if count > rowGroupRows {
		return (size + rowGroupRows - 1) / rowGroupRows * rowGroupRows
	}
	return size
}

func arrowSchema(columns schema.Schema) *arrow.Schema {
	return arrow.NewSchema(arrowFields(columns), nil)
}

func arrowFields(columns schema.Schema) (fields []arrow.Field) {
	for _, f := range columns {
		field := arrow.Field{Name: f.Name, Type: f.Element().ArrowType(), Nullable: !f.Required && !f.Repeated}
		if element, isRange := value.RangeElement(f.Type); isRange {
			field.Type = value.RangeAsStruct(element).ArrowType()
			field.Metadata = arrow.MetadataFrom(map[string]string{"google:sqlType": "range"})
		}
		switch f.Type {
		case value.IntervalType:
			field.Type, field.Metadata = arrow.FixedWidthTypes.MonthDayNanoInterval, extension(f.Type)
		case schema.Struct:
			field.Type = arrow.StructOf(arrowFields(f.Fields)...)
		case schema.DateTime, schema.JSON, schema.Geography:
			field.Metadata = extension(f.Type)
		}
		if f.Repeated {
			field.Type = arrow.ListOf(field.Type)
		}
		fields = append(fields, field)
	}
	return fields
}

func extension(t schema.Type) arrow.Metadata {
	name := "google:sqlType:" + strings.ToLower(string(t))
	return arrow.MetadataFrom(map[string]string{"ARROW:extension:name": name})
}

func serialize(payload ipc.Payload) []byte {
	defer payload.Release()
	var message bytes.Buffer
	must(payload.WritePayload(&message))
	return message.Bytes()
}

func serializeSchema(layout *arrow.Schema) *storagepb.ArrowSchema {
	return &storagepb.ArrowSchema{SerializedSchema: serialize(ipc.GetSchemaPayload(layout, memory.DefaultAllocator))}
}

var readStreamPath = regexp.MustCompile(`/sessions/([^/]+)/streams/(\d{1,4})$`)

func (r *reader) ReadRows(request *storagepb.ReadRowsRequest, out storagepb.BigQueryRead_ReadRowsServer) error {
	_, err := do(out.Context(), r.engine, func(s *engine.Session) any {
		parts := readStreamPath.FindStringSubmatch(request.ReadStream)
		if parts == nil {
			refuse(codes.InvalidArgument, "Invalid stream name %q", request.ReadStream)
		}
		snapshot := restore[session](filepath.Join(folder(s, parts[1]), "session.json"))
		for i, file := range snapshot.Rows.Files {
			snapshot.Rows.Files[i].Path = filepath.Join(folder(s, parts[1]), file.Path)
		}
		start := must(strconv.ParseInt(parts[2], 10, 64)) * snapshot.StreamRows
		end := min(start+snapshot.StreamRows, snapshot.Rows.Count())
		if request.Offset < 0 || request.Offset > end-start {
			refuse(codes.OutOfRange, "Offset %d is outside the stream, which has %d rows",
				request.Offset, max(0, end-start))
		}
		layout := arrowSchema(snapshot.Rows.Columns)
		reply := &storagepb.ReadRowsResponse{
			Schema: &storagepb.ReadRowsResponse_ArrowSchema{ArrowSchema: serializeSchema(layout)},
		}
		for batch, err := range snapshot.Rows.Batches(s.Context, layout, start+request.Offset, end) {
			reply.RowCount = must(batch, err).NumRows()
			reply.Rows = &storagepb.ReadRowsResponse_ArrowRecordBatch{ArrowRecordBatch: &storagepb.ArrowRecordBatch{
				SerializedRecordBatch: serialize(must(ipc.GetRecordBatchPayload(batch))),
			}}
			failure.Check(out.Send(reply))
			reply = &storagepb.ReadRowsResponse{}
		}
		return nil
	})
	return err
}
