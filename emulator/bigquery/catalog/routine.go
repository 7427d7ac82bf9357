package catalog

import (
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	bq "google.golang.org/api/bigquery/v2"
)

// The types of routine, and a language other than SQL, as the REST API names them.
const (
	Procedure      = "PROCEDURE"
	ScalarFunction = "SCALAR_FUNCTION"
	TableFunction  = "TABLE_VALUED_FUNCTION"
	JavaScript     = "JAVASCRIPT"
)

// TakesTable tells whether a routine's argument is a table.
func TakesTable(argument *bq.Argument) bool {
	return strings.HasSuffix(argument.ArgumentKind, "_TABLE")
}

// TableTypeFrom is the type of a row of such a table.
func TableTypeFrom(t *bq.StandardSqlTableType) schema.Field {
	row := &bq.StandardSqlStructType{Fields: t.Columns}
	return TypeFrom(&bq.StandardSqlDataType{TypeKind: string(schema.Struct), StructType: row})
}

// DataType is a type as a routine's resource gives it.
func DataType(f schema.Field) *bq.StandardSqlDataType {
	if f.Repeated {
		return &bq.StandardSqlDataType{TypeKind: "ARRAY", ArrayElementType: DataType(f.Element())}
	}
	if element, isRange := value.RangeElement(f.Type); isRange {
		return &bq.StandardSqlDataType{TypeKind: "RANGE", RangeElementType: DataType(value.Of(element))}
	}
	t := &bq.StandardSqlDataType{TypeKind: string(f.Type)}
	if f.Type == schema.Struct {
		t.StructType = &bq.StandardSqlStructType{}
		for _, member := range f.Fields {
			t.StructType.Fields = append(t.StructType.Fields, &bq.StandardSqlField{
				Name: member.Name,
				Type: DataType(member),
			})
		}
	}
	return t
}

// TypeFrom undoes DataType.
func TypeFrom(t *bq.StandardSqlDataType) schema.Field {
	f := schema.Field{Type: schema.Type(t.TypeKind)}
	if t.ArrayElementType != nil {
		f = TypeFrom(t.ArrayElementType)
		f.Repeated = true
	} else if t.RangeElementType != nil {
		f.Type = value.RangeOf(TypeFrom(t.RangeElementType).Type)
	} else if t.StructType != nil {
		for _, field := range t.StructType.Fields {
			member := TypeFrom(field.Type)
			member.Name = field.Name
			f.Fields = append(f.Fields, member)
		}
	}
	return f
}

// SpellType spells a type for a statement, without its parameters.
func SpellType(f schema.Field) string {
	if f.Repeated {
		return "ARRAY<" + SpellType(f.Element()) + ">"
	}
	if f.Type != schema.Struct {
		return string(f.Type)
	}
	members := make([]string, len(f.Fields))
	for i, member := range f.Fields {
		if members[i] = SpellType(member); member.Name != "" {
			members[i] = SpellName(member.Name) + " " + members[i]
		}
	}
	return "STRUCT<" + strings.Join(members, ", ") + ">"
}

// SpellName quotes a name for a statement.
func SpellName(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`", "\n", `\n`, "\r", `\r`).Replace(name) + "`"
}
