package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/schedule"
	"github.com/bqsluice/sluice/cmd/sluice/internal/state"
	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/latency"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/telemetry"
)

const tickInterval = 200 * time.Millisecond

// DevOptions configure Dev.
type DevOptions struct {
	Dir, ConfigPath string
	// Port is that of the functions and the console. The stand-ins take the next four.
	Port      int
	Faults    *faults.Injector
	Latency   *latency.Model
	Telemetry *telemetry.Exporter
}

// Addresses say where Dev listens.
type Addresses struct {
	Project   string `json:"project"`
	Functions string `json:"functions"`
	Console   string `json:"console"`
	gcp.Endpoints
}

// Dev serves the functions, the console and the stand-ins until the context ends. Triggers and schedules fire,
// and the config reloads. It calls ready once all of it listens.
func Dev(ctx context.Context, options DevOptions, ready func(Addresses) error) (err error) {
	if !emulator.HasBigQuery {
		return ErrNoStandIns
	}
	watch := &configWatch{path: options.ConfigPath}
	cfg, err := watch.load()
	if err != nil {
		return err
	}
	seat, err := takeOver(ctx, options.Dir)
	if err != nil {
		return err
	}
	s := &Session{Project: emulator.Project}
	s.atClose(seat.Leave)
	defer func() { err = errors.Join(err, s.Close()) }()
	// Requests wait for the lock, and so for the host.
	watch.mu.Lock()
	watch.host, err = s.host(ctx, seat, hosting{
		dir: options.Dir, config: cfg, dev: true, port: options.Port, faults: options.Faults, latency: options.Latency,
		telemetry: options.Telemetry, refresh: func() { watch.refresh(ctx) }, configProblem: watch.lastProblem,
	})
	if err == nil {
		watch.staging = s.Config.Staging
		err = errors.Join(watch.host.standIns.Follow(ctx, s.Config), watch.host.standIns.Route(watch.host.url))
	}
	watch.mu.Unlock()
	if err != nil {
		return err
	}
	s.Drive()
	h := watch.host
	if err := ready(
		Addresses{Project: s.Project, Functions: h.url, Console: h.url, Endpoints: s.Endpoints},
	); err != nil {
		return err
	}
	scheduler := schedule.New(h.url, time.Now())
	for ticks := time.Tick(tickInterval); ; {
		select {
		case <-ctx.Done():
			return seat.Dismiss(ctx, nil)
		case <-ticks:
			watch.refresh(ctx)
			scheduler.Tick(ctx, h.engines[0].Config(), time.Now())
		}
	}
}

// takeOver waits until this process is the host of a state folder.
func takeOver(ctx context.Context, dir string) (*state.Seat, error) {
	for told := false; ; told = true {
		seat, err := state.Enter(ctx, dir)
		if err != nil || seat.Host == nil {
			return seat, err
		}
		if err := seat.Leave(); err != nil {
			return nil, err
		}
		if seat.Host.Dev != "" {
			return nil, fmt.Errorf(
				"sluice dev is already running on %s, at %s; stop it, or give this one another --state",
				dir,
				seat.Host.Dev,
			)
		}
		if !told {
			slog.Info("waiting for another sluice command to finish", "state", dir)
		}
		select {
		case <-time.After(tickInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// configWatch keeps a host in step with its config file.
type configWatch struct {
	path    string
	mu      sync.Mutex
	host    *host
	staging config.Staging
	// seen is the file as it was last read, or nil if it was missing.
	seen os.FileInfo
	// problem is why it was refused, if it was.
	problem string
}

// load reads the file. With no file there are no pipelines.
func (w *configWatch) load() (*config.Config, error) {
	w.seen, _ = os.Stat(w.path)
	return config.Load(w.path, config.Options{WithoutPipelines: w.seen == nil})
}

func (w *configWatch) lastProblem() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.problem
}

func (w *configWatch) refresh(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// An editor that is saving may leave the file missing or empty for a moment.
	now, err := os.Stat(w.path)
	if err != nil || w.host == nil || now.Size() == 0 ||
		w.seen != nil && now.ModTime().Equal(w.seen.ModTime()) && now.Size() == w.seen.Size() {
		return
	}
	cfg, err := w.load()
	w.problem = ""
	if err != nil {
		w.problem = err.Error()
		slog.Error("the config has mistakes, so the last good one stays in use", "error", err)
		return
	}
	if engine.StagingOf(cfg, emulator.Project) != w.staging {
		slog.Warn("a change to staging takes effect when sluice dev starts again")
	}
	cfg = withStaging(cfg, w.staging)
	for _, engine := range w.host.engines {
		engine.Reload(cfg)
	}
	if err := w.host.standIns.Follow(ctx, cfg); err != nil {
		slog.Error("the config's buckets and topics could not be made", "error", err)
	}
	slog.Info("config reloaded", "pipelines", len(cfg.Pipelines))
}
