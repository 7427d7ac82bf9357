package intake

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/run/queue"
	"github.com/bqsluice/sluice/shared/source/files"
)

// Inboxes hold what waits. There is one for each table or folder, and one for each pipeline that writes to neither.
type Inboxes struct {
	runs    *run.Service
	post    *post
	routers *routers
	busy    *queue.Busy
}

// openInbox gives an inbox's line, and the keys of all that it has ever taken in.
func openInbox(ctx context.Context, records *ledger.Ledger, inbox string) (*ledger.Index[line], error) {
	return ledger.OpenIndex[line](ctx, records, "inboxes/"+inbox)
}

// MustWait reports whether a run that went straight for its turn would pass others, or a pause.
func (x Inboxes) MustWait(ctx context.Context, r *run.Run, inbox string) (bool, error) {
	var parcels []ledger.Record
	var isPaused bool
	err := blob.Together(ctx,
		func(ctx context.Context) (err error) {
			if inbox != run.RouteWithoutTurns(r.Order.Pipeline).Inbox(0) {
				parcels, err = x.runs.Ledger.List(ctx, ParcelsFolder+inbox+"/", "", 1)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			hasCaller := r.Order.Filled.ToCaller() && !r.Order.Unattended
			if !r.Order.Manual && !hasCaller {
				isPaused, err = x.IsPaused(ctx, r.Order.Pipeline)
			}
			return err
		})
	return len(parcels) > 0 || isPaused, err
}

// IsPaused reports whether what arrives for a pipeline waits.
func (x Inboxes) IsPaused(ctx context.Context, pipeline string) (bool, error) {
	return x.runs.Ledger.Get(ctx, pausedFolder+pipeline, new(time.Time))
}

// Hold adds a run to an inbox, unless it is or was there.
func (x Inboxes) Hold(ctx context.Context, r *run.Run, inbox string) error {
	o := r.Order
	a := arrival{Key: keyOf("r", r.Started().UnixMicro(), r.ID), Rank: r.Started(), Run: r.ID}
	a.Request = order.Request{Pipeline: o.Pipeline, Params: o.Params, Manual: o.Manual}
	// Another run would not have its settings, its time, or its files as one input.
	isPlain := !o.Manual && !o.Force && !o.Batch && o.At.IsZero() && o.Inherited == nil
	if isPlain && len(o.Files) == 1 {
		a.Files = o.Files
	}
	return x.post.send(ctx, inbox, letter{arrival: a})
}

// Flush moves an inbox on: it takes in the parcels and, if its run has ended, starts the next.
func (x Inboxes) Flush(ctx context.Context, inbox string) error {
	ctx, cancel := context.WithTimeout(ctx, x.runs.TaskBudget)
	defer cancel()
	if strings.Contains(inbox, "/") {
		return releasedInbox{x, inbox}.empty(ctx)
	}
	for {
		f := &flush{launcher: launcher{x.runs, inbox}, router: x.routers.current()}
		err := x.inTurn(ctx, f)
		if err == nil {
			err = f.finish(ctx)
		}
		if !errors.Is(err, ledger.ErrOvertaken) && (err != nil || !f.hasMore) {
			return err
		}
	}
}

func (x Inboxes) inTurn(ctx context.Context, f *flush) error {
	leave, err := x.busy.Enter(ctx, f.inbox)
	if err != nil {
		return err
	}
	defer leave()
	return f.advance(ctx)
}

// Sweep calls each inbox that has work, since its tasks may all be lost.
func (x Inboxes) Sweep(ctx context.Context) error {
	const settled = 2 * time.Second
	busy, err := listBusy(ctx, x.runs.Ledger)
	if err == nil {
		err = busy.call(ctx, x.runs, x.runs.Now().Add(-settled))
	}
	if err != nil {
		return err
	}
	return errors.Join(sweepReleased(ctx, x), x.dropStrayBodies(ctx, busy))
}

// busyInboxes are those that have a parcel, each with when its first was stored.
type busyInboxes map[string]time.Time

func listBusy(ctx context.Context, records *ledger.Ledger) (busyInboxes, error) {
	busy := busyInboxes{}
	for from := ""; ; {
		first, err := records.List(ctx, ParcelsFolder, from, 1)
		if err != nil || len(first) == 0 {
			return busy, err
		}
		inbox := path.Dir(first[0].Name)
		busy[inbox] = first[0].Created
		from = inbox + "0" // It sorts right after the slash.
	}
}

// call wakes those that have a parcel from before some time.
func (b busyInboxes) call(ctx context.Context, runs *run.Service, before time.Time) error {
	for _, inbox := range slices.Sorted(maps.Keys(b)) {
		if !b[inbox].Before(before) {
			continue
		}
		if err := runs.Queue.Flush(ctx, inbox, time.Time{}, before.String()); err != nil {
			return err
		}
	}
	return nil
}

// dropStrayBodies removes the messages whose parcel was never stored. Pub/Sub has delivered them again.
func (x Inboxes) dropStrayBodies(ctx context.Context, busy busyInboxes) error {
	const atOnce = 1000
	records, err := x.runs.Ledger.List(ctx, files.MessagesFolder, "", atOnce)
	var stray []ledger.Record
	for _, record := range records {
		if _, isBusy := busy[path.Dir(record.Name)]; !isBusy && x.runs.Now().Sub(record.Created) > ledger.Grace {
			stray = append(stray, record)
		}
	}
	return errors.Join(err, x.runs.Ledger.Delete(ctx, stray...))
}
