package session

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/remote"
	"github.com/bqsluice/sluice/emulator/loopback"
	"github.com/bqsluice/sluice/emulator/statedb"
	"github.com/bqsluice/sluice/emulator/tasks"
	"github.com/bqsluice/sluice/functions/finalize"
	"github.com/bqsluice/sluice/functions/shard"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/gcp/gcs"
)

// Cloud works on Google's BigQuery and Cloud Storage, with the functions and their queue in this process.
// The queue is not kept: the ledger has all that a later sweep needs to take a run up again.
func Cloud(ctx context.Context, cfg *config.Config, project string, endpoints gcp.Endpoints) *Session {
	s := &Session{
		Config:    withStaging(cfg, engine.StagingOf(cfg, project)),
		Project:   project,
		Endpoints: endpoints,
		Hosts:     true,
	}
	s.examineHere("")
	engine := sync.OnceValues(func() (*engine.Engine, error) {
		// Buckets' names are open to anyone, so a guessed one could be a stranger's.
		if cfg.Staging.Bucket == "" {
			return nil, failure.Invalid(
				"--target cloud needs a bucket for its ledger: give --staging-bucket, or staging.bucket in the config",
			)
		}
		return s.cloudEngine(ctx)
	})
	s.connect = func() (Runs, error) { return engine() }
	s.store = func() (*blob.Store, error) {
		e, err := engine()
		if err != nil {
			return nil, err
		}
		return e.Store, nil
	}
	s.drive = sync.OnceFunc(func() {
		if e, err := engine(); err == nil {
			s.sweep(e.Revive) // A deployment with another config may own the ledger.
			s.awaitAudit(ctx, e)
		}
	})
	return s
}

func (s *Session) cloudEngine(ctx context.Context) (*engine.Engine, error) {
	queue, address, err := s.startQueue()
	if err != nil {
		return nil, err
	}
	endpoints := s.Endpoints
	endpoints.Tasks = address
	if s.location, err = s.bucketLocation(ctx); err != nil {
		return nil, err
	}
	engine, err := s.localEngine(ctx, endpoints, "")
	if err != nil {
		return nil, err
	}
	listener, err := loopback.Listen(0)
	if err != nil {
		return nil, err
	}
	// The verbs are left out, so that others on this machine cannot start runs with the user's credentials.
	mux := http.NewServeMux()
	mux.Handle("/shard", shard.HTTP(engine))
	mux.Handle("/finalize", finalize.HTTP(engine))
	stop := loopback.Serve(listener, mux)
	s.atClose(func() error {
		queue.Queue.Close()
		stop()
		return nil
	})
	return engine, queue.Queue.Route(loopback.URL(listener))
}

// bucketLocation gives BigQuery's name for where the staging bucket is.
func (s *Session) bucketLocation(ctx context.Context) (string, error) {
	location, err := gcs.Location(ctx, s.Endpoints, s.Config.Staging.Bucket)
	if err != nil && !failure.Final(err) {
		return "", fmt.Errorf("%w\nSign in with: gcloud auth application-default login", err)
	}
	return bq.LocationNear(location), err
}

func (s *Session) startQueue() (queue *tasks.Service, address string, err error) {
	dir, err := os.MkdirTemp("", "sluice-queue-")
	if err != nil {
		return nil, "", err
	}
	s.atClose(func() error { return os.RemoveAll(dir) })
	db, err := statedb.Open(dir)
	if err != nil {
		return nil, "", err
	}
	s.atClose(db.Close)
	if queue, err = tasks.Open(db, tasks.Options{Now: time.Now}); err != nil {
		return nil, "", err
	}
	listener, err := loopback.Listen(0)
	if err != nil {
		return nil, "", err
	}
	server := loopback.NewGRPC()
	queue.Register(server)
	stop := loopback.ServeGRPC(listener, server)
	s.atClose(func() error { stop(); return nil })
	return queue, listener.Addr().String(), nil
}

// Remote operates the Sluice whose console is at a URL. Files and SQL go straight to the services, as the user.
func Remote(ctx context.Context, address string) (*Session, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	isLocal := loopback.IsLocal(parsed.Host)
	tokens := remote.GivenToken() // It also serves a tunnel whose near end is on this machine.
	if !isLocal && parsed.Scheme != "https" {
		return nil, errors.New("--target needs an https:// URL, since calls to it carry your ID token")
	} else if !isLocal {
		tokens = remote.IDTokens(ctx, "https://"+parsed.Host)
	}
	client := remote.New(address, tokens)
	deployment, err := client.Describe(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{Config: deployment.Config, Project: deployment.Project, drive: func() {}, examine: client.Examine}
	if isLocal {
		s.Endpoints = deployment.Endpoints // Only sluice dev may say where the user's files go.
	}
	s.connect = func() (Runs, error) { return client, nil }
	s.store = sync.OnceValues(func() (*blob.Store, error) {
		store, err := gcs.Dial(ctx, s.Endpoints)
		if err == nil {
			s.atClose(store.Close)
		}
		return store, err
	})
	return s, nil
}
