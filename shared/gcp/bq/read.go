package bq

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	storage "cloud.google.com/go/bigquery/storage/apiv1"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/googleapis/gax-go/v2"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// MaxStreams is the most that a read session has.
const MaxStreams = 1000

// Snapshot opens a session on the rows that pass the filter, with the named columns or else all.
// One stream keeps the order of a query's result.
func (c *Client) Snapshot(
	ctx context.Context,
	of table.Info,
	columns []string,
	filter string,
	streams int,
) (table.Session, error) {
	session := table.Session{Schema: of.Schema}
	options := &storagepb.ReadSession_TableReadOptions{RowRestriction: filter}
	if len(columns) > 0 {
		wanted := make([]bool, len(of.Schema))
		for _, name := range columns {
			if i := of.Schema.Index(name); i >= 0 {
				wanted[i] = true
			}
		}
		if slices.Contains(wanted, true) {
			session.Schema = nil
			for i, f := range of.Schema {
				if wanted[i] {
					session.Schema = append(session.Schema, f)
				}
			}
			options.SelectedFields = session.Schema.Names()
		}
	}
	session.Schema = session.Schema.SpansAsText()
	client, err := connect(ctx, c, &c.reads, storage.NewBigQueryReadClient)
	if err != nil {
		return table.Session{}, err
	}
	opened, err := client.CreateReadSession(ctx, &storagepb.CreateReadSessionRequest{
		Parent:         "projects/" + c.rest.Project(),
		MaxStreamCount: int32(min(max(streams, 1), MaxStreams)),
		ReadSession: &storagepb.ReadSession{
			Table:       resourceName(of.Name),
			DataFormat:  storagepb.DataFormat_ARROW,
			ReadOptions: options,
		},
	})
	if err != nil {
		return table.Session{}, gcp.Wrap(err, "reading %s", of.Name)
	}
	session.Arrow = opened.GetArrowSchema().GetSerializedSchema()
	for _, stream := range opened.Streams {
		session.Streams = append(session.Streams, stream.Name)
	}
	return session, nil
}

// Read gives the rows of some of a session's streams, one after another.
func (c *Client) Read(ctx context.Context, session table.Session, streams ...string) (rows.Reader, error) {
	client, err := connect(ctx, c, &c.reads, storage.NewBigQueryReadClient)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return &streamReader{
		columns: session.Schema, layout: session.Schema.Arrow(), cancel: cancel,
		messages: &messages{ctx: ctx, client: client, streams: streams, unread: session.Arrow},
	}, nil
}

// ReadAll gives all of a table's rows, in order if it is a query's result.
func (c *Client) ReadAll(ctx context.Context, of table.Info) (rows.Reader, error) {
	session, err := c.Snapshot(ctx, of, nil, "", 1)
	if err != nil {
		return nil, err
	}
	return c.Read(ctx, session, session.Streams...)
}

type streamReader struct {
	columns  schema.Schema
	layout   *arrow.Schema
	messages *messages
	decoder  *ipc.Reader
	cancel   context.CancelFunc
	rows     int64
}

func (r *streamReader) Next() (rows.Batch, error) {
	if r.decoder == nil {
		if len(r.messages.streams) == 0 {
			return rows.Batch{}, io.EOF
		}
		var err error
		if r.decoder, err = ipc.NewReader(r.messages); err != nil {
			return rows.Batch{}, errors.Join(r.messages.err, err)
		}
	}
	if !r.decoder.Next() {
		if err := errors.Join(r.messages.err, r.decoder.Err()); err != nil {
			return rows.Batch{}, err
		}
		return rows.Batch{}, io.EOF
	}
	record := r.decoder.RecordBatch()
	columns := make([]arrow.Array, len(r.columns))
	for i, f := range r.columns {
		columns[i] = array.MakeFromData(canonical(record.Column(i).Data(), f))
	}
	before := r.rows
	r.rows += record.NumRows()
	return rows.Batch{
		Record: array.NewRecordBatch(r.layout, columns, record.NumRows()),
		Line:   func(row int) int64 { return before + int64(row) + 1 },
	}, nil
}

func (r *streamReader) Close() error {
	r.cancel()
	return nil
}

// messages is the Arrow stream that the responses add up to. It resumes a broken call at the next row.
type messages struct {
	ctx     context.Context
	client  *storage.BigQueryReadClient
	streams []string
	call    storagepb.BigQueryRead_ReadRowsClient
	offset  int64
	unread  []byte
	err     error
}

func (m *messages) Read(p []byte) (int, error) {
	const maxBreaks = 10
	pause := gax.Backoff{Initial: 20 * time.Millisecond, Max: 5 * time.Second}
	for breaks := 0; len(m.unread) == 0; {
		if len(m.streams) == 0 {
			return 0, io.EOF
		}
		if err := m.receive(); err != nil {
			m.call, breaks = nil, breaks+1
			m.err = gcp.Wrap(err, "reading rows")
			if failure.Final(m.err) || breaks > maxBreaks || gax.Sleep(m.ctx, pause.Pause()) != nil {
				return 0, m.err
			}
			m.err = nil
		}
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

func (m *messages) receive() (err error) {
	if m.call == nil {
		if m.call, err = m.client.ReadRows(
			m.ctx,
			&storagepb.ReadRowsRequest{ReadStream: m.streams[0], Offset: m.offset},
		); err != nil {
			return err
		}
	}
	response, err := m.call.Recv()
	if rows.AtEnd(err) {
		m.streams, m.call, m.offset = m.streams[1:], nil, 0
		return nil
	}
	m.offset += response.GetRowCount()
	m.unread = response.GetArrowRecordBatch().GetSerializedRecordBatch()
	return err
}
