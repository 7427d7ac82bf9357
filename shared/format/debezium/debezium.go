// Package debezium takes the rows out of Debezium's change events, as Kafka Connect's JSON converter writes them.
package debezium

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

// Name is the value of from.envelope.
const Name = "debezium"

// maxEvent bounds an event, which is held several times over on its way to the columns.
const maxEvent = 16 << 20

var ownColumns = schema.Schema{
	{Name: config.OpColumn, Type: schema.String},
	{Name: config.PositionColumn, Type: schema.String},
	{Name: config.ChangedAtColumn, Type: schema.Timestamp},
}

// Envelope opens the events of one slice.
type Envelope struct {
	// omits says that a value which an event lacks may be left out, for the table to keep its own.
	omits bool
	// layouts are those of the schemas so far, by their text, and bare is that of events with none.
	layouts map[string]*layout
	bare    *bare

	out []byte
	// leftOut are the members of the last row that were unavailable.
	leftOut []member
}

// member is a key of a row, and its value.
type member struct{ key, value gjson.Result }

// Row is what an event holds.
type Row struct {
	// Text is a JSON object, which is valid until the next event is opened.
	Text []byte
	Kind *Kind
}

// New starts on a slice.
func New(request *input.Request) *Envelope {
	return &Envelope{
		omits:   request.Options.Omissions,
		layouts: map[string]*layout{},
		bare:    newBare(&request.Reading.Row, request.Options.Epochs),
	}
}

// event is the parts of one.
type event struct{ schema, payload, before, after, source, op gjson.Result }

func (e *event) take(key, value gjson.Result) bool {
	switch key.Str {
	case "schema":
		e.schema = value
	case "payload":
		e.payload = value
	case "before":
		e.before = value
	case "after":
		e.after = value
	case "source":
		e.source = value
	case "op":
		e.op = value
	}
	return true
}

// Open spells the row of an event, which is valid JSON. It gives none for a tombstone or a message. An error makes a
// bad row, which may still have a Kind.
func (e *Envelope) Open(text []byte) (Row, error) {
	if len(text) > maxEvent {
		return Row{}, errors.New("the event is past the limit of 16 MiB")
	}
	var parts event
	whole := gjson.Parse(unsafe.String(unsafe.SliceData(text), len(text))) // Nothing keeps a piece of it.
	whole.ForEach(parts.take)
	if parts.payload.Exists() {
		whole = parts.payload
		whole.ForEach(parts.take)
	}
	row := parts.after
	switch op := parts.op.Str; {
	case whole.Type == gjson.Null, op == "m":
		return Row{}, nil
	case op == "t":
		return Row{}, errors.New("the source table was truncated, which Sluice does not apply; empty the table, " +
			"and load the events after this one")
	case op == "d":
		row = parts.before
	case op != "r" && op != "c" && op != "u":
		return Row{}, errors.New("the row is not a change event of Debezium, which has op, source, before and after")
	}
	if !row.IsObject() {
		return Row{}, errors.New("the event has no row; a Postgres table needs a primary key or REPLICA IDENTITY FULL")
	}
	return e.spell(&parts, row)
}

func (e *Envelope) spell(parts *event, row gjson.Result) (_ Row, err error) {
	var typed *layout
	converters := e.bare.converter
	if parts.schema.IsObject() {
		typed, err = e.layoutFor(parts.schema.Raw)
		if err != nil {
			return Row{}, err
		}
		converters = typed.converter
	}
	e.leftOut = e.leftOut[:0]
	e.out, err = appendMembers(e.out[:0], row, converters, e.leavesOut)
	if err != nil {
		return Row{}, err
	}
	e.out = append(append(append(e.out, `"`+config.OpColumn+`":"`...), parts.op.Str...), '"')
	e.out, err = appendSource(e.out, parts.source, parts.op.Str == "r")
	if err != nil {
		return Row{}, err
	}
	e.out = append(e.out, '}')
	if parts.op.Str == "c" {
		err = e.checkWhole()
	}
	if typed != nil {
		return Row{e.out, &typed.kind}, err
	}
	return Row{e.out, e.bare.kindOf(row, e.leftOut)}, err
}

func (e *Envelope) leavesOut(key, value gjson.Result) bool {
	if !e.omits || !isUnavailable(value.Raw) {
		return false
	}
	e.leftOut = append(e.leftOut, member{key, value})
	return true
}

// checkWhole refuses a new row that lacks a value, since no event under its key has that.
func (e *Envelope) checkWhole() error {
	for _, m := range e.leftOut {
		if e.bare.find(infer.Source{Name: m.key.Str}) != infer.Omitted {
			return fmt.Errorf("column %s: the row's key has changed, and Postgres left out this large value; "+
				"set REPLICA IDENTITY FULL on the source table, and take a new snapshot of the row", m.key.Str)
		}
	}
	return nil
}

func (e *Envelope) layoutFor(embedded string) (*layout, error) {
	const mostLayouts = 8
	if known := e.layouts[embedded]; known != nil {
		return known, nil
	}
	parsed, err := parseLayout(embedded)
	if err != nil {
		return nil, err
	}
	if len(e.layouts) >= mostLayouts {
		clear(e.layouts)
	}
	parsed.kind.declared = infer.Join(infer.Typed(parsed.columns), infer.Typed(ownColumns))
	e.layouts[strings.Clone(embedded)] = parsed
	return parsed, nil
}

// appendMembers opens an object, and spells each member that it does not skip with a comma after it.
func appendMembers(
	out []byte,
	object gjson.Result,
	find func(column string) converter,
	skips func(key, value gjson.Result) bool,
) (_ []byte, err error) {
	out = append(out, '{')
	object.ForEach(func(key, value gjson.Result) bool {
		if skips != nil && skips(key, value) {
			return true
		}
		out = append(append(out, key.Raw...), ':')
		out, err = find(key.Str).append(out, value)
		if err != nil {
			err = fmt.Errorf("column %s: %w", key.Str, err)
		}
		out = append(out, ',')
		return err == nil
	})
	return out, err
}
