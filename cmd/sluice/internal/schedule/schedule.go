// Package schedule stands in for Cloud Scheduler: it calls each scheduled pipeline's function when its time comes.
package schedule

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
)

// maxAttempts is a first call and the five retries that a deployment asks for.
const maxAttempts = 6

type firing struct {
	pipeline string
	kind     config.Kind
	at       time.Time
	attempts int
}

// Scheduler fires for the time between one Tick and the next.
type Scheduler struct {
	functions string
	last      time.Time
	pending   []firing
	polls     map[string]*polling
}

// New returns a Scheduler that calls the functions under a base URL, from now on.
func New(functions string, now time.Time) *Scheduler {
	return &Scheduler{functions: functions, last: now, polls: map[string]*polling{}}
}

// Tick fires what has come due, and what failed before. A machine that slept through several times of one
// schedule fires the last alone.
func (s *Scheduler) Tick(ctx context.Context, cfg *config.Config, now time.Time) {
	s.poll(ctx, cfg, now)
	for _, name := range cfg.Names() {
		pipeline := cfg.Pipelines[name]
		if pipeline.Trigger.Schedule == "" || now.Truncate(time.Minute).Equal(s.last.Truncate(time.Minute)) {
			continue
		}
		var due time.Time
		times, _ := pipeline.Trigger.Cron() // Loading checked it.
		for next := times.Next(s.last); !next.IsZero() && !next.After(now); next = times.Next(next) {
			due = next
		}
		if !due.IsZero() {
			s.pending = append(s.pending, firing{pipeline: name, kind: pipeline.Kind, at: due})
		}
	}
	calls := s.pending
	s.last, s.pending = now, nil
	for _, f := range calls {
		err := s.call(ctx, f)
		if f.attempts++; err != nil && f.attempts < maxAttempts {
			s.pending = append(s.pending, f)
		} else if err != nil {
			slog.Warn("a schedule did not start its run", "pipeline", f.pipeline, "error", err)
		}
	}
}

func (s *Scheduler) call(ctx context.Context, f firing) error {
	address := s.functions + "/" + string(f.kind) + "?pipeline=" + url.QueryEscape(f.pipeline)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-CloudScheduler", "true")
	request.Header.Set("X-CloudScheduler-JobName", url.PathEscape(f.pipeline))
	request.Header.Set("X-CloudScheduler-ScheduleTime", f.at.Format(time.RFC3339))
	return send(request)
}

func send(request *http.Request) error {
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	// A read with no destination is cancelled if its rows are not taken.
	if _, _ = io.Copy(io.Discard, reply.Body); reply.StatusCode/100 != 2 {
		return fmt.Errorf("the function answered %s", reply.Status)
	}
	return nil
}
