package config

import (
	"slices"
	"strings"
)

// AsOfColumn gives to.as_of if that names a column.
func (t To) AsOfColumn() string {
	if strings.Contains(t.AsOf, "{") {
		return ""
	}
	return t.AsOf
}

// checkDeliveries checks the keys that say what an input means for the rows that its table has.
func (c checker) checkDeliveries() {
	t := c.To
	readsFiles := c.Kind == KindWrite || c.Kind == KindLookup
	appends := t.Table != "" && (t.Mode == "" || t.Mode == ModeInsert || t.Mode == ModeStream)
	appends = appends && t.Strategy == "" && !t.overwrites()
	c.only(readsFiles && appends, "to a write that appends files to a table", "to.resent")

	updates := slices.Contains([]Mode{ModeMerge, ModeUpdate, ModeHistory}, t.Mode)
	c.only(updates, "with mode: merge, update or history", "to.absent")
	c.only(t.Mode == ModeMerge || t.Mode == ModeHistory, "with mode: merge or history", "to.insert_only")
	for _, column := range t.InsertOnly {
		isCompared := t.Keys.has(column) || t.OrderBy.has(column) || strings.EqualFold(column, t.AsOf)
		c.need(!isCompared, "to.insert_only", "%s is in keys, order_by or as_of, so it cannot be held back", column)
		c.checkNewName("to.insert_only", column)
	}
	c.checkMissing()
	c.checkAsOf(updates)
}

func (c checker) checkMissing() {
	const key = "to.missing"
	t := c.To
	if !t.Missing.Matters() {
		return
	}
	if c.Kind == KindExport {
		c.need(t.Missing.Flag == "", key, "an export takes keep or delete")
		c.only(t.Disposition != ActionAppend, "with disposition: truncate", key)
		return
	}
	c.only(t.Mode == ModeMerge || t.Mode == ModeHistory, "with mode: merge or history, or to an export", key)
	c.only(!t.overwrites(), "with action: append, since an overwrite leaves no old row", key)
	c.only(c.From.Cursor == nil, "without a cursor, since the rows that it has read before would be missing", key)
	c.only(c.From.Limit == nil, "without from.limit, since the rows past it would be missing", key)
	c.only(c.Trigger.Batch == nil, "without trigger.batch, since a batch is not the whole truth; "+
		"use trigger.marker", key)
	if flag := t.Missing.Flag; flag != "" {
		c.need(t.Mode != ModeHistory, key, "history takes delete, which closes the version and keeps the row")
		isAdded := slices.ContainsFunc(c.Columns.Add, func(a Addition) bool { return strings.EqualFold(a.Name, flag) })
		isTaken := isAdded || slices.Concat(t.Keys, t.OrderBy, t.InsertOnly, c.Columns.Drop).has(flag)
		c.need(!isTaken, key+".flag", "%s has another use in this pipeline; choose a new name", flag)
	}
}

func (c checker) checkAsOf(updates bool) {
	const key = "to.as_of"
	t := c.To
	c.only(updates || t.overwrites(), "with mode: merge, update or history, or action: truncate or replace", key)
	if column := t.AsOfColumn(); column != "" {
		c.need(!c.Columns.Drop.has(column), key, "%s is in columns.drop, so the table will not have it", column)
		c.need(!t.Keys.has(column), key, "%s is in to.keys, so no row could follow another", column)
		c.checkNewName(key, column)
	}
}
