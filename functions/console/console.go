// Package console shows pipelines and runs, as pages or as JSON, and lets operators do what the command line can.
// It trusts whoever can reach it, but no other site that their browser has open.
package console

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/trigger"
)

//go:embed pages
var files embed.FS

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	engine        *engine.Engine
	configProblem func() string
	// pages are parsed at the first request for one, which most processes never get.
	pages func() *template.Template
}

type handler func(http.ResponseWriter, *http.Request) error

// New returns the console, to be served at the root of its address.
func New(engine *engine.Engine) http.Handler { return Reloading(engine, func() string { return "" }) }

// Reloading is New for an engine whose config may change. configProblem says why the config that was saved last is
// not the one in use, if it is not.
func Reloading(engine *engine.Engine, configProblem func() string) http.Handler {
	c := &console{engine: engine, configProblem: configProblem, pages: sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(formatters(engine.Now)).ParseFS(files, "pages/*.html"))
	})}
	mux := http.NewServeMux()
	for pattern, serve := range c.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("Vary", "Accept")
			err := c.completeID(r)
			if err == nil {
				err = serve(w, r)
			}
			if err != nil {
				c.refuse(w, r, err)
			}
		})
	}
	for _, name := range []string{"style.css", "live.js"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, files, "pages/"+name)
		})
	}
	return http.NewCrossOriginProtection().Handler(mux)
}

// routes change nothing under GET, which is all that another site can make a browser send.
func (c *console) routes() map[string]handler {
	return map[string]handler{
		"GET /{$}":     c.overview,
		"GET /costs":   c.costs,
		"GET /summary": c.summary,

		"GET /pipelines/{name}":           c.showPipeline,
		"POST /pipelines/{name}/run":      c.runNow,
		"POST /pipelines/{name}/pause":    c.pause,
		"POST /pipelines/{name}/resume":   c.resume,
		"POST /pipelines/{name}/replay":   c.replay,
		"POST /pipelines/{name}/backfill": c.backfill,

		"GET /runs":                        c.listRuns,
		"GET /runs/{run}":                  c.showRun,
		"GET /runs/{run}/detail":           c.detail,
		"GET /runs/{run}/progress":         c.progress,
		"GET /runs/{run}/rejected":         c.showRejected,
		"GET /runs/{run}/rejected.jsonl":   c.downloadRejected,
		"GET /runs/{run}/outputs/{number}": c.downloadOutput,
		"POST /runs":                       c.start,
		"POST /dry-runs":                   c.dryRun,
		"POST /runs/{run}/rows":            c.rows,
		"POST /runs/{run}/taken":           c.taken,
		"POST /runs/{run}/retry":           c.retry,
		"POST /runs/{run}/cancel":          c.cancel,

		"GET /doctor":          c.doctor,
		"POST /selftest":       c.selftest,
		"GET /selftest/broken": brokenAnswer,

		"/": func(_ http.ResponseWriter, r *http.Request) error {
			return failure.NotFound("there is no %s %s", r.Method, r.URL.Path)
		},
	}
}

// completeID lets the start of a run's ID stand for it in any path.
func (c *console) completeID(r *http.Request) error {
	given := r.PathValue("run")
	if given == "" {
		return nil
	}
	id, err := c.engine.CompleteID(r.Context(), given)
	r.SetPathValue("run", id)
	return err
}

// liveConfig is today's config with the staging place that the engine has had since it started.
func (c *console) liveConfig() *config.Config {
	cfg, options := *c.engine.Config(), c.engine.Options()
	cfg.Staging = engine.StagingOf(options.Config, options.Project)
	return &cfg
}

// wantsPage tells a browser from a program, which gets JSON.
func wantsPage(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func (c *console) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := page{Template: "error.html", Title: "Error", Status: trigger.StatusOf(err), Data: err.Error()}
	if !wantsPage(r) || c.render(w, refusal) != nil {
		trigger.Problem(w, r, err)
	}
}

// page is a template with its Data, and what the frame around it needs.
type page struct {
	Template, Title string
	// Status is 200 unless set.
	Status int
	// Live pages show something that is under way, and keep themselves up to date.
	Live bool
	Data any

	ConfigProblem string
}

func (c *console) render(w http.ResponseWriter, p page) error {
	p.ConfigProblem = c.configProblem()
	var text bytes.Buffer
	err := cmp.Or(
		c.pages().ExecuteTemplate(&text, "top", p),
		c.pages().ExecuteTemplate(&text, p.Template, p.Data),
		c.pages().ExecuteTemplate(&text, "bottom", p),
	)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = text.WriteTo(w) // A reader who has gone needs no answer.
	return nil
}

// reply sends a value as JSON, unless there was an error in getting it.
func reply(w http.ResponseWriter, value any, err error) error {
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // A caller who has gone needs no answer.
	}
	return err
}

// acted answers an action: a program gets the value, and a browser goes on to a page.
func acted(w http.ResponseWriter, r *http.Request, value any, next string, err error) error {
	if err != nil || !wantsPage(r) {
		return reply(w, value, err)
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
	return nil
}
