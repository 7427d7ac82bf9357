// Package quota enforces BigQuery's limits on how often, and how many at once, write to a table.
// Counts are kept by the table's name, so recreating it resets nothing. They last for the process.
package quota

import (
	"slices"
	"sync"
	"time"

	"github.com/bqsluice/sluice/emulator/bigquery/catalog"
	"github.com/bqsluice/sluice/emulator/bigquery/failure"
)

const (
	rateWindow = 10 * time.Second
	day        = 24 * time.Hour
)

// Limits counts operations. Its zero value is ready.
type Limits struct {
	mu    sync.Mutex
	spent map[counter][]spending
	gates map[catalog.Name]*gate
}

type counter struct {
	kind  string
	table catalog.Name
}

type spending struct {
	at     time.Time
	amount int
}

// spend counts an amount, unless that would pass the limit for the window that ends now.
func (l *Limits) spend(c counter, now time.Time, window time.Duration, amount, limit int) bool {
	if c.table.Hidden() {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spent == nil {
		l.spent = map[counter][]spending{}
	}
	l.spent[c] = slices.DeleteFunc(l.spent[c], func(s spending) bool { return now.Sub(s.at) >= window })
	total := amount
	for _, s := range l.spent[c] {
		total += s.amount
	}
	if total <= limit {
		l.spent[c] = append(l.spent[c], spending{now, amount})
	}
	return total <= limit
}

// Update counts a load, a copy, a query's write, a DDL statement or a patch.
func (l *Limits) Update(table *catalog.Table, now time.Time) error {
	limit := 5
	if table.PartitionColumn() >= 0 {
		limit = 50
	}
	if !l.spend(counter{"update", table.Name}, now, rateWindow, 1, limit) {
		return failure.RateLimit.New("Exceeded rate limits: too many table update operations for this table (%s).",
			table.Name)
	}
	return nil
}

// Write counts a load, a copy or a query's write to a table that is not partitioned, even if it fails.
func (l *Limits) Write(table *catalog.Table, now time.Time) error {
	if table.PartitionColumn() < 0 && !l.spend(counter{"write", table.Name}, now, day, 1, 1500) {
		return failure.Quota.New(
			"Quota exceeded: Your table (%s) exceeded quota for imports or query appends per table.",
			table.Name,
		)
	}
	return nil
}

// Partitions counts the partitions that a load, a copy or a query's write changes.
func (l *Limits) Partitions(table *catalog.Table, count int, now time.Time) error {
	limit := 30000
	if table.ByIngestionTime() {
		limit = 11000
	}
	if table.PartitionColumn() >= 0 && !l.spend(counter{"partitions", table.Name}, now, day, count, limit) {
		return failure.Quota.New(
			"Quota exceeded: Your table (%s) exceeded quota for Number of partition modifications to a "+
				"partitioned table.",
			table.Name,
		)
	}
	return nil
}

// DML counts a DML statement.
func (l *Limits) DML(table catalog.Name, now time.Time) error {
	if !l.spend(counter{"dml", table}, now, rateWindow, 1, 25) {
		return failure.RateLimit.New("Exceeded rate limits: too many DML operations for this table (%s).", table)
	}
	return nil
}

// Job counts a load, copy or extract job of a project.
func (l *Limits) Job(project, kind string, now time.Time) error {
	if !l.spend(counter{kind, catalog.Name{Project: project}}, now, day, 1, 100000) {
		return failure.Quota.New("Quota exceeded: Your project exceeded quota for %s jobs per day.", kind)
	}
	return nil
}

// Stream counts a write stream that a project creates.
func (l *Limits) Stream(project string, now time.Time) error {
	if !l.spend(counter{"stream", catalog.Name{Project: project}}, now, time.Hour, 1, 10000) {
		return failure.Quota.New("Quota exceeded: more than 10000 CreateWriteStream requests in an hour in project %s.",
			project)
	}
	return nil
}
