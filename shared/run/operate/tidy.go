package operate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
)

const (
	defaultKeepRuns = 90 * 24 * time.Hour
	// The runs of format 1 enter the index newest first, this many at a time.
	releasedPerListing, releasedPerSweep = 1000, 5000
)

// Tidy keeps the ledger small. It folds the runs that have ended into the history, packs their journals, and lets
// those past staging.keep_runs expire.
func Tidy(ctx context.Context, runs *run.Service) error {
	if err := fold(ctx, runs, releasedPerSweep); err != nil {
		return err
	}
	dropRejects := func(ctx context.Context, expired history.Digest) error {
		if expired.Rejected == 0 {
			return nil
		}
		return runs.Ledger.Remove(ctx, "rejects/"+expired.Run)
	}
	keep := cmp.Or(runs.Config().Staging.KeepRuns, defaultKeepRuns)
	if err := runs.History.Expire(ctx, runs.Now().Add(-keep), dropRejects); err != nil {
		return err
	}
	return runs.History.DoChores(ctx, func(ctx context.Context, chore history.Chore) (bool, error) {
		return doChore(ctx, runs, chore)
	})
}

func doChore(ctx context.Context, runs *run.Service, chore history.Chore) (isFinished bool, err error) {
	journal, err := runs.Ledger.Journal(ctx, chore.Run)
	if err != nil {
		return false, err
	}
	closed, isClosed := journal.Find(run.ClosedStep)
	isGone := len(journal.Entries) == 0
	if !isGone && (!isClosed || runs.Now().Sub(closed.At) < ledger.Grace) {
		return false, nil
	}
	ending, err := journal.Ending()
	for key, ticket := range ending.Tickets {
		if ticket.Held && err == nil {
			err = runs.Ledger.Turns(key).Prune(ctx, ticket.Number)
		}
	}
	if err == nil && chore.Expired && !isGone {
		err = runs.DropCopies(ctx, journal)
	}
	switch {
	case err != nil:
	case chore.Expired:
		err = runs.Ledger.RemoveRun(ctx, chore.Run)
	case !isGone:
		err = journal.Pack(ctx)
	}
	return err == nil, err
}

// fold brings the history's index up to date.
func fold(ctx context.Context, runs *run.Service, released int) error {
	return blob.Together(ctx,
		runs.History.Fold,
		func(ctx context.Context) error { return foldReleased(ctx, runs, released) })
}

// foldReleased moves runs out of the list of format 1. One that has not ended stays for the time.
func foldReleased(ctx context.Context, runs *run.Service, most int) error {
	records, err := runs.Ledger.List(ctx, history.ReleasedFolder, "", most)
	if err != nil || len(records) == 0 {
		return err
	}
	ended := make([]history.Ended, len(records))
	err = blob.Each(ctx, records, func(ctx context.Context, i int, record ledger.Record) (err error) {
		ended[i], err = releasedListing(ctx, runs, record)
		return err
	})
	if err != nil {
		return err
	}
	var moved []ledger.Record
	for i, record := range records {
		if ended[i].Released {
			moved = append(moved, record)
		}
	}
	ended = slices.DeleteFunc(ended, func(listed history.Ended) bool { return !listed.Released })
	if err := runs.History.Insert(ctx, ended); err != nil {
		return err
	}
	return runs.Ledger.Delete(ctx, moved...)
}

func releasedListing(ctx context.Context, runs *run.Service, record ledger.Record) (history.Ended, error) {
	id, _ := history.ReleasedRun(record)
	r, err := runs.Open(ctx, id)
	if failure.KindOf(err) == failure.KindNotFound {
		return history.Ended{}, runs.Ledger.Delete(ctx, record)
	}
	if err != nil || !r.Ended() {
		return history.Ended{}, err
	}
	listed, err := listingOf(ctx, r, !r.Journal.HasBulk())
	listed.Released, listed.Repeatable = true, r.Order.IsRepeatable()
	return listed, err
}
