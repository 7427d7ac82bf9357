// Package convert runs the engine from one local file to another.
package convert

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/params"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/stage/columns"
)

// Keys lists the settings that apply to a conversion.
func Keys() []string {
	from := slices.DeleteFunc(config.FileKeys(), func(key string) bool { return key == "from.folder" })
	return append(from, "columns", "errors.policy", "errors.limit", "to.schema",
		"to.format", "to.compression", "to.delimiter", "to.header", "to.quote", "to.line_end", "to.encoding",
		"to.trailer", "to.guard_formulas")
}

// Result is what a conversion did.
type Result struct {
	Rows run.Counts `json:"rows"`
	// Notes say what was decided about the input.
	Notes []string `json:"notes"`
	// Rejects is the path of the rejected rows, if there are any.
	Rejects string `json:"rejects,omitempty"`
}

// OutputOptions tells how to write a file, from its name and the settings.
func OutputOptions(path string, to config.To) (output.Options, error) {
	named, err := format.OutputFor(path)
	if err != nil && to.Format == "" {
		return named, err
	}
	options := sink.FileOptions(to)
	options.Format = cmp.Or(options.Format, named.Format)
	options.Compression = cmp.Or(options.Compression, named.Compression)
	options.Delimiter = cmp.Or(options.Delimiter, named.Delimiter)
	return options, nil
}

// RejectsOf is where the rejected rows of a conversion go.
func RejectsOf(out string) string { return out + ".rejects.jsonl" }

// File converts a file. The output appears only if the conversion succeeds.
func File(ctx context.Context, in input.File, out string, p config.Pipeline, options output.Options) (Result, error) {
	needsBigQuery := func(add config.Addition) bool { return add.SQL != "" || add.Lookup != "" }
	if slices.ContainsFunc(p.Columns.Add, needsBigQuery) {
		return Result{}, errors.New("columns.add: sql and lookup need BigQuery, which convert does not use")
	}
	replaced, err := os.Stat(out)
	if err == nil && !replaced.Mode().IsRegular() {
		return Result{}, fmt.Errorf("cannot write %s: it is not a regular file", out)
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return Result{}, err
	}
	staging := &disk{like: replaced}
	line := pipeFrom(in, p)
	line.Spool = staging
	line.Work = filepath.Join(filepath.Dir(out), ".sluice-"+rand.Text()+"-")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A shard knows its lines' numbers only once those before it have run.
	numbersLines := slices.ContainsFunc(p.Columns.Add, func(add config.Addition) bool { return add.Meta == "line" })
	to := &fileSink{
		to:      p.To,
		options: options,
		inOrder: numbersLines || !format.Joins(options),
		disk:    staging,
		first:   newQueue(ctx, staging.begin(line.Work+"first.partial")),
		opened:  map[int]bool{},
		pieces:  map[string]*piece{},
	}
	line.Sink = to
	line.Rejects = RejectsOf(out)
	seal, err := line.Run(ctx)
	defer staging.clear(seal.Rejects)
	if err != nil {
		return Result{}, err
	}
	result := Result{Rows: run.CountsOf(seal), Notes: append([]string{}, seal.Notes...), Rejects: seal.Rejects}
	result.Rows.Written = seal.Manifest.Rows()
	whole, err := to.join(seal.Manifest.Staged, line.Work+"joined.partial")
	if err != nil {
		return Result{}, err
	}
	return result, os.Rename(whole, out)
}

// Columns reads a file for the columns that it has. Its bad rows are passed over.
func Columns(ctx context.Context, in input.File, p config.Pipeline) (schema.Schema, error) {
	line := pipeFrom(in, p)
	line.Errors.Policy = config.PolicyDiscard
	line.Sink = nowhere{}
	seal, err := line.Run(ctx)
	if err != nil {
		return nil, err
	}
	return seal.Manifest.Staging.Columns, nil
}

func pipeFrom(in input.File, p config.Pipeline) pipe.Pipe {
	line := pipe.Of(p)
	line.ShardSize = cmp.Or(int64(p.ShardSize), shardSize(in))
	reader := files.ReaderOf(nil, p)
	line.Source = files.Source{Reader: reader, Given: []source.File{source.Local(in)}}
	line.Stages = columns.Chain(columns.Head{Settings: p.Columns, Params: params.Set{}.With("convert", time.Now())})
	return line
}

// shardSize depends on the input alone, so that the output is the same on any number of cores.
func shardSize(in input.File) int64 { return min(max(in.Size/8+1, 16<<20), 64<<20) }

// nowhere is a sink that keeps no rows, and its writer.
type nowhere struct{ sink.Plain }

func (n nowhere) Open(context.Context, sink.Staging, int, string) (sink.Writer, error) { return n, nil }
func (nowhere) Write(int, arrow.RecordBatch) error                                     { return nil }
func (nowhere) Finish() (sink.Staged, error)                                           { return sink.Staged{}, nil }
