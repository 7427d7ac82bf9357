package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/doctor"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
)

const (
	runsPerPage  = 50
	runsPerReply = 500
	maxRuns      = 1000
	// chartedRuns bounds the overview's cost, however long the history.
	chartedRuns = 100
	recentRuns  = 8
	// maxWait ends a request well before any proxy would.
	maxWait = 30 * time.Second
)

// Deployment is the JSON of the first page. The config in it has no secrets.
type Deployment struct {
	Version string         `json:"version"`
	Project string         `json:"project"`
	Config  *config.Config `json:"config"`
	// Endpoints are empty unless stand-ins answer in place of Google's services.
	Endpoints gcp.Endpoints `json:"endpoints,omitzero"`
}

// Listing is the JSON of a page of runs.
type Listing struct {
	Runs []run.Report `json:"runs"`
	// Page is the value of the parameter page that gives older runs, if there may be any.
	Page string `json:"next_page,omitempty"`
}

// Progress is how far a run has come.
type Progress struct {
	Done  int    `json:"shards_done"`
	Total int    `json:"shards"`
	Stage string `json:"stage"`
}

func statuses() []run.Status {
	return []run.Status{run.Running, run.Succeeded, run.Skipped, run.Failed, run.Cancelled}
}

// ParseStatus checks the status that a user filters by, which may be empty.
func ParseStatus(text string) (run.Status, error) {
	if text != "" && !slices.Contains(statuses(), run.Status(text)) {
		return "", failure.Invalid("the status %q is not one of %v", text, statuses())
	}
	return run.Status(text), nil
}

// liveConfig is today's config with the staging place that the engine has had since it started.
func (c *console) liveConfig() *config.Config {
	cfg, options := *c.engine.Config(), c.engine.Options()
	cfg.Staging = engine.StagingOf(options.Config, options.Project)
	return &cfg
}

type pipelineRow struct {
	Name string
	config.Pipeline
	Last *run.Report
}

func (c *console) overview(w http.ResponseWriter, r *http.Request) error {
	cfg, options := c.liveConfig(), c.engine.Options()
	if !wantsPage(r) {
		return reply(w, Deployment{Version: order.Version(), Project: options.Project, Config: cfg, Endpoints: options.Endpoints}, nil)
	}
	reports, _, err := c.engine.List(r.Context(), operate.Filter{Limit: chartedRuns})
	if err != nil {
		return err
	}
	var pipelines []pipelineRow
	for _, name := range cfg.Names() {
		row := pipelineRow{Name: name, Pipeline: cfg.Pipelines[name]}
		if i := slices.IndexFunc(reports, func(report run.Report) bool { return report.Pipeline == name }); i >= 0 {
			row.Last = &reports[i]
		}
		pipelines = append(pipelines, row)
	}
	return c.render(w, http.StatusOK, "overview.html", map[string]any{
		"Project": options.Project, "Pipelines": pipelines, "Chart": chartOf(reports), "Runs": reports[:min(len(reports), recentRuns)],
	})
}

func (c *console) listRuns(w http.ResponseWriter, r *http.Request) (err error) {
	query := r.URL.Query()
	filter := operate.Filter{Pipeline: query.Get("pipeline"), Page: query.Get("page"), Limit: runsPerReply}
	filter.File = query.Get("file")
	if wantsPage(r) {
		filter.Limit = runsPerPage
	}
	if filter.Status, err = ParseStatus(query.Get("status")); err != nil {
		return err
	}
	if query.Has("limit") {
		if filter.Limit, err = strconv.Atoi(query.Get("limit")); err != nil || filter.Limit < 1 || filter.Limit > maxRuns {
			return failure.Invalid("limit is a number from 1 to %d", maxRuns)
		}
	}
	reports, page, err := c.engine.List(r.Context(), filter)
	if !wantsPage(r) || err != nil {
		return reply(w, Listing{Runs: append([]run.Report{}, reports...), Page: page}, err)
	}
	pageAt := func(page string) string {
		query.Set("page", page)
		return (&url.URL{Path: "/runs", RawQuery: query.Encode()}).String()
	}
	data := map[string]any{"Filter": filter, "Names": c.engine.Config().Names(), "Statuses": statuses(), "Chart": chartOf(reports), "Runs": reports}
	if page != "" {
		data["Older"] = pageAt(page)
	}
	if filter.Page != "" {
		data["Newest"] = pageAt("")
	}
	return c.render(w, http.StatusOK, "runs.html", data)
}

func (c *console) showRun(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("run")
	if wantsPage(r) {
		detail, err := c.engine.Detail(r.Context(), id)
		if err != nil {
			return err
		}
		return c.render(w, http.StatusOK, "run.html", map[string]any{"Run": detail, "Timeline": timelineOf(detail)})
	}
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

func (c *console) detail(w http.ResponseWriter, r *http.Request) error {
	detail, err := c.engine.Detail(r.Context(), r.PathValue("run"))
	return reply(w, detail, err)
}

func (c *console) progress(w http.ResponseWriter, r *http.Request) error {
	done, total, stage, err := c.engine.Progress(r.Context(), r.PathValue("run"))
	return reply(w, Progress{done, total, stage}, err)
}

func (c *console) doctor(w http.ResponseWriter, r *http.Request) error {
	options := c.engine.Options()
	subject := doctor.Subject{
		Config:    c.liveConfig(),
		Project:   options.Project,
		Endpoints: options.Endpoints,
		Queue:     options.Queue,
		Ping:      c.engine.Ping,
		Member:    "serviceAccount:FUNCTIONS_ACCOUNT",
	}
	return reply(w, doctor.Examine(r.Context(), subject), nil)
}
