package bqtable

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/sqltext"
	"github.com/bqsluice/sluice/shared/sql/table"
)

const (
	stageStep = "stage"
	// stageLife is longer than the longest run.
	stageLife = 7 * 24 * time.Hour
)

// loadStage puts the rows in a staging table, and gives it. A script that does not read them gets none.
func loadStage(ctx context.Context, c *commit) (*table.Info, error) {
	if c.op.isScript && !sqltext.Names(c.To.SQL, sqltext.InputTable) && !c.manifest.Staging.Ruled {
		return nil, nil
	}
	place := func() (table.Info, error) { return placeStage(ctx, c) }
	staged, err := step.Do(ctx, c.steps, c.stepName(stageStep), place)
	if err != nil {
		return nil, err
	}
	err = step.Once(ctx, c.steps, c.stepName("stage created"), func() error { return c.Client.Create(ctx, staged) })
	if err == nil && len(c.uris()) > 0 {
		load := &bq.Load{URIs: c.uris(), Into: staged, Disposition: bq.Append}
		_, err = c.jobs.Run(ctx, c.stepName("load stage"), jobs.Harmless, bq.Job{Location: staged.Location, Load: load})
	}
	return &staged, err
}

// stagedSQL gives what writes SQL over the staging table, which it loads if need be.
func (c *commit) stagedSQL(ctx context.Context) (sqlgen.Write, error) {
	write := c.sql()
	staged, err := loadStage(ctx, c)
	if staged == nil {
		return write, err
	}
	if location := c.After.Location; location != "" && !strings.EqualFold(location, staged.Location) {
		return write, failure.New("the rules judged the rows in %s, and then the dataset of %s was made in %s: "+
			"run this again, now that it is there", staged.Location, c.Name, location)
	}
	write.Stage = &staged.Name
	c.After.Location = staged.Location
	return write, err
}

// stepName keeps apart the steps for a manifest from those for an earlier one, which had other files.
func (c *commit) stepName(name string) string { return retrialStep(name, c.manifest.Retrial) }

func retrialStep(name string, retrial int) string {
	if retrial == 0 {
		return name
	}
	return name + " " + strconv.Itoa(retrial+1)
}

// dropStages drops the tables that a run's journal names.
func dropStages(ctx context.Context, client *bq.Client, journal *ledger.Journal) error {
	for retrial := 0; journal.Has(retrialStep(stageStep, retrial)); retrial++ {
		for _, name := range []string{stageStep, verdictsStep} {
			var made table.Info
			found, err := journal.Read(retrialStep(name, retrial), &made)
			if found && err == nil {
				err = client.Drop(ctx, made.Name)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// placeStage describes the staging table. It must be where the commit's SQL will run.
func placeStage(ctx context.Context, c *commit) (staged table.Info, err error) {
	write := c.sql()
	staged = table.Info{Location: c.After.Location, Schema: write.Stored, Expires: c.steps.Now().Add(stageLife)}
	if c.op.isScript && staged.Location == "" {
		job := bq.QueryJob(write.Statement(scriptOf(c, write)), "")
		if err := c.Client.Locate(ctx, &job); err != nil {
			return staged, err
		}
		staged.Location = job.Location
	}
	journal := c.steps.Journal
	name := "run_" + journal.Run + "_" + strconv.FormatInt(journal.Entries[0].At.UnixMilli(), 36)
	name = strings.ReplaceAll(c.stepName(name), " ", "_")
	staged.Name, err = c.Client.StagingName(ctx, c.StagingDataset, staged.Location, name)
	if err == nil && staged.Location == "" {
		staged.Location, err = c.Client.EnsureDataset(ctx, staged.Name, "")
	}
	return staged, err
}
