package pipe

import (
	"encoding/json"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/billing"
	"github.com/bqsluice/sluice/shared/stage"
)

const (
	// Small files are shared out evenly among the lanes, within these counts for a shard.
	fewestParts, mostParts = 200, 2000
	// maxShardBytes is what a shard is sure to read within a task's deadline.
	maxShardBytes = 16 << 30
)

// Work is what a run reads, and in which shards.
type Work struct {
	source.Plan
	// Shards are bounds: shard n reads the parts from Shards[n] up to Shards[n+1].
	Shards []int `json:"shards,omitempty"`
	// View is the destination as it was at the time. It is looked at again once the run has its turn.
	View sink.View  `json:"view,omitzero"`
	Pins stage.Pins `json:"lookups,omitempty"`
	// Usage is the jobs that pinning ran.
	Usage billing.Usage `json:"usage,omitzero"`
	// InputCount is set in a brief, which has only the first Inputs.
	InputCount int `json:"input_count,omitempty"`
}

// ShardCount is at least one, unless the plan is idle.
func (w Work) ShardCount() int { return max(len(w.Shards)-1, 0) }

// Brief keeps what a report, the console and the cleanup need.
func (w Work) Brief() any {
	const bytesPerFile = 200
	listed := len(w.Parts) + len(w.Alone) + len(w.Scope.Gone) + len(w.Memory)/bytesPerFile
	if listed+source.CountMessages(w.Files()) <= ledger.Many {
		return nil
	}
	brief := Work{Shards: w.Shards, Pins: w.Pins, Usage: w.Usage, InputCount: len(w.Inputs)}
	for _, in := range w.Inputs[:min(len(w.Inputs), ledger.Many)] {
		brief.Inputs = append(brief.Inputs, source.Input{File: in.File.Brief()})
	}
	return brief
}

// UnmarshalJSON also takes format 1, in which each source's memory had a name of its own.
func (w *Work) UnmarshalJSON(encoded []byte) error {
	type plain Work
	stored := struct {
		*plain
		Lake     *json.RawMessage `json:"lake"`
		Position *json.RawMessage `json:"position"`
	}{(*plain)(w), &w.Memory, &w.Memory}
	return json.Unmarshal(encoded, &stored)
}

// group puts consecutive parts in shards of about a size, and gives their bounds. There is at least one shard.
func (p Pipe) group(plan source.Plan, inOrder bool) (bounds []int, err error) {
	if plan.Limit != nil {
		return []int{0, len(plan.Parts)}, nil
	}
	var total int64
	for _, part := range plan.Parts {
		total += part.Bytes
	}
	// Two neighbours together hold more than size, so this keeps within MaxShards.
	size := max(p.ShardSize, total/(source.MaxShards*2/5))
	most := min(max(len(plan.Parts)/max(p.Lanes, 1)+1, fewestParts), mostParts)
	bounds = []int{0}
	var bytes int64
	for i, part := range plan.Parts {
		count := i - bounds[len(bounds)-1]
		isFull := plan.Apart || bytes+part.Bytes > size || count >= most
		if count > 0 && isFull && !inOrder {
			bounds = append(bounds, i)
			bytes = 0
		}
		bytes += part.Bytes
		if bytes > maxShardBytes {
			return nil, failure.New("%s: input that cannot be split (a compressed file, a single output file, "+
				"a dynamic lookup) has a limit of 16 GiB", plan.Inputs[part.Input].Name())
		}
	}
	if len(bounds) > source.MaxShards {
		return nil, failure.New("the input needs %d shards, past the limit of %d: raise shard_size, or lower nodes",
			len(bounds), source.MaxShards)
	}
	return append(bounds, len(plan.Parts)), nil
}

// Assignment is one shard's share of the Work.
type Assignment struct {
	Shard int `json:"shard"`
	// FirstPart is the number of the first of Parts in the whole plan.
	FirstPart int           `json:"first_part"`
	Parts     []source.Part `json:"parts"`
	// Inputs are those that the parts name.
	Inputs map[int]source.Input `json:"inputs"`
	Limit  *int64               `json:"limit,omitempty"`
}

// Assignment gives a shard's share.
func (w Work) Assignment(shard int) Assignment {
	first, end := w.Shards[shard], w.Shards[shard+1]
	task := Assignment{Shard: shard, FirstPart: first, Parts: w.Parts[first:end], Limit: w.Limit}
	task.Inputs = map[int]source.Input{}
	for _, part := range task.Parts {
		in := w.Inputs[part.Input]
		if in.Layout != nil {
			in.Layout = new(*in.Layout)
			in.Layout.Slices = in.Layout.Slices[:1] // A large file has thousands, and readers need only the first.
		}
		task.Inputs[part.Input] = in
	}
	return task
}

// Bytes is about how much the shard reads.
func (a Assignment) Bytes() (bytes int64) {
	for _, part := range a.Parts {
		bytes += part.Bytes
	}
	return bytes
}

// Name is what messages call the shard's input.
func (a Assignment) Name() string {
	if len(a.Parts) == 0 {
		return "the input"
	}
	return a.Inputs[a.Parts[0].Input].Name()
}
