// Package audit tells the tables of audit.dataset of each run that ends. Its rows go the way of messages, so they land
// once at any rate, and in runs of their own whose failure touches no other.
package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/data/rows"
	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/pipe"
	"github.com/bqsluice/sluice/shared/run"
	"github.com/bqsluice/sluice/shared/run/intake"
	"github.com/bqsluice/sluice/shared/source"
)

const (
	// window keeps the three tables within 13,000 of a project's 100,000 load jobs a day.
	window = 20 * time.Second
	// messageBytes is about how many bytes of rows go in one message.
	messageBytes = 2 << 20
)

// Trail is the audit of one instance.
type Trail struct {
	Runs   *run.Service
	Intake intake.Intake
}

// Tell hands in the rows of a run. A repeat gives the same messages, which land once.
func (t Trail) Tell(ctx context.Context, ended run.Account) error {
	if config.IsAudit(ended.Pipeline) {
		return nil
	}
	tables := map[string]func(*letters) error{
		config.AuditRuns:    func(to *letters) error { return to.add(runRowOf(ended)) },
		config.AuditFiles:   func(to *letters) error { return addFiles(to, ended) },
		config.AuditRejects: func(to *letters) error { return t.addRejects(ctx, to, ended.Report) },
	}
	var calls []func(context.Context) error
	for pipeline, fill := range tables {
		calls = append(calls, func(ctx context.Context) error {
			to := &letters{send: t.sender(ctx, pipeline, ended)}
			if err := fill(to); err != nil {
				return err
			}
			return to.flush()
		})
	}
	return blob.Together(ctx, calls...)
}

func (t Trail) sender(ctx context.Context, pipeline string, ended run.Account) func(int, []byte) error {
	due := t.Runs.Now()
	if !ended.Manual { // Its operator waits for the rows.
		due = due.Truncate(window).Add(window)
	}
	return func(number int, body []byte) error {
		message := source.Message{ID: fmt.Sprint(ended.Run, "-", number), Published: ended.FinishedAt}
		return t.Intake.Gather(ctx, pipeline, message, body, due)
	}
}

// Await waits until the rows that have been handed in have had their runs.
func (t Trail) Await(ctx context.Context) error {
	if t.Runs.Config().Audit == nil {
		return nil
	}
	return t.Intake.AwaitTaken(ctx, config.AuditRuns, config.AuditFiles, config.AuditRejects)
}

// letters cuts a table's rows into numbered messages.
type letters struct {
	send func(number int, body []byte) error
	body bytes.Buffer
	sent int
}

func (l *letters) add(row any) error {
	if err := json.NewEncoder(&l.body).Encode(row); err != nil || l.body.Len() < messageBytes {
		return err
	}
	return l.flush()
}

func (l *letters) flush() error {
	if l.body.Len() == 0 {
		return nil
	}
	l.sent++
	defer l.body.Reset()
	return l.send(l.sent, l.body.Bytes())
}

// ofRun are the columns that every table has.
type ofRun struct {
	Run        string    `json:"run"`
	Pipeline   string    `json:"pipeline"`
	FinishedAt time.Time `json:"finished_at"`
}

// columnsOf drops the nanoseconds, which a TIMESTAMP cannot hold.
func columnsOf(report run.Report) ofRun {
	return ofRun{report.Run, report.Pipeline, report.FinishedAt.Truncate(time.Microsecond)}
}

func addFiles(to *letters, ended run.Account) error {
	type row struct {
		ofRun
		File       string     `json:"file"`
		Status     run.Status `json:"status"`
		Generation int64      `json:"generation"`
		Bytes      int64      `json:"bytes"`
	}
	for _, fate := range ended.Fates {
		one := row{columnsOf(ended.Report), fate.Name(), fate.Status, fate.Generation, fate.Length()}
		if err := to.add(one); err != nil {
			return err
		}
	}
	return nil
}

func (t Trail) addRejects(ctx context.Context, to *letters, report run.Report) error {
	type row struct {
		ofRun
		rows.Bad
	}
	if report.Rejects == "" {
		return nil
	}
	return pipe.EachRejected(ctx, t.Runs.Store, blob.Object{URI: report.Rejects}, func(line pipe.Rejected) error {
		return to.add(row{columnsOf(report), line.Bad})
	})
}
