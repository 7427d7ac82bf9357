package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
)

// ErrOvertaken says that another writer is ahead. Reading again catches up with it.
var ErrOvertaken = errors.New("another copy of the run is ahead")

// Entry is one thing that a run decided or learned.
type Entry struct {
	Step  string          `json:"step"`
	At    time.Time       `json:"at"`
	Value json.RawMessage `json:"value"`
	// Whole, if set, names the record that holds a Bulky value. Value is then its brief.
	Whole string `json:"whole,omitempty"`
}

// page is one numbered record of a journal: an entry, and those that were noted before it.
type page struct {
	Entry
	Before []Entry `json:"before,omitempty"`
	// Packed says that this first page has all the entries, and that the others are removed.
	Packed bool `json:"packed,omitempty"`
}

func pageOf(entries []Entry) page {
	last := len(entries) - 1
	return page{Entry: entries[last], Before: entries[:last]}
}

func (p page) entries() []Entry { return append(slices.Clip(p.Before), p.Entry) }

// stored is the part of a journal that is known to be in the ledger.
type stored struct {
	entries []Entry
	pages   int
	packed  bool
}

// Journal is one process's view of a run's numbered entries. Only one writer can add the next page,
// and only a writer that has seen all before it, so every copy of a run agrees on its history.
// A Journal that no Ledger made is kept in memory alone.
type Journal struct {
	Run string
	// Entries end with those that are only noted.
	Entries []Entry
	stored  stored
	ledger  *Ledger
}

// Journal reads a run's entries. A run that does not exist has none.
func (l *Ledger) Journal(ctx context.Context, run string) (*Journal, error) {
	j := l.KnownJournal(run)
	_, err := j.Refresh(ctx)
	return j, err
}

// KnownJournal gives the entries that this process has seen, without asking for more.
func (l *Ledger) KnownJournal(run string) *Journal {
	known, _ := l.journals.Get(run)
	return &Journal{Run: run, Entries: known.entries, stored: known, ledger: l}
}

// RunFolder holds a run's records.
func RunFolder(run string) string { return "runs/" + run + "/" }

func (j *Journal) pageName(number int) string {
	return fmt.Sprintf("%sjournal/%d", RunFolder(j.Run), number)
}

// adopt drops what is only noted, since it was worked out from an earlier state.
func (j *Journal) adopt(now stored) {
	now.entries = slices.Clip(now.entries)
	j.stored = now
	j.Entries = now.entries
	if known, _ := j.ledger.journals.Peek(j.Run); len(known.entries) <= len(now.entries) {
		j.ledger.journals.Add(j.Run, now)
	}
}

func (j *Journal) add(next page) {
	j.adopt(stored{slices.Concat(j.stored.entries, next.entries()), j.stored.pages + 1, next.Packed})
}

func (j *Journal) noted() []Entry { return j.Entries[len(j.stored.entries):] }

// Refresh reads the entries that others have added, and gives them. It gives ErrOvertaken if they took the place of
// noted ones.
func (j *Journal) Refresh(ctx context.Context) ([]Entry, error) {
	if j.ledger == nil {
		return nil, nil
	}
	before, hadNotes := len(j.stored.entries), len(j.noted()) > 0
	if known, _ := j.ledger.journals.Peek(j.Run); len(known.entries) > before {
		j.adopt(known)
	}
	err := j.readOn(ctx)
	added := j.stored.entries[min(before, len(j.stored.entries)):]
	if err == nil && hadNotes && len(added) > 0 {
		err = ErrOvertaken
	}
	return added, err
}

func (j *Journal) readOn(ctx context.Context) error {
	for !j.stored.packed {
		var next page
		found, err := j.ledger.Get(ctx, j.pageName(j.stored.pages), &next)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		j.add(next)
		if next.Packed {
			return nil
		}
	}
	_, err := j.checkPacked(ctx)
	return err
}

// checkPacked reports whether the pages that follow the known ones were removed, and so only seem to be free.
// That takes a call only where the last entry is old enough for it.
func (j *Journal) checkPacked(ctx context.Context) (bool, error) {
	entries := j.stored.entries
	if len(entries) == 0 || !j.ledger.mayBeTidied(entries[len(entries)-1].At) {
		return false, nil
	}
	var first page
	found, err := j.ledger.Get(ctx, j.pageName(0), &first)
	if err != nil || (found && !first.Packed) {
		return false, err
	}
	j.ledger.journals.Remove(j.Run)
	j.adopt(stored{})
	if found {
		j.add(first)
	}
	return true, nil
}

// Note adds an entry that is stored only with the next one. Until then nothing that others can see may depend on it.
func (j *Journal) Note(ctx context.Context, step string, at time.Time, value any) error {
	held, whole, err := j.setAside(ctx, value)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(held)
	if err != nil {
		return fmt.Errorf("encoding step %s: %w", step, err)
	}
	j.Entries = append(slices.Clip(j.Entries), Entry{Step: step, At: at.UTC(), Value: encoded, Whole: whole})
	return nil
}

// Flush stores the noted entries. It gives ErrOvertaken if others took their place.
func (j *Journal) Flush(ctx context.Context) error {
	if j.ledger == nil || len(j.noted()) == 0 {
		return nil
	}
	proposed := j.noted()
	j.Entries = j.stored.entries
	if j.stored.packed {
		return ErrOvertaken
	}
	standing, err := Settle(ctx, j.ledger, j.pageName(j.stored.pages), pageOf(proposed))
	if err != nil {
		return err
	}
	isPacked, err := j.checkPacked(ctx)
	if err != nil {
		return err
	}
	if !isPacked {
		j.add(standing)
	}
	if !isPacked && slices.EqualFunc(proposed, standing.entries(), Entry.isSame) {
		return nil
	}
	// The run may be cleaned up already, so the loser clears its own records away.
	if err := j.dropWholes(ctx, proposed); err != nil {
		return err
	}
	return ErrOvertaken
}

func (e Entry) isSame(other Entry) bool {
	return e.Step == other.Step && e.Whole == other.Whole && bytes.Equal(e.Value, other.Value)
}

// Append stores the next entry. It gives ErrOvertaken if another took the place.
func (j *Journal) Append(ctx context.Context, step string, at time.Time, value any) error {
	if err := j.Note(ctx, step, at, value); err != nil {
		return err
	}
	return j.Flush(ctx)
}

// Pack puts all the entries in the first page, and removes the run's other records but its result. The last entry
// must be final, and Grace old.
func (j *Journal) Pack(ctx context.Context) error {
	records, err := j.ledger.List(ctx, RunFolder(j.Run), "", 0)
	if err != nil {
		return err
	}
	var spare []Record
	for _, record := range records {
		switch name := RunFolder(j.Run) + record.Name; {
		case name == j.pageName(0) && !j.stored.packed:
			err = j.packInto(ctx, record.Object)
		case name != j.pageName(0) && name != ResultName(j.Run):
			spare = append(spare, record)
		}
	}
	if errors.Is(err, blob.ErrChanged) {
		return nil // Another process has packed or removed it.
	}
	if err != nil {
		return err
	}
	return j.ledger.Delete(ctx, spare...)
}

func (j *Journal) packInto(ctx context.Context, first blob.Object) error {
	whole := pageOf(j.Entries)
	whole.Packed = true
	content, err := seal(j.pageName(0), whole)
	if err == nil {
		_, err = j.ledger.store.Write(ctx, first.URI, first.Generation, content)
	}
	return err
}

// Find gives the entry of a step.
func (j *Journal) Find(step string) (Entry, bool) {
	if i := slices.IndexFunc(j.Entries, func(e Entry) bool { return e.Step == step }); i >= 0 {
		return j.Entries[i], true
	}
	return Entry{}, false
}

// Has reports whether a step has an entry.
func (j *Journal) Has(step string) bool {
	_, found := j.Find(step)
	return found
}

// Read decodes the entry of a step, and reports whether there is one. Of a Bulky value it may give only the brief.
func (j *Journal) Read(step string, into any) (bool, error) {
	entry, found := j.Find(step)
	if !found {
		return false, nil
	}
	if err := json.Unmarshal(entry.Value, into); err != nil {
		return false, fmt.Errorf("reading step %s of run %s: %w", step, j.Run, err)
	}
	return true, nil
}

// HasJournal reports whether a run has started.
func (l *Ledger) HasJournal(ctx context.Context, run string) (bool, error) {
	return l.Get(ctx, (&Journal{Run: run}).pageName(0), &struct{}{})
}
