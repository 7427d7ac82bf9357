package remote_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/remote"
	"github.com/bqsluice/sluice/shared/remote/remotetest"
)

// place is a folder on a server of either kind.
type place struct {
	testing.TB
	*remotetest.Link
	root     string
	settings config.Remote
	put      func(name, content string)
}

func onSFTP(t testing.TB, s *remotetest.SFTP) place {
	return place{t, &s.Link, "sftp://lake/~/", s.Settings, s.Put}
}

func onS3(t testing.TB, s *remotetest.S3) place {
	return place{t, &s.Link, "s3://lake/", s.Settings, s.Put}
}

func eachServer(t *testing.T, test func(place)) {
	remotetest.EachSFTP(t, func(t *testing.T, s *remotetest.SFTP) { test(onSFTP(t, s)) })
	remotetest.EachS3(t, func(t *testing.T, s *remotetest.S3) { test(onS3(t, s)) })
}

func (p place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p place) open() remote.Source {
	source, err := remote.Open(map[string]config.Remote{"lake": p.settings}, p.root)
	p.must(err)
	p.Cleanup(source.Close)
	return source
}

func (p place) list(text string) ([]remote.File, error) {
	glob, err := pattern.Compile(p.root+text, nil)
	p.must(err)
	return p.open().List(p.Context(), glob)
}

func (p place) find(name string) remote.File {
	p.Helper()
	files, err := p.list(name)
	if err != nil || len(files) != 1 {
		p.Fatalf("%s: got %v, %v", name, files, err)
	}
	return files[0]
}

func (p place) refuses(words string) {
	p.Helper()
	if _, err := p.list("in/*"); !failure.Final(err) || !strings.Contains(err.Error(), words) {
		p.Errorf("got %v, want %q", err, words)
	}
}

func noise(size int) string {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	return string(bytes)
}

func TestListing(t *testing.T) {
	eachServer(t, func(p place) {
		for _, name := range []string{"in/a b+ø%.csv", "in/b.txt", "in/no/c.csv", "in/no/old/d.csv", "out/e.csv"} {
			p.put(name, name)
		}
		for glob, want := range map[string]string{
			"in/*.csv":       "in/a b+ø%.csv",
			"in/{c}/*.csv":   "in/no/c.csv",
			"in/**/*.csv":    "in/a b+ø%.csv,in/no/c.csv,in/no/old/d.csv",
			"*/e.csv":        "out/e.csv",
			"in/n**":         "in/no/c.csv,in/no/old/d.csv",
			"in/nothing.csv": "",
		} {
			files, err := p.list(glob)
			p.must(err)
			var contents []string
			for _, file := range files {
				var content strings.Builder
				p.must(p.open().Fetch(p.Context(), file, &content))
				contents = append(contents, content.String())
			}
			if slices.Sort(contents); strings.Join(contents, ",") != want {
				p.Errorf("%s: got %q", glob, contents)
			}
		}
	})
}

func TestAListingOfSeveralPagesIsWholeThoughItBreaks(t *testing.T) {
	eachServer(t, func(p place) {
		const count = 1100
		for n := range count {
			p.put(fmt.Sprintf("in/%d.csv", n), "")
		}
		p.Drop(2, 60_000)
		files, err := p.list("in/*")
		if len(files) != count || err != nil || p.Pending() > 0 {
			p.Errorf("got %d files, %v", len(files), err)
		}
		p.Drop(10, 60_000)
		if files, err := p.list("in/*"); files != nil || err == nil || failure.Final(err) {
			p.Errorf("with no whole listing: got %d files, %v", len(files), err)
		}
	})
}

func TestADownloadGoesOnWhereItBroke(t *testing.T) {
	content := noise(9 << 20)
	eachServer(t, func(p place) {
		p.put("a", content)
		file := p.find("a")
		p.Drop(4, 2_200_000)
		var got strings.Builder
		p.must(p.open().Fetch(p.Context(), file, &got))
		if got.String() != content || p.Pending() > 0 {
			p.Errorf("got %d bytes, with %d drops to come", got.Len(), p.Pending())
		}
	})
}

// meddler changes a file once its download has begun.
type meddler struct{ change func() }

func (m *meddler) Write(p []byte) (int, error) {
	if m.change != nil {
		m.change()
		m.change = nil
	}
	return len(p), nil
}

func TestAFileThatChangesIsNeverTakenForWhole(t *testing.T) {
	content := noise(5 << 20)
	eachServer(t, func(p place) {
		for _, later := range []string{content + "more", "less"} {
			p.put("a", content)
			file := p.find("a")
			p.Drop(1, 3<<20)
			err := p.open().Fetch(p.Context(), file, &meddler{change: func() { p.put("a", later) }})
			if !errors.Is(err, remote.ErrChanged) {
				p.Errorf("to %d bytes: got %v", len(later), err)
			}
		}
	})
}

func TestWhoIsTrustedOverSSH(t *testing.T) {
	remotetest.EachSFTP(t, func(t *testing.T, s *remotetest.SFTP) {
		p := onSFTP(t, s)
		p.refuses("there is no folder")
		p.put("in/a", "")
		stranger := remotetest.NewKey(t)
		host, _, _, _, err := ssh.ParseAuthorizedKey([]byte(s.Settings.HostKey))
		p.must(err)
		scanned := "# a comment\n[127.0.0.1]:22 " + s.Settings.HostKey
		for _, p.settings.HostKey = range []string{ssh.FingerprintSHA256(host), scanned, stranger.Public + scanned} {
			p.find("in/a")
		}
		p.settings.HostKey = stranger.Public
		p.refuses(ssh.FingerprintSHA256(host) + ") is not that of remotes.lake.host_key")

		p.settings = s.Settings
		p.settings.Key = config.Secret(stranger.Private)
		p.refuses("refused the key or password")
		p.settings.Key = "a password"
		p.refuses("is not a private key")
	})
}

func TestAPasswordAPathFromTheRootAndALink(t *testing.T) {
	s := remotetest.NewSFTP(t)
	p := onSFTP(t, s)
	p.root = "sftp://lake" + s.Home + "/"
	p.settings.Key = ""
	p.settings.Password = remotetest.Password + "\n"
	p.put("a", "12345")
	p.must(os.Symlink("a", filepath.Join(s.Home, "link")))
	p.must(os.Symlink("nothing", filepath.Join(s.Home, "link to nothing")))
	if size := p.find("link*").Size; size != 5 {
		t.Errorf("got %d bytes", size)
	}
}

func TestWhatS3Refuses(t *testing.T) {
	remotetest.EachS3(t, func(t *testing.T, s *remotetest.S3) {
		p := onS3(t, s)
		p.settings.Bucket = "pond"
		p.refuses("there is no bucket pond")
		p.settings.KeyID = "another"
		p.refuses("InvalidAccessKeyId")
	})
}

func BenchmarkFetch(b *testing.B) {
	for name, start := range map[string]func(*testing.B) place{
		"OpenSSH": func(b *testing.B) place { return onSFTP(b, remotetest.OpenSSH(b)) },
		"MinIO":   func(b *testing.B) place { return onS3(b, remotetest.MinIO(b)) },
	} {
		b.Run(name, func(b *testing.B) {
			p := start(b)
			p.put("a", noise(128<<20))
			file := p.find("a")
			b.SetBytes(file.Size)
			for b.Loop() {
				p.must(p.open().Fetch(b.Context(), file, io.Discard))
			}
		})
	}
}
