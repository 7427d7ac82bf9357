package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
)

// feed is some files and a pipeline's settings, and what they should come to.
type feed struct {
	// files has each one's name, and then its content.
	files    []string
	settings string
	// want is the rows as CSV with | for line ends, and then each bad row's place; or ! and parts of an error.
	want string
}

// deliver takes settings that are parted by two spaces.
func (f feed) deliver(t testing.TB) (string, error) {
	b := pipetest.New(t)
	for i := 0; i < len(f.files); i += 2 {
		b.Put("in/"+f.files[i], f.files[i+1])
	}
	settings := strings.Split(strings.TrimSpace("errors.policy=reject  "+f.settings), "  ")
	text, seal, err := b.CSV(b.Settings(settings...))
	if err == nil && seal.Rejects != "" {
		for line := range strings.Lines(b.Get(seal.Rejects)) {
			bad := decodeJSON(line).(map[string]any)
			text += fmt.Sprintf("bad %s:%v\n", strings.TrimPrefix(bad["file"].(string), "gs://b/in/"), bad["line"])
		}
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "|"), err
}

func checkFeeds(t *testing.T, feeds ...feed) {
	t.Helper()
	for _, f := range feeds {
		got, err := f.deliver(t)
		parts, refused := strings.CutPrefix(f.want, "!")
		lacks := func(part string) bool { return err == nil || !strings.Contains(err.Error(), part) }
		if refused && slices.ContainsFunc(strings.Split(parts, "|"), lacks) ||
			!refused && (err != nil || got != f.want) {
			t.Errorf("%.60q with %s\n got %.500s, %v\nwant %.500s", f.files, f.settings, got, err, f.want)
		}
	}
}

func listed(files ...string) []string { return files }

// checkShards holds a reading in shards of some size to that by one.
func checkShards(t *testing.T, whole reading, size int) result {
	t.Helper()
	whole.Policy = config.PolicyReject
	want, wantErr := whole.run(t.Context())
	whole.ShardSize = config.Size(size)
	got, err := whole.run(t.Context())
	if (err == nil) != (wantErr == nil) ||
		err != nil && strings.Contains(err.Error()+wantErr.Error(), "internal error") {
		t.Fatalf("in shards of %d: %v; whole: %v", size, err, wantErr)
	}
	if !slices.Equal(got.Lines, want.Lines) || !slices.Equal(got.Bad, want.Bad) {
		t.Fatalf("in shards of %d:\n got %.300s %v\nwant %.300s %v", size, got.Lines, got.Bad, want.Lines, want.Bad)
	}
	return got
}
