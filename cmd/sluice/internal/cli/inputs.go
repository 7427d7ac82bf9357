package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/bqsluice/sluice/cmd/sluice/internal/show"
	"github.com/bqsluice/sluice/cmd/sluice/internal/transfer"
	"github.com/bqsluice/sluice/functions/console"
	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/source"
	deliveries "github.com/bqsluice/sluice/shared/source/files"
)

const standardInput = "-"

func isURI(path string) bool { return strings.HasPrefix(path, "gs://") }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || isURI(path) && (strings.HasSuffix(path, "/") || strings.Count(path, "/") == 2)
}

// expand checks that local paths exist, and expands the globs that a shell has not.
func expand(paths []string) (expanded []string, err error) {
	for _, path := range paths {
		matches := []string{path}
		if _, err := os.Stat(path); err != nil && !isURI(path) && path != standardInput {
			if matches, _ = filepath.Glob(path); len(matches) == 0 && errors.Is(err, fs.ErrNotExist) {
				return nil, usage("there is no file %s", path)
			} else if len(matches) == 0 {
				return nil, err
			}
		}
		expanded = append(expanded, matches...)
	}
	if len(expanded) > 1 && slices.ContainsFunc(expanded, isFolder) {
		return nil, usage("give files, or one folder alone")
	}
	return expanded, nil
}

// claimFolder chooses the place to which a local folder is synced. Until release is called no other command on this
// machine syncs there, or the run would read that command's files in place of its own.
func (o operator) claimFolder(
	ctx context.Context, dir string, adHoc bool, request *order.Request,
) (release func() error, err error) {
	// Runs with other parameters write elsewhere, so each set of them has its own copy.
	key := ledger.Key(request.Params)
	if adHoc {
		if dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
		key = ledger.Key(dir)
	}
	request.Folder = console.SyncedFolders(o.session.Staging(), request.Pipeline) + key[:12] + "/"
	locks := o.stateDir
	if o.target != targetLocal {
		locks = os.TempDir()
	}
	lock := flock.New(filepath.Join(locks, "sluice-"+ledger.Key(request.Folder)+".lock"))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	return lock.Close, err
}

// gather puts the paths into a request, and gives the objects that it uploaded.
func (o operator) gather(
	ctx context.Context,
	pipeline config.Pipeline,
	paths []string,
	request *order.Request,
) (uploads []blob.Object, err error) {
	switch {
	case len(paths) == 0:
		return nil, nil
	case pipeline.Kind == config.KindRead:
		return nil, usage("pipeline %s reads from BigQuery, so it takes no PATH", request.Pipeline)
	case isURI(paths[0]) && len(paths) == 1 && (isFolder(paths[0]) || pipeline.FollowsFolder()):
		request.Folder = blob.Folder(paths[0])
		return nil, nil
	case pipeline.FollowsFolder() && !isFolder(paths[0]):
		return nil, usage("pipeline %s follows a whole folder, so its PATH is one folder", request.Pipeline)
	}
	local := slices.DeleteFunc(slices.Clone(paths), isURI)
	if len(local) > 0 {
		if err := captureLocally(pipeline.Trigger.Files, local, request.Params); err != nil {
			return nil, err
		}
		if err := o.upload(ctx, local, request); err != nil {
			return nil, err
		}
		for _, file := range request.Files {
			uploads = append(uploads, file.Object)
		}
	}
	for _, uri := range paths {
		if isURI(uri) {
			err = errors.Join(err, o.addStored(ctx, pipeline, uri, request))
		}
	}
	return uploads, err
}

// captureLocally adds to the parameters that were given what the names of local files say of a trigger's captures.
func captureLocally(glob string, paths []string, params map[string]string) error {
	found := map[string]string{}
	for _, path := range paths {
		whole, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if !isFile(path) {
			continue
		}
		captures := pattern.CapturesOfCopy(glob, filepath.ToSlash(whole))
		maps.DeleteFunc(captures, func(name, _ string) bool { return params[name] != "" })
		if err := addCaptures(found, captures, path); err != nil {
			return err
		}
	}
	maps.Copy(params, found)
	return nil
}

func addCaptures(params, captures map[string]string, file string) error {
	for name, value := range captures {
		if other, given := params[name]; given && other != value {
			return usage("{%s} is %s in %s, but %s for the rest of the run; run them apart", name, value, file, other)
		}
		params[name] = value
	}
	return nil
}

func (o operator) upload(ctx context.Context, paths []string, request *order.Request) error {
	store, err := o.session.Store()
	if err != nil {
		return err
	}
	bar := show.Bar(o.log, "uploading", sizeOf(paths), true)
	defer bar.Finish() //nolint:errcheck // Progress is no result.
	mover := transfer.Mover{Store: store, Progress: func(bytes int) { _ = bar.Add(bytes) }}
	if isFolder(paths[0]) {
		return mover.Sync(ctx, paths[0], request.Folder)
	}
	folder := o.session.Staging() + "uploads/" + request.Pipeline + "/"
	request.Files = make([]source.File, len(paths))
	return blob.Each(ctx, paths, func(ctx context.Context, i int, path string) (err error) {
		file := &request.Files[i]
		file.Label = filepath.ToSlash(filepath.Clean(path))
		switch {
		case path == standardInput:
			file.Label = "standard input"
			file.Object, err = mover.Upload(ctx, o.input(ctx), folder+rand.Text()+"/stdin", blob.Absent)
		case isFile(path):
			file.Object, file.Origin, err = mover.Deliver(ctx, path, folder)
		default: // A pipe can be read only once.
			file.Object, err = mover.UploadFile(ctx, path, folder+rand.Text()+"/"+filepath.Base(path), blob.Absent)
		}
		return err
	})
}

// sizeOf is the size of some files, or -1 if it is not known.
func sizeOf(paths []string) (total int64) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return max(total, 1)
}

// addStored adds an object, or those that a glob matches, with the captures that the trigger finds in their names.
func (o operator) addStored(ctx context.Context, pipeline config.Pipeline, uri string, request *order.Request) error {
	files := []source.File{{Object: blob.Object{URI: uri}}}
	if strings.Contains(uri, "*") {
		glob, err := pattern.Compile(uri, nil)
		if err != nil {
			return usageError{err}
		}
		store, err := o.session.Store()
		if err != nil {
			return err
		}
		if files, err = deliveries.Matching(ctx, store, glob); err != nil {
			return err
		} else if len(files) == 0 {
			return usage("no object matches %s", uri)
		}
	}
	trigger, err := pattern.Compile(pipeline.Trigger.Files, nil)
	if err != nil {
		return err
	}
	for _, file := range files {
		captures, _ := trigger.Match(file.URI)
		if err := addCaptures(request.Params, captures, file.URI); err != nil {
			return err
		}
	}
	request.Files = append(request.Files, files...)
	return nil
}
