// Package columns is the stage of a pipeline's `columns`: unnest, select, rename, cast, mask, add and drop.
package columns

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/stage"
)

// Head adds the columns of folders, and then unnests, selects, renames, casts, masks and adds.
type Head struct {
	Settings config.Columns
	Params   params.Set
}

// Chain puts other stages between a Head and its drop, which may name their columns too.
func Chain(head Head, others ...stage.Stage) stage.Chain {
	return stage.Chain{Head: head, Stages: append(slices.Clip(others), drop{head.Settings})}
}

// InputName is the input's name for a column.
func (h Head) InputName(name string) string { return settings(h.Settings).oldName(name) }

// Reads gives the top-level columns of select.
func (h Head) Reads() (names []string) {
	entries := h.Settings.Select
	if len(entries) > 0 && h.Settings.Unnest != "" {
		entries = append(slices.Clone(entries), h.Settings.Unnest)
	}
	for _, entry := range entries {
		top, _, _ := strings.Cut(entry, ".")
		if !slices.Contains(names, top) {
			names = append(names, top)
		}
	}
	return names
}

// Expect keeps a column for each header that the settings name.
func (h Head) Expect(memory infer.Memory) (infer.Memory, stage.Aliases) {
	s := settings(withMasksAsText(h.Settings))
	dropped := slices.DeleteFunc(slices.Clone(s.Drop), s.makes)
	memory, aliases := memory.Expecting(slices.Concat(s.inputNames(), s.Select, dropped))
	maps.DeleteFunc(aliases, schema.SameName)
	return memory, aliases
}

// Target follows the settings back from what is wanted to the input's columns.
func (h Head) Target(want stage.Wanted, offer stage.Offer) infer.Target {
	t := targeting{settings: aliased(h.Settings, offer.Aliases), want: want, offer: offer}
	root := t.root()
	if t.Unnest != "" {
		t.unnested(&root)
	}
	return root
}

// Compile checks the settings against the input.
func (h Head) Compile(_ context.Context, program *stage.Program) error {
	c := compiling{Program: program, settings: aliased(h.Settings, program.In.Aliases)}
	program.Dropped = c.settings.Drop
	for _, addition := range c.settings.Add {
		program.Settled = append(program.Settled, addition.Name)
	}
	for _, cast := range c.settings.Cast {
		program.Settled = append(program.Settled, cast.Key)
	}
	addFolderKeys(program)
	for _, compile := range []func() error{c.unnest, c.choose, c.rename, c.mask, c.checkCasts} {
		if err := compile(); err != nil {
			return err
		}
	}
	return addColumns(program, c.settings, h.Params)
}

// drop only checks its names. A dropped column stays in the rows, for the destination's SQL.
type drop struct{ settings config.Columns }

func (drop) Needs() []stage.Need { return nil }

func (d drop) Compile(_ context.Context, program *stage.Program) error {
	return compiling{Program: program, settings: aliased(d.settings, program.In.Aliases)}.checkDrops()
}
