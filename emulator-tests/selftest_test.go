package emulatortests

import (
	"context"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/selftest"
)

func TestTheSelftestFindsAFaultAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "")
	w.wire.deny("rowAccessPolicies")
	var failed []string
	selftest.Run(w.ctx, w.user, func(line selftest.Line) {
		if line.Verdict == selftest.Failed {
			t.Log(line.Check, line.Detail)
			failed = append(failed, line.Check)
		}
	})
	w.same("what failed", failed, []string{"a query can rewrite a partitioned and clustered table"})
	w.same("only its run is listed", w.statuses(), []string{"failed"})
	w.leftNothing()
}

func TestAnInterruptedSelftestLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newLocalWorld(t, "")
	ctx, interrupt := context.WithCancel(w.ctx)
	defer interrupt()
	var last selftest.Line
	selftest.Run(ctx, w.user, func(line selftest.Line) {
		last = line
		if strings.HasPrefix(line.Check, "write") {
			interrupt()
		}
	})
	w.same("the last line", last, selftest.Line{Verdict: selftest.OK, Check: selftest.LastCheck})
	w.drain()
	w.leftNothing()
}

func (w *world) leftNothing() {
	w.Helper()
	w.same("objects", w.objects(w.user.Root+"selftest/"), []string{})
	w.holds("SELECT schema_name FROM `region-us`.INFORMATION_SCHEMA.SCHEMATA WHERE schema_name LIKE '%selftest%'")
}
