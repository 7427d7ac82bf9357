package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const costliestRuns = 10

type costsPage struct {
	activity
	// Pipeline is empty if the page is of all.
	Pipeline  string
	Costliest []costlyRun
}

// costlyRun is a run and the query of it that was billed the most, if its journal has one.
type costlyRun struct {
	history.Digest
	Job *jobs.Sent
}

func (c *console) costs(w http.ResponseWriter, r *http.Request) (err error) {
	shown := costsPage{Pipeline: r.URL.Query().Get("pipeline")}
	shown.activity, err = c.activityOf(r, shown.Pipeline, shown.consider)
	if err != nil || !wantsPage(r) {
		return reply(w, shown.Summaries, err)
	}
	slices.SortStableFunc(shown.Summaries, func(a, b operate.Summary) int {
		return cmp.Compare(b.BytesBilled, a.BytesBilled)
	})
	err = blob.Each(r.Context(), shown.Costliest, func(ctx context.Context, i int, costly costlyRun) error {
		sent, err := c.engine.Jobs(ctx, costly.Run)
		shown.Costliest[i].Job = costliestOf(sent)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(w, page{Template: "costs.html", Title: "Costs", Data: shown})
}

// consider keeps a run if it is among the costliest so far.
func (p *costsPage) consider(digest history.Digest) {
	place := slices.IndexFunc(p.Costliest, func(kept costlyRun) bool { return kept.BytesBilled < digest.BytesBilled })
	if place < 0 {
		place = len(p.Costliest)
	}
	if digest.BytesBilled > 0 && place < costliestRuns {
		p.Costliest = slices.Insert(p.Costliest, place, costlyRun{Digest: digest})
		p.Costliest = p.Costliest[:min(len(p.Costliest), costliestRuns)]
	}
}

func costliestOf(sent []jobs.Sent) (costliest *jobs.Sent) {
	var most int64
	for i, job := range sent {
		if job.Job.Query != nil && job.Result != nil && job.Result.BytesBilled > most {
			costliest, most = &sent[i], job.Result.BytesBilled
		}
	}
	return costliest
}
