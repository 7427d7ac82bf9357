package columns

import (
	"cmp"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/stage"
)

// targeting works out what the readers are to make of each input column.
type targeting struct {
	settings
	want  stage.Wanted
	offer stage.Offer
}

func (t targeting) root() infer.Target {
	root := infer.Target{
		Closed:   t.want.Closed || len(t.Select) > 0,
		Memory:   t.offer.Memory,
		Table:    t.want.Table,
		AnyFiles: t.want.AnyFiles,
	}
	all := t.offer.Columns.Names()
	if len(t.Select) > 0 {
		for _, entry := range t.Select {
			path := pathOf(entry, all)
			if leaf, _ := t.targetFor(path[len(path)-1]); !leaf.Skip {
				graft(&root, path, leaf)
			}
		}
		return root
	}
	for _, name := range t.candidates(all) {
		if target, isAsked := t.targetFor(name); isAsked {
			root.Members = append(root.Members, target)
		}
	}
	return root
}

// candidates are the input columns of which something may be asked.
func (t targeting) candidates(all []string) (names []string) {
	if !t.asksAnything() {
		return nil
	}
	// The destination's spelling comes first, because a header may match it as written.
	for _, column := range t.want.Columns {
		if name := column.Field.Name; t.newName(name) == name && !t.makes(name) {
			names = append(names, name)
		}
	}
	// A sample may lack a column that a setting names.
	for _, name := range slices.Concat(all, t.inputNames()) {
		if !schema.Among(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// asksAnything is false for a plain copy, which is then spared a search of its columns for each other.
func (t targeting) asksAnything() bool {
	named := len(t.want.Columns) + len(t.want.Keys) + len(t.want.Needs) + len(t.want.SQL) + len(t.Cast) + len(t.Drop)
	return named > 0 || t.want.Closed || t.offer.Named
}

// targetFor gives the target of an input column, and whether anything is asked of it.
func (t targeting) targetFor(inputName string) (infer.Target, bool) {
	name := t.newName(inputName)
	isDropped := schema.Among(t.Drop, name)
	target, isWanted := t.wanted(name)
	if isDropped {
		target, isWanted = infer.Target{}, false
	}
	key, isNeeded := t.needed(name)
	if !isWanted {
		target.Field.Type = t.keyType(inputName, key)
	}
	isUsed := isNeeded || target.Used
	if t.want.RestAsText && !isWanted && !isNeeded && !isDropped && t.hasText(inputName) {
		target.Field.Type, isWanted = schema.String, true
	}
	if cast, isCast := t.castOf(name); isCast {
		cast.Required = target.Field.Required
		target = casting(infer.TargetOf(cast))
		isWanted = isWanted || !t.want.Closed
	}
	if !isNeeded && (isDropped || (t.want.Closed && !isWanted)) {
		target = infer.Target{Skip: true}
	}
	target.Used = isUsed
	target.Key = schema.Among(t.want.Keys, name)
	t.name(&target, inputName, name != inputName)
	return target, isWanted || isNeeded || target.Skip || target.Key || t.offer.Named
}

// hasText reports whether text can hold every value of an input column.
func (t targeting) hasText(inputName string) bool {
	i := t.offer.Columns.Named(inputName)
	return i >= 0 && t.offer.Columns[i].HasText()
}

// wanted finds the destination's column of a name. One that is spelled just so comes first.
func (t targeting) wanted(name string) (infer.Target, bool) {
	columns := t.want.Columns
	i := slices.IndexFunc(columns, func(c infer.Target) bool { return c.Field.Name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c infer.Target) bool { return schema.SameName(c.Field.Name, name) })
	}
	if i < 0 {
		return infer.Target{}, false
	}
	return columns[i], true
}

// needed reports whether a later stage or the destination's SQL reads a column, and what it is compared with.
func (t targeting) needed(name string) (key schema.Type, isNeeded bool) {
	isNeeded = sqltext.Names(t.want.SQL, name)
	for _, need := range t.want.Needs {
		if schema.SameName(need.Name, name) {
			key = cmp.Or(need.Key, key)
			isNeeded = true
		}
	}
	return key, isNeeded
}

// keyType is the type in which a key must be read, or none if the inferred one loses nothing.
// Read as a number or a time, 1.50 would miss the key "1.50", and a long decimal would lose digits.
func (t targeting) keyType(inputName string, key schema.Type) schema.Type {
	if key == "" {
		return ""
	}
	offer := t.offer
	i := offer.Columns.Named(inputName)
	isTime := i >= 0 && (offer.Columns[i].Type.IsInstant() || offer.Columns[i].Type == schema.Time)
	isRespelled := offer.Text || (isTime && !offer.Named)
	switch {
	case isRespelled && (key == schema.String || key == schema.Bytes):
		return schema.String
	case offer.Text && key == schema.BigNumeric, isRespelled && offer.Zoned && key == schema.Timestamp:
		return key
	}
	return ""
}

// name gives a target the name under which the readers know its column.
func (t targeting) name(target *infer.Target, inputName string, isRenamed bool) {
	if isRenamed || target.Field.Name == "" {
		target.Field.Name = inputName
		if !t.offer.Named {
			target.Field.Name = cmp.Or(schema.CleanName(inputName), inputName)
		}
	}
	if !t.offer.Named || target.Field.Type != "" {
		return
	}
	if own, found := t.offer.Columns.Find(inputName); found {
		target.Field.Name = own.Name
		target.Members = namesOf(own.Fields)
	}
}

func namesOf(members schema.Schema) (targets []infer.Target) {
	for _, member := range members {
		targets = append(targets, infer.Target{Field: schema.Field{Name: member.Name}, Members: namesOf(member.Fields)})
	}
	return targets
}

func casting(target infer.Target) infer.Target {
	target.Cast = true
	for i, member := range target.Members {
		target.Members[i] = casting(member)
	}
	return target
}

// graft puts a target at a path, beside what is selected of the same parents.
func graft(parent *infer.Target, path []string, leaf infer.Target) {
	i := slices.IndexFunc(parent.Members, func(t infer.Target) bool { return schema.SameName(t.Field.Name, path[0]) })
	switch {
	case len(path) == 1 && i < 0:
		parent.Members = append(parent.Members, leaf)
	case len(path) == 1:
		parent.Members[i] = leaf // It is the whole of what was selected in part.
	case i < 0:
		branch := infer.Target{Field: schema.Field{Name: path[0]}, Closed: true, Used: true}
		graft(&branch, path[1:], leaf)
		parent.Members = append(parent.Members, branch)
	case parent.Members[i].Closed:
		graft(&parent.Members[i], path[1:], leaf)
	}
}
