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
	"github.com/bqsluice/sluice/shared/data/rows"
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
	// layouts are those of the schemas so far, by their text. bare is that of events with none, once there is one.
	layouts map[string]*layout
	bare    *bare
	hasBare bool
	typed   infer.Evidence

	out []byte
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
// bad row, unless it is a *rows.Unreadable. The row is valid until the next call.
func (e *Envelope) Open(text []byte) ([]byte, error) {
	if len(text) > maxEvent {
		return nil, errors.New("the event is past the limit of 16 MiB")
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
		return nil, nil
	case op == "t":
		return nil, errors.New("the source table was truncated, which Sluice does not apply; empty the table, " +
			"and load the events after this one")
	case op == "d":
		row = parts.before
	case op != "r" && op != "c" && op != "u":
		return nil, errors.New("the row is not a change event of Debezium, which has op, source, before and after")
	}
	if !row.IsObject() {
		return nil, errors.New("the event has no row; a Postgres table needs a primary key or REPLICA IDENTITY FULL")
	}
	converters, err := e.convertersFor(parts.schema)
	if err != nil {
		return nil, err
	}
	e.out, err = appendMembers(e.out[:0], row, converters, e.omits)
	if err != nil {
		return nil, err
	}
	e.out = append(append(append(e.out, `"`+config.OpColumn+`":"`...), parts.op.Str...), '"')
	e.out, err = appendSource(e.out, parts.source, parts.op.Str == "r")
	return append(e.out, '}'), err
}

func (e *Envelope) convertersFor(embedded gjson.Result) (func(column string) converter, error) {
	const mostLayouts = 8
	if !embedded.IsObject() {
		e.hasBare = true
		return e.bare.converter, nil
	}
	known := e.layouts[embedded.Raw]
	if known != nil {
		return known.converter, nil
	}
	known, err := parseLayout(embedded.Raw)
	if err != nil {
		return nil, err
	}
	if len(e.layouts) >= mostLayouts {
		clear(e.layouts)
	}
	e.layouts[strings.Clone(embedded.Raw)] = known
	e.typed = infer.Join(e.typed, infer.Typed(known.columns))
	return known.converter, nil
}

// appendMembers opens an object, and spells each member with a comma after it.
func appendMembers(out []byte, object gjson.Result, find func(string) converter, omits bool) (_ []byte, err error) {
	out = append(out, '{')
	object.ForEach(func(key, value gjson.Result) bool {
		if omits && isUnavailable(value.Raw) {
			return true
		}
		out = append(append(out, key.Raw...), ':')
		out, err = find(key.Str).append(out, value)
		if err != nil {
			err = blame(key.Str, err)
		}
		out = append(out, ',')
		return err == nil
	})
	return out, err
}

func blame(column string, err error) error {
	if unreadable, ok := errors.AsType[*rows.Unreadable](err); ok {
		unreadable.Column = strings.Clone(column)
		return unreadable
	}
	return fmt.Errorf("column %s: %w", column, err)
}

// Evidence gives the columns the types that the events' schemas declare, in place of what their text suggests.
func (e *Envelope) Evidence(seen infer.Evidence) infer.Evidence {
	if len(seen.Columns) == 0 {
		return seen
	}
	declared := infer.Join(e.typed, infer.Typed(ownColumns))
	isDeclared := map[infer.Source]*infer.Column{}
	for i := range declared.Columns {
		isDeclared[declared.Columns[i].Source] = &declared.Columns[i]
	}
	for i, column := range seen.Columns {
		typed := isDeclared[column.Source]
		// Strings may still be cast, and so need their spellings.
		if typed != nil && typed.Typed.Type != schema.String && !e.hasBare {
			seen.Columns[i] = infer.Column{Source: column.Source, Traits: column.Traits & infer.Holes}
		}
	}
	if e.hasBare {
		return infer.Join(seen, declared)
	}
	return infer.Join(declared, seen)
}
