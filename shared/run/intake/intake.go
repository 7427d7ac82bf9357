// Package intake takes in the files and messages that arrive. They wait in an inbox for their destination, which starts
// one run at a time: for the first alone while few wait, and for all together when many do.
package intake

import (
	"context"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/queue"
	"github.com/bqsluice/sluice/shared/source"
)

// Intake takes files and messages in.
type Intake struct {
	runs    *run.Service
	Inboxes Inboxes
	Pauses
	post    *post
	routers *routers
}

// New gives the intake of a service.
func New(runs *run.Service) Intake {
	in := Intake{runs: runs, Pauses: Pauses{runs}, post: &post{runs: runs}, routers: &routers{runs: runs}}
	in.Inboxes = Inboxes{runs: runs, post: in.post, routers: in.routers, busy: &queue.Busy{}}
	return in
}

// Arrived takes in an object for the pipelines of a kind that it triggers. What stops one does not stop the others.
func (in Intake) Arrived(ctx context.Context, kind config.Kind, object blob.Object) error {
	c := in.runs.Config()
	var errs []error
	for _, name := range c.Names() {
		if p := c.Pipelines[name]; p.Kind == kind && p.Trigger.Files != "" {
			errs = append(errs, in.take(ctx, name, source.File{Object: object}))
		}
	}
	return failure.Join(errs...)
}

func (in Intake) take(ctx context.Context, pipeline string, file source.File) error {
	trigger, err := newFileTrigger(in.routers.current(), pipeline)
	if err != nil {
		return err
	}
	routed, err := trigger.arrivalOf(ctx, file)
	if routed == nil || err != nil {
		return err
	}
	return in.post.send(ctx, routed.inbox, letter{arrival: routed.arrival})
}
