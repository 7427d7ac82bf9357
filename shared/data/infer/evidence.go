package infer

import (
	"cmp"
	"strings"

	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Evidence is what some rows showed of their columns. It is small, and stored as JSON.
type Evidence struct {
	Columns []Column `json:"columns,omitempty"`
	// Headings has an entry for each different set of columns that the files have.
	Headings []Heading `json:"headings,omitempty"`
}

// Style is a kind of place that text comes from. Each has its own habits of spelling.
type Style int

// The styles. Their numbers are stored.
const (
	CommaFile Style = iota
	SemicolonFile
	OtherText
	JSONString
	JSONToken // a number, true or false
	SheetCell // a workbook's number, date or boolean
	styles
)

// Source tells a column of the input from the others.
type Source struct {
	// Name is as the input spells it.
	Name string `json:"name,omitempty"`
	// Nth counts the columns before it that have the very same name.
	Nth int `json:"nth,omitempty"`
}

// Trait is a set of facts about a column as a whole.
type Trait uint16

// The traits. Their bits are stored.
const (
	Unnamed   Trait = 1 << iota // the header has no name for it, so without values it is no column
	Clash                       // it stands beside another whose name has the same Key
	Carried                     // its input carries types
	Object                      // some values are objects
	Array                       // some values are arrays
	Holes                       // some arrays have NULL elements
	Opaque                      // some objects or arrays were not looked into
	Unread                      // some values were not looked at
	Literal                     // some values are cells that a workbook formats as Text
	Respelled                   // some keys or Text cells are not scalar.IsPlainNumber
	Folder                      // its values are the names of folders
	Loose                       // as in XML, a value may stand for an array of one, and a text for an object
	Counts                      // its integers may be dates or times, as counts since 1970 or since midnight
	Millis                      // some values are counts since 1970 that were taken by their size for milliseconds
	Micros                      // or for microseconds
	Nanos                       // or for nanoseconds
)

// Column is what the input showed of a column, an object's member or an array's elements.
type Column struct {
	Source
	Traits Trait `json:"traits,omitempty"`
	// Typed is the type of the scalars that came with one.
	Typed schema.Field `json:"typed,omitzero"`
	// Texts covers the scalars that came as text. Once it says Text, a reader may stop adding to it.
	Texts [styles]scalar.Shape `json:"texts,omitzero"`
	// Longest is the most characters of a text. It is kept only where there is no plan, or a Measured one.
	Longest int      `json:"longest,omitempty"`
	Members []Column `json:"members,omitempty"`
	Element *Column  `json:"element,omitempty"`
}

// Has reports whether the column has any of the traits.
func (c *Column) Has(traits Trait) bool { return c.Traits&traits != 0 }

// kinds gives the traits of all its texts.
func (c *Column) kinds() (kinds scalar.Kind) {
	for _, shape := range c.Texts {
		kinds |= shape.Kinds
	}
	return kinds
}

// Vacant reports whether it has shown nothing but NULLs and blanks.
func (c *Column) Vacant() bool {
	return c.kinds().Only(scalar.Blank) && !c.Has(Carried|Object|Array)
}

// Mixed reports whether its values are such that only JSON can hold them, whatever else may come.
func (c *Column) Mixed() bool {
	if c.Has(Loose) {
		return c.Has(Opaque) || c.Element != nil && c.Element.Mixed()
	}
	tokens, strings := c.Texts[JSONToken].Kinds, c.Texts[JSONString].Kinds
	if tokens.Has(scalar.Numbers) && strings == scalar.Doubtful|scalar.NonFinite {
		strings = 0 // JSON has no other way to spell NaN.
	}
	shapes := 0
	for _, seen := range [...]bool{c.Has(Object), c.Has(Array), c.hasScalars()} {
		if seen {
			shapes++
		}
	}
	quotedAndBare := tokens != 0 && strings != 0
	boolsAndNumbers := tokens.Has(scalar.Bool) && tokens.Has(scalar.Numbers)
	if shapes > 1 || c.Has(Opaque|Holes) || quotedAndBare || boolsAndNumbers {
		return true
	}
	return c.Element != nil && (c.Element.Has(Array) || c.Element.Mixed())
}

func (c *Column) hasScalars() bool {
	return c.Typed.Type != "" || !c.kinds().Only(scalar.Blank) || c.Texts[JSONString].Kinds != 0
}

// Typed is the evidence of input that carries its own types: a Parquet file, a query's result.
func Typed(columns schema.Schema) Evidence {
	seen := Named(columns.Names())
	for i, field := range columns {
		seen[i].carry(field)
	}
	return Evidence{Columns: seen}
}

func (c *Column) carry(field schema.Field) {
	c.Traits = c.Traits&^Unnamed | Carried
	switch {
	case field.Repeated:
		c.Traits |= Array
		c.Element = &Column{}
		c.Element.carry(field.Element())
	case field.Type == schema.Struct:
		c.Traits |= Object
		c.Members = Typed(field.Fields).Columns
	default:
		field.Name = ""
		field.Required = false
		field.Default = ""
		c.Typed = field
	}
}

// Text is the evidence of a column of text that came from elsewhere than a file's rows.
func Text(name string, values []string) Evidence {
	column := Column{Source: Source{Name: name}}
	parser := scalar.NewParser(schema.Field{}, scalar.Rules{})
	for _, value := range values {
		column.Texts[OtherText].Add(parser.Classify([]byte(value)))
	}
	return Evidence{Columns: []Column{column}}
}

// Folders is the evidence of the values in a lake's folder names, which are a key of its files.
func Folders(name string, values []string) Evidence {
	seen := Text(name, values)
	column := &seen.Columns[0]
	column.Traits |= Folder
	spellings := map[string]string{}
	for _, value := range values {
		// Months and hours are padded with zeros, which is harmless until 1 stands beside 01.
		number := cmp.Or(strings.TrimLeft(value, "0"), "0")
		other, met := spellings[number]
		spelledTwoWays := met && other != value
		isPlain := scalar.IsPlainNumber([]byte(value)) || scalar.IsPlainNumber([]byte(number))
		if spelledTwoWays || !isPlain {
			column.Traits |= Respelled
		}
		spellings[number] = value
	}
	return seen
}

// Join gives the evidence of all the parts together, with columns in order of first appearance.
func Join(parts ...Evidence) Evidence {
	lists := make([][]Column, len(parts))
	var headings []Heading
	for i, part := range parts {
		lists[i] = part.Columns
		headings = append(headings, part.Headings...)
	}
	return Evidence{Columns: joinLists(lists...), Headings: distinct(headings)}
}

func joinLists(lists ...[]Column) []Column {
	var joined []Column
	places := map[Source]int{}
	for _, list := range lists {
		for i := range list {
			column := &list[i]
			place, known := places[column.Source]
			if !known {
				place = len(joined)
				places[column.Source] = len(joined)
				joined = append(joined, Column{Source: column.Source, Traits: Unnamed})
			}
			joined[place].add(column)
		}
	}
	return joined
}

// add makes c cover other, and shares no memory with it.
func (c *Column) add(other *Column) {
	c.Traits = (c.Traits|other.Traits)&^Unnamed | c.Traits&other.Traits&Unnamed
	if c.Typed.Type == "" {
		c.Typed = other.Typed
	}
	c.Typed = schema.Widen(c.Typed, other.Typed)
	c.Longest = max(c.Longest, other.Longest)
	for style := range c.Texts {
		c.Texts[style].Add(other.Texts[style])
	}
	if len(other.Members) > 0 {
		c.Members = joinLists(c.Members, other.Members)
	}
	if other.Element != nil {
		if c.Element == nil {
			c.Element = &Column{}
		}
		c.Element.add(other.Element)
	}
	c.fold()
}
