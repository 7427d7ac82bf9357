package avro

import (
	"fmt"
	"strings"

	"github.com/bqsluice/sluice/shared/data/schema"
)

// trueName is the attribute that keeps a column's name where Avro does not allow it.
const trueName = "displayName"

// describer spells a schema. Avro wants every record named differently.
type describer struct{ records int }

func (d *describer) record(columns schema.Schema) object {
	name := "Row"
	if d.records++; d.records > 1 {
		name = fmt.Sprint("Struct", d.records-1)
	}
	taken := map[string]bool{}
	for _, column := range columns {
		taken[column.Name] = true
	}
	fields := make([]object, len(columns))
	for i, column := range columns {
		fields[i] = object{"name": column.Name, "type": []any{"null", d.value(column)}, "default": nil}
		if column.Repeated {
			fields[i]["type"] = object{"type": "array", "items": fields[i]["type"].([]any)[1]}
			fields[i]["default"] = []any{}
		}
		if column.Description != "" {
			fields[i]["doc"] = column.Description
		}
		if legal := legalName(column.Name); legal != column.Name {
			for taken[legal] {
				legal += "_"
			}
			taken[legal], fields[i]["name"], fields[i][trueName] = true, legal, column.Name
		}
	}
	return object{"type": "record", "name": name, "fields": fields}
}

func legalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

// value spells the types that BigQuery's loader turns back into the same ones.
func (d *describer) value(field schema.Field) any {
	logical := func(base, logicalType string) object { return object{"type": base, "logicalType": logicalType} }
	decimal := func(precision, scale int) object {
		return object{"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
	}
	switch field.Type {
	case schema.Bool:
		return "boolean"
	case schema.Int64:
		return "long"
	case schema.Float64:
		return "double"
	case schema.Numeric:
		return decimal(38, schema.NumericScale)
	case schema.BigNumeric:
		return decimal(77, schema.BigNumericScale)
	case schema.Bytes:
		return "bytes"
	case schema.Date:
		return logical("int", "date")
	case schema.Time:
		return logical("long", "time-micros")
	case schema.DateTime:
		return logical("long", "local-timestamp-micros")
	case schema.Timestamp:
		return logical("long", "timestamp-micros")
	case schema.JSON, schema.Geography:
		return object{"type": "string", "sqlType": field.Type}
	case schema.Struct:
		return d.record(field.Fields)
	}
	return "string"
}
