package source

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	// Whole is the part size at which nothing is cut.
	Whole = math.MaxInt64 / 2
	// MaxShards keeps a run's staged files within one load job.
	MaxShards = 10000
)

// Plan is a run's input, in order.
type Plan struct {
	Inputs []Input `json:"inputs,omitempty"`
	Parts  []Part  `json:"parts,omitempty"`
	// Sample is the evidence from which shards start, and Keys is that of the files' folders.
	Sample infer.Evidence `json:"sample"`
	Keys   infer.Evidence `json:"keys,omitzero"`
	// Limit is the most rows to read. One shard must then read all the parts.
	Limit *int64 `json:"limit,omitempty"`
	// Apart asks for a shard for each part, however small.
	Apart bool `json:"apart,omitempty"`
	// Idle says that earlier runs have left this one nothing to do.
	Idle bool `json:"idle,omitempty"`
	// Notes say which files were left out, and why.
	Notes []string `json:"notes,omitempty"`
	// Alone are the files of a batch that could not be opened, in a plan of format 1. Each gets a run of its own.
	Alone []File `json:"alone,omitempty"`

	// Incremental says that the destination holds rows of the source which this run does not read.
	Incremental bool  `json:"incremental,omitempty"`
	Scope       Scope `json:"scope,omitzero"`
	// Partitions are the IDs of Scope's, for the report.
	Partitions []string `json:"partitions,omitempty"`
	// Memory is the source's own. It gets it back at its Checkpoint.
	Memory json.RawMessage `json:"memory,omitempty"`
}

// Input is a file, or a table's snapshot.
type Input struct {
	File   File          `json:"file,omitzero"`
	Layout *input.Layout `json:"layout,omitempty"`
	// Session has the Schema of whatever came from BigQuery, an extracted file too.
	Session *table.Session `json:"session,omitempty"`
}

// Part is what one reader reads: a slice of a file, or a stream.
type Part struct {
	Input  int         `json:"input"`
	Slice  input.Slice `json:"slice,omitzero"`
	Stream string      `json:"stream,omitempty"`
	// Bytes is about how much there is to read.
	Bytes int64 `json:"bytes,omitempty"`
	// Controlled is what a control file holds its rows to, with those of the other parts that have the same.
	Controlled *input.Stated `json:"controlled,omitempty"`
}

// Scope is what a source that compared a folder with a table asks of the commit.
type Scope struct {
	// Strategy, if set, stands in for the pipeline's.
	Strategy config.Strategy `json:"strategy,omitempty"`
	// Partitions are overwritten, though the input may have no rows for them.
	Partitions []table.Partition `json:"partitions,omitempty"`
	// Gone are the files whose rows leave a mirrored table.
	Gone []string `json:"gone,omitempty"`
	// Partial says that the input is only what changed, so that it takes effect even with no rows.
	Partial bool `json:"partial,omitempty"`
}

// Name is what messages call the input.
func (in Input) Name() string {
	if in.Session != nil {
		return "the rows read from BigQuery"
	}
	return in.File.Name()
}

// Locate gives what messages call the place of a part's rows, and their sheet if they have one.
func (in Input) Locate(part Part) (name, sheet string) {
	if in.Layout == nil {
		return in.File.Name(), ""
	}
	return in.Layout.Locate(in.File.Name(), part.Slice)
}

// Files gives each input's file.
func (p Plan) Files() []File {
	files := make([]File, len(p.Inputs))
	for i, in := range p.Inputs {
		files[i] = in.File
	}
	return files
}

// Typed reports whether the input has BigQuery's names and types, which need no guess.
func (p Plan) Typed() bool { return len(p.Inputs) > 0 && p.Inputs[0].Session != nil }

// Columns are those of a Typed input.
func (p Plan) Columns() schema.Schema {
	whole := schema.Field{Type: schema.Struct}
	for _, in := range p.Inputs {
		if in.Session != nil {
			whole = schema.Widen(whole, schema.Field{Type: schema.Struct, Fields: in.Session.Schema})
		}
	}
	return whole.Fields
}

// Tabular reports whether any input is delimited text or a sheet.
func (p Plan) Tabular() bool {
	return slices.ContainsFunc(p.Inputs, func(in Input) bool { return in.Layout != nil && in.Layout.Tabular() })
}

// Sparse reports whether any input's rows name their own columns, and so may leave some out.
func (p Plan) Sparse() bool {
	return slices.ContainsFunc(p.Inputs, func(in Input) bool { return in.Layout != nil && in.Layout.Sparse() })
}

// MayBeSparse also counts the inputs that no shard has yet looked at.
func (p Plan) MayBeSparse() bool {
	isUnseen := func(in Input) bool { return in.Layout == nil && in.Session == nil }
	return p.Sparse() || slices.ContainsFunc(p.Inputs, isUnseen)
}

// Append puts another plan's parts after this one's.
func (p *Plan) Append(other Plan) {
	for _, part := range other.Parts {
		part.Input += len(p.Inputs)
		p.Parts = append(p.Parts, part)
	}
	p.Inputs = append(p.Inputs, other.Inputs...)
	p.Sample = infer.Join(p.Sample, other.Sample)
	p.Apart = p.Apart || other.Apart
}

// Brief leaves out all of a large plan. Only a run that is under way needs it.
func (p Plan) Brief() any {
	if len(p.Parts) <= ledger.Many {
		return nil
	}
	return Plan{}
}
