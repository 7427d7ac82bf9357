package intake

import (
	"context"
	"maps"
	"slices"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// launcher starts the runs that an inbox has decided on. Each method is safe to repeat.
type launcher struct {
	runs  *run.Service
	inbox string
}

// tend gives the result of a launch that has ended. It makes sure that any other is under way, which may take driving
// a run.
func (x launcher) tend(ctx context.Context, l launch) (result *run.Result, toDrive *run.Run, err error) {
	if isEnded, err := x.runs.Ledger.Recall(ctx, ledger.ResultName(l.run()), &result); isEnded || err != nil {
		return result, nil, err
	}
	r, err := x.runs.Open(ctx, l.run())
	isMissing := failure.KindOf(err) == failure.KindNotFound
	if err != nil && !isMissing {
		return nil, nil, err
	}
	if isMissing || r.IsUncalled() {
		toDrive, isOver, err := x.start(ctx, l)
		if isOver {
			result = &run.Result{}
		}
		return result, toDrive, err
	}
	return nil, nil, x.runs.Queue.Watch(ctx, r.ID, r.Started()) // Whoever drove it may have died.
}

// start gives the run that must be driven, if any, and reports whether nothing is left to wait for.
func (x launcher) start(ctx context.Context, l launch) (toDrive *run.Run, isOver bool, err error) {
	first := l.Arrivals[0]
	var request order.Request
	switch {
	case l.Identity != "":
		request, err = x.sharedRequest(ctx, l)
		if err == nil && len(request.Files) == 0 {
			return nil, true, nil
		}
	case first.Run != "":
		guest, err := x.guest(ctx, first)
		if guest == nil || err != nil {
			return nil, err == nil, err
		}
		err = guest.Call(ctx, run.Call{Late: l.Late, SparesLoads: l.SparesLoads})
		return nil, guest.Ended(), err
	default:
		request, err = x.ownRequest(ctx, first)
	}
	if err != nil {
		return nil, false, err
	}
	request.Inbox, request.Late, request.SparesLoads = x.inbox, l.Late, l.SparesLoads
	toDrive, err = x.runs.Prepare(ctx, request)
	return toDrive, err == nil && toDrive.Ended() && l.Identity == "", err
}

func (x launcher) startLoose(ctx context.Context, l launch) error {
	toDrive, _, err := x.start(ctx, l)
	if toDrive == nil || err != nil {
		return err
	}
	return x.runs.Queue.Wake(ctx, toDrive.ID, "start", 0)
}

func (x launcher) ownRequest(ctx context.Context, a arrival) (order.Request, error) {
	if len(a.Files) == 0 {
		return a.Request, nil
	}
	return x.runs.RequestFor(ctx, a.Request, a.Files[0])
}

// guest gives an arrival's own run, and first stores it if the inbox made it up. It is nil if that has expired.
func (x launcher) guest(ctx context.Context, a arrival) (*run.Run, error) {
	if a.Once {
		request, err := x.ownRequest(ctx, a)
		if err != nil {
			return nil, err
		}
		request.Inbox, request.Waits = x.inbox, true
		return x.runs.Prepare(ctx, request)
	}
	guest, err := x.runs.Open(ctx, a.Run)
	if failure.KindOf(err) == failure.KindNotFound {
		return nil, nil
	}
	return guest, err
}

// sharedRequest leaves out the runs that were stopped before they could join.
func (x launcher) sharedRequest(ctx context.Context, l launch) (order.Request, error) {
	first := l.Arrivals[0]
	request := order.Request{
		Pipeline:   first.Pipeline,
		Identity:   l.Identity,
		Params:     first.Params,
		Files:      make([]source.File, len(l.Arrivals)),
		Batch:      true,
		OneByOne:   first.Due.IsZero() || len(first.messages()) > 0,
		Unattended: true,
		Once:       true,
	}
	id := request.ID()
	err := blob.Each(ctx, l.Arrivals, func(ctx context.Context, i int, a arrival) error {
		if hasJoined, err := x.join(ctx, a, id); !hasJoined || err != nil {
			return err
		}
		file := a.Files[0]
		file.Place, file.Run = i+1, a.Run
		if !maps.Equal(a.Params, first.Params) {
			file.Params = a.Params
		}
		if file.Label == order.BodyLabel {
			file.Label += " of run " + a.Run
		}
		request.Files[i] = file
		return nil
	})
	request.Files = slices.DeleteFunc(request.Files, func(file source.File) bool { return file.Place == 0 })
	return request, err
}

func (x launcher) join(ctx context.Context, a arrival, host string) (bool, error) {
	if a.Run == "" {
		return true, nil
	}
	guest, err := x.guest(ctx, a)
	if guest == nil || err != nil {
		return false, err
	}
	if hasJoined, err := guest.Join(ctx, host); hasJoined || err != nil {
		return hasJoined, err
	}
	return false, guest.Call(ctx, run.Call{Late: true})
}
