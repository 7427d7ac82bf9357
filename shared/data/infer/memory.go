package infer

import (
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/scalar"
)

// Memory is what a feed's earlier files showed. It settles what a later one leaves open. It is stored as JSON.
type Memory struct {
	// Columns are by their paths as they are read, before any is renamed.
	Columns map[string]Remembered `json:"columns,omitempty"`
	// Advisory says that the input replaces the table, and so may contradict it.
	Advisory bool `json:"-"`
}

// Remembered is what is known of one column.
type Remembered struct {
	Header *Source `json:"header,omitempty"`
	// Spellings has only what the column's values showed, or a setting said.
	Spellings [styles]Spelling `json:"spellings,omitzero"`
	// Unit is Millis, Micros or Nanos, if its values have shown one.
	Unit Trait `json:"unit,omitempty"`
}

// learnUnit refuses a column whose counts since 1970 seem to be in two units, since those near 1970 in a finer unit
// look like others in a coarser one.
func (d *decider) learnUnit(path string, seen *Column) error {
	units := seen.Traits & (Millis | Micros | Nanos)
	if units == 0 {
		return nil
	}
	if !d.memory.Advisory {
		units |= d.memory.Columns[path].Unit
	}
	if bits.OnesCount(uint(units)) > 1 {
		return &rows.Unreadable{
			Column: path,
			Reason: "the column's times seem to differ in their unit, in this input " +
				"or from earlier ones; give the unit in from.epochs, or have the connector send its schema",
		}
	}
	d.learned.update(path, func(known *Remembered) { known.Unit = units })
	return nil
}

// Equal reports whether two memories know the same.
func (m Memory) Equal(other Memory) bool {
	return maps.EqualFunc(m.Columns, other.Columns, func(a, b Remembered) bool { return reflect.DeepEqual(a, b) })
}

func (m Memory) clone() Memory {
	columns := make(map[string]Remembered, len(m.Columns))
	maps.Copy(columns, m.Columns)
	return Memory{Columns: columns}
}

func (m Memory) update(path string, change func(*Remembered)) {
	known := m.Columns[path]
	change(&known)
	m.Columns[path] = known
}

// habits gives the marks and date orders of all its columns together.
func (m Memory) habits() (habits [styles]scalar.Kind) {
	for _, known := range m.Columns {
		for style, spelling := range known.Spellings {
			habits[style] |= spelling.kinds()
		}
	}
	return habits
}

// earlierHeaders are the remembered headers of the columns that stand side by side.
type earlierHeaders struct {
	columns  []earlierHeader
	advisory bool
}

type earlierHeader struct {
	name   string
	header Source
}

// under gives the headers of a row's columns or, with a path that ends in a dot, of a STRUCT's fields.
func (m Memory) under(path string) earlierHeaders {
	earlier := earlierHeaders{advisory: m.Advisory}
	for own, known := range m.Columns {
		name, below := strings.CutPrefix(own, path)
		if below && known.Header != nil && !strings.Contains(name, ".") {
			earlier.columns = append(earlier.columns, earlierHeader{name, *known.Header})
		}
	}
	slices.SortFunc(earlier.columns, func(a, b earlierHeader) int { return strings.Compare(a.name, b.name) })
	return earlier
}

// Expecting reserves a column for each of some headers that has a symbol, so that a setting which names
// Change (%) never gets Change ($). It also gives the names under which those are read.
func (m Memory) Expecting(headers []string) (Memory, map[string]string) {
	var columns []Column
	for _, header := range headers {
		known := slices.ContainsFunc(columns, func(c Column) bool { return c.Name == header })
		if symbols(header) != "" && !known {
			columns = append(columns, Column{Source: Source{Name: header}})
		}
	}
	if len(columns) == 0 {
		return m, nil
	}
	expecting := m.clone()
	names := map[string]string{}
	expecting.Advisory = m.Advisory
	for i, s := range assign(columns, nil, m.under("")).byColumn {
		names[columns[i].Name] = s.target.Field.Name
		if s.header == nil {
			expecting.update(s.target.Field.Name, func(known *Remembered) { known.Header = &columns[i].Source })
		}
	}
	return expecting, names
}
