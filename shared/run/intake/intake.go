// Package intake starts runs for the files that arrive: one for each, or one for a batch of them.
package intake

import (
	"cmp"
	"context"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// Intake takes files in.
type Intake struct {
	runs    *run.Service
	Inboxes *Inboxes
}

// New gives the intake of a service.
func New(runs *run.Service) Intake { return Intake{runs: runs, Inboxes: &Inboxes{runs: runs}} }

// signalGlob matches the objects whose arrival starts a pipeline. It is nil if none do.
func signalGlob(p config.Pipeline) (*pattern.Glob, error) {
	glob := cmp.Or(p.Trigger.Marker, p.Trigger.Files)
	if glob == "" {
		return nil, nil
	}
	return pattern.Compile(glob, nil)
}

// Arrived starts the pipelines of a kind that an object's arrival triggers. What stops one does not stop the others.
func (in Intake) Arrived(ctx context.Context, kind config.Kind, object blob.Object) error {
	c := in.runs.Config()
	var errs []error
	for _, name := range c.Names() {
		if c.Pipelines[name].Kind == kind {
			_, err := in.take(ctx, name, c.Pipelines[name], source.File{Object: object})
			errs = append(errs, err)
		}
	}
	return failure.Join(errs...)
}

// taken is the run that a file started or found, or the inbox that took it, or neither.
type taken struct{ run, inbox string }

func (in Intake) take(ctx context.Context, name string, p config.Pipeline, file source.File) (taken, error) {
	address := file.Address()
	glob, err := signalGlob(p)
	if glob == nil || err != nil || strings.HasPrefix(address, in.runs.Root) || !files.IsDelivery(address) {
		return taken{}, err
	}
	captures, matches := glob.Match(address)
	if !matches {
		return taken{}, nil
	}
	request := order.Request{Pipeline: name, Identity: file.ID(), Params: captures, Unattended: true}
	switch {
	case p.FindsOwnInput():
	case p.Trigger.Marker != "":
		request.Marked = true
	default:
		request.Files = []source.File{file}
	}
	if p.Trigger.Batch != nil {
		pinned, err := files.Pin(ctx, in.runs.Store, request.Files)
		if err == nil {
			request.Files = pinned
			inbox, err := in.Inboxes.deposit(ctx, request)
			return taken{inbox: inbox}, err
		}
		if !failure.Final(err) { // A file that has gone gets a run of its own, which says so.
			return taken{}, err
		}
	}
	report, err := in.runs.Start(ctx, request)
	return taken{run: report.Run}, err
}

// Backfill treats every object that a pipeline's trigger matches as if it had just arrived, and gives the
// runs that this started. An object that has had its run starts none.
func (in Intake) Backfill(ctx context.Context, name string) (runs []string, err error) {
	p, err := order.Find(in.runs.Config(), name, "")
	if err != nil {
		return nil, err
	}
	glob, err := signalGlob(p)
	if glob == nil || err != nil {
		return nil, failure.Invalid("pipeline %s has no trigger.files to backfill from", name)
	}
	found, err := files.Matching(ctx, in.runs.Store, glob)
	if err != nil {
		return nil, err
	}
	return in.TakeAll(ctx, name, found)
}

// TakeAll treats files as if they had just arrived for one pipeline, in this order, and gives the runs that this
// started. It waits for no batch's window.
func (in Intake) TakeAll(ctx context.Context, name string, found []source.File) (runs []string, err error) {
	p, err := order.Find(in.runs.Config(), name, "")
	if err != nil {
		return nil, err
	}
	inboxes := map[string]bool{}
	for _, file := range found {
		took, err := in.takeUnlessDone(ctx, name, p, file)
		switch {
		case err != nil:
			return runs, err
		case took.inbox != "":
			inboxes[took.inbox] = true
		case took.run != "":
			runs = append(runs, took.run)
		}
	}
	for inbox := range inboxes {
		batches, err := in.Inboxes.Flush(ctx, inbox)
		runs = append(runs, batches...)
		if err != nil {
			return runs, err
		}
	}
	return runs, nil
}

func (in Intake) takeUnlessDone(ctx context.Context, name string, p config.Pipeline, file source.File) (taken, error) {
	journal, err := in.runs.Ledger.Journal(ctx, order.Request{Pipeline: name, Identity: file.ID()}.ID())
	if err != nil || journal.Has(run.OutcomeStep) {
		return taken{}, err
	}
	return in.take(ctx, name, p, file)
}

// Admit checks that a caller may name these files for a pipeline, and gives the captures in their names.
func (in Intake) Admit(name string, p config.Pipeline, uris []string) (map[string]string, error) {
	uploads := in.runs.Uploads(name)
	globs := []string{uploads + "**"}
	if p.Trigger.Files != "" {
		globs = append(globs, p.Trigger.Files)
	}
	if p.From.Folder != "" {
		globs = append(globs, p.From.Folder+"**")
	}
	captures := map[string]string{}
	for _, uri := range uris {
		if !strings.HasPrefix(uri, "gs://") {
			return nil, failure.Invalid("%q is not a gs:// URI", uri)
		}
		own, isNamed := matchAny(globs, uri)
		isSluices := strings.HasPrefix(uri, in.runs.Root) && !strings.HasPrefix(uri, uploads)
		if !isNamed || isSluices {
			const format = "%s is not among the files that pipeline %s names in trigger.files or from.folder"
			return nil, failure.Forbidden(format, uri, name)
		}
		for key, value := range own {
			if earlier, seen := captures[key]; seen && earlier != value {
				const format = "the files differ in {%s} (%s and %s), so they belong to different runs"
				return nil, failure.Invalid(format, key, earlier, value)
			}
			captures[key] = value
		}
	}
	return captures, nil
}

func matchAny(globs []string, uri string) (map[string]string, bool) {
	for _, text := range globs {
		glob, err := pattern.Compile(text, nil)
		if err != nil {
			continue
		}
		if captures, matches := glob.Match(uri); matches {
			return captures, true
		}
	}
	return nil, false
}
