package typed

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Shape is the type of a file's column, or of a part of one. Unlike BigQuery's types, its lists may
// nest and hold NULLs. With neither a Leaf nor an Element it is a struct.
type Shape struct {
	Name    string
	Leaf    *Leaf
	Element *Shape
	Members []*Shape

	holdsNull  bool // a list that has been seen with a NULL element
	staysArray bool // a list whose target is an ARRAY, so that a NULL element makes a bad row
}

// Names are those of a struct's members.
func (s *Shape) Names() []string {
	names := make([]string, len(s.Members))
	for i, member := range s.Members {
		names[i] = member.Name
	}
	return names
}

func (s *Shape) leaves() (count int) {
	switch {
	case s.Leaf != nil:
		return 1
	case s.Element != nil:
		return s.Element.leaves()
	}
	for _, member := range s.Members {
		count += member.leaves()
	}
	return count
}

// Decoded describes the arrays that decoders give. Of nested lists it describes the innermost elements.
func (s *Shape) Decoded() schema.Field {
	field := schema.Field{Type: schema.Struct}
	switch {
	case s.Leaf != nil:
		field = s.Leaf.decoded
	case s.Element != nil:
		field = s.Element.Decoded()
		field.Repeated = true
	}
	for _, member := range s.Members {
		field.Fields = append(field.Fields, member.Decoded())
	}
	field.Name = s.Name
	return field
}

// natural is the column's type in BigQuery, at this depth: JSON where BigQuery has no other.
func (s *Shape) natural(depth int) schema.Field {
	field := schema.Field{Type: schema.JSON}
	switch {
	case s.Leaf != nil:
		field = s.Leaf.natural
	case s.Element != nil && s.Element.Element == nil && !s.holdsNull:
		field = s.Element.natural(depth)
		field.Repeated = true
	case len(s.Members) > 0 && depth < schema.MaxDepth:
		field.Type = schema.Struct
		for _, member := range s.Members {
			field.Fields = append(field.Fields, member.natural(depth+1))
		}
	}
	field.Name = s.Name
	return field
}

// noticeNulls marks the lists that hold a NULL element, and reports whether it marked a new one.
func (s *Shape) noticeNulls(values arrow.Array) (marked bool) {
	if s.Element != nil && !s.holdsNull && s.Element.Element == nil {
		elements := values.(*array.List).ListValues()
		s.holdsNull = !s.staysArray && elements.NullN() > 0
		return s.holdsNull || s.Element.noticeNulls(elements)
	}
	for i, member := range s.Members {
		marked = member.noticeNulls(values.(*array.Struct).Field(i)) || marked
	}
	return marked
}

// follow marks the lists that the plan fixes as ARRAYs.
func (s *Shape) follow(plan *infer.Plan) {
	if s.Element != nil {
		s.staysArray = plan.Fixed && plan.Field.Repeated
		s.Element.follow(plan)
	}
	if len(s.Members) > 0 {
		for i, place := range plan.Places(infer.Named(s.Names())) {
			if place >= 0 {
				s.Members[i].follow(&plan.Members[place])
			}
		}
	}
}
