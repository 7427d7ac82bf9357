package bqtable

import (
	"context"

	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// prepare does all that can be done, and checked, before pre_sql.
func (c *commit) prepare(ctx context.Context) (staged *table.Info, err error) {
	if c.isEmpty() {
		return nil, nil
	}
	if err := c.findEarlier(ctx); err != nil {
		return nil, err
	}
	if c.needsSQL() {
		isLocated, err := c.locateEarly(ctx)
		if err != nil || !isLocated {
			return nil, err
		}
		staged, err = loadStage(ctx, c)
		if err != nil {
			return nil, err
		}
	}
	for _, next := range []func(context.Context) error{c.date, c.checkShrink, c.rehearse} {
		if err := next(ctx); err != nil {
			return nil, err
		}
	}
	return staged, nil
}

// locateEarly is locate, but leaves it to pre_sql to make a missing dataset. It reports whether the place is known.
func (c *commit) locateEarly(ctx context.Context) (isLocated bool, err error) {
	if c.Before != nil || c.Name.Table == "" || c.steps.Pipeline.PreSQL == "" {
		return true, c.locate(ctx)
	}
	c.After.Location, err = step.Do(ctx, c.steps, "dataset before pre_sql", func() (string, error) {
		return c.Client.LocationOf(ctx, c.Name)
	})
	return c.After.Location != "", err
}

// rehearse meets, before pre_sql has changed anything, the faults of the input that the commit would meet after it.
func (c *commit) rehearse(ctx context.Context) error {
	if !c.FollowsPreSQL || c.manifest.Rows() == 0 {
		return nil
	}
	if c.Before != nil && !c.op.isScript {
		if err := checkExact(ctx, c, "early widen check "); err != nil {
			return err
		}
	}
	if !c.needsSQL() {
		return nil
	}
	write, err := c.stagedSQL(ctx)
	if err != nil || write.Stage == nil {
		return err
	}
	d := &dml{commit: c, write: write}
	if sql := write.Rehearsal(); sql != "" {
		_, err = d.query(ctx, "computing columns", sql)
	}
	if err != nil || !c.op.needsPartitions || !c.manifest.Scope.Partial {
		return err
	}
	d.found.input, err = d.queryPartitions(ctx, "input partitions", write.InputPartitions("TRUE"))
	if err != nil {
		return err
	}
	return checkScope(d)
}
