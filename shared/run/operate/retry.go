package operate

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// Retrier starts runs again.
type Retrier struct{ runs *run.Service }

// Retry starts a failed or cancelled run again, under today's settings, and gives the new run. If it has
// been retried already, the last try counts: one that succeeded or is still running is given as it is.
func (t Retrier) Retry(ctx context.Context, id string, force bool) (run.Report, error) {
	r, err := t.runs.Open(ctx, id)
	if err != nil {
		return run.Report{}, err
	}
	var ended run.Result
	if _, err := r.Journal.Read(run.OutcomeStep, &ended); err != nil {
		return run.Report{}, err
	}
	if !r.Ended() || ended.Report.Status.OK() {
		return r.Report()
	}
	request := t.requestAgain(r)
	later, err := t.runs.Ledger.Journal(ctx, request.ID())
	switch {
	case err != nil:
	case len(later.Entries) > 0:
		return t.Retry(ctx, later.Run, force)
	case ended.Resumable:
		request.Resume, err = json.Marshal(ended.Report)
	default:
		err = t.check(ctx, r, ended, force)
	}
	if err == nil {
		request.Files, err = filesAgain(ctx, r)
	}
	if err == nil && r.Order.OneByOne && len(request.Files) == 0 {
		err = failure.Invalid("all that run %s had came with runs of its own, so retry those", id)
	}
	if err != nil {
		return run.Report{}, err
	}
	return t.runs.Start(ctx, request)
}

func (t Retrier) requestAgain(r *run.Run) order.Request {
	request := r.Order.Afresh()
	request.Identity = order.RetryIdentity + r.ID
	request.Manual = true
	request.Digest = ""
	request.Refusal = ""
	request.Resume = nil
	if request.At.IsZero() {
		request.At = r.Started()
	}
	if _, isConfigured := t.runs.Config().Pipelines[request.Pipeline]; !isConfigured {
		request.Settings = &r.Order.Filled
	}
	return request
}

// filesAgain gives a run's files, wherever they are now.
func filesAgain(ctx context.Context, r *run.Run) ([]source.File, error) {
	if r.Order.Filled.FollowsFolder() {
		return r.Order.Files, nil
	}
	all, err := r.OwnFiles(ctx)
	if err == nil {
		err = r.Archive().Find(ctx, all)
	}
	if r.Order.Batch {
		all = source.Apart(all) // With no inbox to go back to, a message must be able to leave alone.
	}
	return all, err
}

// Risk is harm that an action could do, which an operator may choose to accept.
type Risk string

func (r Risk) Error() string { return string(r) }

func (r Risk) refusal() error { return failure.Conflict("%w: use --force to go on all the same", r) }

// refuseRetry tells why no retry of a run could make sense, if none could.
func refuseRetry(r *run.Run) error {
	switch {
	case strings.HasPrefix(r.Order.Identity, order.DueIdentity):
		return failure.Invalid("run %s only says that a file did not come; the file gets a run when it does", r.ID)
	case r.Order.Filled.ToCaller() && !r.Order.Unattended:
		return failure.Invalid("run %s sent its rows to its caller, so only the caller can ask again", r.ID)
	}
	return nil
}

// check refuses a retry that could repeat or undo something, unless it is forced.
func (t Retrier) check(ctx context.Context, r *run.Run, ended run.Result, force bool) error {
	p, refused := r.Order.Filled, refuseRetry(r)
	switch {
	case force || refused != nil:
		return refused
	case ended.Report.Committed:
		return Risk("run " + r.ID + " took effect in part, and a retry starts over, " +
			"so look at its error first").refusal()
	case p.FindsOwnInput():
		return nil // Its input is read afresh.
	}
	parts, err := r.Build(ctx)
	if err != nil {
		return nil // The retry reports it, or today's config has mended it.
	}
	traits := parts.Sink.Traits()
	if traits.Turn == "" || traits.Appends {
		return nil
	}
	key := ledger.Key(traits.Turn)
	return t.checkLater(ctx, t.runs.Ledger.Turns(key), ended.Tickets[key].Number, ended.Report)
}

// checkLater refuses to go over a later run's rows. A run that has no ticket goes by the time.
func (t Retrier) checkLater(ctx context.Context, turns ledger.Turns, ticket int64, own run.Report) error {
	number, err := turns.Last(ctx)
	for ; number > ticket && err == nil; number-- {
		var later run.Report
		later, err = t.holderOf(ctx, turns, number)
		isEarlier := later.Status != run.Running && later.FinishedAt.Before(own.StartedAt) && later.Run != own.Left
		switch {
		case failure.KindOf(err) == failure.KindNotFound:
			return Risk("later runs came to the same destination, and a retry could overwrite their rows").refusal()
		case err != nil || (ticket == 0 && isEarlier):
			return err
		case later.Committed || later.Status == run.Running:
			return Risk("run " + later.Run + " came later to the same destination, " +
				"and a retry could overwrite its rows").refusal()
		}
	}
	return err
}

// holderOf finds nothing once the ticket has been pruned.
func (t Retrier) holderOf(ctx context.Context, turns ledger.Turns, number int64) (run.Report, error) {
	holder, err := turns.Holder(ctx, number)
	if err != nil {
		return run.Report{}, err
	}
	return History(t).ownReport(ctx, holder)
}
