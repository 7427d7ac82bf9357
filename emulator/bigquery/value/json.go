package value

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/shared/data/jsonnum"
	"github.com/bqsluice/sluice/shared/data/schema"
)

const maxJSONDepth = 500

// Object is a JSON object, with its members in order. The other nodes of a JSON tree are nil,
// bool, json.Number, string and []any.
type Object []Member

// Member is a key of an Object and its value.
type Member struct {
	Key   string
	Value any
}

// Get returns the first member with this key.
func (o Object) Get(key string) (any, bool) {
	for _, member := range o {
		if member.Key == key {
			return member.Value, true
		}
	}
	return nil, false
}

// ParseJSON reads a JSON text into a tree, with keys and numbers as they are written.
func ParseJSON(text string) (any, error) {
	if !json.Valid([]byte(text)) {
		return nil, failure.Worded("Invalid input: syntax error while parsing JSON: %.100s", text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return readJSON(decoder, 0)
}

func readJSON(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	opening, nests := token.(json.Delim)
	if !nests {
		return token, err
	}
	if depth == maxJSONDepth {
		return nil, failure.Worded("Max nesting of 500 has been exceeded while parsing JSON document")
	}
	parts := []any{}
	for decoder.More() {
		part, err := readJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err = decoder.Token(); opening == '[' {
		return parts, err
	}
	object := Object{}
	for pair := range slices.Chunk(parts, 2) {
		object = append(object, Member{pair[0].(string), pair[1]})
	}
	return object, err
}

// CanonicalJSON is text as the JSON type holds it. A number that neither a 64-bit integer nor a
// FLOAT64 can hold is an error, unless round is set.
func CanonicalJSON(text string, round bool) (string, error) {
	tree, err := ParseJSON(text)
	if err != nil {
		return "", err
	}
	return StoreJSON(tree, round)
}

// StoreJSON is CanonicalJSON for a tree: keys are sorted, and the first of a repeated key stays.
func StoreJSON(tree any, round bool) (string, error) {
	tree, err := canonical(tree, round)
	return JSONText(tree), err
}

func canonical(node any, round bool) (_ any, err error) {
	switch node := node.(type) {
	case json.Number:
		return canonicalNumber(node, round)
	case []any:
		for i := 0; i < len(node) && err == nil; i++ {
			node[i], err = canonical(node[i], round)
		}
	case Object:
		first := map[string]any{}
		for _, member := range slices.Backward(node) {
			if first[member.Key], err = canonical(member.Value, round); err != nil {
				return nil, err
			}
		}
		sorted := Object{}
		for _, key := range slices.Sorted(maps.Keys(first)) {
			sorted = append(sorted, Member{key, first[key]})
		}
		return sorted, nil
	}
	return node, err
}

func canonicalNumber(n json.Number, round bool) (any, error) {
	if whole, err := n.Int64(); err == nil {
		return json.Number(strconv.FormatInt(whole, 10)), nil
	}
	if _, err := strconv.ParseUint(string(n), 10, 64); err == nil {
		return n, nil
	}
	f, err := n.Float64()
	if err != nil {
		return nil, failure.Worded("Invalid input: number overflow parsing '%s'", n)
	}
	text := jsonnum.Print(f)
	if !round && text != string(n) {
		written, ok := ParseDecimal(string(n))
		if kept, _ := ParseDecimal(text); !ok || written.Rat().Cmp(kept.Rat()) != 0 {
			return nil, failure.Worded(
				"Invalid input: Input number: %s cannot round-trip through string representation",
				n,
			)
		}
	}
	return json.Number(text), nil
}

// JSONText spells a tree without spaces.
func JSONText(tree any) string { return string(appendJSON(nil, tree)) }

func appendJSON(out []byte, node any) []byte {
	switch node := node.(type) {
	case nil:
		return append(out, "null"...)
	case string:
		return AppendJSONString(out, node)
	case []any:
		out = append(out, '[')
		for i, element := range node {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, element)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, member := range node {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(AppendJSONString(out, member.Key), ':'), member.Value)
		}
		return append(out, '}')
	}
	return fmt.Append(out, node)
}

// AppendJSONString quotes text with the fewest escapes, as BigQuery does.
func AppendJSONString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, c := range []byte(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			out = append(out, '\\', `"\bfnrt`[i])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}

// ToJSON is the JSON tree of a value. With quoteWide, as in TO_JSON_STRING, a number that a
// FLOAT64 might not hold becomes a string.
func ToJSON(v any, f schema.Field, quoteWide bool) any {
	const exact = 1 << 53
	switch v := v.(type) {
	case []any:
		array, object := []any{}, Object{}
		for i, part := range v {
			if tree := ToJSON(part, Part(f, i), quoteWide); f.Repeated {
				array = append(array, tree)
			} else {
				object = append(object, Member{f.Fields[i].Name, tree})
			}
		}
		if f.Repeated {
			return array
		}
		return object
	case int64:
		return numberOrString(Text(v, f.Type), !quoteWide || -exact <= v && v <= exact)
	case Decimal:
		n, err := strconv.ParseInt(v.String(), 10, 64)
		return numberOrString(v.String(), !quoteWide || err == nil && -exact <= n && n <= exact)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return WireText(v, f.Type)
		}
		return json.Number(floatText(v))
	case time.Time:
		return strings.Replace(strings.Replace(TimeText(v, f.Type), " ", "T", 1), "+00", "Z", 1)
	case Interval:
		return v.ISO()
	case Range:
		bounds := v.Bounds()
		return ToJSON(bounds[:], RangeAsStruct(v.Element), quoteWide)
	case string:
		if f.Type != schema.JSON {
			return WireText(v, f.Type)
		}
		tree, _ := ParseJSON(v)
		return tree
	}
	return v
}

func numberOrString(text string, number bool) any {
	if number {
		return json.Number(text)
	}
	return text
}

// WireText spells a scalar as REST replies and extracted files do.
func WireText(v any, t schema.Type) string {
	switch v := v.(type) {
	case float64:
		if math.IsInf(v, 0) {
			return strings.TrimPrefix(fmt.Sprint(v), "+") + "inity"
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	case string:
		if t == schema.Bytes {
			return base64.StdEncoding.EncodeToString([]byte(v))
		}
	case time.Time:
		text := v.Format(time.TimeOnly)
		if v.Nanosecond() > 0 {
			text += v.Format(".000000")
		}
		switch t {
		case schema.Time:
			return text
		case schema.DateTime:
			return v.Format(time.DateOnly) + "T" + text
		case schema.Timestamp:
			return v.Format("2006-01-02 15:04:05.999999 UTC")
		}
	}
	return Text(v, t)
}
