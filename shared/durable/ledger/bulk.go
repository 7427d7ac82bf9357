package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// Many is how many files, parts or rows a value may list before it is too large for a journal.
const Many = 20

// Bulky is a value that grows with a run's input. A journal never expires and is read by every shard, so it
// holds only the brief of a large one. The whole is a record of its own, which goes when the run is cleaned up.
type Bulky interface {
	// Brief gives what is still needed of the value once the run has ended, in the same type, or nil if the
	// whole is small.
	Brief() any
}

func bulkFolder(run string) string { return "plans/" + run + "/" }

// setAside stores the whole of a large value. It gives what the journal is to hold, and the record's name if any.
func (j *Journal) setAside(ctx context.Context, value any) (held any, name string, err error) {
	bulky, isBulky := value.(Bulky)
	if !isBulky || j.ledger == nil {
		return value, "", nil
	}
	brief := bulky.Brief()
	if brief == nil {
		return value, "", nil
	}
	name = fmt.Sprintf("%s%d-%s", bulkFolder(j.Run), len(j.Entries), rand.Text())
	_, err = j.ledger.Put(ctx, name, value)
	return brief, name, err
}

// ReadWhole is Read, but gives the whole of a Bulky value.
func (j *Journal) ReadWhole(ctx context.Context, step string, into any) (bool, error) {
	entry, _ := j.Find(step)
	if entry.Whole == "" {
		return j.Read(step, into)
	}
	found, err := j.ledger.Recall(ctx, entry.Whole, into)
	if err == nil && !found {
		err = j.ledger.justRemoved(entry.Whole)
	}
	return found, err
}

func (j *Journal) dropWholes(ctx context.Context, entries []Entry) error {
	var names []string
	for _, entry := range entries {
		if entry.Whole != "" {
			names = append(names, entry.Whole)
		}
	}
	return j.ledger.removeEach(ctx, "", names)
}

// HasBulk reports whether any entry is only a brief.
func (j *Journal) HasBulk() bool {
	return slices.ContainsFunc(j.Entries, func(entry Entry) bool { return entry.Whole != "" })
}

// DropBulk removes the wholes, except those of some steps.
func (j *Journal) DropBulk(ctx context.Context, keep ...string) error {
	if !j.HasBulk() {
		return nil
	}
	kept := map[string]bool{}
	for _, step := range keep {
		entry, _ := j.Find(step)
		kept[entry.Whole] = true
	}
	records, err := j.ledger.List(ctx, bulkFolder(j.Run), "", 0)
	if err != nil {
		return err
	}
	isKept := func(record Record) bool { return kept[bulkFolder(j.Run)+record.Name] }
	return j.ledger.Delete(ctx, slices.DeleteFunc(records, isKept)...)
}

// RemoveRun removes all of a run's records. Its result goes last, since a journal without one would hold its turn.
func (l *Ledger) RemoveRun(ctx context.Context, run string) error {
	for _, prefix := range []string{bulkFolder(run), RunFolder(run) + "journal/", RunFolder(run)} {
		if err := l.Remove(ctx, prefix); err != nil {
			return err
		}
	}
	return nil
}
