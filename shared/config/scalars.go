package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

const pairSeparator = ":-:"

var (
	// pairStart finds where each pair of the string form begins, so that a value such as NUMERIC(5,2) may hold a comma.
	pairStart    = regexp.MustCompile(`(?:^|,)([^,]+?)` + pairSeparator)
	plainInteger = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	plainDecimal = regexp.MustCompile(`^-?(0|[1-9]\d{0,28})\.\d{1,9}$`)
)

func scalarAt(node *yaml.Node, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(text), Line: node.Line}
}

// items reads a list, which may also be written as a, b.
func items(node *yaml.Node) (found []*yaml.Node) {
	switch node.Kind {
	case yaml.SequenceNode:
		return node.Content
	case yaml.ScalarNode:
		for text := range strings.SplitSeq(node.Value, ",") {
			found = append(found, scalarAt(node, text))
		}
		return found
	default:
		return []*yaml.Node{node}
	}
}

// namesAsMapping reads [a, b] as {a: a, b: b}.
func namesAsMapping(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.MappingNode {
		return node
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, item := range items(node) {
		if item.Kind == yaml.MappingNode {
			mapping.Content = append(mapping.Content, item.Content...)
		} else {
			mapping.Content = append(mapping.Content, item, item)
		}
	}
	return mapping
}

// pairsAsMapping reads "a:-:x,b:-:y" as {a: x, b: y}.
func (d *decoder) pairsAsMapping(node *yaml.Node, key string) *yaml.Node {
	if node.Kind != yaml.ScalarNode {
		return node
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	starts := pairStart.FindAllStringSubmatchIndex(node.Value, -1)
	if len(starts) == 0 || starts[0][0] != 0 {
		d.refuse(key, "expected a mapping, or text such as a:-:x,b:-:y")
	}
	for i, at := range starts {
		end := len(node.Value)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		mapping.Content = append(
			mapping.Content,
			scalarAt(node, node.Value[at[2]:at[3]]),
			scalarAt(node, node.Value[at[1]:end]),
		)
	}
	return mapping
}

func (d *decoder) decodeHeader(node *yaml.Node, header *Header, key string) {
	if present, err := parseBool(d.expand(node.Value, key)); err == nil {
		header.Present, header.Absent = present, !present
		return
	}
	if plainInteger.MatchString(node.Value) {
		d.refuse(key, "expected true, false or a list of names; skip_rows says where the header is")
	}
	header.Absent = true
	d.decode(node, reflect.ValueOf(&header.Names).Elem(), key, "")
}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, key string, tag reflect.StructTag) {
	if d.exhausted() {
		return
	}
	if node.Kind != yaml.ScalarNode {
		d.refuse(key, "expected one value; put quotes around a value that starts with { or [")
		return
	}
	text := d.expand(node.Value, key)
	var err error
	switch target := into.Addr().Interface().(type) {
	case *Literal:
		*target = literalOf(node, text)
	case *ErrorLimit:
		*target, err = parseLimit(text)
	case *Size:
		*target, err = parseSize(text)
	case *time.Duration:
		*target, err = parseDuration(text)
	case *bool:
		*target, err = parseBool(text)
	case *int, *int64:
		var n int64
		n, err = parseCount(text, tag.Get("form") == "positive")
		into.SetInt(n)
	default:
		text, err = parseText(text, tag)
		into.SetString(text)
	}
	if err != nil {
		d.refuse(key, "%v", err)
	}
}

// literalOf keeps as text what YAML would change, such as 007.
func literalOf(node *yaml.Node, text string) Literal {
	resolved := (&yaml.Node{Kind: yaml.ScalarNode, Style: node.Style, Tag: strings.TrimPrefix(node.Tag, "!!str"),
		Value: text}).ShortTag()
	_, tooLong := strconv.ParseInt(text, 10, 64)
	_, notFloat := strconv.ParseFloat(text, 64)
	switch {
	case resolved == "!!bool":
		return Literal{strings.ToLower(text), "BOOL"}
	case resolved != "!!int" && resolved != "!!float":
	case plainInteger.MatchString(text) && tooLong == nil:
		return Literal{text, "INT64"}
	case plainDecimal.MatchString(text) || plainDecimal.MatchString(text+".0"):
		return Literal{text, "NUMERIC"}
	case notFloat == nil && strings.ContainsAny(text, ".eE"):
		return Literal{text, "FLOAT64"}
	}
	return Literal{text, "STRING"}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseCount(text string, positive bool) (int64, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
	} else if positive && n == 0 {
		return 0, errors.New("must be at least 1")
	}
	return n, nil
}

func parseLimit(text string) (ErrorLimit, error) {
	number, percent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) || percent && value > 100 ||
		!percent && value != math.Trunc(value) {
		return ErrorLimit{}, fmt.Errorf(`%q is neither a count of rows nor a share such as "1%%"`, text)
	}
	return ErrorLimit{value, percent}, nil
}

func parseSize(text string) (Size, error) {
	size, err := humanize.ParseBytes(text)
	// The library drops commas, which would make 1,5GB fifteen.
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size such as 1000, 64KiB or 256MiB", text)
	}
	return Size(size), nil
}

func parseDuration(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && days > 0 &&
		strings.HasSuffix(text, "d") {
		return time.Duration(days) * day, nil
	}
	duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a duration with its unit, such as 30s, 5m, 2h or 1d", text)
	}
	return duration, nil
}

func parseText(text string, tag reflect.StructTag) (string, error) {
	if tag.Get("enum") == "" {
		return checkForm(tag.Get("form"), text)
	}
	choices := strings.Split(tag.Get("enum"), ",")
	choice := cmp.Or(aliasesOf(tag)[strings.ToLower(text)], strings.ToLower(text))
	if slices.Contains(choices, choice) {
		return choice, nil
	}
	return text, fmt.Errorf("%q is unknown; %s", text, Suggest(text, choices))
}

func aliasesOf(tag reflect.StructTag) map[string]string {
	aliases := map[string]string{}
	for pair := range strings.SplitSeq(tag.Get("aliases"), ",") {
		if alias, meaning, found := strings.Cut(pair, ":"); found {
			aliases[alias] = meaning
		}
	}
	return aliases
}
