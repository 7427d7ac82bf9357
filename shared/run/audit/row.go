package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/bqsluice/sluice/shared/run"
)

// runRow is a row of the table runs.
type runRow struct {
	ofRun
	// The counts are left out of a run that shared another's commit, so that a sum has each row once.
	*counts
	Status     run.Status `json:"status"`
	StartedAt  time.Time  `json:"started_at"`
	Committed  bool       `json:"committed"`
	Error      string     `json:"error,omitempty"`
	Files      int        `json:"files"`
	Shards     int        `json:"shards"`
	Billed     int64      `json:"bytes_billed"`
	RetryOf    string     `json:"retry_of,omitempty"`
	SharedWith string     `json:"shared_with,omitempty"`
	Rejects    string     `json:"rejects,omitempty"`
	Jobs       []string   `json:"jobs"`
	Outputs    []string   `json:"outputs"`
	Partitions []string   `json:"partitions"`
	Notes      []string   `json:"notes"`
	Checks     []check    `json:"checks,omitempty"`
}

type counts struct {
	Read       int64 `json:"rows_read"`
	Rejected   int64 `json:"rows_rejected"`
	Superseded int64 `json:"rows_superseded"`
	Ignored    int64 `json:"rows_ignored"`
	Inserted   int64 `json:"rows_inserted"`
	Updated    int64 `json:"rows_updated"`
	Deleted    int64 `json:"rows_deleted"`
	Written    int64 `json:"rows_written"`
	PassedOver int64 `json:"rows_passed_over"`
}

type check struct {
	Name   string `json:"name"`
	Failed int64  `json:"failed"`
}

func runRowOf(ended run.Account) runRow {
	row := runRow{
		ofRun:      columnsOf(ended.Report),
		Status:     ended.Status,
		StartedAt:  ended.StartedAt.Truncate(time.Microsecond),
		Committed:  ended.Committed,
		Files:      len(ended.Fates),
		Shards:     ended.Shards,
		Billed:     ended.BytesBilled,
		RetryOf:    ended.RetryOf,
		SharedWith: ended.SharedWith,
		Rejects:    ended.Rejects,
		Jobs:       ended.Jobs,
		Outputs:    ended.Outputs,
		Partitions: ended.Partitions,
		Notes:      ended.Notes,
	}
	for _, name := range slices.Sorted(maps.Keys(ended.Checks)) {
		row.Checks = append(row.Checks, check{name, ended.Checks[name]})
	}
	if ended.SharedWith == "" {
		row.counts = new(counts(ended.Rows))
	}
	if ended.Error != nil {
		row.Error = ended.Error.Message
	}
	return row
}
