package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
)

const (
	recentRuns    = 10
	defaultPeriod = "7d"
)

// Deployment is the JSON of the first page. The config in it has no secrets.
type Deployment struct {
	Version string         `json:"version"`
	Project string         `json:"project"`
	Config  *config.Config `json:"config"`
	// ConfigProblem says why the config that was saved last is not this one.
	ConfigProblem string `json:"config_problem,omitempty"`
	// Endpoints are empty unless stand-ins answer in place of Google's services.
	Endpoints gcp.Endpoints `json:"endpoints,omitzero"`
}

// activity is what one pipeline, or all, did in the period that a request names.
type activity struct {
	// Period is as the request has it, such as 7d.
	Period    string
	Summaries []operate.Summary
	Chart     *chart
}

// activityOf also shows each run to visit.
func (c *console) activityOf(r *http.Request, pipeline string, visit func(history.Digest)) (a activity, err error) {
	now := c.engine.Now()
	a.Period = cmp.Or(r.URL.Query().Get("since"), defaultPeriod)
	filter := operate.Filter{Pipeline: pipeline}
	if filter.Since, _, err = operate.ParsePeriod(a.Period, "", now, time.UTC); err != nil {
		return a, err
	}
	a.Chart = newChart(filter.Since, now)
	a.Summaries, err = c.engine.Survey(r.Context(), filter, func(digest history.Digest) bool {
		visit(digest)
		return a.Chart.add(digest)
	})
	return a, err
}

// recentActivity also gives the latest runs, however old.
func (c *console) recentActivity(r *http.Request, pipeline string) (a activity, recent []run.Report, err error) {
	err = blob.Together(r.Context(),
		func(context.Context) (err error) {
			a, err = c.activityOf(r, pipeline, func(history.Digest) {})
			return err
		},
		func(ctx context.Context) (err error) {
			recent, _, err = c.engine.List(ctx, operate.Filter{Pipeline: pipeline, Limit: recentRuns})
			return err
		})
	return a, recent, err
}

func anyRunning(reports []run.Report) bool {
	return slices.ContainsFunc(reports, func(report run.Report) bool { return report.Status == run.Running })
}

type overviewPage struct {
	activity
	Project   string
	Pipelines []pipelineRow
	// Failing counts the pipelines whose last run failed.
	Failing int
	Runs    []run.Report
}

type pipelineRow struct {
	operate.Summary
	Settings config.Pipeline
	// IsGone says that it has runs, but the config does not have it.
	IsGone bool
}

func (c *console) overview(w http.ResponseWriter, r *http.Request) (err error) {
	cfg, options := c.liveConfig(), c.engine.Options()
	if !wantsPage(r) {
		return reply(w, Deployment{order.Version(), options.Project, cfg, c.configProblem(), options.Endpoints}, nil)
	}
	shown := overviewPage{Project: options.Project}
	if shown.activity, shown.Runs, err = c.recentActivity(r, ""); err != nil {
		return err
	}
	var others []pipelineRow
	for _, summary := range shown.Summaries {
		settings, isConfigured := cfg.Pipelines[summary.Pipeline]
		row := pipelineRow{Summary: summary, Settings: settings, IsGone: !isConfigured}
		if summary.LastStatus == run.Failed {
			shown.Pipelines = append(shown.Pipelines, row)
		} else {
			others = append(others, row)
		}
	}
	shown.Failing = len(shown.Pipelines)
	shown.Pipelines = append(shown.Pipelines, others...)
	return c.render(w, page{Template: "overview.html", Title: "Pipelines", Live: anyRunning(shown.Runs), Data: shown})
}
