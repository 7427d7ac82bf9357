package quota

import (
	"context"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"golang.org/x/sync/semaphore"
)

const (
	runningMutations = 2
	queuedMutations  = 20
)

// gate admits the statements that update or delete one table's rows.
type gate struct {
	running       *semaphore.Weighted
	outstanding   int
	inTransaction bool
}

// Turn is how a statement shares its table with others that update or delete.
type Turn int

const (
	// Shared runs beside one other statement. If both change one file, the later to end runs again.
	Shared Turn = iota
	// Alone is for such a rerun. Files here hold many partitions, so they clash more often than
	// BigQuery's do, and one that could clash again might fail where BigQuery's would not.
	Alone
	// Transaction runs alone, and fails at once if another transaction has or awaits the table.
	Transaction
)

// Await waits for a turn to update or delete a table's rows, which lasts until release is called.
func (l *Limits) Await(ctx context.Context, table catalog.Name, turn Turn) (release func(), _ error) {
	g, err := l.join(table, turn)
	if err != nil {
		return nil, err
	}
	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		g.inTransaction = g.inTransaction && turn != Transaction
		if g.outstanding--; g.outstanding == 0 {
			delete(l.gates, table)
		}
	}
	places := int64(runningMutations)
	if turn == Shared {
		places = 1
	}
	if g.running.Acquire(ctx, places) != nil {
		leave()
		return nil, context.Cause(ctx)
	}
	return func() { leave(); g.running.Release(places) }, nil
}

func (l *Limits) join(table catalog.Name, turn Turn) (*gate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gates == nil {
		l.gates = map[catalog.Name]*gate{}
	}
	if l.gates[table] == nil {
		l.gates[table] = &gate{running: semaphore.NewWeighted(runningMutations)}
	}
	g := l.gates[table]
	switch {
	case turn == Transaction && g.inTransaction:
		return nil, ConcurrentTransaction(table)
	case turn == Shared && g.outstanding >= runningMutations+queuedMutations:
		return nil, failure.ResourcesExceeded.New(
			"Resources exceeded during query execution: Too many DML statements outstanding against table %s, "+
				"limit is %d.",
			table,
			queuedMutations,
		)
	}
	g.outstanding++
	g.inTransaction = g.inTransaction || turn == Transaction
	return g, nil
}

// ConcurrentTransaction is the error of a transaction that lost a table to another writer.
func ConcurrentTransaction(table catalog.Name) error {
	return failure.InvalidQuery.New("Transaction is aborted due to concurrent update against table %s.", table)
}
