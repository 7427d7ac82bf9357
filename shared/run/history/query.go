package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

// Query chooses runs. Its zero value chooses all.
type Query struct {
	Pipeline, Status string
	// File is a text that the name of one of the run's files has, or a glob that matches it or its last part.
	File string
	// Since and Until bound the start. Until is not included.
	Since, Until time.Time
	// From is the Place at which to begin.
	From string
}

// bounds are the Places that the query covers.
func (q Query) bounds() (from, to string) {
	from, to = q.From, afterAll
	if !q.Until.IsZero() {
		from = max(from, placeOf(q.Until)+afterAll)
	}
	if !q.Since.IsZero() {
		to = placeOf(q.Since) + afterAll
	}
	return from, to
}

// Matcher gives the test of whether the query chooses a run.
func (q Query) Matcher() func(Ended) bool {
	from, to := q.bounds()
	isWanted := func(name string) bool { return strings.Contains(name, q.File) }
	if glob, err := pattern.Compile("**/"+q.File, nil); err == nil && strings.ContainsAny(q.File, "*?") {
		isWanted = func(name string) bool {
			_, matches := glob.Match(name)
			return matches || strings.Contains(name, q.File)
		}
	}
	return func(run Ended) bool {
		isOfKind := cmp.Or(q.Pipeline, run.Pipeline) == run.Pipeline && cmp.Or(q.Status, run.Status) == run.Status
		hasFile := q.File == "" || slices.ContainsFunc(run.Files, isWanted)
		return !run.Routine && isOfKind && hasFile && from <= run.Place() && run.Place() < to
	}
}

// Each visits the chosen runs that are folded in, newest first, for as long as visit returns true.
func (b *Book) Each(ctx context.Context, q Query, visit func(Digest) bool) error {
	keys := listing(q.Pipeline, q.Status)
	if q.File != "" {
		keys = fileKeys
	}
	from, to := q.bounds()
	isChosen := q.Matcher()
	return ledger.Again(func() error {
		index, err := b.open(ctx)
		if err != nil {
			return err
		}
		return ledger.Scan(ctx, index, keys+from, keys+to, func(_ string, run Ended) bool {
			if run.Place() < from || !isChosen(run) {
				return true
			}
			from = run.Place() + afterAll // A run may have several keys, and a scan may have to begin again.
			return visit(run.Digest)
		})
	})
}
