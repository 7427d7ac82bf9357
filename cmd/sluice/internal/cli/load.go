package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/shared/config"
)

func (a *app) loadCommand() *cobra.Command {
	var flags runFlags
	shorthands := []struct{ flag, key, help, choices string }{
		{
			"mode",
			"to.mode",
			"the `MODE`: insert (default), stream, merge, update, delete, delete_insert or history",
			"insert stream merge update delete delete_insert history",
		},
		{"keys", "to.keys", "the `COLUMNS` that identify a row, as a,b", ""},
		{"action", "to.action", "the `ACTION`: append (default), truncate or replace", "append truncate replace"},
		{
			"on-mismatch",
			"to.on_mismatch",
			"the `RULE` if the columns differ from the table's: fail (default), skip, alter, recreate or rescue",
			"fail skip alter recreate rescue",
		},
		{
			"errors",
			"errors.policy",
			"the `POLICY` for bad rows: stop (default), reject or discard",
			"stop reject discard",
		},
	}
	command := &cobra.Command{
		Use:   "load FILE... TABLE",
		Short: "Write files into a table, with no config",
		Long: "Loads CSV, JSON, Parquet, Avro, ORC or xlsx files, compressed or not, in one commit. " +
			"It creates the table if it is\n" +
			"missing. A file that was appended before is skipped. A FILE may be a gs:// URI or glob, a folder, " +
			"or - for standard input.",
		Example: `  sluice load orders.csv shop.orders
  sluice load changes/*.jsonl.gz shop.orders --mode merge --keys id
  sluice load export.txt shop.prices --action replace --set from.encoding=windows-1252`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			paths, table := args[:len(args)-1], args[len(args)-1]
			if err := a.checkLoad(table); err != nil {
				return err
			}
			settings := []string{"kind=write", "to.table=" + table}
			for _, shorthand := range shorthands {
				if flag := command.Flags().Lookup(shorthand.flag); flag.Changed {
					settings = append(settings, shorthand.key+"="+flag.Value.String())
				}
			}
			if slices.Contains(flags.settings, "to.strategy="+string(config.Mirror)) {
				settings = append(settings, "from.folder=gs://given-folder/") // The path takes its place.
			}
			cfg, name, err := a.configWithLoad(append(settings, flags.settings...))
			if err != nil {
				return err
			}
			flags.adHoc = true
			return a.execute(command.Context(), cfg, name, paths, flags)
		},
	}
	for _, shorthand := range shorthands {
		command.Flags().String(shorthand.flag, "", shorthand.help)
		complete(command, shorthand.flag, strings.Fields(shorthand.choices)...)
	}
	flags.addTo(command)
	return command
}

func (a *app) checkLoad(table string) error {
	if a.isRemote() {
		return usage("a deployed Sluice runs only its own pipelines; use sluice run, or load with --target cloud")
	}
	if isFile(table) {
		return usage("%s is a file; the last argument is the table, as dataset.table", table)
	}
	return nil
}

// configWithLoad adds a pipeline to the config, if there is one. Its name is the same each time, since that is
// how it knows the files that it has loaded.
func (a *app) configWithLoad(settings []string) (cfg *config.Config, name string, err error) {
	name = "load"
	own, broken := config.Load(a.configPath, config.Options{})
	for broken == nil && slices.Contains(own.Names(), name) {
		name += "_"
	}
	cfg, err = config.Load(a.configPath, config.Options{Pipeline: name, Set: settings, WithoutPipelines: broken != nil})
	return cfg, name, err
}
