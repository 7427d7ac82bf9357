package jsonrows

import (
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/debezium"
	"github.com/bqsluice/sluice/shared/format/input"
)

// events reads the rows that are in change events. Each run of events of one kind has a relay of its own.
type events struct {
	table    *cells.Table
	row      *infer.Plan
	envelope *debezium.Envelope

	kind  *debezium.Kind
	relay *cells.Relay
	// earlier covers the runs before this one.
	earlier infer.Evidence
}

func newEvents(table *cells.Table, request *input.Request) *events {
	row := &request.Reading.Row
	return &events{table: table, row: row, envelope: debezium.New(request), relay: table.NewRelay(row)}
}

func (e *events) evidence() infer.Evidence {
	if e.kind == nil {
		return e.earlier
	}
	return infer.Join(e.earlier, e.kind.Evidence(e.relay.Evidence()))
}

// unwrap relays the row that an event holds, if any. It gives the event's end, or its start if it must wait for the
// next batch.
func (e *events) unwrap(data []byte, begin, end int) int {
	row, err := e.envelope.Open(data[begin:end])
	if row.Kind != nil && row.Kind != e.kind {
		if e.relay.Pending() {
			return begin
		}
		e.earlier, e.kind, e.relay = e.evidence(), row.Kind, e.table.NewRelay(e.row)
	}
	if err != nil {
		e.table.Refuse(begin, end, err.Error())
	} else if row.Text != nil {
		e.relay.Add(row.Text, begin, end)
	}
	return end
}
