package intake

import (
	"context"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// CatchUp takes in, by name, every object that a pipeline's trigger matches and that has not been taken in. After an
// interruption it can simply be called again.
func (in Intake) CatchUp(ctx context.Context, pipeline string) error {
	s, err := in.newScan(pipeline)
	for from, more := "", true; more && err == nil; more = from != "" {
		var found []source.File
		found, from, err = s.page(ctx, from)
		if err == nil {
			err = s.sendInOrder(ctx, files.Sorted(found))
		}
	}
	return err
}

// TakeAll takes in, in this order, those of a pipeline's files that have not been. They wait for no batch's window.
func (in Intake) TakeAll(ctx context.Context, pipeline string, found []source.File) error {
	s, err := in.newScan(pipeline)
	if err != nil {
		return err
	}
	return s.sendInOrder(ctx, found)
}

func (s scan) sendInOrder(ctx context.Context, found []source.File) error {
	missed, err := s.missed(ctx, found)
	if err != nil {
		return err
	}
	now := s.runs.Now()
	for inbox, arrivals := range missed {
		for i := range arrivals {
			a := &arrivals[i]
			a.Rank, a.Awaited = now.Add(time.Duration(i)), true
			if !a.Due.IsZero() {
				a.Due = now
			}
		}
		if err := s.send(ctx, inbox, arrivals); err != nil {
			return err
		}
	}
	return nil
}

// AwaitTaken waits until all that CatchUp, TakeAll and Gather have taken in for some pipelines has had its run.
func (in Intake) AwaitTaken(ctx context.Context, pipelines ...string) error {
	sent := in.runs.Now()
	busy, err := listBusy(ctx, in.runs.Ledger)
	for inbox := range busy {
		if err == nil {
			err = in.awaitTaken(ctx, pipelines, inbox, sent)
		}
	}
	return err
}

func (in Intake) awaitTaken(ctx context.Context, pipelines []string, inbox string, sent time.Time) error {
	pause := gax.Backoff{Initial: 20 * time.Millisecond, Max: 2 * time.Second, Multiplier: 1.2}
	isOwn := func(a arrival) bool { return a.Awaited && slices.Contains(pipelines, a.Pipeline) }
	index, err := openInbox(ctx, in.runs.Ledger, inbox)
	if err != nil {
		return err
	}
	for {
		// An arrival leaves its parcel only once it is in the line, so the parcels are looked at first.
		parcels, err := in.runs.Ledger.List(ctx, ParcelsFolder+inbox+"/", "", 2)
		if err != nil {
			return err
		}
		index, err = index.Latest(ctx)
		if err != nil {
			return err
		}
		isUnread := func(parcel ledger.Record) bool {
			return parcel.Name != index.Head.Kept && !madeAfter(parcel, sent)
		}
		if !slices.ContainsFunc(parcels, isUnread) && !slices.ContainsFunc(index.Head.all(), isOwn) {
			return nil
		}
		if err := gax.Sleep(ctx, pause.Pause()); err != nil {
			return err
		}
	}
}
