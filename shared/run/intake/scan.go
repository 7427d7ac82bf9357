package intake

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	// scannedAtOnce is how many objects are listed, and their files put in order, before any goes to its inbox.
	scannedAtOnce = 200_000
	// scannedPerParcel keeps a parcel far smaller than a run.
	scannedPerParcel = 5000
)

// scan goes through the objects that a trigger matches, and finds those that no inbox has had.
type scan struct {
	*fileTrigger
	post *post
}

func (in Intake) newScan(pipeline string) (scan, error) {
	trigger, err := newFileTrigger(in.routers.current(), pipeline)
	return scan{trigger, in.post}, err
}

// prefixes are in order, and none lies within another.
func (s scan) prefixes() []string {
	prefixes := []string{s.files.Prefix}
	if s.marker != nil {
		prefixes = append(prefixes, s.marker.Prefix)
	}
	slices.Sort(prefixes)
	overlap := func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
	return slices.CompactFunc(prefixes, overlap)
}

// page lists some objects from a URI on, and gives the URI at which to go on, or "" at the end.
func (s scan) page(ctx context.Context, from string) (found []source.File, next string, err error) {
	for _, prefix := range s.prefixes() {
		if from > prefix && !strings.HasPrefix(from, prefix) {
			continue
		}
		some, err := s.runs.Store.List(ctx, prefix, max(from, prefix), scannedAtOnce+1-len(found))
		if err != nil {
			return nil, "", err
		}
		for _, object := range some {
			found = append(found, source.File{Object: object})
		}
		if len(found) > scannedAtOnce {
			return found[:scannedAtOnce], found[scannedAtOnce].URI, nil
		}
	}
	return found, "", nil
}

// missed gives, by inbox, the arrivals of those objects that it has never taken in. They keep their order.
func (s scan) missed(ctx context.Context, objects []source.File) (map[string][]arrival, error) {
	byInbox := map[string][]arrival{}
	for _, object := range objects {
		found, err := s.arrivalOf(ctx, object)
		if err != nil {
			return nil, err
		}
		if found != nil {
			byInbox[found.inbox] = append(byInbox[found.inbox], found.arrival)
		}
	}
	for inbox, arrivals := range byInbox {
		seen, err := s.seen(ctx, inbox, arrivals)
		if err != nil {
			return nil, err
		}
		byInbox[inbox] = slices.DeleteFunc(arrivals, func(a arrival) bool {
			_, isSeen := seen[a.Key]
			return isSeen
		})
	}
	return byInbox, nil
}

func (s scan) seen(ctx context.Context, inbox string, arrivals []arrival) (seen map[string]int, err error) {
	keys := make([]string, len(arrivals))
	for i, a := range arrivals {
		keys[i] = a.Key
	}
	err = ledger.Again(func() error {
		index, err := openInbox(ctx, s.runs.Ledger, inbox)
		if err == nil {
			seen, err = ledger.Look[int](ctx, index, keys)
		}
		return err
	})
	return seen, err
}

func (s scan) send(ctx context.Context, inbox string, arrivals []arrival) error {
	for some := range slices.Chunk(arrivals, scannedPerParcel) {
		letters := make([]letter, len(some))
		for i, a := range some {
			letters[i].arrival = a
		}
		if err := s.post.deliver(ctx, inbox, letters); err != nil {
			return err
		}
	}
	return nil
}
