package intake

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
)

const pausedFolder = "paused/"

// Pauses holds pipelines back. What arrives for one that is paused waits in its inbox, and runs that are under way
// go on.
type Pauses struct{ runs *run.Service }

// Pause holds a pipeline.
func (p Pauses) Pause(ctx context.Context, pipeline string) error {
	if _, err := order.Find(p.runs.Config(), pipeline, ""); err != nil {
		return err
	}
	_, err := p.runs.Ledger.Put(ctx, pausedFolder+pipeline, p.runs.Now().UTC())
	return err
}

// Resume lets a pipeline go on, with all that has waited. It may be one that the config no longer has.
func (p Pauses) Resume(ctx context.Context, pipeline string) error {
	records, err := p.runs.Ledger.List(ctx, pausedFolder, pipeline, 1)
	switch {
	case err != nil:
	case len(records) > 0 && records[0].Name == pipeline:
		err = p.runs.Ledger.Delete(ctx, records...)
	default:
		_, err = order.Find(p.runs.Config(), pipeline, "")
	}
	if err != nil {
		return err
	}
	busy, err := listBusy(ctx, p.runs.Ledger)
	if err != nil {
		return err
	}
	return busy.call(ctx, p.runs, p.runs.Now().Add(time.Minute))
}

// Paused gives since when each pipeline that is paused has been.
func (p Pauses) Paused(ctx context.Context) (map[string]time.Time, error) {
	records, err := p.runs.Ledger.List(ctx, pausedFolder, "", 0)
	since := map[string]time.Time{}
	for _, record := range records {
		since[record.Name] = record.Created
	}
	return since, err
}

// Held is what waits for a pipeline and has no run yet.
type Held struct {
	// Count is of files, signals and messages. Of a very long line it may be too low.
	Count int `json:"count"`
	// Files are the names of the first.
	Files []string `json:"files"`
}

// Held looks through the inboxes for what waits for a pipeline.
func (p Pauses) Held(ctx context.Context, pipeline string) (held Held, err error) {
	const maxNamed = 100
	inboxes, err := listBusy(ctx, p.runs.Ledger)
	if err != nil {
		return held, err
	}
	isOther := func(a arrival) bool { return a.Pipeline != pipeline || a.Run != "" }
	for _, inbox := range slices.Sorted(maps.Keys(inboxes)) {
		index, err := openInbox(ctx, p.runs.Ledger, inbox)
		if err != nil {
			return held, err
		}
		own := slices.DeleteFunc(slices.Clone(index.Head.Queue), isOther)
		held.Count += count(own)
		for _, a := range own {
			if len(a.Files) > 0 && len(a.messages()) == 0 && len(held.Files) < maxNamed {
				held.Files = append(held.Files, a.Files[0].Name())
			}
		}
	}
	return held, nil
}
