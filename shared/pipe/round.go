package pipe

import (
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// Round tells some shards how to read. The first works from guesses. A later one reruns the shards that guessed
// wrongly. The last has no shards, and holds the seal.
type Round struct {
	Number int   `json:"number"`
	Shards []int `json:"shards,omitempty"`
	// Latest has, for each shard, the round in which it last runs.
	Latest []int `json:"latest"`
	Fit
	// Begins and LinesBefore are by part, where they are known.
	Begins      map[int]int64 `json:"begins,omitempty"`
	LinesBefore map[int]int64 `json:"lines_before,omitempty"`
	// Left says, by input, why a file takes no further part.
	Left map[int]string `json:"left,omitempty"`
	// Usage is the jobs that the judge and the earlier rounds' shards ran.
	Usage billing.Usage `json:"usage,omitzero"`
	Seal  *Seal         `json:"seal,omitempty"`
}

// Why a file is left out.
const (
	leftLoaded = "loaded"
	leftAlone  = "alone"
	leftBack   = "back"
)

// Seal is the last word on a run's input. Nothing is published before it, and later steps read nothing else.
type Seal struct {
	// Manifest is nil if there is nothing to commit.
	Manifest *sink.Manifest `json:"manifest,omitempty"`
	Failure  string         `json:"failure,omitempty"`
	// Unruled says that this is not the last word after all: the sink must rule on the Manifest, and another round
	// weigh that.
	Unruled bool `json:"unruled,omitempty"`
	// Checks counts, by name, the rows that failed each.
	Checks map[string]int64 `json:"checks,omitempty"`
	// Idle says that every file was left out.
	Idle   bool   `json:"idle,omitempty"`
	Counts Counts `json:"counts"`
	// Rejects is the file of rejected rows, if there are any.
	Rejects string `json:"rejects,omitempty"`
	// Notes say what was decided about the input.
	Notes []string `json:"notes,omitempty"`
	// Guests are the counts of the files that have runs of their own, by run.
	Guests map[string]Counts `json:"guests,omitempty"`
}

// Counts say what became of the input on its way to staging.
type Counts struct {
	Read     int64 `json:"read"`
	Rejected int64 `json:"rejected"`
	// Ignored rows were left out by a stage.
	Ignored int64 `json:"ignored"`
	// PassedOver are lines that are not rows.
	PassedOver int64 `json:"passed_over"`
}

// Err is the Failure, or nil.
func (s Seal) Err() error {
	if s.Failure == "" {
		return nil
	}
	return failure.New("%s", s.Failure)
}

// Brief keeps what the console shows.
func (r Round) Brief() any {
	listed := len(r.Latest) + len(r.Begins) + len(r.LinesBefore) + len(r.Left)
	brief := Round{Number: r.Number, Shards: r.Shards, Latest: r.Latest}
	if r.Seal != nil {
		brief.Seal = &Seal{}
		listed += len(r.Seal.Guests)
	}
	if r.Seal != nil && r.Seal.Manifest != nil {
		listed += len(r.Seal.Manifest.Scope.Gone) + len(r.Seal.Manifest.Scope.Partitions)
		for _, staged := range r.Seal.Manifest.Staged {
			listed += len(staged.Pieces)
		}
		listed += len(r.Seal.Manifest.Files)
		for _, parts := range r.Seal.Manifest.Lacking {
			listed += len(parts)
		}
	}
	if listed <= ledger.Many {
		return nil
	}
	return brief
}

// Taken gives the files whose rows are staged.
func (r Round) Taken(work Work) []source.File { return r.leftAs("", work) }

// Alone gives the files that left a batch, and need runs of their own.
func (r Round) Alone(work Work) []source.File {
	return append(r.leftAs(leftAlone, work), work.Alone...)
}

// Back gives the files that are to wait for a later run.
func (r Round) Back(work Work) []source.File { return r.leftAs(leftBack, work) }

func (r Round) leftAs(reason string, work Work) (files []source.File) {
	for i, in := range work.Inputs {
		if r.Left[i] == reason {
			files = append(files, in.File)
		}
	}
	return files
}
