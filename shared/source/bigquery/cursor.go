package bigquery

import (
	"context"
	"encoding/json"
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	positionStep = "position"
	// afterNone says that the caller has nothing that it has not acknowledged.
	afterNone = "none"
)

// Cursor remembers how far the runs of an incremental read have come.
type Cursor struct {
	Ledger *ledger.Ledger
	// Key stands for the pipeline, and for the parameters that choose its rows.
	Key string
	// Force starts from the beginning.
	Force bool
	// Receipt is set for a caller who may leave unnoticed.
	Receipt *Receipt
	// Table is the destination, if that is a table.
	Table table.Name
	// Regroups says that the destination replaces all rows of a value with those that are read, so that it needs
	// all that tie.
	Regroups bool
	// Idempotent says that a row which is read again does no harm.
	Idempotent bool
	// StagingDataset is empty if the connection may not write.
	StagingDataset string
}

// Receipt is what an HTTP caller says of the rows that earlier runs sent it. Cloud Run does not report a
// caller who leaves, so only this can move its cursor.
type Receipt struct {
	// After is the last run whose rows the caller has, or afterNone, or empty if it does not say.
	After string `json:"after,omitempty"`
	// Key stands for the call's Idempotency-Key, if it had one.
	Key string `json:"key,omitempty"`
}

// Position is how far an incremental read has come.
type Position struct {
	// Started says that a run has committed. Only the first reads the rows whose cursor is NULL.
	Started bool `json:"started,omitempty"`
	// Greatest is the greatest value read, if any was.
	Greatest *string `json:"greatest,omitempty"`
	// Endless counts the rows read whose cursor is sqlgen.Endless. They never move it.
	Endless int64 `json:"endless,omitempty"`
	// Ties are the rows read that have the Greatest value. Without them, others that have it are passed over.
	Ties *Ties `json:"ties,omitempty"`
}

// cursorState is a position, and the table that holds the rows up to it, if one does.
type cursorState struct {
	Position
	Table   *table.Name `json:"table,omitempty"`
	Created time.Time   `json:"created,omitzero"`
	// Unacknowledged is the run that sent rows past the position to a caller, and Key is its Receipt's.
	Unacknowledged string `json:"unacknowledged,omitempty"`
	Key            string `json:"key,omitempty"`
}

func (c *Cursor) states() ledger.Series { return c.Ledger.Series("cursors/" + c.Key) }

// sentName names the record of where the rows ended that a run sent to its caller.
func (c *Cursor) sentName(run string) string { return "sent/" + ledger.Key(c.Key, run) }

// position gives where the rows end that are known to have arrived, and not to have gone with their table.
func (c *Cursor) position(ctx context.Context, planning source.Planning) (Position, error) {
	return step.Do(ctx, planning.Steps, positionStep, func() (Position, error) {
		switch {
		case c.Force:
			return Position{}, nil
		case c.Receipt != nil && c.Receipt.After != "" && c.Receipt.After != afterNone:
			return c.after(ctx, c.Receipt.After)
		}
		return c.stored(ctx, planning)
	})
}

func (c *Cursor) stored(ctx context.Context, planning source.Planning) (Position, error) {
	var state cursorState
	if _, err := c.states().Latest(ctx, &state); err != nil {
		return Position{}, err
	}
	if err := state.checkReceipt(c.Receipt); err != nil {
		return Position{}, err
	}
	if state.Table == nil || *state.Table != c.Table {
		return state.Position, nil
	}
	now, err := planning.Table()
	if err != nil || now == nil || !now.Created.Equal(state.Created) {
		return Position{}, err
	}
	return state.Position, nil
}

// checkReceipt refuses a caller who leaves open whether the last rows reached it.
func (s cursorState) checkReceipt(receipt *Receipt) error {
	if receipt == nil || receipt.After == afterNone || s.Unacknowledged == "" {
		return nil
	}
	if receipt.Key != "" && receipt.Key == s.Key {
		return nil // It is the same call again.
	}
	return failure.New("run %s sent rows that may not have reached you: "+
		"add &after=%[1]s if you have them all, or &after=%s to get them again", s.Unacknowledged, afterNone)
}

// after gives where an earlier run of the same cursor stopped.
func (c *Cursor) after(ctx context.Context, run string) (Position, error) {
	var end Position
	found, err := c.Ledger.Get(ctx, c.sentName(run), &end)
	if err == nil && !found {
		err = failure.New("after: run %q did not read with this cursor and these parameters, "+
			"or did not send all its rows: name the last run whose rows you have", run)
	}
	return end, err
}

// move stores where the next run starts.
func (c *Cursor) move(ctx context.Context, taken source.Taken, client *bq.Client) error {
	var state, before cursorState
	if err := json.Unmarshal(taken.Memory, &state.Position); err != nil {
		return err
	}
	end := state.Position
	if ticket, err := c.states().Latest(ctx, &before); err != nil || ticket >= taken.Ticket {
		return err
	}
	if prints := end.prints(); prints != nil {
		if err := client.KeepForever(ctx, *prints); err != nil {
			return err
		}
	}
	if taken.Table != nil {
		state.Table = &taken.Table.Name
		state.Created = taken.Table.Created
	}
	journal := taken.Steps.Journal
	if c.Receipt != nil {
		if _, err := c.Ledger.Put(ctx, c.sentName(journal.Run), end); err != nil {
			return err
		}
	}
	if c.Receipt != nil && taken.Written > 0 {
		state = cursorState{Unacknowledged: journal.Run, Key: c.Receipt.Key}
		if _, err := journal.Read(positionStep, &state.Position); err != nil {
			return err
		}
	}
	// The rows have landed, so no run will start from the old position again.
	isNeeded := func(p Position) bool { return p.prints() != nil && *p.prints() == *before.prints() }
	if before.prints() != nil && !isNeeded(end) && !isNeeded(state.Position) {
		if err := client.Drop(ctx, *before.prints()); err != nil {
			return err
		}
	}
	return c.states().Supersede(ctx, taken.Ticket, state)
}
