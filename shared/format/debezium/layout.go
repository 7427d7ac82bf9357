package debezium

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/bqsluice/sluice/shared/data/schema"
)

// connectSchema is a schema as Kafka Connect's JSON converter writes it.
type connectSchema struct {
	Type string `json:"type"`
	// Name is the logical type, and Field the name of a struct's member.
	Name       string            `json:"name"`
	Field      string            `json:"field"`
	Parameters map[string]string `json:"parameters"`
	Fields     []connectSchema   `json:"fields"`
	Items      *connectSchema    `json:"items"`
}

// layout is the columns of a row or a struct, and how each one's values are spelled.
type layout struct {
	columns    schema.Schema
	converters map[string]converter
	// kind is set for a row.
	kind Kind
}

func (l *layout) converter(column string) converter { return l.converters[column] }

func parseLayout(text string) (*layout, error) {
	var envelope connectSchema
	if err := json.Unmarshal([]byte(text), &envelope); err != nil {
		return nil, fmt.Errorf("the event's schema cannot be read: %w", err)
	}
	for _, side := range envelope.Fields {
		if side.Field == "after" {
			return layoutOf(side.Fields, 1), nil
		}
	}
	return nil, errors.New("the event's schema has no field after")
}

func layoutOf(members []connectSchema, depth int) *layout {
	l := &layout{converters: map[string]converter{}}
	for _, member := range members {
		field, convert := member.column(depth)
		field.Name = member.Field
		l.columns = append(l.columns, field)
		l.converters[member.Field] = convert
	}
	return l
}

// logical is what a logical type, or else a plain one, becomes.
type logical struct {
	into    schema.Type
	convert converter
}

var types = map[string]logical{
	"io.debezium.time.Date":                   {schema.Date, days},
	"org.apache.kafka.connect.data.Date":      {schema.Date, days},
	"io.debezium.time.Time":                   {schema.Time, clock(time.Millisecond)},
	"org.apache.kafka.connect.data.Time":      {schema.Time, clock(time.Millisecond)},
	"io.debezium.time.MicroTime":              {schema.Time, clock(time.Microsecond)},
	"io.debezium.time.NanoTime":               {schema.Time, clock(time.Nanosecond)},
	"io.debezium.time.Timestamp":              {schema.DateTime, moment(time.Millisecond)},
	"org.apache.kafka.connect.data.Timestamp": {schema.DateTime, moment(time.Millisecond)},
	"io.debezium.time.MicroTimestamp":         {schema.DateTime, moment(time.Microsecond)},
	"io.debezium.time.NanoTimestamp":          {schema.DateTime, moment(time.Nanosecond)},
	"io.debezium.time.ZonedTimestamp":         {schema.Timestamp, nil},
	"io.debezium.time.ZonedTime":              {schema.Time, withoutZone},
	"io.debezium.time.IsoDate":                {schema.Date, withoutZone},
	"io.debezium.time.IsoTime":                {schema.Time, withoutZone},
	"io.debezium.time.IsoTimestamp":           {schema.DateTime, withoutZone},
	"io.debezium.data.VariableScaleDecimal":   {schema.BigNumeric, variableDecimal},
	"io.debezium.data.Json":                   {schema.JSON, embeddedJSON},

	"int8":    {schema.Int64, nil},
	"int16":   {schema.Int64, nil},
	"int32":   {schema.Int64, nil},
	"int64":   {schema.Int64, nil},
	"float":   {schema.Float64, nil},
	"double":  {schema.Float64, nil},
	"boolean": {schema.Bool, nil},
	"string":  {schema.String, nil},
	"bytes":   {schema.Bytes, nil},
}

func (s connectSchema) column(depth int) (schema.Field, converter) {
	known, isKnown := types[s.Name]
	if !isKnown {
		known, isKnown = types[s.Type]
	}
	switch {
	case s.Name == "org.apache.kafka.connect.data.Decimal":
		return s.decimal()
	case isKnown:
		return schema.Field{Type: known.into}, known.convert
	case s.Type == "array" && s.Items != nil && s.Items.Type != "array":
		element, convert := s.Items.column(depth)
		element.Repeated = true
		return element, elements(convert)
	case s.Type == "struct" && len(s.Fields) > 0 && depth < schema.MaxDepth:
		members := layoutOf(s.Fields, depth+1)
		return schema.Field{Type: schema.Struct, Fields: members.columns}, members.object
	}
	return schema.Field{Type: schema.JSON}, nil
}

func (s connectSchema) decimal() (schema.Field, converter) {
	scale, noScale := strconv.Atoi(s.Parameters["scale"])
	precision, _ := strconv.Atoi(s.Parameters["connect.decimal.precision"]) // It may be unknown.
	field := schema.Field{Type: schema.Numeric}
	if whole, decimals := field.DecimalDigits(); scale > decimals || precision-scale > whole {
		field.Type = schema.BigNumeric
	}
	return field, func(out []byte, value gjson.Result) ([]byte, error) {
		if noScale != nil {
			return out, errors.New("its schema gives the decimal no scale")
		}
		return appendDecimal(out, value, scale)
	}
}

func (l *layout) object(out []byte, value gjson.Result) ([]byte, error) {
	if !value.IsObject() {
		return append(out, value.Raw...), nil
	}
	out, err := appendMembers(out, value, l.converter, nil)
	return append(bytes.TrimSuffix(out, []byte(",")), '}'), err
}

func elements(convert converter) converter {
	return func(out []byte, value gjson.Result) (_ []byte, err error) {
		if convert == nil || !value.IsArray() {
			return append(out, value.Raw...), nil
		}
		out = append(out, '[')
		value.ForEach(func(_, element gjson.Result) bool {
			out, err = convert.append(out, element)
			out = append(out, ',')
			return err == nil
		})
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), err
	}
}
