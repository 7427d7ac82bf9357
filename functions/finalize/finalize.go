// Package finalize is the Cloud Tasks target that plans a run, commits it and cleans up.
package finalize

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/trigger"
)

// HTTP takes a queue.FinalizeTask, or one of Cloud Scheduler's calls: ?sweep=1 revives whatever has stalled, and
// ?poll=PIPELINE takes in the new files of a remote.
func HTTP(engine *engine.Engine) http.HandlerFunc {
	task := trigger.Task(engine.Finalize)
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch query := r.URL.Query(); {
		case query.Has("sweep"):
			err = sweep(r.Context(), engine)
		case query.Has("poll"):
			err = engine.Poll(r.Context(), query.Get("poll"))
		default:
			task(w, r)
			return
		}
		if err != nil {
			trigger.Problem(w, r, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

func sweep(ctx context.Context, engine *engine.Engine) error {
	err := engine.Sweep(ctx)
	if err == nil {
		slog.InfoContext(ctx, "sweep done") // A deployment alerts on its absence.
	}
	return err
}
