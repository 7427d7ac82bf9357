// Package remote operates a deployed Sluice through its console.
package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"golang.org/x/oauth2"

	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/doctor"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/operate"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/trigger"
)

const maxAttempts = 6

// Client has the methods of engine.Engine that an operator uses.
type Client struct {
	address string
	http    *http.Client
}

// New makes a client of the console at a URL. Its calls carry the ID tokens, unless tokens is nil.
func New(address string, tokens oauth2.TokenSource) *Client {
	// A redirect would take the token elsewhere.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if tokens != nil {
		client.Transport = &oauth2.Transport{Source: tokens}
	}
	return &Client{strings.TrimSuffix(address, "/"), client}
}

// send makes one call, and gives the answer if it is a success.
func (c *Client) send(ctx context.Context, method, path, key string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Accept":          {"application/json"},
		"Content-Type":    {"application/json"},
		"Idempotency-Key": {key},
	}
	reply, err := c.http.Do(request)
	if err != nil || reply.StatusCode/100 == 2 {
		return reply, err
	}
	defer reply.Body.Close()
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(&problem) == nil && problem.Detail != "" {
		return nil, trigger.ErrorOf(reply.StatusCode, problem.Detail)
	}
	switch code := reply.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, failure.New(
			"%s answered %s; your account needs roles/run.invoker on the console, which the module's operators have",
			c.address,
			reply.Status,
		)
	case code < http.StatusInternalServerError && code != http.StatusTooManyRequests:
		return nil, failure.New("%s answered %s; --target takes the URL of Sluice's console", c.address, reply.Status)
	}
	return nil, fmt.Errorf("%s answered %s", c.address, reply.Status)
}

// call sends a request until it gets a lasting answer, and reports whether that was 200. Every call is safe to repeat.
func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, complete bool, err error) {
	content, err := json.Marshal(body)
	if err != nil || body == nil {
		content = nil
	}
	key, pause := rand.Text(), gax.Backoff{Initial: 100 * time.Millisecond, Max: 3 * time.Second}
	for attempt := 1; ; attempt++ {
		reply, err := c.send(ctx, method, path, key, content)
		if err == nil {
			err = json.NewDecoder(reply.Body).Decode(&answer)
			if reply.Body.Close(); err == nil {
				return answer, reply.StatusCode == http.StatusOK, nil
			}
			err = fmt.Errorf("%s did not answer as Sluice's console does: %w", c.address, err)
		}
		if failure.Final(err) || attempt == maxAttempts || gax.Sleep(ctx, pause.Pause()) != nil {
			return answer, false, err
		}
	}
}

func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	answer, _, err := call[T](ctx, c, http.MethodGet, path, nil)
	return answer, err
}

func post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	answer, _, err := call[T](ctx, c, http.MethodPost, path, body)
	return answer, err
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

func pipelinePath(name string) string { return "/pipelines/" + url.PathEscape(name) }

// Describe gives the deployment's settings.
func (c *Client) Describe(ctx context.Context) (console.Deployment, error) {
	deployment, err := get[console.Deployment](ctx, c, "/")
	if err == nil && deployment.Config == nil {
		err = fmt.Errorf("%s is not Sluice's console", c.address)
	}
	return deployment, err
}

// Examine runs the doctor's checks as the functions' account.
func (c *Client) Examine(ctx context.Context) ([]doctor.Finding, error) {
	return get[[]doctor.Finding](ctx, c, "/doctor")
}

// Start starts a run.
func (c *Client) Start(ctx context.Context, request order.Request) (run.Report, error) {
	return post[run.Report](ctx, c, "/runs", request)
}

// DryRun writes what a run would do.
func (c *Client) DryRun(ctx context.Context, request order.Request, w io.Writer) error {
	plan, err := post[string](ctx, c, "/dry-runs", request)
	if err == nil {
		_, err = io.WriteString(w, plan)
	}
	return err
}

// Wait gives a run's report once it has ended.
func (c *Client) Wait(ctx context.Context, id string) (run.Report, error) {
	for {
		report, ended, err := call[run.Report](ctx, c, http.MethodGet, runPath(id)+"?wait=30s", nil)
		if ended || err != nil {
			return report, err
		}
	}
}

// Stream copies the rows of a run that has no destination, says that they have come, and waits for the run.
func (c *Client) Stream(ctx context.Context, id string, begin func(caller.Offer) io.Writer) (run.Report, error) {
	reply, err := c.send(ctx, http.MethodPost, runPath(id)+"/rows", "", nil)
	if err != nil {
		return run.Report{}, err
	}
	defer reply.Body.Close()
	size, err := io.Copy(begin(nil), reply.Body)
	if err != nil {
		return run.Report{}, err
	}
	// A run that has no rows to send states no size.
	if stated := reply.Header.Get(trigger.BytesHeader); stated != "" {
		if stated != strconv.FormatInt(size, 10) {
			return run.Report{}, fmt.Errorf("only %d of the rows' %s bytes came", size, stated)
		}
		if _, err := post[bool](ctx, c, runPath(id)+"/taken", nil); err != nil {
			return run.Report{}, err
		}
	}
	return c.Wait(ctx, id)
}

// Progress gives how many shards have ended, out of how many, and the last step taken.
func (c *Client) Progress(ctx context.Context, id string) (done, total int, stage string, err error) {
	progress, err := get[console.Progress](ctx, c, runPath(id)+"/progress")
	return progress.Done, progress.Total, progress.Stage, err
}

// Report gives a run's report as it stands.
func (c *Client) Report(ctx context.Context, id string) (run.Report, error) {
	return get[run.Report](ctx, c, runPath(id))
}

// Detail describes a run.
func (c *Client) Detail(ctx context.Context, id string) (operate.Detail, error) {
	return get[operate.Detail](ctx, c, runPath(id)+"/detail")
}

// List gives reports, newest first, and the page that follows.
func (c *Client) List(ctx context.Context, filter operate.Filter) ([]run.Report, string, error) {
	listing, err := get[console.Listing](ctx, c, "/runs?"+console.QueryOf(filter).Encode())
	return listing.Runs, listing.Page, err
}

// Retry starts a failed run again.
func (c *Client) Retry(ctx context.Context, id string, force bool) (run.Report, error) {
	return post[run.Report](ctx, c, runPath(id)+"/retry?force="+strconv.FormatBool(force), nil)
}

// RetryRejected starts a run of the rows that a run rejected.
func (c *Client) RetryRejected(ctx context.Context, id string, force bool) (run.Report, error) {
	return post[run.Report](ctx, c, runPath(id)+"/retry?rejected=true&force="+strconv.FormatBool(force), nil)
}

// Cancel asks a run to stop.
func (c *Client) Cancel(ctx context.Context, id string) (run.Report, error) {
	return post[run.Report](ctx, c, runPath(id)+"/cancel", nil)
}

// Backfill starts runs for the files that a pipeline's trigger has missed.
func (c *Client) Backfill(ctx context.Context, pipeline string) ([]string, error) {
	return post[[]string](ctx, c, pipelinePath(pipeline)+"/backfill", nil)
}

// Summaries adds up the chosen runs by pipeline.
func (c *Client) Summaries(ctx context.Context, filter operate.Filter) ([]operate.Summary, error) {
	return get[[]operate.Summary](ctx, c, "/summary?"+console.QueryOf(filter).Encode())
}

// CompleteID gives the whole ID of the run whose ID has this start.
func (c *Client) CompleteID(ctx context.Context, start string) (string, error) {
	report, err := c.Report(ctx, start)
	return report.Run, err
}

// Pause holds a pipeline.
func (c *Client) Pause(ctx context.Context, pipeline string) error {
	_, err := post[bool](ctx, c, pipelinePath(pipeline)+"/pause", nil)
	return err
}

// Resume lets a pipeline go on.
func (c *Client) Resume(ctx context.Context, pipeline string) error {
	_, err := post[bool](ctx, c, pipelinePath(pipeline)+"/resume", nil)
	return err
}

// Replay runs a period's inputs again.
func (c *Client) Replay(ctx context.Context, asked operate.Replay) (operate.Replayed, error) {
	query := console.QueryOf(operate.Filter{Since: asked.Since, Until: asked.Until})
	query.Set("force", strconv.FormatBool(asked.Force))
	query.Set("dry_run", strconv.FormatBool(asked.DryRun))
	return post[operate.Replayed](ctx, c, pipelinePath(asked.Pipeline)+"/replay?"+query.Encode(), nil)
}
