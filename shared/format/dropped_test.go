package format_test

import (
	"bytes"
	"context"
	"io"
	"net/url"
	"testing"
	"testing/iotest"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/sink/folder"
)

// errDropped is what net/http gives when the server closes a connection without an answer.
var errDropped = &url.Error{Op: "Get", URL: "http://storage.invalid/o", Err: io.EOF}

// drops are the ways in which a request for some bytes can fail.
var drops = map[string]func(body []byte) (io.Reader, error){
	"at the start": func([]byte) (io.Reader, error) { return nil, errDropped },
	"half-way": func(body []byte) (io.Reader, error) {
		return io.MultiReader(bytes.NewReader(body[:len(body)/2]), iotest.ErrReader(errDropped)), nil
	},
	"without a word": func(body []byte) (io.Reader, error) { return bytes.NewReader(body[:len(body)/2]), nil },
}

func TestADroppedConnectionIsNeitherTheEndNorTheFilesFault(t *testing.T) {
	const count = 50_000
	text := noise(count)
	for _, file := range []struct {
		name, content string
		options       input.Options
	}{
		{name: "a.csv", content: text},
		{name: "footer.csv", content: text + "end of report\n", options: input.Options{SkipFooter: 1}},
		{name: "latin.csv", content: text, options: input.Options{Encoding: "windows-1252"}},
		{name: "a.csv.gz", content: gzipped(text)},
		{name: "members.csv.gz", content: gzipped(text[:len(text)/2]) + gzipped(text[len(text)/2:])},
		{name: "a.zip", content: zipped("a.csv", text, "notes.pdf", noise(3*count))},
		{name: "a.csv.zst", content: converted(t, text, "a.csv.zst")},
		{name: "a.jsonl", content: converted(t, text, "a.jsonl")},
		{name: "a.parquet", content: converted(t, text, "a.parquet")},
		{name: "a.avro", content: converted(t, text, "a.avro")},
		{name: "a.xlsx", content: converted(t, text, "a.xlsx")},
	} {
		for how, drop := range drops {
			t.Run(file.name+" "+how, func(t *testing.T) {
				for doomed := 1; ; doomed++ {
					flaky, requests := dropping(file.name, []byte(file.content), doomed, drop)
					job := reading{Files: []input.File{flaky}, Options: file.options, Quiet: true}
					result, err := job.run(t.Context())
					if failure.Final(err) {
						t.Fatalf("request %d: the file is blamed: %v", doomed, err)
					}
					if err == nil && result.Rows != count {
						t.Fatalf("request %d: %d of %d rows, and no error", doomed, result.Rows, count)
					}
					if *requests < doomed {
						must(0, err)
						return
					}
				}
			})
		}
	}
}

// dropping gives a file of which one request fails, and counts the requests.
func dropping(name string, content []byte, doomed int, drop func([]byte) (io.Reader, error)) (input.File, *int) {
	sound := input.Bytes(name, content)
	flaky, requests := sound, 0
	flaky.Range = func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		body := must(sound.Range(ctx, offset, length))
		requests++
		if requests != doomed {
			return body, nil
		}
		spoiled, err := drop(must(io.ReadAll(body)))
		return io.NopCloser(spoiled), err
	}
	return flaky, &requests
}

// converted gives a CSV text in the format of a file's name.
func converted(t *testing.T, text, name string) string {
	b := pipetest.New(t)
	b.Put("in/a.csv", text)
	options := must(format.OutputFor(name))
	to := folder.Sink{Store: b.Store, To: config.To{Format: options.Format, Compression: options.Compression}}
	seal := must(b.Pipe(config.Pipeline{}, to).Run(t.Context()))
	return b.Get(seal.Manifest.Staged[0].Object.URI)
}

func TestASummaryReachesTheEndOnlyOnceAllIsRead(t *testing.T) {
	text := noise(50_000)
	for name, content := range map[string]string{
		"a.csv":     text,
		"a.csv.gz":  gzipped(text),
		"a.zip":     zipped("a.csv", text),
		"a.parquet": converted(t, text, "a.parquet"),
		"a.avro":    converted(t, text, "a.avro"),
		"a.xlsx":    converted(t, text, "a.xlsx"),
	} {
		file := input.Bytes(name, []byte(content))
		layout, sample, err := format.Probe(t.Context(), file, input.Options{}, 1<<40)
		must(0, err)
		request := input.Request{File: file, Layout: layout, Slice: layout.Slices[0]}
		request.Reading = infer.Guess(sample, infer.Target{}, infer.Locale{})
		reader := must(format.Open(t.Context(), request))
		must(reader.Next())
		if reader.Summary().Reaches(request.Slice) {
			t.Errorf("%s: one batch passes for the whole", name)
		}
		must(0, rows.Drain(reader, func(rows.Batch) error { return nil }))
		if !reader.Summary().Reaches(request.Slice) {
			t.Errorf("%s: the whole does not reach the end", name)
		}
	}
}
