package infer

import (
	"fmt"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// MaxMembers is the most keys that objects may have and be inferred as a STRUCT. With more, they are
// taken for maps, and stay JSON.
const MaxMembers = 1000

// decider first settles which columns there are and how they nest, and then the scalars' types,
// because one column's numbers and dates may show how another's are spelled.
type decider struct {
	locale Locale
	final  bool
	leaves []leaf
	// partial says that some values were not looked into, so that no bound on digits is sure.
	partial bool
	// shown has the marks and date orders that columns of numbers and dates leave no doubt of.
	shown [styles]scalar.Kind
	// memory is the feed's before this input, and learned after it. habits has the marks and date orders
	// of all its columns, and switched says that a column of the input has another mark than it had.
	memory, learned Memory
	habits          [styles]scalar.Kind
	switched        bool
	notes           notes
}

// leaf is a scalar column whose type is still to be chosen.
type leaf struct {
	plan   *Plan
	seen   *Column
	target Target
	path   string
}

func (d *decider) decide(seen Evidence, want Target) (Reading, error) {
	reading := Reading{Locale: d.locale, Final: d.final, Row: Plan{Field: schema.Field{Type: schema.Struct}}}
	want.Field = schema.Field{}
	d.memory = want.Memory
	d.learned = want.Memory.clone()
	d.habits = want.Memory.habits()
	slots := d.members(&reading.Row, seen.Columns, want, "", 1)
	for _, l := range d.leaves {
		d.learnSpellings(l)
	}
	_, fault := d.locale.Rules()
	if fault == nil && d.final {
		fault = checkHeadings(seen, slots, want)
	}
	for _, l := range d.leaves {
		err := d.scalar(l)
		if fault == nil {
			fault = err
		}
	}
	if count := reading.Row.assemble(); count > schema.MaxColumns && fault == nil {
		const tooWide = "the input has %d columns and fields, past BigQuery's limit of %d columns"
		fault = &rows.Unreadable{Reason: fmt.Sprintf(tooWide, count, schema.MaxColumns)}
	}
	reading.Notes = d.notes.sentences()
	reading.Memory = d.learned
	return reading, fault
}

// assemble fills in Field.Fields, and counts them at every depth.
func (p *Plan) assemble() int {
	count := len(p.Members)
	for i := range p.Members {
		count += p.Members[i].assemble()
		p.Field.Fields = append(p.Field.Fields, p.Members[i].Field)
	}
	return count
}

// members plans the columns of a row or the fields of a STRUCT, and gives the slot of each.
func (d *decider) members(plan *Plan, columns []Column, want Target, path string, depth int) []*slot {
	names := assign(columns, want.Members, d.memory.under(path))
	byColumn, byTarget := names.byColumn, names.byTarget
	var slots []*slot
	for _, s := range byTarget {
		if want.Field.Type == schema.Struct && !s.target.Skip {
			slots = append(slots, s)
		} else if want.Closed && len(s.sources) == 0 {
			plan.Awaited = append(plan.Awaited, Key(s.target.Field.Name))
			if s.header != nil {
				plan.Awaited = append(plan.Awaited, Key(s.header.Name))
			}
		}
	}
	for i, s := range byColumn {
		switch {
		case s == nil:
		case s.target.Skip, want.Closed && !s.wanted:
			plan.Omitted = append(plan.Omitted, columns[i].Source)
		case s.sources[0] == &columns[i] && (want.Field.Type != schema.Struct || !s.wanted):
			slots = append(slots, s)
		}
	}
	plan.Closed = want.Closed
	plan.Members = make([]Plan, len(slots))
	for i, s := range slots {
		seen := &Column{}
		for _, source := range s.sources {
			plan.Members[i].Sources = append(plan.Members[i].Sources, source.Source)
			seen.add(source)
		}
		if len(s.sources) > 0 && Key(s.sources[0].Name) != Key(s.target.Field.Name) {
			d.notes.renumbered(path+s.target.Field.Name, s.sources[0].Name)
		}
		if header, sure := names.headerOf(s); sure {
			d.learned.update(path+s.target.Field.Name, func(known *Remembered) { known.Header = &header })
		}
		d.column(&plan.Members[i], seen, s.target, path+s.target.Field.Name, depth)
	}
	return byColumn
}

func (d *decider) column(plan *Plan, seen *Column, want Target, path string, depth int) {
	isTime := want.Field.Type.IsInstant() || want.Field.Type == schema.Time
	want.Widen = want.Widen && !want.Cast && (!isTime || !seen.Has(Counts))
	want.Field.Fields = nil
	want.Field.Within = schema.Digits{}
	seen.nestAs(want)
	asJSON := want.Field.Type == "" && needsJSON(seen, depth)
	if want.Field.Type != "" && !want.Cast && !nestsLike(seen, want.Field) {
		if want.Widen || seen.Has(Carried) {
			want.Field = schema.Field{Name: want.Field.Name, Required: want.Field.Required}
			want.Members = nil
			asJSON = want.Widen || needsJSON(seen, depth)
		}
	}
	plan.Field = want.Field
	plan.Cast = want.Cast
	plan.Targeted = want.Field.Type != ""
	plan.Fixed = plan.Targeted && !want.Widen
	plan.Declared = plan.Targeted && !want.Stored
	plan.Exact = want.Exact && !want.Cast
	plan.Key = (want.Key || seen.Has(Folder)) && (!plan.Targeted || plan.Exact)
	if asJSON {
		plan.Field.Type = schema.JSON
		plan.Field.Repeated = false
		return
	}
	if !plan.Targeted {
		plan.Field.Repeated = seen.Has(Array)
	}
	d.partial = d.partial || seen.Has(Opaque) && (plan.Field.Repeated || plan.Field.Type == schema.Struct)
	if plan.Field.Repeated {
		seen = seen.Element
		if seen == nil {
			seen = &Column{}
		}
	}
	if want.Field.Type == schema.Struct || !plan.Targeted && seen.Has(Object) {
		plan.Field.Type = schema.Struct
		d.partial = d.partial || seen.Has(Opaque)
		d.members(plan, seen.Members, want, path+".", depth+1)
		if len(plan.Members) == 0 {
			plan.Field.Type = schema.JSON
		}
		return
	}
	d.leaves = append(d.leaves, leaf{plan, seen, want, path})
}

// needsJSON reports whether no other type of BigQuery holds the column.
func needsJSON(seen *Column, depth int) bool {
	if seen.Mixed() {
		return true
	}
	if seen.Element != nil {
		seen = seen.Element
	}
	switch {
	case !seen.Has(Object):
		return false
	case len(seen.Members) == 0, depth >= schema.MaxDepth:
		return true
	}
	return !seen.Has(Carried) && seen.width(depth) > MaxMembers
}

// width counts the fields of an object, at every depth.
func (c *Column) width(depth int) int {
	count := len(c.Members)
	for i := range c.Members {
		member := &c.Members[i]
		if member.Element != nil {
			member = member.Element
		}
		if below := member.width(depth + 1); below <= MaxMembers && !c.Members[i].Mixed() {
			count += below
		}
	}
	return count
}

// nestsLike reports whether the column has objects and arrays where the field has. Delimited text
// may spell them as JSON.
func nestsLike(seen *Column, field schema.Field) bool {
	scalars := seen.Typed.Type != "" || seen.Texts[JSONString].Kinds|seen.Texts[JSONToken].Kinds != 0
	switch {
	case field.Repeated:
		if scalars || seen.Has(Object|Holes) {
			return false
		}
		return seen.Element == nil || nestsLike(seen.Element, field.Element())
	case field.Type == schema.Struct:
		return !scalars && !seen.Has(Array)
	}
	takesText := field.Type == schema.String || field.Type == schema.Geography
	return !seen.Has(Object|Array) || field.Type == schema.JSON || takesText && !seen.Has(Carried)
}
