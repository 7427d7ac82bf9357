package run

import (
	"context"
	"errors"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/source"
)

// takePlace gets a run its first ticket, or a place in an inbox. It comes at the start, so that runs commit in the
// order in which they arrived. The finalizer may be at work already, and would draw a ticket only after later runs
// had theirs, so this goes on until one is recorded.
func takePlace(ctx context.Context, r *Run) error {
	o := r.Order
	if o.Refusal != "" || o.Resume != nil || o.Inbox != "" || o.Late {
		return nil
	}
	if err := r.CheckOrder(); err != nil {
		return err
	}
	if _, err := r.Build(ctx); err != nil {
		return nil // The finalizer will meet the same error.
	}
	place := placing{Run: r, route: RouteOf(o, r.parts)}
	if keys := (turns{Run: r}).keys(); len(keys) > 0 {
		place.key = keys[0]
	}
	for !place.isTaken() {
		if err := place.try(ctx); !errors.Is(err, step.ErrOvertaken) {
			return err
		}
		if _, err := r.Journal.Refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}

type placing struct {
	*Run
	route Route
	// key is that of the run's first turn, if it takes any.
	key string
}

func (p placing) isTaken() bool {
	j := p.Journal
	return j.Has(ledger.TicketStep+p.key) || j.Has(waitsStep) || p.Ended() || j.Has(step.StopSignal)
}

// try draws once. Whoever loses the race for a number is one of a crowd.
func (p placing) try(ctx context.Context) error {
	inbox, queue := p.route.Inbox(p.inputBytes()), p.service.Ledger.Turns(p.key)
	drawsNow := p.key != "" && !p.route.IsLarge(p.inputBytes())
	var mustWait, isCrowded bool
	var ticket int64
	err := blob.Together(ctx,
		func(ctx context.Context) (err error) {
			mustWait, err = p.service.Inboxes.MustWait(ctx, p.Run, inbox)
			return err
		},
		func(ctx context.Context) (err error) {
			if drawsNow {
				ticket, err = queue.Last(ctx)
			}
			if err == nil && drawsNow {
				isCrowded, err = queue.IsLive(ctx, ticket+1-Crowd)
			}
			return err
		})
	if p.Journal.Has(PlanStep) && err == nil {
		return p.drawAnyway(ctx, drawsNow)
	}
	if err != nil || (!mustWait && !drawsNow) {
		return err
	}
	if !mustWait && !isCrowded {
		ticket, err = queue.TakeAfter(ctx, p.ID, ticket)
		if err != nil {
			return err
		}
		if ticket != 0 {
			return p.steps.Record(ctx, ledger.TicketStep+p.key, ticket)
		}
	}
	return p.steps.Record(ctx, waitsStep, inbox)
}

// drawAnyway is for a run that is at work already, and so can no longer leave its input to another.
func (p placing) drawAnyway(ctx context.Context, drawsNow bool) error {
	if !drawsNow {
		return nil
	}
	if _, err := (turns{Run: p.Run}).ticket(ctx, p.key); err != nil {
		return err
	}
	return p.Journal.Flush(ctx)
}

// inputBytes is the size of the files that the run was given, or of the first of them.
func (r *Run) inputBytes() int64 { return source.Length(r.Order.Files) }
