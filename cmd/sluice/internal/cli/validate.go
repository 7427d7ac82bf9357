package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/emulator"
	"github.com/bqsluice/sluice/shared/config"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate",
		Short: "Check the config",
		Long: "Checks the config, and gives the line, the key and the likely fix of each mistake. " +
			"It calls no service.",
		Example: "  sluice validate\n  sluice validate --config production.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := config.Load(a.configPath, config.Options{Parse: emulator.SQLParser()})
			if a.json {
				problems, _ := errors.AsType[config.Problems](err)
				return errors.Join(
					err,
					printJSON(
						a.out,
						map[string]any{"valid": err == nil, "problems": append(config.Problems{}, problems...)},
					),
				)
			}
			if err == nil {
				fmt.Fprintf(a.out, "%s is valid: %s\n", a.configPath, english.Plural(len(cfg.Names()), "pipeline", ""))
			}
			return err
		},
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, for editors",
		Example: "  sluice schema > sluice.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.out, config.JSONSchema())
			return err
		},
	}
}

// looseConfig reads the config for a command that runs none of its pipelines by name. The file may be missing,
// and a mistake among its pipelines is no obstacle.
func (a *app) looseConfig() (*config.Config, error) {
	if cfg, err := config.Load(a.configPath, config.Options{}); err == nil {
		return cfg, nil
	}
	return config.Load(a.configPath, config.Options{WithoutPipelines: true})
}
