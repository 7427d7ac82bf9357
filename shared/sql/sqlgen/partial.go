package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

// This file says what a column gets when an input row does not give it.

// lacksColumn names the column of Rows that is true where a row does not give a partial one.
func (w Write) lacksColumn(name string) string {
	return fmt.Sprintf("_sluice_lacks_%d", w.Target.Schema.Index(name))
}

// isPartial reports whether some of the input's rows give a column, and others may not.
func (w Write) isPartial(name string) bool {
	return w.isLeftOut(name) || len(w.leftOutOf(name)) > 0
}

func (w Write) isLeftOut(name string) bool { return len(w.Lacking[name]) > 0 || w.Omitted[name] > 0 }

// leftOutOf names the columns that a computed one reads, and that some rows leave out.
func (w Write) leftOutOf(computed string) (names []string) {
	if len(w.Keys) == 0 || len(w.Lacking)+len(w.Omitted) == 0 {
		return nil
	}
	for _, pair := range w.Computed {
		if !strings.EqualFold(pair.Key, computed) {
			continue
		}
		for _, f := range w.Staged {
			if w.isLeftOut(f.Name) && sqltext.Names(pair.Value, f.Name) {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

// partial names the written columns that some rows do not give.
func (w Write) partial() []string {
	return slices.DeleteFunc(slices.Clone(w.Written), func(name string) bool { return !w.isPartial(name) })
}

func (w Write) withLacks(query string) string {
	partial := w.partial()
	if len(partial) == 0 {
		return query
	}
	lacks := List(partial, func(name string) string { return named(w.lacks(name), w.lacksColumn(name)) })
	return fmt.Sprintf("SELECT *, %s FROM (%s)", lacks, query)
}

// lacks is true of a staged row that does not give a column. It gives a computed one unless that is NULL for want
// of another.
func (w Write) lacks(name string) string {
	if read := w.leftOutOf(name); len(read) > 0 {
		return fmt.Sprintf("(%s IS NULL AND (%s))", Name(name), join(read, " OR ", w.lacks))
	}
	var ways []string
	if parts := w.Lacking[name]; len(parts) > 0 {
		ways = append(ways, fmt.Sprintf("%s IN UNNEST(%s)", partOf(""), bindIntegers(w.Builder, parts)))
	}
	if place := w.Omitted[name]; place > 0 {
		ways = append(ways, fmt.Sprintf("IFNULL(SUBSTR(%s, %d, 1) = '1', FALSE)", Name(AbsentColumn), place))
	}
	return Or(ways...)
}

func partOf(alias string) string {
	return fmt.Sprintf("DIV(%s, %d)", column(alias, OrderColumn), RowsPerPart)
}

// orElse is the input's value, or another where the row does not give the column.
func (w Write) orElse(name, other string) string {
	if other == "" || !w.isPartial(name) {
		return w.given(name)
	}
	return choose(inputColumn(w.lacksColumn(name)), other, w.given(name))
}

func choose(condition, then, otherwise string) string {
	return fmt.Sprintf("IF(%s, %s, %s)", condition, then, otherwise)
}

// blank is a column's value in a new row that does not give it.
func (w Write) blank(name string) string {
	f := w.field(name)
	if f.Repeated {
		return cmp.Or(Enclose(f.Default), Type(f)+"[]")
	}
	return cmp.Or(Enclose(f.Default), null(f))
}

// inserted is a column's value in a new row.
func (w Write) inserted(name string) string {
	if slices.Contains(w.insertedColumns(), name) {
		return w.orElse(name, Enclose(w.field(name).Default))
	}
	return w.blank(name)
}

// updated is a column's value in a matched row.
func (w Write) updated(name string) string {
	kept := tableColumn(name)
	if w.folds && w.DeleteWhen != "" && w.mayReset(name) {
		kept = choose(inputColumn(rebornColumn), w.inserted(name), kept)
	}
	switch {
	case slices.Contains(w.InsertOnly, name):
		return kept
	case w.Clears && w.mayReset(name):
		return w.inserted(name)
	case slices.Contains(w.Written, name):
		return w.orElse(name, kept)
	}
	return kept
}

// mayReset is false for a column that the input does not write, and that must keep a value.
func (w Write) mayReset(name string) bool {
	f := w.field(name)
	return slices.Contains(w.Written, name) || (name != SourceColumn && (!f.Required || f.Default != ""))
}

// Unwritten names the table's columns that no row of the input gives.
func (w Write) Unwritten() []string {
	return without(w.contents(), slices.Concat(w.Written, w.trackedColumns()))
}

// assigned names the columns that an update may change.
func (w Write) assigned() []string {
	isUnchanged := func(name string) bool { return w.updated(name) == tableColumn(name) }
	return slices.DeleteFunc(slices.Concat(w.values(), w.Unwritten()), isUnchanged)
}
