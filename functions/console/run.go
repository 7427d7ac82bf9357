package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const (
	// maxWait ends a request well before any proxy would.
	maxWait = 30 * time.Second
	// summedOnRunPage keeps a run's page quick. The page of its rejected rows sums more.
	summedOnRunPage = 10_000
)

type runPage struct {
	operate.Detail
	Timeline []lane
	Causes   operate.Causes
	// CancelAsked says that the reader has just pressed Cancel.
	CancelAsked bool
	// IsPaused says that the run's pipeline is.
	IsPaused bool
}

// ID is the run's.
func (p runPage) ID() string { return p.Run }

func (c *console) showRun(w http.ResponseWriter, r *http.Request) error {
	if !wantsPage(r) {
		return c.report(w, r)
	}
	detail, err := c.engine.Detail(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	shown := runPage{Detail: detail, Timeline: timelineOf(detail), CancelAsked: r.URL.Query().Has("cancel")}
	isRunning := detail.Status == run.Running
	if isRunning {
		var paused map[string]time.Time
		paused, err = c.engine.Paused(r.Context())
		_, shown.IsPaused = paused[detail.Pipeline]
	} else if len(detail.Rejected) > 0 {
		shown.Causes, err = c.engine.RejectsOf(detail.Report).Causes(r.Context(), summedOnRunPage)
	}
	if err != nil {
		return err
	}
	isLive := isRunning || detail.RetryStatus == run.Running || anyRunning(detail.ApartRuns)
	return c.render(w, page{Template: "run.html", Title: detail.Pipeline, Live: isLive, Data: shown})
}

// report gives the JSON of a run, at once or after the wait that the request names.
func (c *console) report(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("run")
	if !r.URL.Query().Has("wait") {
		report, err := c.engine.Report(r.Context(), id)
		return reply(w, report, err)
	}
	wait, err := time.ParseDuration(r.URL.Query().Get("wait"))
	if err != nil {
		return failure.Invalid("wait must be a duration such as 30s")
	}
	ctx, cancel := context.WithTimeout(r.Context(), min(wait, maxWait))
	defer cancel()
	report, err := c.engine.Wait(ctx, id)
	if err != nil && report.Run != "" {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusAccepted)
		err = nil
	}
	return reply(w, report, err)
}

// retryPage asks whether to take a risk.
type retryPage struct {
	Run  string
	Risk operate.Risk
	// OnlyRejected says that the retry is of the rejected rows alone.
	OnlyRejected bool
}

func (c *console) retry(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("run")
	retry, onlyRejected := c.engine.Retry, r.URL.Query().Get("rejected") == "true"
	if onlyRejected {
		retry = c.engine.RetryRejected
	}
	report, err := retry(r.Context(), id, r.URL.Query().Get("force") == "true")
	if risk, isRisk := errors.AsType[operate.Risk](err); isRisk && wantsPage(r) {
		warning := retryPage{Run: id, Risk: risk, OnlyRejected: onlyRejected}
		return c.render(w, page{Template: "retry.html", Title: "Retry?", Status: http.StatusConflict, Data: warning})
	}
	return acted(w, r, report, "/runs/"+report.Run, err)
}

func (c *console) cancel(w http.ResponseWriter, r *http.Request) error {
	report, err := c.engine.Cancel(r.Context(), r.PathValue("run"))
	return acted(w, r, report, "/runs/"+report.Run+"?cancel", err)
}
