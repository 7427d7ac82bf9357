package ledger_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

func TestAnIndexIsASortedMap(t *testing.T) {
	for seed := range uint64(6) {
		records, _, store := instances()
		records.Sizes = ledger.Sizes{Root: 100 * int(seed), Leaf: 150, Branches: 3}
		ctx, r := t.Context(), rand.New(rand.NewPCG(seed, 0))
		anyKey := func() string { return fmt.Sprintf("%03d", r.IntN(400)) }
		open := func() *ledger.Index[int] { return must(ledger.OpenIndex[int](ctx, records, "x")) }
		model := map[string]int{}
		for version := range 60 {
			index, changes := open(), ledger.Changes{}
			for range r.IntN(40) {
				key := anyKey()
				changes[key], model[key] = version, version
				if r.IntN(60) < version {
					changes[key] = nil
					delete(model, key)
				}
			}
			index.Head++
			check(index.Commit(ctx, changes))
			check(index.Tidy(ctx))
			index = open()
			keys, want := []string{anyKey(), anyKey(), anyKey(), anyKey()}, maps.Clone(model)
			maps.DeleteFunc(want, func(key string, _ int) bool { return !slices.Contains(keys, key) })
			if got := must(ledger.Look[int](ctx, index, keys)); !maps.Equal(got, want) || index.Head != version+1 {
				t.Fatalf("seed %d, version %d: got %v, want %v", seed, index.Head, got, want)
			}
			from, to, limit := anyKey(), anyKey(), 1+r.IntN(200)
			var scanned, inRange []string
			check(ledger.Scan(ctx, index, from, to, func(key string, value int) bool {
				scanned = append(scanned, fmt.Sprint(key, value))
				return len(scanned) < limit
			}))
			for _, key := range slices.Sorted(maps.Keys(model)) {
				if from <= key && key < to && len(inRange) < limit {
					inRange = append(inRange, fmt.Sprint(key, model[key]))
				}
			}
			if !slices.Equal(scanned, inRange) {
				t.Fatalf("seed %d: from %s to %s gives %v, want %v", seed, from, to, scanned, inRange)
			}
		}
		everything := ledger.Changes{}
		for key := range 400 {
			everything[fmt.Sprintf("%03d", key)] = nil
		}
		for _, changes := range []ledger.Changes{everything, nil} {
			index := open()
			check(index.Commit(ctx, changes))
			check(index.Tidy(ctx))
		}
		if left := must(store.List(ctx, "gs://b/x/", "", 0)); len(left) != 1 {
			t.Errorf("seed %d: an empty index has %d objects", seed, len(left))
		}
	}
}

func TestOnlyOneChangeFollowsAVersionHoweverLateItComes(t *testing.T) {
	for _, behind := range []int{1, 2, 3} {
		records, _, _ := instances()
		ctx := t.Context()
		late := must(ledger.OpenIndex[string](ctx, records, "x"))
		for range behind {
			index := must(ledger.OpenIndex[string](ctx, records, "x"))
			check(index.Commit(ctx, ledger.Changes{"k": "in time"}))
			check(index.Tidy(ctx))
		}
		err := late.Commit(ctx, ledger.Changes{"k": "late"})
		got := must(ledger.Look[string](ctx, must(ledger.OpenIndex[string](ctx, records, "x")), []string{"k"}))
		if !errors.Is(err, ledger.ErrOvertaken) || got["k"] != "in time" {
			t.Errorf("%d behind: got %v, %v", behind, got, err)
		}
	}
}

func TestNotesAreStoredWithTheNextEntryOrNotAtAll(t *testing.T) {
	a, b, store := instances()
	ctx, winner, loser := t.Context(), a.KnownJournal("r"), b.KnownJournal("r")
	for i, journal := range []*ledger.Journal{winner, loser} {
		check(journal.Note(ctx, "plan", time.Now(), i))
	}
	check(winner.Append(ctx, "commit", time.Now(), true))
	err := loser.Append(ctx, "commit", time.Now(), true)
	var plan int
	must(loser.Read("plan", &plan))
	pages := must(store.List(ctx, "gs://b/", "", 0))
	if !errors.Is(err, ledger.ErrOvertaken) || plan != 0 || len(pages) != 1 {
		t.Errorf("the loser got %v and has plan %d, in %d pages", err, plan, len(pages))
	}
}

func TestAProcessThatSleptCannotAddToAPackedJournal(t *testing.T) {
	for _, wakesToWrite := range []bool{true, false} {
		records, _, store := instances()
		sleeper := ledger.New(&blob.Store{Driver: store.Driver}, "gs://b/")
		ctx, then := t.Context(), time.Now().Add(-ledger.Grace)
		journal := records.KnownJournal("r")
		check(journal.Append(ctx, "start", then, 0))
		stale := must(sleeper.Journal(ctx, "r"))
		check(journal.Append(ctx, "commit", then, 1))
		check(journal.Append(ctx, "closed", then, 2))
		check(journal.Pack(ctx))
		if left := must(store.List(ctx, "gs://b/", "", 0)); len(left) != 1 {
			t.Errorf("%d records are left", len(left))
		}
		if !wakesToWrite {
			must(stale.Refresh(ctx))
		} else if err := stale.Append(ctx, "commit", time.Now(), 9); !errors.Is(err, ledger.ErrOvertaken) {
			t.Errorf("it committed again: %v", err)
		}
		if !stale.Has("closed") || len(stale.Entries) != 3 {
			t.Errorf("it sees %v", stale.Entries)
		}
	}
}

func TestWritersWhoRaceAreOnlyEverOvertaken(t *testing.T) {
	records, _, _ := instances()
	ctx := t.Context()
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 300 {
				index := must(ledger.OpenIndex[int](ctx, records, "x"))
				if err := index.Commit(ctx, nil); err != nil && !errors.Is(err, ledger.ErrOvertaken) {
					t.Error(err)
				}
				check(index.Tidy(ctx))
			}
		})
	}
	writers.Wait()
}
