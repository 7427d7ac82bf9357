package source_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/sink/caller"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/source/files"
)

// newest reads only the last file of a folder, by name.
type newest struct {
	source.Defaults
	files.Reader
	folder string
}

func (n newest) Plan(ctx context.Context, planning source.Planning) (source.Plan, error) {
	all, err := files.InFolder(ctx, n.Store, n.folder)
	if err != nil || len(all) == 0 {
		return source.Plan{Idle: true}, err
	}
	return n.Probe(ctx, all[len(all)-1:], planning)
}

func TestTheManualsSourceWorks(t *testing.T) {
	b := pipetest.New(t)
	b.Put("in/2027-01-01.csv", "id\n1\n")
	b.Put("in/2027-01-02.csv", "id\n2\n")
	line := b.Pipe(config.Pipeline{}, caller.Sink{Store: b.Store, Format: "csv"})
	line.Source = newest{Reader: files.Reader{Store: b.Store}, folder: "gs://b/in/"}
	seal, err := line.Run(t.Context())
	b.Must(err)
	b.Same("rows", b.Get(seal.Manifest.Staged[0].Object.URI), "id\n2\n")

	manual, err := os.ReadFile("../../docs/architecture.md")
	b.Must(err)
	own, err := os.ReadFile("example_test.go")
	b.Must(err)
	_, shown, _ := strings.Cut(string(manual), "```go\n")
	shown, _, _ = strings.Cut(shown, "```")
	if shown == "" || !strings.Contains(string(own), shown) {
		t.Errorf("the manual shows other code:\n%s", shown)
	}
}
