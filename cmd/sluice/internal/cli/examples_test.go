//go:build cgo

package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/remote/remotetest"
)

const repository = "../../../.."

func pagesOf(t *testing.T, globs ...string) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, glob := range globs {
		paths, err := filepath.Glob(filepath.Join(repository, glob))
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s matches nothing: %v", glob, err)
		}
		for _, path := range paths {
			pages[path] = read(t, path)
		}
	}
	return pages
}

func blocksOf(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

// TestExamples follows each example's README in a copy of its folder.
func TestExamples(t *testing.T) {
	for path, page := range pagesOf(t, "examples/*/README.md") {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS(filepath.Dir(path))); err != nil {
				t.Fatal(err)
			}
			t.Chdir(folder)
			provideServer(t, filepath.Base(filepath.Dir(path)))
			follow(t, page)
		})
	}
}

// TestTheManualsSteps follows, in an empty folder, each page that has its reader save a file.
func TestTheManualsSteps(t *testing.T) {
	for path, page := range pagesOf(t, "docs/*.md") {
		if filepath.Base(path) != "tutorial.md" && !strings.Contains(page, "Save this as `") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Chdir(t.TempDir())
			follow(t, page)
		})
	}
}

// provideServer sets up the server that an example asks its reader for.
func provideServer(t *testing.T, example string) {
	switch example {
	case "sftp":
		server := remotetest.NewSFTP(t).Settings
		t.Setenv("SFTP_HOST", server.Host)
		t.Setenv("SFTP_PORT", strconv.Itoa(server.Port))
		t.Setenv("SFTP_USER", server.User)
		t.Setenv("SFTP_KEY", string(server.Key))
		t.Setenv("SFTP_HOST_KEY", server.HostKey)
	case "s3":
		store := remotetest.NewS3(t)
		store.Put("sluice-example/oslo/orders.csv", read(t, "orders.csv"))
		t.Setenv("S3_BUCKET", "")
		t.Setenv("S3_ENDPOINT", store.Settings.Endpoint)
		t.Setenv("AWS_REGION", store.Settings.Region)
		t.Setenv("AWS_ACCESS_KEY_ID", string(store.Settings.KeyID))
		t.Setenv("AWS_SECRET_ACCESS_KEY", string(store.Settings.Secret))
	}
}

func TestTheManualsConfigsAreValid(t *testing.T) {
	for path, page := range pagesOf(t, "README.md", "docs/*.md") {
		for _, block := range blocksOf(page, "yaml") {
			if strings.HasPrefix(block, "pipelines:") {
				if _, err := config.Parse(path, []byte(block), config.Options{}); err != nil {
					t.Error(err)
				}
			}
		}
	}
}
