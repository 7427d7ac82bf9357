package files

import (
	"context"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
)

// MaxFiles is the most that one run lists.
const MaxFiles = 200_000

// Pin fills in the generation, size and checksum of the files that lack them.
func Pin(ctx context.Context, store *blob.Store, files []source.File) ([]source.File, error) {
	files = slices.Clone(files)
	err := blob.Each(ctx, files, func(ctx context.Context, i int, file source.File) (err error) {
		if file.Unpinned() {
			files[i].Object, err = store.Stat(ctx, file.URI, file.Generation)
		}
		return err
	})
	return files, err
}

func listUnder(ctx context.Context, store *blob.Store, prefix string) ([]blob.Object, error) {
	objects, err := store.List(ctx, prefix, "", MaxFiles+1)
	if len(objects) > MaxFiles {
		return nil, failure.New("%s holds more than the limit of %d files: give a narrower folder", prefix, MaxFiles)
	}
	return objects, err
}

// Matching lists the files that a glob matches.
func Matching(ctx context.Context, store *blob.Store, glob *pattern.Glob) ([]source.File, error) {
	objects, err := listUnder(ctx, store, glob.Prefix)
	var files []source.File
	for _, object := range objects {
		if _, matches := glob.Match(object.URI); matches && IsDelivery(object.URI) {
			files = append(files, source.File{Object: object})
		}
	}
	return Sorted(files), err
}

// IsDelivery tells a file that someone sent from the placeholders and upload parts that tools leave.
func IsDelivery(uri string) bool {
	isPlaceholder := strings.HasSuffix(uri, "/") || strings.HasSuffix(uri, "_$folder$")
	return !isPlaceholder && !strings.Contains(uri, "/gcloud/tmp/parallel_composite_uploads/")
}

// InFolder lists the data files under a folder.
func InFolder(ctx context.Context, store *blob.Store, folder string) ([]source.File, error) {
	folder = blob.Folder(folder)
	objects, err := listUnder(ctx, store, folder)
	if err != nil {
		return nil, err
	}
	var files []source.File
	for _, object := range objects {
		path := strings.Split(strings.TrimPrefix(object.URI, folder), "/")
		if kind := tableFormat(path); kind != "" {
			return nil, failure.New("%s is a table in %s format (it holds %s). "+
				"Its files include rows that were since replaced or deleted, so loading them would double rows: "+
				"write a plain snapshot of it, and export that", folder, kind, object.URI)
		}
		if object.Size > 0 && IsDelivery(object.URI) && !isHidden(path) && !IsUnfinished(object.URI) {
			files = append(files, source.File{Object: object})
		}
	}
	return Sorted(files), nil
}

func tableFormat(path []string) string {
	name := path[len(path)-1]
	isIcebergFile := strings.Contains(name, ".metadata.json") || name == "version-hint.text"
	switch {
	case slices.Contains(path, "_delta_log"):
		return "Delta"
	case slices.Contains(path, ".hoodie") || strings.HasPrefix(name, ".hoodie_partition_metadata"):
		return "Hudi"
	case slices.Contains(path, "metadata") && isIcebergFile:
		return "Iceberg"
	case name == "_orc_acid_version":
		return "Hive ACID"
	}
	return ""
}

// isHidden spots names that start with _ or a dot, but not a key=value folder whose key starts with _.
func isHidden(path []string) bool {
	for i, name := range path {
		isKey := i < len(path)-1 && strings.Contains(name, "=")
		if strings.HasPrefix(name, ".") || (strings.HasPrefix(name, "_") && !isKey) {
			return true
		}
	}
	return false
}

// IsUnfinished spots the names that tools give a copy until it is whole.
func IsUnfinished(name string) bool {
	name = strings.ToLower(name)
	endings := []string{".tmp", "._copying_", ".part", ".partial", ".filepart", ".inprogress", ".crdownload"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
