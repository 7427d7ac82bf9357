package run

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
)

// turns gets a run what it must have to itself.
type turns struct {
	*Run
	// watching says that the watchdog is looking.
	watching bool
}

// keys are the source's and then the sink's. Every run takes them in this order, each only once it has the one
// before, so no two can wait for each other.
func (t turns) keys() []string {
	keys := slices.Clip(t.parts.Pipe.Source.Traits().Turns)
	if name := t.parts.Sink.Traits().Turn; name != "" {
		keys = append(keys, ledger.Key(name))
	}
	return keys
}

func (t turns) ticket(ctx context.Context, key string) (int64, error) {
	return step.Note(ctx, t.steps, ledger.TicketStep+key, func() (int64, error) {
		return t.service.Ledger.Turns(key).Take(ctx, t.ID)
	})
}

// firstTicket gives 0 to a run that takes no turns.
func (t turns) firstTicket(ctx context.Context) (int64, error) {
	keys := t.keys()
	if len(keys) == 0 {
		return 0, nil
	}
	return t.ticket(ctx, keys[0])
}

// await returns nil once the run has the turn for each key.
func (t turns) await(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if err := t.awaitOne(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// have reports whether the run has all its turns without waiting.
func (t turns) have(ctx context.Context) (bool, error) {
	for _, key := range t.keys() {
		if ahead, err := t.ahead(ctx, key); ahead != "" || err != nil {
			return false, err
		}
	}
	return true, nil
}

// ahead gives the run that this one waits for, or notes that it has the turn.
func (t turns) ahead(ctx context.Context, key string) (string, error) {
	ticket, err := t.ticket(ctx, key)
	if err != nil || t.Journal.Has(ledger.TurnStep+key) {
		return "", err
	}
	ahead, err := t.service.Ledger.Turns(key).Ahead(ctx, ticket)
	if ahead == t.ID && err == nil {
		// An earlier ticket of its own is void once this one is stored.
		if err = t.Journal.Flush(ctx); err == nil {
			ahead, err = t.service.Ledger.Turns(key).Ahead(ctx, ticket)
		}
	}
	if ahead != "" || err != nil {
		return ahead, err
	}
	return "", step.Mark(ctx, t.steps, ledger.TurnStep+key)
}

func (t turns) awaitOne(ctx context.Context, key string) error {
	ahead, err := t.ahead(ctx, key)
	if ahead == "" || err != nil {
		return err
	}
	err = step.Mark(ctx, t.steps, ledger.WaitingStep+key)
	if err == nil {
		err = t.steps.Halted(ctx)
	}
	if err == nil && t.watching {
		err = t.service.Queue.Revive(ctx, ahead, t.ID, t.Started()) // Its own tasks may all be lost.
	}
	if err != nil {
		return err
	}
	return &step.Wait{For: "run " + ahead}
}

// pass wakes the next run in each queue. It follows the result, which is what frees the turn.
func (t turns) pass(ctx context.Context, ending ledger.Ending) error {
	for key, ticket := range ending.Tickets {
		next, err := t.service.Ledger.Turns(key).Behind(ctx, ticket.Number)
		if err == nil && next != "" {
			err = t.service.Queue.Wake(ctx, next, "after "+t.ID+key, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
