package bqtable

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqsluice/sluice/shared/data/schema"
	"github.com/bqsluice/sluice/shared/sink"
	"github.com/bqsluice/sluice/shared/sql/sqlgen"
	"github.com/bqsluice/sluice/shared/sql/table"
)

func explain(c *commit, now time.Time) sink.Explanation {
	changes := cmp.Or(strings.Join(describeChanges(c), "\n  "), "none")
	explanation := sink.Explanation{Text: "Schema changes:\n  " + changes}
	some := []table.Partition{0}
	d := &dml{commit: c, write: c.sql(), found: findings{input: some, matched: some, overwritten: some, at: now}}
	d.write.Stage = &table.Name{Project: c.Client.Project, Dataset: c.StagingDataset, Table: "run"}
	if c.op.isDated {
		c.span.first = cmp.Or(c.To.Moment, sqlgen.Timestamp(now))
		d.found.dated = new(datedOf(d))
	}
	switch {
	case c.op.isScript:
		explanation.SQL = scriptOf(c, d.write)
	case c.needsSQL():
		explanation.SQL = sqlgen.Transaction(d.statements())
	}
	if c.manifest.Staging.Ruled {
		rules := c.rulesSQL(d.write, c.Change).Verdicts()
		explanation.Text += "\n\nThe rules are checked but not run. They would judge the rows by:\n" + rules
		explanation.Bytes += c.stagedBytes()
	}
	if explanation.SQL == "" {
		explanation.Text += "\n\nThe commit is a load or a stream, with no SQL."
		return explanation
	}
	explanation.Bytes += c.stagedBytes()
	readsTable := c.Before != nil && !c.op.onlyAppends && !d.overwrites()
	if readsTable {
		explanation.Bytes += c.Before.Bytes
	}
	return explanation
}

func (c *commit) stagedBytes() (bytes int64) {
	for _, staged := range c.manifest.Staged {
		bytes += staged.Object.Size
	}
	return bytes
}

func describeChanges(c *commit) (changes []string) {
	var before schema.Schema
	switch {
	case c.Name.Table == "" || (c.op.isScript && c.Before != nil):
		return nil
	case c.Before == nil:
		changes = append(changes, fmt.Sprintf("create %s, %s", c.Name, describeLayout(c.After.Partitioning)))
	case c.Replace:
		changes = append(changes, fmt.Sprintf("replace the schema and the %d rows of %s", c.Before.Rows, c.Name))
	case c.op.truncates:
		changes = append(changes, fmt.Sprintf("replace the %d rows of %s", c.Before.Rows, c.Name))
		before = c.Before.Schema
	default:
		before = c.Before.Schema
	}
	for _, column := range c.After.Schema {
		had, found := before.Find(column.Name)
		switch name, to := column.Name, column.TypeName(); {
		case !found:
			changes = append(changes, fmt.Sprintf("add column %s %s", name, to))
		case !schema.SameType(had, column):
			changes = append(changes, fmt.Sprintf("change column %s from %s to %s", name, had.TypeName(), to))
		}
	}
	keepsCluster := c.Before != nil && slices.Equal(c.Before.Cluster, c.After.Cluster)
	if len(c.After.Cluster) > 0 && !keepsCluster {
		changes = append(changes, "cluster by "+sqlgen.Names(c.After.Cluster))
	}
	return changes
}
