package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// The modes of a column.
const (
	Nullable = "NULLABLE"
	Required = "REQUIRED"
	Repeated = "REPEATED"
)

// legacyTypes are the names by which the REST API returns the types that it renames.
var legacyTypes = map[schema.Type]string{
	schema.Int64:   "INTEGER",
	schema.Float64: "FLOAT",
	schema.Bool:    "BOOLEAN",
	schema.Struct:  "RECORD",
}

// TypeOf reads a type's name as the REST API accepts it.
func TypeOf(name string) schema.Type {
	name = strings.Replace(strings.ToUpper(name), "DECIMAL", "NUMERIC", 1)
	for t, legacy := range legacyTypes {
		if name == legacy {
			return t
		}
	}
	return schema.Type(name)
}

func fieldType(f *bq.TableFieldSchema) schema.Type {
	if TypeOf(f.Type) == "RANGE" && f.RangeElementType != nil {
		return value.RangeOf(TypeOf(f.RangeElementType.Type))
	}
	return TypeOf(f.Type)
}

// columnTypes are the types that a column may have.
var columnTypes = []schema.Type{
	schema.Bool, schema.Int64, schema.Float64, schema.Numeric, schema.BigNumeric, schema.String, schema.Bytes,
	schema.Date, schema.Time, schema.DateTime, schema.Timestamp, schema.JSON, schema.Geography, schema.Struct,
	value.IntervalType, value.RangeOf(schema.Date), value.RangeOf(schema.DateTime), value.RangeOf(schema.Timestamp),
}

// Columns converts a REST schema.
func Columns(fields []*bq.TableFieldSchema) (columns schema.Schema) {
	for _, f := range fields {
		columns = append(columns, schema.Field{
			Name: f.Name, Type: fieldType(f), Fields: Columns(f.Fields),
			Repeated: strings.EqualFold(f.Mode, Repeated), Required: strings.EqualFold(f.Mode, Required),
			Precision: int(f.Precision), Scale: int(f.Scale), MaxLength: int(f.MaxLength),
			Description: f.Description, Default: f.DefaultValueExpression,
		})
	}
	return columns
}

// Fields undoes Columns.
func Fields(columns schema.Schema) (fields []*bq.TableFieldSchema) {
	for _, c := range columns {
		mode := Nullable
		if c.Repeated {
			mode = Repeated
		} else if c.Required {
			mode = Required
		}
		field := &bq.TableFieldSchema{
			Name: c.Name, Type: cmp.Or(legacyTypes[c.Type], string(c.Type)), Mode: mode, Fields: Fields(c.Fields),
			Precision: int64(c.Precision), Scale: int64(c.Scale), MaxLength: int64(c.MaxLength),
			Description: c.Description, DefaultValueExpression: c.Default,
		}
		if element, isRange := value.RangeElement(c.Type); isRange {
			field.Type, field.RangeElementType = "RANGE", &bq.TableFieldSchemaRangeElementType{Type: string(element)}
		}
		fields = append(fields, field)
	}
	return fields
}

// Schema is the REST schema with these columns.
func Schema(columns schema.Schema) *bq.TableSchema { return &bq.TableSchema{Fields: Fields(columns)} }

var (
	columnSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL\pN\pM\p{Pc}\p{Pd}\p{Zs}&%=+:'<>#|]+$`)
	})
	bannedPrefix = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|` +
		`_CHANGE_SEQUENCE_NUMBER|_CHANGE_TYPE|_CHANGE_TIMESTAMP)`)
)

// checkFields refuses a schema that BigQuery would, and respells the rest as BigQuery returns it.
func checkFields(fields []*bq.TableFieldSchema, depth int) (count int, err error) {
	if depth > schema.MaxDepth+1 {
		return 0, failure.Invalid.New("Schema is too deeply nested: the maximum allowed depth is %d", schema.MaxDepth)
	}
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[strings.ToLower(f.Name)] {
			return 0, failure.Invalid.New("Field %s already exists in schema", f.Name)
		}
		seen[strings.ToLower(f.Name)] = true
		if err := checkField(f, depth); err != nil {
			return 0, err
		}
		members, err := checkFields(f.Fields, depth+1)
		if err != nil {
			return 0, err
		}
		count += 1 + members
	}
	if count > schema.MaxColumns {
		return 0, failure.Invalid.New("Too many total leaf fields: %d, max allowed field count: %d",
			count, schema.MaxColumns)
	}
	return count, nil
}

func checkField(f *bq.TableFieldSchema, depth int) error {
	t := TypeOf(f.Type)
	f.Type, f.Mode = cmp.Or(legacyTypes[t], string(t)), cmp.Or(strings.ToUpper(f.Mode), Nullable)
	wholeDigits, maxScale := int64(29), int64(schema.NumericScale)
	if t == schema.BigNumeric {
		wholeDigits, maxScale = 38, schema.BigNumericScale
	}
	switch {
	case !columnSyntax().MatchString(f.Name) || utf8.RuneCountInString(f.Name) > 300:
		return failure.Invalid.New(
			"Invalid field name %q. Fields must contain the allowed characters, and be at most 300 characters long.",
			f.Name,
		)
	case depth == 1 && bannedPrefix.MatchString(f.Name):
		return failure.Invalid.New(
			"Invalid field name %q. Field names are not allowed to start with the (case-insensitive) prefix %s",
			f.Name,
			bannedPrefix.FindString(f.Name),
		)
	case t == "RANGE" && f.RangeElementType == nil:
		return failure.Invalid.New("Field %s of type RANGE must have a range element type", f.Name)
	case f.Collation != "":
		return failure.Unsupported("collation (%s)", f.Name)
	case f.RoundingMode == "ROUND_HALF_EVEN":
		return failure.Unsupported("a column's rounding mode (%s)", f.Name)
	case !slices.Contains(columnTypes, fieldType(f)):
		return failure.Invalid.New("Invalid value for type: %s is not a valid value", f.Type)
	case f.Mode != Nullable && f.Mode != Required && f.Mode != Repeated:
		return failure.Invalid.New("Invalid value for mode: %s is not a valid value", f.Mode)
	case (t == schema.Struct) != (len(f.Fields) > 0):
		return failure.Invalid.New("Field %s: a RECORD must have a schema, and no other type may", f.Name)
	case f.MaxLength != 0 && (f.MaxLength < 0 || t != schema.String && t != schema.Bytes),
		(f.Precision != 0 || f.Scale != 0) && (t != schema.Numeric && t != schema.BigNumeric ||
			f.Scale < 0 || f.Scale > maxScale || f.Precision < max(1, f.Scale) || f.Precision > f.Scale+wholeDigits):
		return failure.Invalid.New("Field %s has invalid parameters for type %s", f.Name, t)
	}
	return nil
}

// CheckEvolution refuses a change of schema other than new optional fields and relaxed modes.
func CheckEvolution(table Name, old, updated schema.Schema, mayAdd, mayRelax bool) error {
	mismatch := func(format string, args ...any) error {
		return failure.Invalid.New("Provided Schema does not match Table %s. "+format, append([]any{table}, args...)...)
	}
	for _, was := range old {
		now, kept := updated.Find(was.Name)
		switch {
		case !kept:
			return mismatch("Field %s is missing in new schema", was.Name)
		case now.Type != was.Type:
			return mismatch("Field %s has changed type from %s to %s", was.Name, was.Type, now.Type)
		case now.Repeated != was.Repeated || now.Required && !was.Required ||
			was.Required && !now.Required && !mayRelax:
			modes := Fields(schema.Schema{was, now})
			return mismatch("Field %s has changed mode from %s to %s", was.Name, modes[0].Mode, modes[1].Mode)
		}
		if err := CheckEvolution(table, was.Fields, now.Fields, mayAdd, mayRelax); err != nil {
			return err
		}
	}
	for _, now := range updated {
		switch {
		case old.Index(now.Name) >= 0:
		case !mayAdd:
			return mismatch("Cannot add fields (field: %s)", now.Name)
		case now.Required:
			return mismatch("Cannot add required fields to an existing schema. (field: %s)", now.Name)
		case now.Default != "":
			return mismatch("Add field with default value to an existing table schema is not supported (field: %s)",
				now.Name)
		}
	}
	return nil
}

// Select keeps the columns and members that paths such as a.b name, in the table's order.
func Select(columns schema.Schema, paths []string) (selected schema.Schema, err error) {
	for _, path := range paths {
		if name, _, _ := strings.Cut(path, "."); columns.Index(name) < 0 {
			return nil, failure.Invalid.New("The following selected fields do not exist in the table schema: %s", path)
		}
	}
	for _, f := range columns {
		var members []string
		whole := false
		for _, path := range paths {
			if name, rest, nested := strings.Cut(path, "."); strings.EqualFold(name, f.Name) {
				members, whole = append(members, rest), whole || !nested
			}
		}
		if members != nil && !whole {
			if f.Fields, err = Select(f.Fields, members); err != nil {
				return nil, err
			}
		}
		if members != nil {
			selected = append(selected, f)
		}
	}
	return selected, nil
}
