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
	"github.com/bqsluice/sluice/shared/run/order"
)

// History reads what the ledger holds of runs.
type History struct{ runs *run.Service }

// Report gives a run's report as it stands, and how its retries stand.
func (h History) Report(ctx context.Context, id string) (run.Report, error) {
	report, err := h.ownReport(ctx, id)
	if err != nil {
		return report, err
	}
	return report, h.followRetries(ctx, &report)
}

func (h History) followRetries(ctx context.Context, report *run.Report) error {
	for last := *report; last.Status == run.Failed || last.Status == run.Cancelled; {
		retry := order.Request{Pipeline: last.Pipeline, Identity: order.RetryIdentity + last.Run}
		next, err := h.ownReport(ctx, retry.ID())
		if failure.KindOf(err) == failure.KindNotFound {
			return nil
		}
		if err != nil {
			return err
		}
		last, report.RetriedBy, report.RetryStatus = next, next.Run, next.Status
	}
	return nil
}

func (h History) ownReport(ctx context.Context, id string) (run.Report, error) {
	if run.IsID(id) {
		var ended run.Result
		if found, err := h.runs.Ledger.Get(ctx, ledger.ResultName(id), &ended); found || err != nil {
			return ended.Report, err
		}
	}
	r, err := h.runs.Open(ctx, id)
	if err != nil {
		return run.Report{}, err
	}
	return r.Report()
}

// Filter chooses runs. Its zero value gives the newest hundred.
type Filter struct {
	Pipeline string
	Status   run.Status
	// File is a text in the name of a file that the run decided, or a glob that matches it.
	File string
	// Since and Until bound the run's start. Until is not included.
	Since, Until time.Time
	// Page is where an earlier call said to go on.
	Page  string
	Limit int
}

// List gives reports, newest first, and the Page that follows, if there is one.
func (h History) List(ctx context.Context, filter Filter) (reports []run.Report, page string, err error) {
	const defaultLimit = 100
	limit := cmp.Or(filter.Limit, defaultLimit)
	var digests []history.Digest
	err = h.Digests(ctx, filter, func(digest history.Digest) bool {
		if len(digests) == limit {
			page = digest.Place()
			return false
		}
		digests = append(digests, digest)
		return true
	})
	if err != nil {
		return nil, "", err
	}
	reports = make([]run.Report, len(digests))
	err = blob.Each(ctx, digests, func(ctx context.Context, i int, digest history.Digest) (err error) {
		reports[i], err = h.Report(ctx, digest.Run)
		return err
	})
	// A run may have ended meanwhile.
	isOther := func(report run.Report) bool { return report.Status != cmp.Or(filter.Status, report.Status) }
	return slices.DeleteFunc(reports, isOther), page, err
}

// Digests visits the chosen runs, newest first, for as long as visit returns true. It takes no Limit, and reads no
// report of a run that has ended, so it suits sums over a long time.
func (h History) Digests(ctx context.Context, filter Filter, visit func(history.Digest) bool) error {
	query := history.Query{
		Pipeline: filter.Pipeline,
		Status:   string(filter.Status),
		File:     filter.File,
		Since:    filter.Since,
		Until:    filter.Until,
		From:     filter.Page,
	}
	// A run leaves its record before it stops being open, so in this order none is missed.
	open, err := h.open(ctx, query)
	if err == nil {
		err = fold(ctx, h.runs, releasedPerListing)
	}
	if err != nil {
		return err
	}
	more := true
	err = h.runs.History.Each(ctx, query, func(ended history.Digest) bool {
		for ; more && len(open) > 0 && open[0].Place() <= ended.Place(); open = open[1:] {
			more = open[0].Run == ended.Run || visit(open[0])
		}
		more = more && visit(ended)
		return more
	})
	for ; more && err == nil && len(open) > 0; open = open[1:] {
		more = visit(open[0])
	}
	return err
}

// open gives the chosen runs that are not closed, newest first.
func (h History) open(ctx context.Context, query history.Query) ([]history.Digest, error) {
	records, err := h.runs.Ledger.List(ctx, run.OpenFolder, "", 0)
	if err != nil {
		return nil, err
	}
	isChosen := query.Matcher()
	digests := make([]history.Digest, len(records))
	err = blob.Each(ctx, records, func(ctx context.Context, i int, record ledger.Record) error {
		r, err := h.runs.Open(ctx, record.Name)
		if failure.KindOf(err) == failure.KindNotFound {
			return nil // Its order is on its way.
		}
		if err != nil {
			return err
		}
		listed, err := listingOf(ctx, r, query.File != "" && !r.Ended())
		if err == nil && isChosen(listed) {
			digests[i] = listed.Digest
		}
		return err
	})
	digests = slices.DeleteFunc(digests, func(digest history.Digest) bool { return digest.Run == "" })
	slices.SortFunc(digests, func(a, b history.Digest) int { return cmp.Compare(a.Place(), b.Place()) })
	return digests, err
}

// listingOf has only the files that the run's report names, unless all are wanted.
func listingOf(ctx context.Context, r *run.Run, allFiles bool) (history.Ended, error) {
	report, err := r.Report()
	listed := history.Ended{Digest: report.Digest(), Files: report.Files, Routine: report.IsRoutine()}
	if err != nil || !allFiles {
		return listed, err
	}
	files, err := r.OwnFiles(ctx)
	listed.Files = nil
	for _, file := range files {
		listed.Files = append(listed.Files, file.Name())
	}
	return listed, err
}

// Unlist takes a run that has ended out of the listings. Its ID still finds it.
func (h History) Unlist(ctx context.Context, report run.Report) error {
	return h.runs.History.Unlist(ctx, report.Digest())
}

// Progress gives how many of the present round's shards have ended, out of how many, and the last step taken.
func (h History) Progress(ctx context.Context, id string) (ended, total int, lastStep string, err error) {
	r, err := h.runs.Open(ctx, id)
	if err != nil {
		return 0, 0, "", err
	}
	last, err := lastRound(r)
	if err != nil {
		return 0, 0, "", err
	}
	ended, total, err = run.CountEnded(ctx, r, last)
	return ended, total, stepTitle(r.Journal.Entries[len(r.Journal.Entries)-1].Step), err
}
