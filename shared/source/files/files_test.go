package files_test

import (
	"encoding/json"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

func TestAMarkerAnnouncesTheFilesWithItsCaptures(t *testing.T) {
	b := pipetest.New(t)
	for _, name := range []string{"1/a.csv", "1/done", "2/a.csv"} {
		b.Put(name, "id\n1\n")
	}
	trigger := config.Trigger{Files: "gs://b/{day}/*", Marker: "gs://b/{day}/done"}
	marked := &files.Marked{Trigger: trigger, Captures: map[string]string{"day": "1"}}
	b.Same("files", b.Take(files.Source{Reader: files.Reader{Store: b.Store}, Marked: marked}, nil), "[1/a.csv]")
}

func TestOnlyABatchOutlivesAFileThatCannotBeOpened(t *testing.T) {
	b := pipetest.New(t)
	given := []source.File{b.Put("a.csv", "id\n1\n"), b.Put("b.parquet", "PAR1 and no more")}
	from := files.Source{Reader: files.Reader{Store: b.Store}, Given: given}
	if _, err := b.Plan(from, nil); !failure.Final(err) {
		t.Errorf("alone it gave %v", err)
	}
	from.Batch = true
	plan, err := b.Plan(from, nil)
	b.Must(err)
	b.Same("left for the shards", plan.Files(), given)
}

func TestAnArchiveNeverOverwritesAndFindsItsFilesAgain(t *testing.T) {
	b := pipetest.New(t)
	archive := files.Archive{Store: b.Store, Root: "gs://b/sluice/", Folders: config.Archive{Failed: "gs://b/bad"}}
	moved := []source.File{b.Put("in/a.csv", "first")}
	b.Must(archive.Move(t.Context(), moved, true))
	moved = append(moved, b.Put("in/a.csv", "second"))
	b.Must(archive.Move(t.Context(), moved, true))
	b.Same("objects", b.Names(""), "[bad/in/a.3.csv bad/in/a.csv]")
	b.Must(archive.Find(t.Context(), moved))
	b.Same("contents", b.Get(moved[0].Current().URI)+" "+b.Get(moved[1].Current().URI), "first second")
}

func TestAListingOfFormat1IsRead(t *testing.T) {
	var listing files.Listing
	err := json.Unmarshal([]byte(`[{"uri": "gs://b/a"}]`), &listing)
	if err != nil || listing.Count != 1 || listing.Files[0].URI != "gs://b/a" {
		t.Errorf("got %+v, %v", listing, err)
	}
}
