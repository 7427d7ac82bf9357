package analyzer

import (
	"fmt"
	"math"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	gsql "github.com/goccy/go-googlesql"
)

var kinds = map[gsql.TypeKind]schema.Type{
	gsql.TypeKindTypeBool:       schema.Bool,
	gsql.TypeKindTypeInt64:      schema.Int64,
	gsql.TypeKindTypeDouble:     schema.Float64,
	gsql.TypeKindTypeNumeric:    schema.Numeric,
	gsql.TypeKindTypeBignumeric: schema.BigNumeric,
	gsql.TypeKindTypeString:     schema.String,
	gsql.TypeKindTypeBytes:      schema.Bytes,
	gsql.TypeKindTypeDate:       schema.Date,
	gsql.TypeKindTypeTime:       schema.Time,
	gsql.TypeKindTypeDatetime:   schema.DateTime,
	gsql.TypeKindTypeTimestamp:  schema.Timestamp,
	gsql.TypeKindTypeJson:       schema.JSON,
	gsql.TypeKindTypeGeography:  schema.Geography,
	gsql.TypeKindTypeInterval:   value.IntervalType,
}

// TypeOf converts a type of the analyzer's, or unwinds as failure.Must does. An enum, such as a
// date part, is a STRING.
func TypeOf(t gsql.Googlesql_TypeNode) schema.Field {
	kind := must(t.Kind())
	switch kind {
	case gsql.TypeKindTypeEnum:
		return value.Of(schema.String)
	case gsql.TypeKindTypeRange:
		return value.Of(value.RangeOf(TypeOf(must(must(t.AsRange()).ElementType())).Type))
	case gsql.TypeKindTypeArray:
		return value.ArrayOf(TypeOf(must(must(t.AsArray()).ElementType())))
	case gsql.TypeKindTypeStruct:
		f := value.Of(schema.Struct)
		for _, field := range must(must(t.AsStruct()).Fields()) {
			member := TypeOf(field.Type_)
			member.Name = field.Name
			f.Fields = append(f.Fields, member)
		}
		return f
	}
	if kinds[kind] == "" {
		failure.Check(failure.Unsupported("the type %s",
			strings.ToUpper(strings.TrimPrefix(kind.String(), "TypeKindType"))))
	}
	return value.Of(kinds[kind])
}

func (a *Analyzer) typeFor(f schema.Field) gsql.Googlesql_TypeNode {
	f = value.Plain(f)
	f.Name = ""
	key := fmt.Sprintf("%#v", f)
	if known, ok := a.types.Load(key); ok {
		return known.(gsql.Googlesql_TypeNode)
	}
	var t gsql.Googlesql_TypeNode
	switch {
	case f.Repeated:
		t = must(a.factory.MakeArrayType2(a.typeFor(f.Element())))
	case value.IsRange(f.Type):
		element, _ := value.RangeElement(f.Type)
		t = must(a.factory.MakeRangeType3(a.typeFor(value.Of(element))))
	case f.Type == schema.Struct:
		var members []*gsql.StructField
		for _, member := range f.Fields {
			members = append(members, &gsql.StructField{Name: member.Name, Type_: a.typeFor(member)})
		}
		t = must(a.factory.MakeStructType2(members))
	default:
		for kind, scalar := range kinds {
			if scalar == f.Type {
				t = must(a.factory.MakeSimpleType(kind))
			}
		}
	}
	if t == nil {
		failure.Check(failure.Unsupported("the type %s", f.Type))
	}
	a.types.Store(key, t)
	return t
}

// ValueOf converts a literal's value, or unwinds as failure.Must does.
func ValueOf(v *gsql.Value) any {
	if must(v.IsNull()) {
		return nil
	}
	kind := must(v.TypeKind())
	switch kind {
	case gsql.TypeKindTypeBool:
		return must(v.BoolValue())
	case gsql.TypeKindTypeInt64:
		return must(v.Int64Value())
	case gsql.TypeKindTypeDouble:
		return must(v.DoubleValue())
	case gsql.TypeKindTypeString:
		return must(v.StringValue())
	case gsql.TypeKindTypeBytes:
		return must(v.BytesValue())
	case gsql.TypeKindTypeEnum:
		return must(v.EnumDisplayName())
	case gsql.TypeKindTypeTimestamp:
		return time.UnixMicro(must(v.ToUnixMicros())).UTC()
	case gsql.TypeKindTypeJson:
		return must(value.CanonicalJSON(must(v.JsonString()), true))
	case gsql.TypeKindTypeInterval:
		return must(value.ParseInterval(must(v.DebugString(false))))
	case gsql.TypeKindTypeRange:
		start, end := must(v.Start()), must(v.End())
		return must(value.NewRange(kinds[must(start.TypeKind())], ValueOf(start), ValueOf(end)))
	case gsql.TypeKindTypeArray, gsql.TypeKindTypeStruct:
		count, part := v.NumElements, v.Element
		if kind == gsql.TypeKindTypeStruct {
			count, part = v.NumFields, v.Field
		}
		parts := make([]any, must(count()))
		for i := range parts {
			parts[i] = ValueOf(must(part(int32(i))))
		}
		return parts
	}
	return must(value.Parse(must(v.DebugString(false)), kinds[kind]))
}

var negativeZero = regexp.MustCompile(`(?i)^(CAST\s*\(\s*['"]?)?-`)

// Literal is the value of one of the statement's literals. The bindings read -0.0 as 0.0, so a
// zero takes its sign from the text.
func (s *Statement) Literal(literal *gsql.ResolvedLiteral) any {
	v := ValueOf(must(literal.Value()))
	if v == 0.0 {
		at := must(literal.GetParseLocationRangeOrNULL())
		if at != nil && negativeZero.MatchString(must(at.GetTextFrom(s.text))) {
			return math.Copysign(0, -1)
		}
	}
	return v
}

// Type resolves the name of a type, with any parameters, such as ARRAY<STRING(3)>.
func (s *Scope) Type(node *Node) (_ schema.Field, err error) {
	defer failure.Recover(&err)
	statement := must(s.Analyze("CREATE TABLE t (c " + node.Text() + ")"))
	defer runtime.KeepAlive(statement)
	return ColumnOf(must(statement.Tree.(*gsql.ResolvedCreateTableStmt).ColumnDefinitionList())[0]), nil
}

// ColumnOf converts a column's definition, or unwinds as failure.Must does.
func ColumnOf(definition *gsql.ResolvedColumnDefinition) schema.Field {
	f := Annotate(TypeOf(must(definition.Type())), must(definition.Annotations()))
	f.Name = must(definition.Name())
	if byDefault := must(definition.DefaultValue()); byDefault != nil {
		f.Default = must(byDefault.Sql())
	}
	return f
}

// Annotate adds NOT NULL, descriptions and type parameters to a type.
func Annotate(f schema.Field, annotations *gsql.ResolvedColumnAnnotations) schema.Field {
	if annotations == nil {
		return f
	}
	for i, child := range must(annotations.ChildList()) {
		if f.Repeated {
			f = value.ArrayOf(Annotate(f.Element(), child))
		} else {
			f.Fields[i] = Annotate(f.Fields[i], child)
		}
	}
	f.Required = must(annotations.NotNull()) && !f.Repeated
	for _, option := range must(annotations.OptionList()) {
		f = WithOption(f, option)
	}
	return Parameterize(f, must(annotations.TypeParameters()))
}

// WithOption applies one of a column's OPTIONS.
func WithOption(f schema.Field, option *gsql.ResolvedOption) schema.Field {
	literal, ok := must(option.Value()).(*gsql.ResolvedLiteral)
	if name := must(option.Name()); !ok || !strings.EqualFold(name, "description") {
		failure.Check(failure.Unsupported("the column option %s, other than a literal description", name))
	}
	f.Description, _ = ValueOf(must(literal.Value())).(string)
	return f
}

// Parameterize adds lengths, precisions and scales to a type.
func Parameterize(f schema.Field, parameters *gsql.TypeParameters) schema.Field {
	if parameters == nil || must(parameters.IsEmpty()) {
		return f
	}
	for i := range int(must(parameters.NumChildren())) {
		if child := must(parameters.Child(int32(i))); f.Repeated {
			f = value.ArrayOf(Parameterize(f.Element(), child))
		} else {
			f.Fields[i] = Parameterize(f.Fields[i], child)
		}
	}
	// The bindings give these numbers only as text. At most one of the two forms matches.
	text := must(parameters.DebugString())
	_, _ = fmt.Sscanf(text, "(max_length=%d)", &f.MaxLength)
	_, _ = fmt.Sscanf(text, "(precision=%d,scale=%d)", &f.Precision, &f.Scale)
	return f
}
