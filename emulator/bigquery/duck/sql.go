package duck

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Name is what DuckDB and the stored files call column or member i. Users' names never reach
// DuckDB, so they need no quoting and a rename moves no data.
func Name(i int) string { return "f" + strconv.Itoa(i) }

// Join spells each of items and separates them with commas.
func Join[T any](items []T, spell func(i int, item T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = spell(i, item)
	}
	return strings.Join(parts, ", ")
}

// Names lists the names of these columns.
func Names(columns schema.Schema) string {
	return Join(columns, func(i int, _ schema.Field) string { return Name(i) })
}

// Type is the DuckDB type that holds f. A TIMESTAMP is its time in UTC.
func Type(f schema.Field) string {
	if f.Repeated {
		return Type(f.Element()) + "[]"
	}
	if value.IsRange(f.Type) {
		return "BLOB"
	}
	switch f.Type {
	case schema.Bool, schema.Date, schema.Time, value.IntervalType:
		return string(f.Type)
	case schema.Int64:
		return "BIGINT"
	case schema.Float64:
		return "DOUBLE"
	case schema.Numeric:
		return "DECIMAL(38,9)"
	case schema.BigNumeric, schema.Bytes:
		return "BLOB"
	case schema.DateTime, schema.Timestamp:
		return "TIMESTAMP"
	case schema.Struct:
		if len(f.Fields) == 0 {
			return "STRUCT(f0 BOOL)"
		}
		return "STRUCT(" + Join(f.Fields, func(i int, m schema.Field) string { return Name(i) + " " + Type(m) }) + ")"
	}
	return "VARCHAR"
}

// Cast makes sql have the type that holds f.
func Cast(sql string, f schema.Field) string { return "CAST(" + sql + " AS " + Type(f) + ")" }

// Quote spells a string.
func Quote(text string) string {
	if strings.Contains(text, "\x00") {
		return "decode(from_hex('" + hex.EncodeToString([]byte(text)) + "'))"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Struct spells a struct with these members.
func Struct(members []string) string {
	if len(members) == 0 {
		return "{f0: TRUE}"
	}
	return "{" + Join(members, func(i int, member string) string { return Name(i) + ": " + member }) + "}"
}

// Literal spells a value.
func Literal(v any, f schema.Field) string {
	switch v := v.(type) {
	case nil:
		return Cast("NULL", f)
	case bool:
		return strconv.FormatBool(v)
	case value.Interval:
		return fmt.Sprintf("(to_months(%d) + to_days(%d) + to_microseconds(%d))", v.Months, v.Days, v.Micros)
	case value.Range:
		return "from_hex('" + hex.EncodeToString(v.Sortable()) + "')"
	case []any:
		// DuckDB takes far longer to bind a long list than to convert one JSON text.
		notInJSON := func(f schema.Field) bool { return Type(f.Element()) == "BLOB" || f.Type == value.IntervalType }
		if f.Repeated && len(v) > 16 && !value.Contains(f, notInJSON) {
			return Cast("CAST("+Quote(value.JSONText(tree(v, f)))+" AS JSON)", f)
		}
		parts := make([]string, len(v))
		for i, part := range v {
			parts[i] = Literal(part, value.Part(f, i))
		}
		if f.Repeated {
			return Cast("["+strings.Join(parts, ", ")+"]", f)
		}
		return Struct(parts)
	}
	switch f.Type {
	case schema.BigNumeric:
		return "from_hex('" + hex.EncodeToString(v.(value.Decimal).Sortable()) + "')"
	case schema.Bytes:
		return "from_hex('" + hex.EncodeToString([]byte(v.(string))) + "')"
	}
	return Cast(Quote(text(v, f.Type)), f)
}

func text(v any, t schema.Type) string {
	if _, ok := v.(time.Time); ok && t == schema.Timestamp {
		t = schema.DateTime
	}
	return value.Text(v, t)
}

func tree(v any, f schema.Field) any {
	parts, nests := v.([]any)
	switch {
	case v == nil:
		return nil
	case !nests:
		return text(v, f.Type)
	case f.Repeated:
		elements := make([]any, len(parts))
		for i, part := range parts {
			elements[i] = tree(part, f.Element())
		}
		return elements
	}
	object := value.Object{}
	for i, part := range parts {
		object = append(object, value.Member{Key: Name(i), Value: tree(part, f.Fields[i])})
	}
	return object
}

// Values is a query that gives these rows.
func Values(columns schema.Schema, rows [][]any) string {
	if len(rows) == 0 {
		nulls := Join(columns, func(i int, f schema.Field) string { return Cast("NULL", f) + " AS " + Name(i) })
		return "SELECT " + nulls + " WHERE FALSE"
	}
	list := make([]any, len(rows))
	for i, row := range rows {
		list[i] = row
	}
	return "SELECT unnest(" + Literal(list, schema.Field{Type: schema.Struct, Fields: columns, Repeated: true}) +
		", max_depth := 2)"
}

// ReadParquet is a table expression for these files.
func ReadParquet(paths []string) string {
	// DuckDB would take a folder's brackets and stars for a pattern, and key=value for a column.
	escape := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
	list := Join(paths, func(_ int, path string) string { return Quote(escape.Replace(path)) })
	return "read_parquet([" + list + "], hive_partitioning = false)"
}
