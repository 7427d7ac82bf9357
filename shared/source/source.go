// Package source says what a run asks of the place that its rows come from. Each kind of source is a package
// below this one.
package source

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Source finds a run's input, reads it in parts, and remembers what has been taken.
type Source interface {
	Traits() Traits
	// Plan chooses what to read, and cuts it into parts. Several copies of a run may call it, and one plan stands.
	Plan(ctx context.Context, planning Planning) (Plan, error)
	// Open reads one part.
	Open(ctx context.Context, request Request) (input.Reader, error)
	// Loaded tells, for each file, what earlier runs have put in a table.
	Loaded(ctx context.Context, into TableLook, files []File) ([]Prior, error)
	// Checkpoint stores what keeps later runs from repeating this one. The run still has its turns.
	Checkpoint(ctx context.Context, taken Taken) error
	// Release removes what the source made under its Turns, before they pass on.
	Release(ctx context.Context) error
}

// Traits are what a run must know of its source to take its steps in the right order.
type Traits struct {
	// Turns are the keys of what the run must have to itself before it plans.
	Turns []string
	// FollowsSink says that the plan depends on what earlier runs wrote, so it waits for the sink's turn too.
	FollowsSink bool
	// ReadsTables says that pre_sql may change the input, so it runs before the plan.
	ReadsTables bool
}

// TableLook gives the destination as it is now, or nil if there is no such table.
type TableLook func() (*table.Info, error)

// Prior is an earlier load under a file's name. Its zero value says that there is none to heed.
type Prior struct {
	Run string
	// Newer says that it was of a later version. Differs says that it was of another, which this one would double.
	Newer, Differs bool
	// Grew says that the version which Differs was smaller.
	Grew bool
	// With no Run, IsFresh says that no version of the file is remembered, and Corrects that it is to replace one.
	IsFresh, Corrects bool
}

// Note says why a file is passed over.
func (p Prior) Note(file File) string {
	if p.Newer {
		return fmt.Sprintf("a later version of %s was loaded by run %s", file.Name(), p.Run)
	}
	return fmt.Sprintf("%s was loaded by run %s", file.Name(), p.Run)
}

// Refusal is the error for a file that Differs.
func (p Prior) Refusal(file File) error {
	if p.Grew && strings.HasPrefix(file.Origin, config.SchemeSFTP) {
		return failure.New("%s has grown since run %s appended it. If its upload had stalled, the table has its first "+
			"rows: delete those. Then, or if it holds only new rows, set to.resent to append and retry",
			file.Name(), p.Run)
	}
	return failure.New("%s was appended by run %s, and now has other content, so appending it could double rows. "+
		"Set to.resent to append if each version holds new rows. If a new version corrects the old, "+
		"set it to replace, "+
		"which needs a table that was loaded that way",
		file.Name(), p.Run)
}

// Looker is a Source whose plan may leave an input with no Layout, and one part, for its shard to look at.
type Looker interface {
	// Fetch gets a file which IsHeldWhole before it is needed.
	Fetch(ctx context.Context, file File)
	// Look plans one file. It gives a *rows.Bad if all of the file is one bad row.
	Look(ctx context.Context, file File, reading infer.Reading) (Plan, error)
}

// Planning is what a source may use to make its plan.
type Planning struct {
	Steps *step.Runner
	Table TableLook
	// PartSize is about how many bytes a part should hold.
	PartSize int64
	// InOrder says that one shard will read everything, so that cutting a file gains nothing.
	InOrder bool
	// Columns are all that the run needs of the input, or are empty if it needs all.
	Columns []string
}

// LocaleOf gives how a pipeline's input spells numbers and times. The readers and the judge must agree on it.
func LocaleOf(p config.Pipeline) infer.Locale {
	return infer.Locale{Decimal: p.From.Decimal, DateOrder: p.From.DateOrder, Timezone: p.From.Timezone}
}

// Request asks for the rows of one part.
type Request struct {
	Input   Input
	Part    Part
	Reading infer.Reading
	OnBad   rows.OnBad
	// Held is shared by the parts of one input that a shard reads in a row.
	Held *input.Held
}

// Taken is what a run has done with its plan.
type Taken struct {
	Steps *step.Runner
	// Ticket is the run's number in the queue for its first turn. A later run has a greater one.
	Ticket int64
	// Memory is the plan's.
	Memory json.RawMessage
	// Files are those whose rows the run took.
	Files []File
	// Committed is false if the input had no rows, and so changed nothing.
	Committed bool
	// Table is the destination afterwards, if that is a table. Written counts the rows that went anywhere else.
	Table   *table.Info
	Written int64
}

// Remember stores a source's memory, as a step that no cancellation stops.
func (t Taken) Remember(ctx context.Context, store func() error) error {
	t.Steps.Unstoppable()
	return step.Once(ctx, t.Steps, "remembered", store)
}

// Estimator is a Source whose planning costs money, so that a dry run asks for an estimate instead.
type Estimator interface {
	Estimate(ctx context.Context, planning Planning) (Estimate, error)
}

// Estimate is what reading would take.
type Estimate struct {
	// Plan has the input's columns, and no parts.
	Plan  Plan
	SQL   []string
	Bytes int64
}

// Defaults is the optional part of a Source. Embed it, and write only the methods that differ.
type Defaults struct{}

// Traits are none.
func (Defaults) Traits() Traits { return Traits{} }

// Loaded knows of no file.
func (Defaults) Loaded(_ context.Context, _ TableLook, files []File) ([]Prior, error) {
	return make([]Prior, len(files)), nil
}

// Checkpoint stores nothing.
func (Defaults) Checkpoint(context.Context, Taken) error { return nil }

// Release has nothing to remove.
func (Defaults) Release(context.Context) error { return nil }
