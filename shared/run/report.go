package run

import (
	"time"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/sink"
)

// Status is how a run stands.
type Status string

// The statuses.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Skipped   Status = "skipped"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// OK reports whether a run has ended with nothing left to do.
func (s Status) OK() bool { return s == Succeeded || s == Skipped }

// Report is what users are told of a run.
type Report struct {
	Run      string `json:"run"`
	Pipeline string `json:"pipeline"`
	Status   Status `json:"status"`
	Rows     Counts `json:"rows"`
	// Notes say what was decided about the input.
	Notes []string `json:"notes"`
	// Committed says that the write took effect, even if a later step failed.
	Committed   bool      `json:"committed"`
	Shards      int       `json:"shards"`
	BytesBilled int64     `json:"bytes_billed"`
	Jobs        []string  `json:"jobs"`
	Outputs     []string  `json:"outputs"`
	Rejects     string    `json:"rejects,omitempty"`
	Partitions  []string  `json:"partitions"`
	StartedAt   time.Time `json:"started_at"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	Error       *Problem  `json:"error,omitempty"`
}

// Counts account for every row that was read.
type Counts struct {
	Read     int64 `json:"read"`
	Rejected int64 `json:"rejected"`
	// Superseded rows lost to another with the same key.
	Superseded int64 `json:"superseded"`
	// Ignored rows changed nothing.
	Ignored  int64 `json:"ignored"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	// Written rows went to files, a topic or the caller.
	Written int64 `json:"written"`
	// PassedOver are not rows, but the lines above a header or under from.skip_footer that are not empty.
	PassedOver int64 `json:"passed_over"`
}

// Problem is why a run failed.
type Problem struct {
	Message string `json:"message"`
}

// Result is the record that ends a run.
type Result struct {
	ledger.Ending
	Report Report `json:"report"`
	// Resumable says that only post_sql failed.
	Resumable bool `json:"resumable,omitempty"`
}

// CountsOf gives what a seal knows of the rows.
func CountsOf(seal pipe.Seal) Counts {
	counts := seal.Counts
	return Counts{Read: counts.Read, Rejected: counts.Rejected, Ignored: counts.Ignored, PassedOver: counts.PassedOver}
}

func (r *Report) addRound(last pipe.Round) {
	r.Rows = CountsOf(*last.Seal)
	r.Notes = last.Seal.Notes
	r.Rejects = last.Seal.Rejects
	r.Jobs = last.Usage.Jobs
	r.BytesBilled = last.Usage.BytesBilled
}

func (r *Report) addOutcome(outcome sink.Outcome) {
	r.Committed = outcome.Committed
	r.Outputs = outcome.Outputs
	r.Partitions = outcome.Partitions
	r.Rows.Superseded = outcome.Superseded
	r.Rows.Ignored += outcome.Ignored
	r.Rows.Inserted = outcome.Inserted
	r.Rows.Updated = outcome.Updated
	r.Rows.Deleted = outcome.Deleted
	r.Rows.Written = outcome.Written
	r.Notes = append(r.Notes, outcome.Notes...)
}

func (r *Report) skipAs(outdated *sink.Outdated) {
	r.Status = Skipped
	r.Rows.Ignored = r.Rows.Read - r.Rows.Rejected
	r.Notes = append(r.Notes, outdated.Note)
}

// withEmptyLists has JSON give [] rather than null.
func (r Report) withEmptyLists() Report {
	for _, list := range []*[]string{&r.Jobs, &r.Outputs, &r.Partitions, &r.Notes} {
		*list = append([]string{}, *list...)
	}
	return r
}
