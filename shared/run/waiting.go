package run

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
)

// A run that waits in an inbox has these in its journal.
const (
	// waitsStep holds the inbox.
	waitsStep = ledger.InboxStep
	leftStep  = ledger.TurnStep + "inbox"
	// joinSignal is followed by the ID of a run that is to take its files. That one may give them back.
	joinSignal = step.SignalPrefix + "join "
	// callSignal holds a Call.
	callSignal = ledger.CallStep
)

// Call ends a run's wait in its inbox.
type Call struct {
	// Result is set if another run has taken its files. Otherwise it goes on by itself.
	Result *Result `json:"result,omitempty"`
	// These are as in a request.
	Late        bool `json:"late,omitempty"`
	SparesLoads bool `json:"spares_loads,omitempty"`
}

// inbox is the one that must hear of the run's end, if any.
func (r *Run) inbox() (string, error) {
	inbox := r.Order.Inbox
	_, err := r.Journal.Read(waitsStep, &inbox)
	return inbox, err
}

// IsUncalled reports whether the run waits in an inbox.
func (r *Run) IsUncalled() bool {
	return r.Journal.Has(waitsStep) && !r.Journal.Has(callSignal) && !r.Ended()
}

// Join asks a run that waits to let another take its files. It reports false if the run was stopped first.
func (r *Run) Join(ctx context.Context, host string) (bool, error) {
	if !r.Journal.Has(waitsStep) {
		return false, nil
	}
	if err := step.Signal(ctx, r.Journal, joinSignal+host, r.service.Now(), true, OutcomeStep); err != nil {
		return false, err
	}
	isEither := func(e ledger.Entry) bool { return e.Step == joinSignal+host || e.Step == step.StopSignal }
	first := slices.IndexFunc(r.Journal.Entries, isEither)
	return first >= 0 && r.Journal.Entries[first].Step != step.StopSignal, nil
}

// Call ends the wait of a run, unless that is done.
func (r *Run) Call(ctx context.Context, how Call) error {
	err := step.Signal(ctx, r.Journal, callSignal, r.service.Now(), how, OutcomeStep)
	if err != nil || r.Ended() {
		return err
	}
	return r.service.Queue.Wake(ctx, r.ID, "call", 0)
}

// awaitCall gives the call of a run that has waited in an inbox, and the zero one to any other.
func (r *Run) awaitCall(ctx context.Context, watching bool) (how Call, err error) {
	if !r.Journal.Has(waitsStep) {
		return how, nil
	}
	isCalled, err := r.Journal.Read(callSignal, &how)
	switch {
	case err != nil || how.Result != nil:
		return how, err
	case isCalled:
		return how, step.Mark(ctx, r.steps, leftStep)
	}
	// Once another run may have its rows, only that one's end can end it.
	hasJoined := slices.ContainsFunc(r.Journal.Entries, func(e ledger.Entry) bool {
		return strings.HasPrefix(e.Step, joinSignal)
	})
	if !hasJoined {
		err = r.steps.Halted(ctx)
	}
	if err == nil && watching && !hasJoined {
		err = r.remindInbox(ctx)
	}
	if err != nil {
		return how, err
	}
	return how, &step.Wait{For: "its inbox", Unwatched: true}
}

// remindInbox makes sure that the inbox has a run which came to it by itself.
func (r *Run) remindInbox(ctx context.Context) error {
	inbox, err := r.inbox()
	if err != nil || r.Order.Waits || r.Journal.Has(callSignal) {
		return err
	}
	return r.service.Inboxes.Hold(ctx, r, inbox)
}
