package format_test

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/data/rows/rowstest"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/stage"
	"github.com/bqsluice/sluice/shared/stage/columns"
)

// reading is some files to be read as one table, through the pipe.
type reading struct {
	Files   []input.File
	Options input.Options
	Want    infer.Target
	// Policy is that for bad rows. They are in the result if it is to reject them.
	Policy    string
	ShardSize config.Size
	// Quiet leaves the result without its Lines.
	Quiet bool
}

// result is what a reading came to.
type result struct {
	pipe.Counts
	Schema schema.Schema
	// Rows counts the good rows, and Lines spells them.
	Rows  int64
	Lines []string
	Bad   []rows.Bad
	Notes []string
}

func (j reading) run(ctx context.Context) (got result, err error) {
	store := blob.Memory()
	from := files.Source{Reader: files.Reader{Options: j.Options}}
	for _, file := range j.Files {
		local := source.Local(file)
		local.URI = file.Name
		from.Given = append(from.Given, local)
	}
	to := &spellingSink{quiet: j.Quiet}
	line := pipe.Of(config.Pipeline{ShardSize: j.ShardSize, Errors: config.Errors{Policy: j.Policy}})
	line.Source, line.Stages, line.Sink = from, stage.Chain{Head: wanting{want: j.Want}}, to
	line.Locale, line.Spool, line.Work, line.Rejects = j.Options.Locale, store, "gs://b/work/", "gs://b/rejects"
	seal, err := line.Run(ctx)
	if err != nil || seal.Idle {
		return got, err
	}
	got = result{Counts: seal.Counts, Schema: seal.Manifest.Staging.Columns, Notes: seal.Notes}
	for _, staged := range seal.Manifest.Staged {
		writer, _ := to.writers.Load(staged.Object.URI)
		got.Lines = append(got.Lines, writer.(*spellingWriter).lines...)
		got.Rows += staged.Rows
	}
	if seal.Rejects == "" {
		return got, nil
	}
	rejects, err := store.Stat(ctx, seal.Rejects, 0)
	return got, errors.Join(err, pipe.EachRejected(ctx, store, rejects, func(line pipe.Rejected) error {
		got.Bad = append(got.Bad, line.Bad)
		return nil
	}))
}

// text gives the good rows, and then the bad.
func (r result) text() string {
	text := strings.Join(r.Lines, "")
	for _, bad := range r.Bad {
		text += bad.Raw
	}
	return text
}

// wanting is a first stage that asks the readers for just this, and changes nothing.
type wanting struct {
	columns.Head
	want infer.Target
}

func (w wanting) Target(stage.Wanted, stage.Offer) infer.Target { return w.want }

// spellingSink spells each attempt's rows.
type spellingSink struct {
	sink.Plain
	quiet   bool
	writers sync.Map
}

func (*spellingSink) Fit(_ context.Context, _ sink.View, incoming sink.Incoming) (sink.Staging, error) {
	answer, err := incoming.Ask(stage.Wanted{})
	if err != nil {
		return sink.Staging{}, err
	}
	return sink.Staging{Columns: answer.Kept()}, nil
}

func (s *spellingSink) Open(_ context.Context, staging sink.Staging, _ int, place string) (sink.Writer, error) {
	writer := &spellingWriter{quiet: s.quiet, columns: staging.Columns}
	writer.staged.Object.URI = place
	s.writers.Store(place, writer)
	return writer, nil
}

type spellingWriter struct {
	quiet   bool
	columns schema.Schema
	lines   []string
	staged  sink.Staged
}

func (w *spellingWriter) Write(_ int, record arrow.RecordBatch) error {
	w.staged.Rows += record.NumRows()
	if !w.quiet {
		w.lines = append(w.lines, rowstest.Lines(w.columns, record)...)
	}
	return nil
}

func (w *spellingWriter) Finish() (sink.Staged, error) { return w.staged, nil }
