// Package sluice registers Sluice's functions with the Functions Framework. Google's buildpack imports
// it, and FUNCTION_TARGET picks the one that a service runs.
package sluice

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"

	framework "github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/bqsluice/sluice/functions"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/engine"
	"github.com/bqsluice/sluice/shared/telemetry"
	"github.com/bqsluice/sluice/shared/trigger"
)

// sourceConfig is in the folder in which the buildpack keeps the source.
const sourceConfig = "serverless_function_source_code/sluice.yaml"

func init() {
	instance := &instance{}
	// Cloud Run sets K_SERVICE. It sends a revision all traffic once its port opens, and none if it exits first.
	if os.Getenv("K_SERVICE") != "" {
		if err := instance.configure(); err != nil {
			slog.Error("the function cannot start", "error", err)
			os.Exit(1)
		}
	}
	// The framework would read an event's body before there is memory for it, so events are served as plain HTTP too.
	for name, function := range functions.All() {
		handler := sync.OnceValue(func() http.Handler { return instance.exporter.Handler(function(instance.engine)) })
		framework.HTTP(name, func(w http.ResponseWriter, r *http.Request) {
			if err := instance.start(); err != nil {
				trigger.Problem(w, r, err)
				return
			}
			handler().ServeHTTP(w, r)
		})
	}
}

// instance is what the requests of one process share. Its clients are made on the first, and tried again until that
// works.
type instance struct {
	mu       sync.Mutex
	options  *engine.Options
	engine   *engine.Engine
	exporter *telemetry.Exporter
}

// configure reads the environment and the config. It calls no service, so its errors never pass.
func (i *instance) configure() error {
	options := engine.Options{
		Project:     os.Getenv("SLUICE_PROJECT"),
		Location:    os.Getenv("SLUICE_LOCATION"),
		Queue:       os.Getenv("SLUICE_QUEUE"),
		TaskAccount: os.Getenv("SLUICE_TASK_ACCOUNT"),
		ShardURL:    os.Getenv("SLUICE_SHARD_URL"),
		FinalizeURL: os.Getenv("SLUICE_FINALIZE_URL"),
		ConsoleURL:  os.Getenv("SLUICE_CONSOLE_URL"),
	}
	slog.SetDefault(telemetry.NewLogger(os.Stderr, options.Project))
	if options.Project == "" || options.Queue == "" || options.ShardURL == "" || options.FinalizeURL == "" {
		return errors.New(
			"the environment must set SLUICE_PROJECT, SLUICE_QUEUE, SLUICE_SHARD_URL and SLUICE_FINALIZE_URL")
	}
	if endpoints := os.Getenv("SLUICE_ENDPOINTS"); endpoints != "" {
		if err := json.Unmarshal([]byte(endpoints), &options.Endpoints); err != nil {
			return fmt.Errorf("reading SLUICE_ENDPOINTS: %w", err)
		}
	}
	var err error
	options.Config, err = config.Load(cmp.Or(os.Getenv("SLUICE_CONFIG"), sourceConfig), config.Options{})
	if err != nil {
		return err
	}
	// Buckets' names are open to anyone, so a guessed one could be a stranger's.
	if options.Config.Staging.Bucket == "" && options.Endpoints.Storage == "" {
		return errors.New("the config needs staging.bucket")
	}
	i.options = &options
	return nil
}

func (i *instance) start() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.engine != nil {
		return nil
	}
	if i.options == nil {
		if err := i.configure(); err != nil {
			return err
		}
	}
	var err error
	if i.exporter == nil {
		i.exporter, err = telemetry.Start(context.Background(), i.options.Project)
		if err != nil {
			return err
		}
		i.exporter.CloseAtShutdown()
	}
	i.engine, err = engine.New(context.Background(), *i.options)
	return err
}
