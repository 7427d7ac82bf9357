package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/bqsluice/sluice/shared/run/operate"
)

type replayPage struct {
	operate.Replay
	operate.Replayed
	Risk operate.Risk
}

// replay takes its settings from the query or a form. A browser's dry run is the page that asks whether to go on.
func (c *console) replay(w http.ResponseWriter, r *http.Request) (err error) {
	asked := operate.Replay{
		Pipeline: r.PathValue("name"),
		Force:    r.FormValue("force") == "true",
		DryRun:   r.FormValue("dry_run") == "true",
		Key:      cmp.Or(r.FormValue("token"), r.Header.Get("Idempotency-Key")),
	}
	since, until := r.FormValue("since"), r.FormValue("until")
	if asked.Since, asked.Until, err = operate.ParsePeriod(since, until, c.engine.Now(), time.UTC); err != nil {
		return err
	}
	replayed, err := c.engine.Replay(r.Context(), asked)
	risk, isRisk := errors.AsType[operate.Risk](err)
	if wantsPage(r) && (isRisk || err == nil && asked.DryRun) {
		return c.render(w, page{Template: "replay.html", Title: "Replay?", Data: replayPage{asked, replayed, risk}})
	}
	return acted(w, r, replayed, "/runs?pipeline="+url.QueryEscape(asked.Pipeline), err)
}
