package folder

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/bqsluice/sluice/shared/durable/blob"
)

// survey holds the generations that a commit may replace, so that a copy which wakes after a later run harms nothing.
type survey struct {
	Replaces []int64       `json:"replaces"`
	Manifest int64         `json:"manifest"`
	Earlier  []blob.Object `json:"earlier,omitempty"`
	// Number follows to.name, if that is taken. The first is 2.
	Number int `json:"number,omitempty"`
}

// surveyor looks at what a folder holds already.
type surveyor struct {
	store     *blob.Store
	names     names
	increment bool
	families  []family
}

func (s surveyor) survey(ctx context.Context, run string) (found survey, err error) {
	found.Manifest, err = s.store.Generation(ctx, s.names.manifest())
	if err != nil {
		return found, err
	}
	namesakes, err := s.namesakes(ctx)
	if err != nil {
		return found, err
	}
	if s.increment {
		found.Number = s.names.freeNumber(s.families, urisOf(namesakes))
	}
	files, err := s.names.place(s.families, run, found.Number)
	found.Replaces = make([]int64, len(files))
	if err != nil || s.increment {
		return found, err
	}
	listed, err := s.listedFiles(ctx, found.Manifest)
	found.divide(files, slices.Concat(listed, s.ofTheseValues(namesakes)))
	return found, err
}

// divide sorts the files of earlier runs into those that this one overwrites, and those that it must remove.
func (found *survey) divide(files []placed, earlier []blob.Object) {
	left := map[string]blob.Object{}
	for _, object := range earlier {
		left[object.URI] = object
	}
	for i, file := range files {
		found.Replaces[i] = left[file.uri].Generation
		delete(left, file.uri)
	}
	for _, object := range left {
		found.Earlier = append(found.Earlier, object)
	}
}

// namesakes lists the files that start as to.name does.
func (s surveyor) namesakes(ctx context.Context) ([]blob.Object, error) {
	if s.names.given == "" {
		return nil, nil
	}
	return s.store.List(ctx, s.names.prefix(""), "", 0)
}

// ofTheseValues keeps the files that a run of any number of shards could have written. Those of one that had more
// shards would double rows if they stayed.
func (s surveyor) ofTheseValues(present []blob.Object) []blob.Object {
	isOurs := s.names.matcher(s.families)
	return slices.DeleteFunc(present, func(object blob.Object) bool { return !isOurs(object.URI) })
}

// listedFiles finds the files of the manifest that are still as their run wrote them, if this run takes its place.
// These are all that show which files were those of a run without a name, or of a value that has gone.
func (s surveyor) listedFiles(ctx context.Context, manifest int64) ([]blob.Object, error) {
	if manifest == blob.Absent || (s.names.given != "" && s.names.splitBy == "") {
		return nil, nil
	}
	content, err := s.store.Read(ctx, s.names.manifest())
	if err != nil {
		return nil, err
	}
	var earlier Manifest
	isOurs := json.Unmarshal(content, &earlier) == nil
	if !isOurs || earlier.Increment || earlier.Name != s.names.splitName() {
		return nil, nil
	}
	listed := map[string]uint32{}
	for _, file := range earlier.Files {
		listed[file.URI] = file.CRC
	}
	isForeign := func(object blob.Object) bool {
		crc, isListed := listed[object.URI]
		return !isListed || crc != object.CRC
	}
	present, err := s.store.List(ctx, s.names.prefix(earlier.Run), "", 0)
	return slices.DeleteFunc(present, isForeign), err
}

func urisOf(objects []blob.Object) []string {
	uris := make([]string, len(objects))
	for i, object := range objects {
		uris[i] = object.URI
	}
	return uris
}
