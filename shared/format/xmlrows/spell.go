package xmlrows

import (
	"bytes"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/render"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// speller spells a row as JSON. A value has the shape of its column, where that is wider than its own.
type speller struct {
	row   *row
	nulls []string
	root  *guide
	out   []byte
	key   []byte
}

// guide is the plan of a column, if it has one, with those of its members.
type guide struct {
	plan    *infer.Plan
	find    infer.Finder
	members map[string]*guide
}

func (g *guide) isList() bool   { return g != nil && g.plan.Field.Repeated }
func (g *guide) isStruct() bool { return g != nil && g.plan.Field.Type == schema.Struct }

func (g *guide) member(key []byte) *guide {
	if !g.isStruct() {
		return nil
	}
	member, known := g.members[string(key)]
	if known {
		return member
	}
	if g.find == nil {
		g.find, g.members = g.plan.Finder(), map[string]*guide{}
	}
	if place := g.find(infer.Source{Name: string(key)}); place >= 0 {
		member = &guide{plan: &g.plan.Members[place]}
	}
	if len(g.members) < schema.MaxColumns {
		g.members[string(key)] = member
	}
	return member
}

func (s *speller) spell() []byte {
	s.out = s.out[:0]
	s.object(&s.row.nodes[0], s.root)
	return s.out
}

func (s *speller) object(n *node, g *guide) {
	opener := byte('{')
	for place := n.child; place != 0; place = s.row.nodes[place].sibling {
		child := &s.row.nodes[place]
		s.values(child, s.lead(opener, child.isAttribute, child.name, g))
		opener = ','
	}
	if text := s.row.text(n); len(bytes.Trim(text, spaces)) > 0 {
		s.values(&node{begin: n.begin, end: n.end}, s.lead(opener, false, infer.OwnText, g))
		opener = ','
	}
	if opener == '{' {
		s.out = append(s.out, '{')
	}
	s.out = append(s.out, '}')
}

// lead spells a key, and gives its guide. A colon keeps an attribute apart from a child of its name, and still
// lets it match a column that came from a plain header.
func (s *speller) lead(opener byte, isAttribute bool, name string, parent *guide) *guide {
	s.key = s.key[:0]
	if isAttribute {
		s.key = append(s.key, ':')
	}
	s.key = append(s.key, name...)
	s.out = append(append(append(s.out, opener, '"'), s.key...), '"', ':') // An XML name needs no escapes.
	return parent.member(s.key)
}

// values spells a node with its twins.
func (s *speller) values(n *node, g *guide) {
	switch {
	case n.twin == 0 && n.child == 0 && s.isNull(n, g):
		s.out = append(s.out, "null"...)
	case n.twin == 0 && !g.isList():
		s.value(n, g)
	default:
		s.out = append(s.out, '[')
		for s.value(n, g); n.twin != 0; s.value(n, g) {
			s.out = append(s.out, ',')
			n = &s.row.nodes[n.twin]
		}
		s.out = append(s.out, ']')
	}
}

func (s *speller) isNull(n *node, g *guide) bool {
	text := s.row.text(n)
	trimmed := bytes.Trim(text, spaces)
	isSpelled := func(null string) bool { return null == string(trimmed) }
	isLayout := len(trimmed) == 0 && !n.isAttribute && (len(text) == 0 || bytes.IndexByte(text, '\n') >= 0)
	return isLayout || len(trimmed) == 0 && g.isStruct() || slices.ContainsFunc(s.nulls, isSpelled)
}

func (s *speller) value(n *node, g *guide) {
	if n.child != 0 || g.isStruct() {
		s.object(n, g)
		return
	}
	s.out = render.AppendString(s.out, s.row.text(n))
}
