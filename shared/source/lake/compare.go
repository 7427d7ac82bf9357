package lake

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// comparison is a folder as it is now, and as it was. Change is judged by name and generation, never by a time.
type comparison struct {
	folder      string
	files       []source.File
	before, now map[string]noted
	// partitioning is set if every file's folder says which partition it feeds.
	partitioning *table.Partitioning
}

// compare notes each file, which must have its Keys.
func compare(folder string, files []source.File, partitionColumn, by string) (c comparison, err error) {
	c = comparison{folder: blob.Folder(folder), files: files, now: map[string]noted{}}
	isColumn := func(key source.FolderKey) bool { return infer.Key(key.Name) == infer.Key(partitionColumn) }
	lacksColumn := func(file source.File) bool { return !slices.ContainsFunc(file.Keys, isColumn) }
	if partitionColumn != "" && !slices.ContainsFunc(files, lacksColumn) {
		c.partitioning = &table.Partitioning{Type: schema.Timestamp, By: by}
	}
	for _, file := range files {
		note := noted{Generation: file.Generation, Size: file.Size, CRC: file.CRC}
		if c.partitioning != nil {
			value, err := file.KeyValue(schema.Field{Name: partitionColumn, Type: schema.Timestamp})
			if err != nil {
				return c, err
			}
			note.Partition = c.partitioning.Of(value, 0)
		}
		c.now[c.name(file)] = note
	}
	return c, nil
}

func (c comparison) name(file source.File) string { return strings.TrimPrefix(file.URI, c.folder) }

// partitionsOf gives the partitions that some files feed, if their folders say.
func (c comparison) partitionsOf(files []source.File) []table.Partition {
	if c.partitioning == nil {
		return nil
	}
	partitions := make([]table.Partition, len(files))
	for i, file := range files {
		partitions[i] = c.now[c.name(file)].Partition
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}

// inChangedPartitions gives every file of each partition that gained, lost or changed one.
func (c comparison) inChangedPartitions() (files []source.File) {
	changed := map[table.Partition]bool{}
	markDifferences := func(these, those map[string]noted) {
		for name, file := range these {
			if other, found := those[name]; !found || other != file {
				changed[file.Partition] = true
			}
		}
	}
	markDifferences(c.before, c.now)
	markDifferences(c.now, c.before)
	for _, file := range c.files {
		if changed[c.now[c.name(file)].Partition] {
			files = append(files, file)
		}
	}
	return files
}

// vanished gives the partitions that had files, and have none now.
func (c comparison) vanished() []table.Partition {
	gone := map[table.Partition]bool{}
	for _, file := range c.before {
		gone[file.Partition] = true
	}
	for _, file := range c.now {
		delete(gone, file.Partition)
	}
	return slices.Sorted(maps.Keys(gone))
}

// added gives the new files, unless they may hold rows that were appended from others.
func (c comparison) added() (files []source.File, err error) {
	const advice = "appending would double its rows. Run once with disposition: truncate, which reloads what changed"
	justGone := c.noteGone()
	for _, file := range c.files {
		name := c.name(file)
		was, isLoaded := c.before[name]
		gone, isThinned := justGone[path.Dir(name)]
		switch {
		case isLoaded && (was.CRC != file.CRC || was.Size != file.Size):
			return nil, failure.New("%s was rewritten after it was loaded, so %s", file.URI, advice)
		case isLoaded:
		case isThinned:
			return nil, failure.New("%s is new where the loaded file %s has gone. "+
				"That is how a compacted folder looks, and then %s", file.URI, gone, advice)
		default:
			files = append(files, file)
		}
	}
	return files, nil
}

// noteGone keeps the files that have left in the new state. It gives, by folder, one that left since the last run.
func (c comparison) noteGone() map[string]string {
	justGone := map[string]string{}
	for name, was := range c.before {
		if _, stays := c.now[name]; stays {
			continue
		}
		if !was.Gone {
			justGone[path.Dir(name)] = name
		}
		was.Gone = true
		c.now[name] = was
	}
	return justGone
}
