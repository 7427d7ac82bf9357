package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/cmd/sluice/internal/transfer"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink/caller"
)

const rejectsName = "rejects.jsonl"

// operator is a command that has its engine.
type operator struct {
	*app
	session *session.Session
	runs    session.Runs
}

// await waits for a run that the command started, and cancels it if the command is interrupted. With rows set,
// the run's rows go there, and it is also cancelled if they cannot.
func (o operator) await(ctx context.Context, id string, rows io.Writer) (report run.Report, err error) {
	o.session.Drive()
	stopProgress := o.showProgress(ctx, id)
	if rows == nil {
		report, err = o.runs.Wait(ctx, id)
	} else {
		defer outliveClosedPipes()()
		report, err = o.runs.Stream(ctx, id, func(caller.Offer) io.Writer {
			stopProgress()
			return rows
		})
	}
	switch stopProgress(); {
	case err != nil && interrupted(ctx):
		o.note("Cancelling run %s. Interrupt again to leave at once.", id)
		return o.cancel(ctx, id)
	case err != nil && rows != nil:
		if stopped, _ := o.cancel(ctx, id); stopped.Status == run.Cancelled {
			err = fmt.Errorf("%w, so run %s was cancelled", err, id)
		}
	}
	return report, err
}

// cancel stops a run and waits for its end, even if the command is interrupted.
func (o operator) cancel(ctx context.Context, id string) (run.Report, error) {
	return patiently(ctx, func(ctx context.Context) (run.Report, error) {
		report, err := o.runs.Cancel(ctx, id)
		if err == nil {
			report, err = o.runs.Wait(ctx, id)
		}
		if err != nil && !failure.Final(err) {
			err = fmt.Errorf("run %s may not have stopped; see with: sluice runs %[1]s", id)
		}
		return report, err
	})
}

func (o operator) showProgress(ctx context.Context, id string) (stop func()) {
	if !show.IsTerminal(o.log) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		spinner := show.Bar(o.log, "starting", -1, false)
		defer spinner.Finish() //nolint:errcheck // Progress is no result.
		for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-ticks:
				if done, total, stage, err := o.runs.Progress(ctx, id); err == nil {
					spinner.Describe(show.Stage(done, total, stage))
					_ = spinner.Add(1)
				}
			}
		}
	})
	return func() {
		cancel()
		drawing.Wait()
	}
}

// conclude prints a report, and gives the error of a run that did not succeed.
func (o operator) conclude(w io.Writer, report run.Report) error {
	if o.json {
		if err := printJSON(w, report); err != nil {
			return err
		}
	} else {
		show.Report(w, report)
	}
	switch {
	case report.Status.OK():
		return nil
	case report.Error != nil:
		return errors.New(report.Error.Message)
	}
	return fmt.Errorf("run %s is %s", report.Run, report.Status)
}

// awaitFollowers waits for the runs that a run started through trigger.after, where they would otherwise stop
// with this process.
func (o operator) awaitFollowers(ctx context.Context, before run.Report) (failed error) {
	for _, name := range o.session.Config.Names() {
		if !o.session.Hosts || o.session.Config.Pipelines[name].Trigger.After != before.Pipeline {
			continue
		}
		report, err := o.await(ctx, order.Request{Pipeline: name, Identity: "after " + before.Run}.ID(), nil)
		if failure.Final(err) {
			continue // The run before gave it no cause to start.
		} else if err != nil {
			return err
		}
		if show.Report(o.log, report); report.Error != nil {
			failed = errors.Join(
				failed,
				fmt.Errorf("%s, which follows %s: %s", name, before.Pipeline, report.Error.Message),
			)
		}
		failed = errors.Join(failed, o.awaitFollowers(ctx, report))
	}
	return failed
}

// download saves a run's output files and rejected rows in a folder.
func (o operator) download(ctx context.Context, report run.Report, dir string) error {
	store, err := o.session.Store()
	if err != nil {
		return err
	}
	save := func(ctx context.Context, name, uri string) error {
		return transfer.Save(dir, name, func(w io.Writer) error { return store.CopyTo(ctx, w, blob.Object{URI: uri}) })
	}
	if report.Rejects != "" {
		err = save(ctx, rejectsName, report.Rejects)
	} else if err = os.Remove(filepath.Join(dir, rejectsName)); errors.Is(err, os.ErrNotExist) {
		err = nil // An earlier run's rejects would pass for this one's.
	}
	if slices.ContainsFunc(report.Outputs, config.IsRemote) {
		o.note("--out leaves the files that went to a remote where they are.")
		return err
	}
	return errors.Join(
		err,
		blob.Each(
			ctx,
			report.Outputs,
			func(ctx context.Context, _ int, uri string) error { return save(ctx, path.Base(uri), uri) },
		),
	)
}
