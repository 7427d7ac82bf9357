package schedule

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/bqsluice/sluice/shared/config"
)

// polling is the state of one pipeline's polls.
type polling struct {
	began  time.Time
	isBusy atomic.Bool
}

// poll starts the polls that are due. As with Cloud Scheduler, none starts while the one before is at work.
func (s *Scheduler) poll(ctx context.Context, cfg *config.Config, now time.Time) {
	for name, pipeline := range cfg.Pipelines {
		every := pipeline.Trigger.PollEvery()
		if every == 0 {
			continue
		}
		if s.polls[name] == nil {
			s.polls[name] = &polling{}
		}
		state := s.polls[name]
		if now.Sub(state.began) < every || state.isBusy.Swap(true) {
			continue
		}
		state.began = now
		go func() {
			defer state.isBusy.Store(false)
			if err := s.callPoll(ctx, name); err != nil && ctx.Err() == nil {
				slog.Warn("a poll failed", "pipeline", name, "error", err)
			}
		}()
	}
}

func (s *Scheduler) callPoll(ctx context.Context, pipeline string) error {
	address := s.functions + "/finalize?poll=" + url.QueryEscape(pipeline)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return err
	}
	return send(request)
}
