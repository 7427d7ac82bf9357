package columns

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/stage"
)

// settings answers questions about the names in `columns`.
type settings config.Columns

// aliased gives the settings with each header under the name that it is read by.
func aliased(columns config.Columns, aliases stage.Aliases) settings {
	names := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = cmp.Or(aliases[name], name)
		}
		return names
	}
	keys := func(pairs config.Pairs) config.Pairs {
		pairs = slices.Clone(pairs)
		for i, pair := range pairs {
			pairs[i].Key = cmp.Or(aliases[pair.Key], pair.Key)
		}
		return pairs
	}
	columns = withMasksAsText(columns)
	columns.Mask = slices.Clone(columns.Mask)
	for i, mask := range columns.Mask {
		columns.Mask[i].Column = cmp.Or(aliases[mask.Column], mask.Column)
	}
	columns.Select = names(columns.Select)
	columns.Drop = names(columns.Drop)
	columns.Rename = keys(columns.Rename)
	columns.Cast = keys(columns.Cast)
	return settings(columns)
}

// newName is what an input column is called after rename.
func (s settings) newName(old string) string {
	for _, pair := range s.Rename {
		if schema.SameName(pair.Key, old) {
			return pair.Value
		}
	}
	return old
}

// oldName is the input's name for a column.
func (s settings) oldName(name string) string {
	for _, pair := range s.Rename {
		if schema.SameName(pair.Value, name) {
			return pair.Key
		}
	}
	return name
}

func (s settings) adds(name string) bool {
	return slices.ContainsFunc(s.Add, func(a config.Addition) bool { return schema.SameName(a.Name, name) })
}

// makes reports whether a column of this name comes from a rename or an addition.
func (s settings) makes(name string) bool {
	renames := slices.ContainsFunc(s.Rename, func(p config.Pair) bool { return schema.SameName(p.Value, name) })
	return renames || s.adds(name)
}

// castOf gives the type that a column is cast to, if it is.
func (s settings) castOf(name string) (schema.Field, bool) {
	for _, cast := range slices.Backward(s.Cast) {
		field, err := schema.ParseType(cast.Value)
		if err == nil && schema.SameName(cast.Key, name) {
			return field, true
		}
	}
	return schema.Field{}, false
}

// inputNames are the input's columns that rename and cast name.
func (s settings) inputNames() (names []string) {
	for _, pair := range slices.Concat(s.Rename, s.Cast) {
		isMade := s.makes(pair.Key) && s.newName(pair.Key) == pair.Key
		if !s.adds(pair.Key) && !isMade {
			names = append(names, pair.Key)
		}
	}
	return names
}

// pathOf reads an entry of select, such as after.b. A column whose own name has a dot is not split.
func pathOf(entry string, all []string) []string {
	path := strings.Split(entry, ".")
	if !schema.Among(all, entry) && schema.Among(all, path[0]) {
		return path
	}
	return []string{entry}
}
