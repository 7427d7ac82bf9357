package load

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/bqsluice/sluice/emulator/bigquery/columnar"
	"github.com/bqsluice/sluice/emulator/bigquery/engine"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
	"github.com/bqsluice/sluice/emulator/bigquery/translate"
	"github.com/bqsluice/sluice/emulator/bigquery/value"
	"github.com/bqsluice/sluice/shared/data/schema"
	"golang.org/x/text/encoding/htmlindex"
)

const maxRowBytes = 100 << 20

// stage writes the rows of every file to one that DuckDB reads. A row with an error is a bad
// record, of which the job may allow some.
func (l *loader) stage(
	columns schema.Schema,
	allowedBad int64,
	rows func(source) iter.Seq2[[]any, error],
) []translate.Rows {
	path, whole := l.ScratchPath(), schema.Field{Type: schema.Struct, Fields: columns}
	out := must(columnar.Create(path, columns))
	statistics := l.job.Statistics.Load
	statistics.BadRecords, l.job.Status.Errors = 0, nil
	err := failure.Catch(func() {
		for _, s := range l.sources {
			number := 0
			for row, err := range rows(s) {
				failure.Check(context.Cause(l.Context))
				if number++; err == nil {
					_, err = value.Fit(row, whole)
				}
				if err == nil {
					failure.Check(out.Write(row))
					continue
				}
				bad := failure.Invalid.Of(failure.Worded(
					"Error while reading data, error message: %w; row: %d. File: %s",
					err,
					number,
					s.uri,
				))
				if statistics.BadRecords++; statistics.BadRecords > allowedBad {
					failure.Check(bad)
				} else if statistics.BadRecords <= 5 {
					l.job.Status.Errors = append(l.job.Status.Errors, bad.Proto())
				}
			}
		}
	})
	failure.Check(cmp.Or(err, out.Close()))
	return []translate.Rows{engine.Staged{Columns: columns, Path: path}.Rows()}
}

// scan splits a text file, which may be gzipped, into records.
func (l *loader) scan(s source, split bufio.SplitFunc) iter.Seq[string] {
	return func(yield func(string) bool) {
		file := must(os.Open(s.path))
		defer func() { _ = file.Close() }()
		buffered := bufio.NewReader(file)
		var in io.Reader = buffered
		if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
			in = must(gzip.NewReader(in))
		}
		if name := l.config.Encoding; name != "" && name != "UTF-8" {
			in = must(htmlindex.Get(name)).NewDecoder().Reader(in)
		}
		records := bufio.NewScanner(in)
		records.Buffer(nil, maxRowBytes)
		records.Split(split)
		for first := true; records.Scan(); first = false {
			record := records.Text()
			if first {
				record = strings.TrimPrefix(record, "\ufeff")
			}
			if record != "" && !yield(record) {
				return
			}
		}
		if err := records.Err(); err != nil {
			refuse("Error while reading data, error message: %v (a row may have 100 MB). File: %s", err, s.uri)
		}
	}
}
