package cells

import (
	"bytes"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/scan"
)

// embedded reads the STRUCTs and ARRAYs of delimited text, which are JSON or, in Hive's, parted by
// further delimiters.
type embedded struct {
	syntax *Syntax
	tree   *Tree
	text   []byte
	starts []int
}

func newEmbedded(c *column) *embedded {
	syntax := c.syntax
	c.slow = false
	return &embedded{syntax: syntax, tree: newTree(c, false)}
}

func (e *embedded) Evidence() infer.Column { return e.tree.root.evidence() }

func (e *embedded) Read(cells Cells) arrow.Array {
	tree, root := e.tree, e.tree.root
	e.text, e.starts = e.text[:0], e.starts[:0]
	for row := range cells.Rows {
		// A zero ends each value, and stands before the first so that no cell ends at 0.
		e.text = append(e.text, 0)
		e.starts = append(e.starts, len(e.text))
		switch text, form := e.syntax.Decode(cells.At(row), &root.table.room); {
		case form == Null, form == QuotedNull:
		case form == Doubtful:
			root.table.fail(row, root.name, e.syntax.fault(text))
		case e.syntax.Kind == Hive:
			e.text = appendHive(e.text, text, root.field, '\x02')
		default:
			e.text = append(e.text, scalar.Trim(text)...)
		}
	}
	size := len(e.text)
	e.text, e.starts = append(e.text, make([]byte, scan.Padding)...), append(e.starts, size+1)
	tree.SetText(e.text[:size])
	for row, start := range e.starts[:len(cells.Rows)] {
		text := e.text[start : e.starts[row+1]-1]
		tree.count, tree.load, tree.Limit = row, 0, ""
		if len(text) == 0 {
			continue
		}
		end := 0
		if text[0] == root.opener() {
			end, _ = tree.Add(start)
		}
		if end != start+len(text) {
			root.seen.Texts[e.syntax.Bare].Kinds |= scalar.Text
			root.table.contradict(
				root.plan.Fixed,
				row,
				root.name,
				scalar.Quote(string(text))+" is not JSON for a "+root.field.TypeName(),
			)
		}
	}
	return tree.build(root, len(cells.Rows))
}

// appendHive spells a value as JSON. Its parts are parted by separator, and theirs by the next byte.
func appendHive(out, text []byte, field schema.Field, separator byte) []byte {
	switch {
	case string(text) == DumpNull:
		return append(out, "null"...)
	case field.Repeated && len(text) == 0:
		return append(out, "[]"...)
	case field.Repeated:
		opener := byte('[')
		for part := range bytes.SplitSeq(text, []byte{separator}) {
			out, opener = appendHive(append(out, opener), part, field.Element(), separator+1), ','
		}
		return append(out, ']')
	case field.Type == schema.Struct:
		opener := byte('{')
		for i, part := range bytes.SplitN(text, []byte{separator}, len(field.Fields)) {
			out = append(render.AppendString(append(out, opener), []byte(field.Fields[i].Name)), ':')
			out, opener = appendHive(out, part, field.Fields[i], separator+1), ','
		}
		return append(out, '}')
	case field.Type == schema.JSON && json.Valid(text):
		return append(out, text...)
	}
	return render.AppendString(out, text)
}
