package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

// indexes keeps the indexes that were used last, within a budget. Each is built once, however many wait for it.
type indexes struct {
	building singleflight.Group
	mu       sync.Mutex
	loaded   *lru.Cache[string, loaded]
}

type loaded struct {
	index   *index
	bytes   int64
	lookup  string
	rowsKey string
}

// rowsKey is the same for snapshots that hold the same rows.
func rowsKey(snapshot Snapshot) string {
	if snapshot.File != nil {
		return ledger.Key(snapshot.File.URI, snapshot.File.Generation)
	}
	return ledger.Key(snapshot.Result, snapshot.Version)
}

func (c *indexes) holds(snapshot Snapshot) bool {
	for _, held := range c.loaded.Values() {
		if held.rowsKey == rowsKey(snapshot) {
			return true
		}
	}
	return false
}

func (c *indexes) get(spec Spec, snapshot Snapshot, load func() (loaded, error)) (*index, error) {
	lookup, badSpec := spec.key(nil)
	defaults, badDefaults := json.Marshal(snapshot.Defaults)
	if err := cmp.Or(badSpec, badDefaults); err != nil {
		return nil, err
	}
	key := lookup + rowsKey(snapshot) + string(defaults)
	built, err, _ := c.building.Do(key, func() (any, error) {
		if held, ok := c.loaded.Get(key); ok {
			return held, nil
		}
		c.makeRoom(lookup, spec.budget())
		held, err := load()
		if err == nil {
			held.lookup = lookup
			held.rowsKey = rowsKey(snapshot)
			c.loaded.Add(key, held)
		}
		return held, err
	})
	return built.(loaded).index, err
}

// makeRoom lets go of the lookup's earlier indexes, and of the least used others beyond the budget.
func (c *indexes) makeRoom(lookup string, budget int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys := c.loaded.Keys()
	for i := len(keys) - 1; i >= 0; i-- {
		held, _ := c.loaded.Peek(keys[i])
		if held.lookup == lookup || held.bytes > budget {
			c.loaded.Remove(keys[i])
		} else {
			budget -= held.bytes
		}
	}
}

// loadIndex reads a cached snapshot into memory.
func loadIndex(ctx context.Context, from fetcher, snapshot Snapshot, defaults []arrow.Array) (loaded, error) {
	keys := rows.NewGathered(snapshot.Keys.Arrow())
	returns := rows.NewGathered(snapshot.Returns.Arrow())
	pick := func(batch rows.Batch, wanted schema.Schema) (columns []arrow.Array) {
		for _, column := range wanted {
			columns = append(columns, batch.Record.Column(snapshot.Columns.Index(column.Name)))
		}
		return columns
	}
	err := from.readCached(ctx, snapshot, func(batch rows.Batch) error {
		// BigQuery's measure, by which the source was admitted, leaves out offsets and NULLs.
		const slack = 4
		return errors.Join(
			keys.Add(pick(batch, snapshot.Keys), batch.Len()),
			returns.Add(pick(batch, snapshot.Returns), batch.Len()),
			tooLarge(from.spec, int64(keys.Bytes+returns.Bytes)/slack, from.spec.maxBytes(), "the source's rows"))
	})
	if err != nil {
		return loaded{}, err
	}
	keyColumns, badKeys := keys.Columns(nil)
	returnColumns, badReturns := returns.Columns(defaults)
	if err := cmp.Or(badKeys, badReturns); err != nil {
		return loaded{}, err
	}
	built := newIndex(keyColumns, returnColumns, from.spec.ops(), keys.Count, from.spec.open()...)
	return loaded{index: built, bytes: int64(keys.Bytes + returns.Bytes)}, nil
}
