package bq

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// restTypes are the types that the REST API spells in its own way.
var restTypes = map[schema.Type]bigquery.FieldType{
	schema.Bool: bigquery.BooleanFieldType, schema.Int64: bigquery.IntegerFieldType,
	schema.Float64: bigquery.FloatFieldType, schema.Struct: bigquery.RecordFieldType,
}

func toREST(columns schema.Schema) bigquery.Schema {
	var fields bigquery.Schema
	for _, f := range columns {
		field := &bigquery.FieldSchema{
			Name: f.Name, Type: cmp.Or(restTypes[f.Type], bigquery.FieldType(f.Type)), Schema: toREST(f.Fields),
			Repeated: f.Repeated, Required: f.Required && !f.Repeated,
			Precision: int64(f.Precision), Scale: int64(f.Scale), MaxLength: int64(f.MaxLength),
			Description: f.Description, DefaultValueExpression: f.Default,
		}
		if element, isRange := strings.CutPrefix(string(f.Type), "RANGE<"); isRange {
			field.Type = bigquery.RangeFieldType
			field.RangeElementType = &bigquery.RangeElementType{
				Type: bigquery.FieldType(strings.TrimSuffix(element, ">")),
			}
		}
		fields = append(fields, field)
	}
	return fields
}

func fromREST(fields bigquery.Schema) schema.Schema {
	var columns schema.Schema
	for _, f := range fields {
		kind := schema.Type(f.Type)
		for ours, theirs := range restTypes {
			if theirs == f.Type {
				kind = ours
			}
		}
		if f.RangeElementType != nil {
			kind = schema.Type("RANGE<" + f.RangeElementType.Type + ">")
		}
		columns = append(columns, schema.Field{
			Name: f.Name, Type: kind, Fields: fromREST(f.Schema), Repeated: f.Repeated, Required: f.Required,
			Precision: int(f.Precision), Scale: int(f.Scale), MaxLength: int(f.MaxLength),
			Description: f.Description, Default: f.DefaultValueExpression,
		})
	}
	return columns
}

// withAdded adds the wanted fields that are missing, at any depth, and keeps all that is known of the rest.
func withAdded(have bigquery.Schema, want schema.Schema) (bigquery.Schema, bool) {
	changed := false
	for _, f := range want {
		i := slices.IndexFunc(have, func(h *bigquery.FieldSchema) bool { return strings.EqualFold(h.Name, f.Name) })
		if i < 0 {
			f.Required = false
			have, changed = append(have, toREST(schema.Schema{f})...), true
			continue
		}
		h := have[i]
		if (h.Description == "" && f.Description != "") || (h.DefaultValueExpression == "" && f.Default != "") {
			h.Description = cmp.Or(h.Description, f.Description)
			h.DefaultValueExpression = cmp.Or(h.DefaultValueExpression, f.Default)
			changed = true
		}
		if h.Type == bigquery.RecordFieldType {
			members, added := withAdded(h.Schema, f.Fields)
			h.Schema, changed = members, changed || added
		}
	}
	return have, changed
}

func partitioningOf(meta *bigquery.TableMetadata, columns schema.Schema) *table.Partitioning {
	if r := meta.RangePartitioning; r != nil && r.Range != nil {
		return &table.Partitioning{
			Column:   r.Field,
			Type:     schema.Int64,
			Start:    r.Range.Start,
			End:      r.Range.End,
			Interval: r.Range.Interval,
		}
	}
	t := meta.TimePartitioning
	if t == nil {
		return nil
	}
	p := &table.Partitioning{
		Column: table.IngestionTime,
		Type:   schema.Timestamp,
		By:     cmp.Or(strings.ToLower(string(t.Type)), table.Day),
	}
	if f, ok := columns.Find(t.Field); ok {
		p.Column, p.Type = f.Name, f.Type
	}
	return p
}

// layoutOf gives how a table's rows are partitioned and clustered.
func layoutOf(
	info table.Info,
) (byTime *bigquery.TimePartitioning, byRange *bigquery.RangePartitioning, cluster *bigquery.Clustering) {
	if p := info.Partitioning; p != nil && p.By == "" {
		byRange = &bigquery.RangePartitioning{
			Field: p.Column,
			Range: &bigquery.RangePartitioningRange{Start: p.Start, End: p.End, Interval: p.Interval},
		}
	} else if p != nil {
		byTime = &bigquery.TimePartitioning{Type: bigquery.TimePartitioningType(strings.ToUpper(p.By))}
		if p.Column != table.IngestionTime {
			byTime.Field = p.Column
		}
	}
	if len(info.Cluster) > 0 {
		cluster = &bigquery.Clustering{Fields: info.Cluster}
	}
	return byTime, byRange, cluster
}

func encryptionOf(info table.Info) *bigquery.EncryptionConfig {
	if info.EncryptionKey == "" {
		return nil
	}
	return &bigquery.EncryptionConfig{KMSKeyName: info.EncryptionKey}
}

func parameterOf(p sqlgen.Param) bigquery.QueryParameter {
	value := &bigquery.QueryParameterValue{Type: *sqlType(p.Field)}
	switch members := p.Field.Fields; {
	case !p.Field.Repeated:
		value.Value = p.Values[0]
	case len(members) == 0 || len(p.Values) == 0:
		value.Value = p.Values
	default:
		for texts := range slices.Chunk(p.Values, len(members)) {
			element := bigquery.QueryParameterValue{StructValue: map[string]bigquery.QueryParameterValue{}}
			for i, member := range members {
				element.StructValue[member.Name] = bigquery.QueryParameterValue{Value: texts[i]}
			}
			value.ArrayValue = append(value.ArrayValue, element)
		}
	}
	return bigquery.QueryParameter{Name: p.Field.Name, Value: value}
}

func sqlType(f schema.Field) *bigquery.StandardSQLDataType {
	if f.Repeated {
		return &bigquery.StandardSQLDataType{TypeKind: "ARRAY", ArrayElementType: sqlType(f.Element())}
	}
	kind := &bigquery.StandardSQLDataType{TypeKind: string(f.Type)}
	if f.Type == schema.Struct {
		kind.StructType = &bigquery.StandardSQLStructType{}
		for _, member := range f.Fields {
			kind.StructType.Fields = append(
				kind.StructType.Fields,
				&bigquery.StandardSQLField{Name: member.Name, Type: sqlType(member)},
			)
		}
	}
	return kind
}
