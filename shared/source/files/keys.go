package files

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// ReadKeys gives each file the Keys of its path below a folder.
func ReadKeys(folder string, files []source.File) (err error) {
	for i, file := range files {
		files[i].Keys, err = keysOf(strings.TrimPrefix(file.URI, blob.Folder(folder)))
		if err != nil {
			return failure.New("%s: %w", file.URI, err)
		}
	}
	return nil
}

// keysOf gives the key=value folders in a file's path.
func keysOf(path string) ([]source.FolderKey, error) {
	names := strings.Split(path, "/")
	var keys []source.FolderKey
	for _, folder := range names[:len(names)-1] {
		name, text, isKey := strings.Cut(folder, "=")
		if !isKey || name == "" {
			continue
		}
		key := source.FolderKey{Name: unescape(name)}
		if value := unescape(text); value != hiveNull && value != "" {
			key.Value = &value
		}
		if slices.ContainsFunc(keys, func(k source.FolderKey) bool { return strings.EqualFold(k.Name, key.Name) }) {
			return nil, fmt.Errorf("the path has two folders for the key %s", key.Name)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// unescape decodes each %XX and, as Hive does, leaves any other % as it is.
func unescape(text string) string {
	pieces := strings.Split(text, "%")
	for i, piece := range pieces[1:] {
		decoded, err := url.PathUnescape("%" + piece)
		if err != nil {
			decoded = "%" + piece
		}
		pieces[i+1] = decoded
	}
	return strings.Join(pieces, "")
}

// KeyEvidence is what the folders of these files show of their keys.
func KeyEvidence(files []source.File) infer.Evidence {
	var names []string
	values := map[string][]string{}
	for _, file := range files {
		for _, key := range file.Keys {
			known, seen := values[key.Name]
			if !seen {
				names = append(names, key.Name)
			}
			if key.Value != nil {
				known = append(known, *key.Value)
			}
			values[key.Name] = known
		}
	}
	parts := make([]infer.Evidence, len(names))
	for i, name := range names {
		parts[i] = infer.Folders(name, slices.Compact(values[name]))
	}
	return infer.Join(parts...)
}
