package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/intake"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/trigger"
)

type pipelinePage struct {
	activity
	operate.Summary
	Settings config.Pipeline
	Listed   []setting
	Times    []nextTime
	Runs     []run.Report
	Held     intake.Held
	// Table is nil if the pipeline has no one table, or that could not be read. TableNote then says why.
	Table     *table.Info
	TableNote string
	Form      runForm
}

// nextTime is when a cron expression of the trigger next comes, in the trigger's zone.
type nextTime struct {
	Label, Cron, Zone string
	At                time.Time
}

func pipelineAddress(name string) string { return "/pipelines/" + url.PathEscape(name) }

func (c *console) showPipeline(w http.ResponseWriter, r *http.Request) error {
	return c.pipelinePage(w, r, runForm{})
}

// pipelinePage shows the form as it was sent, if it was.
func (c *console) pipelinePage(w http.ResponseWriter, r *http.Request, form runForm) error {
	name := r.PathValue("name")
	settings, err := c.engine.Pipeline(name, "")
	if err != nil {
		return err
	}
	form.Fields, form.Token = fieldsOf(c.engine.Config(), settings, form.params), rand.Text()
	shown := pipelinePage{Settings: settings, Times: nextTimes(settings.Trigger, c.engine.Now()), Form: form}
	if shown.Listed, err = listSettings(settings); err != nil {
		return err
	}
	err = blob.Together(r.Context(),
		func(context.Context) (err error) {
			shown.activity, shown.Runs, err = c.recentActivity(r, name)
			return err
		},
		func(ctx context.Context) error {
			shown.Table, shown.TableNote = c.tableOf(ctx, settings)
			return nil
		})
	if err != nil {
		return err
	}
	if len(shown.Summaries) > 0 {
		shown.Summary = shown.Summaries[0]
	}
	isPaused := !shown.PausedSince.IsZero()
	if isPaused {
		shown.Held, err = c.engine.Held(r.Context(), name)
	}
	if err != nil || !wantsPage(r) {
		return reply(w, map[string]any{"settings": settings, "summary": shown.Summary, "held": shown.Held}, err)
	}
	drawn := page{Template: "pipeline.html", Title: name, Data: shown}
	drawn.Live = r.Method == http.MethodGet && anyRunning(shown.Runs)
	if form.Problem != nil {
		drawn.Status = trigger.StatusOf(form.Problem)
	}
	return c.render(w, drawn)
}

func nextTimes(t config.Trigger, now time.Time) (times []nextTime) {
	zone, _ := time.LoadLocation(t.Timezone) // Loading checked it.
	for _, next := range []nextTime{{Label: "Schedule", Cron: t.Schedule}, {Label: "A file is due", Cron: t.Due}} {
		schedule, err := config.Trigger{Schedule: next.Cron, Timezone: t.Timezone}.Cron()
		if err == nil {
			next.Zone, next.At = zone.String(), schedule.Next(now).In(zone)
			times = append(times, next)
		}
	}
	return times
}

// tableOf gives a note in place of an error, since the page is of most use when something is wrong.
func (c *console) tableOf(ctx context.Context, p config.Pipeline) (_ *table.Info, note string) {
	const patience = 10 * time.Second
	switch {
	case p.To.Table == "":
		return nil, ""
	case strings.Contains(p.To.Table, "{"):
		return nil, "The table's name depends on the run."
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := c.engine.Client(ctx, cmp.Or(p.To.Connection, p.Connection, config.DefaultConnection))
	if err != nil {
		return nil, err.Error()
	}
	name, err := client.Name(p.To.Table)
	if err != nil {
		return nil, err.Error()
	}
	info, err := client.Find(ctx, name)
	if err != nil {
		return nil, err.Error()
	}
	return info, "The table does not exist yet."
}

func (c *console) pause(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	return acted(w, r, true, pipelineAddress(name), c.engine.Pause(r.Context(), name))
}

func (c *console) resume(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	return acted(w, r, true, pipelineAddress(name), c.engine.Resume(r.Context(), name))
}
