package scalar

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
)

func storeJSON(tree any) any { return must(value.StoreJSON(tree, true)) }

func (c call) tree() any { return must(value.ParseJSON(c.str(0))) }

func jsonFunctions(name string) body {
	switch name {
	case "parse_json":
		return func(c call) any {
			if mode := c.str(1); mode != "exact" && mode != "round" {
				return fail("Invalid `wide_number_mode` specified for PARSE_JSON: " + mode)
			}
			return must(value.CanonicalJSON(c.str(0), c.str(1) == "round"))
		}
	case "json_query", "json_extract":
		return selecting(func(c call, node any) any {
			if node == nil && c.Result.Type == schema.String {
				return nil
			}
			return value.JSONText(node)
		})
	case "json_value", "json_extract_scalar":
		return selecting(func(_ call, node any) any { return scalarText(node) })
	case "json_query_array", "json_extract_array", "json_value_array", "json_extract_string_array":
		return selecting(selectElements)
	case "$subscript":
		return func(c call) any {
			if node, ok := child(c.tree(), c.values[1]); ok {
				return value.JSONText(node)
			}
			return nil
		}
	case "json_type":
		return func(c call) any { return jsonType(c.tree()) }
	case "json_flatten":
		return func(c call) any {
			texts := []any{}
			for _, node := range unwrap(c.tree(), math.MaxInt) {
				texts = append(texts, value.JSONText(node))
			}
			return texts
		}
	case "bool", "int64", "float64", "string":
		return fromJSON
	case "lax_bool", "lax_int64", "lax_float64", "lax_string":
		return laxFromJSON
	}
	return nil
}

func scalarText(node any) any {
	switch node.(type) {
	case string, bool, json.Number:
		return fmt.Sprint(node)
	}
	return nil
}

func selectElements(c call, node any) any {
	array, ok := node.([]any)
	if !ok {
		return nil
	}
	for i, element := range array {
		if c.Name == "json_query_array" || c.Name == "json_extract_array" {
			array[i] = value.JSONText(element)
		} else if array[i] = scalarText(element); array[i] == nil && element != nil {
			return nil
		}
	}
	return array
}

func jsonType(node any) string {
	switch node.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case json.Number:
		return "number"
	case []any:
		return "array"
	}
	return "object"
}

// arrayDepths says how many arrays, one inside the other, each mode of a path looks into.
var arrayDepths = map[string]int{"strict": 0, "lax": 1, "lax recursive": math.MaxInt, "recursive lax": math.MaxInt}

// unwrap lists the elements of an array, and of those in it to some depth. Another node is its own list.
func unwrap(node any, depth int) (nodes []any) {
	array, isArray := node.([]any)
	if !isArray || depth == 0 {
		return []any{node}
	}
	for _, element := range array {
		nodes = append(nodes, unwrap(element, depth-1)...)
	}
	return nodes
}

// keysOfJSON is JSON_KEYS(json, max_depth, mode).
func keysOfJSON(c call) any {
	if c.values[0] == nil || c.values[2] == nil {
		return nil
	}
	depth, limited := c.values[1].(int64)
	arrays, known := arrayDepths[strings.ToLower(c.str(2))]
	if !known || limited && depth <= 0 {
		return fail("JSON_KEYS needs a positive max_depth, and a mode of strict, lax or lax recursive")
	}
	keys := jsonKeys(c.tree(), "", cmp.Or(depth, -1), arrays)
	return listOf(slices.Compact(slices.Sorted(slices.Values(keys))))
}

func jsonKeys(node any, prefix string, depth int64, arrays int) (keys []string) {
	if depth == 0 {
		return nil
	}
	for _, inner := range unwrap(node, arrays) {
		object, _ := inner.(value.Object)
		for _, member := range object {
			if strings.ContainsAny(member.Key, `."`) {
				member.Key = strconv.Quote(member.Key)
			}
			keys = append(keys, prefix+member.Key)
			keys = append(keys, jsonKeys(member.Value, prefix+member.Key+".", depth-1, arrays)...)
		}
	}
	return keys
}

// fromJSON is BOOL, INT64, FLOAT64 and STRING; the last also takes a TIMESTAMP.
func fromJSON(c call) any {
	if c.Args[0].Type == schema.Timestamp {
		return value.TimeText(c.time(0).In(c.zone(1)), schema.Timestamp)
	}
	node := c.tree()
	kind := map[string]string{"bool": "boolean", "int64": "number", "float64": "number", "string": "string"}[c.Name]
	if jsonType(node) != kind {
		return fail("The provided JSON input is not a " + kind)
	}
	if _, ok := node.(json.Number); ok {
		node = strings.TrimSuffix(c.str(0), ".0")
	}
	return must(value.Parse(fmt.Sprint(node), c.Result.Type))
}

func laxFromJSON(c call) any {
	node := c.tree()
	text, isScalar := scalarText(node).(string)
	number, isNumber := value.ParseDecimal(text)
	var result any
	switch {
	case !isScalar:
	case c.Name == "lax_bool" && jsonType(node) == "number":
		result = !isNumber || number.Units.Sign() != 0
	case c.Name == "lax_int64" && isNumber:
		result, _ = value.Cast(number, value.Of(schema.Numeric), c.Result)
	case c.Name == "lax_int64" && jsonType(node) == "boolean":
		result, _ = value.Cast(node, value.Of(schema.Bool), c.Result)
	default:
		result, _ = value.Parse(text, c.Result.Type)
	}
	return result
}

func toJSONString(c call) any {
	if c.has(1) && c.values[1] == nil {
		return nil
	}
	text := value.JSONText(value.ToJSON(c.values[0], c.Args[0], true))
	if !optional(c, 1, false) {
		return text
	}
	return indentJSON(text)
}

func indentJSON(text string) string {
	var pretty bytes.Buffer
	return must(&pretty, json.Indent(&pretty, []byte(text), "", "  ")).String()
}

// constructJSON is JSON_ARRAY and JSON_OBJECT.
func constructJSON(c call) any {
	parts := make([]any, len(c.values))
	for i, v := range c.values {
		parts[i] = value.ToJSON(v, c.Args[i], false)
	}
	if c.Name == "json_array" {
		return storeJSON(parts)
	}
	pairs := slices.Collect(slices.Chunk(parts, 2))
	if len(parts) == 2 && c.Args[0].Repeated {
		keys, hasKeys := parts[0].([]any)
		values, hasValues := parts[1].([]any)
		if !hasKeys || !hasValues || len(keys) != len(values) {
			return fail("Invalid input to JSON_OBJECT: The number of keys and values must match")
		}
		pairs = nil
		for i, key := range keys {
			pairs = append(pairs, []any{key, values[i]})
		}
	}
	object := value.Object{}
	for _, pair := range pairs {
		if pair[0] == nil {
			return fail("Invalid input to JSON_OBJECT: A key cannot be NULL")
		}
		object = append(object, value.Member{Key: pair[0].(string), Value: pair[1]})
	}
	return storeJSON(object)
}
