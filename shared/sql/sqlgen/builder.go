// Package sqlgen builds all of Sluice's own GoogleSQL. It quotes every name and binds every value.
package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Statement is SQL with the values that it binds.
type Statement struct {
	SQL    string  `json:"sql"`
	Params []Param `json:"params,omitempty"`
}

// Param is a named value, spelled as BigQuery's API takes it. No value is NULL.
type Param struct {
	// Field gives the name and the type: a scalar, an array of scalars, or an array of STRUCTs of scalars.
	Field schema.Field `json:"field"`
	// Values has one text for a scalar or for each element, and for STRUCTs one for each member in turn.
	Values []string `json:"values"`
}

// Scalar is a parameter with one value.
func Scalar(name string, kind schema.Type, text string) Param {
	return Param{Field: schema.Field{Name: name, Type: kind}, Values: []string{text}}
}

// Builder collects the values that a statement binds.
type Builder struct {
	params []Param
	// given is how many of them are the user's.
	given int
}

// New starts a statement in which the user's SQL may use these parameters.
func New(user []Param) *Builder { return &Builder{params: slices.Clone(user), given: len(user)} }

// Bind gives the SQL that stands for a scalar value.
func (b *Builder) Bind(kind schema.Type, text string) string {
	return b.bind(schema.Field{Type: kind}, []string{text})
}

// BindArray gives the SQL that stands for an array of values.
func (b *Builder) BindArray(element schema.Field, texts []string) string {
	element.Repeated = true
	return b.bind(element, texts)
}

func (b *Builder) bind(field schema.Field, texts []string) string {
	for _, p := range b.params[b.given:] {
		if Type(p.Field) == Type(field) && slices.Equal(p.Values, texts) {
			return "@" + p.Field.Name
		}
	}
	taken := func(p Param) bool { return p.Field.Name == field.Name }
	for n := len(b.params); field.Name == "" || slices.ContainsFunc(b.params, taken); n++ {
		field.Name = fmt.Sprintf("_sluice_%d", n)
	}
	b.params = append(b.params, Param{Field: field, Values: texts})
	return "@" + field.Name
}

// Statement finishes a statement with the parameters that it uses.
func (b *Builder) Statement(sql string) Statement {
	used := map[string]bool{}
	for _, name := range sqltext.Parameters(sql) {
		used[strings.ToLower(name)] = true
	}
	unused := func(p Param) bool { return !used[strings.ToLower(p.Field.Name)] }
	return Statement{SQL: sql, Params: slices.DeleteFunc(slices.Clone(b.params), unused)}
}

var escapes = strings.NewReplacer(`\`, `\\`, "`", "\\`", `"`, `\"`, "\n", `\n`, "\r", `\r`)

// Name quotes a column's name.
func Name(name string) string { return "`" + escapes.Replace(name) + "`" }

// Names quotes names as a list.
func Names(names []string) string { return List(names, Name) }

// Table quotes a table's name.
func Table(name table.Name) string { return Name(name.String()) }

// quoted is a string literal, for DDL options, which take no parameters.
func quoted(text string) string { return `"` + escapes.Replace(text) + `"` }

// List joins the SQL for each item with commas.
func List[T any](items []T, sql func(T) string) string { return join(items, ", ", sql) }

func join[T any](items []T, separator string, sql func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = sql(item)
	}
	return strings.Join(parts, separator)
}

// And joins the conditions that are not empty. With none it is TRUE.
func And(conditions ...string) string {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" })
	if len(conditions) == 0 {
		return "TRUE"
	}
	return strings.Join(conditions, " AND ")
}

// Or joins conditions, in brackets.
func Or(conditions ...string) string { return "(" + strings.Join(conditions, " OR ") + ")" }

// Enclose puts a user's expression or query in brackets, which a comment at its end cannot swallow.
func Enclose(sql string) string {
	if sql == "" {
		return ""
	}
	return "(" + sqltext.Trim(sql) + ")"
}

// Transaction makes several statements one commit.
func Transaction(statements []string) string {
	if len(statements) == 1 {
		return statements[0]
	}
	return "BEGIN TRANSACTION;\n" + strings.Join(statements, ";\n") + ";\nCOMMIT TRANSACTION"
}

// column names a column of the relation with this alias. The alias may be empty.
func column(alias, name string) string {
	if alias == "" {
		return Name(name)
	}
	return alias + "." + Name(name)
}

func inputColumn(name string) string { return column("S", name) }

func tableColumn(name string) string { return column("T", name) }

// named gives a value its name in a SELECT list or a STRUCT.
func named(value, name string) string { return value + " AS " + Name(name) }

// selectList gives the value of each column, under the column's name.
func selectList(names []string, valueOf func(name string) string) string {
	return List(names, func(name string) string { return named(valueOf(name), name) })
}

func without(names, unwanted []string) []string {
	isUnwanted := func(name string) bool { return slices.Contains(unwanted, name) }
	return slices.DeleteFunc(slices.Clone(names), isUnwanted)
}
