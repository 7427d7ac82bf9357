package direct

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/build"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/stage"
)

// dryRun puts together what a dry run says.
type dryRun struct {
	build.Parts
	order order.Order
	steps *step.Runner

	text  strings.Builder
	bytes int64
}

func (d *dryRun) say(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

func (d *dryRun) sayScript(name, sql string) {
	if sql != "" {
		d.say("\n-- %s\n%s", name, strings.TrimSpace(sql))
	}
}

func (d *dryRun) tell(ctx context.Context, now time.Time) error {
	d.say("Dry run of %s. Nothing is changed.", d.order.Pipeline)
	manifest, err := d.learn(ctx)
	if err != nil {
		return err
	}
	if manifest == nil {
		d.say("There is nothing to do.")
		return nil
	}
	explanation := d.Sink.Explain(*manifest, now)
	d.bytes += explanation.Bytes
	d.sayScript("pre_sql", d.order.Filled.PreSQL)
	d.say("\n%s", explanation.Text)
	d.sayScript("commit", explanation.SQL)
	d.sayScript("post_sql", d.order.Filled.PostSQL)
	d.say("\nBytes to be billed: about %d (%s) at most, apart from scripts and lookups, "+
		"and at least 10 MiB for each table that a query reads.", d.bytes, humanize.IBytes(uint64(d.bytes)))
	return nil
}

// learn gives what would be committed, or nil if nothing would.
func (d *dryRun) learn(ctx context.Context) (*sink.Manifest, error) {
	if estimator, isCostly := d.Pipe.Source.(source.Estimator); isCostly {
		return d.estimate(ctx, estimator)
	}
	p := d.Pipe
	p.Sink = measuring{Stager: d.Sink, looksUp: len(d.order.Lookups) > 0 || d.order.Filled.Kind == config.KindLookup}
	p.Spool = nil
	work, err := p.Plan(ctx, d.steps)
	if err != nil || work.Idle {
		return nil, err
	}
	seal, err := settle(ctx, p, work)
	if err != nil || seal.Idle {
		return nil, err
	}
	var good int64
	if seal.Manifest != nil {
		good = seal.Manifest.Rows()
	}
	d.say("Files: %d. Rows: %d good, %d bad.", len(work.Inputs), good, seal.Counts.Rejected)
	if seal.Counts.PassedOver > 0 {
		d.say("Lines passed over: %d.", seal.Counts.PassedOver)
	}
	for _, note := range seal.Notes {
		d.say("Note: %s", note)
	}
	return seal.Manifest, nil
}

func (d *dryRun) estimate(ctx context.Context, estimator source.Estimator) (*sink.Manifest, error) {
	planning, look := d.Pipe.Planning(ctx, d.steps)
	estimate, err := estimator.Estimate(ctx, planning)
	if err != nil {
		return nil, err
	}
	for _, sql := range estimate.SQL {
		d.sayScript("source", sql)
	}
	d.bytes += estimate.Bytes
	view, err := look()
	if err != nil {
		return nil, err
	}
	work := pipe.Work{Plan: estimate.Plan}
	work.Pins, err = d.Pipe.Stages.Pin(ctx, stage.Pinning{Usage: &work.Usage})
	if err != nil {
		return nil, err
	}
	fit, err := d.Pipe.Fit(ctx, work, view, pipe.Sight{Evidence: work.Sample, Whole: true}, &work.Usage)
	if err != nil {
		return nil, err
	}
	return &sink.Manifest{Staging: *fit.Staging, Staged: []sink.Staged{{Rows: 1}}}, nil
}

// measuring is a sink that fits rows as another does, and then only measures them.
type measuring struct {
	sink.Stager
	looksUp bool
}

// Traits ask for one shard where several would have an uncached lookup's source copied.
func (m measuring) Traits() sink.Traits {
	traits := m.Stager.Traits()
	traits.InOrder = traits.InOrder || m.looksUp
	return traits
}

func (measuring) Open(context.Context, sink.Staging, int, string) (sink.Writer, error) {
	return &measure{}, nil
}

type measure struct{ staged sink.Staged }

func (m *measure) Write(_ int, record arrow.RecordBatch) error {
	m.staged.Rows += record.NumRows()
	for _, column := range record.Columns() {
		m.staged.Object.Size += int64(rows.Size(column, 0, column.Len()))
	}
	return nil
}

func (m *measure) Finish() (sink.Staged, error) { return m.staged, nil }
