package history

import (
	"context"
	"fmt"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

// tidiedAtOnce keeps a sweep short. The next goes on.
const tidiedAtOnce = 5000

// Chore is what is still to be done with a run's records: packing them, or removing them if it has Expired.
type Chore struct {
	Run     string `json:"run"`
	Expired bool   `json:"expired,omitempty"`
}

// choreKey has a chore wait until no process can be at work on what it knew at some time.
func choreKey(known time.Time, run string) string {
	return fmt.Sprintf("%s%019d_%s", choreKeys, known.Add(ledger.Grace).UnixNano(), run)
}

// Expire takes the runs that started before some time out of the listings, once drop has been called for each.
func (b *Book) Expire(ctx context.Context, before time.Time, drop func(context.Context, Digest) error) error {
	from, to := Query{Until: before}.bounds()
	all := listing("", "")
	return b.change(ctx, func(index *ledger.Index[head], changes ledger.Changes) error {
		var runs []Digest
		err := ledger.Scan(ctx, index, all+from, all+to, func(_ string, run Digest) bool {
			runs = append(runs, run)
			return len(runs) < tidiedAtOnce
		})
		if err != nil {
			return err
		}
		for _, run := range runs {
			run.unlist(changes)
			changes[choreKey(b.Ledger.Now(), run.Run)] = Chore{Run: run.Run, Expired: true}
			if run.Repeatable {
				changes[expiredKeys+run.Run] = run.Status
			}
		}
		return blob.Each(ctx, runs, func(ctx context.Context, _ int, run Digest) error { return drop(ctx, run) })
	})
}

// Expired gives the statuses of those runs that were Repeatable and have expired.
func (b *Book) Expired(ctx context.Context, runs ...string) (statuses map[string]string, err error) {
	keys := make([]string, len(runs))
	for i, run := range runs {
		keys[i] = expiredKeys + run
	}
	statuses = map[string]string{}
	return statuses, ledger.Again(func() error {
		index, err := b.open(ctx)
		if err != nil {
			return err
		}
		found, err := ledger.Look[string](ctx, index, keys)
		for key, status := range found {
			statuses[key[len(expiredKeys):]] = status
		}
		return err
	})
}

// DoChores calls do for each chore that is due. One that it does not finish is put off.
func (b *Book) DoChores(ctx context.Context, do func(context.Context, Chore) (finished bool, err error)) error {
	return b.change(ctx, func(index *ledger.Index[head], changes ledger.Changes) error {
		now := b.Ledger.Now()
		var chores []Chore
		err := ledger.Scan(ctx, index, choreKeys, choreKey(now.Add(-ledger.Grace), ""), func(key string, c Chore) bool {
			changes[key] = nil
			chores = append(chores, c)
			return len(chores) < tidiedAtOnce
		})
		if err != nil {
			return err
		}
		isFinished := make([]bool, len(chores))
		err = blob.Each(ctx, chores, func(ctx context.Context, i int, chore Chore) (err error) {
			isFinished[i], err = do(ctx, chore)
			return err
		})
		for i, chore := range chores {
			key := choreKey(now, chore.Run)
			if !isFinished[i] && (chore.Expired || changes[key] == nil) {
				changes[key] = chore
			}
		}
		return err
	})
}
