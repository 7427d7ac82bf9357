package operate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
)

// Summary adds up some of a pipeline's runs.
type Summary struct {
	Pipeline string `json:"pipeline"`
	Runs     int64  `json:"runs"`
	Running  int64  `json:"running"`
	Failures int64  `json:"failures"`
	// Fixed counts those of the Failures whose retry has succeeded.
	Fixed int64 `json:"fixed"`
	// Rows were read by the runs that succeeded.
	Rows        int64 `json:"rows"`
	Rejected    int64 `json:"rejected"`
	BytesBilled int64 `json:"bytes_billed"`

	// The rest do not depend on the filter. LastRun is the latest of those that have ended, and was not skipped.
	LastRun     string     `json:"last_run,omitempty"`
	LastStatus  run.Status `json:"last_status,omitempty"`
	LastSuccess time.Time  `json:"last_success,omitzero"`
	PausedSince time.Time  `json:"paused_since,omitzero"`
}

func (s *Summary) add(digest history.Digest, isFixed bool) {
	s.Runs++
	s.Rejected += digest.Rejected
	s.BytesBilled += digest.BytesBilled
	switch run.Status(digest.Status) {
	case run.Running:
		s.Running++
	case run.Succeeded:
		s.Rows += digest.Rows
	case run.Failed:
		s.Failures++
		if isFixed {
			s.Fixed++
		}
	}
}

// Summaries gives one for each pipeline that the config or the chosen runs have, by name.
func (o Operator) Summaries(ctx context.Context, filter Filter) ([]Summary, error) {
	return o.Survey(ctx, filter, func(history.Digest) bool { return true })
}

// Survey is Summaries that also shows each run to visit, newest first, and counts no more once that returns false.
func (o Operator) Survey(ctx context.Context, filter Filter, visit func(history.Digest) bool) ([]Summary, error) {
	byName := map[string]*Summary{}
	for _, name := range o.History.runs.Config().Names() {
		if cmp.Or(filter.Pipeline, name) == name {
			byName[name] = &Summary{Pipeline: name}
		}
	}
	// A retry is newer than what it retries, and so comes first.
	isFixed := map[string]bool{}
	err := o.Digests(ctx, filter, func(digest history.Digest) bool {
		if digest.RetryOf != "" {
			isFixed[digest.RetryOf] = run.Status(digest.Status).OK() || isFixed[digest.Run]
		}
		if byName[digest.Pipeline] == nil {
			byName[digest.Pipeline] = &Summary{Pipeline: digest.Pipeline}
		}
		byName[digest.Pipeline].add(digest, isFixed[digest.Run])
		return visit(digest)
	})
	if err != nil {
		return nil, err
	}
	paused, err := o.paused(ctx)
	if err != nil {
		return nil, err
	}
	summaries := make([]Summary, len(byName))
	err = blob.Each(ctx, slices.Sorted(maps.Keys(byName)), func(ctx context.Context, i int, name string) error {
		summaries[i] = *byName[name]
		summaries[i].PausedSince = paused[name]
		return o.addLatest(ctx, &summaries[i])
	})
	return summaries, err
}

// addLatest needs the history to be folded. A schedule that finds nothing new does not hide the failure before.
func (o Operator) addLatest(ctx context.Context, s *Summary) error {
	statuses := []run.Status{run.Succeeded, run.Failed, run.Cancelled}
	latest := make([]history.Digest, len(statuses))
	err := blob.Each(ctx, statuses, func(ctx context.Context, i int, status run.Status) error {
		query := history.Query{Pipeline: s.Pipeline, Status: string(status)}
		return o.History.runs.History.Each(ctx, query, func(digest history.Digest) bool {
			latest[i] = digest
			return false
		})
	})
	last := slices.MaxFunc(latest, func(a, b history.Digest) int { return a.Finished.Compare(b.Finished) })
	s.LastRun, s.LastStatus, s.LastSuccess = last.Run, run.Status(last.Status), latest[0].Finished
	return err
}
