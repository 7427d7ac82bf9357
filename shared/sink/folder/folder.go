// Package folder is the sink that writes files into a folder: one for each shard and value of to.split_by.
package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format"
	"github.com/bqsluice/sluice/shared/format/output"
	"github.com/bqsluice/sluice/shared/sink"
)

// ManifestName is the file that lists a run's files. It is written last.
const ManifestName = "_MANIFEST.json"

// Sink writes to to.files.
type Sink struct {
	sink.Plain
	Store *blob.Store
	To    config.To
	// Increment says that the rows add to those of earlier runs, so no file is replaced or removed.
	Increment bool
}

// Manifest is the content of the file ManifestName.
type Manifest struct {
	Version int           `json:"version"`
	Run     string        `json:"run"`
	Format  string        `json:"format"`
	Rows    int64         `json:"rows"`
	Schema  schema.Schema `json:"schema"`
	Files   []ListedFile  `json:"files"`
	// Increment says that the files hold only the rows since the run before.
	Increment bool `json:"increment,omitempty"`
	// Name is the one that the values of to.split_by filled.
	Name string `json:"name,omitempty"`
}

// ListedFile is one of a run's files.
type ListedFile struct {
	URI   string `json:"uri"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	CRC   uint32 `json:"crc32c"`
}

// Traits have runs take turns at the folder.
func (s Sink) Traits() sink.Traits {
	return sink.Traits{Turn: "folder " + s.To.Files, InOrder: s.To.SingleFile}
}

func (s Sink) options() output.Options {
	options := sink.FileOptions(s.To)
	options.Format = cmp.Or(options.Format, "csv")
	return options
}

func (s Sink) names() names { return namesOf(s.To, format.Extension(s.options())) }

// Publish copies the files into the folder, writes the manifest, and removes the files of the one before.
func (s Sink) Publish(ctx context.Context, steps *step.Runner, m sink.Manifest) (sink.Outcome, error) {
	families, err := familiesOf(m, s.To.SplitBy != "")
	if err != nil {
		return sink.Outcome{}, err
	}
	run := steps.Journal.Run
	found, err := step.Decide(ctx, steps, "publish", func() (survey, error) {
		return surveyor{store: s.Store, names: s.names(), increment: s.Increment, families: families}.survey(ctx, run)
	})
	if err != nil {
		return sink.Outcome{}, err
	}
	steps.Unstoppable()
	files, err := s.names().place(families, run, found.Number)
	if err != nil {
		return sink.Outcome{}, err
	}
	err = step.Once(ctx, steps, "published", func() error { return s.write(ctx, files, s.manifestOf(run, m), found) })
	if err != nil {
		return sink.Outcome{}, err
	}
	if len(found.Earlier) > 0 {
		err = step.Once(ctx, steps, "earlier files", func() error { return s.Store.Delete(ctx, found.Earlier...) })
	}
	return outcomeOf(files), err
}

func outcomeOf(files []placed) sink.Outcome {
	outcome := sink.Outcome{Committed: true}
	for _, file := range files {
		outcome.Written += file.Rows
		outcome.Outputs = append(outcome.Outputs, file.uri)
	}
	return outcome
}

// manifestOf lists no files yet.
func (s Sink) manifestOf(run string, m sink.Manifest) Manifest {
	return Manifest{
		Version:   1,
		Run:       run,
		Format:    s.options().Format,
		Rows:      m.Rows(),
		Schema:    m.Staging.Columns,
		Files:     []ListedFile{},
		Increment: s.Increment,
		Name:      s.names().splitName(),
	}
}

func (s Sink) write(ctx context.Context, files []placed, manifest Manifest, found survey) error {
	err := blob.Each(ctx, files, func(ctx context.Context, i int, file placed) error {
		err := s.Store.Copy(ctx, file.Object, file.uri, found.Replaces[i])
		return s.unlessForeign(ctx, file.uri, file.Object.CRC, err)
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		listed := ListedFile{URI: file.uri, Rows: file.Rows, Bytes: file.Object.Size, CRC: file.Object.CRC}
		manifest.Files = append(manifest.Files, listed)
	}
	content, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	_, err = s.Store.Write(ctx, s.names().manifest(), found.Manifest, content)
	return s.unlessForeign(ctx, s.names().manifest(), blob.Checksum(content), err)
}

// unlessForeign takes a write that came second for done if the object is as it would have made it.
func (s Sink) unlessForeign(ctx context.Context, uri string, crc uint32, err error) error {
	if !errors.Is(err, blob.ErrChanged) {
		return err
	}
	object, err := s.Store.Stat(ctx, uri, 0)
	if err == nil && object.CRC != crc {
		return failure.New("%s was written by something else during this run", uri)
	}
	return err
}
