package intake

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// routers keeps the router of the latest config.
type routers struct {
	runs   *run.Service
	latest atomic.Pointer[router]
}

func (all *routers) current() *router {
	c := all.runs.Config()
	if latest := all.latest.Load(); latest != nil && latest.config == c {
		return latest
	}
	const remembered = 1000
	routes, _ := lru.New[string, run.Route](remembered) // Only a size below one fails.
	fresh := &router{runs: all.runs, config: c, shapes: map[string]func(string) bool{}, routes: routes}
	for name := range c.Pipelines {
		fresh.shapes[name] = run.ShapesRun(c, name)
	}
	all.latest.Store(fresh)
	return fresh
}

// router finds the routes of requests under one config, and works out each kind only once.
type router struct {
	runs   *run.Service
	config *config.Config
	shapes map[string]func(param string) bool
	routes *lru.Cache[string, run.Route]
}

// kindOf is the same for the requests that could share a run.
func (r *router) kindOf(request order.Request) string {
	shapes := r.shapes[request.Pipeline]
	if len(request.Params) == 0 || shapes == nil {
		return request.Pipeline
	}
	params := maps.Clone(request.Params)
	for name := range params {
		if !shapes(name) {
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
	if route, isKnown := r.routes.Get(key); isKnown {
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
	route := run.RouteOf(o, parts)
	r.routes.Add(key, route)
	return route, nil
}
