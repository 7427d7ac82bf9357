package jsonrows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/format/cells"
	"github.com/bqsluice/sluice/shared/format/unpack"
)

// document walks the JSON around the rows a token at a time, so that none of it need fit in memory.
type document struct {
	window *unpack.Window
	tree   *cells.Tree
	// records is the path of the rows. It passes through arrays, and each object on it must have its next key.
	records string

	open  []level
	wants expectation
	// next is where the coming value lies.
	next  place
	begun bool
}

// place says where a value is: off the path, or on it with so much of it to go.
type place struct {
	onPath bool
	rest   string
}

// level is an object or an array that is open.
type level struct {
	place
	closer byte
	// found says that an object has the path's next key. Until then, keys has its first others.
	found bool
	keys  []string
}

type expectation int

const (
	aValue expectation = iota
	aValueOrEnd
	aKey
	aKeyOrEnd
	aColon
	aCommaOrEnd
)

func (e expectation) String() string {
	return [...]string{"a value", "a value or ]", "a key", "a key or }", "a colon", "a comma or a closing bracket"}[e]
}

func newDocument(window *unpack.Window, tree *cells.Tree, records string) *document {
	d := &document{window: window, tree: tree, records: records}
	d.endValue()
	return d
}

// toRow goes on to the next row, and reports whether it found one. It stops early where it needs more text.
func (d *document) toRow(data []byte, at int) (end int, isRow bool, err error) {
	for ; at < len(data); at = end {
		char := data[at]
		if char == ' ' || char == '\n' || char == '\r' || char == '\t' {
			end = at + 1
			continue
		}
		if d.startsRow(char) {
			return at, true, nil
		}
		end, err = d.token(data, at)
		if err != nil || end == at {
			break
		}
	}
	return at, false, err
}

func (d *document) top() *level { return &d.open[len(d.open)-1] }

// startsRow reports whether a byte starts an element of the array of rows, or a lone object in that array's place.
func (d *document) startsRow(char byte) bool {
	atEnd := d.wants <= aValueOrEnd && d.next.onPath && d.next.rest == ""
	return atEnd && (char == '{' || char != ']' && d.top().closer == ']')
}

// token takes one token, and gives its end.
func (d *document) token(data []byte, at int) (int, error) {
	char := data[at]
	mayClose := d.wants == aValueOrEnd || d.wants == aKeyOrEnd || d.wants == aCommaOrEnd
	switch {
	case mayClose && char == d.top().closer:
		return at + 1, d.close(at)
	case d.wants == aCommaOrEnd && char == ',' && d.top().closer == ']':
		d.wants, d.next = aValue, d.top().place
	case d.wants == aCommaOrEnd && char == ',':
		d.wants = aKey
	case d.wants == aColon && char == ':':
		d.wants = aValue
	case (d.wants == aKey || d.wants == aKeyOrEnd) && char == '"':
		return d.key(data, at)
	case d.wants > aValueOrEnd:
		return at, d.window.Fault(at, fmt.Sprintf("the JSON has %s where %s should be", excerpt(data, at), d.wants))
	case char == '{' || char == '[':
		return at + 1, d.descend(char, at)
	default:
		return d.scalar(data, at)
	}
	return at + 1, nil
}

func excerpt(data []byte, at int) string { return scalar.Quote(string(data[at:min(at+20, len(data))])) }

func (d *document) descend(opener byte, at int) error {
	if len(d.open) >= cells.MaxNesting {
		return d.window.Fault(at, fmt.Sprintf("a value is nested past the limit of %d levels", cells.MaxNesting))
	}
	closer, wants := byte('}'), aKeyOrEnd
	if opener == '[' {
		closer, wants = ']', aValueOrEnd
	}
	d.open = append(d.open, level{place: d.next, closer: closer})
	d.wants, d.begun = wants, true
	return nil
}

func (d *document) close(at int) error {
	if top := d.top(); top.onPath && top.closer == '}' && !top.found {
		return d.lacks(at, fmt.Sprintf("the object that should have %q has the keys %.40q", top.rest, top.keys))
	}
	d.open = d.open[:len(d.open)-1]
	d.endValue()
	return nil
}

// endValue follows a value. At the top, another document may come.
func (d *document) endValue() {
	d.wants = aCommaOrEnd
	if len(d.open) == 0 {
		d.wants, d.next = aValue, place{onPath: true, rest: d.records}
	}
}

func (d *document) key(data []byte, at int) (int, error) {
	const shown = 10
	end, err := d.skip(data, at)
	if err != nil || end == at {
		return at, err
	}
	d.wants, d.next = aColon, place{}
	top := d.top()
	if !top.onPath {
		return end, nil
	}
	var name string
	_ = json.Unmarshal(data[at:end], &name) // A key with a broken escape is not the path's.
	// A key may have dots of its own.
	rest, leads := strings.CutPrefix(top.rest+".", name+".")
	if leads {
		d.next, top.found = place{onPath: true, rest: strings.TrimSuffix(rest, ".")}, true
	} else if len(top.keys) < shown {
		top.keys = append(top.keys, name)
	}
	return end, nil
}

func (d *document) scalar(data []byte, at int) (int, error) {
	end, err := d.skip(data, at)
	switch {
	case err != nil || end == at:
		return at, err
	case d.next.onPath:
		return at, d.lacks(at, "it has "+scalar.Quote(string(data[at:end]))+" where an object or an array should be")
	}
	d.endValue()
	return end, nil
}

// skip checks a string or a bare token. It gives its end, or its start if it needs more text.
func (d *document) skip(data []byte, at int) (int, error) {
	end, whole := d.tree.Skip(at)
	short := whole && end == len(data) || !whole && d.tree.FailedAt >= len(data)
	switch {
	case short && !d.window.Ended:
		return at, nil
	case short && !whole:
		return at, d.window.Fault(at, "the file is cut off: "+d.tree.Reason)
	case !whole:
		return at, d.window.Fault(at, cmp.Or(d.tree.Limit, d.tree.Reason))
	}
	return end, nil
}

func (d *document) lacks(at int, instead string) error {
	return d.window.Fault(at, fmt.Sprintf("the document has no rows at from.records (%s): %s", d.records, instead))
}

// finish checks the document once the text has ended.
func (d *document) finish() error {
	switch {
	case len(d.open) > 0:
		return d.window.Fault(0, "the file is cut off: its document is never closed")
	case !d.begun:
		return d.lacks(0, "the file is empty")
	}
	return nil
}
