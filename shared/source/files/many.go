package files

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	// sampledFiles is how many of a batch's files give its first guess at the types.
	sampledFiles = 10
	// sampledAtOnce is few, since a look at a file may hold megabytes.
	sampledAtOnce = 10
)

// planMany leaves most of a batch's files for the shards to look at, which would otherwise fetch each again.
// A file that cannot be read is left to them too, and fails there.
func (r Reader) planMany(ctx context.Context, files []source.File, how source.Planning) (source.Plan, error) {
	var chosen []int
	for i, file := range files {
		if i < sampledFiles || file.Length() > how.PartSize {
			chosen = append(chosen, i)
		}
	}
	probed := make([]source.Plan, len(files))
	for some := range slices.Chunk(chosen, sampledAtOnce) {
		err := blob.Each(ctx, some, func(ctx context.Context, _, i int) (err error) {
			probed[i], err = r.probeOne(ctx, files[i], how)
			if failure.Final(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return source.Plan{}, err
		}
	}
	var plan source.Plan
	for i, file := range files {
		own := probed[i]
		if len(own.Parts) > 0 && len(file.Messages) == 0 {
			plan.Append(own)
			continue
		}
		if len(own.Parts) > 0 {
			plan.Sample = infer.Join(plan.Sample, own.Sample)
		}
		whole := source.Part{Input: len(plan.Inputs), Slice: input.Slice{Exact: true}, Bytes: file.Length()}
		plan.Parts = append(plan.Parts, whole)
		plan.Inputs = append(plan.Inputs, source.Input{File: file})
	}
	return plan, nil
}

// Look plans a file that planMany has not.
func (s Source) Look(ctx context.Context, file source.File, reading infer.Reading) (source.Plan, error) {
	if len(file.Messages) == 1 {
		return s.lookAtMessage(ctx, file, reading)
	}
	return s.probeOne(ctx, file, source.Planning{InOrder: true})
}

func (r Reader) probeOne(ctx context.Context, file source.File, how source.Planning) (source.Plan, error) {
	return r.forFile(file).Probe(ctx, []source.File{plain(file)}, how)
}

// Fetch gets a small file before its reader asks for it, who meets any error again.
func (s Source) Fetch(ctx context.Context, file source.File) {
	_, _ = s.Store.Recall(ctx, file.Current())
}
