package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/convert"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/run"
)

func (a *app) convertCommand() *cobra.Command {
	var settings []string
	command := &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Convert a file to another format, with no service",
		Long: "Reads a file as load does, and writes .csv, .tsv, .jsonl, .parquet, .avro or .xlsx; " +
			"text may end in .gz or .zst.\n" +
			"--set takes the keys of from, those of to for files, to.schema, columns and errors.\n" +
			"With errors.policy=reject, bad rows go to OUT.rejects.jsonl.",
		Example: "  sluice convert orders.csv orders.parquet\n  sluice convert book.xlsx prices.csv --set " +
			"from.sheet=Prices --set to.delimiter=';'",
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return a.convert(command.Context(), args[0], args[1], settings)
		},
	}
	addSetFlag(command, &settings)
	return command
}

func (a *app) convert(ctx context.Context, in, out string, settings []string) error {
	pipeline, err := config.Settings(settings, convert.Keys()...)
	if err != nil {
		return err
	}
	source, err := os.Stat(in)
	if err != nil {
		return usage("there is no file %s", in)
	}
	isInput := func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(source, other)
	}
	rejects := convert.RejectsOf(out)
	if isInput(out) {
		return usage("%s would replace its own input; give OUT another name", out)
	}
	if isInput(rejects) && pipeline.Errors.Policy == config.PolicyReject {
		return usage("the rejected rows would replace the input, %s; give OUT another name", rejects)
	}
	options, err := convert.OutputOptions(out, pipeline.To)
	if err != nil {
		return usageError{err}
	}
	file, err := input.Local(in)
	if err != nil {
		return err
	}
	result, err := convert.File(ctx, file, out, pipeline, options)
	if err == nil && result.Rejects == "" && isFile(rejects) && !isInput(rejects) {
		err = os.Remove(rejects) // An earlier conversion's would pass for this one's.
	}
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.out, struct {
			Status run.Status `json:"status"`
			convert.Result
			Outputs []string `json:"outputs"`
		}{run.Succeeded, result, []string{out}})
	}
	fmt.Fprintf(a.out, "%s: %s\n", show.Text(out), show.Counts(result.Rows))
	show.Notes(a.log, result.Notes)
	if result.Rejects != "" {
		a.note("The rejected rows are in %s.", result.Rejects)
	}
	return nil
}
