package pipe

import (
	"context"
	"strings"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/billing"
	"github.com/bqsluice/sluice/shared/stage"
)

// Fit is how rows get from the input to staging.
type Fit struct {
	Reading infer.Reading `json:"reading,omitzero"`
	Input   stage.Input   `json:"input,omitzero"`
	Pins    stage.Pins    `json:"lookups,omitempty"`
	// Staging is nil if the guess does not suit the destination. Shards then only gather evidence.
	Staging *sink.Staging `json:"shape,omitempty"`

	// These two are the program's. Only the judge that made the Fit needs them.
	origin       map[string]string
	numbersLines bool
}

// stagedFrom names the staged columns that come from a column of the files.
func (f Fit) stagedFrom(read string) (staged []string) {
	for name, origin := range f.origin {
		if top, _, _ := strings.Cut(origin, "."); top != read {
			continue
		}
		if i := f.Staging.Columns.Named(name); i >= 0 {
			staged = append(staged, f.Staging.Columns[i].Name)
		}
	}
	return staged
}

// Sight is what has been seen of the input.
type Sight struct {
	infer.Evidence
	// Whole says that it is all there is, so that nothing is a guess.
	Whole bool
}

// Fit settles how to read, reshape and stage the rows. With an error it still gives a Reading, by which shards can
// gather evidence.
func (p Pipe) Fit(ctx context.Context, work Work, view sink.View, sight Sight, usage *billing.Usage) (Fit, error) {
	chain, err := p.Stages.With(work.Pins)
	if err != nil {
		return Fit{}, err
	}
	f := &fitting{chain: chain, locale: p.Locale, plan: work.Plan, sight: sight, usage: usage}
	f.Reading = infer.Guess(sight.Evidence, infer.Target{}, p.Locale)
	ask := func(want stage.Wanted) (sink.Answer, error) {
		program, err := f.compile(ctx, want)
		if work.Typed() {
			f.Reading.Memory = view.Feed.Memory // Its columns are not headers, and say nothing of a feed's.
		}
		return sink.Answer{Program: program, Memory: f.Reading.Memory, Reading: f.Reading}, err
	}
	incoming := sink.Incoming{
		Ask:         ask,
		Files:       work.Files(),
		Source:      work.Columns(),
		Text:        work.Tabular() || work.Sparse(),
		Sparse:      work.MayBeSparse(),
		Incremental: work.Incremental,
	}
	staging, err := p.Sink.Fit(ctx, view, incoming)
	if err == nil {
		f.Staging = &staging
	}
	return f.Fit, p.discreet(err)
}

// fitting answers a sink's questions, and keeps the last answer.
type fitting struct {
	Fit
	chain  stage.Chain
	locale infer.Locale
	plan   source.Plan
	sight  Sight
	usage  *billing.Usage
}

func (f *fitting) compile(ctx context.Context, want stage.Wanted) (*stage.Program, error) {
	offer := f.offer(want.Memory)
	target := f.chain.Target(want, offer)
	if err := f.read(target); err != nil {
		return nil, err
	}
	keys, err := infer.Decide(f.plan.Keys, target, infer.Locale{})
	if err != nil {
		return nil, err
	}
	f.Reading.Notes = append(f.Reading.Notes, keys.Notes...)
	f.Input = stage.Input{
		Columns: f.Reading.Schema(),
		Keys:    keys.Schema(),
		All:     offer.Columns.Names(),
		Aliases: offer.Aliases,
	}
	for _, column := range want.Columns {
		f.Input.Known = append(f.Input.Known, column.Field.Name)
	}
	program, err := f.chain.Compile(ctx, f.Input, f.usage)
	if err != nil {
		return nil, err
	}
	f.Pins = program.Pins
	f.origin = program.Origin
	f.numbersLines = program.NumbersLines
	return program, nil
}

func (f *fitting) read(target infer.Target) (err error) {
	if f.sight.Whole {
		f.Reading, err = infer.Decide(f.sight.Evidence, target, f.locale)
		return err
	}
	f.Reading = infer.Guess(f.sight.Evidence, target, f.locale)
	return nil
}

func (f *fitting) offer(memory infer.Memory) stage.Offer {
	offer := stage.Offer{Zoned: f.locale.Timezone != "", Named: f.plan.Typed(), Text: f.plan.Tabular()}
	if offer.Named {
		offer.Columns = f.plan.Columns()
		return offer
	}
	offer.Memory, offer.Aliases = f.chain.Head.Expect(memory)
	seen := infer.Join(f.sight.Evidence, f.plan.Keys)
	offer.Columns = infer.Guess(seen, infer.Target{Memory: offer.Memory}, f.locale).Schema()
	return offer
}
