// Package history lists the runs that have ended. Each leaves a record, and many of those are folded into an index at
// once, where a filter costs the same however many runs there are.
package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

const (
	endedFolder = "ended/"
	// ReleasedFolder lists the runs of format 1, newest first, by names that end in _ID_PIPELINE.
	ReleasedFolder = "index/"
	foldedAtOnce   = 2000
	// namesPerKey keeps a run of many files from making one large value.
	namesPerKey = 200
)

// Digest is what a listing knows of a run without reading its report.
type Digest struct {
	Run      string    `json:"run"`
	Pipeline string    `json:"pipeline"`
	Status   string    `json:"status"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	RetryOf  string    `json:"retry_of,omitempty"`
	ReplayOf string    `json:"replay_of,omitempty"`
	// The amounts are 0 for a run that shared another's commit, since that one counts them.
	Rows        int64 `json:"rows,omitempty"`
	Rejected    int64 `json:"rejected,omitempty"`
	BytesBilled int64 `json:"billed,omitempty"`
	// Repeatable says that its trigger may come again, and that nothing else would know it for a repeat.
	Repeatable bool `json:"repeatable,omitempty"`
	FileCount  int  `json:"files,omitempty"`
}

// Place sorts runs newest first.
func (d Digest) Place() string { return placeOf(d.Started) + "_" + d.Run }

func placeOf(started time.Time) string { return fmt.Sprintf("%019d", math.MaxInt64-started.UnixNano()) }

// Ended is a run, and the names of the files that it decided.
type Ended struct {
	Digest
	Files []string `json:"names,omitempty"`
	// Routine says that it is not to be listed, or kept.
	Routine bool `json:"routine,omitempty"`
	// Released says that it is of format 1.
	Released bool `json:"released,omitempty"`
}

// The keys of the index start with one of these. A listing is followed by a pipeline and a status, of which either may
// be empty, and a Place.
const (
	listingKeys = "list/"
	fileKeys    = "files/"
	// A run that has expired keeps its status under its ID, if it is Repeatable.
	expiredKeys = "expired/"
	// A chore is followed by when it is due, and the run.
	choreKeys = "chores/"
	// afterAll sorts after every key that has the same start.
	afterAll = "\x7f"
)

func listing(pipeline, status string) string { return listingKeys + pipeline + "/" + status + "/" }

func (d Digest) listingKeys() (keys []string) {
	for _, pipeline := range []string{"", d.Pipeline} {
		for _, status := range []string{"", d.Status} {
			keys = append(keys, listing(pipeline, status)+d.Place())
		}
	}
	return keys
}

func (d Digest) fileKeys() (keys []string) {
	for first := 0; first < d.FileCount; first += namesPerKey {
		keys = append(keys, fmt.Sprintf("%s%s/%d", fileKeys, d.Place(), first))
	}
	return keys
}

func (d Digest) unlist(changes ledger.Changes) {
	for _, key := range append(d.listingKeys(), d.fileKeys()...) {
		changes[key] = nil
	}
}

type head struct {
	// Released are the pipelines that had runs of format 1.
	Released []string `json:"released,omitempty"`
}

// Book is the history in a ledger.
type Book struct {
	Ledger *ledger.Ledger
	// released is set once every run of format 1 has been folded in.
	released atomic.Pointer[[]string]
}

func (b *Book) open(ctx context.Context) (*ledger.Index[head], error) {
	return ledger.OpenIndex[head](ctx, b.Ledger, "history")
}

// change commits what some work makes of the latest version, unless that is nothing.
func (b *Book) change(ctx context.Context, work func(*ledger.Index[head], ledger.Changes) error) error {
	return ledger.Again(func() error {
		index, err := b.open(ctx)
		if err != nil {
			return err
		}
		changes := ledger.Changes{}
		if err := work(index, changes); err != nil || len(changes) == 0 {
			return err
		}
		if err := index.Commit(ctx, changes); err != nil {
			return err
		}
		return index.Tidy(ctx)
	})
}

// Add leaves the record of a run that has ended.
func (b *Book) Add(ctx context.Context, run Ended) error {
	_, err := b.Ledger.Put(ctx, endedFolder+run.Place(), run)
	return err
}

// Fold moves the records that runs have left into the index.
func (b *Book) Fold(ctx context.Context) error {
	for {
		records, err := b.Ledger.List(ctx, endedFolder, "", 1)
		if err != nil || len(records) == 0 {
			return err
		}
		// They are listed after the index is opened, so that none can have been folded in and unlisted meanwhile.
		err = b.change(ctx, func(index *ledger.Index[head], changes ledger.Changes) error {
			var runs []Ended
			records, runs, err = b.unfolded(ctx)
			b.insert(index, changes, runs)
			return err
		})
		if err == nil {
			err = b.Ledger.Delete(ctx, records...)
		}
		if err != nil || len(records) < foldedAtOnce {
			return err
		}
	}
}

func (b *Book) unfolded(ctx context.Context) ([]ledger.Record, []Ended, error) {
	records, err := b.Ledger.List(ctx, endedFolder, "", foldedAtOnce)
	if err != nil {
		return nil, nil, err
	}
	runs := make([]Ended, len(records))
	err = blob.Each(ctx, records, func(ctx context.Context, i int, record ledger.Record) error {
		_, err := b.Ledger.Read(ctx, record, &runs[i]) // One that has gone has been folded in.
		return err
	})
	return records, slices.DeleteFunc(runs, func(run Ended) bool { return run.Run == "" }), err
}

// Insert puts runs in the index.
func (b *Book) Insert(ctx context.Context, runs []Ended) error {
	return b.change(ctx, func(index *ledger.Index[head], changes ledger.Changes) error {
		b.insert(index, changes, runs)
		return nil
	})
}

func (b *Book) insert(index *ledger.Index[head], changes ledger.Changes, runs []Ended) {
	for _, run := range runs {
		changes[choreKey(b.Ledger.Now(), run.Run)] = Chore{Run: run.Run, Expired: run.Routine}
		if run.Routine {
			continue
		}
		run.FileCount = len(run.Files)
		for _, key := range run.listingKeys() {
			changes[key] = run.Digest
		}
		for i, key := range run.fileKeys() {
			names := run.Files[i*namesPerKey:]
			changes[key] = Ended{Digest: run.Digest, Files: names[:min(len(names), namesPerKey)]}
		}
		if run.Released && !slices.Contains(index.Head.Released, run.Pipeline) {
			index.Head.Released = append(index.Head.Released, run.Pipeline)
		}
	}
}

// Unlist takes a run out of the listings.
func (b *Book) Unlist(ctx context.Context, run Digest) error {
	if err := b.Fold(ctx); err != nil {
		return err
	}
	return b.change(ctx, func(index *ledger.Index[head], changes ledger.Changes) error {
		found, err := ledger.Look[Digest](ctx, index, run.listingKeys()[:1])
		for _, listed := range found {
			listed.unlist(changes)
		}
		return err
	})
}

// Released gives the pipelines that had runs of format 1, which left other records against repeats.
func (b *Book) Released(ctx context.Context) ([]string, error) {
	if known := b.released.Load(); known != nil {
		return *known, nil
	}
	unfolded, unlisted := b.Ledger.List(ctx, ReleasedFolder, "", foldedAtOnce)
	index, err := b.open(ctx)
	if err := errors.Join(unlisted, err); err != nil {
		return nil, err
	}
	pipelines := index.Head.Released
	if len(unfolded) == 0 {
		b.released.Store(&pipelines)
	}
	for _, record := range unfolded {
		if _, pipeline := ReleasedRun(record); !slices.Contains(pipelines, pipeline) {
			pipelines = append(pipelines, pipeline)
		}
	}
	return pipelines, nil
}

// ReleasedRun reads the name of a record in ReleasedFolder.
func ReleasedRun(record ledger.Record) (run, pipeline string) {
	_, rest, _ := strings.Cut(record.Name, "_")
	run, pipeline, _ = strings.Cut(rest, "_")
	return run, pipeline
}
