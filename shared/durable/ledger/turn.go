package ledger

import (
	"context"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
)

// Turns lets runs use a resource, such as a table, one at a time and in the order of their tickets.
// A turn belongs to a run, not to a process or a clock: it ends when the run has a result.
type Turns struct {
	ledger  *Ledger
	key     string
	tickets Series
}

// Turns opens the queue for the resource that a Key stands for.
func (l *Ledger) Turns(key string) Turns { return Turns{l, key, l.Series("turns/" + key)} }

// The journal steps in which a run records its ticket, that it found others ahead, and that it has the turn.
// Each is followed by the resource's key.
const (
	TicketStep  = "ticket:"
	WaitingStep = "waiting:"
	TurnStep    = "turn:"
)

// The journal steps in which a run goes to wait in an inbox, and is called out of it.
const (
	InboxStep = WaitingStep + "inbox"
	CallStep  = "signal:call"
)

// Ticket is a run's place in a queue.
type Ticket struct {
	Number int64 `json:"number"`
	// Held says that the run had the turn, so that all before it had ended.
	Held bool `json:"held,omitempty"`
}

// Ending is what the queues need of a run's result: its tickets, by key.
type Ending struct {
	Tickets map[string]Ticket `json:"tickets,omitempty"`
}

// Ending collects the journal's tickets.
func (j *Journal) Ending() (Ending, error) {
	ending := Ending{Tickets: map[string]Ticket{}}
	for _, entry := range j.Entries {
		if key, isTicket := strings.CutPrefix(entry.Step, TicketStep); isTicket {
			ticket := Ticket{Held: j.Has(TurnStep + key)}
			if _, err := j.Read(entry.Step, &ticket.Number); err != nil {
				return ending, err
			}
			ending.Tickets[key] = ticket
		}
	}
	return ending, nil
}

// ResultName names the record that ends a run. Its value embeds an Ending.
func ResultName(run string) string { return RunFolder(run) + "result" }

// Take draws a number for a run, which must record it under TicketStep. A run that dies before that may draw
// again, and the number that it did not record is void.
func (t Turns) Take(ctx context.Context, run string) (int64, error) {
	// Writers who race for one name are throttled, so the losers spread out.
	pause := gax.Backoff{Initial: 20 * time.Millisecond, Max: 2 * time.Second}
	for {
		last, err := t.tickets.Last(ctx)
		if err != nil {
			return 0, err
		}
		if number, err := t.TakeAfter(ctx, run, last); number != 0 || err != nil {
			return number, err
		}
		if err := gax.Sleep(ctx, pause.Pause()); err != nil {
			return 0, err
		}
	}
}

// Last gives the greatest number that has been drawn, or 0.
func (t Turns) Last(ctx context.Context) (int64, error) { return t.tickets.Last(ctx) }

// TakeAfter tries once for the number after one that Last has just given. It gives 0 if another run got it.
func (t Turns) TakeAfter(ctx context.Context, run string, last int64) (int64, error) {
	began := t.ledger.Now()
	if holder, err := t.Holder(ctx, last); holder == run || err != nil {
		return last, err
	}
	holder, err := Settle(ctx, t.ledger, t.tickets.Name(last+1), run)
	if holder != run || err != nil || t.ledger.mayBeTidied(began) {
		return 0, err
	}
	return last + 1, nil
}

// Prune removes the tickets before one that had the turn, whose run closed at least Grace ago.
func (t Turns) Prune(ctx context.Context, held int64) error { return t.tickets.removeBelow(ctx, held) }

// IsLive reports whether a number's run has not ended.
func (t Turns) IsLive(ctx context.Context, number int64) (bool, error) {
	state, err := t.look(ctx, number)
	return state.live, err
}

// Ahead gives the nearest run before a ticket that has not ended, or "" when the ticket has the turn.
func (t Turns) Ahead(ctx context.Context, ticket int64) (string, error) {
	for number := ticket - 1; ; number-- {
		state, err := t.look(ctx, number)
		if err != nil || state.live || state.held || state.run == "" {
			return state.waiting(), err
		}
	}
}

// Behind gives the nearest run after a ticket that has not ended, or "".
func (t Turns) Behind(ctx context.Context, ticket int64) (string, error) {
	for number := ticket + 1; ; number++ {
		state, err := t.look(ctx, number)
		if err != nil || state.live || state.run == "" {
			return state.waiting(), err
		}
	}
}

// Holder gives the run that drew a number, or "" if none has or the ticket is pruned.
func (t Turns) Holder(ctx context.Context, number int64) (run string, err error) {
	if number > 0 {
		_, err = t.ledger.Recall(ctx, t.tickets.Name(number), &run)
	}
	return run, err
}

type ticketState struct {
	run        string
	live, held bool
}

func (s ticketState) waiting() string {
	if s.live {
		return s.run
	}
	return ""
}

func (t Turns) look(ctx context.Context, number int64) (ticketState, error) {
	run, err := t.Holder(ctx, number)
	if run == "" || err != nil {
		return ticketState{}, err
	}
	var ending Ending
	if ended, err := t.ledger.Recall(ctx, ResultName(run), &ending); ended || err != nil {
		return ticketState{run: run, held: ending.Tickets[t.key] == Ticket{Number: number, Held: true}}, err
	}
	journal, err := t.ledger.Journal(ctx, run)
	if err != nil || len(journal.Entries) == 0 {
		return ticketState{run: run}, err // Its history has expired.
	}
	// A run that died before it recorded its number may then have gone to an inbox, where it could wait for the very
	// run that asks. It draws again only once it is called, and so behind that one.
	recorded := number
	if journal.Has(InboxStep) && !journal.Has(CallStep) {
		recorded = 0
	}
	_, err = journal.Read(TicketStep+t.key, &recorded)
	return ticketState{run: run, live: recorded == number}, err
}
