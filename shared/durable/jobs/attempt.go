package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
)

const (
	// An attempt has two steps: the job as it is sent, and how it ended.
	jobPrefix    = "job:"
	resultPrefix = "result:"
	// linger is how long a process stays with a job before it leaves the waiting to the queue.
	linger = 2 * time.Second
)

var notInJobID = regexp.MustCompile(`[^\w-]`)

// attempt is a job under one ID.
type attempt struct {
	Runner
	name   string
	effect Effect
}

func (a attempt) isDecided() bool {
	return a.Steps.Journal.Has(jobPrefix+a.name) || a.Steps.Journal.Has(step.BindingPrefix+jobPrefix+a.name)
}

func (a attempt) endedAt() time.Time {
	ended, _ := a.Steps.Journal.Find(resultPrefix + a.name)
	return ended.At
}

// decide stores the job whole before it is sent, and gives the one that stands.
func (a attempt) decide(ctx context.Context, job bq.Job) (bq.Job, error) {
	journal, pipeline := a.Steps.Journal, a.Steps.Pipeline
	complete := func() (bq.Job, error) {
		// The start time keeps the IDs apart from those of a run whose ledger has been wiped.
		started := journal.Entries[0].At.UnixMilli()
		job.ID = fmt.Sprintf("sluice_%s_%x_%s", journal.Run, started, notInJobID.ReplaceAllString(a.name, "_"))
		job.Labels = map[string]string{"sluice_run": journal.Run}
		maps.Copy(job.Labels, pipeline.Labels)
		if job.Query != nil {
			job.Query.MaxBytes = int64(pipeline.MaxBytesBilled)
		}
		err := a.Client.Locate(ctx, &job)
		return job, err
	}
	name := jobPrefix + a.name
	if a.effect != Harmless {
		name = a.Steps.Bind(name)
	}
	return step.Choose(ctx, a.Steps, name, complete)
}

func (a attempt) run(ctx context.Context, job bq.Job) (result bq.Result, err error) {
	check := a.Client.Send
	if a.isDecided() {
		check = a.Client.Poll
	}
	job, err = a.decide(ctx, job)
	if err != nil {
		return result, err
	}
	if !a.Steps.Journal.Has(resultPrefix + a.name) {
		ended, err := a.await(ctx, job, check)
		if err != nil {
			return result, err
		}
		if err := a.Steps.Record(ctx, resultPrefix+a.name, ended); err != nil {
			return result, err
		}
	}
	_, err = a.Steps.Journal.ReadWhole(ctx, resultPrefix+a.name, &result)
	return result, err
}

// checker gives a job's result if it has ended.
type checker func(context.Context, bq.Job) (*bq.Result, error)

func (a attempt) await(ctx context.Context, job bq.Job, check checker) (*bq.Result, error) {
	pause := 10 * time.Millisecond
	for waited := time.Duration(0); waited < linger; {
		result, err := check(ctx, job)
		if err != nil && a.effect == Harmless {
			err = cmp.Or(a.Steps.Halted(ctx), err) // a job that cannot be followed must not outlast the run's timeout
		}
		if result != nil || err != nil {
			return result, err
		}
		if err := a.heedStop(ctx, job); err != nil {
			return nil, err
		}
		if err := gax.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		check = a.Client.Poll
		waited += pause
		pause += pause / 2
	}
	entries := a.Steps.Journal.Entries
	age := a.Steps.Now().Sub(entries[len(entries)-1].At)
	delay := min(max(age/10, 100*time.Millisecond), 30*time.Second)
	return nil, &step.Wait{For: "job " + job.ID, Delay: cmp.Or(a.Steps.Pipeline.PollInterval, delay)}
}

// heedStop cancels the job of a run that has been stopped. It gives the stop only if the run need not await the job.
func (a attempt) heedStop(ctx context.Context, job bq.Job) error {
	if err := a.Steps.Listen(ctx); err != nil {
		return err
	}
	stopped := a.Steps.Halted(ctx)
	if !failure.Final(stopped) {
		return stopped
	}
	if err := a.Client.Cancel(ctx, job); err != nil {
		slog.WarnContext(ctx, "a job could not be cancelled", "run", a.Steps.Journal.Run, "error", err)
	}
	if a.effect == Harmless {
		return stopped
	}
	return nil
}
