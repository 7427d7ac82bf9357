package cells

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// column reads scalars.
type column struct {
	table  *Table
	syntax *Syntax
	seen   infer.Column
	// plan is nil for a column that is only looked at. Field is the plan's, or its element.
	plan  *infer.Plan
	field schema.Field
	name  string
	// unknown says that the Reading has no place for the column.
	unknown bool

	dataType arrow.DataType
	parsers  [2]*scalar.Parser
	escapes  *escapes
	// slow says that the tight loops would misread some cells.
	slow     bool
	portable bool
	misses   int

	words   []uint64
	valid   []byte
	offsets []int32
	data    []byte
}

func (t *Table) newColumn(syntax *Syntax, seen infer.Column, parent *infer.Plan, place int, path string) *column {
	c := &column{table: t, syntax: syntax, seen: seen, name: path + seen.Name, unknown: place == infer.Unknown}
	c.slow = syntax.Kind == Sheet || slices.ContainsFunc(syntax.Nulls, func(null string) bool {
		classifier := scalar.NewParser(schema.Field{}, scalar.Rules{})
		return !classifier.Classify([]byte(null)).Kinds.Only(scalar.Text | scalar.Blank | scalar.Flag)
	})
	switch {
	case place == infer.Omitted:
		c.seen.Traits |= infer.Unread
	case place >= 0:
		c.plan = &parent.Members[place]
		c.field, c.name = c.plan.Field, path+c.plan.Field.Name
	}
	return c
}

func (c *column) Evidence() infer.Column { return c.seen }

func (c *column) style(form Form) infer.Style {
	if form == Quoted {
		return c.syntax.Quoted
	}
	return c.syntax.Bare
}

func (c *column) parser(form Form) *scalar.Parser {
	parser := &c.parsers[form&1]
	if *parser == nil {
		rules := c.table.rules
		if c.plan != nil {
			rules = c.plan.Rules(rules, c.style(form))
		}
		*parser = scalar.NewParser(c.field, rules)
	}
	return *parser
}

func (c *column) Read(cells Cells) arrow.Array {
	if c.seen.Has(infer.Unread) {
		return nil
	}
	if c.plan == nil || c.plan.Measured {
		c.measure(&cells)
	}
	if c.watchesSpelling() {
		c.findRespelled(&cells)
	}
	switch t := c.field.Type; {
	case c.plan == nil:
		c.observe(&cells)
		c.refuseUnknown(&cells)
	case t == schema.String && !c.table.Stale && c.settled():
		return c.readBytes(&cells)
	case t == schema.String, t == schema.Bytes, t == schema.JSON, t == schema.Geography:
		if c.observe(&cells); !c.table.Stale {
			return c.readBytes(&cells)
		}
	case c.table.Stale:
		c.observe(&cells)
	default:
		return c.readFixed(&cells)
	}
	return nil
}

func (c *column) measure(cells *Cells) {
	for row := range cells.Rows {
		if raw := cells.At(row); len(raw) > c.seen.Longest {
			text, _ := c.syntax.Decode(raw, &c.table.room)
			c.seen.Longest = max(c.seen.Longest, utf8.RuneCount(text))
		}
	}
}

// watchesSpelling reports whether the column is, or may turn out to be, one whose numbers must be plain. A sample
// only makes a guess, so it is spared the search.
func (c *column) watchesSpelling() bool {
	if c.plan == nil {
		return c.table.onBad != nil
	}
	return c.plan.Key || c.plan.Exact && c.syntax.Kind == Sheet
}

// findRespelled finds the numbers that are not in their one plain spelling, among keys and Text cells.
func (c *column) findRespelled(cells *Cells) {
	refuses := c.plan != nil && c.field.Type.IsNumber()
	for row := 0; row < len(cells.Rows) && (refuses || !c.seen.Has(infer.Respelled)); row++ {
		raw := cells.At(row)
		text, form := c.syntax.Decode(raw, &c.table.room)
		typed := form == Quoted || form == Bare && c.syntax.Kind != Sheet
		if !typed || c.plan != nil && !c.plan.Key && !c.syntax.isLiteral(raw) {
			continue
		}
		text = scalar.Trim(text)
		grouped := refuses && c.plan.Spellings[c.style(form)].Decimal == "," && bytes.IndexByte(text, '.') >= 0
		if len(text) == 0 || scalar.IsPlainNumber(text) && !grouped {
			continue
		}
		c.seen.Traits |= infer.Respelled
		if refuses && c.parser(form).Classify(text).Kinds.Has(scalar.Numbers) {
			c.table.contradict(c.plan.Fixed, row, c.name, scalar.Quote(string(text))+" "+infer.NotPlain)
		}
	}
}

// refuseUnknown deals with a column that the Reading lacks.
func (c *column) refuseUnknown(cells *Cells) {
	if !c.unknown || c.table.Stale || c.seen.Has(infer.Unnamed) && c.seen.Vacant() {
		return
	}
	if !c.table.final {
		c.table.Stale = true
		return
	}
	for row := range cells.Rows {
		if raw := cells.At(row); len(raw) > 0 {
			c.table.Reject(row, c.name, scalar.Quote(string(raw))+" has no column to go into")
		}
	}
}

// observe gathers evidence alone. It borrows the loop of the type that the evidence so far suggests.
func (c *column) observe(cells *Cells) {
	count, t := len(cells.Rows), c.table
	t.scratch = rows.Resize(t.scratch, 2*count+count/64+1)
	run := c.newRun(cells, t.scratch[:2*count], rows.Reinterpret[byte](t.scratch[2*count:]))
	for row := 0; row < count; row++ {
		bare, quoted := c.seen.Texts[c.syntax.Bare].Kinds, c.seen.Texts[c.syntax.Quoted].Kinds
		switch {
		case c.settled() && c.syntax.Bare == c.syntax.Quoted && !c.syntax.Loose:
			return
		case c.settled():
			row = run.skipQuoted(row)
		case quoted.Has(scalar.Clock | scalar.Midnight):
			row = c.fast(&run, row, schema.Timestamp, "")
		case quoted.Has(scalar.Date):
			row = c.fast(&run, row, schema.Date, "")
		case quoted.Has(scalar.Time):
			row = c.fast(&run, row, schema.Time, "")
		case bare.Has(scalar.Bool):
			row = c.fast(&run, row, schema.Bool, "")
		case bare.Has(scalar.Float) && !bare.Has(scalar.CommaOnly):
			row = c.fast(&run, row, schema.Float64, ".")
		case bare.Has(scalar.CommaOnly):
			row = c.fast(&run, row, schema.Numeric, ",")
		default:
			row = c.fast(&run, row, schema.Numeric, ".")
		}
		if row < count {
			c.look(cells.At(row))
		}
	}
}

// settled reports whether no further text can change how the column is read. A target's numbers and
// dates need every one, to know their spelling, and a column with no plan may turn out to have one.
func (c *column) settled() bool {
	shape := &c.seen.Texts[c.syntax.Quoted]
	switch {
	case c.plan == nil, c.plan.Targeted && (c.field.Type.IsNumber() || c.field.Type.IsInstant()):
		return false
	case c.field.Type == schema.String && shape.Kinds.Has(scalar.Code|scalar.Flag):
		shape.Kinds |= scalar.Text
	}
	return shape.Kinds.Has(scalar.Text)
}

// look adds one cell to the evidence.
func (c *column) look(raw []byte) {
	c.noteLiteral(raw)
	switch text, form := c.syntax.Decode(raw, &c.table.room); {
	case form == Nested && raw[0] == '{':
		c.seen.Traits |= infer.Object
	case form == Nested:
		c.seen.Traits |= infer.Array
	case form == Bare, form == Quoted:
		c.seen.Texts[c.style(form)].Add(c.parser(form).Classify(text))
	}
}

func (c *column) noteLiteral(raw []byte) {
	if c.syntax.isLiteral(raw) {
		c.seen.Traits |= infer.Literal
	}
}

// parse reads one cell the long way. It gives nil for NULL, and for a cell that it reports.
func (c *column) parse(row int, raw []byte) *scalar.Value {
	text, form := c.syntax.Decode(raw, &c.table.room)
	c.noteLiteral(raw)
	switch {
	case form == QuotedNull && c.field.Type == schema.String:
		form = Quoted
	case form == Null, form == QuotedNull:
		return nil
	case form == Doubtful:
		c.table.fail(row, c.name, c.syntax.fault(raw))
		return nil
	case form == Broken:
		c.table.Reject(row, c.name, c.syntax.fault(raw))
		return nil
	case form == Nested && c.syntax.Loose && c.field.Type != schema.JSON:
		c.look(raw)
		c.table.contradict(c.plan.Fixed, row, c.name, "the element repeats or has parts, but its column holds one "+
			"value; declare the column as an ARRAY, a STRUCT or JSON")
		return nil
	case c.field.Type == schema.JSON && c.syntax.Kind == JSON,
		c.field.Type == schema.JSON && form == Quoted && c.syntax.Kind == Sheet && !c.plan.Targeted:
		text = raw
	}
	value, err := c.parser(form).Parse(text)
	if form == Nested || form == Bare && c.field.Type == schema.String && c.syntax.Bare != c.syntax.Quoted {
		c.look(raw)
	} else {
		c.seen.Texts[c.style(form)].Add(value.Shape)
	}
	if err != nil {
		misfit, _ := errors.AsType[*scalar.Misfit](err)
		reason := err.Error()
		if value.Shape.Kinds == scalar.Text {
			reason += "; if it stands for no value, add it to from.nulls"
		}
		c.table.contradict(c.plan.Fixed && !misfit.BySpelling, row, c.name, reason)
	}
	if err != nil || value.Null {
		return nil
	}
	return value
}

func (c *column) resetValid(count int) {
	c.valid = rows.Resize(c.valid, count/8+1)
	for i := range c.valid {
		c.valid[i] = 0xff
	}
	if c.dataType == nil {
		c.dataType = c.field.ArrowType()
	}
}

func (c *column) readFixed(cells *Cells) arrow.Array {
	count, kind, size := len(cells.Rows), c.field.Type, 1
	switch kind {
	case schema.Numeric:
		size = 2
	case schema.BigNumeric:
		size = 4
	}
	c.resetValid(count)
	c.words = rows.Resize(c.words, count*size)
	run, mark := c.newRun(cells, c.words, c.valid), c.plan.Spellings[c.syntax.Bare].Decimal
	run.limit(c.field, c.table.rules)
	for row := 0; ; row++ {
		if row = c.fast(&run, row, kind, mark); row == count {
			break
		}
		run.store(row, kind, c.parse(row, cells.At(row)))
	}
	if !c.plan.Bounds(&c.seen) {
		if c.table.Stale = true; c.table.final {
			c.table.err = fmt.Errorf(
				"%s: column %s has longer numbers than the same file showed before",
				c.table.file,
				c.name,
			)
		}
	}
	switch kind {
	case schema.Bool:
		return rows.NewBools(count, packBits(rows.Reinterpret[byte](c.words)[:count]), c.valid)
	case schema.Date:
		return rows.NewFixed(c.dataType, rows.Reinterpret[int32](c.words)[:count], c.valid)
	case schema.Numeric:
		return rows.NewFixed(c.dataType, rows.Reinterpret[[2]uint64](c.words), c.valid)
	case schema.BigNumeric:
		return rows.NewFixed(c.dataType, rows.Reinterpret[[4]uint64](c.words), c.valid)
	}
	return rows.NewFixed(c.dataType, c.words, c.valid)
}

func (c *column) readBytes(cells *Cells) arrow.Array {
	count := len(cells.Rows)
	c.resetValid(count)
	c.offsets, c.data = rows.Resize(c.offsets, count+1), c.data[:0]
	c.offsets[0] = 0
	run := c.newRun(cells, nil, c.valid)
	for row := 0; row < count; row++ {
		if c.field.Type == schema.String && c.syntax.Kind != Sheet {
			if row = c.copyStrings(&run, row); row == count {
				break
			}
		}
		if value := c.parse(row, cells.At(row)); value == nil {
			run.null(row)
		} else {
			c.data = append(rows.Reserve(c.data, len(value.Bytes)+2*rows.Slack), value.Bytes...)
		}
		c.offsets[row+1] = int32(len(c.data))
	}
	return rows.NewBytes(c.dataType, c.offsets, c.data, c.valid)
}
