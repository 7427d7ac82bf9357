package bqtable

import (
	"context"
	"slices"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
	"github.com/bqsluice/sluice/shared/sql/table"
)

// companion is a table in the staging dataset that holds what a table's own rows cannot say. It never expires.
type companion struct {
	step, prefix string
	// of is what it belongs to, besides the table.
	of      []any
	columns schema.Schema
	cluster []string
	// creates makes it if it is missing.
	creates bool
}

// rememberedDeletions gives the table of the keys that earlier writes deleted, if there is one.
func rememberedDeletions(ctx context.Context, d *dml) (*table.Name, error) {
	deletions := companion{
		step:    "deletions",
		prefix:  "deleted_",
		of:      []any{slices.Sorted(slices.Values(d.Keys)), d.OrderBy},
		columns: d.write.Remembered(),
		creates: d.write.DeleteWhen != "",
	}
	return deletions.find(ctx, d)
}

// find gives the companion's name, if there is one.
func (c companion) find(ctx context.Context, d *dml) (*table.Name, error) {
	found, err := step.Do(ctx, d.steps, c.step, func() (*table.Info, error) { return c.describe(ctx, d) })
	if found == nil || err != nil {
		return nil, err
	}
	// The table's keys may have been widened since.
	isUnchanged := func(column schema.Field) bool {
		had, _ := found.Schema.Find(column.Name)
		return had.Type == column.Type
	}
	widened := slices.DeleteFunc(slices.Clone(c.columns), isUnchanged)
	return &found.Name, retype(ctx, d.commit, "retype "+c.step, *found, widened)
}

func (c companion) describe(ctx context.Context, d *dml) (*table.Info, error) {
	target, err := d.Client.Describe(ctx, d.Name)
	if err != nil {
		return nil, err
	}
	name := *d.write.Stage
	name.Table = c.prefix + ledger.Key(append([]any{d.Name, target.Created}, c.of...)...)
	if c.creates {
		if err := d.Client.Ensure(ctx, table.Info{Name: name, Schema: c.columns, Cluster: c.cluster}); err != nil {
			return nil, err
		}
		if err := d.Client.KeepForever(ctx, name); err != nil {
			return nil, err
		}
	}
	return d.Client.Find(ctx, name)
}
