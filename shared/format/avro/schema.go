package avro

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/typed"
)

// object is a type or a field as its schema spells it. Attributes that do not bear on how values are
// stored, such as defaults, are never looked at, so no file is refused for them.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) number(key string) int {
	number, _ := o[key].(float64)
	return int(number)
}

func (o object) list(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// definition is a named type.
type definition struct {
	spelled   object
	namespace string
}

// parser builds nodes. Each use of a named type gets its own.
type parser struct {
	named map[string]definition
	open  []string // the records that are being built
	depth int
	count int
}

// parseColumns gives a record's fields, or one column for any other type.
func parseColumns(text string) []*node {
	var spelled any
	if err := json.Unmarshal([]byte(text), &spelled); err != nil {
		typed.Corrupt("its schema is not JSON: %v", err)
	}
	root := (&parser{named: map[string]definition{}}).parse(spelled, "")
	if root.kind == record && root.branches == nil {
		return root.children
	}
	root.shape.Name = "value"
	return []*node{root}
}

func (p *parser) parse(spelled any, namespace string) *node {
	if p.depth, p.count = p.depth+1, p.count+1; p.depth > typed.MaxNesting || p.count > 200_000 {
		typed.Refuse("the Avro schema nests over %d deep, or has over 200,000 parts", typed.MaxNesting)
	}
	defer func() { p.depth-- }()
	switch s := spelled.(type) {
	case string:
		return p.parseObject(object{"type": s}, namespace)
	case []any:
		return p.parseUnion(s, namespace)
	case map[string]any:
		if _, plain := s["type"].(string); plain {
			return p.parseObject(s, namespace)
		}
		return p.parse(s["type"], namespace)
	}
	typed.Corrupt("its schema has %v where a type belongs", spelled)
	return nil
}

func leafNode(kind kind, leaf *typed.Leaf) *node {
	return &node{kind: kind, leaf: leaf, shape: &typed.Shape{Leaf: leaf}}
}

func structNode(kind kind, children []*node) *node {
	return &node{kind: kind, children: children, shape: &typed.Shape{Members: shapes(children)}}
}

func listNode(element *node) *node {
	return &node{
		kind:     list,
		children: []*node{element},
		offsets:  []int32{0},
		shape:    &typed.Shape{Element: element.shape},
	}
}

func (n *node) called(name string) *node {
	n.shape.Name = name
	return n
}

func (p *parser) parseObject(o object, namespace string) *node {
	switch name := o.text("type"); name {
	case "null":
		return leafNode(null, typed.Null())
	case "boolean":
		return leafNode(boolean, typed.Plain(schema.Bool))
	case "int", "long":
		return leafNode(long, integerLeaf(o.text("logicalType")))
	case "float":
		return leafNode(float, typed.Plain(schema.Float64))
	case "double":
		return leafNode(double, typed.Plain(schema.Float64))
	case "string":
		return leafNode(sized, stringLeaf(o))
	case "bytes":
		if o.text("logicalType") == "big-decimal" {
			return leafNode(bigDecimal, typed.Decimal(0, 0))
		}
		return leafNode(sized, bytesLeaf(o))
	case "array":
		return listNode(p.parse(o["items"], namespace))
	case "map":
		key := leafNode(sized, typed.Plain(schema.String)).called("key")
		return listNode(structNode(record, []*node{key, p.parse(o["values"], namespace).called("value")}))
	case "record", "error", "enum", "fixed":
		full := o.text("name")
		if own, given := o["namespace"].(string); given {
			namespace = own
		}
		if dot := strings.LastIndexByte(full, '.'); dot >= 0 {
			namespace, full = full[:dot], full[dot+1:]
		}
		full = namespace + "." + full
		p.named[full] = definition{o, namespace}
		return p.parseNamed(full)
	default:
		for _, full := range []string{namespace + "." + name, name, "." + name} {
			if _, found := p.named[full]; found {
				return p.parseNamed(full)
			}
		}
		typed.Corrupt("its schema names the unknown type %q", name)
		return nil
	}
}

func (p *parser) parseNamed(full string) *node {
	o, namespace := p.named[full].spelled, p.named[full].namespace
	switch {
	case o.text("type") == "fixed":
		n := leafNode(fixed, bytesLeaf(o))
		n.size = int64(o.number("size"))
		return n
	case o.text("type") == "enum":
		n := leafNode(enum, typed.Plain(schema.String))
		for _, symbol := range o.list("symbols") {
			text, _ := symbol.(string)
			n.symbols = append(n.symbols, text)
		}
		return n
	case slices.Contains(p.open, full):
		n := leafNode(recursive, typed.Plain(schema.JSON))
		n.expand = func() *node { return p.parseNamed(full) }
		return n
	}
	p.open = append(p.open, full)
	var fields []*node
	for _, spelled := range o.list("fields") {
		field, _ := spelled.(map[string]any)
		name := cmp.Or(object(field).text(trueName), object(field).text("name"))
		fields = append(fields, p.parse(field["type"], namespace).called(name))
	}
	p.open = p.open[:len(p.open)-1]
	return structNode(record, fields)
}

// parseUnion makes a type that may be NULL, or else a STRUCT with a member for each type.
func (p *parser) parseUnion(choices []any, namespace string) *node {
	var members []*node
	branches := make([]int, len(choices))
	for i, choice := range choices {
		member := p.parse(choice, namespace)
		if member.branches != nil {
			typed.Corrupt("its schema has a union directly inside another")
		}
		if branches[i] = -1; member.kind != null {
			branches[i], members = len(members), append(members, member.called(memberName(choice)))
		}
	}
	n := structNode(union, members)
	switch len(members) {
	case 0:
		n = leafNode(null, typed.Null())
	case 1:
		n = members[0]
	}
	n.branches = branches
	return n
}

func memberName(choice any) string {
	name, _ := choice.(string)
	if o, ok := choice.(map[string]any); ok {
		name = cmp.Or(object(o).text("name"), object(o).text("type"))
	}
	return name[strings.LastIndexByte(name, '.')+1:] + "_value"
}

func integerLeaf(logicalType string) *typed.Leaf {
	if logicalType == "date" {
		return typed.Date()
	}
	dash := strings.LastIndexByte(logicalType, '-') + 1
	t := map[string]schema.Type{
		"time-":            schema.Time,
		"timestamp-":       schema.Timestamp,
		"local-timestamp-": schema.DateTime,
	}[logicalType[:dash]]
	unit := map[string]time.Duration{
		"millis": time.Millisecond,
		"micros": time.Microsecond,
		"nanos":  time.Nanosecond,
	}[logicalType[dash:]]
	if t == "" || unit == 0 {
		return typed.Plain(schema.Int64)
	}
	return typed.Moment(t, unit)
}

// stringLeaf knows the marks that BigQuery puts on its extracts.
func stringLeaf(o object) *typed.Leaf {
	switch t := schema.Type(strings.ToUpper(cmp.Or(o.text("sqlType"), o.text("logicalType")))); t {
	case schema.JSON, schema.Geography:
		return typed.Plain(t)
	case schema.DateTime:
		return typed.Plain(schema.String).As(t)
	}
	return typed.Plain(schema.String)
}

func bytesLeaf(o object) *typed.Leaf {
	switch logicalType, size := o.text("logicalType"), o.number("size"); {
	case logicalType == "decimal":
		return typed.Decimal(o.number("precision"), o.number("scale"))
	case logicalType == "uuid" && size == 16:
		return typed.UUID()
	case logicalType == "duration" && size == 12:
		return typed.Interval()
	}
	return typed.Plain(schema.Bytes)
}
