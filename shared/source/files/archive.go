package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/source"
)

// Archive puts a run's input files away once it has ended. It never overwrites a file.
type Archive struct {
	Store *blob.Store
	// Root is Sluice's own folder.
	Root    string
	Run     string
	Folders config.Archive
}

// MessagesFolder holds, under Root, the bodies of the messages that wait. Several runs may read one of its objects, and
// the inbox removes it once they have ended.
const MessagesFolder = "messages/"

// KeptFolder holds, under Root, the bodies of requests and messages that must not expire.
const KeptFolder = "kept/"

// FetchedFolder holds, under Root, the copies of remote files.
const FetchedFolder = "fetched/"

// IsShared reports whether a file's bytes are in MessagesFolder.
func (a Archive) IsShared(file source.File) bool {
	return strings.HasPrefix(file.Current().URI, a.Root+MessagesFolder)
}

// Move puts files where those of a run that failed, or did not, belong.
func (a Archive) Move(ctx context.Context, files []source.File, failed bool) error {
	return blob.Each(ctx, files, func(ctx context.Context, _ int, file source.File) error {
		return a.move(ctx, file, a.places(file, failed))
	})
}

// Find points the files that a run moved at their places in the archive.
func (a Archive) Find(ctx context.Context, files []source.File) error {
	return blob.Each(ctx, files, func(ctx context.Context, i int, file source.File) error {
		there, err := a.findIn(ctx, file, slices.Concat(a.places(file, true), a.places(file, false)))
		files[i].Moved = cmp.Or(there, file.Moved)
		return err
	})
}

// Locate points a file at its bytes: where they were, or else in either archive. It reports whether they are anywhere.
func (a Archive) Locate(ctx context.Context, file *source.File) (bool, error) {
	_, err := a.Store.Stat(ctx, file.URI, file.Generation)
	if !errors.Is(err, blob.ErrNotFound) {
		file.Moved = nil
		return err == nil, err
	}
	there, err := a.findIn(ctx, *file, slices.Concat(a.places(*file, false), a.places(*file, true)))
	file.Moved = cmp.Or(there, file.Moved)
	return there != nil, err
}

// findIn gives nil if none of the places has the file's content.
func (a Archive) findIn(ctx context.Context, file source.File, places []string) (*blob.Object, error) {
	for _, uri := range places {
		there, err := a.Store.Stat(ctx, uri, 0)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return nil, err
		}
		if err == nil && sameContent(there, file.Object) {
			return &there, nil
		}
	}
	return nil, nil
}

func (a Archive) folder(file source.File, failed bool) string {
	switch {
	case isBody(file) && failed:
		return a.Root + KeptFolder // It may be the only copy of a message, and uploads expire.
	case strings.HasPrefix(file.URI, a.Root+MessagesFolder):
		return a.Root + "uploads/_messages/" // Its rejected rows may be retried until it expires.
	case isBody(file):
		return ""
	case failed:
		return a.Folders.Failed
	}
	return a.Folders.Succeeded
}

// places gives where a file goes, and where instead if another file has that name. A file that stays has none.
func (a Archive) places(file source.File, failed bool) []string {
	folder := a.folder(file, failed)
	if folder == "" {
		return nil
	}
	_, name := blob.Split(file.URI)
	if strings.HasPrefix(file.URI, a.Root) {
		name = path.Base(name)
	}
	if strings.HasPrefix(file.URI, a.Root+MessagesFolder) {
		name = a.Run + "-" + name
	}
	stem, ending, _ := strings.Cut(path.Base(name), ".")
	numbered := strings.TrimSuffix(fmt.Sprintf("%s.%d.%s", stem, file.Generation, ending), ".")
	folder = blob.Folder(folder)
	return []string{folder + name, folder + path.Join(path.Dir(name), numbered)}
}

func (a Archive) move(ctx context.Context, file source.File, places []string) error {
	from := file.Current()
	for _, uri := range places {
		if uri == from.URI {
			return nil
		}
		copied, err := a.copy(ctx, from, uri)
		switch {
		case errors.Is(err, blob.ErrNotFound):
			return nil // It has been moved, or replaced by a file that has its own run.
		case err != nil:
			return err
		case copied && a.IsShared(file):
			return nil
		case copied:
			return a.Store.Delete(ctx, from)
		}
	}
	return nil
}

// copy reports false if the name holds other content.
func (a Archive) copy(ctx context.Context, from blob.Object, uri string) (bool, error) {
	err := a.Store.Copy(ctx, from, uri, blob.Absent)
	if !errors.Is(err, blob.ErrChanged) {
		return err == nil, err
	}
	there, err := a.Store.Stat(ctx, uri, 0)
	return sameContent(there, from), err
}
