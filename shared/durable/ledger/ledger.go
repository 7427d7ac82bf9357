// Package ledger is Sluice's only durable state: small, versioned JSON objects in the staging
// bucket. Each is written once, create-if-absent, so whoever comes second learns what the first decided.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
)

// Ledger is the records under one folder. One that is out of reach is never a run's failure, so no error is final.
type Ledger struct {
	// Now is the clock by which records age.
	Now   func() time.Time
	Sizes Sizes

	store    *blob.Store
	root     string
	journals *lru.Cache[string, stored]
}

// New opens the ledger under a gs:// folder.
func New(store *blob.Store, root string) *Ledger {
	const cachedJournals = 64
	journals, _ := lru.New[string, stored](cachedJournals) // only a size below one fails
	sizes := Sizes{Root: 32 << 10, Leaf: 128 << 10, Branches: 200}
	return &Ledger{Now: time.Now, Sizes: sizes, store: store, root: root, journals: journals}
}

// Grace is how long after a run has closed its numbered records stay. A number that seems free is therefore checked
// only by a process whose knowledge is older than half of this, which leaves the other half for clocks that differ.
const Grace = 2 * time.Hour

func (l *Ledger) mayBeTidied(since time.Time) bool { return l.Now().Sub(since) > Grace/2 }

// Key gives a short name that stands for these parts, and is safe in any ID.
func Key(parts ...any) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%q", fmt.Sprint(part))
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// Put writes a record unless there is one, and reports whether it did. A write that was retried may
// find its own record, so false does not prove that another came first.
func (l *Ledger) Put(ctx context.Context, name string, value any) (bool, error) {
	content, err := seal(name, value)
	if err != nil {
		return false, err
	}
	object, err := l.store.Write(ctx, l.root+name, blob.Absent, content)
	if errors.Is(err, blob.ErrChanged) {
		return false, nil
	}
	if err == nil {
		l.store.Keep(object, content)
	}
	return err == nil, failure.Passing(err)
}

// Get reads a record, and reports whether there is one. A version too new for this build is
// an error worth retrying: a newer build may be taking over.
func (l *Ledger) Get(ctx context.Context, name string, into any) (bool, error) {
	content, err := l.store.Read(ctx, l.root+name)
	return l.decode(name, content, err, into)
}

// Recall is Get for a record that may come from memory, since no other ever takes its name.
func (l *Ledger) Recall(ctx context.Context, name string, into any) (bool, error) {
	return l.Read(ctx, Record{Object: blob.Object{URI: l.root + name}}, into)
}

// Read is Get for a record that was listed.
func (l *Ledger) Read(ctx context.Context, record Record, into any) (bool, error) {
	content, err := l.store.Recall(ctx, record.Object)
	return l.decode(strings.TrimPrefix(record.URI, l.root), content, err, into)
}

func (l *Ledger) decode(name string, content []byte, err error, into any) (bool, error) {
	if errors.Is(err, blob.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, failure.Passing(err)
	}
	if err := unseal(name, content, into); err != nil {
		return false, fmt.Errorf("reading %s%s: %w", l.root, name, err)
	}
	return true, nil
}

// Need reads a record that is known to have been written.
func (l *Ledger) Need(ctx context.Context, name string, into any) error {
	found, err := l.Get(ctx, name, into)
	if err == nil && !found {
		return l.justRemoved(name)
	}
	return err
}

var errJustRemoved = errors.New("has just been removed")

func (l *Ledger) justRemoved(name string) error {
	return fmt.Errorf("%s%s %w", l.root, name, errJustRemoved)
}

// Settle proposes a record, and gives the one that stands.
func Settle[T any](ctx context.Context, l *Ledger, name string, proposal T) (T, error) {
	created, err := l.Put(ctx, name, proposal)
	if created || err != nil {
		return proposal, err
	}
	var standing T
	return standing, l.Need(ctx, name, &standing)
}

// Record is a listed record. Its name is relative to the folder that was listed.
type Record struct {
	Name string
	blob.Object
}

// List gives the records of a folder in name order: at most limit, unless that is 0, starting at from.
func (l *Ledger) List(ctx context.Context, folder, from string, limit int) ([]Record, error) {
	prefix := l.root + folder
	objects, err := l.store.List(ctx, prefix, prefix+from, limit)
	records := make([]Record, len(objects))
	for i, object := range objects {
		records[i] = Record{Name: strings.TrimPrefix(object.URI, prefix), Object: object}
	}
	return records, failure.Passing(err)
}

// Remove deletes the records whose names start with prefix.
func (l *Ledger) Remove(ctx context.Context, prefix string) error {
	return l.store.DeleteUnder(ctx, l.root+prefix)
}

func (l *Ledger) removeEach(ctx context.Context, folder string, names []string) error {
	records := make([]Record, len(names))
	for i, name := range names {
		records[i].URI = l.root + folder + name
	}
	return l.Delete(ctx, records...)
}

// Delete removes listed records, and spares any that have taken their names.
func (l *Ledger) Delete(ctx context.Context, records ...Record) error {
	objects := make([]blob.Object, len(records))
	for i, record := range records {
		objects[i] = record.Object
	}
	return failure.Passing(l.store.Delete(ctx, objects...))
}
