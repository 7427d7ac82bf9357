package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
)

const (
	runsPerPage  = 50
	runsPerReply = 500
	maxRuns      = 1000
	// chartedSpan is how far back a search's chart goes if the search itself has no start.
	chartedSpan = 7 * 24 * time.Hour
)

// Listing is the JSON of a page of runs.
type Listing struct {
	Runs []run.Report `json:"runs"`
	// Page is the value of the parameter page that gives older runs, if there are any.
	Page string `json:"next_page,omitempty"`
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

// QueryOf spells a filter as the console reads one.
func QueryOf(filter operate.Filter) url.Values {
	query := url.Values{
		"pipeline": {filter.Pipeline},
		"status":   {string(filter.Status)},
		"file":     {filter.File},
		"page":     {filter.Page},
	}
	for name, moment := range map[string]time.Time{"since": filter.Since, "until": filter.Until} {
		if !moment.IsZero() {
			query.Set(name, moment.UTC().Format(time.RFC3339Nano))
		}
	}
	if filter.Limit > 0 {
		query.Set("limit", strconv.Itoa(filter.Limit))
	}
	return query
}

func (c *console) filterOf(query url.Values) (filter operate.Filter, err error) {
	filter.Pipeline = strings.TrimSpace(query.Get("pipeline"))
	filter.File = strings.TrimSpace(query.Get("file"))
	filter.Page = query.Get("page")
	if filter.Status, err = ParseStatus(query.Get("status")); err != nil {
		return filter, err
	}
	if query.Has("limit") {
		filter.Limit, err = strconv.Atoi(query.Get("limit"))
		if err != nil || filter.Limit < 1 || filter.Limit > maxRuns {
			return filter, failure.Invalid("limit is a number from 1 to %d", maxRuns)
		}
	}
	since, until := query.Get("since"), query.Get("until")
	filter.Since, filter.Until, err = operate.ParsePeriod(since, until, c.engine.Now(), time.UTC)
	return filter, err
}

type runsPage struct {
	Query    url.Values
	Names    []string
	Statuses []run.Status
	Chart    *chart
	Runs     []run.Report
	// Newest and Older are the addresses of other pages, if there are any.
	Newest, Older string
}

func (c *console) listRuns(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter, err := c.filterOf(query)
	if err != nil {
		return err
	}
	if !wantsPage(r) {
		filter.Limit = cmp.Or(filter.Limit, runsPerReply)
		reports, older, err := c.engine.List(r.Context(), filter)
		return reply(w, Listing{Runs: append([]run.Report{}, reports...), Page: older}, err)
	}
	filter.Limit = cmp.Or(filter.Limit, runsPerPage)
	shown := runsPage{Query: query, Names: c.engine.Config().Names(), Statuses: statuses()}
	var older string
	err = blob.Together(r.Context(),
		func(ctx context.Context) (err error) {
			shown.Runs, older, err = c.engine.List(ctx, filter)
			return err
		},
		func(ctx context.Context) (err error) {
			shown.Chart, err = c.chartOf(ctx, filter)
			return err
		})
	if err != nil {
		return err
	}
	// The search box also takes the start of an ID.
	if len(shown.Runs) == 0 && filter.File != "" {
		if id, err := c.engine.CompleteID(r.Context(), filter.File); err == nil {
			return acted(w, r, nil, "/runs/"+id, nil)
		}
	}
	if older != "" {
		shown.Older = addressWith(r.URL, "page", older)
	}
	if filter.Page != "" {
		shown.Newest = addressWith(r.URL, "page", "")
	}
	return c.render(w, page{Template: "runs.html", Title: "Runs", Live: anyRunning(shown.Runs), Data: shown})
}

// chartOf charts the runs of all the filter's pages.
func (c *console) chartOf(ctx context.Context, filter operate.Filter) (*chart, error) {
	end := cmp.Or(filter.Until, c.engine.Now())
	filter.Page, filter.Since = "", cmp.Or(filter.Since, end.Add(-chartedSpan))
	drawn := newChart(filter.Since, end)
	return drawn, c.engine.Digests(ctx, filter, drawn.add)
}

// addressWith gives an address with one parameter changed.
func addressWith(address *url.URL, name, value string) string {
	query := address.Query()
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: address.Path, RawQuery: query.Encode()}).String()
}
