package files_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/source/files"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// appending gives a source with the memory of pipeline p, beside which the config has only the pipeline other.
func appending(t *testing.T, resent string) (*pipetest.Bench, files.Source, *table.Info) {
	b := pipetest.New(t)
	memory := &files.Memory{Ledger: b.Ledger, Pipeline: "p", Resent: resent}
	memory.IsOther = func(name string) bool { return name != memory.Pipeline && name == "other" }
	memory.Released = func(context.Context) ([]string, error) { return []string{"former", "other"}, nil }
	b.Put("in/a.csv", "id\n1\n")
	b.Put("in/b.csv", "id\n1\n")
	from := files.Source{Reader: files.Reader{Store: b.Store}, Folder: "gs://b/in", Memory: memory}
	return b, from, &table.Info{Created: time.Unix(1, 0)}
}

func TestATableTakesEachContentOnce(t *testing.T) {
	b, from, into := appending(t, config.ResentAppend)
	for _, name := range []string{"_SUCCESS", ".hidden/c.csv", "d.csv.part"} {
		b.Put("in/"+name, "id\n1\n")
	}
	b.Same("at first", b.Take(from, into), "[in/a.csv in/b.csv]")
	b.Put("in/a.csv", "id\n1\n")
	b.Same("after the same content again", b.Take(from, into), "[]")
	b.Put("in/b.csv", "id\n2\n")
	b.Same("after other content", b.Take(from, into), "[in/b.csv]")
	b.Put("in/b.csv", "id\n1\n")
	b.Same("after the first content again", b.Take(from, into), "[]")
	later := &table.Info{Created: time.Unix(2, 0)}
	b.Same("into a later table of that name", b.Take(from, later), "[in/a.csv in/b.csv]")
}

func TestNewContentUnderALoadedNameIsRefused(t *testing.T) {
	b, from, into := appending(t, "")
	b.Take(from, into)
	b.Put("in/b.csv", "id\n2\n")
	_, err := b.Plan(from, into)
	if err == nil || !strings.Contains(err.Error(), "in/b.csv") || !strings.Contains(err.Error(), "to.resent") {
		t.Errorf("got %v", err)
	}
}

func TestAReplacedFileMayGoBackToItsFirstContentButNotToAnOlderVersion(t *testing.T) {
	b, from, into := appending(t, config.ResentReplace)
	b.Take(from, into)
	second := b.Put("in/b.csv", "id\n2\n")
	b.Same("a correction", b.Take(from, into), "[in/b.csv]")
	b.Put("in/b.csv", "id\n1\n")
	b.Same("the first content", b.Take(from, into), "[in/b.csv]")
	from.Given = append(from.Given, second, b.Put("in/a.csv", "id\n1\n"))
	b.Same("a late event", b.Take(from, into), "[]")
}

func TestAPipelineKnowsWhatItLoadedUnderAFormerName(t *testing.T) {
	b, from, into := appending(t, "")
	from.Memory.Pipeline = "other"
	b.Take(from, into)
	from.Memory.Pipeline = "p"
	b.Same("beside another pipeline", b.Take(from, into), "[in/a.csv in/b.csv]")
	from.Memory.Pipeline = "renamed"
	b.Same("after renaming", b.Take(from, into), "[]")
}

func TestAnotherSheetOrParameterIsAnotherDelivery(t *testing.T) {
	b, from, into := appending(t, "")
	b.Take(from, into)
	trigger, err := pattern.Compile("gs://b/{folder}/*", nil)
	b.Must(err)
	from.Memory.Variant = files.Variant{Params: map[string]string{"folder": "in"}, Trigger: trigger}
	b.Same("with what the name says", b.Take(from, into), "[]")
	for _, variant := range []files.Variant{{Part: "Sheet2"}, {Params: map[string]string{"day": "2"}}} {
		from.Memory.Variant = variant
		b.Same("at first", b.Take(from, into), "[in/a.csv in/b.csv]")
		b.Same("again", b.Take(from, into), "[]")
	}
}

func TestTheRecordsOfFormat1StillCount(t *testing.T) {
	b, from, into := appending(t, "")
	for pipeline, name := range map[string]string{"former": "in/a.csv", "other": "in/b.csv"} {
		file := b.Put(name, "id\n1\n")
		key := ledger.Key(pipeline, into.Name, into.Created.UnixMilli(), file.URI, file.Size, file.CRC)
		_, err := b.Ledger.Put(t.Context(), "loaded/"+key, "run")
		b.Must(err)
	}
	b.Same("files", b.Take(from, into), "[in/b.csv]")
}
