package intake

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
)

// Format 1 has a record for each file that waits for a batch, for each batch, and for each file that has been in one.
// Any other file is known by its own run.
const (
	releasedInboxes = "inbox/"
	releasedBatches = "batches/"
	releasedTaken   = "batched/"
)

// withoutReleased leaves out the files that format 1 has dealt with. Only those from before the inbox can be.
func withoutReleased(ctx context.Context, runs *run.Service, arrivals []arrival, since time.Time) ([]arrival, error) {
	pipelines, err := runs.History.Released(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	mayBe := func(a arrival) bool {
		return a.Once && len(a.messages()) == 0 && a.Made.Before(since) && slices.Contains(pipelines, a.Pipeline)
	}
	for _, a := range arrivals {
		if mayBe(a) {
			ids = append(ids, a.ownRun())
		}
	}
	if len(ids) == 0 {
		return arrivals, nil
	}
	isKnown := make([]bool, len(ids))
	err = blob.Each(ctx, ids, func(ctx context.Context, i int, id string) (err error) {
		isKnown[i], err = runs.Ledger.Get(ctx, releasedTaken+id, new(string))
		if err == nil && !isKnown[i] {
			isKnown[i], err = runs.Ledger.HasJournal(ctx, id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	done, err := runs.History.Expired(ctx, ids...)
	for i, id := range ids {
		if isKnown[i] {
			done[id] = "known"
		}
	}
	return slices.DeleteFunc(arrivals, func(a arrival) bool { return mayBe(a) && done[a.ownRun()] != "" }), err
}

func sweepReleased(ctx context.Context, x Inboxes) error {
	records, err := x.runs.Ledger.List(ctx, releasedInboxes, "", 0)
	for i, record := range records {
		if inbox := path.Dir(record.Name); err == nil && (i == 0 || inbox != path.Dir(records[i-1].Name)) {
			err = releasedInbox{x, inbox}.empty(ctx)
		}
	}
	return err
}

// releasedInbox is an inbox of format 1.
type releasedInbox struct {
	Inboxes
	name string
}

// empty starts the last batch that was sealed, and moves the files that were in none to their inbox of today.
func (x releasedInbox) empty(ctx context.Context) error {
	if err := x.startLastBatch(ctx); err != nil {
		return err
	}
	records, err := x.runs.Ledger.List(ctx, releasedInboxes+x.name+"/", "", 0)
	if err != nil {
		return err
	}
	return blob.Each(ctx, records, func(ctx context.Context, _ int, record ledger.Record) error {
		var request order.Request
		found, err := x.runs.Ledger.Read(ctx, record, &request)
		if err != nil || !found {
			return err
		}
		isTaken, err := x.runs.Ledger.Get(ctx, releasedTaken+record.Name, new(string))
		if err == nil && !isTaken {
			err = x.move(ctx, request, record.Created)
		}
		if err != nil {
			return err
		}
		return x.runs.Ledger.Delete(ctx, record)
	})
}

func (x releasedInbox) move(ctx context.Context, request order.Request, deposited time.Time) error {
	file := request.Files[0]
	request.Identity, request.Once = "", true
	a := arrival{Request: request, Key: keyOf("f", file.Generation, request.Pipeline, file.URI), Made: deposited}
	a.Rank, a.Due = deposited, x.runs.Now().Add(time.Second).Truncate(time.Second)
	route, err := x.routers.current().routeOf(ctx, request, deposited)
	if err != nil {
		return err
	}
	return x.post.send(ctx, route.Inbox(file.Size), letter{arrival: a})
}

func (x releasedInbox) startLastBatch(ctx context.Context) error {
	var last struct {
		Request order.Request `json:"request"`
		Entries []blob.Object `json:"entries"`
	}
	number, err := x.runs.Ledger.Series(releasedBatches+x.name).Latest(ctx, &last)
	if number == 0 || err != nil {
		return err
	}
	last.Request.Unattended = true
	if _, err := x.runs.Start(ctx, last.Request); err != nil {
		return err
	}
	return blob.Each(ctx, last.Entries, func(ctx context.Context, _ int, entry blob.Object) error {
		_, err := x.runs.Ledger.Put(ctx, releasedTaken+path.Base(entry.URI), last.Request.ID())
		return err
	})
}
