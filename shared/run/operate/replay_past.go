package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
)

// maxReplayed bounds both the runs that a replay reads and those that it starts, so that one request can do it.
const maxReplayed = 5000

// past is a pipeline's runs from a replay's start until now, oldest first.
type past struct {
	Replay
	service *run.Service
	runs    []*pastRun
	// newest has, by address, the greatest generation of a file that is loaded.
	newest map[string]int64
	// later has, by destination, a run whose rows a replay could overwrite.
	later map[string]string
}

type pastRun struct {
	*run.Run
	report run.Report
	files  []source.File
}

func readPast(ctx context.Context, service *run.Service, asked Replay) (past, error) {
	var ids []string
	filter := Filter{Pipeline: asked.Pipeline, Since: asked.Since}
	err := History{service}.Digests(ctx, filter, func(digest history.Digest) bool {
		if status := run.Status(digest.Status); status != run.Skipped && status != run.Cancelled {
			ids = append(ids, digest.Run)
		}
		return len(ids) <= maxReplayed
	})
	if err != nil || len(ids) > maxReplayed {
		return past{}, cmp.Or(err, tooMany())
	}
	slices.Reverse(ids)
	p := past{Replay: asked, service: service, runs: make([]*pastRun, len(ids))}
	err = blob.Each(ctx, ids, func(ctx context.Context, i int, id string) (err error) {
		p.runs[i], err = readPastRun(ctx, service, id)
		return err
	})
	if err != nil {
		return past{}, err
	}
	// A request that is repeated must not take its own runs for others.
	isOwn := func(r *pastRun) bool { return strings.HasPrefix(r.Order.Identity, p.identity(r.report.ReplayOf)) }
	// A run of rejected rows is part of an earlier one's input.
	isNoInput := func(r *pastRun) bool { return isOwn(r) || r.isWithoutInput() || r.Order.Only != nil }
	p.runs = slices.DeleteFunc(p.runs, isNoInput)
	p.index()
	return p, nil
}

func (p *past) index() {
	p.newest, p.later = map[string]int64{}, map[string]string{}
	for _, r := range p.runs {
		if p.isLater(r) {
			p.later[destinationOf(r.Order.Filled)] = r.ID
		}
		if r.report.Committed || !r.Ended() {
			for _, file := range r.files {
				p.newest[file.Address()] = max(p.newest[file.Address()], file.Generation)
			}
		}
	}
}

func tooMany() error {
	const format = "a replay takes up to %d runs or files, and more have come since then: give a later since, " +
		"or load the files into a new table with sluice run"
	return failure.TooLarge(format, maxReplayed)
}

func readPastRun(ctx context.Context, service *run.Service, id string) (r *pastRun, err error) {
	r = &pastRun{}
	if r.Run, err = service.Open(ctx, id); err != nil {
		return nil, err
	}
	if r.report, err = r.Report(); err != nil || r.Order.Filled.FindsOwnInput() {
		return r, err
	}
	r.files, err = r.OwnFiles(ctx)
	return r, err
}

// identity starts that of each run which takes an input of an earlier one.
func (p past) identity(of string) string { return order.ReplayIdentity + of + " " + ledger.Key(p.Key) }

func (r *pastRun) isWithoutInput() bool {
	takesNoFiles := r.Order.Filled.FindsOwnInput() || (r.Order.Filled.To.SQL != "" && !r.Order.Batch)
	return len(r.files) == 0 && (!takesNoFiles || r.Order.Refusal != "")
}

// isLater reports whether a run's rows come after all that the replay takes again.
func (p past) isLater(r *pastRun) bool {
	isOutside := !p.Until.IsZero() && !r.Started().Before(p.Until)
	return r.report.ReplayOf == "" && (r.report.Status == run.Running || isOutside && r.report.Committed)
}

// inputs gives each input of the period once, in the order in which it first came. The files of a batch came one by
// one, and so go again.
func (p past) inputs() (inputs []*input) {
	byKey := map[string]*input{}
	for _, r := range p.runs {
		isInside := r.report.ReplayOf == "" && r.Ended() && (p.Until.IsZero() || r.Started().Before(p.Until))
		for i, request := range r.requests() {
			key := keyOf(request)
			if byKey[key] == nil && isInside {
				request.Identity = fmt.Sprint(p.identity(r.ID), " ", i)
				byKey[key] = &input{of: r, request: request}
				inputs = append(inputs, byKey[key])
			}
			if in := byKey[key]; in != nil && (r.report.Committed || !r.Ended()) {
				in.loadedBy = append(in.loadedBy, r)
			}
		}
	}
	return inputs
}

// keyOf is the same for requests of the same input.
func keyOf(request order.Request) string {
	parts := []any{request.Params}
	for _, file := range request.Files {
		parts = append(parts, file.ID())
	}
	if len(request.Files) == 0 {
		parts = append(parts, request.At.UnixNano())
	}
	return ledger.Key(parts...)
}

func (r *pastRun) requests() (requests []order.Request) {
	whole := order.Request{
		Pipeline:   r.Order.Pipeline,
		At:         cmp.Or(r.Order.At, r.Started()),
		Params:     r.Order.Params,
		Inherited:  r.Order.Inherited,
		Files:      slices.Clone(r.files),
		Unattended: true,
		Manual:     true,
	}
	if !r.Order.Batch {
		return []order.Request{whole}
	}
	for _, file := range r.files {
		single := whole
		if file.Params != nil {
			single.Params = file.Params
		}
		file.Place, file.Params = 0, nil
		single.Files = []source.File{file}
		requests = append(requests, single)
	}
	return requests
}

// destinationOf is the same for runs that may write over each other.
func destinationOf(p config.Pipeline) string {
	return ledger.Key(p.To.Table, p.To.Partitions, p.To.Files, p.To.Name, p.To.Topic, p.To.SQL)
}
