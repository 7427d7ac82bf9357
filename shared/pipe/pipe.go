// Package pipe takes rows from a source through the stages to a sink's staging, and judges whether the shards
// together read the input rightly. It knows of no cloud service. A driver runs its shards: package run does so
// through a queue, and Settle in this process.
package pipe

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/billing"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
)

// Pipe is a pipeline's source, stages and sink, and how rows pass between them.
type Pipe struct {
	Source source.Source
	Stages stage.Chain
	Sink   sink.Stager

	Locale infer.Locale
	Errors config.Errors
	Expect config.Expect
	Only   *Only
	// ShardSize is about how many bytes of input a shard takes.
	ShardSize int64
	// Masks says that some values must not be stored or shown, so no bad row or error may quote the input.
	Masks bool
	// Lanes is how many shards work at once.
	Lanes   int
	Sharing Sharing

	// Spool holds rejected rows. Without one they are only counted.
	Spool Spool
	// Work is the folder in which shards stage, and Rejects the file that gets all their rejected rows.
	Work, Rejects string
	// Awaits reports whether a final error is to be waited out all the same. It may be nil.
	Awaits func(error) bool
}

// DefaultLanes is how many shards work at once, unless a pipeline says.
const DefaultLanes = 10

// Of gives a pipe with a pipeline's settings, and nothing to read or write yet.
func Of(p config.Pipeline) Pipe {
	const defaultShardSize = 256 << 20 // It takes a shard a second or two.
	return Pipe{
		Locale:    source.LocaleOf(p),
		Errors:    p.Errors,
		Expect:    p.Expect,
		Masks:     len(p.Columns.Mask) > 0,
		ShardSize: cmp.Or(int64(p.ShardSize), defaultShardSize),
		Lanes:     cmp.Or(p.Parallelism, DefaultLanes),
	}
}

// isFinal reports whether an error is a fact about the input or the settings, rather than worth another try.
func (p Pipe) isFinal(err error) bool {
	return failure.Final(err) && (p.Awaits == nil || !p.Awaits(err))
}

// discreet gives an error that may be stored and shown.
func (p Pipe) discreet(err error) error {
	if p.Masks {
		return rows.Withhold(err)
	}
	return err
}

// Planning is what the source is told. The destination is looked at once, when it is first asked for.
func (p Pipe) Planning(ctx context.Context, steps *step.Runner) (source.Planning, func() (sink.View, error)) {
	look := sync.OnceValues(func() (sink.View, error) { return p.Sink.Look(ctx) })
	tableOf := func() (*table.Info, error) {
		view, err := look()
		return view.Table, err
	}
	return source.Planning{
		Steps:    steps,
		Table:    tableOf,
		PartSize: p.ShardSize,
		InOrder:  p.Sink.Traits().InOrder || p.Stages.InOrder() || p.Only != nil,
		Columns:  p.Stages.Head.Reads(),
	}, look
}

// Plan has the source plan, groups its parts into shards, and pins the stages.
func (p Pipe) Plan(ctx context.Context, steps *step.Runner) (work Work, err error) {
	planning, look := p.Planning(ctx, steps)
	var looking sync.WaitGroup
	looking.Go(func() { _, _ = look() }) // Its answer is asked for below.
	work.Plan, err = p.Source.Plan(ctx, planning)
	looking.Wait()
	if err != nil || work.Idle {
		return work, p.discreet(err)
	}
	work.View, err = look()
	if err != nil {
		return work, err
	}
	work.Shards, err = p.group(work.Plan, planning.InOrder)
	if err != nil {
		return work, err
	}
	work.Pins, err = p.Stages.Pin(ctx, stage.Pinning{Shared: work.ShardCount() > 1, Usage: &work.Usage})
	return work, err
}

// FirstRound has every shard read by what the sample suggests.
func (p Pipe) FirstRound(ctx context.Context, work Work) (first Round, err error) {
	first.Number = 1
	for shard := range work.ShardCount() {
		first.Shards = append(first.Shards, shard)
		first.Latest = append(first.Latest, first.Number)
	}
	if p.Sharing == OneByOne {
		first.Left = beyondTheJudge(work)
	}
	// BigQuery's schema is no guess, so what does not suit it now never will.
	isExact := work.Typed()
	first.Fit, err = p.Fit(ctx, work, work.View, Sight{Evidence: work.Sample, Whole: isExact}, &first.Usage)
	if failure.Final(err) && (!isExact || len(work.Parts) == 0) {
		return first, nil
	}
	return first, err
}

// Survey is the destination as it is now.
type Survey struct {
	View sink.View
	// Priors are by input.
	Priors []source.Prior
}

// Survey looks at the destination. What it sees holds for as long as the run has its turn.
func (p Pipe) Survey(ctx context.Context, work Work) (survey Survey, err error) {
	planning, look := p.Planning(ctx, nil)
	survey.Priors, err = p.Source.Loaded(ctx, planning.Table, work.Files())
	if err == nil {
		survey.View, err = look()
	}
	return survey, err
}

// Judge weighs the rounds so far.
func (p Pipe) Judge(ctx context.Context, hearing Hearing) (Verdict, error) {
	work, view := hearing.Work, hearing.View
	view.Unstreamed = slices.ContainsFunc(hearing.Markers, func(m Marker) bool { return m.Staged.Unstreamed() })
	traits := p.Sink.Traits()
	changesAnyway := view.Retracts || work.Scope.Partial || (traits.Script && len(work.Inputs) == 0)
	return Judge(Case{
		Hearing:    hearing,
		Sharing:    p.Sharing,
		Limit:      p.Errors.Limit,
		Stops:      cmp.Or(p.Errors.Policy, config.PolicyStop) == config.PolicyStop,
		Expect:     p.Expect,
		TakesEmpty: !traits.SparesEmpty || changesAnyway,
		Overwrites: traits.Overwrites,
		IsFinal:    p.isFinal,
		Fit: func(seen infer.Evidence, usage *billing.Usage) (Fit, error) {
			return p.Fit(ctx, work, view, Sight{Evidence: seen, Whole: true}, usage)
		},
	})
}

// Enact stores a verdict's rejected rows, and gives its round.
func (p Pipe) Enact(ctx context.Context, verdict Verdict) (Round, error) {
	if verdict.Rejects.IsEmpty() {
		return verdict.Round, nil
	}
	err := verdict.Rejects.join(ctx, p.Spool, p.Rejects)
	if p.isFinal(err) {
		verdict.Seal = &Seal{Failure: err.Error(), Counts: verdict.Seal.Counts}
		return verdict.Round, nil
	}
	verdict.Seal.Rejects = p.Rejects
	return verdict.Round, err
}

// RunShard makes one attempt at a shard. What is wrong with the input goes in the marker, so an error is one that
// is worth another try.
func (p Pipe) RunShard(ctx context.Context, task Assignment, round Round, now func() time.Time) (Marker, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	a := &attempt{Pipe: p, task: task, round: round, marker: Marker{Attempt: rand.Text(), Began: now().UTC()}}
	a.place = fmt.Sprintf("%s%d-%05d-%s", p.Work, round.Number, task.Shard, a.marker.Attempt)
	err := a.run(ctx)
	a.marker.Ended = now().UTC()
	return a.marker, err
}

// Run plans and settles in this process, outside any ledger.
func (p Pipe) Run(ctx context.Context) (Seal, error) {
	work, err := p.Plan(ctx, step.InMemory(config.Pipeline{}))
	if err != nil || work.Idle {
		return Seal{Idle: work.Idle, Notes: work.Notes}, err
	}
	first, err := p.FirstRound(ctx, work)
	if err != nil {
		return Seal{}, err
	}
	return p.Settle(ctx, work, first)
}

// Settle runs rounds in this process, from a first one, and gives the seal and its failure.
func (p Pipe) Settle(ctx context.Context, work Work, round Round) (_ Seal, err error) {
	markers := make([]Marker, work.ShardCount())
	var rounds []Round
	for round.Seal == nil {
		if err := p.runShards(ctx, work, round, markers); err != nil {
			return Seal{}, err
		}
		rounds = append(rounds, round)
		round, err = p.nextRound(ctx, work, rounds, markers)
		if err != nil {
			return Seal{}, err
		}
	}
	return *round.Seal, round.Seal.Err()
}

func (p Pipe) nextRound(ctx context.Context, work Work, rounds []Round, markers []Marker) (Round, error) {
	survey, err := p.Survey(ctx, work)
	if err != nil {
		return Round{}, err
	}
	verdict, err := p.Judge(ctx, Hearing{Work: work, Rounds: rounds, Markers: markers, Survey: survey})
	if err != nil {
		return Round{}, err
	}
	return p.Enact(ctx, verdict)
}

// runShards runs a round's shards on every core that has memory for one, and puts each marker in its place.
func (p Pipe) runShards(ctx context.Context, work Work, round Round, markers []Marker) error {
	run := func(ctx context.Context, shard int) (err error) {
		markers[shard], err = p.RunShard(ctx, work.Assignment(shard), round, time.Now)
		return err
	}
	if len(round.Shards) == 1 {
		return run(ctx, round.Shards[0])
	}
	shards, ctx := errgroup.WithContext(ctx)
	shards.SetLimit(input.AtOnce(runtime.GOMAXPROCS(0)))
	for _, shard := range round.Shards {
		shards.Go(func() error { return run(ctx, shard) })
	}
	return shards.Wait()
}
