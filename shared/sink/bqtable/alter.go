package bqtable

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/jobs"
	"github.com/bqsluice/sluice/shared/failure"
	"github.com/bqsluice/sluice/shared/gcp/bq"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// alterTable readies a table that exists. None of it changes a value, so a run that fails later leaves the rows as
// they were.
func alterTable(ctx context.Context, c *commit) error {
	reclusters := len(c.After.Cluster) > 0 && !slices.Equal(c.After.Cluster, c.Before.Cluster)
	if c.Replace && reclusters {
		return recluster(ctx, c)
	}
	if c.Replace {
		return nil
	}
	if err := retype(ctx, c, "retype", *c.Before, c.Retyped); err != nil {
		return err
	}
	if c.AltersSchema() || reclusters {
		if err := c.ensure(ctx, "add columns", c.After); err != nil {
			return err
		}
	}
	if err := checkExact(ctx, c, "widen check "); err != nil {
		return err
	}
	return widen(ctx, c)
}

// recluster comes before a replace, which must name the clustering that the table has.
func recluster(ctx context.Context, c *commit) error {
	columns := slices.Clone(c.Before.Schema)
	for _, name := range c.After.Cluster {
		if columns.Index(name) < 0 {
			column, _ := c.After.Schema.Find(name)
			columns = append(columns, column)
		}
	}
	return c.ensure(ctx, "cluster", table.Info{Name: c.Name, Schema: columns, Cluster: c.After.Cluster})
}

// retype rewrites a table with some columns in other types.
func retype(ctx context.Context, c *commit, name string, of table.Info, columns schema.Schema) error {
	if len(columns) == 0 {
		return nil
	}
	_, err := c.jobs.Run(ctx, name, jobs.Atomic, bq.OverwriteJob(sqlgen.Statement{SQL: sqlgen.Retype(of, columns)}, of))
	return err
}

// checkExact refuses to make a column FLOAT64 if that would round any of its values.
func checkExact(ctx context.Context, c *commit, stepPrefix string) error {
	for _, column := range c.Widened {
		if column.Type != schema.Float64 {
			continue
		}
		question := sqlgen.Statement{SQL: sqlgen.CountInexact(*c.Before, column)}
		answer, err := c.fetch(ctx, stepPrefix+column.Name, question)
		if err != nil {
			return err
		}
		if inexact := answer[0][0]; inexact != "0" {
			return failure.New("the input needs column %s to be FLOAT64, which would change %s of the table's values: "+
				"cast the column, or change the table yourself", column.Name, inexact)
		}
	}
	return nil
}

func widen(ctx context.Context, c *commit) error {
	for i, column := range c.Widened {
		name := "widen"
		if i > 0 {
			name = fmt.Sprint("widen ", i+1)
		}
		if _, err := c.apply(ctx, name, sqlgen.Statement{SQL: sqlgen.Widen(c.Before.Name, column)}); err != nil {
			return err
		}
	}
	return nil
}
