package config

import (
	"cmp"
	"slices"
	"strings"
)

// The columns that from.envelope gives each row.
const (
	// OpColumn is r for a snapshot's row, and c, u or d for a change.
	OpColumn = "_op"
	// PositionColumn is text that sorts as the changes of one row were made.
	PositionColumn = "_position"
	// ChangedAtColumn is when the database made the change.
	ChangedAtColumn = "_changed_at"
)

// applyEnvelope fills in the settings by which a keyed write follows change events.
func (p *Pipeline) applyEnvelope() {
	to, columns := &p.To, &p.Columns
	if p.From.Envelope == "" || len(to.Keys) == 0 {
		return
	}
	if !to.OrderBy.has(PositionColumn) {
		to.OrderBy = append(slices.Clone(to.OrderBy), PositionColumn)
	}
	if to.Mode == ModeHistory {
		to.AsOf = cmp.Or(to.AsOf, ChangedAtColumn)
	}
	if to.DeleteWhen == "" {
		to.DeleteWhen = OpColumn + " = 'd'"
	} else {
		to.DeleteWhen = OpColumn + " = 'd' OR (" + to.DeleteWhen + "\n)"
	}
	selects := len(columns.Select) > 0
	for _, own := range []string{OpColumn, PositionColumn, ChangedAtColumn} {
		isStored := to.OrderBy.has(own) || strings.EqualFold(to.AsOf, own)
		isChosen := columns.Select.has(own)
		if isStored {
			to.Bookkeeping = append(to.Bookkeeping, own)
		}
		if selects && !isChosen {
			columns.Select = append(columns.Select, own)
		}
		if !isStored && !isChosen && !columns.Drop.has(own) {
			columns.Drop = append(columns.Drop, own)
		}
	}
}

func (c checker) checkEnvelope() {
	from, to := c.From.Files, c.To
	c.only(from.Envelope != "", "with from.envelope", "from.epochs")
	if from.Envelope == "" {
		return
	}
	c.only((from.Format == "" || from.Format == "json") && len(from.Fields) == 0, "to JSON", "from.envelope")
	c.need(len(to.Keys) == 0 || to.Mode == ModeMerge || to.Mode == ModeHistory, "to.mode",
		"change events are applied by merge or history, or appended as they are")
	c.need(to.Absent != AbsentClear, "to.absent", "clear would lose the large values that an event leaves out")
	c.need(!to.Missing.Matters(), "to.missing", "change events are not the whole truth, and bring their own deletes")
	for _, own := range to.Bookkeeping {
		isRenamed := slices.ContainsFunc(c.Columns.Rename, func(p Pair) bool { return strings.EqualFold(p.Key, own) })
		c.need(!isRenamed && !c.Columns.Drop.has(own), "columns", "the table needs %s to order the changes", own)
	}
}
