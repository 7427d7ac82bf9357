package xmlrows

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// finder tells which elements are rows: those that from.records names or, without it, the root's children.
type finder struct {
	tokens  *tokens
	records string
	// path is the end of a row's path, of which the last is its own name.
	path []string

	rows int
	// hasParent says that the document has the element that would hold the rows.
	hasParent bool
	// names are those of the first elements outside the rows, and hasText says that there is text there.
	names   []string
	hasText bool
	// Without from.records, first is the first row's name, and wraps names a child that could be the row instead.
	first, wraps string
	isLeaf       bool
}

func newFinder(tokens *tokens, records string) finder {
	path := strings.FieldsFunc(records, func(char rune) bool { return char == '/' || char == '.' })
	return finder{tokens: tokens, records: records, path: path}
}

// take reports whether a token starts a row.
func (f *finder) take(token xml.Token) (isRow bool, err error) {
	const shown = 10
	open := f.tokens.open
	switch token := token.(type) {
	case xml.CharData:
		isFilled := len(bytes.Trim(token, spaces+unpack.Mark+"\x1a")) > 0
		if isFilled && len(open) == 0 {
			return false, f.tokens.fault(
				"the XML has %s outside its root",
				scalar.Quote(strings.TrimSpace(string(token))),
			)
		}
		f.hasText = f.hasText || isFilled
	case xml.StartElement:
		if f.records == "" && len(open) == 2 {
			return true, f.checkChild(token.Name.Local)
		}
		if f.records != "" && (isNamed(token.Name, f.records) || endsWith(open, f.path)) {
			return true, nil
		}
		f.hasParent = f.hasParent || len(f.path) > 1 && endsWith(open, f.path[:len(f.path)-1])
		if len(f.names) < shown && !slices.Contains(f.names, token.Name.Local) {
			f.names = append(f.names, token.Name.Local)
		}
	}
	return false, nil
}

func isNamed(name xml.Name, wanted string) bool {
	return name.Local == wanted || name.Space != "" && spelled(name) == wanted
}

func endsWith(open []xml.Name, path []string) bool {
	return len(path) > 0 && len(open) >= len(path) && slices.EqualFunc(open[len(open)-len(path):], path, isNamed)
}

func (f *finder) checkChild(name string) error {
	f.first = cmp.Or(f.first, name)
	if name == f.first {
		return nil
	}
	return f.tokens.fault("the root has both <%s> and <%s>; set from.records to the name of the rows' element",
		f.first, name)
}

// noteRow counts a row, and looks at the first for signs that it is none.
func (f *finder) noteRow(r *row) {
	f.rows++
	if f.rows > 1 || f.records != "" {
		return
	}
	f.isLeaf = r.nodes[0].child == 0
	for child := r.nodes[0].child; child != 0; child = r.nodes[child].sibling {
		if node := &r.nodes[child]; node.child != 0 &&
			(node.twin != 0 || node.sibling == 0 && child == r.nodes[0].child) {
			f.wraps = node.name
		}
	}
}

// finish refuses a document that has something else than rows.
func (f *finder) finish() error {
	isBare := len(f.names) == 1 && !f.hasText
	switch {
	case f.rows == 1 && f.wraps != "":
		return f.tokens.fault(
			"the rows may be the one <%s>, or each <%s> in it; set from.records to one of these names",
			f.first,
			f.wraps,
		)
	case f.rows == 1 && f.isLeaf:
		return f.tokens.fault("the root has just the text of <%s>; set from.records to the name of the rows' element",
			f.first)
	case f.rows > 0, f.hasParent, isBare && len(f.path) < 2:
		return nil
	case f.records == "":
		return f.tokens.fault("the document's root has no elements; set from.records to the name of the rows' element")
	}
	return f.tokens.fault("the document has no element %s (from.records), only %.40q; if it may have no rows, "+
		"name their parent too, as in orders/order", f.records, f.names)
}
