package config

import (
	"slices"
	"strings"
)

// Masked names the masked columns as the input does, before rename.
func (c Columns) Masked() (names []string) {
	for _, mask := range c.Mask {
		name := mask.Column
		if i := slices.IndexFunc(c.Rename, func(p Pair) bool { return strings.EqualFold(p.Value, name) }); i >= 0 {
			name = c.Rename[i].Key
		}
		names = append(names, name)
	}
	return names
}

// checkMasks refuses the settings under which a clear value would be stored, or masking would lose rows.
func (c checker) checkMasks() {
	for _, mask := range c.Columns.Mask {
		key, column := "columns.mask."+mask.Column, mask.Column
		is := func(name string) bool { return strings.EqualFold(name, column) }
		c.need(c.oneOf(key, "hash", "keep_last") != "", key, "needs hash or keep_last")
		c.need(mask.Hash.Line() != "" || !c.given(key+".hash"), key+".hash", "is empty; give a long, random key")
		c.checkNewName(key, column)
		isAdded := slices.ContainsFunc(c.Columns.Add, func(a Addition) bool { return is(a.Name) })
		c.need(!isAdded, key, "only the input's own columns can be masked, and %s is added", column)
		isCast := slices.ContainsFunc(c.Columns.Cast, func(p Pair) bool { return is(p.Key) && p.Value != "STRING" })
		c.need(!isCast, key, "a masked column is a STRING; remove its cast")
		isKey := slices.ContainsFunc(c.To.Keys, is)
		c.need(mask.KeepLast == nil || !isKey, key, "keys that end alike would become one row; use hash")
	}
	if len(c.Columns.Mask) == 0 {
		return
	}
	c.need(c.From.Via != "staging", "from.via", "an extract would stage the clear values of columns.mask; use direct")
	if cursor := c.From.Cursor; cursor != nil {
		isMasked := Names(c.Columns.Masked()).has(cursor.Column)
		c.need(!isMasked, "from.cursor", "%s is masked, and a cursor stores its greatest value", cursor.Column)
	}
}
