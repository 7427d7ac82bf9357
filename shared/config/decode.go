package config

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds what aliases may expand to.
const maxNodes = 1_000_000

// decoder fills the types from YAML, and remembers where each key stood.
type decoder struct {
	file string
	env  func(string) (string, bool)
	// lines holds every key that has a value, as in pipelines.orders.to.mode.
	lines    map[string]int
	problems Problems
	refused  map[string]bool
	nodes    int
}

func newDecoder(file string, env func(string) (string, bool)) *decoder {
	if env == nil {
		env = os.LookupEnv
	}
	return &decoder{file: file, env: env, lines: map[string]int{}, refused: map[string]bool{}}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func join(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

func (d *decoder) exhausted() bool {
	if d.nodes++; d.nodes > maxNodes {
		d.refuse("", "the aliases expand without end")
	}
	return d.nodes > maxNodes
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own entries, and then those that << merges in.
func (d *decoder) entries(mapping *yaml.Node, key string) []entry {
	var entries []entry
	seen := map[string]bool{}
	for pending := []*yaml.Node{mapping}; len(pending) > 0 && !d.exhausted(); pending = pending[1:] {
		node := resolve(pending[0])
		if node.Kind == yaml.SequenceNode && node != mapping {
			pending = append(pending, node.Content...)
		}
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content) && !d.exhausted(); i += 2 {
			name, value := resolve(node.Content[i]), node.Content[i+1]
			if name.Tag == "!!merge" {
				pending = append(pending, value)
			} else if !seen[name.Value] {
				seen[name.Value] = true
				entries = append(entries, entry{name, value})
			} else if node == mapping {
				d.problems = append(
					d.problems,
					Problem{d.file, name.Line, join(key, name.Value), "this key is given twice; remove one"},
				)
			}
		}
	}
	return entries
}

// enter notes where an entry stands, and returns its key.
func (d *decoder) enter(e entry, key string) string {
	key = join(key, e.key.Value)
	if d.lines[key] = e.key.Line; e.value.Line == 0 && e.value.Kind == yaml.ScalarNode {
		d.lines[key] = 0
	}
	return key
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) {
	node = resolve(node)
	if node.Tag == "!!null" || d.exhausted() {
		return
	}
	switch target := into.Addr().Interface().(type) {
	case *Header:
		d.decodeHeader(node, target, key)
	case *Literal, *ErrorLimit:
		d.decodeScalar(node, into, key, tag)
	case *Pairs:
		d.decodeOrdered(d.pairsAsMapping(node, key), into, key, tag)
	case *Returns, *Conditions:
		d.decodeOrdered(namesAsMapping(node), into, key, tag)
	case *Additions, *Declarations, *Fields, *Masks, *Checks, *Queries:
		d.decodeOrdered(node, into, key, tag)
	default:
		d.decodeByKind(node, into, key, tag)
	}
}

func (d *decoder) decodeByKind(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), key, tag)
	case reflect.Struct:
		d.decodeStruct(node, into, key, tag)
	case reflect.Slice:
		for _, item := range items(node) {
			into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
			d.decodeScalar(resolve(item), into.Index(into.Len()-1), key, tag)
		}
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		for _, e := range d.mapping(node, key) {
			value := reflect.New(into.Type().Elem()).Elem()
			d.decode(e.value, value, d.enter(e, key), tag)
			into.SetMapIndex(reflect.ValueOf(d.expand(e.key.Value, key)), value)
		}
	default:
		d.decodeScalar(node, into, key, tag)
	}
}

func (d *decoder) mapping(node *yaml.Node, key string) []entry {
	if node.Kind != yaml.MappingNode {
		d.refuse(key, "expected a mapping of name: value")
	}
	return d.entries(node, key)
}

func (d *decoder) decodeOrdered(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) {
	for _, e := range d.mapping(node, key) {
		item := reflect.New(into.Type().Elem()).Elem()
		name, _ := fieldWithRole(item.Type(), "key")
		item.FieldByIndex(name.Index).SetString(d.expand(e.key.Value, key))
		d.decode(e.value, item, d.enter(e, key), tag)
		into.Set(reflect.Append(into, item))
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) {
	fields := keysOf(into.Type())
	if alone, ok := fieldWithRole(into.Type(), "alone"); ok && (node.Kind == yaml.ScalarNode || len(fields) == 0) {
		d.decode(node, into.FieldByIndex(alone.Index), key, alone.Tag+" "+tag)
		return
	}
	if node.Kind != yaml.MappingNode {
		d.refuse(key, "expected a mapping with keys from %s", list(slices.Sorted(maps.Keys(fields)), "and"))
		return
	}
	for _, e := range d.entries(node, key) {
		field, known := fields[e.key.Value]
		if name := e.key.Value; !known && (key != "" || !strings.HasPrefix(name, "x-") && name != "$schema") {
			d.refuse(d.enter(e, key), "unknown key; %s", suggestKey(name, into.Type()))
		} else if known && resolve(e.value).Tag != "!!null" {
			d.decode(e.value, into.FieldByIndex(field.Index), d.enter(e, key), field.Tag)
		}
	}
}

// keysOf lists a struct's fields by their keys in YAML.
func keysOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("yaml"); name != "-" && !field.Anonymous {
			fields[name] = field
		}
	}
	return fields
}

func fieldWithRole(t reflect.Type, role string) (reflect.StructField, bool) {
	for field := range t.Fields() {
		if field.Tag.Get("role") == role {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// suggestKey finds the key that was meant, or the section in which this one belongs.
func suggestKey(name string, section reflect.Type) string {
	keys := slices.Sorted(maps.Keys(keysOf(section)))
	var homes []string
	for field := range reflect.TypeFor[Pipeline]().Fields() {
		if home := field.Tag.Get("yaml"); home == name {
			homes = append(homes, "the pipeline itself")
		} else if field.Type.Kind() == reflect.Struct && keysOf(field.Type)[name].Type != nil {
			homes = append(homes, home)
		}
	}
	if len(homes) == 0 {
		return Suggest(name, keys)
	} else if near := nearest(name, keys); near != "" {
		return "did you mean " + near + "? " + name + " belongs under " + list(homes, "or")
	}
	return name + " belongs under " + list(homes, "or")
}
