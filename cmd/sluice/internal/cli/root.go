// Package cli is the sluice command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run/order"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// The targets that are not URLs.
const (
	targetLocal = "local"
	targetCloud = "cloud"
)

// app is the global flags and streams of one invocation.
type app struct {
	configPath, stateDir, target string
	project, stagingBucket       string
	json                         bool

	in       io.Reader
	out, log io.Writer
}

// usageError is a mistake in what the user typed.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, args []string, in io.Reader, out, log io.Writer) (status int) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(
				log,
				"sluice: internal error: %v\nPlease report it, with the output of the same command under "+
					"SLUICE_DEBUG=1.\n",
				cause,
			)
			if status = exitFailed; os.Getenv("SLUICE_DEBUG") != "" {
				fmt.Fprintf(log, "%s", debug.Stack())
			}
		}
	}()

	a := &app{in: in, out: out, log: log}
	root := a.root()
	root.SetArgs(withCommentsAsText(args))
	understood := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		understood = true
		return a.checkFlags(command)
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !understood {
		if strings.Contains(err.Error(), "arg(s)") {
			err = fmt.Errorf("the arguments are: %s", command.UseLine())
		}
		err = usage("%s\nRun '%s --help' for more", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	return a.explain(err)
}

// withCommentsAsText keeps SQL that starts with a -- comment from being taken for a flag.
func withCommentsAsText(args []string) []string {
	kept := make([]string, len(args))
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if kept[i] = arg; strings.HasPrefix(arg, "--") && strings.ContainsAny(name, " \n") {
			kept[i] = " " + arg
		}
	}
	return kept
}

func (a *app) explain(err error) int {
	if problems, ok := errors.AsType[config.Problems](err); ok {
		fmt.Fprintln(a.log, show.Lines(problems.Error()))
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(a.log, "sluice:", show.Lines(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}

// asUsage makes a usage error of a request that the engine refuses before it starts a run.
func asUsage(err error) error {
	refusal, ok := errors.AsType[*failure.Error](err)
	mistakes := []failure.Kind{failure.KindInvalid, failure.KindNotFound, failure.KindForbidden}
	if ok && slices.Contains(mistakes, refusal.Kind) {
		return usageError{err}
	}
	return err
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Move data into and out of BigQuery, exactly once",
		Long: "Sluice moves data into and out of BigQuery. Every row lands exactly once, " +
			"and no value is silently changed.\n" +
			"By default it runs whole on this machine, on stand-ins for Google's services.",
		Example: `  sluice demo
  sluice load orders.csv shop.orders --mode merge --keys id
  sluice sql 'SELECT COUNT(*) FROM shop.orders'`,
		Version: order.Version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.log)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "sluice.yaml", "the config `FILE`")
	flags.StringVar(&a.stateDir, "state", ".sluice", "the `DIR` of local data")
	flags.StringVar(&a.target, "target", targetLocal,
		"the `TARGET`: local, cloud (with your Google credentials) or a deployed console's URL")
	flags.StringVar(&a.project, "project", "",
		"the project `ID` for --target cloud, if the config's default connection has none")
	flags.StringVar(&a.stagingBucket, "staging-bucket", "",
		"the bucket `NAME` for --target cloud, if the config has no staging.bucket")
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	complete(root, "target", targetLocal, targetCloud)
	for _, group := range a.commands() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

type group struct {
	title    string
	commands []*cobra.Command
}

func (a *app) commands() []group {
	return []group{
		{"Start:", []*cobra.Command{
			a.demoCommand(), a.initCommand(), a.validateCommand(), a.testCommand(), a.schemaCommand(), a.devCommand(),
		}},
		{"Move data:", []*cobra.Command{
			a.loadCommand(), a.runCommand(), a.publishCommand(), a.sqlCommand(), a.tablesCommand(), a.convertCommand(),
		}},
		{"Operate:", []*cobra.Command{
			a.runsCommand(), a.retryCommand(), a.cancelCommand(), a.pauseCommand(), a.resumeCommand(),
			a.replayCommand(), a.backfillCommand(), a.doctorCommand(), a.selftestCommand(),
		}},
	}
}

func (a *app) checkFlags(command *cobra.Command) error {
	if a.target != targetLocal && a.target != targetCloud && !a.isRemote() {
		return usage("--target takes local, cloud or an https:// URL, not %q", a.target)
	}
	// The default may be missing, but not a file that the user named.
	if _, err := os.Stat(a.configPath); err != nil && command.Flags().Changed("config") && command.Name() != "init" {
		return usage("--config: %w", err)
	}
	return nil
}

func complete(command *cobra.Command, flag string, choices ...string) {
	// The flag exists.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) completePipeline(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	cfg, err := config.Load(a.configPath, config.Options{})
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return cfg.Names(), cobra.ShellCompDirectiveNoFileComp
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// note tells the user something that is not a result.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.log, show.Lines(fmt.Sprintf(format, args...)))
}
