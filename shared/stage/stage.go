// Package stage reshapes rows between a source and a sink. It says what a run asks of a stage, and runs a chain of
// them. Each kind of stage is a package below this one.
package stage

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// Stage is one thing that a pipeline does to its rows.
type Stage interface {
	// Needs names the columns that the stage reads, whether or not the destination wants them.
	Needs() []Need
	// Compile checks the stage against the program's columns so far, and adds its own columns and steps.
	Compile(ctx context.Context, program *Program) error
}

// Need is a column that a stage reads.
type Need struct {
	Name string
	// Key, if set, is the type of the values that the column will be compared with.
	Key schema.Type
}

// Head is the first stage. It alone knows the input's own names, so it tells the readers what is wanted.
type Head interface {
	Compile(ctx context.Context, program *Program) error
	// Reads names the input's top-level columns that are used, or none if all are.
	Reads() []string
	// Expect gives a memory that keeps a column for each header that the settings name, and the aliases of those.
	Expect(memory infer.Memory) (infer.Memory, Aliases)
	// Target says what is wanted of each input column.
	Target(want Wanted, offer Offer) infer.Target
}

// Pinned is a Stage that depends on something outside the run. It fixes that once, so that all shards agree.
type Pinned interface {
	Stage
	// Name is the same for stages that can share a pin.
	Name() string
	// InOrder reports whether each row depends on those before it, so that one shard must read them all.
	InOrder() bool
	// Pin fixes what can be fixed before the input's columns are known. Compile must add the final pin to the program.
	Pin(ctx context.Context, how Pinning) (json.RawMessage, error)
	// With gives the stage as it is with a pin.
	With(pin json.RawMessage) (Stage, error)
	// Release removes whatever a pin made for the run alone.
	Release(ctx context.Context, pin json.RawMessage) error
}

// Pinning says how to pin.
type Pinning struct {
	// Shared says that several shards will use the pin.
	Shared bool
	Usage  *billing.Usage
}

// Pins have an entry for each Pinned stage of a chain, in order.
type Pins []json.RawMessage

// Wanted is what is asked of the rows, by the names that they have after the Head.
type Wanted struct {
	// Columns are the destination's.
	Columns []infer.Target
	// Closed says that the destination takes no others.
	Closed bool
	// RestAsText asks for the other columns as they are spelled.
	RestAsText bool
	// SQL may name further columns that the destination needs.
	SQL string
	// Keys are the columns that tell rows apart.
	Keys []string
	// Table and AnyFiles are as in infer.Target.
	Table    string
	AnyFiles bool
	// Memory is what the destination's earlier files showed.
	Memory infer.Memory
	// Needs are those of the later stages.
	Needs []Need
}

// Offer is what is known of an input before anything is asked of it.
type Offer struct {
	// Columns have the types that they would be given.
	Columns schema.Schema
	// Text says that it is delimited text or a sheet, and Zoned that a setting gives its times a zone.
	Text, Zoned bool
	// Named says that its names are BigQuery's own, and so need no cleaning.
	Named bool
	// Memory and Aliases are what Head.Expect gives.
	Memory  infer.Memory
	Aliases Aliases
}

// Aliases give the names under which some headers that the settings name are read. Change ($) and Change (%)
// clean to one name, so one of them is read under another.
type Aliases map[string]string

// Chain is all that a pipeline does to its rows.
type Chain struct {
	Head   Head
	Stages []Stage
}

// Target tells the readers what the destination and the stages want.
func (c Chain) Target(want Wanted, offer Offer) infer.Target {
	for _, stage := range c.Stages {
		want.Needs = append(want.Needs, stage.Needs()...)
	}
	return c.Head.Target(want, offer)
}

// Compile checks the settings against an input. Any jobs that it runs are counted in usage.
func (c Chain) Compile(ctx context.Context, in Input, usage *billing.Usage) (*Program, error) {
	program := newProgram(in, usage)
	if err := c.Head.Compile(ctx, program); err != nil {
		return nil, err
	}
	for _, stage := range c.Stages {
		if err := stage.Compile(ctx, program); err != nil {
			return nil, err
		}
	}
	return program, nil
}

func (c Chain) pinned() (pinned []Pinned) {
	for _, stage := range c.Stages {
		if stage, isPinned := stage.(Pinned); isPinned {
			pinned = append(pinned, stage)
		}
	}
	return pinned
}

// InOrder reports whether one shard must read all the rows.
func (c Chain) InOrder() bool { return slices.ContainsFunc(c.pinned(), Pinned.InOrder) }

// Pin pins each stage that needs it.
func (c Chain) Pin(ctx context.Context, how Pinning) (Pins, error) {
	var pins Pins
	byName := map[string]json.RawMessage{}
	for _, stage := range c.pinned() {
		if byName[stage.Name()] == nil {
			pin, err := stage.Pin(ctx, how)
			if err != nil {
				return nil, err
			}
			byName[stage.Name()] = pin
		}
		pins = append(pins, byName[stage.Name()])
	}
	return pins, nil
}

// With gives the chain as it is with its pins.
func (c Chain) With(pins Pins) (_ Chain, err error) {
	c.Stages = slices.Clone(c.Stages)
	for i, stage := range c.Stages {
		pinned, isPinned := stage.(Pinned)
		if !isPinned {
			continue
		}
		c.Stages[i], err = pinned.With(pins[0])
		if err != nil {
			return c, err
		}
		pins = pins[1:]
	}
	return c, nil
}

// Release lets go of the pins.
func (c Chain) Release(ctx context.Context, pins Pins) error {
	pinned := c.pinned()
	for i, pin := range pins {
		if err := pinned[i].Release(ctx, pin); err != nil {
			return err
		}
	}
	return nil
}
