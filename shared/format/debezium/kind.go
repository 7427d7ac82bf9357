package debezium

import (
	"cmp"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// Kind is what some events say of their columns, besides the text of their values. Rows of different kinds are
// weighed apart, so that a slice's evidence is the sum of its events', wherever the file is split.
type Kind struct {
	// declared has the columns in their order, with their types if the events have a schema.
	declared infer.Evidence
	// units is set for events with no schema. It has the units that the sizes of each column's moments suggested.
	units map[string]infer.Trait
}

// Evidence adds what the events declare to what their rows showed. A declared type takes the place of what the
// text suggests.
func (k *Kind) Evidence(seen infer.Evidence) infer.Evidence {
	isTyped := map[infer.Source]bool{}
	for _, column := range k.declared.Columns {
		// Strings may still be cast, and so need their spellings.
		isTyped[column.Source] = column.Has(infer.Carried) && column.Typed.Type != schema.String
	}
	for i, column := range seen.Columns {
		if isTyped[column.Source] {
			seen.Columns[i] = infer.Column{Source: column.Source, Traits: column.Traits & infer.Holes}
		}
		if k.units != nil {
			seen.Columns[i].Traits |= infer.Counts
			cmp.Or(column.Element, &seen.Columns[i]).Traits |= k.units[column.Name]
		}
	}
	return infer.Join(k.declared, seen)
}
