package cells

import (
	"fmt"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
)

// Limits on one JSON row.
const (
	MaxNesting = 1000
	MaxValues  = 4_000_000
)

// failed is what the parsing methods give in place of the end of what they read.
const failed = -1

// guess is the text that once led from one value of an object to the next: `,"name":`, or the `}` that
// ended it. Rows mostly repeat their keys in order, so comparing it spares reading and looking up a key.
type guess struct {
	words, masks [2]uint64
	lead         []byte
	member       *node // nil for the end
}

// guesses are the latest two, since a key that rows sometimes lack makes two.
type guesses [2]guess

func (g *guess) matches(data []byte, at int) bool {
	text := rows.Pointer(data[at:])
	return (load(text, 0)^g.words[0])&g.masks[0]|(load(text, 8)^g.words[1])&g.masks[1] == 0 && g.masks[0] != 0
}

func (g *guess) matchesRest(data []byte, at int) bool {
	return at+len(g.lead) <= len(data) && string(data[at:at+len(g.lead)]) == string(g.lead)
}

func (g *guesses) learn(lead []byte, member *node) *guess {
	g[0], g[1] = g[1], g[0]
	latest := &g[0]
	latest.lead, latest.member = append(latest.lead[:0], lead...), member
	for i := range latest.words {
		latest.words[i] = load(rows.Pointer(lead), 8*i)
		latest.masks[i] = 1<<(8*max(0, len(lead)-8*i)) - 1
	}
	return latest
}

func (t *Tree) fail(at int, format string, args ...any) int {
	t.FailedAt, t.Reason = at, fmt.Sprintf(format, args...)
	return failed
}

func (t *Tree) expected(at int, what string) int {
	if at >= t.size || t.data[at] == '\n' || t.data[at] == '\r' {
		return t.fail(at, "the JSON ends where %s should be", what)
	}
	return t.fail(at, "the JSON has %s where %s should be", scalar.Quote(string(t.data[at:min(at+20, t.size)])), what)
}

func (t *Tree) spaces(at int) int {
	for ; t.data[at] <= ' '; at++ {
		if c := t.data[at]; c != ' ' && c != '\t' && c != '\r' && (c != '\n' || t.oneLine) {
			break
		}
	}
	return at
}

// value reads the value that starts at a place into a slot of a node.
func (t *Tree) value(n *node, slot, at int) (end int) {
	if !n.met {
		t.meet(n)
	}
	if 2*slot+1 >= len(n.bounds) {
		n.fit(slot + 1)
	}
	cell := n.bounds[2*slot:][:2]
	if cell[1] != 0 {
		return t.repeat(n, at)
	}
	cell[0] = uint32(at - 1)
	switch first := t.data[at]; {
	case first == '"':
		if end = t.stops.Strings.Next(at+1) + 1; t.data[end-1] != '"' {
			end = t.stringEnd(end - 1)
		}
	case first|0x20 != '{':
		if end = t.stops.Tokens.Next(at); end == at {
			if next := t.spaces(at); next > at {
				return t.value(n, slot, next)
			}
			return t.expected(at, "a value")
		}
		if first == 'n' && string(t.data[at:end]) == "null" {
			cell[1] = uint32(at)
			return end
		}
	case n.opaque, first == '[' && n.isElement(), first == '{' && n.isList() && !n.movable:
		end = t.skip(at, n.depth)
	case first == '{':
		if end = t.object(n, slot, at); n.opaque {
			end = t.skip(at, n.depth)
		}
	default:
		end = t.array(n, at)
	}
	cell[1] = uint32(end)
	return end
}

// repeat deals with the second value that an object has for a key.
func (t *Tree) repeat(n *node, at int) int {
	t.fail(at, "an object has the key %s twice", scalar.Quote(n.seen.Name))
	switch {
	case !t.needs(n.parent):
		t.giveUp(n.parent)
	case n.parent != t.root:
		t.spoiled = t.Reason
		return t.skip(at, n.depth)
	}
	return failed
}

// stringEnd finds the end of a string from a place inside it.
func (t *Tree) stringEnd(at int) int {
	for {
		switch at = t.stops.Strings.Next(at); {
		case t.data[at] == '"':
			return at + 1
		case t.data[at] != '\\':
			return t.expected(at, "the string's closing quote")
		case t.data[at+1] < ' ':
			return t.expected(at+1, "an escape")
		}
		t.escapes = true
		at += 2
	}
}

func (t *Tree) object(n *node, slot, start int) int {
	data, at, known := t.data, start+1, &n.opening
	for {
		g := &known[0]
		if !g.matches(data, at) || len(g.lead) > 16 && !g.matchesRest(data, at) {
			if g = &known[1]; !g.matches(data, at) || !g.matchesRest(data, at) {
				if g = t.key(n, known, at); g == nil {
					return failed
				}
			}
		}
		if at += len(g.lead); g.member == nil {
			return at
		}
		if at = t.value(g.member, slot, at); at == failed {
			return failed
		}
		known = &g.member.following
	}
}

// key reads up to an object's next value or its end, the long way.
func (t *Tree) key(n *node, known *guesses, start int) *guess {
	name, at := t.lead(start, known == &n.opening)
	if at == failed {
		return nil
	}
	var member *node
	if name != nil {
		if member = t.member(n, name); member == nil {
			return nil
		}
	}
	return known.learn(t.data[start:at], member)
}

// lead reads a key, with the comma before it and the colon after it. At the object's end it gives no name.
func (t *Tree) lead(at int, first bool) (name []byte, end int) {
	switch at = t.spaces(at); {
	case t.data[at] == '}':
		return nil, at + 1
	case !first && t.data[at] != ',':
		return nil, t.expected(at, "a comma or }")
	case !first:
		at = t.spaces(at + 1)
	}
	if t.data[at] != '"' {
		return nil, t.expected(at, "a key in double quotes")
	}
	if end = t.stringEnd(at + 1); end == failed {
		return nil, failed
	}
	name, ok := unescape(t.data[at+1:end-1], &t.table.room)
	if !ok {
		return nil, t.fail(at, "the key %s", t.syntax.fault(t.data[at:end]))
	}
	if end = t.spaces(end); t.data[end] != ':' {
		return nil, t.expected(end, "a colon")
	}
	return name, t.spaces(end + 1)
}

func (t *Tree) array(n *node, at int) int {
	if at = t.spaces(at + 1); t.data[at] == ']' {
		return at + 1
	}
	if n.element == nil {
		t.addElement(n)
	}
	for ; ; at++ {
		if t.load += *n.element.width; t.load > MaxValues+BatchCells {
			t.Limit = fmt.Sprintf("a row is past the limit of %d values", MaxValues)
			return failed
		}
		n.elements++
		if at = t.value(n.element, n.elements-1, at); at == failed {
			return failed
		}
		if t.data[at] != ',' {
			if at = t.spaces(at); t.data[at] == ']' {
				return at + 1
			} else if t.data[at] != ',' {
				return t.expected(at, "a comma or ]")
			}
		}
	}
}

// skip checks a value, and keeps nothing of it.
func (t *Tree) skip(at, depth int) int {
	if depth > MaxNesting {
		t.Limit = fmt.Sprintf("a value is nested past the limit of %d levels", MaxNesting)
		return failed
	}
	switch at = t.spaces(at); t.data[at] {
	case '"':
		return t.stringEnd(at + 1)
	case '{':
		name, at := t.lead(at+1, true)
		for name != nil {
			if at = t.skip(at, depth+1); at == failed {
				break
			}
			name, at = t.lead(at, false)
		}
		return at
	case '[':
		if end := t.spaces(at + 1); t.data[end] == ']' {
			return end + 1
		}
		for more := true; more; more = t.data[at] == ',' {
			if at = t.skip(at+1, depth+1); at == failed {
				return failed
			}
			at = t.spaces(at)
		}
		if t.data[at] != ']' {
			return t.expected(at, "a comma or ]")
		}
		return at + 1
	}
	end := t.stops.Tokens.Next(at)
	if end == at {
		return t.expected(at, "a value")
	} else if end < t.size && !isToken(t.data[at:end]) && t.spoiled == "" {
		t.expected(at, "a value")
		t.spoiled = t.Reason
	}
	return end
}
