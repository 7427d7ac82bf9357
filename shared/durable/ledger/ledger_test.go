package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

// instances gives two processes' views of one ledger.
func instances() (a, b *ledger.Ledger, store *blob.Store) {
	store = blob.Memory()
	return ledger.New(store, "gs://b/"), ledger.New(store, "gs://b/"), store
}

func TestTwinsAgreeOnOneJournal(t *testing.T) {
	_, reader, store := instances()
	histories := make([]string, 8)
	var twins sync.WaitGroup
	for twin := range histories {
		twins.Go(func() {
			journal := ledger.New(store, "gs://b/").KnownJournal("r")
			for range 20 {
				_ = journal.Append(t.Context(), "step", time.Now(), twin) // A loser adopts what stands.
			}
			for _, entry := range journal.Entries {
				histories[twin] += string(entry.Value)
			}
		})
	}
	twins.Wait()
	stored := ""
	for _, entry := range must(reader.Journal(t.Context(), "r")).Entries {
		stored += string(entry.Value)
	}
	for twin, history := range histories {
		if history != stored || len(stored) != 20 {
			t.Errorf("twin %d saw %s, and the ledger has %s", twin, history, stored)
		}
	}
}

type list []int

func (l list) Brief() any {
	if len(l) <= ledger.Many {
		return nil
	}
	return l[:1]
}

func TestAJournalHoldsOnlyTheBriefOfALargeValue(t *testing.T) {
	a, b, store := instances()
	ctx := t.Context()
	journal, twin := a.KnownJournal("r"), b.KnownJournal("r")
	check(journal.Append(ctx, "files", time.Now(), make(list, 100)))
	if err := twin.Append(ctx, "files", time.Now(), make(list, 200)); !errors.Is(err, ledger.ErrOvertaken) {
		t.Fatalf("the twin got %v", err)
	}
	check(twin.Append(ctx, "plan", time.Now(), make(list, 300)))
	var brief, whole list
	must(twin.Read("files", &brief))
	must(twin.ReadWhole(ctx, "files", &whole))
	wholes := func() int { return len(must(store.List(ctx, "gs://b/plans/", "", 0))) }
	if got := fmt.Sprint(len(brief), len(whole), wholes()); got != "1 100 2" {
		t.Errorf("the brief, the whole and the count of wholes are %s", got)
	}
	if err := twin.DropBulk(ctx, "files"); err != nil || wholes() != 1 {
		t.Errorf("%d wholes are left: %v", wholes(), err)
	}
	late := must(ledger.New(&blob.Store{Driver: store.Driver}, "gs://b/").Journal(ctx, "r"))
	if _, err := late.ReadWhole(ctx, "plan", &whole); err == nil || failure.Final(err) {
		t.Errorf("a twin that comes too late got %v", err)
	}
}

func TestEachKindOfRecordIsReadUpToItsOwnVersion(t *testing.T) {
	versions := map[string]int{"runs/r/journal/0": 2, "cursors/k/1": 2, "runs/r/result": 1, "loaded/k": 1}
	for name, known := range versions {
		for version := range 4 {
			records, _, store := instances()
			record := fmt.Appendf(nil, `{"version":%d,"value":7}`, version)
			must(store.Write(t.Context(), "gs://b/"+name, blob.Absent, record))
			found, err := records.Get(t.Context(), name, new(int))
			isReadable := version >= 1 && version <= known
			if found != isReadable || (err == nil) != isReadable || failure.Final(err) {
				t.Errorf("%s in version %d: got %t, %v", name, version, found, err)
			}
		}
	}
}

func TestALateWriterCannotBringBackAnOldValue(t *testing.T) {
	records, _, _ := instances()
	series := records.Series("s")
	for _, number := range []int64{2, 10, 9} {
		if err := series.Supersede(t.Context(), number, fmt.Sprint("value ", number)); err != nil {
			t.Fatal(err)
		}
	}
	var value string
	if number := must(series.Latest(t.Context(), &value)); number != 10 || value != "value 10" {
		t.Errorf("got %d, %s", number, value)
	}
}

func TestTurnsGoInOrderAndPassOverVoidTickets(t *testing.T) {
	records, _, _ := instances()
	ctx, turns := t.Context(), records.Turns("k")
	must(turns.Take(ctx, "b")) // b dies before it records this one.
	tickets := map[string]int64{}
	for _, run := range []string{"a", "b", "c"} {
		tickets[run] = must(turns.Take(ctx, run))
		check(records.KnownJournal(run).Append(ctx, ledger.TicketStep+"k", time.Now(), tickets[run]))
	}
	waits := func() string {
		var ahead []string
		for _, run := range []string{"a", "b", "c"} {
			ahead = append(ahead, must(turns.Ahead(ctx, tickets[run])))
		}
		return strings.Join(ahead, ",")
	}
	if got := waits(); got != ",a,b" {
		t.Errorf("at first they wait for %s", got)
	}
	must(records.Put(ctx, ledger.ResultName("b"), ledger.Ending{})) // b is cancelled while it waits.
	if got := waits() + " " + must(turns.Behind(ctx, tickets["a"])); got != ",a,a c" {
		t.Errorf("without b: %s", got)
	}
}

func TestATicketIsVoidWhileItsRunWaitsInAnInbox(t *testing.T) {
	records, _, _ := instances()
	ctx, turns := t.Context(), records.Turns("k")
	journal := records.KnownJournal("a")
	check(journal.Append(ctx, "start", time.Now(), true))
	must(turns.Take(ctx, "a")) // a dies before it records this one.
	ticket := must(turns.Take(ctx, "b"))
	if ahead := must(turns.Ahead(ctx, ticket)); ahead != "a" {
		t.Errorf("while a may still record its ticket, b waits for %q", ahead)
	}
	check(journal.Append(ctx, ledger.InboxStep, time.Now(), "inbox"))
	if ahead := must(turns.Ahead(ctx, ticket)); ahead != "" {
		t.Errorf("with a in the inbox, b waits for %q", ahead)
	}
}
