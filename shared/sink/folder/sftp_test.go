package folder_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/pipe/pipetest"
	"github.com/bqsluice/sluice/shared/remote/remotetest"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sink/folder"
)

// sending is a run to an SFTP server, staged and ready to commit.
type sending struct {
	*pipetest.Bench
	to       folder.SFTP
	manifest sink.Manifest
	steps    *step.Runner
}

func stageFor(t *testing.T, server *remotetest.SFTP, text string) *sending {
	s := &sending{Bench: pipetest.New(t), steps: step.InMemory(config.Pipeline{})}
	s.to.Sink = folder.Sink{Store: s.Store, To: config.To{Files: "sftp://partner/~/in/box/", SplitBy: "k"}}
	s.to.Remotes = map[string]config.Remote{"partner": server.Settings}
	s.Put("in/a.csv", text)
	seal, err := s.Pipe(config.Pipeline{ShardSize: 2}, s.to).Run(t.Context())
	s.Must(err)
	s.manifest = *seal.Manifest
	return s
}

func (s *sending) publish() error {
	_, err := s.to.Publish(s.Context(), s.steps, s.manifest)
	return err
}

func (s *sending) clean() { s.Must(s.to.Clean(s.Context(), s.steps.Journal)) }

func TestAFileThatWasCollectedIsNotSentAgain(t *testing.T) {
	remotetest.EachSFTP(t, func(t *testing.T, server *remotetest.SFTP) {
		s := stageFor(t, server, "k\na\nb\na\n")
		s.Must(s.publish())
		s.Same("files", server.Collect("in/box"), map[string]string{"a.csv": "k\na\na\n", "b.csv": "k\nb\n"})
		// A twin may start at any step.
		for entries := s.steps.Journal.Entries; len(entries) > 3; entries = entries[:len(entries)-1] {
			s.steps.Journal.Entries = entries
			s.Must(s.publish())
			s.Same("files of a twin", server.Collect("in/box"), "map[]")
		}
	})
}

func TestABrokenUploadShowsNothing(t *testing.T) {
	text := "k,v\n" + strings.Repeat("a,a long enough text\n", 100_000)
	remotetest.EachSFTP(t, func(t *testing.T, server *remotetest.SFTP) {
		s := stageFor(t, server, text)
		server.Drop(3, 1<<20)
		if err := s.publish(); err == nil || failure.Final(err) {
			t.Fatalf("got %v", err)
		}
		for name := range server.Collect("in/box") {
			s.Same(name+" is a draft", strings.HasSuffix(name, ".part"), true)
			server.Put("in/box/"+name, "")
		}
		server.Drop(1, 1<<20)
		s.Must(s.publish())
		s.clean()
		files := server.Collect("in/box")
		s.Same("the one file is whole", len(files) == 1 && files["a.csv"] == text, true)
	})
}

func TestANameThatIsTaken(t *testing.T) {
	test := func(t *testing.T, server *remotetest.SFTP) {
		for _, isIncrement := range []bool{false, true} {
			server.Put("in/box/a.csv", "earlier")
			s := stageFor(t, server, "k\na\n")
			s.to.Increment = isIncrement
			s.Must(s.publish())
			s.clean()
			want := map[string]string{"a.csv": "k\na\n"}
			if isIncrement {
				want = map[string]string{"a.csv": "earlier", "a_2.csv": "k\na\n"}
			}
			s.Same("files", server.Collect("in/box"), want)
		}
	}
	remotetest.EachSFTP(t, test)
	t.Run("a rename that never overwrites", func(t *testing.T) { test(t, remotetest.OpenSSH(t, "-P", "posix-rename")) })
}

func TestWhatEndsADelivery(t *testing.T) {
	server := remotetest.NewSFTP(t)
	fails := func(s *sending, words string) {
		t.Helper()
		if err := s.publish(); !failure.Final(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
		s.Same("files", server.Collect("in/box"), "map[]")
	}
	fails(stageFor(t, server, "k\na\nA\n"), "differ only in case")

	s := stageFor(t, server, "k\na\n")
	server.Drop(6, 0)
	s.Same("a short outage is final", failure.Final(s.publish()), false)
	s.steps.Now = func() time.Time { return time.Now().Add(time.Hour) }
	fails(s, "writing sftp://partner/")

	server.Settings.HostKey = remotetest.NewKey(t).Public
	fails(stageFor(t, server, "k\na\n"), "host key")
}
