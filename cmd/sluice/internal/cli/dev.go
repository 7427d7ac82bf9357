package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/emulator/faults"
	"github.com/bqsluice/sluice/emulator/latency"
	"github.com/bqsluice/sluice/shared/telemetry"
)

const devBanner = `Sluice is running in project %s. Press Ctrl-C to stop it.

  console        %s
  functions      %s/write?pipeline=NAME (also /read, /lookup, /export)
  Cloud Storage  %s
  BigQuery       %s (Storage API %s)
  Pub/Sub        %s

`

func (a *app) devCommand() *cobra.Command {
	var options session.DevOptions
	var rate float64
	var seed uint64
	var slow bool
	command := &cobra.Command{
		Use:   "dev",
		Short: "Serve the functions, the console and the stand-ins on this machine",
		Long: "Serves everything on loopback until stopped. Triggers and schedules fire, " +
			"and the config reloads when it is saved.\n" +
			"Other sluice commands on the same state use this server.",
		Example: "  sluice dev\n  sluice dev --latency\n  sluice dev --json --port 0 --faults 0.1 --seed 7",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			const lastPort = 65535 - 4
			switch {
			case a.target != targetLocal:
				return usage("dev works only with --target local")
			case !(rate >= 0 && rate < 1):
				return usage("--faults is a share from 0 up to 1, such as 0.1")
			case options.Port < 0 || options.Port > lastPort:
				return usage("--port is from 0 to %d", lastPort)
			}
			if slog.SetDefault(slog.New(slog.NewTextHandler(a.log, nil))); a.json {
				slog.SetDefault(telemetry.NewLogger(a.log, emulator.Project))
			}
			if !command.Flags().Changed("seed") {
				seed = uint64(rand.Uint32())
			}
			if rate > 0 {
				options.Faults = faults.New(rate, seed)
				slog.Info("injecting faults", "rate", rate, "seed", seed)
			}
			if slow {
				options.Latency = latency.New()
			}
			return a.serve(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Port, "port", 8480,
		"the `PORT` of the functions and the console, with the stand-ins on the next four; 0 picks free ones")
	flags.Float64Var(&rate, "faults", 0, "the `RATE` at which the functions' calls and deliveries fail, "+
		"repeat or come late")
	flags.Uint64Var(&seed, "seed", 0, "the `N` from which faults are drawn (default random)")
	flags.BoolVar(&slow, "latency", false, "make the functions' calls and deliveries take as long as Google's")
	return command
}

func (a *app) serve(ctx context.Context, options session.DevOptions) (err error) {
	options.Dir, options.ConfigPath = a.stateDir, a.configPath
	if options.Telemetry, err = telemetry.Start(ctx, emulator.Project); err != nil {
		return err
	}
	defer options.Telemetry.Close()
	err = session.Dev(ctx, options, func(at session.Addresses) error {
		if a.json {
			return printJSON(a.out, at)
		}
		_, err := fmt.Fprintf(a.out, devBanner, at.Project, at.Console, at.Functions, at.Storage, at.BigQuery,
			at.BigQueryGRPC, at.PubSub)
		return err
	})
	if errors.Is(err, session.ErrNoStandIns) {
		return usageError{err}
	}
	return err
}
