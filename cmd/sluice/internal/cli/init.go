package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/convert"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format/input"
)

const firstConfig = `# Sluice's pipelines. Check this file with: sluice validate

# Neither of these is needed on this machine.
# connections:
#   default: {project: my-project, location: EU}
# staging: {bucket: my-project-sluice, dataset: sluice_staging}

pipelines:
  # Try it with: sluice run %[1]s %[2]s
  %[3]s:
    kind: write
    # Under sluice dev, and once deployed, each file that lands here starts a run.
    # trigger: {files: "gs://my-bucket/%[1]s/*.%[4]s"}
%[5]s    # One bad row fails the run and writes nothing. To set bad rows aside instead:
    # errors: {policy: reject, limit: "1%%"}
    to:
      table: %[6]s
      # Rows are appended. To update the rows that have the same key instead:
      # mode: merge
      # keys: [%[7]s]
      # The types come from the sample. Widen any that later files may outgrow.
      schema:
%[8]s`

func (a *app) initCommand() *cobra.Command {
	var settings []string
	command := &cobra.Command{
		Use:   "init FILE",
		Short: "Write a first config from a sample file",
		Long: "Writes a commented config with one pipeline, whose table has the file's columns.\n" +
			"Both are named after the file, less any date.",
		Example: "  sluice init orders.csv\n  sluice init export.txt --set from.encoding=windows-1252",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if _, err := os.Lstat(a.configPath); err == nil {
				return a.configExists()
			}
			pipeline, err := config.Settings(settings, config.FileKeys()...)
			if err != nil {
				return err
			}
			file, err := input.Local(args[0])
			if err != nil {
				return usageError{err}
			}
			found, err := convert.Columns(command.Context(), file, pipeline)
			if err != nil {
				return err
			}
			if len(found) == 0 {
				return fmt.Errorf("%s has no columns", args[0])
			}
			name, text := draftConfig(args[0], found, settings)
			if err := a.createConfig(text); err != nil {
				return err
			}
			if a.json {
				return printJSON(a.out, map[string]string{"config": a.configPath, "pipeline": name})
			}
			fmt.Fprintf(a.out, "Wrote %s. Next: sluice run %s %s\n", a.configPath, name, shellWord(args[0]))
			return nil
		},
	}
	addSetFlag(command, &settings)
	return command
}

func (a *app) configExists() error {
	return usage("%s already exists; add the pipeline to it, or name a new file with --config", a.configPath)
}

func (a *app) createConfig(text string) error {
	file, err := os.OpenFile(a.configPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return a.configExists()
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func draftConfig(path string, columns schema.Schema, settings []string) (name, text string) {
	base := filepath.Base(path)
	name = feedName(base)
	from := "    # The separator, header, numbers and dates are found from each file. To fix one:\n    # from: " +
		"{delimiter: \";\", date_order: dmy}\n"
	if len(settings) > 0 {
		from = "    from:\n"
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(strings.TrimPrefix(setting, "from."), "=")
		if !strings.HasPrefix(value, "[") {
			value = yamlText(value)
		}
		from += "      " + key + ": " + value + "\n"
	}
	var declared strings.Builder
	for _, column := range columns {
		fmt.Fprintf(&declared, "        %s: %s\n", yamlText(column.Name), yamlText(column.TypeName()))
	}
	return name, fmt.Sprintf(firstConfig, name, shellWord(path), yamlText(name), nameOf(filepath.Ext(base), ""), from,
		yamlText("data."+strings.ReplaceAll(name, "-", "_")), yamlText(columns[0].Name), declared.String())
}

// dateInName matches a month or a day, year first or last, and any time after it.
var dateInName = regexp.MustCompile(`(^|\D)(?:(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])(?:[-_.]?[0-3]\d)?|` +
	`[0-3]\d[-_.]?[0-3]\d[-_.]?(?:19|20)\d\d)(?:[-_T ]?[0-2]\d(?:[-_.:]?[0-5]\d){1,2}Z?)?(?:[-_ ]|(\D|$))`)

// feedName is a file's name without what changes from one delivery to the next.
func feedName(file string) string {
	undated := dateInName.ReplaceAllString(strings.TrimLeft(file, "."), "$1$2")
	stem, _, _ := strings.Cut(undated, ".")
	return cmp.Or(strings.Trim(nameOf(stem, "_"), "_-"), "data")
}

// nameOf puts a filler in place of each run of characters that a pipeline's name cannot have.
func nameOf(text, filler string) string {
	return strings.Join(
		strings.FieldsFunc(
			text,
			func(r rune) bool { return r != '_' && r != '-' && !unicode.In(r, unicode.L, unicode.M, unicode.N) },
		),
		filler,
	)
}

// isPlain reports whether a text is a name, but for the given characters.
func isPlain(text, also string) bool {
	return !strings.ContainsFunc(
		text,
		func(r rune) bool { return nameOf(string(r), "") == "" && !strings.ContainsRune(also, r) },
	)
}

func yamlText(text string) string {
	words := []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
	if strings.IndexFunc(text, unicode.IsLetter) == 0 && isPlain(text, ".") &&
		!slices.Contains(words, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func shellWord(text string) string {
	if isPlain(text, "./") {
		return text
	}
	return strconv.Quote(text)
}
