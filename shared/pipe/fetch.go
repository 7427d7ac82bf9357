package pipe

import (
	"context"
	"sync"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/source"
)

// aheadBytes is how much of the files that a shard has yet to read is fetched.
const aheadBytes = 8 << 20

// fetcher gets a shard's small files ahead of its reader, whose time would otherwise go in waiting for each.
type fetcher struct {
	task Assignment
	left map[int]string
	from source.Looker

	// next is the first part that has not been asked for, and bytes the size of those between it and the reader.
	next     int
	bytes    int64
	fetching sync.WaitGroup
}

// before is called as the reader comes to each part.
func (f *fetcher) before(ctx context.Context, reading int) {
	parts := f.task.Parts
	for f.from != nil && f.next < min(len(parts), reading+blob.Parallel) && f.bytes < aheadBytes {
		part := parts[f.next]
		file := f.task.Inputs[part.Input].File
		if f.next > reading && file.IsHeldWhole() && f.left[part.Input] == "" {
			f.fetching.Go(func() { f.from.Fetch(ctx, file) })
		}
		f.bytes += part.Bytes
		f.next++
	}
	f.bytes -= parts[reading].Bytes
}
