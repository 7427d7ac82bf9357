package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// parting is what became of a run's files.
type parting struct {
	// decided are those whose fate is the run's own.
	decided []source.File
	// alone left a batch, and go on by themselves.
	alone []source.File
	// back is the Place of the first that goes back to the inbox, or 0.
	back int
	// counts are those of the files that have runs of their own, by run.
	counts map[string]pipe.Counts
}

// partingOf needs the whole of the run's plan. With split, all the files go back.
func partingOf(ctx context.Context, r *Run, split bool) (p parting, err error) {
	if split {
		return parting{back: 1}, nil
	}
	var work pipe.Work
	var last pipe.Round
	if r.Order.Batch || r.Order.Filled.FollowsFolder() {
		work, err = r.plan.read(ctx, r.Journal, PlanStep)
	}
	if err != nil || !r.Order.Batch {
		p.decided = work.Files()
	} else {
		last, err = r.lastRound.read(ctx, r.Journal, LastRoundStep(r.Journal))
	}
	if err != nil || r.Order.Filled.FindsOwnInput() {
		return p, err
	}
	all, err := r.Files(ctx)
	if last.Seal != nil {
		p.counts = last.Seal.Guests
	}
	if back := last.Back(work); len(back) > 0 {
		p.back = back[0].Place
	}
	p.alone = last.Alone(work)
	isAlone := map[string]bool{}
	for _, file := range p.alone {
		isAlone[fmt.Sprint(file.ID(), file.Place)] = true
	}
	p.decided = slices.DeleteFunc(slices.Clone(all), func(file source.File) bool {
		return isAlone[fmt.Sprint(file.ID(), file.Place)] || (p.back > 0 && file.Place >= p.back)
	})
	return p, err
}

// own leaves out the files that have runs of their own.
func own(files []source.File) []source.File {
	return slices.DeleteFunc(slices.Clone(files), func(file source.File) bool { return file.Run != "" })
}

func namesOf(files []source.File) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name()
		if len(files) > 1 && len(file.Messages) > 0 {
			names[i] = file.Label // They are too many to name.
		}
	}
	return slices.Compact(names)
}

// sqlPosition marks the error of SQL that could not be compiled, whatever the rows.
var sqlPosition = regexp.MustCompile(`\[\d+:\d+\]`)

// mayBeOneFiles reports whether what failed a run of many files could be the fault of only some.
func mayBeOneFiles(cause error) bool {
	_, isStopped := errors.AsType[*step.Stop](cause)
	refusal := jobs.Refusal(cause)
	ofTheProject := []string{"accessDenied", "notFound", "quotaExceeded", "billingNotEnabled"}
	isOfProject := gcp.Denied(cause) || refusal.Passing() || slices.Contains(ofTheProject, refusal.Reason)
	return !isStopped && !isOfProject && !sqlPosition.MatchString(refusal.Message)
}

// sendOn gives each file that left a run of its own, which reports what is wrong with it, and ends the runs of the
// files that stayed.
func (p parting) sendOn(ctx context.Context, host *Run, result Result) error {
	err := blob.Each(ctx, p.alone, func(ctx context.Context, _ int, file source.File) error {
		if file.Run != "" {
			return host.callGuest(ctx, file.Run, Call{Late: true})
		}
		return host.startAlone(ctx, file)
	})
	if err != nil {
		return err
	}
	guests := slices.DeleteFunc(slices.Clone(p.decided), func(file source.File) bool { return file.Run == "" })
	return blob.Each(ctx, guests, func(ctx context.Context, _ int, file source.File) error {
		return host.callGuest(ctx, file.Run, Call{Result: p.shareOf(host, result.Report, file)})
	})
}

func (r *Run) callGuest(ctx context.Context, id string, how Call) error {
	guest, err := r.service.Open(ctx, id)
	if err != nil {
		return err
	}
	return guest.Call(ctx, how)
}

func (r *Run) startAlone(ctx context.Context, file source.File) error {
	request, err := r.service.RequestFor(ctx, r.Order.Request, file)
	if err != nil {
		return err
	}
	request.At = cmp.Or(request.At, r.Started())
	request.Late = true
	request.Left = r.ID
	_, err = r.service.Start(ctx, request)
	return err
}

// RequestFor asks for a run of one of a request's files, or of its one message.
func (s *Service) RequestFor(ctx context.Context, many order.Request, file source.File) (order.Request, error) {
	request := order.Request{
		Pipeline:   many.Pipeline,
		Identity:   file.ID(),
		At:         many.At,
		Params:     many.Params,
		Unattended: true,
		Once:       many.Once,
	}
	if file.Params != nil {
		request.Params = file.Params
	}
	file.Place, file.Params = 0, nil
	if len(file.Messages) == 0 {
		request.Files = []source.File{file}
		return request, nil
	}
	// The message's object may have gone since its run started.
	journal, err := s.Ledger.Journal(ctx, request.ID())
	if err != nil || len(journal.Entries) > 0 {
		return request, err
	}
	request.Body = &order.Body{Format: source.MessageBody, Message: &file.Messages[0]}
	request.Body.Content, err = file.Content(ctx, s.Store)
	return request, err
}

// shareOf gives the result of a file's own run.
func (p parting) shareOf(host *Run, whole Report, file source.File) *Result {
	share := Report{Status: whole.Status, Error: whole.Error, SharedWith: host.ID}
	counts, wasTaken := p.counts[file.Run]
	switch {
	case !whole.Status.OK():
		share.Committed = whole.Committed
	case !wasTaken:
		share.Status = Skipped
		share.Notes = []string{"an earlier run had loaded the file: see run " + host.ID}
	default:
		share.Committed = whole.Committed
		share.Rows = CountsOf(pipe.Seal{Counts: counts})
		share.Notes = []string{"it shared the commit of run " + host.ID + ", which has its cost and rejected rows"}
		if RouteOf(host.Order, host.parts).Appends && whole.Rows.Ignored == 0 {
			share.Rows.Inserted = counts.Read - counts.Rejected
		} else {
			share.Notes = append(share.Notes, "what its rows changed is counted there too")
		}
	}
	return &Result{Report: share}
}
