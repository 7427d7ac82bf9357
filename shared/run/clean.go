package run

import (
	"context"
	"log/slog"

	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/pipe"
)

// clean cancels the jobs that a run left going, and removes what it staged.
func clean(ctx context.Context, r *Run, keepsInput bool) error {
	if r.Order.Refusal != "" {
		return nil
	}
	parts, err := r.Build(ctx)
	if err != nil {
		return err
	}
	if err := cancelJobs(ctx, r); err != nil || r.Order.Filled.KeepStaging {
		return err
	}
	if err := removeObjects(ctx, r, keepsInput); err != nil {
		return err
	}
	var work pipe.Work
	if _, err := r.Journal.Read(PlanStep, &work); err != nil {
		return err
	}
	if err := parts.Pipe.Stages.Release(ctx, work.Pins); err != nil {
		return err
	}
	return parts.Sink.Clean(ctx, r.Journal)
}

func cancelJobs(ctx context.Context, r *Run) error {
	all, err := jobs.List(r.Journal)
	for _, sent := range all {
		if sent.Result == nil && r.parts.Reader.Cancel(ctx, sent.Job) != nil {
			slog.DebugContext(ctx, "a job could not be cancelled", "run", r.ID, "job", sent.Job.ID)
		}
	}
	return err
}

// removeObjects also removes a request's body, unless a retry may need it.
func removeObjects(ctx context.Context, r *Run, keepsInput bool) error {
	objects, err := r.service.Store.List(ctx, r.service.WorkFolder(r.ID), "", 0)
	if err != nil {
		return err
	}
	for _, file := range r.Order.Files {
		// The inputs of a shared run are their own runs' to remove, or the inbox's.
		if file.Body != "" && !keepsInput && !r.Order.OneByOne && file.Run == "" && !r.Archive().IsShared(file) {
			objects = append(objects, file.Current())
		}
	}
	return r.service.Store.Delete(ctx, objects...)
}
