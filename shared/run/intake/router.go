package intake

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// router finds the routes of many requests under one config, and works out each kind only once.
type router struct {
	runs   *run.Service
	config *config.Config
	shapes map[string]func(param string) bool
	routes map[string]run.Route
}

func newRouter(runs *run.Service) *router {
	return &router{
		runs:   runs,
		config: runs.Config(),
		shapes: map[string]func(string) bool{},
		routes: map[string]run.Route{},
	}
}

// kindOf is the same for the requests that could share a run.
func (r *router) kindOf(request order.Request) string {
	if len(request.Params) == 0 {
		return request.Pipeline
	}
	if r.shapes[request.Pipeline] == nil {
		r.shapes[request.Pipeline] = run.ShapesRun(r.config, request.Pipeline)
	}
	params := maps.Clone(request.Params)
	for name := range params {
		if !r.shapes[request.Pipeline](name) {
			params[name] = ""
		}
	}
	return ledger.Key(request.Pipeline, params)
}

// routeOf takes the time from what has arrived, so that every repeat of that finds the same inbox. A request that makes
// no sense needs no turn to fail.
func (r *router) routeOf(ctx context.Context, request order.Request, made time.Time) (run.Route, error) {
	p := r.config.Pipelines[request.Pipeline]
	probe := order.Request{Pipeline: request.Pipeline, Params: request.Params, Unattended: true}
	if strings.Contains(p.To.Table+p.To.Files, "{run_") {
		const smallestZoneStep = 15 * time.Minute
		probe.At = cmp.Or(made, time.Unix(0, 0)).Truncate(smallestZoneStep)
	}
	key := r.kindOf(request) + probe.At.String()
	if route, isKnown := r.routes[key]; isKnown {
		return route, nil
	}
	if !p.FindsOwnInput() {
		probe.Files = []source.File{{}}
	}
	const anyRun = "run"
	o, err := order.Prepare(r.config, anyRun, probe, r.runs.Now())
	if err != nil {
		return run.RouteWithoutTurns(request.Pipeline), nil
	}
	parts, err := r.runs.Build(ctx, anyRun, o)
	if failure.Final(err) {
		return run.RouteWithoutTurns(request.Pipeline), nil
	}
	if err != nil {
		return run.Route{}, err
	}
	r.routes[key] = run.RouteOf(o, parts)
	return r.routes[key], nil
}
