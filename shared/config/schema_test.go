package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the JSON Schema and the reference of keys")

type object = map[string]any

// describer turns the types and their comments into the JSON Schema and the manual's tables.
type describer struct{ comments map[string]string }

func newDescriber(t *testing.T) describer {
	d := describer{map[string]string{}}
	files, _ := filepath.Glob("types*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if field, ok := node.(*ast.Field); ok && field.Tag != nil && len(field.Names) > 0 {
				spec := enclosingType(file, field)
				d.comments[spec+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
			}
		}
	}
	return d
}

func enclosingType(file *ast.File, field *ast.Field) string {
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Pos() < field.Pos() && field.End() < spec.End() {
			return spec.Name.Name
		}
	}
	return ""
}

// describe gives a field's comment without the Go name that starts it.
func (d describer) describe(owner reflect.Type, field reflect.StructField) string {
	if len(field.Index) > 1 {
		owner = owner.FieldByIndex(field.Index[:len(field.Index)-1]).Type
	}
	text := strings.TrimPrefix(d.comments[owner.Name()+"."+field.Name], field.Name+" ")
	text = strings.TrimPrefix(strings.TrimPrefix(text, "is "), "are ")
	first, _, _ := strings.Cut(strings.ReplaceAll(text, ",", " "), " ")
	if text == "" || slices.Contains(strings.Split(field.Tag.Get("enum"), ","), first) || first == "true" ||
		first == "lf" ||
		first == "gzip" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func types(names ...string) object { return object{"type": names} }

func (d describer) schema(t reflect.Type, tag reflect.StructTag) object {
	scalar := types("string", "number", "boolean")
	names := object{"type": []string{"string", "array"}, "items": scalar}
	byName := func() object { return object{"type": "object", "additionalProperties": d.schema(t.Elem(), tag)} }
	switch reflect.Zero(t).Interface().(type) {
	case Header:
		return object{"anyOf": []any{types("boolean"), names}}
	case Literal, Pair:
		return scalar
	case ErrorLimit, Size, int, int64:
		return types("integer", "string")
	case time.Duration:
		return types("string")
	case bool:
		return object{"anyOf": []any{types("boolean"), object{"type": "string", "pattern": `\$\{`}}}
	case Pairs, Returns, Conditions:
		return object{"anyOf": []any{names, byName()}}
	case Additions, Declarations, Fields, Masks, Checks, Queries:
		return byName()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(t.Elem(), tag)
	case reflect.Map:
		return byName()
	case reflect.Slice:
		return object{"type": []string{"string", "array"}, "items": d.schema(t.Elem(), tag)}
	case reflect.Struct:
		return d.structSchema(t)
	}
	if enum := tag.Get("enum"); enum != "" {
		return object{"enum": append(strings.Split(enum, ","), slices.Sorted(maps.Keys(aliasesOf(tag)))...)}
	}
	return scalar
}

func (d describer) structSchema(t reflect.Type) object {
	properties := object{}
	for key, field := range keysOf(t) {
		property := d.schema(field.Type, field.Tag)
		property["description"] = d.describe(t, field)
		properties[key] = property
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if t == reflect.TypeFor[Pipeline]() {
		schema["required"] = []string{"kind"}
	}
	if alone, ok := fieldWithRole(t, "alone"); ok {
		return object{"anyOf": []any{d.schema(alone.Type, alone.Tag), schema, types("null")}}
	}
	return schema
}

// rows lists every key under a type as lines of a table.
func (d describer) rows(prefix string, t reflect.Type, skip ...string) (lines string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Map || t.Kind() == reflect.Slice {
		if t.Kind() != reflect.Pointer {
			prefix += "NAME."
		}
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return ""
	}
	for _, field := range reflect.VisibleFields(t) {
		key, text := field.Tag.Get("yaml"), d.describe(t, field)
		if key == "-" || field.Anonymous || slices.Contains(skip, key) || strings.HasPrefix(text, "Another place") {
			continue
		}
		if enum := strings.Split(field.Tag.Get("enum"), ","); !strings.Contains(text, enum[len(enum)-1]) {
			text += " One of " + list(enum, "or") + "."
		}
		text = strings.NewReplacer("*", `\*`, "<", "&lt;").Replace(text)
		lines += fmt.Sprintf("| `%s` | %s |\n", prefix+key, text) + d.rows(prefix+key+".", field.Type)
	}
	return lines
}

func (d describer) reference() (text string) {
	section := func(title, rows string) { text += "\n### " + title + "\n\n| key | meaning |\n|---|---|\n" + rows }
	section("The file", d.rows("", reflect.TypeFor[Config](), "pipelines"))
	section("A pipeline", d.rows("", reflect.TypeFor[Pipeline](), "from", "to", "lookup", "columns"))
	section("`from`, for write, lookup and export", d.rows("from.", reflect.TypeFor[Files]()))
	section("`from`, for read", d.rows("from.", reflect.TypeFor[Query]()))
	section("`lookup`, which also takes the keys of read's `from` but `cursor`",
		d.rows("lookup.", reflect.TypeFor[Lookup](), slices.Collect(maps.Keys(keysOf(reflect.TypeFor[Query]())))...))
	section("`columns`, applied in this order", d.rows("columns.", reflect.TypeFor[Columns]()))
	section("`to`", d.rows("to.", reflect.TypeFor[To]()))
	return text
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	d := newDescriber(t)
	root := d.structSchema(reflect.TypeFor[Config]())
	root["$schema"], root["title"] = "https://json-schema.org/draft/2020-12/schema", "sluice.yaml"
	root["patternProperties"] = object{`^(x-|\$schema$)`: true}
	schema, err := json.MarshalIndent(root, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	const manual, marker = "../../docs/config.md", "<!-- The rest is generated: go generate ./shared/config -->\n"
	page, _ := os.ReadFile(manual)
	prose, _, _ := strings.Cut(string(page), marker)
	for path, want := range map[string]string{"sluice.schema.json": string(schema) + "\n",
		manual: prose + marker + d.reference()} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is out of date; run go generate ./shared/config", path)
		}
	}
}
