package run

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run/build"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
)

const (
	// Crowd is how many may wait for one destination and still commit one by one.
	Crowd = 10
	// largeBytes is the size past which an append lets smaller ones pass while it is read.
	largeBytes = 16 << 20
)

// Inboxes is where runs wait while their destination is crowded, or their pipeline is paused.
type Inboxes interface {
	// MustWait reports whether a run that went straight for its turn would pass others, or a pause.
	MustWait(ctx context.Context, r *Run, inbox string) (bool, error)
	// Hold adds a run to an inbox, unless it is or was there.
	Hold(ctx context.Context, r *Run, inbox string) error
	IsPaused(ctx context.Context, pipeline string) (bool, error)
}

// Route says how runs of one kind get to their destination.
type Route struct {
	inbox string
	// Shares says that one run over many of their files leaves the same rows.
	Shares bool
	// Appends says that their order makes no difference either.
	Appends bool
}

// RouteWithoutTurns is that of a pipeline's runs that need nothing to themselves.
func RouteWithoutTurns(pipeline string) Route { return Route{inbox: ledger.Key("pipeline", pipeline)} }

// RouteOf gives the route of an order that has been built.
func RouteOf(o order.Order, parts build.Parts) Route {
	traits, p := parts.Sink.Traits(), o.Filled
	if traits.Turn == "" {
		return RouteWithoutTurns(o.Pipeline)
	}
	isPlain := p.PreSQL == "" && p.PostSQL == "" && !p.FindsOwnInput() && !readsOwnTable(o) && o.Only == nil
	return Route{
		inbox:   ledger.Key(traits.Turn),
		Shares:  traits.Shares && isPlain,
		Appends: traits.Shares && isPlain && traits.Appends,
	}
}

// IsLarge reports whether an input of some size is read before its run takes a place in the queue.
func (r Route) IsLarge(bytes int64) bool { return r.Appends && bytes > largeBytes }

// Inbox names where an input of some size waits.
func (r Route) Inbox(bytes int64) string {
	if r.IsLarge(bytes) {
		return r.inbox + "-large"
	}
	return r.inbox
}

// readsOwnTable reports whether the rows of one file may depend on those of the files before it.
func readsOwnTable(o order.Order) bool {
	p := o.Filled
	var texts []string
	for _, snippet := range p.Snippets() {
		texts = append(texts, snippet.SQL)
	}
	for _, used := range o.Lookups {
		texts = append(texts, used.Lookup.Table, used.Lookup.SQL, used.Lookup.Filter)
	}
	return sqltext.Mentions(strings.Join(texts, " "), p.To.Table[strings.LastIndex(p.To.Table, ".")+1:])
}

// ShapesRun gives the test of whether a parameter does more than fill a column, so that files which differ in it
// cannot share a run.
func ShapesRun(c *config.Config, pipeline string) func(param string) bool {
	settings := []config.Pipeline{c.Pipelines[pipeline]}
	settings[0].Trigger = config.Trigger{}
	hasFollowers := false
	for _, other := range c.Pipelines {
		hasFollowers = hasFollowers || other.Trigger.After == pipeline
		if other.Kind == config.KindLookup {
			settings = append(settings, config.Pipeline{Lookup: other.Lookup})
		}
	}
	encoded, _ := json.Marshal(settings) // Settings always encode.
	text := strings.ToLower(string(encoded))
	return func(param string) bool {
		param = strings.ToLower(param)
		return hasFollowers || strings.Contains(text, "{"+param) || strings.Contains(text, "@"+param)
	}
}
