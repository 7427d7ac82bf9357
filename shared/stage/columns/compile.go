package columns

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/stage"
)

// compiling applies the settings that name the input's columns.
type compiling struct {
	*stage.Program
	settings settings
}

// absent is the error for a setting that names no column, or nil if the column is merely not in this input.
func (c compiling) absent(setting, inputName, name string) error {
	all := c.In.All
	if len(all) == 0 || schema.Among(all, inputName) || schema.Among(c.In.Known, name) {
		return nil
	}
	return failure.New("%s: the input has no column %s; %s", setting, inputName, config.Suggest(inputName, all))
}

// restart empties the program's columns, and gives those that it had and their origins.
func (c compiling) restart() (schema.Schema, map[string]string) {
	had, origin := c.Columns, c.Origin
	c.Columns = nil
	c.Origin = map[string]string{}
	return had, origin
}

func (c compiling) choose() error {
	if len(c.settings.Select) == 0 {
		return nil
	}
	had, origin := c.restart()
	var chosen [][]int
	for _, entry := range c.settings.Select {
		path := pathOf(entry, c.In.All)
		name := c.settings.newName(path[len(path)-1])
		places, field := descend(had, path)
		if places == nil {
			if err := c.absent("columns.select", entry, name); err != nil && !c.IsDropped(name) {
				return err
			}
			continue
		}
		if err := c.AddColumn("columns.select", field); err != nil {
			return err
		}
		if from, isRead := origin[had[places[0]].Name]; isRead {
			c.Origin[field.Name] = from + membersAt(had[places[0]], places[1:])
		}
		chosen = append(chosen, places)
	}
	c.AddStep(choosing(chosen))
	return nil
}

// descend follows a path through STRUCTs. It gives no places if the path leads nowhere.
func descend(columns schema.Schema, path []string) (places []int, field schema.Field) {
	for _, name := range path {
		i := columns.Named(name)
		if i < 0 || field.Repeated {
			return nil, field
		}
		places = append(places, i)
		field = columns[i]
		columns = field.Fields
	}
	return places, field
}

// membersAt spells the rest of a path below a STRUCT.
func membersAt(field schema.Field, places []int) (path string) {
	for _, place := range places {
		field = field.Fields[place]
		path += "." + field.Name
	}
	return path
}

func choosing(paths [][]int) stage.Step {
	return func(f *stage.Frame) error {
		chosen := make([]arrow.Array, len(paths))
		for i, path := range paths {
			chosen[i] = f.Columns[path[0]]
			for _, member := range path[1:] {
				chosen[i] = memberOf(chosen[i].(*array.Struct), member)
			}
		}
		f.Columns = chosen
		return nil
	}
}

// memberOf is NULL wherever its STRUCT is.
func memberOf(parent *array.Struct, member int) arrow.Array {
	if parent.NullN() == 0 {
		return parent.Field(member)
	}
	places := make([]int32, parent.Len())
	for row := range places {
		places[row] = int32(row)
		if parent.IsNull(row) {
			places[row] = -1
		}
	}
	return rows.Take(parent.Field(member), places)
}

func (c compiling) rename() error {
	if len(c.settings.Rename) == 0 {
		return nil
	}
	had, origin := c.restart()
	for _, pair := range c.settings.Rename {
		if had.Named(pair.Key) >= 0 || c.IsDropped(pair.Value) {
			continue
		}
		if err := c.absent("columns.rename", pair.Key, pair.Value); err != nil {
			return err
		}
	}
	for _, column := range had {
		from, isRead := origin[column.Name]
		column.Name = c.settings.newName(column.Name)
		if err := c.AddColumn("columns.rename", column); err != nil {
			return err
		}
		if isRead {
			c.Origin[column.Name] = from
		}
	}
	return nil
}

// checkCasts only checks, because the readers convert: text that is cast to STRING must keep its spelling.
func (c compiling) checkCasts() error {
	for _, cast := range c.settings.Cast {
		if err := c.checkCast(cast.Key, cast.Value); err != nil {
			return err
		}
	}
	return nil
}

func (c compiling) checkCast(name, typeName string) error {
	want, err := schema.ParseType(typeName)
	if err != nil {
		return failure.New("columns.cast: %w", err)
	}
	i := c.Columns.Named(name)
	switch {
	case i < 0 && (c.IsDropped(name) || c.settings.adds(name)):
		return nil
	case i < 0:
		return c.absent("columns.cast", c.settings.oldName(name), name)
	case c.Columns[i].Type != want.Type || c.Columns[i].Repeated != want.Repeated:
		return failure.New("columns.cast: column %s is %s, which cannot be cast to %s",
			name, c.Columns[i].TypeName(), want.TypeName())
	}
	return nil
}

// checkDrops keeps a mistyped name from letting a column through. A table that exists would refuse that column itself.
func (c compiling) checkDrops() error {
	if len(c.In.Known) > 0 {
		return nil
	}
	for _, name := range c.settings.Drop {
		selects := func(entry string) bool {
			leaf := entry[strings.LastIndex(entry, ".")+1:]
			return schema.SameName(c.settings.newName(leaf), name)
		}
		if c.Columns.Named(name) >= 0 || c.settings.adds(name) || slices.ContainsFunc(c.settings.Select, selects) {
			continue
		}
		if err := c.absent("columns.drop", c.settings.oldName(name), name); err != nil {
			return err
		}
	}
	return nil
}
