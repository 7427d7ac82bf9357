package pipe

import (
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/data/infer"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/format/input"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/billing"
)

// Marker is what a shard did in a round. The first to be stored stands.
type Marker struct {
	Attempt string       `json:"attempt"`
	Began   time.Time    `json:"began"`
	Ended   time.Time    `json:"ended"`
	Parts   []PartResult `json:"parts,omitempty"`
	// Evidence is that of all its parts, unless each has its own.
	Evidence infer.Evidence `json:"evidence,omitzero"`
	// Void says that nothing was staged, because of something that the parts or Failure tell.
	Void    bool          `json:"void,omitempty"`
	Failure string        `json:"failure,omitempty"`
	Staged  sink.Staged   `json:"staged,omitzero"`
	Rejects blob.Object   `json:"rejects,omitzero"`
	Usage   billing.Usage `json:"usage,omitzero"`
}

// Objects are those that the attempt stored.
func (m Marker) Objects() []blob.Object {
	isAbsent := func(object blob.Object) bool { return object.URI == "" }
	objects := []blob.Object{m.Staged.Object, m.Rejects}
	for _, piece := range m.Staged.Pieces {
		objects = append(objects, piece.Object)
	}
	return slices.DeleteFunc(objects, isAbsent)
}

// PartResult is what reading a part showed. Its lines count from the part's start. It keeps its
// evidence only in a batch, whose files are judged one by one.
type PartResult struct {
	input.Summary
	// Left says that its file was left out.
	Left bool `json:"left,omitempty"`
	// LinesBefore is what the rows' own line numbers assumed.
	LinesBefore int64 `json:"lines_before,omitempty"`
	// Lacks names the reading's columns that it does not have.
	Lacks []string `json:"lacks,omitempty"`

	// PassedOver and Notes are for a file that the plan did not look at.
	PassedOver int64    `json:"passed_over,omitempty"`
	Notes      []string `json:"notes,omitempty"`

	Read     int64 `json:"read,omitempty"`
	Rejected int64 `json:"rejected,omitempty"`
	Dropped  int64 `json:"dropped,omitempty"`
	// Kept counts the rows that it staged.
	Kept int64 `json:"kept,omitempty"`
	// Unasked counts those of the rows read that a run of only the rejected ones passed over.
	Unasked int64 `json:"unasked,omitempty"`
	// First is its first bad row, and Stopped says that the policy does not pass over it.
	First   *rows.Bad `json:"first,omitempty"`
	Stopped bool      `json:"stopped,omitempty"`
	// Fault is what ended the reading early.
	Fault *rows.Unreadable `json:"fault,omitempty"`
	// PastLimit says that the fault is more bad rows than errors.limit allows.
	PastLimit bool `json:"past_limit,omitempty"`

	// fatal is a row that fails an expectation. Only the judge knows of it.
	fatal *rows.Bad
}

// addBad counts a bad row. First is the earliest, and one that stops the run comes before any that does not.
func (r *PartResult) addBad(bad *rows.Bad, stops bool) {
	r.Rejected++
	isFirst := r.First == nil || (stops && !r.Stopped) || (stops == r.Stopped && bad.Line < r.First.Line)
	if isFirst {
		r.First = &rows.Bad{File: bad.File, Line: bad.Line, Column: bad.Column, Reason: bad.Reason}
	}
	r.Stopped = r.Stopped || stops
}

// Brief keeps what the console shows.
func (m *Marker) Brief() any {
	if m == nil || len(m.Parts) <= ledger.Many {
		return nil
	}
	return Marker{Began: m.Began, Ended: m.Ended, Staged: m.Staged}
}
