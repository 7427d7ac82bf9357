package analyzer

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	gsql "github.com/goccy/go-googlesql"
)

// maxDepth keeps the analyzer, which recurses on a stack of fixed size, from running off its end.
const maxDepth = 500

// Node is a node of a parse tree.
type Node struct {
	// Kind is the parser's name for it, such as IfStatement or PathExpression.
	Kind     string
	Children []*Node
	// AST is the parser's own node, for what the other fields do not tell.
	AST gsql.ASTNode

	parent     *Node
	source     string
	start, end int
}

// Parse parses a script, and returns its statements.
func (a *Analyzer) Parse(sql string) (statements []*Node, err error) {
	defer failure.Recover(&err)
	a.start()
	output, err := gsql.ParseScript(sql, a.parsing, &gsql.ErrorMessageOptions{
		Mode: gsql.ErrorMessageModeErrorMessageOneLine, Stability: gsql.ErrorMessageStabilityProduction,
		InputOriginalStartLine: 1, InputOriginalStartColumn: 1,
	})
	if err != nil {
		return nil, reword(err)
	}
	defer runtime.KeepAlive(output)
	return newNode(must(must(output.Script()).StatementListNode()), sql, 0).Children, nil
}

func newNode(ast gsql.ASTNode, source string, depth int) *Node {
	if depth > maxDepth {
		failure.Check(failure.ResourcesExceeded.New(
			"Resources exceeded during query execution: the query is nested too deeply",
		))
	}
	n := &Node{
		Kind:   must(ast.GetNodeKindString()),
		AST:    ast,
		source: source,
		start:  int(must(must(ast.StartLocation()).GetByteOffset())),
		end:    int(must(must(ast.EndLocation()).GetByteOffset())),
	}
	for i := range must(ast.NumChildren()) {
		child := newNode(must(ast.Child(i)), source, depth+1)
		child.parent, n.Children = n, append(n.Children, child)
	}
	return n
}

// Text is the node as it was written.
func (n *Node) Text() string { return n.source[n.start:n.end] }

// Position is the line and column, from 1, at which the node starts.
func (n *Node) Position() (line, column int) {
	before := n.source[:n.start]
	return strings.Count(before, "\n") + 1, len(before) - strings.LastIndex(before, "\n")
}

// Child is the first child of this kind, or nil. A nil node has no children.
func (n *Node) Child(kind string) *Node {
	if i := slices.IndexFunc(n.Items(), func(c *Node) bool { return c.Kind == kind }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// enclosing is the nearest node of this kind above n, or else the root.
func (n *Node) enclosing(kind string) *Node {
	for n.parent != nil && n.Kind != kind {
		n = n.parent
	}
	return n
}

// after is the place of the first such character that follows a child.
func (n *Node) after(child *Node, character byte) int {
	return child.end + strings.IndexByte(n.source[child.end:], character)
}

// Items are the children of a list that may be absent.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Last is the last child.
func (n *Node) Last() *Node { return n.Children[len(n.Children)-1] }

// Name is the name in an Identifier, or in a node that starts with one.
func (n *Node) Name() string {
	if identifier, ok := n.AST.(*gsql.ASTIdentifier); ok {
		return must(identifier.GetAsString())
	}
	return n.Children[0].Name()
}

// Path is the parts of a PathExpression. BigQuery splits a quoted name at its dots too.
func (n *Node) Path() []string {
	var names []string
	for _, child := range n.Children {
		names = append(names, child.Name())
	}
	return SplitPath(names)
}

// SplitPath splits the names of a path at their dots.
func SplitPath(names []string) []string { return strings.Split(strings.Join(names, "."), ".") }

// Walk visits the nodes below n, each before its children.
func (n *Node) Walk(visit func(parent, child *Node)) {
	for _, child := range n.Children {
		visit(n, child)
		child.Walk(visit)
	}
}

// namesTable tells whether a path below parent may name a table that must exist.
func namesTable(parent, path *Node) bool {
	switch parent.Kind {
	case "TablePathExpression", "TableClause", "CopyDataSource", "CloneDataSource", "ForeignKeyReference":
		return true
	case "InsertStatement", "UpdateStatement", "DeleteStatement", "MergeStatement", "TruncateStatement",
		"AlterTableStatement":
		return path == parent.Children[0]
	case "CreateTableStatement": // the table after LIKE
		return path != parent.Children[0]
	}
	return false
}

// respelled is the node's text with some nodes below it replaced, and at its own line and column,
// so that errors point into the script.
func (n *Node) respelled(replacements map[*Node]string) string {
	line, column := n.Position()
	text, from := strings.Repeat("\n", line-1)+strings.Repeat(" ", column-1), n.start
	for _, node := range inOrder(replacements) {
		if node.start >= from {
			text, from = text+n.source[from:node.start]+replacements[node], node.end
		}
	}
	return text + n.source[from:n.end]
}

func inOrder(replacements map[*Node]string) []*Node {
	byPlace := func(a, b *Node) int { return cmp.Or(a.start-b.start, a.end-b.end) }
	return slices.SortedFunc(maps.Keys(replacements), byPlace)
}

// unspelled gives where a byte of the respelled text is in the script.
func (n *Node) unspelled(replacements map[*Node]string, offset int) int {
	line, column := n.Position()
	offset, from := offset-(line-1)-(column-1), n.start
	for _, node := range inOrder(replacements) {
		if node.start < from {
			continue
		}
		kept := node.start - from
		if offset < kept+len(replacements[node]) {
			return from + min(offset, kept)
		}
		offset, from = offset-kept-len(replacements[node]), node.end
	}
	return from + offset
}
