// Package pipetest runs a pipe over a store in memory, for the tests of sources, stages and sinks.
package pipetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/table"
	"github.com/bqsluice/sluice/shared/stage"
	"github.com/bqsluice/sluice/shared/stage/columns"
)

// Bench is a bucket and a ledger in memory.
type Bench struct {
	testing.TB
	Store  *blob.Store
	Ledger *ledger.Ledger
	// tickets counts the runs that have taken something.
	tickets int64
}

// New gives an empty Bench.
func New(t testing.TB) *Bench {
	store := blob.Memory()
	return &Bench{TB: t, Store: store, Ledger: ledger.New(store, "gs://b/sluice/")}
}

// Must fails the test on an error.
func (b *Bench) Must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// Same fails the test unless two values print alike.
func (b *Bench) Same(what string, got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Put stores an object under gs://b/, in the place of any other.
func (b *Bench) Put(name, content string) source.File {
	b.Helper()
	generation, err := b.Store.Generation(b.Context(), "gs://b/"+name)
	b.Must(err)
	object, err := b.Store.Write(b.Context(), "gs://b/"+name, generation, []byte(content))
	b.Must(err)
	return source.File{Object: object}
}

// Get gives an object's content.
func (b *Bench) Get(uri string) string {
	b.Helper()
	content, err := b.Store.Read(b.Context(), uri)
	b.Must(err)
	return string(content)
}

// Names lists a folder under gs://b/.
func (b *Bench) Names(folder string) (names []string) {
	b.Helper()
	objects, err := b.Store.List(b.Context(), "gs://b/"+folder, "", 0)
	b.Must(err)
	for _, object := range objects {
		names = append(names, strings.TrimPrefix(object.URI, "gs://b/"+folder))
	}
	return names
}

// Plan has a source plan for a table, which may be nil.
func (b *Bench) Plan(from source.Source, into *table.Info) (source.Plan, error) {
	planning := source.Planning{
		Steps:    step.InMemory(config.Pipeline{}),
		Table:    func() (*table.Info, error) { return into, nil },
		PartSize: source.Whole,
	}
	return from.Plan(b.Context(), planning)
}

// Take plans, and tells the source that the table has the rows. It gives the names of the files.
func (b *Bench) Take(from source.Source, into *table.Info) (names []string) {
	b.Helper()
	plan, err := b.Plan(from, into)
	b.Must(err)
	if plan.Idle {
		return nil
	}
	b.tickets++
	b.Must(from.Checkpoint(b.Context(), source.Taken{
		Steps:     step.InMemory(config.Pipeline{}),
		Ticket:    b.tickets,
		Memory:    plan.Memory,
		Files:     plan.Files(),
		Committed: true,
		Table:     into,
	}))
	for _, file := range plan.Files() {
		names = append(names, strings.TrimPrefix(file.URI, "gs://b/"))
	}
	return names
}

// Pipe gives a pipe from the files in gs://b/in/ to a sink.
func (b *Bench) Pipe(p config.Pipeline, to sink.Stager, stages ...stage.Stage) pipe.Pipe {
	line := pipe.Of(p)
	line.Source = files.Source{Reader: files.ReaderOf(b.Store, p), Folder: "gs://b/in/"}
	head := columns.Head{Settings: p.Columns, Params: params.Set{}.With("run", time.Now())}
	line.Stages = columns.Chain(head, stages...)
	line.Sink = to
	line.Spool = b.Store
	line.Work = "gs://b/work/"
	line.Rejects = "gs://b/rejects.jsonl"
	return line
}

// Settings reads a pipeline's settings, each as key=value.
func (b *Bench) Settings(settings ...string) config.Pipeline {
	b.Helper()
	var keys []string
	for _, setting := range settings {
		key, _, _ := strings.Cut(setting, "=")
		keys = append(keys, key)
	}
	p, err := config.Settings(settings, keys...)
	b.Must(err)
	return p
}

// CSV runs the files in gs://b/in/ through a pipeline's settings and some stages, and gives the staged rows.
func (b *Bench) CSV(p config.Pipeline, stages ...stage.Stage) (string, pipe.Seal, error) {
	seal, err := b.Pipe(p, caller.Sink{Store: b.Store, Format: "csv"}, stages...).Run(b.Context())
	if err != nil {
		return "", seal, err
	}
	var text strings.Builder
	for _, staged := range seal.Manifest.Staged {
		text.WriteString(b.Get(staged.Object.URI))
	}
	return text.String(), seal, nil
}
