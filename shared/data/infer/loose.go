package infer

import (
	"slices"

	"github.com/bqsluice/sluice/shared/data/scalar"
)

// OwnText is the member that holds the text of a Loose value which has other members too.
const OwnText = "#value"

// fold brings the values of a Loose column to the widest shape that any of them has.
func (c *Column) fold() {
	switch {
	case !c.Has(Loose):
	case c.Has(Array):
		if c.Element == nil {
			c.Element = &Column{}
		}
		const ofValues = Object | Respelled
		single := Column{Traits: Loose | c.Traits&ofValues, Texts: c.Texts, Longest: c.Longest, Members: c.Members}
		c.Traits &^= ofValues
		c.Texts, c.Members = [styles]scalar.Shape{}, nil
		c.Element.add(&single)
		if kinds := &c.Element.Texts[OtherText].Kinds; kinds.Has(scalar.Blank) && c.Element.hasScalars() {
			*kinds |= scalar.Text // Only text can be an empty element of an array.
		}
	case c.Has(Object):
		c.foldText()
	}
}

// foldText moves the texts of a column of objects to its last member.
func (c *Column) foldText() {
	if c.hasScalars() {
		text := Column{Source: Source{Name: OwnText}, Traits: Loose | c.Traits&Respelled, Longest: c.Longest}
		text.Texts, c.Texts = c.Texts, text.Texts
		c.Members = joinLists(c.Members, []Column{text})
	}
	if i := slices.IndexFunc(c.Members, func(member Column) bool { return member.Name == OwnText }); i >= 0 {
		text := c.Members[i]
		c.Members = append(slices.Delete(c.Members, i, i+1), text)
	}
}

// nestAs gives a Loose column the shape that a target asks for, where that is wider than its own.
func (c *Column) nestAs(want Target) {
	if !c.Has(Loose) {
		return
	}
	if want.Field.Repeated {
		c.Traits |= Array
		c.fold()
	}
	if c.Has(Array) {
		c = c.Element
	}
	if len(want.Members) > 0 {
		c.Traits |= Object
		c.fold()
	}
}
