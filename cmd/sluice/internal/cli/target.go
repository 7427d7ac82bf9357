package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/gcp"
)

func (a *app) isRemote() bool {
	return strings.HasPrefix(a.target, "https://") || strings.HasPrefix(a.target, "http://")
}

// inSession does work against the target. A deployed Sluice has a config of its own, which takes the place of cfg.
func (a *app) inSession(
	ctx context.Context,
	cfg *config.Config,
	work func(context.Context, *session.Session) error,
) error {
	a.logQuietly()
	var s *session.Session
	var err error
	switch a.target {
	case targetLocal:
		ctx, s, err = session.Local(ctx, a.stateDir, cfg, func(text string) { a.note("%s", text) })
	case targetCloud:
		s, err = a.cloudSession(ctx, cfg)
	default:
		s, err = session.Remote(ctx, a.target)
	}
	if errors.Is(err, session.ErrNoStandIns) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if err = work(ctx, s); err != nil && ctx.Err() != nil && !interrupted(ctx) {
		err = context.Cause(ctx)
	}
	return errors.Join(err, s.Close())
}

// withRuns is inSession for a command that needs the engine.
func (a *app) withRuns(ctx context.Context, cfg *config.Config, work func(context.Context, operator) error) error {
	return a.inSession(ctx, cfg, func(ctx context.Context, s *session.Session) error {
		runs, err := s.Runs()
		if err != nil {
			return asUsage(err)
		}
		return work(ctx, operator{a, s, runs})
	})
}

func (a *app) cloudSession(ctx context.Context, cfg *config.Config) (*session.Session, error) {
	project := cmp.Or(a.project, cfg.Connections[config.DefaultConnection].Project, os.Getenv("GOOGLE_CLOUD_PROJECT"))
	if project == "" {
		return nil, usage(
			"--target cloud needs a project: give --project, or connections.default.project in the config",
		)
	}
	cfg.Staging.Bucket = cmp.Or(config.BucketOf(a.stagingBucket), cfg.Staging.Bucket)
	var endpoints gcp.Endpoints
	if text := os.Getenv("SLUICE_ENDPOINTS"); text != "" {
		if err := json.Unmarshal([]byte(text), &endpoints); err != nil {
			return nil, usage("SLUICE_ENDPOINTS is not the JSON line that sluice dev prints: %w", err)
		}
	}
	return session.Cloud(ctx, cfg, project, endpoints), nil
}

// logQuietly shows only warnings, such as that a task is being tried again. The command itself tells how a run ended.
func (a *app) logQuietly() {
	var handler slog.Handler = slog.NewTextHandler(a.log, &slog.HandlerOptions{Level: slog.LevelDebug})
	if os.Getenv("SLUICE_DEBUG") == "" {
		handler = warningsOnly{handler}
	}
	slog.SetDefault(slog.New(handler))
}

type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }
