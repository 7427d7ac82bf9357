package operate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
)

// stalledAfter is how long a run may store nothing before operators are told.
const stalledAfter = time.Hour

// Sweep revives the runs whose tasks are all lost, and logs those that have stalled.
func Sweep(ctx context.Context, runs *run.Service) error {
	open, err := runs.Ledger.List(ctx, run.OpenFolder, "", 0)
	if err != nil {
		return err
	}
	errs := make([]error, len(open))
	_ = blob.Each(ctx, open, func(ctx context.Context, i int, record ledger.Record) error {
		unrevived := runs.Queue.Revive(ctx, record.Name, "sweep", record.Created)
		errs[i] = errors.Join(unrevived, logIfStalled(ctx, runs, record))
		return nil // One run's trouble must not keep the others from being revived.
	})
	return cmp.Or(errs...)
}

func logIfStalled(ctx context.Context, runs *run.Service, open ledger.Record) error {
	isRecent := func(record ledger.Record) bool { return runs.Now().Sub(record.Created) < stalledAfter }
	if isRecent(open) {
		return nil
	}
	records, err := runs.Ledger.List(ctx, ledger.RunFolder(open.Name), "", 0)
	if err != nil || slices.ContainsFunc(records, isRecent) {
		return err
	}
	r, err := runs.Open(ctx, open.Name)
	if failure.KindOf(err) == failure.KindNotFound {
		return runs.Ledger.Delete(ctx, open) // Its order was never stored. Storing it would list it again.
	}
	if err != nil || r.IsUncalled() {
		return err
	}
	if isBehind, err := isBehindAnother(ctx, runs.Ledger, r.Journal); isBehind || err != nil {
		return err // The run ahead answers for the wait.
	}
	slog.ErrorContext(ctx, "run stalled", "run", r.ID, "pipeline", r.Order.Pipeline)
	return nil
}

func isBehindAnother(ctx context.Context, records *ledger.Ledger, journal *ledger.Journal) (bool, error) {
	ending, err := journal.Ending()
	if err != nil {
		return false, err
	}
	for key, ticket := range ending.Tickets {
		if ticket.Held || !journal.Has(ledger.WaitingStep+key) {
			continue
		}
		if ahead, err := records.Turns(key).Ahead(ctx, ticket.Number); ahead != "" || err != nil {
			return ahead != "", err
		}
	}
	return false, nil
}
