package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// input is what one run of a replay takes.
type input struct {
	of      *pastRun
	request order.Request
	// loadedBy are the runs that have committed it, or may yet.
	loadedBy []*pastRun

	// gone names a file that cannot be found.
	gone string
	// isSuperseded says that newer versions of all its files have taken their rows' place.
	isSuperseded bool
	risk         string
}

func (in *input) names() []string {
	names := []string{}
	for _, file := range in.request.Files {
		names = append(names, file.Name())
	}
	return names
}

// examine finds the input's files, and what running it again would do. It refuses one that would double rows.
func (in *input) examine(ctx context.Context, p past, tables *tables) error {
	today, err := order.Prepare(p.service.Config(), in.request.ID(), in.request, p.service.Now())
	if err != nil {
		return fmt.Errorf("today's config does not take the input of run %s: %w", in.of.ID, err)
	}
	parts, err := p.service.Build(ctx, in.request.ID(), today)
	if err != nil {
		return err
	}
	settings, traits := today.Filled, parts.Sink.Traits()
	if isReplacing(settings) {
		in.dropSuperseded(p)
	}
	switch {
	case traits.Appends:
		err = in.checkAppend(ctx, settings, tables)
	case (traits.Script || settings.To.Topic != "") && len(in.loadedBy) > 0:
		in.risk = "the rows of run " + in.loadedBy[0].ID + " would be delivered a second time"
	default:
		in.checkLater(p, settings)
	}
	if err != nil {
		return err
	}
	return in.locate(ctx, settings.Archive)
}

// dropSuperseded leaves out the files that were loaded again in a newer version.
func (in *input) dropSuperseded(p past) {
	hadFiles := len(in.request.Files) > 0
	in.request.Files = slices.DeleteFunc(in.request.Files, func(file source.File) bool {
		return p.newest[file.Address()] > file.Generation
	})
	in.isSuperseded = hadFiles && len(in.request.Files) == 0
}

// checkAppend lets an input go again only if its rows are not in the table, or will give way to the new ones.
func (in *input) checkAppend(ctx context.Context, today config.Pipeline, tables *tables) error {
	info, err := tables.find(ctx, today)
	if err != nil {
		return err
	}
	// Otherwise the memory of loaded files stays in force, and guards against what the period does not show.
	in.request.Force = isReplacing(today)
	for _, r := range in.loadedBy {
		then := r.Order.Filled
		isThere := !r.Ended() || (info != nil && info.Created.Before(r.report.FinishedAt))
		switch {
		case !isThere || then.To.Table != today.To.Table || (isReplacing(today) && isReplacing(then)):
		case isReplacing(today):
			const format = "run %s loaded its rows without to.resent: replace, so a replay cannot tell them from " +
				"others and would double them: drop %s first"
			return failure.Conflict(format, r.ID, today.To.Table)
		default:
			const format = "a replay would double the rows that run %s put in %s: drop the table first; " +
				"with to.resent: replace, a file's new rows take the place of its old ones from then on"
			return failure.Conflict(format, r.ID, today.To.Table)
		}
	}
	return nil
}

func (in *input) checkLater(p past, today config.Pipeline) {
	if later := p.later[destinationOf(today)]; later != "" {
		in.risk = "run " + later + " came later to the same destination, and a replay could overwrite its rows"
	}
}

// locate points each file at where its bytes are now.
func (in *input) locate(ctx context.Context, folders config.Archive) error {
	then := in.of.Archive()
	today := then
	today.Folders = folders
	for i := range in.request.Files {
		file := &in.request.Files[i]
		isFound, err := then.Locate(ctx, file)
		if err == nil && !isFound && today.Folders != then.Folders {
			isFound, err = today.Locate(ctx, file)
		}
		if err != nil {
			return err
		}
		if !isFound {
			in.gone = file.Name()
			return nil
		}
	}
	return nil
}

// tables describes each destination once.
type tables struct {
	runs  *run.Service
	mu    sync.Mutex
	known map[table.Name]*table.Info
}

// find gives nil if the pipeline's table does not exist.
func (t *tables) find(ctx context.Context, p config.Pipeline) (*table.Info, error) {
	connection := cmp.Or(p.To.Connection, p.Connection, config.DefaultConnection)
	client, err := t.runs.Connections.Client(ctx, connection, t.runs.Config().Connections[connection])
	if err != nil {
		return nil, err
	}
	name, err := client.Name(p.To.Table)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	info, isKnown := t.known[name]
	if !isKnown {
		info, err = client.Find(ctx, name)
	}
	if err == nil {
		t.known[name] = info
	}
	return info, err
}
