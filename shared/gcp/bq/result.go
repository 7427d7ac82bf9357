package bq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/gcp"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// Result is how a job ended.
type Result struct {
	// Reason is BigQuery's word for why it failed, and is empty if it succeeded.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Applied says that a script had a lasting effect, even if it then failed at Statement.
	Applied   bool   `json:"applied,omitempty"`
	Statement string `json:"statement,omitempty"`

	BytesBilled int64 `json:"bytes_billed,omitempty"`
	Inserted    int64 `json:"inserted,omitempty"`
	Updated     int64 `json:"updated,omitempty"`
	Deleted     int64 `json:"deleted,omitempty"`
	// Files is how many an extract wrote.
	Files int `json:"files,omitempty"`
	// Table holds a query's rows.
	Table *table.Name `json:"table,omitempty"`
	// Rows are those of a query that asked for them, as text. NULL is empty.
	Rows [][]string `json:"rows,omitempty"`
}

// Brief leaves out the rows, if they are many. It makes a Result a ledger.Bulky.
func (r Result) Brief() any {
	if len(r.Rows) <= ledger.Many {
		return nil
	}
	r.Rows = nil
	return r
}

// Throttled reports whether the job failed only because it came too soon after others.
func (r Result) Throttled() bool {
	// A statement of a script may give the script another reason than its own.
	return r.Reason == "rateLimitExceeded" || r.Reason == "jobRateLimitExceeded" ||
		r.says("exceeded rate limits") || r.says("too many dml statements outstanding")
}

// Passing reports whether the same job may well succeed under a new ID.
func (r Result) Passing() bool {
	return r.Throttled() || gcp.Passes(r.Reason) ||
		r.says("could not serialize access") || r.says("due to concurrent update")
}

func (r Result) says(words string) bool { return strings.Contains(strings.ToLower(r.Message), words) }

// inDoubt is never final, whatever the service said: the job may be running.
func inDoubt(err error, job Job) error { return fmt.Errorf("following job %s: %w", job.ID, err) }

func queryStatistics(status *bigquery.JobStatus) *bigquery.QueryStatistics {
	if status == nil || status.Statistics == nil {
		return nil
	}
	statistics, _ := status.Statistics.Details.(*bigquery.QueryStatistics)
	return statistics
}

func (c *Client) resultOf(ctx context.Context, job Job, found *bigquery.Job) (*Result, error) {
	status := found.LastStatus()
	if status == nil || !status.Done() {
		return nil, nil
	}
	result := &Result{}
	if failed, ok := errors.AsType[*bigquery.Error](status.Err()); ok {
		result.Reason, result.Message = cmp.Or(failed.Reason, "invalid"), failed.Message
	}
	if status.Statistics != nil {
		switch details := status.Statistics.Details.(type) {
		case *bigquery.LoadStatistics:
			result.Inserted = details.OutputRows
		case *bigquery.ExtractStatistics:
			for _, count := range details.DestinationURIFileCounts {
				result.Files += int(count)
			}
		}
	}
	statistics := queryStatistics(status)
	if statistics == nil {
		return result, nil
	}
	result.BytesBilled = statistics.TotalBytesBilled
	var err error
	selected := found
	if statistics.StatementType == "SCRIPT" || status.Statistics.NumChildJobs > 0 {
		selected, err = result.addStatements(ctx, found)
	} else {
		result.count(statistics)
	}
	if err == nil && result.Reason == "" && selected != nil {
		if result.Table, err = c.destinationOf(ctx, selected); err == nil && job.Query != nil && job.Query.Fetch {
			err = result.fetch(ctx, found)
		}
	}
	if err != nil {
		return nil, inDoubt(err, job)
	}
	return result, nil
}

// destinationOf gives the table that holds a query's rows.
func (c *Client) destinationOf(ctx context.Context, job *bigquery.Job) (*table.Name, error) {
	if settings, err := job.Config(); err == nil {
		if query, ok := settings.(*bigquery.QueryConfig); ok && query.Dst != nil {
			return &table.Name{
				Project: query.Dst.ProjectID,
				Dataset: query.Dst.DatasetID,
				Table:   query.Dst.TableID,
			}, nil
		}
		return nil, nil
	}
	// The client cannot decode a config that has a BIGNUMERIC parameter.
	raw, err := c.generated.Jobs.Get(job.ProjectID(), job.ID()).Location(job.Location()).Context(ctx).Do()
	if err != nil || raw.Configuration.Query.DestinationTable == nil {
		return nil, err
	}
	into := raw.Configuration.Query.DestinationTable
	return &table.Name{Project: into.ProjectId, Dataset: into.DatasetId, Table: into.TableId}, nil
}

func (r *Result) count(statistics *bigquery.QueryStatistics) {
	if dml := statistics.DMLStats; dml != nil {
		r.Inserted += dml.InsertedRowCount
		r.Updated += dml.UpdatedRowCount
		r.Deleted += dml.DeletedRowCount
	}
}

// addStatements reads a script's child jobs, which alone say what it did, and gives its last SELECT.
func (r *Result) addStatements(ctx context.Context, script *bigquery.Job) (selected *bigquery.Job, err error) {
	for children := script.Children(ctx); ; {
		child, err := children.Next()
		if errors.Is(err, iterator.Done) {
			return selected, nil
		}
		if err != nil {
			return nil, err
		}
		status := child.LastStatus()
		statistics := queryStatistics(status)
		switch {
		case statistics == nil:
		case status.Err() != nil:
			if script := status.Statistics.ScriptStatistics; script != nil && len(script.StackFrames) > 0 {
				r.Statement = cmp.Or(r.Statement, script.StackFrames[0].Text)
			}
		case statistics.StatementType == "SELECT":
			selected = cmp.Or(selected, child) // the newest is listed first
		default:
			r.count(statistics)
			r.Applied = r.Applied || lasts(statistics, status.Statistics.TransactionInfo != nil)
		}
	}
}

// lasts reports whether a statement that succeeded changed anything that outlives its script.
func lasts(statement *bigquery.QueryStatistics, inTransaction bool) bool {
	temporary := statement.DDLTargetTable != nil && strings.HasPrefix(statement.DDLTargetTable.DatasetID, "_")
	idle := slices.Contains([]string{"BEGIN_TRANSACTION", "ROLLBACK_TRANSACTION", "ASSERT"}, statement.StatementType)
	return statement.StatementType == "COMMIT_TRANSACTION" || (!inTransaction && !temporary && !idle)
}

func (r *Result) fetch(ctx context.Context, job *bigquery.Job) error {
	found, err := job.Read(ctx)
	for err == nil {
		var values []bigquery.Value
		if err = found.Next(&values); err == nil {
			row := make([]string, len(values))
			for i, value := range values {
				if value != nil {
					row[i] = fmt.Sprint(value)
				}
			}
			r.Rows = append(r.Rows, row)
		}
	}
	if errors.Is(err, iterator.Done) {
		return nil
	}
	return err
}
