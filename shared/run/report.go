package run

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run/history"
	"github.com/bqsluice/sluice/shared/run/order"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/source"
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
	// Files are the first hundred inputs that it loaded or, if it loaded none, that it was given.
	Files []string `json:"files"`
	// Checks counts, by name, the rows that failed each of the pipeline's.
	Checks map[string]int64 `json:"checks,omitempty"`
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
	// RanPreSQL says that pre_sql ran, wholly or in part. What it did stands, however the run ended.
	RanPreSQL bool `json:"ran_pre_sql,omitempty"`
	// RetryOf is the run that this one tries again.
	RetryOf string `json:"retry_of,omitempty"`
	// RetriedBy is the latest try of a run that did not succeed, and RetryStatus is its. Neither is stored.
	RetriedBy   string `json:"retried_by,omitempty"`
	RetryStatus Status `json:"retry_status,omitempty"`
	// ReplayOf is the run whose input this one takes again.
	ReplayOf string `json:"replay_of,omitempty"`
	// SharedWith is the run that took this one's rows, and Left the run of many files that this one's file left.
	SharedWith string `json:"shared_with,omitempty"`
	Left       string `json:"left,omitempty"`
	// Apart are the runs of the first hundred files that left this one.
	Apart []string `json:"apart,omitempty"`
}

const maxReportedFiles = 100

func (r *Report) setFiles(files []source.File) {
	r.Files = namesOf(files[:min(len(files), maxReportedFiles)])
}

// IsRoutine reports whether the run is one of Sluice's own that needs no one's attention, and so is not listed.
func (r Report) IsRoutine() bool {
	return config.IsAudit(r.Pipeline) && r.Status != Failed && r.RetryOf == ""
}

// Digest is what the history keeps of a report.
func (r Report) Digest() history.Digest {
	digest := history.Digest{
		Run:      r.Run,
		Pipeline: r.Pipeline,
		Status:   string(r.Status),
		Started:  r.StartedAt,
		Finished: r.FinishedAt,
		RetryOf:  r.RetryOf,
		ReplayOf: r.ReplayOf,
	}
	if r.SharedWith == "" {
		digest.Rows, digest.Rejected, digest.BytesBilled = r.Rows.Read, r.Rows.Rejected, r.BytesBilled
	}
	return digest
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
	// Back is the Place from which on its files go back to their inbox, or 0. Split says that they failed together,
	// and are to try in smaller runs.
	Back  int  `json:"back,omitempty"`
	Split bool `json:"split,omitempty"`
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

func (r *Report) countChecks(checks config.Checks, seal pipe.Seal) {
	if len(checks) > 0 {
		r.Checks = map[string]int64{}
	}
	for _, check := range checks {
		r.Checks[check.Name] = seal.Checks[check.Name]
	}
}

// problemOf words a failure so that it does not deny what pre_sql has done.
func (r *Report) problemOf(cause error) *Problem {
	message := cause.Error()
	if r.RanPreSQL && !r.Committed {
		message = strings.ReplaceAll(message, "nothing was written", "no row was delivered")
		message += " (pre_sql had run, and what it did stands)"
	}
	return &Problem{Message: message}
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
	r.Notes = []string{outdated.Note} // How the input was read no longer matters.
}

// withEmptyLists has JSON give [] rather than null.
func (r Report) withEmptyLists() Report {
	for _, list := range []*[]string{&r.Jobs, &r.Outputs, &r.Partitions, &r.Notes, &r.Files} {
		*list = append([]string{}, *list...)
	}
	return r
}

func (r *Report) noteParting(pipeline string, parted parting) {
	r.Apart = nil
	for _, file := range parted.alone[:min(len(parted.alone), maxReportedFiles)] {
		r.Apart = append(r.Apart, cmp.Or(file.Run, order.Request{Pipeline: pipeline, Identity: file.ID()}.ID()))
	}
	if count := len(parted.alone); count > 0 {
		const format = "%d of its inputs went to runs of their own; the first is %s"
		r.Notes = append(r.Notes, fmt.Sprintf(format, count, parted.alone[0].Name()))
	}
	if parted.back > 1 {
		r.Notes = append(r.Notes, "the files that it did not take wait for the next run")
	}
}
