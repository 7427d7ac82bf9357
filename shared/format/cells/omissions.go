package cells

import (
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
)

// omissions gives the keys that the rows so far leave out, if those are asked for. Building the columns forgets them.
func (t *Tree) omissions() rows.Omissions {
	if !t.table.omissions {
		return nil
	}
	found := omitting{rows.Omissions{}, t.count}
	found.within([]*node{t.root}, t.root.plan, "", make([]bool, t.count))
	return found.Omissions
}

// omitting gathers the omissions of so many rows.
type omitting struct {
	rows.Omissions
	count int
}

// within looks at the members of a STRUCT, which has a node for each spelling of its key. A row in which it is
// null gives all its members as NULL.
func (o omitting) within(spellings []*node, plan *infer.Plan, prefix string, isNull []bool) {
	feeding := make([][]*node, len(plan.Members))
	for _, parent := range spellings {
		for _, member := range parent.metMembers {
			if member.place >= 0 {
				feeding[member.place] = append(feeding[member.place], member)
			}
		}
	}
	for place, nodes := range feeding {
		member := &plan.Members[place]
		path := prefix + member.Field.Name
		omitted, nulls := o.cells(nodes, isNull)
		if slices.Contains(omitted, true) {
			o.Omissions[path] = omitted
		}
		if len(member.Members) > 0 && !member.Field.Repeated {
			o.within(nodes, member, path+".", nulls)
		}
	}
}

// cells tells, for each row, whether it leaves a key out, and whether it gives null.
func (o omitting) cells(nodes []*node, parentIsNull []bool) (omitted, nulls []bool) {
	omitted = make([]bool, o.count)
	nulls = slices.Clone(parentIsNull)
	for row, isNull := range nulls {
		omitted[row] = !isNull
	}
	for _, n := range nodes {
		n.fit(o.count)
		for row := range omitted {
			if end := n.bounds[2*row+1]; end != 0 {
				omitted[row] = false
				nulls[row] = n.bounds[2*row]+1 == end
			}
		}
	}
	return omitted, nulls
}
