package xmlrows

import (
	"bytes"
	"encoding/xml"
)

// maxNodes bounds the elements and attributes of one row.
const maxNodes = 200_000

// row is the elements and attributes of one row. The first is its own element.
type row struct {
	nodes []node
	// texts has the text of them all.
	texts []byte
	// prefix is that of the row's own name. Its columns' names leave it out.
	prefix string
	// further finds the first child of each name, in an element with many.
	further map[childKey]int32
}

// node is an element or an attribute. It names others by their place, or 0 for none.
type node struct {
	name       string
	begin, end int32
	// child is its first, and sibling the next of its parent's that has a new name. twin is the next with its own.
	child, sibling, twin int32
	// last is the last of the twins, for the first of them.
	last        int32
	isAttribute bool
}

type childKey struct {
	parent      int32
	name        string
	isAttribute bool
}

// family is an element whose children are being read.
type family struct {
	parent, lastChild int32
	size              int
}

func (r *row) text(n *node) []byte { return r.texts[n.begin:n.end] }

func (r *row) read(t *tokens, start xml.StartElement) error {
	r.nodes, r.texts, r.prefix = append(r.nodes[:0], node{}), r.texts[:0], start.Name.Space
	r.further = nil
	return r.element(t, start, 0)
}

// element reads up to an element's end. Where text stands beside children, its text is all its markup.
func (r *row) element(t *tokens, start xml.StartElement, place int32) error {
	own := family{parent: place}
	if twice := r.addAttributes(&own, start.Attr); twice != "" {
		return t.fault("an element has the attribute %s twice", twice)
	}
	inside, textBegin := t.place(), len(r.texts)
	var hasChildren, hasText bool
	for {
		if len(r.nodes) > maxNodes || len(r.texts) > 2*maxRow {
			return t.fault("a row is past the limit of %d elements and attributes, or of 4 MiB", maxNodes)
		}
		before := t.place()
		token, err := t.next()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			hasText = hasText || len(bytes.Trim(token, spaces)) > 0
			if !hasChildren {
				r.texts = append(r.texts, token...)
			}
		case xml.StartElement:
			hasChildren = true
			if err := r.element(t, token, r.add(&own, r.nameOf(token.Name), false)); err != nil {
				return err
			}
		case xml.EndElement:
			if hasChildren {
				textBegin = len(r.texts)
			}
			if hasChildren && hasText {
				r.texts = append(r.texts, t.window.Bytes()[inside:before]...)
			}
			r.nodes[place].begin, r.nodes[place].end = int32(textBegin), int32(len(r.texts))
			return nil
		}
	}
}

// addAttributes gives the name of one that repeats, if any does.
func (r *row) addAttributes(own *family, attributes []xml.Attr) (twice string) {
	for _, attribute := range attributes {
		if isPlumbing(attribute.Name) {
			continue
		}
		before := own.size
		place := r.add(own, r.nameOf(attribute.Name), true)
		if own.size == before {
			return spelled(attribute.Name)
		}
		r.nodes[place].begin = int32(len(r.texts))
		r.texts = append(r.texts, attribute.Value...)
		r.nodes[place].end = int32(len(r.texts))
	}
	return ""
}

// isPlumbing spots the attributes that declare namespaces, point to a schema, or speak of an element's spaces or
// say that it is NULL.
func isPlumbing(name xml.Name) bool {
	if name.Space == "" {
		return name.Local == "xmlns"
	}
	isSchemas := name.Local == "nil" || name.Local == "schemaLocation" || name.Local == "noNamespaceSchemaLocation"
	return name.Space == "xmlns" || isSchemas || name == xml.Name{Space: "xml", Local: "space"}
}

func (r *row) nameOf(name xml.Name) string {
	if name.Space == r.prefix {
		return name.Local
	}
	return spelled(name)
}

// add gives an element a child.
func (r *row) add(f *family, name string, isAttribute bool) int32 {
	place := int32(len(r.nodes))
	r.nodes = append(r.nodes, node{name: name, isAttribute: isAttribute, last: place})
	key := childKey{f.parent, name, isAttribute}
	if first := r.firstNamed(key); first != 0 {
		r.nodes[r.nodes[first].last].twin = place
		r.nodes[first].last = place
		return place
	}
	if f.lastChild == 0 {
		r.nodes[f.parent].child = place
	} else {
		r.nodes[f.lastChild].sibling = place
	}
	f.lastChild = place
	f.size++
	if f.size > searched {
		if r.further == nil {
			r.further = map[childKey]int32{}
		}
		r.further[key] = place
	}
	return place
}

// searched is how many of an element's children are searched for a name. The others are in row.further.
const searched = 32

func (r *row) firstNamed(key childKey) int32 {
	child := r.nodes[key.parent].child
	for range searched {
		if n := &r.nodes[child]; child == 0 || n.name == key.name && n.isAttribute == key.isAttribute {
			return child
		}
		child = r.nodes[child].sibling
	}
	return r.further[key]
}
