package stage

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// Input describes the rows that a Program takes.
type Input struct {
	Columns schema.Schema `json:"columns"`
	// Keys are the columns that folders give.
	Keys schema.Schema `json:"keys,omitempty"`
	// All names every column that the input has, read or not.
	All []string `json:"all,omitempty"`
	// Known names the destination's columns. A setting that names one of them is no typo, though this input lacks it.
	Known []string `json:"known,omitempty"`
	// Aliases are the Offer's.
	Aliases Aliases `json:"aliases,omitempty"`
}

// Program is a Chain made ready for one Input. Each stage adds to it as it compiles.
type Program struct {
	In Input
	// Columns are what it gives, dropped ones among them.
	Columns schema.Schema
	// Origin maps each column that comes from the files to its name there, or to a path such as after.price.
	Origin map[string]string
	// Dropped names the columns that are only for the destination's SQL.
	Dropped []string
	// Settled names the columns whose type is the config's choice rather than the input's.
	Settled []string
	// NumbersLines says that the rows hold their line, so that a part must know its first.
	NumbersLines bool
	// Pins are final: a shard that compiles with them runs no job.
	Pins Pins
	// Usage counts the jobs that compiling and running take.
	Usage *billing.Usage

	openers []Opener
}

// Step changes a frame in place.
type Step func(*Frame) error

// Opener makes a step that has state of its own, for one Flow.
type Opener func(context.Context, *Flow) (Step, error)

func newProgram(in Input, usage *billing.Usage) *Program {
	p := &Program{In: in, Columns: slices.Clone(in.Columns), Origin: map[string]string{}, Usage: usage}
	for _, column := range in.Columns {
		p.Origin[column.Name] = column.Name
	}
	return p
}

// AddColumn declares a column that a step appends. The setting is what to blame if its name is taken.
func (p *Program) AddColumn(setting string, column schema.Field) error {
	if p.Columns.Index(column.Name) >= 0 {
		return failure.New("%s: the rows already have a column %s; rename one of them", setting, column.Name)
	}
	p.Columns = append(p.Columns, column)
	return nil
}

// AddStep adds a step that has no state.
func (p *Program) AddStep(step Step) {
	p.AddOpener(func(context.Context, *Flow) (Step, error) { return step, nil })
}

// AddOpener adds a step that each Flow opens for itself.
func (p *Program) AddOpener(opener Opener) { p.openers = append(p.openers, opener) }

// IsDropped reports whether a column is among Dropped.
func (p *Program) IsDropped(name string) bool { return schema.Among(p.Dropped, name) }

// IsSettled reports whether a column is among Settled.
func (p *Program) IsSettled(name string) bool { return schema.Among(p.Settled, name) }

// Kept are the Columns that are not dropped.
func (p *Program) Kept() schema.Schema {
	return slices.DeleteFunc(slices.Clone(p.Columns), func(f schema.Field) bool { return p.IsDropped(f.Name) })
}
