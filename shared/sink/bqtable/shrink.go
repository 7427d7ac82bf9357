package bqtable

import (
	"context"
	"fmt"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/failure"
)

// A short input is likelier than the loss of most of a table that has this many rows.
const (
	guardedRows   = 100
	defaultShrink = 50
)

// checkShrink refuses a commit that would remove more of the table than expect.max_shrink allows.
func (c *commit) checkShrink(ctx context.Context) error {
	limit := c.Rules.Expect.MaxShrink
	isDefault := limit == nil
	if !c.hasRows() || (c.op.onlyAppends && !c.overwrites()) || (isDefault && !c.To.Missing.Matters()) {
		return nil
	}
	if isDefault && c.Before.Rows < guardedRows && !c.Before.Streaming {
		return nil
	}
	held, lost, err := countLoss(ctx, c)
	if isDefault && held >= guardedRows {
		limit = &config.ErrorLimit{Value: defaultShrink, Percent: true}
	}
	if err != nil || !limit.Exceeded(lost, held) {
		return err
	}
	return failure.New("the input would remove %d of the %d rows of %s, past expect.max_shrink of %s: "+
		"if it is complete, raise that limit, as with expect: {max_shrink: 100%%}", lost, held, c.Name, limit)
}

// countLoss asks the table as it is, before anything is done to it.
func countLoss(ctx context.Context, c *commit) (held, lost int64, err error) {
	d := &dml{commit: c, write: c.sql()}
	if c.needsSQL() {
		d.write, err = c.stagedSQL(ctx)
	}
	if len(c.Keys) > 0 && c.AltersSchema() {
		d.write.Unaltered = c.Before
	}
	sql := lossOf(d)
	if err != nil || sql == "" {
		return 0, 0, err
	}
	answer, err := d.query(ctx, "shrink", sql)
	if err != nil {
		return 0, 0, err
	}
	return integer(answer[0][0]), integer(answer[0][1]), nil
}

// lossOf selects how many rows the table has, and how many of them would go. It is empty if none can.
func lossOf(d *dml) string {
	const both = "SELECT %s, %s"
	switch {
	case d.overwrites():
		old := d.write
		old.Target, old.Unaltered = *d.Before, nil
		if len(d.Keys) > 0 && !d.op.keepsRepeats {
			return fmt.Sprintf(both, old.CountWhere(""), old.CountWhere("")+" - "+d.write.CountSurviving())
		}
		return fmt.Sprintf(both, old.CountWhere(""), d.net(old.CountWhere("")))
	case len(d.To.Keys) > 0 && len(d.Keys) == 0:
	case d.op.isDated && d.span.first != "":
		return fmt.Sprintf(both, datedOf(d).CountHeld(), datedOf(d).CountEnded())
	case d.op.loses != nil:
		return fmt.Sprintf(both, d.write.CountLive(), d.op.loses(d))
	}
	return ""
}

// net is the SQL for a count of rows that go, less the input's, which take their place.
func (d *dml) net(removed string) string { return fmt.Sprintf("%s - %d", removed, d.manifest.Rows()) }
