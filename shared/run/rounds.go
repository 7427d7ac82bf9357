package run

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/sink"
)

// inlineBytes is the size up to which the finalizer reads a lone shard itself, since a task would take longer.
const inlineBytes = 16 << 20

func roundStep(number int) string { return "round " + strconv.Itoa(number) }

// shardsStep says that a round's shards have all ended. Its value is the marker of one that the finalizer ran.
func shardsStep(number int) string { return "shards " + strconv.Itoa(number) }

// LastRoundStep names the latest round of a journal. With no rounds, the journal has no such step.
func LastRoundStep(journal *ledger.Journal) string {
	number := 0
	for journal.Has(roundStep(number + 1)) {
		number++
	}
	return roundStep(number)
}

// rounds drives a run's pipe through the queue.
type rounds struct {
	*Run
	turns turns
	work  pipe.Work
	// late says that the run takes a place in the queue only once its input has proved good.
	late bool
}

// settle runs rounds until the shards agree with the whole input and with the destination, and gives the last.
func (r rounds) settle(ctx context.Context) (pipe.Round, error) {
	var earlier []pipe.Round
	current, err := step.Note(ctx, r.steps, roundStep(1), func() (pipe.Round, error) { return r.first(ctx) })
	for err == nil && (current.Seal == nil || current.Seal.Unruled) {
		earlier = append(earlier, current)
		next := func() (pipe.Round, error) { return r.next(ctx, earlier) }
		current, err = step.Note(ctx, r.steps, roundStep(current.Number+1), next)
	}
	return current, err
}

func (r rounds) first(ctx context.Context) (pipe.Round, error) {
	first, err := r.parts.Pipe.FirstRound(ctx, r.work)
	if err != nil {
		return first, err
	}
	return first, shards{r.Run}.assign(ctx, r.work)
}

func (r rounds) next(ctx context.Context, earlier []pipe.Round) (pipe.Round, error) {
	hearing := pipe.Hearing{Work: r.work, Rounds: earlier, CanRule: true}
	err := r.hear(ctx, &hearing)
	if err != nil {
		return pipe.Round{}, err
	}
	verdict, err := r.parts.Pipe.Judge(ctx, hearing)
	mayCommit := verdict.Seal != nil && verdict.Seal.Failure == ""
	if err == nil && mayCommit && r.late {
		r.late = false
		return r.next(ctx, earlier)
	}
	// Only one file of rejected rows can be stored, so it must be that of the rounds that stand.
	if err == nil && !verdict.Rejects.IsEmpty() {
		err = r.Journal.Flush(ctx)
	}
	if err != nil {
		return pipe.Round{}, err
	}
	return r.parts.Pipe.Enact(ctx, verdict)
}

// hear gets the markers of the last round, and surveys the destination once the run has its turn.
func (r rounds) hear(ctx context.Context, hearing *pipe.Hearing) (err error) {
	current := hearing.Rounds[len(hearing.Rounds)-1]
	read := func(ctx context.Context) error { return r.awaitShards(ctx, current) }
	if current.Seal != nil {
		read = func(ctx context.Context) error {
			ruling, err := r.parts.Sink.(sink.Ruler).Rule(ctx, r.steps, *current.Seal.Manifest)
			hearing.Ruling = &ruling
			return err
		}
	}
	gather := func(ctx context.Context) (err error) {
		hearing.Markers, err = r.markers(ctx, current)
		return err
	}
	survey := func(ctx context.Context) (err error) {
		hearing.Survey, err = r.parts.Pipe.Survey(ctx, r.work)
		return err
	}
	hasTurn := r.late
	if !hasTurn && r.isInline(current) {
		hasTurn, err = r.turns.have(ctx)
	}
	if err != nil {
		return err
	}
	if hasTurn && r.isInline(current) {
		return beside(ctx, survey, read, gather)
	}
	err = read(ctx)
	if err == nil && !hasTurn {
		err = r.turns.await(ctx, r.turns.keys())
	}
	if err != nil {
		return err
	}
	return beside(ctx, survey, gather)
}

// beside takes some steps in order, while something that needs no journal goes on. Its error does not cut them short.
func beside(ctx context.Context, other func(context.Context) error, steps ...func(context.Context) error) (err error) {
	ended := make(chan error)
	go func() { ended <- other(ctx) }()
	for _, next := range steps {
		if err == nil {
			err = next(ctx)
		}
	}
	return cmp.Or(err, <-ended)
}

func (r rounds) markers(ctx context.Context, current pipe.Round) ([]pipe.Marker, error) {
	markers := make([]pipe.Marker, len(current.Latest))
	return markers, blob.Each(ctx, current.Latest, func(ctx context.Context, shard, round int) error {
		marker, found, err := ReadMarker(ctx, r.Run, round, shard)
		if err == nil && !found {
			return fmt.Errorf("shard %d of run %s has lost its marker", shard, r.ID)
		}
		markers[shard] = marker
		return err
	})
}

func (r rounds) isInline(round pipe.Round) bool {
	return len(round.Shards) == 1 && r.work.Assignment(round.Shards[0]).Bytes() <= inlineBytes
}

// awaitShards returns nil once every shard of a round has its marker.
func (r rounds) awaitShards(ctx context.Context, current pipe.Round) error {
	if r.Journal.Has(shardsStep(current.Number)) {
		return nil
	}
	_, err := step.Note(ctx, r.steps, shardsStep(current.Number), func() (*pipe.Marker, error) {
		if !r.isInline(current) {
			return nil, shards{r.Run}.tendLanes(ctx, current, r.turns.watching)
		}
		marker, err := shards{r.Run}.read(ctx, r.work.Assignment(current.Shards[0]), current)
		return &marker, err
	})
	return err
}
