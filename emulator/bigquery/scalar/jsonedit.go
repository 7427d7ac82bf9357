package scalar

import (
	"slices"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
)

const maxJSONElements = 1e6

// setJSON is JSON_SET, whose last argument says whether to create what is missing.
func setJSON(c call) any {
	create := c.values[len(c.values)-1]
	if c.values[0] == nil || create == nil {
		return c.values[0]
	}
	tree := c.tree()
	for i := 1; c.has(i + 1); i += 2 {
		if c.values[i] != nil {
			tree = setAt(tree, parsePath(c.str(i)), value.ToJSON(c.values[i+1], c.Args[i+1], false), create == true)
		}
	}
	return storeJSON(tree)
}

// setAt leaves a node as it is if the path does not suit its type.
func setAt(node any, path []any, to any, create bool) any {
	if len(path) == 0 {
		return to
	}
	old, found := child(node, path[0])
	if !found && !create {
		return node
	}
	updated := setAt(old, path[1:], to, create)
	if key, isKey := path[0].(string); isKey {
		if object, ok := node.(value.Object); ok || node == nil {
			return append(withoutKey(object, key), value.Member{Key: key, Value: updated})
		}
	} else if array, ok := node.([]any); ok || node == nil {
		index := int(path[0].(int64))
		if index > maxJSONElements {
			return fail("Exceeded maximum array size in JSON_SET")
		}
		array = append(array, make([]any, max(0, index+1-len(array)))...)
		array[index] = updated
		return array
	}
	return node
}

func removeAt(node any, path []any) any {
	if len(path) == 0 {
		return fail("The JSONPath cannot be '$'")
	}
	old, found := child(node, path[0])
	key, isKey := path[0].(string)
	switch {
	case !found:
		return node
	case len(path) > 1:
		return setAt(node, path[:1], removeAt(old, path[1:]), false)
	case isKey:
		return withoutKey(node.(value.Object), key)
	}
	index := int(path[0].(int64))
	return slices.Delete(node.([]any), index, index+1)
}

func withoutKey(object value.Object, key string) value.Object {
	return slices.DeleteFunc(object, func(member value.Member) bool { return member.Key == key })
}

// editAt replaces the node at a path, if there is one.
func editAt(node any, path []any, edit func(any) any) any {
	if len(path) == 0 {
		return edit(node)
	}
	old, found := child(node, path[0])
	if !found {
		return node
	}
	return setAt(node, path[:1], editAt(old, path[1:], edit), false)
}

func removeJSON(c call) any {
	if c.values[0] == nil {
		return nil
	}
	tree := c.tree()
	for _, path := range c.values[1:] {
		if path != nil {
			tree = removeAt(tree, parsePath(path.(string)))
		}
	}
	return storeJSON(tree)
}

// growJSON is JSON_ARRAY_APPEND and JSON_ARRAY_INSERT, whose last argument says whether to add an array's elements.
func growJSON(c call) any {
	each := c.values[len(c.values)-1]
	if c.values[0] == nil || each == nil {
		return c.values[0]
	}
	tree := c.tree()
	for i := 1; c.has(i + 1); i += 2 {
		if c.values[i] == nil {
			continue
		}
		path, added := parsePath(c.str(i)), []any{value.ToJSON(c.values[i+1], c.Args[i+1], false)}
		if each == true && c.Args[i+1].Repeated && added[0] != nil {
			added = added[0].([]any)
		}
		index := int64(-1)
		if c.Name == "json_array_insert" {
			isIndex := len(path) > 0
			if isIndex {
				index, isIndex = path[len(path)-1].(int64)
			}
			if !isIndex {
				continue
			}
			path = path[:len(path)-1]
		}
		tree = editAt(tree, path, func(node any) any { return insertAt(node, int(index), added) })
	}
	return storeJSON(tree)
}

// insertAt adds to an array or a JSON null, at the end if the index is negative.
func insertAt(node any, index int, added []any) any {
	array, isArray := node.([]any)
	switch {
	case !isArray && node != nil:
		return node
	case index > maxJSONElements:
		return fail("Exceeded maximum array size in JSON_ARRAY_INSERT")
	case index < 0:
		index = len(array)
	}
	padding := make([]any, max(0, index-len(array)))
	return slices.Insert(append(append([]any{}, array...), padding...), index, added...)
}

// stripNulls is JSON_STRIP_NULLS(json, path, include_arrays, remove_empty).
func stripNulls(c call) any {
	if slices.Contains(c.values, nil) {
		return c.values[0]
	}
	inArrays, withEmpty := optional(c, 2, true), optional(c, 3, false)
	var strip func(node any) any
	strip = func(node any) any {
		switch parts := node.(type) {
		case value.Object:
			for i := range parts {
				parts[i].Value = strip(parts[i].Value)
			}
			parts = slices.DeleteFunc(parts, func(member value.Member) bool { return member.Value == nil })
			if len(parts) > 0 || !withEmpty {
				return parts
			}
			return nil
		case []any:
			for i, part := range parts {
				if parts[i] = strip(part); parts[i] == nil && part != nil && !inArrays {
					parts[i] = value.Object{} // an element keeps its place
				}
			}
			parts = slices.DeleteFunc(parts, func(part any) bool { return part == nil && inArrays })
			if len(parts) > 0 || !withEmpty || !inArrays {
				return parts
			}
			return nil
		}
		return node
	}
	return storeJSON(editAt(c.tree(), parsePath(optional(c, 1, "$")), strip))
}
