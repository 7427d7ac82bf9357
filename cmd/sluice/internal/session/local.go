package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"cloud.google.com/go/storage"

	"github.com/bqsluice/sluice/cmd/sluice/internal/state"
	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/latency"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/functions"
	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/telemetry"
)

// stagedDays is how long work and uploads stay, as in a deployment.
const stagedDays = 7

// ErrNoStandIns says that this build cannot work locally.
var ErrNoStandIns = errors.New("this sluice was built without cgo, so it has no BigQuery stand-in; " +
	"use --target cloud or a URL, or build it with CGO_ENABLED=1 and a C compiler")

// Local opens the stand-ins on a state folder, or joins the process that has. The context that it returns ends
// if that process does. note tells the user why closing takes a while.
func Local(ctx context.Context, dir string, cfg *config.Config, note func(string)) (context.Context, *Session, error) {
	if !emulator.HasBigQuery {
		return nil, nil, ErrNoStandIns
	}
	seat, err := state.Enter(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	s := &Session{Project: emulator.Project}
	s.atClose(seat.Leave)
	ctx, stopWatching := state.WatchRoom(ctx, dir)
	s.atClose(func() error { stopWatching(); return nil })
	if seat.Host != nil {
		var stop context.CancelFunc
		ctx, stop = seat.Watch(ctx)
		s.atClose(func() error { stop(); return nil })
		err = s.join(ctx, *seat.Host, cfg)
	} else if _, err = s.host(ctx, seat, hosting{dir: dir, config: cfg}); err == nil {
		s.atClose(func() error {
			err := seat.Dismiss(ctx, func() { note("Waiting for other sluice commands that use this local state.") })
			if store, _ := s.store(); ctx.Err() == nil {
				err = errors.Join(err, store.Delete(ctx, s.disposable...))
			}
			return err
		})
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return ctx, s, nil
}

func (s *Session) localEngine(ctx context.Context, endpoints gcp.Endpoints, consoleURL string) (*engine.Engine, error) {
	engine, err := engine.New(context.WithoutCancel(ctx), engine.Options{
		Config:      s.Config,
		Project:     s.Project,
		Location:    s.location,
		Endpoints:   endpoints,
		ConsoleURL:  consoleURL,
		Queue:       emulator.Queue,
		ShardURL:    emulator.FunctionsURL + "/shard",
		FinalizeURL: emulator.FunctionsURL + "/finalize",
	})
	if err == nil {
		s.atClose(engine.Close)
	}
	return engine, err
}

// join leaves the work to the host's functions, so it shares their staging place.
func (s *Session) join(ctx context.Context, host state.Address, cfg *config.Config) error {
	s.Config, s.Endpoints = withStaging(cfg, host.Staging), host.Endpoints
	s.UnderDev = host.Dev != ""
	engine, err := s.localEngine(ctx, s.Endpoints, host.Dev)
	if err != nil {
		return err
	}
	s.useEngine(engine)
	s.examineHere(emulator.Queue)
	s.drive = sync.OnceFunc(func() { s.sweep(engine.Revive) })
	return emulator.Endpoints{Endpoints: s.Endpoints}.Provide(ctx, s.Config)
}

// hosting says how a process runs the stand-ins and the functions.
type hosting struct {
	dir    string
	config *config.Config
	// The rest are for sluice dev.
	dev       bool
	port      int
	faults    *faults.Injector
	latency   *latency.Model
	telemetry *telemetry.Exporter
	// refresh is called before each request and upload, so that one which follows a save of the config sees it.
	refresh func()
	// configProblem says why the config that was saved last was refused, if it was.
	configProblem func() string
}

// host is the running stand-ins and functions.
type host struct {
	url      string
	standIns *emulator.Emulator
	// engines are the command's own, and the functions' if that one meets faults or latency.
	engines []*engine.Engine
}

func (s *Session) host(ctx context.Context, seat *state.Seat, options hosting) (*host, error) {
	listener, err := loopback.Listen(options.port)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --port", err)
	}
	s.atClose(func() error { listener.Close(); return nil })
	h := &host{url: loopback.URL(listener)}
	// A command such as sql leaves the tasks of interrupted runs alone, unless a guest has use for the queue.
	var serving atomic.Bool
	deliver := sync.OnceFunc(func() { _ = h.standIns.RouteTasks(h.url) }) // The address is on loopback.
	standIns := emulator.Options{
		Dir: options.dir, Faults: options.faults, Latency: options.latency, BeforeUpload: options.refresh,
		OnTasksUse: func() {
			if serving.Load() {
				deliver()
			}
		},
	}
	if options.port != 0 {
		standIns.Port = options.port + 1
	}
	if h.standIns, err = emulator.Start(standIns); err != nil {
		return nil, err
	}
	s.atClose(h.standIns.Close)
	s.Hosts, s.Endpoints = true, h.standIns.Endpoints.Endpoints
	s.Config = withStaging(options.config, engine.StagingOf(options.config, s.Project))
	if err := s.provide(ctx, h.standIns.Endpoints); err != nil {
		return nil, err
	}
	if err := s.serve(ctx, h, listener, options); err != nil {
		return nil, err
	}
	serving.Store(true)
	s.useEngine(h.engines[0])
	s.examineHere(emulator.Queue)
	s.drive = sync.OnceFunc(func() {
		go h.standIns.Warm() //nolint:errcheck // The first call to BigQuery reports it.
		deliver()
		if own := h.engines[0]; options.dev {
			s.sweep(own.Sweep)
		} else {
			s.sweep(own.Revive, own.Tidy) // No trigger fires here, so no event is lost.
			s.awaitAudit(ctx, own)
		}
	})
	address := state.Address{Endpoints: s.Endpoints, Staging: s.Config.Staging}
	if options.dev {
		address.Dev = h.url
	}
	return h, seat.Publish(address)
}

// provide creates what the config names, and lets staged work expire.
func (s *Session) provide(ctx context.Context, at emulator.Endpoints) error {
	if err := at.Provide(ctx, s.Config); err != nil {
		return err
	}
	client, err := at.StorageClient(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	prefix := s.Config.Staging.Prefix
	expiring := []string{prefix + "work/", prefix + "uploads/", prefix + "selftest/"}
	_, err = client.Bucket(s.Config.Staging.Bucket).Update(ctx,
		storage.BucketAttrsToUpdate{Lifecycle: &storage.Lifecycle{Rules: []storage.LifecycleRule{{
			Action:    storage.LifecycleAction{Type: storage.DeleteAction},
			Condition: storage.LifecycleCondition{AgeInDays: stagedDays, MatchesPrefix: expiring},
		}}}})
	return err
}

func (s *Session) serve(ctx context.Context, h *host, listener net.Listener, options hosting) error {
	endpoints := []gcp.Endpoints{s.Endpoints}
	if options.faults != nil || options.latency != nil {
		endpoints = append(endpoints, h.standIns.ForFunctions.Endpoints)
	}
	for _, at := range endpoints {
		engine, err := s.localEngine(ctx, at, h.url)
		if err != nil {
			return err
		}
		h.engines = append(h.engines, engine)
	}
	mux := functions.Mux(h.engines[len(h.engines)-1])
	var handler http.Handler = mux
	if options.dev {
		mux.Handle("/", console.Reloading(h.engines[0], options.configProblem))
		handler = options.telemetry.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			options.refresh()
			mux.ServeHTTP(w, r)
		}))
	}
	stop := loopback.Serve(listener, handler)
	s.atClose(func() error {
		err := h.standIns.Route("")
		stop()
		return err
	})
	return nil
}
