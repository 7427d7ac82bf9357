package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
)

// This file merges change events that leave columns out, in any order. Such a column is tracked: the table keeps
// the OrderBy values of the event that gave its value, and of two values the newer wins, whichever row is newer.
// A deletion gives every column its blank.

// positionColumn names the table's column for one OrderBy value of a tracked column, as in _position_of_bio.
func positionColumn(order, tracked string) string {
	return "_" + strings.TrimPrefix(order, "_") + "_of_" + tracked
}

// TrackedByTable names the columns for which the table has a position.
func (w Write) TrackedByTable() (tracked []string) {
	for _, f := range w.Target.Schema {
		name, isPosition := strings.CutPrefix(f.Name, positionColumn(config.PositionColumn, ""))
		if isPosition && w.Target.Schema.Index(name) >= 0 {
			tracked = append(tracked, w.field(name).Name)
		}
	}
	return w.trackable(tracked)
}

func (w Write) trackable(names []string) []string {
	return without(names, slices.Concat(w.Keys, w.OrderBy, w.InsertOnly))
}

// Positions are the columns that the table needs for those that are Tracked.
func (w Write) Positions() (columns schema.Schema) {
	for _, name := range w.Tracked {
		for _, order := range w.OrderBy {
			columns = append(columns, schema.Field{Name: positionColumn(order, name), Type: w.field(order).Type})
		}
	}
	return columns
}

func (w Write) trackedColumns() []string { return slices.Concat(w.Tracked, w.Positions().Names()) }

// untracked names the partial columns that could be Tracked, and are not.
func (w Write) untracked() []string { return without(w.trackable(w.partial()), w.Tracked) }

// ToTrack lists the untracked columns that a row leaves out though it is no deletion. It is empty if there can be none.
func (w Write) ToTrack() string {
	names := w.untracked()
	if len(names) == 0 {
		return ""
	}
	lacked := List(names, func(name string) string {
		return choose(inputColumn(w.lacksColumn(name)), w.Bind(schema.String, name), "NULL")
	})
	return fmt.Sprintf("SELECT DISTINCT _sluice_name FROM (%s) AS S, UNNEST([%s]) AS _sluice_name WHERE %s ORDER BY 1",
		w.Rows(), lacked, And(w.unlessDeletion(), "_sluice_name IS NOT NULL"))
}

// newestColumn names a STRUCT of a key's newest value for a tracked column, and that value's OrderBy. It is NULL if
// the input has no value.
func (w Write) newestColumn(name string) string {
	return fmt.Sprintf("_sluice_newest_%d", w.Target.Schema.Index(name))
}

// newestMembers names the members of a newestColumn.
func (w Write) newestMembers() (names []string) {
	for i := range 1 + len(w.OrderBy) {
		names = append(names, fmt.Sprint("v", i))
	}
	return names
}

func (w Write) withNewestValues(rows string) string {
	if len(w.Tracked) == 0 {
		return rows
	}
	newest := List(w.Tracked, func(name string) string {
		value, gives := w.blank(name), Name(deleteColumn)
		if slices.Contains(w.Written, name) {
			value, gives = choose(Name(deleteColumn), value, Name(name)), "TRUE"
		}
		if w.isPartial(name) && slices.Contains(w.Written, name) {
			gives = Or(Name(deleteColumn), "NOT "+Name(w.lacksColumn(name)))
		}
		if f := w.field(name); f.Required && f.Default == "" { // It has no blank.
			gives = And(gives, "NOT "+Name(deleteColumn))
		}
		members := append([]string{value}, columnsOf("", w.OrderBy)...)
		for i, member := range w.newestMembers() {
			members[i] = named(members[i], member)
		}
		window := w.newestFirst() + everyRowOfWindow
		return named(pickedStruct("FIRST_VALUE", strings.Join(members, ", "), gives, window), w.newestColumn(name))
	})
	return fmt.Sprintf("SELECT *, %s FROM (%s)", newest, rows)
}

// newestValue is the input's value for a tracked column, followed by its position.
func (w Write) newestValue(name string) []string {
	return columnsOf(inputColumn(w.newestColumn(name)), w.newestMembers())
}

// heldValue is newestValue for the table. A row that was written before the column was tracked gave its own value.
func (w Write) heldValue(name string) []string {
	held := []string{tableColumn(name)}
	isOwn := tableColumn(positionColumn(config.PositionColumn, name)) + " IS NULL"
	for _, order := range w.OrderBy {
		own := tableColumn(order)
		if order == config.PositionColumn {
			own = "IFNULL(" + own + ", '')"
		}
		held = append(held, choose(isOwn, own, tableColumn(positionColumn(order, name))))
	}
	return held
}

// noValue is newestValue for a column that no event has given. Its position is before any other.
func (w Write) noValue(name string) []string {
	none := []string{w.blank(name)}
	for _, order := range w.OrderBy {
		least := "NULL"
		if order == config.PositionColumn {
			least = "''"
		}
		none = append(none, least)
	}
	return none
}

func (w Write) bringsValue(name string) string {
	return inputColumn(w.newestColumn(name)) + " IS NOT NULL"
}

func (w Write) takesValue(name string) string {
	return And(w.bringsValue(name), "NOT "+precedes(w.newestValue(name)[1:], w.heldValue(name)[1:]))
}

// trackedValues gives each tracked column and its position the input's values where a condition holds, or else others.
func (w Write) trackedValues(takes func(string) string, otherwise func(string) []string) (values config.Pairs) {
	for _, name := range w.Tracked {
		columns := []string{name}
		for _, order := range w.OrderBy {
			columns = append(columns, positionColumn(order, name))
		}
		condition, newest, other := takes(name), w.newestValue(name), otherwise(name)
		for i, column := range columns {
			values = append(values, config.Pair{Key: column, Value: choose(condition, newest[i], other[i])})
		}
	}
	return values
}
