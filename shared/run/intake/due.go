package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

const (
	dueFolder = "due/"
	// dueGrace lets the run of a file that came just in time start.
	dueGrace = 20 * time.Second
)

// deadline is how far a pipeline's trigger.due has been checked.
type deadline struct {
	// Settings stand for the trigger. With others, no earlier time counts.
	Settings string    `json:"settings"`
	Checked  time.Time `json:"checked"`
}

// CheckDue starts a run that fails for each pipeline whose file has not come by its time.
func (in Intake) CheckDue(ctx context.Context) error {
	c := in.runs.Config()
	var errs []error
	for _, name := range c.Names() {
		if c.Pipelines[name].Trigger.Due != "" {
			errs = append(errs, due{in, name, c.Pipelines[name]}.check(ctx))
		}
	}
	return errors.Join(errs...)
}

type due struct {
	Intake
	name     string
	pipeline config.Pipeline
}

// check looks only at the latest time, so that a sweep which has been stopped raises one alarm and not many.
func (d due) check(ctx context.Context) error {
	trigger, now := d.pipeline.Trigger, d.runs.Now()
	var state deadline
	states := d.runs.Ledger.Series(dueFolder + d.name)
	number, err := states.Latest(ctx, &state)
	if err != nil {
		return err
	}
	if settings := fmt.Sprint(trigger.Due, " ", trigger.Timezone, " ", d.glob()); state.Settings != settings {
		return states.Supersede(ctx, number+1, deadline{Settings: settings, Checked: now})
	}
	schedule, err := config.Trigger{Schedule: trigger.Due, Timezone: trigger.Timezone}.Cron()
	if err != nil {
		return err
	}
	before, last := lastTwo(schedule, now.Add(-d.grace()))
	if !last.After(state.Checked) {
		return nil
	}
	hasCome, err := d.hasCome(ctx, before, last)
	if err == nil && !hasCome {
		err = d.fail(ctx, before, last)
	}
	if err != nil {
		return err
	}
	state.Checked = last
	return states.Supersede(ctx, number+1, state)
}

func (d due) glob() string { return cmp.Or(d.pipeline.Trigger.Marker, d.pipeline.Trigger.Files) }

// grace allows for the time that the pipeline itself lets a file wait.
func (d due) grace() time.Duration {
	trigger := d.pipeline.Trigger
	if trigger.Batch != nil {
		return dueGrace + 2*trigger.Poll + cmp.Or(trigger.Batch.Window, defaultWindow)
	}
	return dueGrace + 2*trigger.Poll
}

// lastTwo gives a schedule's two latest times up to a moment. A schedule only counts forward, so it starts from
// further and further back.
func lastTwo(schedule cron.Schedule, moment time.Time) (before, last time.Time) {
	const longest = 20 * 365 * 24 * time.Hour
	for back := 2 * time.Minute; before.IsZero() && back < longest; back *= 2 {
		last = time.Time{}
		for at := schedule.Next(moment.Add(-back)); !at.IsZero() && !at.After(moment); at = schedule.Next(at) {
			before, last = last, at
		}
	}
	return before, last
}

// hasCome spares most checks a listing of the bucket. It asks the history again for a file that was archived meanwhile.
func (d due) hasCome(ctx context.Context, since, until time.Time) (bool, error) {
	for _, look := range []func(context.Context, time.Time, time.Time) (bool, error){d.hasRun, d.waits, d.hasRun} {
		if found, err := look(ctx, since, until); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// hasRun reports whether a run that has ended took a new file in a period.
func (d due) hasRun(ctx context.Context, since, until time.Time) (found bool, err error) {
	if err := d.runs.History.Fold(ctx); err != nil {
		return false, err
	}
	alarm := d.alarm(since).ID()
	query := history.Query{Pipeline: d.name, Since: since, Until: until.Add(d.grace())}
	err = d.runs.History.Each(ctx, query, func(run history.Digest) bool {
		isForFile := run.FileCount > 0 || (d.pipeline.FindsOwnInput() && d.pipeline.Trigger.Schedule == "")
		found = isForFile && run.RetryOf == "" && run.ReplayOf == "" && run.Run != alarm
		return !found
	})
	return found, err
}

// waits reports whether a file that came in a period is still where it was put.
func (d due) waits(ctx context.Context, since, until time.Time) (bool, error) {
	glob, err := pattern.Compile(d.glob(), nil)
	if err != nil || !strings.HasPrefix(d.glob(), "gs://") {
		return false, err
	}
	found, err := files.Matching(ctx, d.runs.Store, glob)
	isInTime := func(file source.File) bool { return file.Created.After(since) && !file.Created.After(until) }
	return slices.ContainsFunc(found, isInTime), err
}

// alarm is Manual, since a pause must not keep it from being heard.
func (d due) alarm(at time.Time) order.Request {
	identity := order.DueIdentity + at.UTC().Format(time.RFC3339)
	return order.Request{Pipeline: d.name, Identity: identity, At: at, Unattended: true, Manual: true}
}

func (d due) fail(ctx context.Context, since, until time.Time) error {
	const layout = "2006-01-02 15:04 MST"
	zone, err := time.LoadLocation(d.pipeline.Trigger.Timezone)
	if err != nil {
		return err
	}
	request := d.alarm(until)
	request.Refusal = fmt.Sprintf("a file was due by %s (trigger.due), but none that matches %s has come since %s",
		until.In(zone).Format(layout), d.glob(), since.In(zone).Format(layout))
	_, err = d.runs.Start(ctx, request)
	return err
}
