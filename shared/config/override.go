package config

import (
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// override puts a key=value setting into a tree, whose root is read as a value of some type. Its nodes have no line,
// which marks them as the command line's.
func (d *decoder) override(root *yaml.Node, readAs reflect.Type, under []string, setting string) {
	key, text, found := strings.Cut(setting, "=")
	if !found || key == "" {
		message := "--set takes key=value, as in from.delimiter=';', not " + strconv.Quote(setting)
		d.problems = append(d.problems, Problem{Message: message})
		return
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	var document yaml.Node
	isCollection := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") && strings.Contains(text, ": ")
	if isCollection && yaml.Unmarshal([]byte(text), &document) == nil {
		value = document.Content[0]
		forgetLines(value)
	} else if isCollection && len(text) > 1 {
		const message = "this is not a list such as [a, b] or a mapping such as {a: b}"
		d.problems = append(d.problems, Problem{Key: key, Message: message})
	}
	node := root
	for _, name := range append(under, strings.Split(key, ".")...) {
		*node = *d.inFull(node, readAs, key)
		node, readAs = d.child(node, name), typeUnder(readAs, name)
	}
	*node = *value
}

// inFull writes a short form, such as cursor: id, as the mapping that it stands for.
func (d *decoder) inFull(node *yaml.Node, readAs reflect.Type, key string) *yaml.Node {
	switch {
	case readAs == nil || node.Kind == yaml.MappingNode || node.Tag == "!!null":
	case readAs == reflect.TypeFor[Pairs]():
		return d.pairsAsMapping(node, key)
	case readAs == reflect.TypeFor[Returns]() || readAs == reflect.TypeFor[Conditions]():
		return namesAsMapping(node)
	case readAs.Kind() == reflect.Struct && node.Kind == yaml.ScalarNode:
		if alone, ok := fieldWithRole(readAs, "alone"); ok {
			content := []*yaml.Node{scalarAt(node, alone.Tag.Get("yaml")), new(*node)}
			if alone.Tag.Get("yaml") == "-" {
				content = nil // It has no key, so a key takes its place.
			}
			return &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: content}
		}
	}
	return node
}

// typeUnder gives the type of the value under a name, or nil if there is none.
func typeUnder(outer reflect.Type, name string) (inner reflect.Type) {
	switch {
	case outer == nil:
	case outer.Kind() == reflect.Struct:
		inner = keysOf(outer)[name].Type
	case outer.Kind() == reflect.Map || outer.Kind() == reflect.Slice:
		inner = outer.Elem()
	}
	if inner != nil && inner.Kind() == reflect.Pointer {
		return inner.Elem()
	}
	return inner
}

// child returns a mapping's own copy of the value under a name, so that a change spares other users of an anchor.
func (d *decoder) child(mapping *yaml.Node, name string) *yaml.Node {
	key, value := &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &yaml.Node{Kind: yaml.MappingNode}
	var content []*yaml.Node
	for _, e := range d.entries(resolve(mapping), name) {
		if e.key.Value == name {
			key.Line, *value = e.key.Line, *resolve(e.value)
		} else {
			content = append(content, e.key, e.value)
		}
	}
	*mapping = yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line, Content: append(content, key, value)}
	return value
}

func forgetLines(node *yaml.Node) {
	node.Line = 0
	for _, child := range node.Content {
		forgetLines(child)
	}
}
