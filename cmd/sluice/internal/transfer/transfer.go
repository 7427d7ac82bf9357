// Package transfer moves files between this machine and Cloud Storage.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
)

// Mover moves files through a store.
type Mover struct {
	Store *blob.Store
	// Progress hears of the bytes that are uploaded.
	Progress func(bytes int)
}

// reuseFor is far less than the week after which uploads expire, so that none does so during its run.
const reuseFor = 24 * time.Hour

type tally func(bytes int)

func (t tally) Write(p []byte) (int, error) {
	t(len(p))
	return len(p), nil
}

// Deliver uploads a file into a folder, and also gives its file:// address. Its URI follows from its path and content,
// so that commands that run at once never replace each other's.
func (m Mover) Deliver(ctx context.Context, path, folder string) (object blob.Object, origin string, err error) {
	whole, err := filepath.Abs(path)
	if err != nil {
		return object, "", err
	}
	size, crc, err := checksum(path)
	if err != nil {
		return object, "", err
	}
	name := strings.NewReplacer("\n", " ", "\r", " ").Replace(filepath.Base(path))
	uri := folder + ledger.Key(whole, size, crc) + "/" + strings.ToValidUTF8(name, "_")
	object, err = m.Store.Stat(ctx, uri, 0)
	isStale := err == nil && (time.Since(object.Created) > reuseFor || object.CRC != crc)
	if errors.Is(err, blob.ErrNotFound) || isStale {
		object, err = m.UploadFile(ctx, path, uri, object.Generation)
	}
	if errors.Is(err, blob.ErrChanged) {
		object, err = m.Store.Stat(ctx, uri, 0)
	}
	if err == nil && (object.Size != size || object.CRC != crc) {
		err = fmt.Errorf("%s changed while it was being uploaded; wait until it is whole", path)
	}
	return object, (&url.URL{Scheme: "file", Path: filepath.ToSlash(whole)}).String(), err
}

// Upload stores content in place of a generation.
func (m Mover) Upload(ctx context.Context, content io.Reader, uri string, replaces int64) (blob.Object, error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	upload := m.Store.Upload(ctx, uri, replaces)
	if _, err := io.Copy(upload, io.TeeReader(content, tally(m.Progress))); err != nil {
		return blob.Object{}, err
	}
	return upload.Finish()
}

// UploadFile is Upload for the file at a path.
func (m Mover) UploadFile(ctx context.Context, path, uri string, replaces int64) (blob.Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return blob.Object{}, err
	}
	defer file.Close()
	return m.Upload(ctx, file, uri, replaces)
}

// Sync makes a gs:// folder hold what a local one does. Unchanged files keep their generation.
func (m Mover) Sync(ctx context.Context, dir, folder string) error {
	names, err := filesUnder(dir)
	if err != nil {
		return err
	}
	objects, err := m.Store.List(ctx, folder, "", 0)
	if err != nil {
		return err
	}
	stored := map[string]blob.Object{}
	for _, object := range objects {
		stored[strings.TrimPrefix(object.URI, folder)] = object
	}
	err = blob.Each(ctx, names, func(ctx context.Context, _ int, name string) error {
		path, old := filepath.Join(dir, filepath.FromSlash(name)), stored[name]
		if old.Generation != blob.Absent {
			if size, crc, err := checksum(path); err != nil || size == old.Size && crc == old.CRC {
				return err
			}
		}
		_, err := m.UploadFile(ctx, path, folder+name, old.Generation)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		delete(stored, name)
	}
	return m.Store.Delete(ctx, slices.Collect(maps.Values(stored))...)
}

// filesUnder lists files by their paths below a folder, and follows links. It leaves out hidden ones such as
// .git, but keeps those by which a Hudi table is known.
func filesUnder(dir string) (names []string, err error) {
	tree := os.DirFS(dir)
	var visit fs.WalkDirFunc
	visit = func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", dir, err)
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(entry.Name(), ".hoodie")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden:
		case entry.Type()&fs.ModeSymlink != 0:
			return fs.WalkDir(tree, name, visit) // The system ends a loop of links.
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	}
	err = fs.WalkDir(tree, ".", visit)
	return names, err
}

func checksum(path string) (size int64, crc uint32, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err = io.Copy(sum, file)
	return size, sum.Sum32(), err
}

// Save writes a file in a folder, which its name cannot leave. The file appears whole or not at all.
func Save(dir, name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	draft := "." + name + ".part"
	file, err := root.Create(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return root.Rename(draft, name)
}
