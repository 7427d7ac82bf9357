package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// OpenFolder lists the runs that are not closed.
const OpenFolder = "open/"

// start is one delivery of a request.
type start struct {
	*Service
	request order.Request
	journal *ledger.Journal
}

func newStart(service *Service, request order.Request) start {
	id := request.ID()
	if request.Identity == "" {
		id = ledger.Key(rand.Text())
	}
	return start{Service: service, request: request, journal: service.Ledger.KnownJournal(id)}
}

func (s start) run(ctx context.Context) (Report, error) {
	r, err := s.hold(ctx)
	if gone, isGone := errors.AsType[*expired](err); isGone {
		return gone.report(s), nil
	}
	if err != nil {
		return Report{}, err
	}
	if r.Order.Digest != s.request.Digest {
		return Report{}, failure.Conflict("run %s was started by another request with this Idempotency-Key", r.ID)
	}
	if r.Ended() {
		return r.Report()
	}
	if err := s.launch(ctx, r); err != nil {
		// The caller gets no ID and will ask again, which with no Identity is a second run of the same rows.
		if s.request.Identity == "" {
			s.Abandon(ctx, r.ID)
		}
		return Report{}, err
	}
	return r.Report()
}

// expired says that a request has had its run, which is no longer in the history.
type expired struct{ status Status }

func (*expired) Error() string {
	return "the run is older than staging.keep_runs, so only its status is kept"
}

func (e *expired) report(s start) Report {
	report := Report{Run: s.journal.Run, Pipeline: s.request.Pipeline, Status: e.status, Notes: []string{e.Error()}}
	if !report.Status.OK() {
		report.Error = &Problem{Message: e.Error()}
	}
	return report.withEmptyLists()
}

func (s start) checkExpired(ctx context.Context) error {
	if !s.request.IsRepeatable() {
		return nil
	}
	statuses, err := s.History.Expired(ctx, s.journal.Run)
	if status := statuses[s.journal.Run]; status != "" {
		return &expired{Status(status)}
	}
	return err
}

// hold proposes the order unasked, since most requests are a run's first. It asks first only where proposing
// would store a body, or look for files, again.
func (s start) hold(ctx context.Context) (*Run, error) {
	var err error
	isKnown := len(s.journal.Entries) > 0
	if isKnown || (s.request.Identity != "" && s.request.NeedsPinning()) {
		_, err = s.journal.Refresh(ctx)
	}
	if err == nil && len(s.journal.Entries) == 0 {
		err = s.propose(ctx)
	}
	if errors.Is(err, step.ErrOvertaken) {
		_, err = s.journal.Refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	return hold(s.Service, s.journal)
}

func (s start) propose(ctx context.Context) error {
	if err := s.checkExpired(ctx); err != nil {
		return err
	}
	if err := s.claimCopies(ctx); err != nil {
		return err
	}
	o, err := order.Prepare(s.Config(), s.journal.Run, s.request, s.Now())
	// A body is kept even if it is refused, where no caller has it.
	if (err == nil && o.Refusal == "") || (o.Unattended && o.Body != nil) {
		var unpinned error
		o.Files, unpinned = s.pinInput(ctx)
		err = failure.Join(unpinned, err)
	}
	if failure.Final(err) && o.Unattended {
		o.Refusal = cmp.Or(o.Refusal, err.Error())
	} else if err != nil {
		return err
	}
	if err := s.journal.Note(ctx, startStep, s.Now(), o); err != nil {
		return err
	}
	if o.Waits {
		return s.journal.Append(ctx, waitsStep, s.Now(), o.Inbox)
	}
	return s.journal.Flush(ctx)
}

func (s start) pinInput(ctx context.Context) ([]source.File, error) {
	if s.request.Body != nil {
		return s.storeBody(ctx, *s.request.Body)
	}
	pinned, err := files.Pin(ctx, s.Store, s.request.Files)
	if errors.Is(err, blob.ErrNotFound) {
		return s.request.Files, failure.Invalid("%w", err)
	}
	// The files of a batch are in the order in which they were made. So are messages.
	if !s.request.Batch && source.CountMessages(pinned) == 0 {
		pinned = files.Sorted(pinned)
	}
	return pinned, err
}

func (s start) storeBody(ctx context.Context, body order.Body) ([]source.File, error) {
	folder := s.Uploads(s.request.Pipeline) + "_bodies/"
	isPaused, err := s.Inboxes.IsPaused(ctx, s.request.Pipeline)
	if err != nil {
		return nil, err
	}
	if isPaused {
		folder = s.Root + files.KeptFolder // A pause may outlast an upload.
	}
	uri := fmt.Sprintf("%s%s-%s", folder, s.journal.Run, rand.Text())
	stored, err := s.Store.WriteNew(ctx, uri, body.Content)
	file := source.File{Object: stored, Label: order.BodyLabel, Body: body.Format}
	if body.Message != nil {
		message := *body.Message
		message.Offset, message.Size = 0, stored.Size
		file.Messages = []source.Message{message}
	}
	return []source.File{file}, err
}

func (s start) launch(ctx context.Context, r *Run) error {
	if err := s.markOpen(ctx, r.ID); err != nil {
		return err
	}
	// What is wrong with the run is for its finalizer to report.
	err := takePlace(ctx, r)
	switch {
	case err != nil && !failure.Final(err):
		return err
	case r.Journal.Has(waitsStep):
		return r.remindInbox(ctx)
	}
	return s.Queue.Wake(ctx, r.ID, "start", 0)
}
